//! What `salt-master` and `salt-minion` share: their options, going to the background, and the pid file.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_value::Map;
use clap::Args;

use crate::options::{CommonOptions, Overrides};

/// Tells the copy that `--daemon` starts not to start another.
const IN_BACKGROUND: &str = "BRINE_IN_BACKGROUND";

#[derive(Args)]
pub struct DaemonOptions {
    /// Run as this user
    #[arg(short, long)]
    user: Option<String>,
    /// Go to the background
    #[arg(short, long)]
    daemon: bool,
    /// Where to write the process id
    #[arg(long = "pid-file", value_name = "FILE")]
    pidfile: Option<PathBuf>,
    /// Run as one process with no supervisor, as Brine always does
    #[arg(long)]
    disable_keepalive: bool,
    #[command(flatten)]
    pub common: CommonOptions,
}

impl DaemonOptions {
    pub fn settings(&self) -> Result<Map> {
        let mut settings = Map::new();
        settings.set("user", self.user.as_ref());
        settings.set("pidfile", self.pidfile.as_ref().map(std::path::absolute).transpose()?);
        settings.switch_on("daemon", self.daemon);
        settings.switch_on("disable_keepalive", self.disable_keepalive);
        self.common.apply(&mut settings);
        Ok(settings)
    }

    /// With `--daemon`, starts this command again in the background, and returns true: the caller is done.
    ///
    /// Call it once the configuration has been read, so that a mistake there still reaches the terminal.
    pub fn hands_over(&self) -> Result<bool> {
        if !self.daemon {
            return Ok(false);
        }
        if std::env::var_os(IN_BACKGROUND)
            .is_some_and(|starter| starter == OsString::from(start_mark()))
        {
            rustix::process::setsid().explain(|| "cannot leave the terminal's session")?;
            return Ok(false);
        }
        let mut words = std::env::args_os();
        let mut command = Command::new("/proc/self/exe");
        command.arg0(words.next().unwrap_or_default()).args(words).env(IN_BACKGROUND, start_mark());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .explain(|| "cannot go to the background")?;
        Ok(true)
    }
}

/// The session that the starter is in. A daemon leaves it, so a job that starts another daemon is not mistaken for the copy.
fn start_mark() -> String {
    // Not `getsid`, whose wrapper panics on the 0 that stands for a session outside this container.
    let status = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let after_name = status.rsplit(')').next().unwrap_or_default();
    after_name.split_whitespace().nth(3).unwrap_or_default().to_owned()
}

/// Names this process until it is dropped. Failing to write it is no reason not to serve.
pub struct PidFile(Option<PathBuf>);

impl PidFile {
    pub fn write(config: &Config) -> Self {
        let write = |path: PathBuf| {
            path.parent().map_or(Ok(()), brine_host::fs::makedirs)?;
            brine_host::fs::write(&path, std::process::id().to_string()).map(|()| path)
        };
        let written = config.setting("pidfile").and_then(|path| path.map(write).transpose());
        Self(
            written
                .inspect_err(|problem| tracing::warn!("There is no pid file: {problem}"))
                .ok()
                .flatten(),
        )
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // A successor may have written its own already.
        if let Some(path) = self.0.as_ref().filter(|path| {
            fs::read_to_string(path).is_ok_and(|pid| pid == std::process::id().to_string())
        }) {
            let _ = fs::remove_file(path);
        }
    }
}
