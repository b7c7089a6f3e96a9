//! What an init system must do, and which one this machine has.

mod openrc;
mod runit;
pub mod systemd;
mod sysv;
mod unit_facts;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::process::Command;

choice! {
    /// The synonyms are the names of Salt's modules.
    pub enum Kind {
        Systemd = "systemd" | "systemd_service",
        SysV = "sysvinit" | "debian_service" | "rh_service" | "linux_service" | "service",
        OpenRc = "openrc" | "gentoo_service",
        Runit = "runit",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Start,
    Stop,
    Restart,
    Reload,
    ForceReload,
    /// Forgets that a crashed service was started.
    Zap,
}

/// The arguments that say how, of which each init system reads its own.
#[derive(Args, Clone, Default)]
pub struct Manner {
    /// With systemd, does not wait for the service.
    pub no_block: Option<bool>,
    /// With systemd, first lifts a mask.
    pub unmask: bool,
    /// With systemd, first lifts a mask that lasts until the next boot.
    pub unmask_runtime: bool,
    /// With systemd, the folder whose unit files are meant, if not this machine's own.
    pub root: Option<PathBuf>,
    /// With OpenRC, the runlevels that are meant.
    #[arg(keyword)]
    pub runlevels: OneOrMany<String>,
}

/// What came of asking. Where Salt takes a refusal for an error, a provider gives an error instead.
#[must_use]
pub enum Attempt {
    Done,
    Refused(Diagnostic),
}

pub trait Provider {
    fn exists(&self, name: &str) -> Result<bool> {
        Ok(self.all(&Manner::default())?.contains(name))
    }

    fn is_running(&self, name: &str) -> Result<bool>;

    /// Whether it starts at boot.
    fn is_enabled(&self, name: &str, manner: &Manner) -> Result<bool>;

    fn control(&self, verb: Verb, name: &str, manner: &Manner) -> Result<Attempt>;

    fn enable(&self, name: &str, manner: &Manner) -> Result<Attempt>;

    fn disable(&self, name: &str, manner: &Manner) -> Result<Attempt>;

    fn all(&self, manner: &Manner) -> Result<BTreeSet<String>>;

    fn all_enabled(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        select(self.all(manner)?, |name| self.is_enabled(name, manner))
    }

    fn all_disabled(&self, manner: &Manner) -> Result<BTreeSet<String>> {
        Ok(&self.all(manner)? - &self.all_enabled(manner)?)
    }

    fn all_running(&self) -> Result<BTreeSet<String>> {
        select(self.all(&Manner::default())?, |name| self.is_running(name))
    }

    /// How `get_all` and `get_enabled` show services.
    fn listing(&self, names: BTreeSet<String>) -> Value {
        names.into()
    }

    /// Whether its word on a running service beats a search of the process list.
    fn tracks_processes(&self) -> bool {
        false
    }
}

/// The state's `provider`, else the `providers` setting, else what the machine shows signs of.
pub fn kind(cx: &Context) -> Result<Kind> {
    let of_state =
        cx.scope().state.as_ref().filter(|state| state.low.get_str("state") == Some("service"));
    let of_state =
        of_state.and_then(|state| state.low.get("provider")).and_then(|given| match given {
            Value::List(entries) => entries.iter().find_map(|entry| entry.get("service")),
            given => Some(given).filter(|given| given.is_truthy()),
        });
    let configured = cx.config().setting::<Map>("providers")?;
    if let Some(name) =
        of_state.or(configured.as_ref().and_then(|providers| providers.get("service")))
    {
        return name.parse().explain(|| format!("unknown service provider `{}`", name.to_text()));
    }
    cx.facts().get_or_load(|| detect(cx)).map(|kind| *kind)
}

fn detect(cx: &Context) -> Result<Kind> {
    let is_first_process =
        |name| fs::read_to_string("/proc/1/comm").is_ok_and(|own| own.trim() == name);
    Ok(if systemd::is_booted() {
        Kind::Systemd
    } else if is_first_process("runit") || cx.grains().text("init") == "runit" {
        Kind::Runit
    } else if Path::new("/run/openrc/softlevel").exists() {
        Kind::OpenRc
    } else if cx.which("systemctl").is_some() {
        Kind::Systemd
    } else if cx.which("rc-update").is_some() {
        Kind::OpenRc
    } else if Path::new(sysv::SCRIPTS).is_dir() {
        Kind::SysV
    } else {
        bail!("this machine has none of systemd, OpenRC, runit and {}", sysv::SCRIPTS)
    })
}

pub fn provider(cx: &Context) -> Result<Box<dyn Provider + '_>> {
    Ok(match kind(cx)? {
        // As in Salt, Debian's init scripts stand in for a systemd that has not booted.
        Kind::Systemd if !systemd::is_booted() && is_debian(cx) => Box::new(sysv::SysV { cx }),
        Kind::Systemd => Box::new(systemd::Systemd { cx }),
        Kind::SysV => Box::new(sysv::SysV { cx }),
        Kind::OpenRc => Box::new(openrc::OpenRc { cx }),
        Kind::Runit => Box::new(runit::Runit::find(cx)?),
    })
}

fn is_debian(cx: &Context) -> bool {
    matches!(cx.grains().text("os").as_str(), "Debian" | "Raspbian" | "Devuan")
}

/// Whether systemd is installed but not running, as in a container or an image being built.
pub fn is_offline(cx: &Context) -> Result<bool> {
    Ok(kind(cx)? == Kind::Systemd && !systemd::is_booted())
}

/// With `sig`, an init system that may not know is passed over for the process list.
pub fn is_running(cx: &Context, name: &str, sig: Option<&str>) -> Result<bool> {
    let provider = provider(cx)?;
    match sig.filter(|sig| !sig.is_empty() && !provider.tracks_processes()) {
        Some(sig) => Ok(cx.call("status.pid", &Arguments::new().arg(sig))?.is_truthy()),
        None => provider.is_running(name),
    }
}

impl Verb {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::ForceReload => "force-reload",
            Self::Zap => "zap",
        }
    }
}

impl Attempt {
    fn of(cx: &Context, command: Command) -> Result<Self> {
        let output = command.run();
        cx.machine_changed();
        Ok(output?.checked().map_or_else(Self::Refused, |_| Self::Done))
    }

    pub fn into_result(self) -> Result<()> {
        match self {
            Self::Done => Ok(()),
            Self::Refused(problem) => Err(problem),
        }
    }

    /// Whether it was done. If not, the outcome fails with the reason.
    pub fn report(self, outcome: &mut Outcome) -> bool {
        self.into_result().map_err(|problem| outcome.fail(problem.to_string())).is_ok()
    }

    pub fn reply(self) -> Reply {
        let done = self.into_result().map_err(|problem| tracing::error!("{problem}")).is_ok();
        Reply::new(done).with_retcode((!done).into())
    }
}

fn select(
    names: BTreeSet<String>,
    test: impl Fn(&str) -> Result<bool>,
) -> Result<BTreeSet<String>> {
    let chosen = names.into_iter().map(|name| Ok(test(&name)?.then_some(name)));
    chosen.filter_map(Result::transpose).collect()
}

/// A folder that is missing has none.
fn names_in(folder: impl AsRef<Path>) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// For init systems that make a path of the name, or pass it where an option could stand.
fn plain(name: &str) -> Result<&str> {
    if name.is_empty() || name.contains('/') || name.starts_with(['-', '.']) {
        bail!("`{name}` is not the name of a service");
    }
    Ok(name)
}
