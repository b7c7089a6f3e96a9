//! SysV init: scripts in `/etc/init.d`, and links to them for each runlevel.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::process::{Command, is_executable};

use super::{Attempt, Manner, Provider, Verb, names_in, plain};

pub const SCRIPTS: &str = "/etc/init.d";

pub struct SysV<'a> {
    pub cx: &'a Context,
}

struct Runlevel(String);

impl SysV<'_> {
    /// `service` gives the script the clean environment that it has at boot.
    fn script(&self, name: &str, action: &str) -> Result<Command> {
        let command = match self.cx.which("service") {
            Some(service) => self.cx.command(service).arg(plain(name)?),
            None => self.cx.command(Path::new(SCRIPTS).join(plain(name)?)),
        };
        Ok(command.arg(action).cwd("/"))
    }

    fn runlevel(&self) -> Result<String> {
        let runlevel = self.cx.facts().get_or_load(|| {
            let said =
                self.cx.command("runlevel").run().map(|output| output.text()).unwrap_or_default();
            let usual = if self.has_update_rc() { "2" } else { "3" };
            Ok(Runlevel(said.split_whitespace().nth(1).unwrap_or(usual).into()))
        });
        runlevel.map(|runlevel| runlevel.0.clone())
    }

    fn has_update_rc(&self) -> bool {
        self.cx.which("update-rc.d").is_some()
    }

    /// Runs `update-rc.d` once for each of `debian`'s actions, or else `chkconfig`.
    pub(super) fn relink(&self, name: &str, debian: &[&str], chkconfig: &str) -> Result<Attempt> {
        let (cx, name) = (self.cx, plain(name)?);
        if self.has_update_rc() {
            let update = |action: &&str| cx.command("update-rc.d").args(["-f", name, action]);
            for attempt in debian.iter().map(|action| Attempt::of(cx, update(action))) {
                if !matches!(attempt, Ok(Attempt::Done)) {
                    return attempt;
                }
            }
            return Ok(Attempt::Done);
        }
        if cx.which("chkconfig").is_none() {
            bail!("setting what starts at boot needs `update-rc.d` or `chkconfig`");
        }
        cx.command("chkconfig").args(["--add", name]).run()?;
        Attempt::of(cx, cx.command("chkconfig").args([name, chkconfig]))
    }
}

impl Provider for SysV<'_> {
    fn is_running(&self, name: &str) -> Result<bool> {
        Ok(self.exists(name)? && self.script(name, "status")?.run()?.success())
    }

    fn is_enabled(&self, name: &str, manner: &Manner) -> Result<bool> {
        Ok(self.all_enabled(manner)?.contains(name))
    }

    fn control(&self, verb: Verb, name: &str, _: &Manner) -> Result<Attempt> {
        Attempt::of(self.cx, self.script(name, verb.as_str())?)
    }

    fn enable(&self, name: &str, _: &Manner) -> Result<Attempt> {
        self.relink(name, &["defaults", "enable"], "on")
    }

    fn disable(&self, name: &str, _: &Manner) -> Result<Attempt> {
        self.relink(name, &["disable"], "off")
    }

    fn all(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        let folder = under_root(manner, SCRIPTS);
        Ok(names_in(&folder).filter(|name| is_executable(&folder.join(name))).collect())
    }

    fn all_enabled(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        let folders = ["S", &self.runlevel()?].map(|level| format!("/etc/rc{level}.d"));
        let links = folders.iter().flat_map(|folder| names_in(under_root(manner, folder)));
        Ok(links.filter_map(|link| started_by(&link).map(String::from)).collect())
    }
}

pub(super) fn under_root(manner: &Manner, path: &str) -> PathBuf {
    manner.root.as_deref().unwrap_or(Path::new("/")).join(path.trim_start_matches('/'))
}

/// The service that a link such as `S01ssh` starts.
fn started_by(link: &str) -> Option<&str> {
    let (order, name) = link.strip_prefix('S')?.split_at_checked(2)?;
    order.bytes().all(|digit| digit.is_ascii_digit()).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::started_by;

    #[test]
    fn only_start_links_count() {
        let links = ["S01apache2", "S203proxy", "K01ssh", "README", "S"];
        assert_eq!(links.map(started_by), [Some("apache2"), Some("3proxy"), None, None, None]);
    }
}
