//! What the daemon does by the clock. A further kind of timed work is a [`Routine`] in [`all`].

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use brine_function::services::Refresh;
use brine_names::Jid;
use brine_value::{List, Map, Value, list, map};

use super::beacons::Beacons;
use super::{Minion, schedule};
use crate::{Job, Origin, locked};

const IDLE: Duration = Duration::from_hours(1);
const DEFAULT_FAILBACK_INTERVAL: Duration = Duration::from_secs(30);

/// Routines share one thread, so they leave slow work to jobs: see [`Minion::start`].
pub trait Routine {
    /// Does what is due, and tells how soon to ask again at the latest. It is also asked after each
    /// connection and each refresh of the pillar.
    fn poll(&mut self, minion: &Arc<Minion>) -> Option<Duration>;
}

fn all(minion: &Minion) -> Vec<Box<dyn Routine>> {
    let settings = &minion.settings;
    let failback = Some(settings.master_failback_interval).filter(|wait| !wait.is_zero());
    let failback = settings.master_failback.then(|| failback.unwrap_or(DEFAULT_FAILBACK_INTERVAL));
    vec![
        Box::new(StartupStates { is_done: !settings.startup_states.is_truthy() }),
        Box::new(Mine::default()),
        Box::new(schedule::Ticking),
        Every::boxed(minutes(settings.grains_refresh_every), refresh_grains),
        Every::boxed(minutes(settings.ping_interval), |minion| {
            minion.fire_master(&map! { "tag" => "minion_ping", "data" => "ping" });
        }),
        Every::boxed(failback, |minion| {
            minion.uplinks.iter().for_each(|uplink| uplink.fail_back())
        }),
    ]
}

pub fn serve(minion: &Arc<Minion>) {
    take_turns(minion, all(minion));
}

pub fn serve_beacons(minion: &Arc<Minion>) {
    take_turns(minion, vec![Box::new(Beacons::default())]);
}

fn take_turns(minion: &Arc<Minion>, mut routines: Vec<Box<dyn Routine>>) {
    loop {
        let heard = *locked(&minion.alarm.rings);
        let soonest = routines.iter_mut().filter_map(|routine| routine.poll(minion)).min();
        minion.alarm.wait(heard, soonest.unwrap_or(IDLE).min(IDLE));
    }
}

/// Wakes the routines early.
#[derive(Default)]
pub struct Alarm {
    rings: Mutex<u64>,
    bell: Condvar,
}

impl Alarm {
    pub fn ring(&self) {
        *locked(&self.rings) += 1;
        self.bell.notify_all();
    }

    fn wait(&self, heard: u64, longest: Duration) {
        drop(self.bell.wait_timeout_while(locked(&self.rings), longest, |rings| *rings == heard));
    }
}

fn minutes(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count * 60.0).ok().filter(|wait| !wait.is_zero())
}

struct Every {
    interval: Option<Duration>,
    last: Instant,
    act: fn(&Minion),
}

impl Every {
    fn boxed(interval: Option<Duration>, act: fn(&Minion)) -> Box<dyn Routine> {
        Box::new(Self { interval, last: Instant::now(), act })
    }
}

impl Routine for Every {
    fn poll(&mut self, minion: &Arc<Minion>) -> Option<Duration> {
        let interval = self.interval?;
        if self.last.elapsed() >= interval {
            (self.act)(minion);
            self.last = Instant::now();
        }
        Some(interval.saturating_sub(self.last.elapsed()))
    }
}

/// The master learns of new grains from a request for the pillar.
fn refresh_grains(minion: &Minion) {
    let before = minion.grains();
    let refreshed = minion.refresh(Refresh { grains: true, pillar: false }).and_then(|()| {
        minion.refresh(Refresh { grains: false, pillar: minion.grains() != before })
    });
    if let Err(problem) = refreshed {
        tracing::warn!("Cannot refresh the grains: {problem}");
    }
}

struct StartupStates {
    is_done: bool,
}

impl Routine for StartupStates {
    fn poll(&mut self, minion: &Arc<Minion>) -> Option<Duration> {
        if self.is_done || !minion.is_ready() {
            return None;
        }
        self.is_done = true;
        if minion.uplinks.is_empty() && !minion.config.masterless {
            tracing::warn!("`startup_states` needs a master, or `file_client: local`");
            return None;
        }
        let settings = &minion.settings;
        let (function, arguments) = match settings.startup_states.as_str() {
            Some("sls") => ("state.sls", list![&settings.sls_list]),
            Some("top") => ("state.top", list![&settings.top_file]),
            _ => ("state.highstate", List::new()),
        };
        minion.start(Job::local(function, arguments, Origin::Local));
        None
    }
}

#[derive(Default)]
struct Mine {
    last: Option<(Instant, Jid)>,
}

impl Routine for Mine {
    fn poll(&mut self, minion: &Arc<Minion>) -> Option<Duration> {
        let settings = &minion.settings;
        let defines = |data: &Map| data.get("mine_functions").is_some_and(Value::is_truthy);
        let is_defined = defines(&minion.config.raw)
            || defines(&minion.grains())
            || minion.pillar().is_some_and(|pillar| defines(&pillar));
        if !settings.mine_enabled || !is_defined || !minion.is_ready() {
            return None;
        }
        let interval = minutes(settings.mine_interval);
        if let Some((started, jid)) = &self.last {
            let left = interval?.saturating_sub(started.elapsed());
            if !left.is_zero() {
                return Some(left);
            } else if minion.is_running(jid) {
                return interval;
            }
        }
        let origin = if settings.mine_return_job { Origin::Local } else { Origin::Unreported };
        let job = Job::local("mine.update", List::new(), origin);
        self.last = Some((Instant::now(), job.jid.clone()));
        minion.start(job);
        interval
    }
}
