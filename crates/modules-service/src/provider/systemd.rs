//! systemd, through `systemctl`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use brine_function::prelude::*;
use brine_host::process::Command;

use super::sysv::{SysV, under_root};
use super::unit_facts::Unit;
use super::{Attempt, Kind, Manner, Provider, Verb, kind, names_in};

const UNIT_TYPES: [&str; 9] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];
const LOCAL_UNITS: &str = "/etc/systemd/system";
const RUNTIME_UNITS: &str = "/run/systemd/system";
const UNIT_FOLDERS: [&str; 3] = ["/lib/systemd/system", "/usr/lib/systemd/system", LOCAL_UNITS];

pub struct Systemd<'a> {
    pub cx: &'a Context,
}

pub fn is_booted() -> bool {
    Path::new(RUNTIME_UNITS).exists()
}

/// Adds `.service` unless the name has a type.
pub fn unit_name(name: &str) -> String {
    let has_type =
        short_name(name).is_some() || name.ends_with(".slice") || name.ends_with(".scope");
    if has_type { name.into() } else { format!("{name}.service") }
}

/// As lists show a unit: without `.service`.
fn short_name(unit: &str) -> Option<String> {
    let (stem, kind) = unit.rsplit_once('.')?;
    UNIT_TYPES.contains(&kind).then(|| if kind == "service" { stem } else { unit }.into())
}

impl<'a> Systemd<'a> {
    /// For what only systemd can do.
    pub fn required(cx: &'a Context) -> Result<Self> {
        match kind(cx)? {
            Kind::Systemd => Ok(Self { cx }),
            other => bail!("this needs systemd, and services here are under {other}"),
        }
    }

    pub fn systemctl(&self, root: Option<&Path>) -> Command {
        self.cx
            .command("systemctl")
            .args(["--no-pager", "--no-ask-password"])
            .option("--root", root)
    }

    pub fn reload_daemon(&self) -> Result<()> {
        self.change(self.systemctl(None).arg("daemon-reload"))?.into_result()
    }

    /// As Salt does, first has systemd read a unit file that is new or has changed. A dry run does not.
    fn unit(&self, name: &str) -> Result<Unit> {
        if !is_booted() {
            bail!(
                "cannot ask about `{name}`: systemd is installed, but has not booted this machine"
            );
        }
        let unit = self.read_unit(name)?;
        let is_unread = !unit.found && Path::new(LOCAL_UNITS).join(unit_name(name)).exists();
        if (unit.stale || is_unread) && !self.cx.scope().dry_run {
            self.reload_daemon()?;
            return self.read_unit(name);
        }
        Ok(unit)
    }

    pub fn is_masked(&self, name: &str, runtime: bool, manner: &Manner) -> bool {
        let folder = under_root(manner, if runtime { RUNTIME_UNITS } else { LOCAL_UNITS });
        fs::read_link(folder.join(unit_name(name)))
            .is_ok_and(|target| target == Path::new("/dev/null"))
    }

    pub fn set_masked(
        &self,
        name: &str,
        masked: bool,
        runtime: bool,
        manner: &Manner,
    ) -> Result<()> {
        if self.is_masked(name, runtime, manner) == masked {
            return Ok(());
        }
        let command = self.systemctl(manner.root.as_deref()).flag("--runtime", runtime);
        self.change(command.args([if masked { "mask" } else { "unmask" }, "--", &unit_name(name)]))?
            .into_result()
    }

    /// The masks that `manner` asks to lift and that are there, each as whether it is a runtime one.
    pub fn masks_to_lift(&self, name: &str, manner: &Manner) -> Vec<bool> {
        let asked = [(false, manner.unmask), (true, manner.unmask_runtime)].into_iter();
        asked
            .filter(|&(runtime, asked)| asked && self.is_masked(name, runtime, manner))
            .map(|(runtime, _)| runtime)
            .collect()
    }

    pub fn lift_masks(&self, name: &str, manner: &Manner) -> Result<()> {
        let masks = self.masks_to_lift(name, manner);
        masks.into_iter().try_for_each(|runtime| self.set_masked(name, false, runtime, manner))
    }

    /// The unit files that `systemctl list-unit-files` shows in this state.
    pub fn unit_files(&self, state: &str, manner: &Manner) -> Result<BTreeSet<String>> {
        listed(self.systemctl(manner.root.as_deref()).arg("list-unit-files"), 1, state)
    }

    fn change(&self, command: Command) -> Result<Attempt> {
        let attempt = Attempt::of(self.cx, command);
        self.forget_facts();
        attempt
    }

    fn order(&self, verb: &str, name: &str, manner: &Manner, no_block: bool) -> Result<Attempt> {
        if is_booted() && manner.root.is_none() {
            self.unit(name)?;
        }
        let command = self.systemctl(manner.root.as_deref());
        self.change(command.flag("--no-block", manner.no_block.unwrap_or(no_block)).args([
            verb,
            "--",
            &unit_name(name),
        ]))
    }

    fn native_units(manner: &Manner) -> BTreeSet<String> {
        let units = UNIT_FOLDERS.iter().flat_map(|folder| names_in(under_root(manner, folder)));
        units.filter_map(|unit| short_name(&unit)).collect()
    }

    fn sysv(&self) -> SysV<'a> {
        SysV { cx: self.cx }
    }

    /// The services that have an init script and no unit file.
    fn scripts(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        Ok(&self.sysv().all(manner)? - &Self::native_units(manner))
    }

    fn is_script(&self, name: &str, manner: &Manner) -> Result<bool> {
        Ok(manner.root.is_none() && self.scripts(manner)?.contains(name))
    }
}

impl Provider for Systemd<'_> {
    fn exists(&self, name: &str) -> Result<bool> {
        self.unit(name).map(|unit| unit.found || unit.active)
    }

    fn is_running(&self, name: &str) -> Result<bool> {
        Ok(is_booted() && self.unit(name)?.active)
    }

    fn is_enabled(&self, name: &str, manner: &Manner) -> Result<bool> {
        if is_booted() && manner.root.is_none() {
            return self.read_enabled(&self.unit(name)?);
        }
        Ok(self.ask_enabled(&[unit_name(name)], manner.root.as_deref())? == [true])
    }

    fn control(&self, verb: Verb, name: &str, manner: &Manner) -> Result<Attempt> {
        // Waiting for the minion to stop could mean waiting for this very job.
        let is_minion = unit_name(name) == "salt-minion.service";
        if verb == Verb::Stop {
            return self.order("stop", name, manner, is_minion);
        }
        self.lift_masks(name, manner)?;
        let no_block = verb == Verb::ForceReload || (verb == Verb::Restart && is_minion);
        self.order(verb.as_str(), name, manner, no_block)?.into_result().map(|()| Attempt::Done)
    }

    fn enable(&self, name: &str, manner: &Manner) -> Result<Attempt> {
        self.lift_masks(name, manner)?;
        if self.is_script(name, manner)? {
            return self.sysv().enable(name, manner);
        }
        self.order("enable", name, manner, false)?.into_result().map(|()| Attempt::Done)
    }

    fn disable(&self, name: &str, manner: &Manner) -> Result<Attempt> {
        if self.is_script(name, manner)? {
            return self.sysv().relink(name, &["remove"], "off");
        }
        self.order("disable", name, manner, false)
    }

    fn all(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        Ok(&Self::native_units(manner) | &self.sysv().all(manner)?)
    }

    fn all_enabled(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        let scripts = &self.scripts(manner)? & &self.sysv().all_enabled(manner)?;
        Ok(&self.unit_files("enabled", manner)? | &scripts)
    }

    fn all_disabled(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        let scripts = &self.scripts(manner)? - &self.sysv().all_enabled(manner)?;
        Ok(&self.unit_files("disabled", manner)? | &scripts)
    }

    fn all_running(&self) -> Result<BTreeSet<String>> {
        if !is_booted() {
            return Ok(BTreeSet::new());
        }
        listed(self.systemctl(None).args(["--plain", "list-units"]), 3, "running")
    }

    fn tracks_processes(&self) -> bool {
        true
    }
}

/// The units whose row has `word` in this column.
fn listed(command: Command, column: usize, word: &str) -> Result<BTreeSet<String>> {
    let rows = command.args(["--full", "--no-legend"]).succeed()?.lines();
    let chosen = rows.iter().filter(|row| row.split_whitespace().nth(column) == Some(word));
    Ok(chosen.filter_map(|row| short_name(row.split_whitespace().next()?)).collect())
}

#[cfg(test)]
mod tests {
    use super::unit_name;

    #[test]
    fn a_name_without_a_type_is_a_service() {
        let names = ["php8.2-fpm", "apt-daily.timer", "getty@tty1", "automount"].map(unit_name);
        assert_eq!(
            names,
            ["php8.2-fpm.service", "apt-daily.timer", "getty@tty1.service", "automount.service"]
        );
    }
}
