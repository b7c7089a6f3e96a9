//! Sending to a master: events and quick returns from memory, and the spool's returns until they are confirmed.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_diagnostic::error;
use brine_names::Jid;
use brine_value::Map;
use brine_wire::client::Failure;

use super::Minion;
use super::outbox::Message;
use super::uplink::Uplink;
use crate::spool::Address;
use crate::{Job, Origin, remote};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Between tries of the returns that neither the master nor the spool takes.
const HOMELESS_PAUSE: Duration = Duration::from_secs(2);
/// Also how often the spool is read for returns that `salt-call` left there.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// When a return that was not taken is sent again. Each has its own, so none holds up the others.
struct Retry {
    due: Instant,
    pause: Duration,
}

pub fn serve(minion: &Arc<Minion>, uplink: &Arc<Uplink>) {
    let mut retries = HashMap::<Jid, Retry>::new();
    let mut has_homeless = false;
    loop {
        let waits =
            retries.values().map(|retry| retry.due.saturating_duration_since(Instant::now()));
        let soonest = waits.chain(has_homeless.then_some(HOMELESS_PAUSE)).min();
        if uplink.outbox.wait(soonest.unwrap_or(LONGEST_PAUSE)) {
            retries.clear();
        }
        let mut homeless = Vec::new();
        send_messages(minion, uplink, &mut homeless);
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
            send_messages(minion, uplink, &mut homeless);
        }
        has_homeless = !homeless.is_empty();
        uplink.outbox.put_back(homeless);
    }
}

/// An event that may have arrived is not sent again. A return is, from the spool if that has room.
fn send_messages(minion: &Minion, uplink: &Uplink, homeless: &mut Vec<Message>) {
    let mut keep = |message| match &message {
        Message::Return(job, load) if minion.spool.leave_return(job, load).is_ok() => {
            minion.spool.close(job);
            minion.wake_couriers();
        }
        _ => homeless.push(message),
    };
    while uplink.is_connected() {
        let Some(message) = uplink.outbox.next() else { return };
        let master = uplink.master();
        match message {
            Message::Event(event) => {
                if let Err(failure) = master.channel.request("_minion_event", event) {
                    tracing::warn!("{} did not get an event: {failure}", master.name);
                }
            }
            Message::Return(job, load) => {
                match remote::deliver(&master.channel, job.origin, load.clone()) {
                    Ok(()) => minion.spool.close(&job),
                    Err(_) => keep(Message::Return(job, load)),
                }
            }
        }
    }
    uplink.outbox.take_returns().into_iter().for_each(keep);
}

/// Succeeds too if the return is another courier's to deliver.
fn deliver(minion: &Minion, uplink: &Arc<Uplink>, jid: &Jid) -> Result<(), Failure> {
    let address = match minion.spool.address(jid) {
        Ok(address) => address,
        Err(problem) => return unless_gone(&problem),
    };
    let Address { master, origin } =
        address.unwrap_or(Address { master: None, origin: Origin::Published });
    // A return whose master is unknown, or no longer configured, goes to the first.
    let is_its_master =
        |other: &&Arc<Uplink>| master.as_ref().is_some_and(|name| other.includes(name));
    let owner = minion.uplinks.iter().find(is_its_master).or(minion.uplinks.first());
    let stands_in = |owner: &Uplink| !owner.is_connected() && uplink.has_sent_copy(jid);
    if !owner.is_some_and(|owner| Arc::ptr_eq(owner, uplink) || stands_in(owner)) {
        return Ok(());
    }
    if !uplink.is_connected() {
        return Err(error!("the master is not connected").into());
    }
    let load = match minion.spool.read_return(jid) {
        Ok(Ok(load)) => load,
        Err(problem) => return unless_gone(&problem),
        Ok(Err(problem)) => Job { jid: jid.clone(), load: Map::new(), master, origin }.failure(
            format!("The job ran, but its return cannot be read from the spool: {problem}"),
        ),
    };
    minion.uninterrupted(|| {
        remote::deliver(&uplink.master().channel, origin, load)?;
        minion.spool.forget_return(jid);
        Ok(())
    })
}

/// Another courier, or the job's worker, may have delivered a return since the spool was listed.
fn unless_gone(problem: &io::Error) -> Result<(), Failure> {
    match problem.kind() {
        ErrorKind::NotFound => Ok(()),
        _ => Err(error!("cannot read it: {problem}").into()),
    }
}
