//! Deciding, for each minion of a job, whether to go on waiting for it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use brine_diagnostic::{Explain, Result, bail};
use brine_names::{Jid, MinionId};
use brine_value::{Map, Value};
use brine_wire::control::{Absence, Update, Wait};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Planned;
use super::question::Question;
use crate::roster::Handover;
use crate::{Master, locked};

/// Enough for every minion's receipt and return and a few reconnections, should the asker stop reading.
const SIGNALS_PER_MINION: usize = 8;
const SPARE_SIGNALS: usize = 100_000;

#[derive(Clone)]
pub enum Signal {
    Receipt {
        minion: MinionId,
        accepted: bool,
    },
    Progress {
        minion: MinionId,
        done: u64,
        total: u64,
    },
    Returned(Jid, MinionId, Map),
    /// With the jobs that the minion still owes a return for.
    Connected(MinionId, Arc<[Jid]>),
    Disconnected(MinionId, i64),
    /// This master no longer hears what the cluster does.
    Unfollowable,
}

/// Who is waiting for which job.
#[derive(Default)]
pub struct Followers(Mutex<HashMap<Jid, Vec<mpsc::Sender<Signal>>>>);

impl Followers {
    pub fn tell(&self, jid: &Jid, signal: &Signal) {
        if let Some(followers) = locked(&self.0).get_mut(jid) {
            followers.retain(|follower| deliver(follower, signal));
        }
    }

    pub fn tell_all(&self, signal: &Signal) {
        locked(&self.0)
            .values_mut()
            .for_each(|followers| followers.retain(|follower| deliver(follower, signal)));
    }

    fn add(&self, jid: &Jid, follower: mpsc::Sender<Signal>) {
        locked(&self.0).entry(jid.clone()).or_default().push(follower);
    }

    fn forget_departed(&self) {
        locked(&self.0).retain(|_, followers| {
            followers.retain(|follower| !follower.is_closed());
            !followers.is_empty()
        });
    }
}

/// Progress is the first thing to go under pressure. False drops the follower.
fn deliver(follower: &mpsc::Sender<Signal>, signal: &Signal) -> bool {
    let is_dispensable = matches!(signal, Signal::Progress { .. })
        && follower.max_capacity() - follower.capacity() > 1000;
    is_dispensable || follower.try_send(signal.clone()).is_ok()
}

#[derive(Clone, Copy)]
enum Standing {
    /// A Brine minion that has not confirmed the job yet.
    Sent {
        until: Instant,
    },
    /// A Brine minion that is connected and working: it is waited for however long it takes.
    Working,
    /// It may be restarting, and its job goes on without it.
    Lost {
        since: i64,
        until: Instant,
    },
    /// A stock minion, which can only be asked.
    Silent {
        until: Instant,
    },
    Asked {
        until: Instant,
    },
}

pub struct Follower {
    master: Arc<Master>,
    jid: Jid,
    wait: Wait,
    question: Question,
    signals: mpsc::Receiver<Signal>,
    sender: mpsc::WeakSender<Signal>,
    awaited: BTreeMap<MinionId, Standing>,
    /// A return that could not be stored comes again.
    returned: HashSet<MinionId>,
    /// No deadline is earlier than this.
    next_review: Option<Instant>,
    updates: VecDeque<Update>,
}

impl Follower {
    /// Listens first and publishes second, so that no return is missed.
    pub async fn publish(master: &Arc<Master>, planned: &Planned, wait: Wait) -> Result<Self> {
        let (sender, signals) =
            mpsc::channel(planned.minions.len() * SIGNALS_PER_MINION + SPARE_SIGNALS);
        let mut follower = Self {
            master: Arc::clone(master),
            jid: planned.jid.clone(),
            wait,
            question: Question::about(planned),
            signals,
            sender: sender.downgrade(),
            awaited: BTreeMap::new(),
            returned: HashSet::new(),
            next_review: None,
            updates: VecDeque::new(),
        };
        master.followers.add(&planned.jid, sender);
        let handovers = master.publish(planned).await?;
        let (until, stock_can_hear) =
            (after(wait.timeout), master.cluster.is_some() || master.broadcaster.has_subscribers());
        for (minion, handover) in handovers {
            match handover {
                Handover::Sent => follower.expect(minion, Standing::Sent { until }),
                Handover::NeedsBroadcast if stock_can_hear => {
                    follower.question.may_ask(minion.clone());
                    follower.expect(minion, Standing::Silent { until })
                }
                Handover::NeedsBroadcast => {
                    follower.give_up(minion, Absence::Offline { since: None })
                }
                Handover::Offline { since } => {
                    follower.give_up(minion, Absence::Offline { since: Some(since) })
                }
            }
        }
        Ok(follower)
    }

    /// `None` once every minion is accounted for.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        loop {
            if let Some(update) = self.updates.pop_front() {
                return Ok(Some(update));
            }
            if self.awaited.is_empty() {
                return Ok(None);
            }
            tokio::select! {
                // What has arrived is read before anyone is declared late.
                biased;
                signal = self.signals.recv() => self.hear(signal.explain(|| "the command does not keep up with the returns")?)?,
                () = sleep_until(self.next_review) => self.review().await?,
            }
        }
    }

    fn hear(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Unfollowable => bail!("this master has lost the cluster's database"),
            Signal::Returned(jid, minion, load) if jid == self.jid => {
                self.awaited.remove(&minion);
                if self.returned.insert(minion.clone()) {
                    self.updates.push_back(Update::Returned(minion, load));
                }
            }
            Signal::Returned(_question, minion, answer) => {
                if self.awaited.contains_key(&minion)
                    && answer.get("return").is_some_and(Value::is_truthy)
                {
                    self.updates.push_back(Update::Running(minion.clone()));
                    self.expect(minion, Standing::Silent { until: after(self.wait.timeout) });
                }
            }
            Signal::Receipt { minion, .. }
            | Signal::Progress { minion, .. }
            | Signal::Connected(minion, _)
            | Signal::Disconnected(minion, _)
                if !self.awaited.contains_key(&minion) => {}
            // It was not known as Brine when the job went out, and confirms only the question about it.
            Signal::Receipt { minion, .. }
                if matches!(
                    self.awaited.get(&minion),
                    Some(Standing::Silent { .. } | Standing::Asked { .. })
                ) => {}
            Signal::Receipt { minion, accepted: true } => self.note_working(minion),
            Signal::Receipt { minion, accepted: false } => {
                self.awaited.remove(&minion);
                self.updates.push_back(Update::Declined(minion));
            }
            Signal::Progress { minion, done, total } => {
                self.updates.push_back(Update::Progress { minion, done, total })
            }
            Signal::Connected(minion, owed) if owed.contains(&self.jid) => {
                self.note_working(minion)
            }
            Signal::Connected(minion, _) => {
                // A job that is only sent may have gone out on this very link, so its deadline decides.
                if let Some(Standing::Working | Standing::Lost { .. }) = self.awaited.get(&minion) {
                    match self.master.cluster {
                        // The greeting may be older than the job, if it came through another master.
                        Some(_) => {
                            self.question.may_ask(minion.clone());
                            self.expect(
                                minion,
                                Standing::Silent { until: after(self.wait.timeout) },
                            );
                        }
                        None => self.give_up(minion, Absence::Died),
                    }
                }
            }
            Signal::Disconnected(minion, since) => {
                if let Some(Standing::Working) = self.awaited.get(&minion) {
                    let until =
                        after(self.wait.timeout.saturating_add(self.wait.gather_job_timeout));
                    self.expect(minion, Standing::Lost { since, until });
                }
            }
        }
        Ok(())
    }

    async fn review(&mut self) -> Result<()> {
        let (now, mut to_ask) = (Instant::now(), Vec::new());
        self.next_review = None;
        // Every subscriber hears every question, so those who will soon be due are asked along with the first.
        let is_due =
            |standing: &Standing| matches!(standing, Standing::Silent { until } if *until <= now);
        let horizon =
            if self.awaited.values().any(is_due) { after(self.wait.timeout / 2) } else { now };
        for (minion, standing) in std::mem::take(&mut self.awaited) {
            match standing {
                Standing::Sent { until } if until <= now => {
                    self.give_up(minion, Absence::NotReceived)
                }
                Standing::Lost { since, until } if until <= now => {
                    self.give_up(minion, Absence::LostContact { since })
                }
                Standing::Asked { until } if until <= now => {
                    self.give_up(minion, Absence::NoAnswer)
                }
                Standing::Silent { until } if until <= horizon => {
                    to_ask.push(minion.clone());
                    let early = until.saturating_duration_since(now);
                    let until = after(self.wait.gather_job_timeout.saturating_add(early));
                    self.expect(minion, Standing::Asked { until });
                }
                _ => self.expect(minion, standing),
            }
        }
        if to_ask.is_empty() { Ok(()) } else { self.ask_whether_running(to_ask).await }
    }

    async fn ask_whether_running(&self, minions: Vec<MinionId>) -> Result<()> {
        let planned = self.question.plan(&self.master, minions).await?;
        if let Some(sender) = self.sender.upgrade() {
            self.master.followers.add(&planned.jid, sender);
        }
        self.master.publish(&planned).await.map(drop)
    }

    fn note_working(&mut self, minion: MinionId) {
        self.updates.push_back(Update::Running(minion.clone()));
        self.expect(minion, Standing::Working);
    }

    fn expect(&mut self, minion: MinionId, standing: Standing) {
        if let Standing::Sent { until }
        | Standing::Lost { until, .. }
        | Standing::Silent { until }
        | Standing::Asked { until } = standing
        {
            self.next_review = Some(self.next_review.map_or(until, |next| next.min(until)));
        }
        self.awaited.insert(minion, standing);
    }

    fn give_up(&mut self, minion: MinionId, absence: Absence) {
        self.awaited.remove(&minion);
        self.updates.push_back(Update::Absent(minion, absence));
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.signals.close();
        self.master.followers.forget_departed();
    }
}

/// A wait too long for the clock is cut to a year.
fn after(wait: std::time::Duration) -> Instant {
    Instant::now() + wait.min(std::time::Duration::from_hours(24 * 365))
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
