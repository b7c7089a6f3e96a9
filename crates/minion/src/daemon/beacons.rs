//! Asks the beacons in turn, and sends their events. They may be slow, so they have a thread of their own.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use brine_beacons::Beacon;
use brine_function::Context;
use brine_function::services::{Grains, PillarCell};
use brine_schedule::Table;
use brine_value::{List, Map, Value, map};

use super::{Minion, Routine};
use crate::workbench::Workbench;
use crate::{Job, Origin, locked, remote};

const USUAL_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(50);
/// The synced folders whose code a user's beacon may run.
const CODE_FOLDERS: [&str; 3] = ["beacons", "modules", "utils"];

#[derive(Default)]
pub struct Beacons {
    /// Kept, since users' beacons keep `__context__` in it. `None` while there are no beacons.
    cx: Option<Context>,
    code_stamps: [Option<SystemTime>; 3],
    posts: Vec<Post>,
}

struct Post {
    name: String,
    settings: Value,
    /// `None` if the settings were refused.
    beacon: Option<Beacon>,
    /// `None` once there is nothing more to do.
    due: Option<Instant>,
    last_failure: Option<String>,
}

impl Routine for Beacons {
    fn poll(&mut self, minion: &Arc<Minion>) -> Option<Duration> {
        let has_state_run_ended = minion.state_run_ended.swap(false, Ordering::Relaxed);
        let mut wanted = minion.entries(Table::Beacons).merged();
        let is_on = wanted.remove("enabled").is_none_or(|flag| flag.is_truthy());
        wanted.retain(|_, settings| is_on && brine_beacons::is_enabled(settings));
        if wanted.is_empty() && self.posts.is_empty() {
            return None;
        }
        let cx = self.context(minion)?;
        self.update(minion, &cx, &wanted);

        let is_state_run = |job: &Map| job.get("fun").is_some_and(crate::control::is_state_run);
        let is_in_state_run =
            || has_state_run_ended || minion.spool.running().iter().any(is_state_run);
        let is_heard = minion.is_ready() || minion.config.flag("beacons_before_connect");
        for post in &mut self.posts {
            let Some(beacon) = &mut post.beacon else { continue };
            let is_due = post.due.is_some_and(|due| due <= Instant::now());
            if is_due {
                post.due = Instant::now().checked_add(interval(minion, beacon));
            }
            if beacon.is_quiet_during_states && is_in_state_run() {
                beacon.sensor.discard(&cx);
            } else if is_due && (is_heard || minion.config.masterless) {
                send(minion, post.check(&cx));
            }
        }
        if self.posts.is_empty() {
            self.cx = None;
        }
        let soonest = self.posts.iter().filter_map(|post| post.due).min()?;
        Some(soonest.saturating_duration_since(Instant::now()))
    }
}

impl Beacons {
    fn context(&mut self, minion: &Arc<Minion>) -> Option<Context> {
        if self.cx.is_none() {
            let grains = Arc::new(CurrentGrains(Arc::clone(minion)));
            let bench = Workbench::new(minion.library, Arc::clone(&minion.config), grains, None);
            let cx =
                bench.context(&Job::local("beacons", List::new(), Origin::Unreported), "", None);
            self.cx = cx.inspect_err(|problem| tracing::error!("No beacon runs: {problem}")).ok();
        }
        let pillar = remote::pillar_from(minion.pillar().unwrap_or_default());
        Some(self.cx.as_ref()?.scoped(|scope| scope.pillar = PillarCell::holding(pillar)))
    }

    /// A beacon goes on undisturbed unless its settings or its code have changed.
    fn update(&mut self, minion: &Minion, cx: &Context, wanted: &Map) {
        let synced =
            PathBuf::from(minion.config.raw.get_str("extension_modules").unwrap_or_default());
        let stamps =
            CODE_FOLDERS.map(|folder| synced.join(folder).metadata().ok()?.modified().ok());
        let has_new_code = std::mem::replace(&mut self.code_stamps, stamps) != stamps;
        let is_built_in =
            |beacon: &Beacon| brine_beacons::built_in().any(|name| name == beacon.module);
        self.posts.retain_mut(|post| {
            let stays = wanted.get(&post.name) == Some(&post.settings)
                && (!has_new_code || post.beacon.as_ref().is_some_and(is_built_in));
            if let Some(beacon) = post.beacon.as_mut().filter(|_| !stays) {
                beacon.sensor.discard(cx);
            }
            stays
        });
        if has_new_code {
            cx.registry().reload();
        }
        for (name, settings) in wanted {
            if !self.posts.iter().any(|post| *name == post.name.as_str()) {
                self.posts.push(Post::new(cx, name.to_string(), settings.clone()));
            }
        }
    }
}

impl Post {
    fn new(cx: &Context, name: String, settings: Value) -> Self {
        let beacon = Beacon::new(cx, &name, &settings);
        let mut beacon = beacon
            .inspect_err(|problem| tracing::error!("The beacon `{name}` does not run: {problem}"))
            .ok();
        let due = beacon.as_mut().and_then(|beacon| {
            beacon.sensor.open();
            Instant::now().checked_add(beacon.interval.unwrap_or_default())
        });
        Self { name, settings, beacon, due, last_failure: None }
    }

    /// A failure is reported once, not at every check.
    fn check(&mut self, cx: &Context) -> Vec<Map> {
        let Some(beacon) = &mut self.beacon else { return Vec::new() };
        let id = &cx.config().id;
        let event = |ending: &str, data: Map| {
            let tag = format!("salt/beacon/{id}/{}/{ending}", self.name);
            map! { "tag" => tag, "data" => data, "beacon_name" => &beacon.module }
        };
        match beacon.sensor.check(cx).map_err(|problem| problem.to_string()) {
            Ok(found) => {
                self.last_failure = None;
                self.due.take_if(|_| beacon.runs_once);
                let addressed = |mut data: Map| {
                    let ending = data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default();
                    data.entry("id").or_insert(id.into());
                    event(&ending, data)
                };
                found.into_iter().map(addressed).collect()
            }
            Err(problem) if self.last_failure.as_ref() == Some(&problem) => Vec::new(),
            Err(problem) => {
                tracing::error!("The beacon `{}` failed: {problem}", self.name);
                let mut failure = event("", Map::new());
                failure.insert("error", &problem);
                self.last_failure = Some(problem);
                vec![failure]
            }
        }
    }
}

fn interval(minion: &Minion, beacon: &Beacon) -> Duration {
    let usual = || minion.config.setting("loop_interval").ok().flatten();
    beacon.interval.or_else(usual).unwrap_or(USUAL_INTERVAL).max(SHORTEST_INTERVAL)
}

fn send(minion: &Minion, events: Vec<Map>) {
    if !events.is_empty() {
        minion.fire("__beacons_return", map! { "beacons" => events.clone() });
        minion.fire_master(&map! { "events" => events });
    }
}

struct CurrentGrains(Arc<Minion>);

impl Grains for CurrentGrains {
    fn get(&self, name: &str) -> Option<Value> {
        locked(&self.0.grains).get(name).cloned()
    }

    fn all(&self) -> Map {
        self.0.grains()
    }

    /// The daemon is asked as well, and these are its grains.
    fn refresh(&self) {}
}
