//! `brine uninstall`: gives the machine back as it was found. Configuration, keys and caches stay.

use brine_diagnostic::Result;

use crate::manifest::Manifest;
use crate::placing::Machine;
use crate::{Layout, Report, Role, upgrade};

pub fn uninstall(layout: &Layout, report: Report<'_>) -> Result<()> {
    if !layout.root().exists() {
        return Ok(());
    }
    let _lock = layout.lock()?;
    let mut machine = Machine { layout, manifest: Manifest::load(layout)?, report };
    upgrade::forget(layout)?;
    give_back(&mut machine)?;
    layout.clear()?;
    machine.say(format!("Removed Brine from {}", layout.root().display()));
    machine.manifest.delete()?;
    layout.remove_root()
}

/// Undoes everything outside the layout. It can be run again after a failure.
pub(crate) fn give_back(machine: &mut Machine<'_>) -> Result<()> {
    let recorded = |role| machine.manifest.service(role).cloned();
    let services: Vec<_> = Role::IN_STARTING_ORDER.into_iter().filter_map(recorded).collect();
    for service in services.iter().rev() {
        let (role, init) = (service.role, service.init);
        if !machine.manifest.placed.contains(&init.file(role)) || !init.file(role).is_file() {
            continue;
        }
        if init.is_enabled(role) && !service.was_enabled {
            init.set_enabled(role, false)?;
        }
        init.stop(role)?;
        machine.say(format!("Stopped {}", role.daemon()));
    }
    for path in machine.manifest.placed.clone() {
        machine.put_back(&path)?;
    }
    for service in services {
        let (role, init) = (service.role, service.init);
        init.reread_files()?;
        if service.was_enabled && !init.is_enabled(role) {
            // Salt may have been removed since, and then there is nothing to enable.
            init.set_enabled(role, true).ok();
        }
        if service.was_running {
            match init.restart(role) {
                Ok(()) => machine.say(format!("Started Salt's {}", role.daemon())),
                Err(problem) => {
                    machine.say(format!("Salt's {} is not running: {problem}", role.daemon()));
                }
            }
        }
    }
    machine.manifest.services.clear();
    machine.manifest.save()
}
