//! Questions that one release asks of another's binary, by running it.
//!
//! Releases share nothing else, so every release must keep these command lines and their answers.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use brine_diagnostic::{Diagnostic, Result, bail};
use brine_host::process::Command;
use brine_value::{Value, choice};

use crate::{Release, Role};

const PATIENCE: Duration = Duration::from_secs(60);
/// Short, since a deadline cannot pass while a question is open.
const PATIENCE_WITH_DAEMON: Duration = Duration::from_secs(10);

choice! {
    /// How far the machine's minion has come, from worst to best.
    #[derive(PartialOrd, Ord)]
    pub enum Reach {
        Stopped = "stopped",
        Running = "running",
        Connected = "connected",
    }
}

pub(crate) fn version(binary: &Path) -> Result<String> {
    // The C library would hand anything else, such as an archive, to a shell.
    let mut start = Vec::new();
    File::open(binary)?.take(4).read_to_end(&mut start)?;
    if start != b"\x7fELF" && !start.starts_with(b"#!") {
        bail!("it is not a program; an archive or a package must be unpacked first");
    }
    let line = ask(binary, &["--version"], PATIENCE)?;
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["brine", version, ..] => Release::named(version).map(|_| version.into()),
        _ => bail!("it is not Brine: `--version` printed {line:.80?}"),
    }
}

/// Fails if the binary's daemon would refuse this machine's configuration.
pub(crate) fn check_configuration(binary: &Path, role: Role) -> Result<()> {
    ask(binary, &["probe", "configuration", role.as_str()], PATIENCE).map(drop)
}

/// A binary that cannot tell counts as one whose minion has stopped.
pub(crate) fn reach(binary: &Path) -> Reach {
    let answer = ask(binary, &["probe", "minion"], PATIENCE_WITH_DAEMON);
    answer.ok().and_then(|word| Value::from(word).parse().ok()).unwrap_or(Reach::Stopped)
}

fn ask(binary: &Path, words: &[&str], patience: Duration) -> Result<String> {
    let answer = Command::new(binary).args(words).cwd("/").timeout(patience).run()?;
    match answer.error_text() {
        _ if answer.success() => Ok(answer.text()),
        complaint if complaint.is_empty() => Err(answer.failure()),
        complaint => Err(Diagnostic::new(complaint)),
    }
}
