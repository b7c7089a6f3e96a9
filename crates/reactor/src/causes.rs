//! Tracing events back to the reactions that caused them, to stop those that trigger themselves.
//!
//! An event is traced by the job id that it carries, or because a reaction fired it in this process. An event
//! that a state sends carries nothing, so it is suspected if it repeats the one that its sender is reacting to.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use brine_client::Witness;
use brine_names::Jid;
use brine_value::{Map, Value};

use crate::locked;
use crate::outcome::Subject;

/// How often a reaction may run in one line of cause and effect.
const MOST_ROUNDS: usize = 10;
/// How many repeats one outside event may lead to, over all lines: each round can multiply by the fleet's size.
const MOST_REPEATS: usize = 100;
/// Of jobs, and of events on their way.
const REMEMBERED: usize = 10_000;
/// Stands for the sender of events on a minion's own bus.
const HERE: &str = "";

/// The reactions that led to something; none for what comes from outside.
#[derive(Clone, Default)]
pub struct Cause {
    /// Each reaction, with the fingerprint of its event.
    trail: Vec<(Arc<Subject>, u64)>,
    origin: Arc<Origin>,
}

/// Shared by all that follows from one outside event.
#[derive(Default)]
struct Origin {
    repeats: AtomicUsize,
    is_stopped: AtomicBool,
}

pub enum Verdict {
    Proceed(Cause),
    Stop,
    StoppedAlready,
}

impl Cause {
    pub fn followed_by(&self, reaction: &Arc<Subject>, tag: &str, data: &Map) -> Verdict {
        // A template may make up a new ID in each round.
        let rounds = |is_same: &dyn Fn(&Subject) -> bool| {
            self.trail.iter().filter(|(earlier, _)| is_same(earlier)).count()
        };
        let of_file = rounds(&|earlier| earlier.file == reaction.file);
        let of_reaction =
            rounds(&|earlier| earlier.file == reaction.file && earlier.id == reaction.id);
        let Origin { repeats, is_stopped } = &*self.origin;
        let is_repeat = of_reaction > 0 || of_file >= MOST_ROUNDS;
        if is_repeat && is_stopped.load(Ordering::Relaxed) {
            return Verdict::StoppedAlready;
        }
        if is_repeat
            && (of_reaction >= MOST_ROUNDS
                || repeats.fetch_add(1, Ordering::Relaxed) >= MOST_REPEATS)
        {
            is_stopped.store(true, Ordering::Relaxed);
            return Verdict::Stop;
        }
        let mut cause = self.clone();
        cause.trail.push((Arc::clone(reaction), fingerprint(tag, data)));
        Verdict::Proceed(cause)
    }
}

/// Leaves out times and job details.
fn fingerprint(tag: &str, event: &Map) -> u64 {
    let mut content = event.get("data").and_then(Value::as_map).unwrap_or(event).clone();
    content.retain(|key, _| !key.to_text().starts_with('_'));
    let mut hasher = DefaultHasher::new();
    (tag, Value::from(content).repr()).hash(&mut hasher);
    hasher.finish()
}

#[derive(Default)]
pub struct Causes(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    jobs: Recent<Cause>,
    publishers: Recent<Arc<Subject>>,
    /// Tags that reactions have fired, and that have not come back from the bus.
    fired: VecDeque<(String, Cause)>,
    /// For each minion, the reactions' jobs that it has not returned.
    running: HashMap<String, Vec<String>>,
}

impl Causes {
    /// Must be shown every event.
    pub fn trace(&self, tag: &str, data: &Map) -> Option<Cause> {
        let mut memory = locked(&self.0);
        let parts: Vec<_> = tag.split('/').collect();
        memory.track_jobs(&parts, data);
        if let Some(place) = memory.fired.iter().position(|(fired, _)| fired == tag) {
            return memory.fired.remove(place).map(|(_, cause)| cause);
        }
        let in_tag = match parts[..] {
            ["salt", "job" | "state_result", jid, ..] => Some(jid),
            _ => None,
        };
        let sent_by_job =
            data.get("data").and_then(Value::as_map).unwrap_or(data).get_str("__pub_jid");
        in_tag.or(sent_by_job).and_then(|jid| memory.jobs.get(jid)).cloned()
    }

    /// Several jobs at once on a minion are the mark of a stream of events from outside, and beacons repeat by nature.
    pub fn suspect(&self, tag: &str, data: &Map) -> Option<Cause> {
        let memory = locked(&self.0);
        let running =
            memory.running.get(HERE).or_else(|| memory.running.get(data.get_str("id")?))?;
        let [jid] = running.as_slice() else { return None };
        let (cause, print) = (memory.jobs.get(jid)?, fingerprint(tag, data));
        let is_echo = !tag.starts_with("salt/beacon/")
            && cause.trail.iter().any(|(_, earlier)| *earlier == print);
        is_echo.then(|| cause.clone())
    }

    /// For a minion's own jobs, of which its bus says nothing.
    pub fn while_running_here<T>(&self, jid: &Jid, work: impl FnOnce() -> T) -> T {
        locked(&self.0).running.entry(HERE.into()).or_default().push(jid.to_string());
        let done = work();
        locked(&self.0).job_ended(HERE, jid.as_str());
        done
    }

    pub fn await_returns(&self, reaction: &Arc<Subject>) {
        locked(&self.0).publishers.insert(reaction.jid.as_str(), Arc::clone(reaction));
    }

    pub fn publisher_of(&self, jid: &str) -> Option<Arc<Subject>> {
        locked(&self.0).publishers.get(jid).cloned()
    }
}

impl Memory {
    fn track_jobs(&mut self, tag: &[&str], data: &Map) {
        match *tag {
            ["salt", "job", jid, "new"] if self.jobs.get(jid).is_some() => {
                for minion in data.get("minions").and_then(Value::as_list).into_iter().flatten() {
                    let running = self.running.entry(minion.to_string()).or_default();
                    // A minion that is down returns none, and two say as much as many.
                    running.truncate(1);
                    running.insert(0, jid.into());
                }
            }
            ["salt", "job", jid, "ret", minion] => self.job_ended(minion, jid),
            ["salt", "minion", minion, "start"] => drop(self.running.remove(minion)),
            _ => {}
        }
    }

    fn job_ended(&mut self, minion: &str, jid: &str) {
        let Some(running) = self.running.get_mut(minion) else { return };
        running.retain(|other| other != jid);
        if running.is_empty() {
            self.running.remove(minion);
        }
    }
}

/// Notes what one reaction publishes and fires.
pub struct Tracer {
    pub causes: Arc<Causes>,
    pub cause: Cause,
}

impl Witness for Tracer {
    fn publishing(&self, jid: &str) {
        locked(&self.causes.0).jobs.insert(jid, self.cause.clone());
    }

    fn firing(&self, tag: &str) {
        let fired = &mut locked(&self.causes.0).fired;
        if fired.len() >= REMEMBERED {
            fired.pop_front();
        }
        fired.push_back((tag.into(), self.cause.clone()));
    }
}

/// Things by job id, of which the oldest are forgotten.
struct Recent<T> {
    by_jid: HashMap<String, T>,
    order: VecDeque<String>,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { by_jid: HashMap::new(), order: VecDeque::new() }
    }
}

impl<T> Recent<T> {
    fn get(&self, jid: &str) -> Option<&T> {
        self.by_jid.get(jid)
    }

    fn insert(&mut self, jid: &str, item: T) {
        if self.by_jid.insert(jid.into(), item).is_none() {
            self.order.push_back(jid.into());
        }
        if self.order.len() > REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.by_jid.remove(&oldest);
        }
    }
}
