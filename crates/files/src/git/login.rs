//! Reaching a remote. Passwords go to `git` and `ssh` through the environment, never on a command line.

use std::path::{Path, PathBuf};

use brine_function::{Args, Explain, Result, bail};
use brine_host::fs::{Mode, WholeFile, expanduser};
use brine_host::process::Command;
use brine_value::Value;

use crate::{Url, redact};

const CREDENTIAL_HELPER: &str = r#"!answer() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; answer"#;

/// Answers only the question about the key, so that an unknown host is refused.
const ASKPASS: &str = r#"#!/bin/sh
case $1 in
  "Enter passphrase for key"*) printf '%s\n' "$BRINE_GIT_PASSPHRASE" ;;
  *) exit 1 ;;
esac
"#;

#[derive(Args, Clone)]
pub struct Login {
    /// For HTTPS.
    user: Option<Value>,
    /// For HTTPS.
    password: Option<Value>,
    /// Whether `password` may be sent over plain HTTP.
    insecure_auth: bool,
    /// For SSH.
    privkey: Option<PathBuf>,
    /// Not needed: `ssh` derives it from the private key.
    #[arg(name = "pubkey")]
    _pubkey: Option<PathBuf>,
    /// That of `privkey`.
    passphrase: Option<Value>,
    /// Whether an HTTPS server's certificate is checked.
    #[arg(default = true)]
    ssl_verify: bool,
    /// The URL of an HTTP proxy.
    proxy: Option<String>,
}

/// A remote's address, and what it takes to be let in.
pub struct Access {
    /// Without credentials.
    pub url: String,
    /// `scheme://host`, which alone is given the user and the password.
    credentials: Option<(String, String, String)>,
    login: Login,
}

impl Login {
    pub fn reach(&self, written: &str) -> Result<Access> {
        let login = self.clone();
        if !written.starts_with("http://") && !written.starts_with("https://") {
            return Ok(Access { url: written.into(), credentials: None, login });
        }
        let url = Url::parse(written)?;
        let configured = match (&self.user, &self.password) {
            (Some(_), Some(_)) if url.scheme == "http" && !self.insecure_auth => {
                bail!("a password is sent over plain HTTP only with `insecure_auth: True`")
            }
            (Some(user), Some(password)) => Some((user.to_string(), password.to_string())),
            (None, None) => None,
            _ => bail!("`user` and `password` go together"),
        };
        let origin = format!("{}://{}", url.scheme, url.authority);
        // A user without a password is a token, or else is for git's own credential helpers.
        let credentials = configured.or_else(|| url.credentials.clone());
        let credentials = credentials.map(|(user, password)| (origin, user, password));
        Ok(Access { url: url.for_request(), credentials, login })
    }
}

impl Access {
    pub fn shown(&self) -> String {
        redact(&self.url)
    }

    /// Adds what goes before `fetch`. `folder` is private, and may be written to.
    pub fn prepare(&self, git: Command, folder: &Path) -> Result<Command> {
        let askpass = folder.join("askpass");
        if !askpass.exists() {
            WholeFile::at(&askpass).mode(Mode::new(0o700)).write(ASKPASS)?;
        }
        let passphrase = self.login.passphrase.as_ref().map(Value::to_string);
        let mut git = git
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("SSH_ASKPASS", askpass)
            .env("SSH_ASKPASS_REQUIRE", "force")
            .env("BRINE_GIT_PASSPHRASE", passphrase.unwrap_or_default())
            .args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30"]);
        if let Some((origin, user, password)) = &self.credentials {
            if !password.is_empty() {
                git = git.args(["-c", "credential.helper="]);
            }
            git = git
                .args(["-c", &format!("credential.{origin}.helper={CREDENTIAL_HELPER}")])
                .env("BRINE_GIT_USER", user)
                .env("BRINE_GIT_PASSWORD", password);
        }
        if let Some(key) = self.login.privkey.as_ref().map(expanduser) {
            let key = std::path::absolute(key).explain(|| "`privkey`")?;
            git = git.env("BRINE_GIT_KEY", key).env(
                "GIT_SSH_COMMAND",
                "ssh -i \"$BRINE_GIT_KEY\" -o IdentitiesOnly=yes -o PreferredAuthentications=publickey \
                 -o ConnectTimeout=30 -o ServerAliveInterval=15",
            );
        }
        if let Some(proxy) = &self.login.proxy {
            git = git.env("http_proxy", proxy).env("https_proxy", proxy);
        }
        Ok(if self.login.ssl_verify { git } else { git.env("GIT_SSL_NO_VERIFY", "1") })
    }
}
