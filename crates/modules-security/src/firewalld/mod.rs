//! The `firewalld` module, through `firewall-cmd`.

mod functions;
mod states;

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "firewalld",
    doc: "Zones and services of firewalld.",
    functions: functions::ALL,
    states: states::ALL,
};

/// What a command applies to.
#[derive(Clone, Default)]
struct Target {
    /// `--zone=NAME` or `--service=NAME`.
    selector: Option<String>,
    permanent: bool,
}

impl Target {
    const RUNTIME: Self = Self { selector: None, permanent: false };
    const PERMANENT: Self = Self { selector: None, permanent: true };

    fn zone(name: Option<&str>, permanent: bool) -> Self {
        Self { selector: name.map(|name| format!("--zone={name}")), permanent }
    }

    fn service(name: &str) -> Self {
        Self { selector: Some(format!("--service={name}")), permanent: true }
    }

    fn run(&self, cx: &Context, option: &str) -> Result<String> {
        let program =
            cx.which("firewall-cmd").ok_or_else(|| error!("`firewall-cmd` is not installed"))?;
        Ok(cx
            .command(program)
            .args(&self.selector)
            .arg(option)
            .flag("--permanent", self.permanent)
            .succeed()?
            .text())
    }

    fn list(&self, cx: &Context, option: &str) -> Result<Vec<String>> {
        let text = self.run(cx, option)?;
        let separators: &[char] =
            if option == "--list-rich-rules" { &['\n'] } else { &['\n', ' '] };
        Ok(text.split(separators).filter(|item| !item.is_empty()).map(String::from).collect())
    }

    /// Each zone's settings; every value is a list of lines.
    fn describe(&self, cx: &Context, option: &str) -> Result<Map> {
        let text = self.run(cx, option)?;
        let (mut zones, mut zone, mut key) = (Map::new(), "", "");
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            if line.starts_with('\t') {
                if let Some(lines) = zones.child(zone).get_mut(key).and_then(Value::as_list_mut) {
                    lines.push(line.trim());
                }
            } else if let Some((name, value)) =
                line.strip_prefix(' ').and_then(|line| line.split_once(':'))
            {
                key = name.trim();
                zones.child(zone).insert(key, list![value.trim()]);
            } else {
                zone = line.trim_end();
            }
        }
        Ok(zones)
    }

    fn masquerades(&self, cx: &Context) -> Result<bool> {
        Ok(self.run(cx, "--list-all")?.lines().any(|line| line.trim() == "masquerade: yes"))
    }
}

fn reload(cx: &Context) -> Result<String> {
    Target::RUNTIME.run(cx, "--reload")
}

/// A forwarded port, as `firewall-cmd` writes it.
fn forward(source: &str, destination: &str, protocol: &str, address: &str) -> String {
    format!("port={source}:proto={protocol}:toport={destination}:toaddr={address}")
}

fn describe_forward(forward: &str) -> Map {
    let fields =
        forward.splitn(4, ':').map(|field| field.split_once('=').map_or("", |(_, value)| value));
    ["Source port", "Protocol", "Destination port", "Destination address"]
        .into_iter()
        .zip(fields)
        .collect()
}
