//! Someone who has logged in.

use brine_client::{Kind, Login};
use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail, error};
use brine_master::access::Call;
use brine_value::Value;

use super::{Gate, Permissions, is_usable_name};

pub struct User {
    pub name: String,
    pub(crate) eauth: String,
    pub(crate) groups: Vec<String>,
    pub(crate) permissions: Permissions,
}

impl User {
    /// For a command on the master itself. Its caller can read the secrets anyway, so guesses are not slowed.
    pub fn log_in(config: &Config, eauth: &str, name: &str, password: &str) -> Result<Self> {
        let gate = Gate::new(config)?;
        let system =
            gate.systems.get(eauth).explain(|| format!("`{eauth}` is not in `external_auth`"))?;
        let groups = system.backend.check(name, password)?.filter(|_| is_usable_name(name));
        // Scripts look for Salt's sentence.
        let groups = groups
            .explain(|| "Authentication error occurred: the user or the password is wrong")?;
        gate.user(eauth.into(), name.into(), groups)
            .map_err(|failure| error!("{}", failure.message))
    }

    /// What the master holds this user's jobs to.
    pub fn login(&self) -> Login {
        Login { user: self.name.clone(), permissions: self.permissions.on_minions() }
    }

    /// For a runner or a wheel function, with its arguments as they are before typing.
    pub fn require_permission(
        &self,
        kind: Kind,
        function: &str,
        arguments: &[Value],
    ) -> Result<()> {
        if !self.permissions.allow_on_master(kind, &Call { function, arguments }) {
            bail!("{} is not permitted to run {function:?} on the master", self.name);
        }
        Ok(())
    }
}
