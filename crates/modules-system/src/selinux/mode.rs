//! Whether SELinux enforces its policy, now and at boot.

use std::fs;
use std::path::Path;

use brine_function::prelude::*;
use brine_function::{Function, State};

use crate::machine::{set_variable, variable};

pub const FUNCTIONS: &[Function] = &[GETCONFIG, GETENFORCE, SELINUX_FS_PATH, SETENFORCE];
pub const STATES: &[State] = &[MODE];

const CONFIG: &str = "/etc/selinux/config";

choice! {
    enum Enforcement {
        Enforcing = "Enforcing" | "enforce" | "e" | "1" | "on" | "true",
        Permissive = "Permissive" | "p" | "0" | "off" | "false",
        Disabled = "Disabled" | "disable" | "d",
    }
}

/// Makes sure that SELinux is in a mode, now and at boot. Only a reboot disables or enables it.
#[state(strict)]
fn mode(
    /// `enforcing`, `permissive` or `disabled`.
    name: Enforcement,
) -> Result<Plan> {
    let (running, configured) = (running(), configured()?);
    let is_set_for_boot = configured.map_or(name == Enforcement::Disabled, |mode| mode == name);
    if is_set_for_boot && running == name {
        return Ok(Plan::unchanged(format!("SELinux is {name} already")));
    }
    if is_set_for_boot && (running, name) == (Enforcement::Permissive, Enforcement::Disabled) {
        return Ok(Plan::unchanged("SELinux is permissive, and will be disabled by a reboot"));
    }
    let old =
        if running == name { configured.map(Enforcement::as_str) } else { Some(running.as_str()) };
    let predicted = map! { "old" => old, "new" => name.as_str() };
    Ok(Plan::change(format!("SELinux would be set to {name}"), predicted, move |_, outcome| {
        let new = setenforce(name)?;
        if new != name.as_str() && name != Enforcement::Disabled {
            bail!("SELinux is disabled, and will be {name} only after a reboot");
        }
        outcome.changes = map! { "old" => old, "new" => new };
        outcome.say(format!("SELinux was set to {name}"));
        Ok(())
    }))
}

/// Returns where SELinux's own file system is mounted, or null.
#[function]
fn selinux_fs_path() -> Option<&'static str> {
    ["/sys/fs/selinux", "/selinux"]
        .into_iter()
        .find(|folder| Path::new(folder).join("enforce").is_file())
}

/// Returns the running mode: `Enforcing`, `Permissive` or `Disabled`.
#[function]
fn getenforce() -> &'static str {
    running().as_str()
}

/// Returns the mode that the machine boots in, or null.
#[function]
fn getconfig() -> Result<Option<&'static str>> {
    Ok(configured()?.map(Enforcement::as_str))
}

/// Sets the mode now and at boot, and returns the running one.
#[function]
fn setenforce(
    /// `enforcing`, `permissive` or `disabled`.
    mode: Enforcement,
) -> Result<&'static str> {
    if !Path::new(CONFIG).is_file() {
        bail!("SELinux is not installed: {CONFIG} does not exist");
    }
    if let Some(folder) = selinux_fs_path() {
        let switch = Path::new(folder).join("enforce");
        let digit = if mode == Enforcement::Enforcing { "1" } else { "0" };
        fs::write(&switch, digit).explain(|| format!("cannot write {}", switch.display()))?;
    }
    set_variable(CONFIG, "SELINUX", &mode.as_str().to_lowercase())?;
    Ok(getenforce())
}

fn running() -> Enforcement {
    match selinux_fs_path()
        .and_then(|folder| fs::read_to_string(Path::new(folder).join("enforce")).ok())
    {
        None => Enforcement::Disabled,
        Some(digit) if digit.trim() == "0" => Enforcement::Permissive,
        Some(_) => Enforcement::Enforcing,
    }
}

fn configured() -> Result<Option<Enforcement>> {
    Ok(variable(CONFIG, "SELINUX")?.and_then(|word| Value::from(word).parse().ok()))
}
