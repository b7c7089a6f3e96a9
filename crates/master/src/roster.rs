//! Who is connected: Brine minions by their proven links, stock ones by the address they last spoke from.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::sync::Mutex;

use brine_names::MinionId;
use brine_store::{Minion, Program};
use brine_value::Map;
use brine_wire::control::Presence;
use tokio::sync::mpsc;

use crate::{locked, now};

/// Jobs that one link has yet to send. A minion this far behind is as good as gone.
const LINK_QUEUE: usize = 1024;

pub struct Roster(Mutex<BTreeMap<MinionId, Entry>>);

#[derive(Default)]
struct Entry {
    known: Minion,
    link: Option<mpsc::Sender<Map>>,
}

pub struct Link {
    pub jobs: mpsc::Receiver<Map>,
    /// Tells this link from a later one of the same minion.
    identity: mpsc::WeakSender<Map>,
}

/// What became of handing a job to one minion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handover {
    Sent,
    Offline {
        since: i64,
    },
    /// It is not known to be Brine, so only a broadcast can reach it.
    NeedsBroadcast,
}

impl Roster {
    pub fn new(known: BTreeMap<MinionId, Minion>) -> Self {
        Self(Mutex::new(
            known.into_iter().map(|(id, known)| (id, Entry { known, link: None })).collect(),
        ))
    }

    /// A newer link replaces an older one, which may have died without a word. Returns the record to store.
    pub fn connect(&self, id: &MinionId, address: IpAddr) -> (Link, Minion) {
        let (sender, jobs) = mpsc::channel(LINK_QUEUE);
        let (identity, known) = (sender.downgrade(), seen(Program::Brine, address));
        locked(&self.0).insert(id.clone(), Entry { known: known.clone(), link: Some(sender) });
        (Link { jobs, identity }, known)
    }

    /// The record to store, unless a newer link has taken over.
    pub fn disconnect(&self, id: &MinionId, link: &Link, last_heard: i64) -> Option<Minion> {
        let mut entries = locked(&self.0);
        let is_this_link = |current: &mpsc::Sender<Map>| {
            link.identity.upgrade().is_some_and(|this| this.same_channel(current))
        };
        // Its entry has gone with its key, but someone may still be waiting for it.
        let Some(entry) = entries.get_mut(id) else {
            return Some(Minion { program: Program::Brine, last_seen: last_heard, address: None });
        };
        if !entry.link.as_ref().is_none_or(is_this_link) {
            return None;
        }
        entry.link = None;
        entry.known.last_seen = last_heard;
        Some(entry.known.clone())
    }

    /// Notes a stock minion's request. Returns the record to store, if it says anything new.
    pub fn heard_from_stock(&self, id: &MinionId, address: IpAddr) -> Option<Minion> {
        let mut entries = locked(&self.0);
        let entry = entries.entry(id.clone()).or_default();
        // Salt's `salt-call` may run beside a Brine minion.
        if entry.link.is_some() {
            return None;
        }
        let before = std::mem::replace(&mut entry.known, seen(Program::Salt, address));
        (before.program != Program::Salt || before.address != entry.known.address)
            .then(|| entry.known.clone())
    }

    pub fn hand_over(&self, id: &MinionId, job: &Map) -> Handover {
        let mut entries = locked(&self.0);
        let Some(entry) = entries.get_mut(id).filter(|entry| entry.known.program == Program::Brine)
        else {
            return Handover::NeedsBroadcast;
        };
        entry.link = entry.link.take().filter(|link| link.try_send(job.clone()).is_ok());
        if entry.link.is_some() {
            Handover::Sent
        } else {
            Handover::Offline { since: entry.known.last_seen }
        }
    }

    /// What [`Self::hand_over`] would say of a minion that has no link.
    pub fn without_link(&self, id: &MinionId) -> Handover {
        match locked(&self.0).get(id).filter(|entry| entry.known.program == Program::Brine) {
            Some(entry) => Handover::Offline { since: entry.known.last_seen },
            None => Handover::NeedsBroadcast,
        }
    }

    /// Takes in what another master has seen of a minion.
    pub fn learn(&self, id: MinionId, known: Minion) {
        let mut entries = locked(&self.0);
        let entry = entries.entry(id).or_default();
        if entry.link.is_none() {
            entry.known = known;
        }
    }

    pub fn drop_links(&self) {
        locked(&self.0).values_mut().for_each(|entry| entry.link = None);
    }

    pub fn is_brine(&self, id: &MinionId) -> bool {
        locked(&self.0).get(id).is_some_and(|entry| entry.known.program == Program::Brine)
    }

    /// `subscribers` are the addresses connected to the publish port.
    pub fn presence(&self, id: &MinionId, subscribers: &HashSet<IpAddr>) -> Presence {
        let entries = locked(&self.0);
        let entry = entries.get(id);
        let connected = entry.is_some_and(|entry| entry.is_connected(subscribers));
        Presence {
            minion: id.clone(),
            is_brine: entry.is_some_and(|entry| entry.known.program == Program::Brine),
            connected,
            address: entry.and_then(|entry| entry.known.address.clone()),
            last_seen: entry
                .map(|entry| if entry.link.is_some() { now() } else { entry.known.last_seen }),
        }
    }

    pub fn connected(&self, subscribers: &HashSet<IpAddr>) -> Vec<MinionId> {
        let entries = locked(&self.0);
        let connected = entries.iter().filter(|(_, entry)| entry.is_connected(subscribers));
        connected.map(|(id, _)| id.clone()).collect()
    }

    /// Drops the minions whose keys have gone, which also ends their links.
    pub fn keep_only(&self, accepted: &[MinionId]) -> Vec<MinionId> {
        locked(&self.0)
            .extract_if(.., |id, _| accepted.binary_search(id).is_err())
            .map(|(id, _)| id)
            .collect()
    }

    pub fn linked(&self) -> Vec<(MinionId, Minion)> {
        let entries = locked(&self.0);
        let linked = entries.iter().filter(|(_, entry)| entry.link.is_some());
        linked
            .map(|(id, entry)| (id.clone(), Minion { last_seen: now(), ..entry.known.clone() }))
            .collect()
    }
}

impl Entry {
    fn is_connected(&self, subscribers: &HashSet<IpAddr>) -> bool {
        let subscribes =
            |address: &String| address.parse().is_ok_and(|address| subscribers.contains(&address));
        self.link.is_some()
            || (self.known.program == Program::Salt
                && self.known.address.as_ref().is_some_and(subscribes))
    }
}

fn seen(program: Program, address: IpAddr) -> Minion {
    Minion { program, last_seen: now(), address: Some(address.to_string()) }
}
