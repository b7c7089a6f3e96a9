//! A job's return: stored, and only then confirmed and announced, once.

use std::sync::Arc;

use brine_diagnostic::{Explain, Result};
use brine_names::{Jid, MinionId};
use brine_store::cluster::Message;
use brine_store::{Receipt, Return};
use brine_value::{Map, Value};
use brine_wire::bus::Event;

use crate::Master;
use crate::jobs::Signal;
use crate::net::complain;
use crate::sessions::Request;

pub async fn receive(master: &Arc<Master>, request: &Request) -> Result<Value> {
    let (minion, mut load) = (request.session.id.clone(), request.load.clone());
    let mut jid: Jid = load.get("jid").explain(|| "it names no job")?.parse()?;
    // The job started on the minion, from `salt-call` or a schedule.
    if jid.as_str() == "req" {
        jid = match master.cluster {
            Some(_) => master.offload(|master| Ok(master.new_jid())).await?,
            None => Jid::generate(),
        };
    }
    // Changing the load copies it.
    if load.get_str("jid") != Some(&jid) {
        load.insert("jid", &jid);
    }
    let returned = Return { jid, minion, load };
    let kept = match master.require_cluster_contact() {
        Ok(()) => keep(master, returned.clone()).await,
        away => away,
    };
    let Err(problem) = kept else { return Ok(Value::Null) };

    // A Brine minion keeps the return and sends it again, but whoever waits for it need not wait for that.
    if request.is_from_brine {
        let Return { jid, minion, load } = returned;
        if is_targeted(master, &jid, &minion).await {
            master.followers.tell(&jid, &Signal::Returned(jid.clone(), minion, load));
        }
        return Err(problem);
    }
    // A stock one will not, so it is held here, or at least shown.
    let held = match master.cluster.clone() {
        Some(membership) => {
            let returned = returned.clone();
            master.offload(move |_| membership.held.add(&returned)).await
        }
        None => Err(problem),
    };
    if let Err(problem) = held {
        tracing::error!(
            "The return of {} for job {} is not stored: {problem}",
            returned.minion,
            returned.jid
        );
        count(master, &returned.load);
        announce(master, returned);
    }
    Ok(Value::Null)
}

/// Stores a return, and announces it if it is new and welcome.
pub async fn keep(master: &Master, returned: Return) -> Result<()> {
    let Return { jid, minion, load } = &returned;
    let keeps_result =
        master.settings.job_cache && !load.get("nocache").is_some_and(Value::is_truthy);
    let (whole, stored) =
        (load.clone(), if keeps_result { load.clone() } else { without_result(load) });
    let stored = Return { jid: jid.clone(), minion: minion.clone(), load: stored };
    let receipt = master.journal.write(move |batch| {
        let receipt = batch.add_return(&stored)?;
        if receipt == Receipt::Stored {
            batch.tell(|| Message::Returned {
                jid: stored.jid.clone(),
                minion: stored.minion.clone(),
                load: Event::new("", whole.clone()).data,
            })?;
        }
        Ok(receipt)
    });
    match receipt.await? {
        Receipt::Stored => {
            count(master, load);
            // In a cluster, every master announces it from the log.
            if master.cluster.is_none() {
                announce(master, returned);
            }
        }
        // Someone may be waiting all the same, if the job's id was used before.
        Receipt::Duplicate => {
            master.followers.tell(jid, &Signal::Returned(jid.clone(), minion.clone(), load.clone()))
        }
        Receipt::NotTargeted => complain(format_args!(
            "Dropped a return from {minion} for job {jid}, which did not target it"
        )),
    }
    Ok(())
}

fn count(master: &Master, load: &Map) {
    let has_failed = load.get("retcode").and_then(Value::as_i64).is_some_and(|code| code != 0)
        || load.get("success").is_some_and(|success| !success.is_truthy());
    match has_failed {
        true => master.counters.returns_failed.add_one(),
        false => master.counters.returns_succeeded.add_one(),
    }
}

fn announce(master: &Master, Return { jid, minion, load }: Return) {
    master.followers.tell(&jid, &Signal::Returned(jid.clone(), minion.clone(), load.clone()));
    master.bus.fire(|| (format!("salt/job/{jid}/ret/{minion}"), load));
}

async fn is_targeted(master: &Arc<Master>, jid: &Jid, minion: &MinionId) -> bool {
    let jid = jid.clone();
    let job = master.offload(move |master| master.store.job(&jid)).await;
    job.is_ok_and(|job| job.is_some_and(|job| job.expected.contains(minion)))
}

/// Enough to know a duplicate by.
fn without_result(load: &Map) -> Map {
    crate::picked(load, &["fun", "retcode", "success"])
}
