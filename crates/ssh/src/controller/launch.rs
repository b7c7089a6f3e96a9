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
    script += &format!("*) digest=none ;;\nesac\n{}\n", name_folder(host, suffix));
    if let Some(umask) = &host.umask {
        script += &format!("umask {} || exit\n", quote(umask));
    }
    if let Some(path) = &host.search_path {
        let parts: Vec<_> = path.replace("${PATH}", "$PATH").split("$PATH").map(quote).collect();
        script += &format!("export PATH={}\n", parts.join("\"$PATH\""));
    }
    format!("exec sh -c {}", quote(&(script + include_str!("launch.sh"))))
}

/// Whether an agent has run on the host before.
pub fn has_folder(host: &Host) -> Result<bool> {
    let script = format!("{}; test -d \"$folder\"", name_folder(host, ""));
    Ok(host.connection.run(&format!("sh -c {}", quote(&script)))?.success())
}

/// Sets the shell variable `folder`. It is below `thin_dir`, which may hold others' files and is never wiped.
fn name_folder(host: &Host, suffix: &str) -> String {
    let thin_dir = host.thin_dir.as_deref().unwrap_or("/var/tmp");
    let parent = match thin_dir.strip_prefix("~/") {
        Some(in_home) => format!("\"$HOME\"/{}", quote(in_home)),
        None => quote(thin_dir),
    };
    format!("folder={parent}/.brine-$(id -u){}", quote(suffix))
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
