//! Every master of a cluster hears every event, and the one that claims it reacts.

use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_client::Client;
use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_store::Cluster;
use brine_store::cluster::Claim;
use brine_value::Value;

use crate::Trigger;

/// While the leader lives it is the first, so that reactions keep their order and their loops are seen.
const LEADERS_HEAD_START: Duration = Duration::from_secs(5);
/// How long an event waits for a database that is away.
const PATIENCE: Duration = Duration::from_mins(15);
const RETRY: Duration = Duration::from_secs(1);

pub fn falls_to_us(client: &Client, Trigger { tag, data, .. }: &Trigger, heard: Instant) -> bool {
    let Some(cluster) = client.cluster() else { return true };
    let claim = claim("event", format!("{tag} {}", Value::from(data).repr()));
    claim
        .and_then(|claim| press(cluster, &claim, heard))
        .inspect_err(|problem| tracing::error!("The event {tag} gets no reaction here: {problem}"))
        .unwrap_or(false)
}

/// For a change in etcd. If the cluster cannot say, a second refresh is better than none.
pub fn refresh_falls_to_us(client: &Client, change: String) -> bool {
    client.cluster().is_none_or(|cluster| {
        claim("etcd", change).and_then(|claim| cluster.grants(&claim)).unwrap_or(true)
    })
}

/// Waits out an outage, and the time that minions take to come back, whom a reaction could not reach.
fn press(cluster: &Cluster, claim: &Claim, heard: Instant) -> Result<bool> {
    let mut was_away = false;
    loop {
        let mut attempt = || {
            // The master takes a moment to notice that the database is back, and to say that it recovers.
            if cluster.is_recovering()? || std::mem::take(&mut was_away) {
                return Ok(None);
            }
            if heard.elapsed() < LEADERS_HEAD_START && !cluster.leads()? {
                sleep(LEADERS_HEAD_START.saturating_sub(heard.elapsed()));
            }
            cluster.grants(claim).map(Some)
        };
        match attempt() {
            Ok(Some(is_ours)) => return Ok(is_ours),
            Ok(None) => {}
            Err(problem) if heard.elapsed() > PATIENCE => return Err(problem),
            Err(_) => was_away = true,
        }
        sleep(RETRY);
    }
}

/// The description may be long, and hold secrets.
fn claim(kind: &str, description: String) -> Result<Claim> {
    Claim::new(format!("{kind} {}", Algorithm::Sha256.hex(description)))
}
