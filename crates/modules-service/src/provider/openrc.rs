//! OpenRC: scripts in `/etc/init.d`, and links to them in `/etc/runlevels`.

use std::collections::BTreeSet;
use std::path::Path;

use brine_function::prelude::*;
use brine_host::process::Command;

use super::sysv::SysV;
use super::{Attempt, Manner, Provider, Verb, names_in, plain};

const RUNLEVELS: &str = "/etc/runlevels";

pub struct OpenRc<'a> {
    pub cx: &'a Context,
}

impl OpenRc<'_> {
    fn script(&self, name: &str, action: &str) -> Result<Command> {
        Ok(self.cx.command("rc-service").args([plain(name)?, action]).cwd("/"))
    }

    fn update(&self, action: &str, name: &str, levels: &BTreeSet<String>) -> Result<Attempt> {
        if levels.is_empty() {
            return Ok(Attempt::Done);
        }
        levels.iter().try_for_each(|level| plain(level).map(drop))?;
        Attempt::of(self.cx, self.cx.command("rc-update").args([action, plain(name)?]).args(levels))
    }
}

impl Provider for OpenRc<'_> {
    fn is_running(&self, name: &str) -> Result<bool> {
        Ok(self.script(name, "status")?.run()?.success())
    }

    fn is_enabled(&self, name: &str, manner: &Manner) -> Result<bool> {
        let levels = runlevels_of(plain(name)?);
        Ok(!levels.is_empty() && levels.is_superset(&chosen(manner)))
    }

    fn control(&self, verb: Verb, name: &str, _: &Manner) -> Result<Attempt> {
        let verb = if verb == Verb::ForceReload { Verb::Reload } else { verb };
        Attempt::of(self.cx, self.script(name, verb.as_str())?)
    }

    fn enable(&self, name: &str, manner: &Manner) -> Result<Attempt> {
        let (current, wanted) = (runlevels_of(plain(name)?), chosen(manner));
        if wanted.is_empty() {
            return self.update("add", name, &["default".into()].into());
        }
        match self.update("add", name, &(&wanted - &current))? {
            Attempt::Done => self.update("delete", name, &(&current - &wanted)),
            refused => Ok(refused),
        }
    }

    fn disable(&self, name: &str, manner: &Manner) -> Result<Attempt> {
        let (current, unwanted) = (runlevels_of(plain(name)?), chosen(manner));
        self.update(
            "delete",
            name,
            &if unwanted.is_empty() { current } else { &current & &unwanted },
        )
    }

    fn all(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        let mut scripts = SysV { cx: self.cx }.all(manner)?;
        // Such as `functions.sh`, which the scripts read.
        scripts.retain(|name| !name.ends_with(".sh"));
        Ok(scripts)
    }

    fn listing(&self, names: BTreeSet<String>) -> Value {
        names.iter().map(|name| (name, runlevels_of(name))).collect::<Map>().into()
    }
}

fn chosen(manner: &Manner) -> BTreeSet<String> {
    manner.runlevels.iter().cloned().collect()
}

fn runlevels_of(name: &str) -> BTreeSet<String> {
    names_in(RUNLEVELS)
        .filter(|level| Path::new(RUNLEVELS).join(level).join(name).is_symlink())
        .collect()
}
