//! A job's return: stored, and only then confirmed and announced, once.

use std::sync::Arc;

use brine_diagnostic::{Explain, Result};
use brine_names::{Jid, MinionId};
use brine_store::{Receipt, Return};
use brine_value::{Map, Value};

use crate::Master;
use crate::jobs::Signal;
use crate::net::complain;
use crate::sessions::Request;

pub async fn receive(master: &Arc<Master>, request: &Request) -> Result<Value> {
    let (minion, mut load) = (request.session.id.clone(), request.load.clone());
    let jid = match load.get("jid").explain(|| "it names no job")? {
        // The job started on the minion, from `salt-call` or a schedule.
        jid if jid == "req" => Jid::generate(),
        jid => jid.parse()?,
    };
    load.insert("jid", &jid);
    let stored = if master.settings.job_cache && !load.get("nocache").is_some_and(Value::is_truthy)
    {
        load.clone()
    } else {
        without_result(&load)
    };
    let stored = Return { jid: jid.clone(), minion: minion.clone(), load: stored };

    match master.journal.write(move |batch| batch.add_return(&stored)).await {
        Ok(Receipt::Stored) => {}
        Ok(Receipt::Duplicate) => return Ok(Value::Null),
        Ok(Receipt::NotTargeted) => {
            complain(format_args!(
                "Dropped a return from {minion} for job {jid}, which did not target it"
            ));
            return Ok(Value::Null);
        }
        // A Brine minion keeps the return and sends it again, but whoever waits for it need not wait for that.
        Err(problem) if request.is_from_brine => {
            if is_targeted(master, &jid, &minion).await {
                master.followers.tell(&jid, &Signal::Returned(jid.clone(), minion, load));
            }
            return Err(problem);
        }
        // A stock one will not, so it is at least shown.
        Err(problem) => {
            tracing::error!("The return of {minion} for job {jid} is not stored: {problem}")
        }
    }
    let has_failed = load.get("retcode").and_then(Value::as_i64).is_some_and(|code| code != 0)
        || load.get("success").is_some_and(|success| !success.is_truthy());
    match has_failed {
        true => master.counters.returns_failed.add_one(),
        false => master.counters.returns_succeeded.add_one(),
    }
    master.followers.tell(&jid, &Signal::Returned(jid.clone(), minion.clone(), load.clone()));
    master.bus.fire(|| (format!("salt/job/{jid}/ret/{minion}"), load));
    Ok(Value::Null)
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
