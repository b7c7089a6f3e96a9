//! Events that minions fire on the master's bus.

use brine_diagnostic::{Explain, Result};
use brine_names::{Jid, MinionId};
use brine_store::cluster::Message;
use brine_value::{Map, Value};

use crate::Master;
use crate::net::complain;
use crate::sessions::Request;

const MAX_TAG_BYTES: usize = 4096;

/// In a cluster they are confirmed once they are in the log, so that the job's return cannot overtake them.
pub async fn receive(master: &Master, request: &Request) -> Result<Value> {
    fire(master, request).await?;
    if let Some(membership) = &master.cluster {
        membership.post.flush().await;
    }
    Ok(Value::Null)
}

async fn fire(master: &Master, request: &Request) -> Result<()> {
    let (minion, load) = (&request.session.id, &request.load);
    let Some(events) = load.get("events").filter(|events| !events.is_null()) else {
        fire_one(
            master,
            minion,
            load.get_str("tag").explain(|| "the event has no tag")?,
            load.clone(),
        )
        .await;
        return Ok(());
    };
    for event in events.parse::<Vec<Map>>()? {
        let tag = event.get_str("tag").explain(|| "an event has no tag")?;
        let mut data = event.get("data").and_then(Value::as_map).unwrap_or(&event).clone();
        // Listeners take `id` for the sender.
        if data.contains_key("id") {
            data.insert("id", minion);
        }
        fire_one(master, minion, tag, data.clone()).await;
        if let Some(prefix) = load.get_str("pretag").filter(|prefix| prefix.len() <= MAX_TAG_BYTES)
        {
            fire_one(master, minion, &format!("{prefix}/{tag}"), data).await;
        }
    }
    Ok(())
}

async fn fire_one(master: &Master, minion: &MinionId, tag: &str, data: Map) {
    if tag.len() > MAX_TAG_BYTES {
        return complain(format_args!(
            "Dropped an event from {minion} with a tag of over {MAX_TAG_BYTES} bytes"
        ));
    }
    if let Some(membership) = &master.cluster {
        membership.post.await_room().await;
    }
    if !may_fire(minion, tag) {
        return complain(format_args!(
            "Dropped an event from {minion} with the reserved tag {tag}"
        ));
    }
    if let Some((jid, done, total)) = progress(tag, &data) {
        master.relay(Message::Progress { jid, minion: minion.clone(), done, total }).await;
    }
    master.bus.fire(|| (tag.into(), data));
}

/// A minion may not speak for the master or for another minion.
fn may_fire(minion: &str, tag: &str) -> bool {
    let parts: Vec<_> = tag.split('/').collect();
    match parts.as_slice() {
        _ if tag.contains(char::is_control) => false,
        ["salt", "job", _, "prog" | "start" | "sub", sender, ..]
        | ["salt", "minion" | "beacon", sender, ..] => *sender == minion,
        [
            "salt",
            "auth" | "key" | "job" | "run" | "wheel" | "cloud" | "cluster" | "presence" | "netapi"
            | "fileserver" | "reactors" | "etcd",
            ..,
        ] => false,
        ["minion", "refresh", ..] | ["syndic", ..] => false,
        // Older clients listen for a bare job id.
        [first, ..] => {
            !(first.len() >= 20 && first.bytes().take(20).all(|byte| byte.is_ascii_digit()))
        }
        [] => false,
    }
}

/// A stock minion reports each state, numbered from 0; a Brine one says how many are done.
fn progress(tag: &str, event: &Map) -> Option<(Jid, u64, u64)> {
    let ["salt", "job", jid, "prog", _, number] = tag.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let count = |name| event.get("data")?.get(name)?.parse::<u64>().ok();
    let done = count("done").or_else(|| number.parse::<u64>().ok()?.checked_add(1))?;
    Some((Jid::new(jid).ok()?, done, count("len")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minion_keeps_to_its_own_tags() {
        for tag in [
            "myco/deployed",
            "minion_start",
            "salt/minion/web/start",
            "salt/job/1/prog/web/0",
            "salt/beacon/web/load/",
        ] {
            assert!(may_fire("web", tag), "{tag}");
        }
        for tag in [
            "salt/auth",
            "salt/job/1/ret/web",
            "salt/job/1/new",
            "salt/minion/db/start",
            "20260101000000000000",
            "a\n\nb",
        ] {
            assert!(!may_fire("web", tag), "{tag}");
        }
    }
}
