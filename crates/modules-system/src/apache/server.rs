//! Asking and signalling the installed server, through `apachectl`.

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::process::Command;

use crate::machine::tool;

pub const FUNCTIONS: &[Function] =
    &[DIRECTIVES, FULLVERSION, MODULES, SERVERMODS, SIGNAL, VERSION, VHOSTS];

choice! {
    enum Signal {
        Start = "start",
        Stop = "stop",
        Restart = "restart",
        Graceful = "graceful",
        GracefulStop = "graceful-stop",
        Test = "configtest",
        Status = "status",
        FullStatus = "fullstatus",
    }
}

fn control(cx: &Context) -> Result<Command> {
    tool(
        cx,
        if cx.which("apache2ctl").is_some() { "apache2ctl" } else { "apachectl" },
        "apache2 or httpd",
    )
}

fn ask(cx: &Context, flag: &str) -> Result<String> {
    Ok(control(cx)?.arg(flag).succeed()?.text())
}

/// Returns the server's version.
#[function]
fn version(cx: &Context) -> Result<String> {
    let text = ask(cx, "-v")?;
    let version = text.lines().find_map(|line| line.strip_prefix("Server version: "));
    Ok(version.explain(|| "`apachectl -v` names no version")?.into())
}

/// Returns the server's version and how it was built.
#[function]
fn fullversion(cx: &Context) -> Result<Map> {
    let text = ask(cx, "-V")?;
    let defines: List =
        text.lines().filter_map(|line| line.trim_start().strip_prefix("-D ")).collect();
    let mut about = map! { "compiled_with" => defines };
    let facts = text.lines().filter_map(|line| line.split_once(": "));
    about.extend(
        facts.map(|(name, value)| (name.trim().to_lowercase().replace(' ', "_"), value.trim())),
    );
    Ok(about)
}

/// Returns the `static` and `shared` modules that the server loads.
#[function]
fn modules(cx: &Context) -> Result<Map> {
    let text = ask(cx, "-M")?;
    let marked = |mark: &str| {
        text.lines().filter_map(|line| line.trim().strip_suffix(mark)).collect::<List>()
    };
    Ok(map! { "static" => marked(" (static)"), "shared" => marked(" (shared)") })
}

/// Returns the modules that are built into the server.
#[function]
fn servermods(cx: &Context) -> Result<List> {
    Ok(ask(cx, "-l")?.lines().map(str::trim).filter(|line| line.ends_with(".c")).collect())
}

/// Returns the directives that the server knows, each with its help.
#[function]
fn directives(cx: &Context) -> Result<Map> {
    let text = ask(cx, "-L")?.replace("\n\t", "\t");
    Ok(text
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(name, help)| (name, help.replace('\t', "\n")))
        .collect())
}

/// Returns the name-based virtual hosts, by address.
#[function]
fn vhosts(cx: &Context) -> Result<Map> {
    let text = ask(cx, "-S")?;
    let (mut hosts, mut address) = (Map::new(), "");
    for line in text.lines() {
        let host = |name: &str, place: &str| map! { "vhost" => name, "conf" => place.trim_matches(['(', ')']) };
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [listener, "is", "a", "NameVirtualHost"] => address = listener,
            ["default", _, name, place] => {
                hosts.child(address).extend([("default", host(name, place))])
            }
            ["port", port, _, name, place] => {
                let mut host = host(name, place);
                host.insert("port", port);
                hosts.child(address).insert(name, host);
            }
            _ => {}
        }
    }
    Ok(hosts)
}

/// Starts, stops, restarts or checks the server, and returns what it says.
#[function]
fn signal(
    cx: &Context,
    /// What to do.
    signal: Signal,
) -> Result<Reply> {
    let is_query = matches!(signal, Signal::Test | Signal::Status | Signal::FullStatus);
    let output = control(cx)?.flag("-k", !is_query).arg(signal.as_str()).run()?;
    let said = [output.error_text(), output.text()].into_iter().find(|text| !text.is_empty());
    let said = said.unwrap_or_else(|| format!("`{signal}` ended with status {}", output.code));
    Ok(Reply::new(said.trim()).with_retcode(output.code))
}
