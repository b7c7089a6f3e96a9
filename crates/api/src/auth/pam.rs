//! The machine's own accounts. A static binary cannot load PAM's modules, so the machine's Python does.

use std::path::PathBuf;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_function::Args;
use brine_host::accounts;
use brine_host::process::Command;

const HELPER: &str = include_str!("pam_helper.py");
/// Allows for a directory server that is slow to answer.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Pam {
    /// The file in /etc/pam.d.
    #[arg(name = "auth.pam.service", default = "login")]
    service: String,
    /// The Python that loads libpam.
    #[arg(name = "auth.pam.python", alias = "python_interpreter", default = PathBuf::from("python3"))]
    python: PathBuf,
}

impl Pam {
    /// The password goes through a pipe, where no other process sees it.
    pub fn accepts(&self, user: &str, password: &str) -> Result<bool> {
        if password.contains('\0') {
            return Ok(false);
        }
        let output = Command::new(&self.python)
            .args(["-I", "-S", "-c", HELPER])
            .stdin([&self.service, user, password].join("\0"))
            .timeout(PATIENCE)
            .succeed()
            .explain(|| "PAM needs Python 3 with ctypes, which `auth.pam.python` can name")?;
        Ok(output.lines().last().is_some_and(|verdict| verdict == "accepted"))
    }
}

pub fn groups(user: &str) -> Vec<String> {
    let groups = accounts::user_by_name(user).map(|user| accounts::groups_of(&user));
    let mut names: Vec<_> = groups.into_iter().flatten().map(|group| group.name.clone()).collect();
    names.sort();
    names
}
