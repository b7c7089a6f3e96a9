//! Sending to a master: events and quick returns from memory, and the spool's returns until they are confirmed.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use brine_names::Jid;
use brine_value::Map;
use brine_wire::client::Failure;

use super::Minion;
use super::uplink::Uplink;
use crate::spool::Address;
use crate::{Job, Origin, locked, remote};

const MAX_WAITING: usize = 1000;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Also how often the spool is read for returns that `salt-call` left there.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Outbox {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

#[derive(Default)]
struct Waiting {
    messages: VecDeque<(&'static str, Map)>,
    has_news: bool,
    is_reconnected: bool,
}

impl Outbox {
    /// The oldest message makes room if the master has been away for long.
    pub fn post(&self, command: &'static str, fields: Map) {
        self.change(|waiting| {
            if waiting.messages.len() >= MAX_WAITING {
                waiting.messages.pop_front();
            }
            waiting.messages.push_back((command, fields));
        });
    }

    pub fn look_at_spool(&self) {
        self.change(|_| {});
    }

    pub fn retry_all(&self) {
        self.change(|waiting| waiting.is_reconnected = true);
    }

    fn change(&self, change: impl FnOnce(&mut Waiting)) {
        let mut waiting = locked(&self.waiting);
        change(&mut waiting);
        waiting.has_news = true;
        self.changed.notify_one();
    }

    fn next(&self) -> Option<(&'static str, Map)> {
        locked(&self.waiting).messages.pop_front()
    }

    /// Tells whether the master has come back meanwhile.
    fn wait(&self, longest: Duration) -> bool {
        let waited = self
            .changed
            .wait_timeout_while(locked(&self.waiting), longest, |waiting| !waiting.has_news);
        let (mut waiting, _) = waited.unwrap_or_else(PoisonError::into_inner);
        waiting.has_news = false;
        std::mem::take(&mut waiting.is_reconnected)
    }
}

/// When a return that was not taken is sent again. Each has its own, so none holds up the others.
struct Retry {
    due: Instant,
    pause: Duration,
}

pub fn serve(minion: &Arc<Minion>, uplink: &Arc<Uplink>) {
    let mut retries = HashMap::<Jid, Retry>::new();
    loop {
        let soonest =
            retries.values().map(|retry| retry.due.saturating_duration_since(Instant::now())).min();
        if uplink.outbox.wait(soonest.unwrap_or(LONGEST_PAUSE)) {
            retries.clear();
        }
        send_messages(minion, uplink);
        let ready = minion.spool.ready();
        retries.retain(|jid, _| ready.binary_search(jid).is_ok());
        for jid in ready {
            if retries.get(&jid).is_some_and(|retry| retry.due > Instant::now()) {
                continue;
            }
            let earlier = retries.remove(&jid);
            if let Err(failure) = deliver(minion, uplink, &jid) {
                if earlier.is_none() {
                    tracing::warn!("The return of job {jid} waits in the spool: {failure}");
                    minion.spool.make_durable(&jid);
                }
                let pause =
                    earlier.map_or(FIRST_PAUSE, |retry| (retry.pause * 2).min(LONGEST_PAUSE));
                retries.insert(jid, Retry { due: Instant::now() + pause, pause });
            }
            send_messages(minion, uplink);
        }
    }
}

/// An event that may have arrived is not sent again. A return is, from the spool.
fn send_messages(minion: &Minion, uplink: &Uplink) {
    while uplink.is_connected()
        && let Some((command, fields)) = uplink.outbox.next()
    {
        let master = uplink.master();
        let Err(failure) = master.channel.request(command, fields.clone()) else { continue };
        let job =
            Job::published(fields.clone(), &master.name).ok().filter(|_| command == "_return");
        if job.is_some_and(|job| minion.spool.leave_return(&job, &fields).is_ok()) {
            uplink.outbox.look_at_spool();
        } else {
            tracing::warn!("{} did not get `{command}`: {failure}", master.name);
        }
    }
}

/// Succeeds too if the return is another courier's to deliver.
fn deliver(minion: &Minion, uplink: &Arc<Uplink>, jid: &Jid) -> Result<(), Failure> {
    let address = minion.spool.address(jid);
    let Address { master, origin } =
        address.unwrap_or(Address { master: None, origin: Origin::Published });
    // A return whose master is unknown, or no longer configured, goes to the first.
    let is_its_master =
        |other: &&Arc<Uplink>| master.as_ref().is_some_and(|name| other.includes(name));
    let owner = minion.uplinks.iter().find(is_its_master).or(minion.uplinks.first());
    if !owner.is_some_and(|owner| Arc::ptr_eq(owner, uplink)) {
        return Ok(());
    }
    if !uplink.is_connected() {
        return Err(brine_diagnostic::error!("the master is not connected").into());
    }
    let load = match minion.spool.read_return(jid) {
        Ok(load) => load,
        Err(problem) => Job { jid: jid.clone(), load: Map::new(), master, origin }.failure(
            format!("The job ran, but its return cannot be read from the spool: {problem}"),
        ),
    };
    minion.uninterrupted(|| {
        remote::deliver(&uplink.master().channel, origin, load)?;
        minion.spool.forget_return(jid);
        Ok(())
    })
}
