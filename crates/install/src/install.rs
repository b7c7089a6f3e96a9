//! `brine install`: checks first, then the release, the commands and the services.

use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};
use brine_value::Value;

use crate::init::Init;
use crate::manifest::{Manifest, Service};
use crate::placing::Machine;
use crate::{Layout, Release, Report, Role, SALT_COMMANDS, probe, settings, uninstall, upgrade};

/// Where Salt's packages put their commands, and where scripts expect them.
const COMMANDS: &str = "/usr/bin";
/// Where pip puts Salt's commands, which would hide the others.
const LOCAL_COMMANDS: &str = "/usr/local/bin";
const ACTIVATE: &str = "activate_salt_env";

pub struct Request<'a> {
    pub binary: &'a Path,
    pub version: &'a str,
    /// The roles that this binary has a daemon for.
    pub possible_roles: &'a [Role],
    pub scope: Scope,
    /// Beside those that the machine has already. With none at all, it becomes a minion.
    pub roles: &'a [Role],
    pub masters: &'a [String],
    pub id: Option<&'a str>,
    pub start: Start,
}

/// How much of the machine to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Isolated,
    Commands,
    Services,
    /// For a package's scripts: as much as was installed before, and never a takeover.
    Package,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Now,
    AtBoot,
}

pub fn install(layout: &Layout, request: &Request<'_>, report: Report<'_>) -> Result<()> {
    let _lock = layout.lock()?;
    let mut machine = Machine { layout, manifest: Manifest::load(layout)?, report };
    let had_commands = machine.manifest.placed.contains(&Path::new(COMMANDS).join("salt-call"));
    let services = services(&machine.manifest, request)?;
    for service in &services {
        probe::check_configuration(request.binary, service.role).explain(|| {
            format!("{} would not start, so nothing was changed", service.role.daemon())
        })?;
    }
    configure_minion(request, machine.report)?;

    let release = layout.add(request.binary, request.version)?;
    if request.scope == Scope::Isolated && had_commands && layout.current() != Some(release.clone())
    {
        let binary = layout.binary(&release);
        machine.say(format!("Copied Brine to {}; the release in use stays", binary.display()));
        return Ok(());
    }
    if upgrade::call_off(layout, "`brine install` was run")? {
        machine.say("Called off an unfinished upgrade");
    }
    let (old, older) = (layout.current(), layout.previous());
    let is_first = old.is_none();
    let running = machine.manifest.running();
    if layout.switch_to(&release)? {
        machine.say(format!("Installed {}", layout.root().join(release.name()).display()));
    }
    if let Some(foreign) = link_activation(&mut machine)?.filter(|_| is_first) {
        let own = layout.current_commands().join("activate");
        machine.say(format!("Left {} alone; use `source {}`", foreign.display(), own.display()));
    }
    match request.scope {
        Scope::Isolated => {}
        Scope::Package if !had_commands && has_salt(&machine) => {
            machine.link(&Path::new(COMMANDS).join("brine"), "brine")?;
            machine.say("Left Salt as it is; `brine install` takes over from it");
        }
        _ => link_commands(&mut machine)?,
    }

    let replaces_salt = !had_commands && services.iter().any(|service| service.was_running);
    let served = services.into_iter().try_for_each(|service| serve(&mut machine, service, request));
    if served.is_err() && replaces_salt {
        machine.say("A service failed, so Salt gets the machine back");
        if let Err(problem) = uninstall::give_back(&mut machine) {
            machine.say(format!("That failed too: {problem}"));
        }
    } else if let Some(old) = old.filter(|old| served.is_err() && *old != release) {
        go_back(&mut machine, &old, older.as_ref(), &running)?;
    }
    served.and(layout.prune())
}

fn go_back(
    machine: &mut Machine<'_>,
    old: &Release,
    older: Option<&Release>,
    running: &[Role],
) -> Result<()> {
    machine.say(format!("A service failed, so the machine goes back to {old}"));
    machine.layout.restore(old, older)?;
    for role in running {
        match machine.manifest.restart(*role, machine.layout) {
            Ok(()) => machine.say(format!("Restarted {}", role.daemon())),
            Err(problem) => machine.say(format!("That failed too: {problem}")),
        }
    }
    Ok(())
}

/// The services to install. Salt's own come along, since their units name the commands that are replaced.
fn services(manifest: &Manifest, request: &Request<'_>) -> Result<Vec<Service>> {
    let known = Role::IN_STARTING_ORDER.map(|role| (role, manifest.service(role).cloned()));
    match request.scope {
        Scope::Isolated | Scope::Commands => return Ok(Vec::new()),
        Scope::Package => return Ok(known.into_iter().filter_map(|(_, known)| known).collect()),
        Scope::Services => {}
    }
    let init = if request.start == Start::Now { Init::running() } else { Init::installed() };
    let found = |role| Service {
        role,
        init,
        was_enabled: init.is_enabled(role),
        was_running: init.is_running(role),
        started_with: String::new(),
    };
    let mut services = Vec::new();
    let configures_minion = request.id.is_some() || !request.masters.is_empty();
    for (role, known) in known {
        let is_asked_for = request.roles.contains(&role)
            || role == Role::Minion
                && (configures_minion || request.roles.is_empty() && services.is_empty());
        let is_wanted = is_asked_for || known.is_some();
        let service = known.map_or_else(|| found(role), |known| Service { init, ..known });
        if is_wanted || service.was_enabled || service.was_running {
            if !request.possible_roles.contains(&role) {
                bail!("this Brine has no {}, so nothing was changed", role.daemon());
            }
            services.push(service);
        }
    }
    Ok(services)
}

fn configure_minion(request: &Request<'_>, report: Report<'_>) -> Result<()> {
    let master: Option<Value> = match request.masters {
        [] => None,
        [only] => Some(only.into()),
        several => Some(several.into()),
    };
    if let Some(master) = master {
        settings::set_for_minion("master", &master, "99-master-address.conf", report)?;
    }
    request.id.map_or(Ok(()), |id| settings::set_for_minion("id", &id.into(), "99-id.conf", report))
}

/// Returns someone else's script of that name, if one is in the way.
fn link_activation(machine: &mut Machine<'_>) -> Result<Option<PathBuf>> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let folders =
        std::env::split_paths(&search).chain([LOCAL_COMMANDS, COMMANDS].map(PathBuf::from));
    let foreign = folders.map(|folder| folder.join(ACTIVATE)).find(|path| machine.is_foreign(path));
    if foreign.is_none() && machine.link(&Path::new(LOCAL_COMMANDS).join(ACTIVATE), "activate")? {
        machine.say(format!("`source {ACTIVATE}` puts Brine first on a shell's PATH"));
    }
    Ok(foreign)
}

fn has_salt(machine: &Machine<'_>) -> bool {
    let is_taken = |folder, name| machine.is_foreign(&Path::new(folder).join(name));
    SALT_COMMANDS.iter().any(|name| is_taken(COMMANDS, name) || is_taken(LOCAL_COMMANDS, name))
}

fn link_commands(machine: &mut Machine<'_>) -> Result<()> {
    let mut linked = Vec::new();
    for name in ["brine"].into_iter().chain(SALT_COMMANDS) {
        if machine.link(&Path::new(COMMANDS).join(name), name)? {
            linked.push(name);
        }
        let local = Path::new(LOCAL_COMMANDS).join(name);
        if machine.is_foreign(&local) {
            machine.link(&local, name)?;
        }
    }
    if !linked.is_empty() {
        machine.say(format!("Linked {} in {COMMANDS}", linked.join(", ")));
    }
    Ok(())
}

fn serve(machine: &mut Machine<'_>, service: Service, request: &Request<'_>) -> Result<()> {
    let Service { role, init, .. } = service;
    let name = role.daemon();
    machine.manifest.record(service.clone())?;
    let (definition, mode) = init.definition(role, machine.layout);
    if request.scope == Scope::Package && machine.is_foreign(&init.file(role)) {
        // The administrator has masked or replaced it.
        return Ok(());
    }
    machine.write(&init.file(role), &definition, mode)?;
    init.reread_files()?;
    init.check_not_overridden(role, machine.layout)?;
    if request.scope != Scope::Package && !init.is_enabled(role) {
        machine.say(match init.set_enabled(role, true)? {
            true => format!("Enabled {name}"),
            false => format!("{name} will not start at boot: no tool here enables services"),
        });
    }

    let is_running = init.is_running(role);
    let needs_start = match is_running {
        true => service.started_with != service.inputs(machine.layout)?,
        false => request.scope != Scope::Package,
    };
    if needs_start && request.start == Start::Now {
        machine.manifest.restart(role, machine.layout)?;
        machine.say(format!("{} {name}", if is_running { "Restarted" } else { "Started" }));
    }
    Ok(())
}
