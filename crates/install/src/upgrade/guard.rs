//! Carrying a journal to its end, from whichever step it is at.

use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result, bail};

use super::{GuardService, Journal, POLL, Step};
use crate::init::Init;
use crate::manifest::Manifest;
use crate::probe::{self, Reach};
use crate::{Layout, Release};

/// A release that takes the guard or the machine down with it is not tried for ever.
const MOST_ATTEMPTS: u32 = 3;
/// How long the services must stay well, so that one that connects and then crashes is not kept.
const STEADY: Duration = Duration::from_secs(2);
/// The least that the old release gets, however short the deadline.
const TIME_TO_RECOVER: Duration = Duration::from_secs(60);
const SAVE_PAUSE: Duration = Duration::from_secs(5);

/// `announce` is told the outcome at least once.
pub fn guard(layout: &Layout, announce: impl FnOnce(&Journal)) -> Result<()> {
    if layout.current().is_none() {
        return GuardService::remove();
    }
    let _lock = layout.lock()?;
    let unannounced = Journal::load(layout)?.filter(|journal| !journal.is_announced);
    if let Some(mut journal) = unannounced {
        conclude(layout, &mut journal);
        // Ending here would make the next guard restart the services again.
        while journal.save(layout).is_err() {
            sleep(SAVE_PAUSE);
        }
        announce(&journal);
        Journal { is_announced: true, ..journal }.save(layout)?;
    }
    // The service goes first, since it may name a release that is pruned.
    GuardService::remove()?;
    layout.prune()
}

fn conclude(layout: &Layout, journal: &mut Journal) {
    if journal.step == Step::Trying {
        match try_new(layout, journal) {
            Ok(()) => journal.step = Step::Switched,
            Err(problem) => {
                (journal.step, journal.reason) = (Step::GoingBack, problem.to_string());
                // A full disk is no reason to stay on a release that does not serve.
                journal.save(layout).ok();
            }
        }
    }
    if journal.step == Step::GoingBack {
        journal.step = Step::WentBack;
        if let Err(problem) = go_back(layout, journal) {
            journal.step = Step::Stranded;
            journal.reason = format!("{}; then {problem}", journal.reason);
        }
    }
}

fn try_new(layout: &Layout, journal: &mut Journal) -> Result<()> {
    if journal.attempts >= MOST_ATTEMPTS {
        bail!("the trial of {} was interrupted {MOST_ATTEMPTS} times", journal.to);
    }
    journal.attempts += 1;
    journal.save(layout)?;
    layout.switch_to(&journal.to)?;
    let served = restart(layout, journal)
        .and_then(|()| await_service(layout, journal, &journal.to, journal.deadline));
    served.explain(|| format!("with {}", journal.to))
}

fn go_back(layout: &Layout, journal: &Journal) -> Result<()> {
    layout.restore(&journal.from, journal.before.as_ref())?;
    let patience = journal.deadline.max(TIME_TO_RECOVER);
    let served = restart(layout, journal)
        .and_then(|()| await_service(layout, journal, &journal.from, patience));
    served.explain(|| format!("with {}", journal.from))
}

/// One service's failure keeps no other from its restart.
fn restart(layout: &Layout, journal: &Journal) -> Result<()> {
    let mut manifest = Manifest::load(layout)?;
    let restarts: Vec<_> =
        journal.roles.iter().map(|role| manifest.restart(*role, layout)).collect();
    restarts.into_iter().collect()
}

fn await_service(
    layout: &Layout,
    journal: &Journal,
    release: &Release,
    deadline: Duration,
) -> Result<()> {
    let started = Instant::now();
    let mut well_since = None;
    while !journal.roles.is_empty() {
        match complaint(layout, journal, release) {
            Some(complaint) if started.elapsed() >= deadline => {
                bail!("{complaint} after {} s", deadline.as_secs_f64())
            }
            Some(_) => well_since = None,
            None if well_since.get_or_insert_with(Instant::now).elapsed() >= STEADY => break,
            None => {}
        }
        sleep(POLL);
    }
    Ok(())
}

fn complaint(layout: &Layout, journal: &Journal, release: &Release) -> Option<String> {
    if let Some(role) = journal.roles.iter().find(|role| !Init::running().is_running(**role)) {
        return Some(format!("{} was not running", role.daemon()));
    }
    match journal.reach {
        Reach::Stopped => None,
        wanted if probe::reach(&layout.binary(release)) >= wanted => None,
        Reach::Running => Some("the minion did not answer".into()),
        Reach::Connected => Some("the minion had not reached a master".into()),
    }
}
