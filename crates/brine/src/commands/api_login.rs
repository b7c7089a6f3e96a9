//! `salt -a` and `salt-run -a`: acting as a user of `external_auth`.

use brine_api::User;
use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_host::accounts;
use clap::Args;

use crate::terminal::ask_password;

#[derive(Args)]
pub struct LoginOptions {
    /// Log in through this system of `external_auth`, and have only that user's permissions
    #[arg(short = 'a', long = "auth", aliases = ["eauth", "external-auth"], value_name = "SYSTEM")]
    eauth: Option<String>,
    #[arg(short = 'T', long = "make-token", hide = true)]
    mktoken: bool,
    /// Who logs in [default: this user]
    #[arg(long, requires = "eauth")]
    username: Option<String>,
    /// The password, which other users can then see in the process list; by default it is asked for
    #[arg(long, requires = "eauth")]
    password: Option<String>,
}

impl LoginOptions {
    /// `None` if no login was asked for.
    pub fn log_in(&self, config: &Config) -> Result<Option<User>> {
        if self.mktoken {
            bail!("Brine does not support the option --make-token; salt-api gives tokens");
        }
        let Some(eauth) = &self.eauth else { return Ok(None) };
        let own_name = || accounts::current_user().map(|user| user.name.clone());
        let name = self.username.clone().or_else(own_name).explain(|| "--username is needed")?;
        let password = self.password.clone().map_or_else(ask_password, Ok)?;
        User::log_in(config, eauth, &name, &password).map(Some)
    }

    /// For work that a user cannot be held to, or that goes on with no terminal to ask at.
    pub fn refuse_for(&self, work: &str) -> Result<()> {
        if self.eauth.is_some() || self.mktoken {
            bail!("Brine does not support logging in for {work}");
        }
        Ok(())
    }
}
