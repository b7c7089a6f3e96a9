//! The machine's own accounts. A static binary cannot load PAM's modules, so another process does: a small program
//! that Brine carries, or else the machine's Python.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail, error};
use brine_function::Args;
use brine_host::accounts;
use brine_host::process::{Command, Output};
use rustix::fs::{MemfdFlags, memfd_create};

/// Empty if it did not build.
const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/pam-helper"));
const SCRIPT: &str = include_str!("pam_helper.py");
/// Allows for a directory server that is slow to answer.
const PATIENCE: Duration = Duration::from_secs(60);
const QUESTION_BYTES: usize = 64 << 10;
/// How the dynamic loader ends a program whose libraries it cannot load.
const NOT_LOADED: i32 = 127;

#[derive(Args)]
pub struct Pam {
    /// The file in /etc/pam.d.
    #[arg(name = "auth.pam.service", default = "login")]
    service: String,
    /// A Python to try before Brine's own program.
    #[arg(name = "auth.pam.python")]
    preferred_python: Option<PathBuf>,
    /// Otherwise, the Python to try after it.
    #[arg(default = PathBuf::from("python3"))]
    python_interpreter: PathBuf,
}

enum Helper<'a> {
    Carried,
    Python(&'a Path),
}

impl Pam {
    pub fn accepts(&self, user: &str, password: &str) -> Result<bool> {
        let fields = [&self.service, user, password];
        let question = fields.map(|field| format!("{field}\0")).concat();
        if fields.iter().any(|field| field.contains('\0')) || question.len() > QUESTION_BYTES {
            return Ok(false);
        }
        let [first, second] = match &self.preferred_python {
            Some(python) => [Helper::Python(python), Helper::Carried],
            None => [Helper::Carried, Helper::Python(&self.python_interpreter)],
        };
        // The second is only for when the first cannot start, since PAM may count each try against the account.
        let output = first.ask(&question).or_else(|problem| {
            tracing::debug!("The first way to ask PAM failed: {problem}");
            second
                .ask(&question)
                .map_err(|other| error!("cannot reach PAM: {problem}; and {other}"))
        })?;
        let output = output.checked().explain(|| "PAM gave no answer")?;
        Ok(output.lines().last().is_some_and(|verdict| verdict == "accepted"))
    }
}

impl Helper<'_> {
    /// Fails if it cannot start. The password goes through a pipe, where no other process sees it.
    fn ask(&self, question: &str) -> Result<Output> {
        let run = |command: Command| command.stdin(question).timeout(PATIENCE).run();
        match self {
            Self::Python(python) => run(Command::new(python).args(["-I", "-S", "-c", SCRIPT])),
            Self::Carried => {
                let program = program_in_memory()?;
                let output = run(Command::new(format!("/proc/self/fd/{}", program.as_raw_fd())))?;
                if output.code == NOT_LOADED { Err(output.failure()) } else { Ok(output) }
            }
        }
    }
}

/// It needs no folder that is both writable and executable, and leaves nothing behind.
fn program_in_memory() -> Result<File> {
    if PROGRAM.is_empty() {
        bail!("this build of Brine has no PAM helper");
    }
    let create = |flags| memfd_create("brine-pam", MemfdFlags::CLOEXEC | flags);
    // Linux before 6.3 refuses the flag, and later ones may require it.
    let descriptor = create(MemfdFlags::EXEC).or_else(|_| create(MemfdFlags::empty()));
    let mut file = File::from(descriptor.explain(|| "cannot put the PAM helper in memory")?);
    file.write_all(PROGRAM)?;
    Ok(file)
}

pub fn groups(user: &str) -> Vec<String> {
    let groups = accounts::user_by_name(user).map(|user| accounts::groups_of(&user));
    let mut names: Vec<_> = groups.into_iter().flatten().map(|group| group.name.clone()).collect();
    names.sort();
    names
}
