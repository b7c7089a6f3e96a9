//! Moving a machine to another release, and back if that one does not serve.
//!
//! A job checks the new binary, writes a [`Journal`] and waits. The [`guard`] does the rest. It is the old binary,
//! run as a service of its own, so it outlives the job, the minion and a reboot, and owes nothing to the new one.

mod guard;
mod guard_service;
mod journal;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail};
use brine_host::fs::{Mode, NewFolders, WholeFile, remove_tree};

pub use guard::guard;
use guard_service::GuardService;
pub use journal::{Journal, Step};

use crate::manifest::Manifest;
use crate::probe::{self, Reach};
use crate::{Layout, Release, Role};

const CANDIDATE: &str = ".candidate";
const POLL: Duration = Duration::from_millis(200);
/// How long the layout may be without its guard before the job starts one, and before it gives up.
const GUARD_MISSED: Duration = Duration::from_secs(2);
const GUARD_LOST: Duration = Duration::from_secs(60);

/// What the new release has to achieve.
#[derive(Clone, Copy)]
pub struct Trial {
    pub deadline: Duration,
    /// Whether the caller knows that a master can be reached, even if the minion is between two connections.
    pub has_master: bool,
}

/// The right to change the release, which one caller has at a time.
pub struct Upgrade<'a> {
    layout: &'a Layout,
    lock: File,
    current: Release,
    roles: Vec<Role>,
    reach: Reach,
}

impl<'a> Upgrade<'a> {
    /// Waits for an upgrade that is under way. Fails if this machine could not go back by itself.
    pub fn begin(layout: &'a Layout) -> Result<Self> {
        current(layout)?;
        let lock = loop {
            let lock = layout.lock()?;
            match Journal::load(layout)?.filter(|journal| journal.step.is_under_way()) {
                None => break lock,
                Some(interrupted) => {
                    drop(lock);
                    await_end(layout, &interrupted)?;
                }
            }
        };
        let current = current(layout)?;
        let manifest = Manifest::load(layout)?;
        let roles = manifest.running();
        for service in roles.iter().filter_map(|role| manifest.service(*role)) {
            service.init.check_not_overridden(service.role, layout)?;
        }
        let reach = probe::reach(&layout.binary(&current));
        if reach != Reach::Stopped && !roles.contains(&Role::Minion) {
            bail!(
                "the minion does not run as a service that `brine install` wrote, so Brine cannot restart it"
            );
        }
        Ok(Self { layout, lock, current, roles, reach })
    }

    /// Makes a binary a release that is not in use yet. `verify` sees the very copy that is then run.
    pub fn admit(&self, file: &Path, verify: impl FnOnce(&Path) -> Result<()>) -> Result<Release> {
        let folder = self.layout.root().join(CANDIDATE);
        let admitted = copy_into(&folder, file).and_then(|binary| {
            verify(&binary)?;
            let version = probe::version(&binary).explain(|| "the binary does not run here")?;
            self.check_configuration(&binary, &version)?;
            self.layout.add(&binary, &version)
        });
        remove_tree(&folder)?;
        admitted
    }

    /// The release before the current one.
    pub fn previous(&self) -> Result<Release> {
        let previous = self.layout.previous().filter(|previous| *previous != self.current);
        let previous = previous.explain(|| "this machine has no earlier release")?;
        self.check_configuration(&self.layout.binary(&previous), previous.name())?;
        Ok(previous)
    }

    /// Returns the finished journal, or `None` if the release is in use already.
    pub fn move_to(self, release: Release, trial: Trial) -> Result<Option<Journal>> {
        let Self { layout, lock, current, roles, reach } = self;
        if release == current {
            return Ok(None);
        }
        let must_connect = trial.has_master && roles.contains(&Role::Minion);
        let journal = Journal {
            id: journal::new_id(),
            step: Step::Trying,
            from: current,
            before: layout.previous(),
            to: release,
            roles,
            reach: if must_connect { Reach::Connected } else { reach },
            deadline: trial.deadline,
            attempts: 0,
            reason: String::new(),
            is_announced: false,
        };
        // The guard comes first and waits for the lock, so there is never a journal that nobody carries out.
        GuardService::set_up(&layout.binary(&journal.from))
            .explain(|| "cannot start the service that would go back, so nothing was changed")?;
        journal.save(layout)?;
        drop(lock);
        await_end(layout, &journal).map(Some)
    }

    fn check_configuration(&self, binary: &Path, name: &str) -> Result<()> {
        self.roles.iter().try_for_each(|role| {
            probe::check_configuration(binary, *role)
                .explain(|| format!("{} of Brine {name} would not start", role.daemon()))
        })
    }
}

/// The release in use.
pub fn current(layout: &Layout) -> Result<Release> {
    let root = layout.root().display();
    layout.current().explain(|| format!("{root} has no release; run `brine install` first"))
}

/// Ends an upgrade whose guard is away, for one who holds the lock and chooses the release now.
pub(crate) fn call_off(layout: &Layout, reason: &str) -> Result<bool> {
    match Journal::load(layout) {
        Ok(Some(journal)) if journal.step.is_under_way() => {
            Journal { step: Step::CalledOff, reason: reason.into(), ..journal }.save(layout)?;
            Ok(true)
        }
        Ok(_) => Ok(false),
        // Nothing else gets a machine past a journal that cannot be read.
        Err(_) => forget(layout).map(|()| true),
    }
}

/// Removes every trace of upgrades.
pub(crate) fn forget(layout: &Layout) -> Result<()> {
    Journal::delete(layout)?;
    remove_tree(&layout.root().join(CANDIDATE))?;
    GuardService::remove()
}

fn copy_into(folder: &Path, file: &Path) -> Result<PathBuf> {
    remove_tree(folder)?;
    NewFolders::default().mode(Mode::new(0o700)).create(folder)?;
    let binary = folder.join("brine");
    WholeFile::at(&binary).mode(Mode::new(0o700)).copy_from(file)?;
    Ok(binary)
}

/// A guard holds the lock until it has cleared up, and each of its steps has a time limit.
fn await_end(layout: &Layout, started: &Journal) -> Result<Journal> {
    let (mut seen, mut revived) = (Instant::now(), Instant::now());
    loop {
        let is_guarded = layout.is_locked();
        let journal = Journal::load(layout)?.filter(|journal| journal.id == started.id);
        let journal =
            journal.explain(|| "another upgrade followed this one; see `brine.status`")?;
        if !journal.step.is_under_way() && (journal.is_announced || !is_guarded) {
            return Ok(journal);
        }
        if is_guarded {
            (seen, revived) = (Instant::now(), Instant::now());
        } else if seen.elapsed() > GUARD_LOST {
            bail!("the upgrade is unfinished, and the service brine-upgrade does not start");
        } else if revived.elapsed() > GUARD_MISSED {
            GuardService::revive();
            revived = Instant::now();
        }
        sleep(POLL);
    }
}
