//! The thread that follows the cluster's log, and shows the others that this master lives.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use brine_diagnostic::Result;
use brine_store::Cluster;
use brine_store::cluster::{Entry, Message, Place};

use super::Membership;
use crate::jobs::Signal;
use crate::net::complain;
use crate::{Master, locked};

const HEARTBEAT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(400);
/// Whoever asked for a job this long ago has been told that it was not received.
const STALE_JOB: Duration = Duration::from_secs(60);

struct Reader {
    master: Arc<Master>,
    membership: Arc<Membership>,
    database: Cluster,
    /// Of the last entry that was read.
    place: Place,
    next_heartbeat: Instant,
    /// As the database has them.
    subscribers: Option<HashSet<IpAddr>>,
}

pub fn start(master: &Arc<Master>, membership: &Arc<Membership>) -> Result<()> {
    let mut reader = Reader {
        master: Arc::clone(master),
        membership: Arc::clone(membership),
        database: membership.database.another_connection(),
        place: Place::default(),
        next_heartbeat: Instant::now(),
        subscribers: None,
    };
    reader.join()?;
    reader.start_afresh()?;
    thread::Builder::new().name("cluster".into()).spawn(move || reader.serve())?;
    Ok(())
}

impl Reader {
    /// An outage is logged once.
    fn serve(mut self) {
        let mut is_away = false;
        loop {
            let stepped = if is_away { self.beat() } else { self.step() };
            match (std::mem::replace(&mut is_away, stepped.is_err()), stepped) {
                (false, Ok(())) => {}
                (true, Ok(())) => tracing::warn!("The cluster's database is back"),
                (false, Err(problem)) => tracing::error!("New jobs are refused: {problem}"),
                (true, Err(_)) => thread::sleep(RETRY),
            }
        }
    }

    fn step(&mut self) -> Result<()> {
        if self.next_heartbeat <= Instant::now() {
            self.beat()?;
        }
        if !self.membership.is_in_touch() {
            self.database.begin_recovery()?;
        }
        let Some(entries) = self.database.log_after(self.place)? else { return self.skip_ahead() };
        *locked(&self.membership.last_contact) = Instant::now();
        if entries.is_empty() {
            // Minions are let back only now, so that none gets a job from while this master was away.
            self.membership.is_in_touch.store(true, Ordering::SeqCst);
            let pause = self.next_heartbeat.saturating_duration_since(Instant::now());
            return self.database.await_news(pause);
        }
        for entry in entries {
            let place = entry.place;
            self.hear(entry)?;
            self.place = place;
        }
        Ok(())
    }

    fn beat(&mut self) -> Result<()> {
        if !self.database.show_life()? {
            // The others have dropped this master's links, and new ones are recorded afresh.
            self.join()?;
            self.master.send_minions_away();
        }
        let subscribers = Some(self.master.broadcaster.addresses());
        if subscribers != self.subscribers {
            subscribers
                .iter()
                .try_for_each(|addresses| self.database.set_subscribers(addresses))?;
            self.subscribers = subscribers;
        }
        if self.database.leads()? {
            self.database.drop_the_dead()?;
        }
        self.next_heartbeat = Instant::now() + HEARTBEAT;
        Ok(())
    }

    fn join(&mut self) -> Result<()> {
        self.subscribers = None;
        self.database.join(&self.master.config.id, env!("CARGO_PKG_VERSION"))
    }

    fn skip_ahead(&mut self) -> Result<()> {
        tracing::error!(
            "This master has missed events: it was away too long, or the database has been set back"
        );
        // Stock minions drop a job whose serial does not rise, until the key changes.
        self.database.replace_publish_key()?;
        self.master.followers.tell_all(&Signal::Unfollowable);
        // The links on record are as old as the database, and some of those minions have gone.
        self.database.leave()?;
        self.join()?;
        self.master.send_minions_away();
        self.start_afresh()
    }

    /// The place comes first: an entry that the state includes already does no harm.
    fn start_afresh(&mut self) -> Result<()> {
        let (master, place) = (&self.master, self.database.end_of_log()?);
        master.adopt_publish_key(self.database.publish_key()?)?;
        master.sessions.adopt_all(|| self.database.sessions())?;
        for (id, minion) in self.database.store().minions()? {
            master.roster.learn(id, minion);
        }
        self.place = place;
        Ok(())
    }

    /// An error means that the entry must be read again.
    fn hear(&self, Entry { place, age, message }: Entry) -> Result<()> {
        let master = &self.master;
        match message {
            Ok(Message::Job { load, .. }) if age > STALE_JOB => {
                let jid = load.get_str("jid").unwrap_or_default();
                tracing::warn!("Job {jid} is not sent from here: it is {} s old", age.as_secs());
            }
            Ok(Message::Job { load, linked, stock }) => {
                for id in &linked {
                    master.roster.hand_over(id, &load);
                }
                if let Err(problem) = master.broadcast_numbered(load, &stock, place.serial) {
                    tracing::error!("Cannot broadcast a job: {problem}");
                }
            }
            Ok(Message::Seen(id, minion)) => master.roster.learn(id, minion),
            Ok(Message::SessionChanged(id)) => {
                master.sessions.adopt(&id, || self.database.session(&id))?
            }
            Ok(Message::PublishKey(key)) => master.adopt_publish_key(key)?,
            Ok(Message::Event { tag, data }) => {
                master.bus.forward(&brine_wire::bus::Event { tag, data })
            }
            Ok(Message::Returned { jid, minion, load }) => {
                master
                    .followers
                    .tell(&jid, &Signal::Returned(jid.clone(), minion.clone(), load.clone()));
                master.bus.forward(&brine_wire::bus::Event {
                    tag: format!("salt/job/{jid}/ret/{minion}"),
                    data: load,
                });
            }
            Ok(
                message @ (Message::Receipt { .. }
                | Message::Progress { .. }
                | Message::Connected { .. }
                | Message::Disconnected { .. }),
            ) => master.followers.hear(message),
            Err(problem) => complain(format_args!(
                "An entry of the cluster's log is skipped; is another master of a later release? {problem}"
            )),
        }
        Ok(())
    }
}
