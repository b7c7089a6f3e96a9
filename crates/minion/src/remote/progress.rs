//! Telling the master how far a state run has come, without ever holding the run up for long.

use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_function::services::{MasterLink, Progress};
use brine_value::{Map, Value, map};
use brine_wire::extras::WANTS_PROGRESS;

use super::Link;
use crate::{Job, locked};

const MAX_WAITING: usize = 10_000;
/// Counts go out no more often than this.
const COUNT_INTERVAL: Duration = Duration::from_millis(200);
/// How long the end of a run waits for its events, so that they come before its return.
const FLUSH_PATIENCE: Duration = Duration::from_secs(10);

pub struct Reporter {
    outbox: SyncSender<Message>,
    jid: Value,
    tag_prefix: String,
    /// With `state_events`, every state's result is sent. Otherwise only counts are.
    sends_results: bool,
    count: Mutex<Count>,
}

enum Message {
    Event(Map),
    Flush(SyncSender<()>),
}

struct Count {
    done: usize,
    total: usize,
    last_sent: Instant,
}

impl Reporter {
    pub fn if_wanted(link: &Link, job: &Job, config: &Config) -> Option<Self> {
        let sends_results = config.flag("state_events");
        if !sends_results && !job.load.get(WANTS_PROGRESS).is_some_and(Value::is_truthy) {
            return None;
        }
        let ((outbox, messages), link) = (mpsc::sync_channel(MAX_WAITING), link.clone());
        let forward = move || {
            for message in messages {
                match message {
                    Message::Event(event) => drop(link.request("_minion_event", event)),
                    Message::Flush(done) => drop(done),
                }
            }
        };
        std::thread::Builder::new().spawn(forward).ok()?;
        Some(Self {
            outbox,
            jid: (&job.jid).into(),
            tag_prefix: format!("salt/job/{}/prog/{}", job.jid, config.id),
            sends_results,
            count: Mutex::new(Count { done: 0, total: 0, last_sent: Instant::now() }),
        })
    }
}

impl Progress for Reporter {
    fn run_started(&self, states: usize) {
        locked(&self.count).total += states;
    }

    fn state_started(&self, _id: &str, _function: &str) {}

    fn state_finished(&self, _key: &str, report: &Map) {
        let mut count = locked(&self.count);
        count.done += 1;
        let data = if self.sends_results {
            map! { "ret" => report, "len" => count.total }
        } else if count.last_sent.elapsed() >= COUNT_INTERVAL {
            count.last_sent = Instant::now();
            map! { "done" => count.done, "len" => count.total }
        } else {
            return;
        };
        let number = report.get("__run_num__").cloned().unwrap_or_default();
        let tag = format!("{}/{number}", self.tag_prefix);
        let event = map! { "tag" => tag, "data" => data, "jid" => &self.jid };
        let _ = self.outbox.try_send(Message::Event(event));
    }

    fn run_finished(&self) {
        let (done, flushed) = mpsc::sync_channel(0);
        if self.sends_results && self.outbox.try_send(Message::Flush(done)).is_ok() {
            let _ = flushed.recv_timeout(FLUSH_PATIENCE);
        }
    }
}
