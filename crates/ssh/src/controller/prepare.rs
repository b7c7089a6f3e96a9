//! What may be done to a host before its task, as the login user.

use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result};
use brine_formats::shell::quote;
use brine_host::fs::Mode;
use brine_names::Jid;

use crate::connection::Connection;

/// A script that makes a host ready.
pub struct PreFlight {
    pub script: PathBuf,
    pub arguments: Vec<String>,
}

impl PreFlight {
    pub(super) fn run(&self, login: &Connection, jid: &Jid) -> Result<()> {
        let script = std::fs::read(&self.script)
            .explain(|| format!("cannot read the pre-flight script {}", self.script.display()))?;
        // In the home folder, where no other user can get at it.
        let copy = format!(".brine-pre-flight-{jid}");
        login.upload(script.as_slice(), script.len() as u64, &copy, Mode::new(0o600))?;
        let arguments: Vec<_> = self.arguments.iter().map(|word| quote(word)).collect();
        let command = format!("trap 'rm -f {copy}' EXIT; sh {copy} {}", arguments.join(" "));
        let output = login.run(&format!("sh -c {}", quote(&command)))?;
        output.checked().map(drop).explain(|| "the pre-flight script failed")
    }
}

/// Lets the connection's key in from now on.
pub(super) fn deploy_key(login: &Connection) -> Result<()> {
    let mut public = login.key.clone().explain(|| "there is no key to deploy")?.into_os_string();
    public.push(".pub");
    let key = std::fs::read(&public)
        .explain(|| format!("cannot read {}", Path::new(&public).display()))?;
    let script = r#"umask 077; key=$(cat); cd && mkdir -p .ssh && cd .ssh &&
        { grep -qsxF "$key" authorized_keys || printf "\n%s\n" "$key" >>authorized_keys; }"#;
    let output = login.run_with_input(&format!("sh -c '{script}'"), key.as_slice())?;
    output.checked().map(drop).explain(|| "cannot deploy the key")
}
