//! Starts the agent on a host, sending the binary first if the host lacks it.

use std::io::Write;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::shell::quote;

use crate::connection::Remote;
use crate::{Binaries, Host};

/// The shell command for it. `suffix` ends the name of the agent's folder.
pub fn command(host: &Host, binaries: &Binaries, suffix: &str) -> String {
    let mut script = String::from("platform=$(uname -sm)\ncase $platform in\n");
    for (architecture, binary) in binaries.by_architecture() {
        let platform = quote(&format!("Linux {architecture}"));
        script += &format!("{platform}) digest={:.32} ;;\n", binary.digest);
    }
    let thin_dir = quote(host.thin_dir.as_deref().unwrap_or("/var/tmp"));
    script += &format!("*) digest=none ;;\nesac\nthin_dir={thin_dir} suffix={}\n", quote(suffix));
    if let Some(umask) = &host.umask {
        script += &format!("umask {} || exit\n", quote(umask));
    }
    if let Some(path) = &host.search_path {
        let parts: Vec<_> = path.replace("${PATH}", "$PATH").split("$PATH").map(quote).collect();
        script += &format!("export PATH={}\n", parts.join("\"$PATH\""));
    }
    format!("exec sh -c {}", quote(&(script + include_str!("launch.sh"))))
}

/// Returns once the agent is waiting for its job.
pub fn await_agent(remote: &mut Remote, binaries: &Binaries) -> Result<()> {
    let mut line = remote.read_line()?;
    if let Some(platform) = line.strip_prefix("need ") {
        let binary = binaries.for_platform(platform)?;
        writeln!(remote, "{}", binary.length)?;
        std::io::copy(&mut binary.open()?, remote).explain(|| "cannot send Brine")?;
        line = remote.read_line()?;
    }
    if line != "ready" {
        bail!("Brine did not start on the host");
    }
    Ok(())
}
