//! Every master of a cluster hears every event, and the one that claims it reacts.

use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_client::Client;
use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_value::Value;

use crate::Trigger;

/// While the leader lives it is the first, so that reactions keep their order and their loops are seen.
const LEADERS_HEAD_START: Duration = Duration::from_secs(5);
/// How long an event waits for a database that is away.
const PATIENCE: Duration = Duration::from_mins(15);
const RETRY: Duration = Duration::from_millis(500);

pub fn falls_to_us(client: &Client, Trigger { tag, data, .. }: &Trigger, heard: Instant) -> bool {
    let Some(cluster) = client.cluster() else { return true };
    let claim = || -> Result<bool> {
        if heard.elapsed() < LEADERS_HEAD_START && !cluster.leads()? {
            sleep(LEADERS_HEAD_START.saturating_sub(heard.elapsed()));
        }
        cluster.claim(&name("event", format!("{tag} {}", Value::from(data).repr())))
    };
    loop {
        match claim() {
            Ok(is_ours) => return is_ours,
            Err(_) if heard.elapsed() < PATIENCE => sleep(RETRY),
            Err(problem) => {
                tracing::error!("The event {tag} gets no reaction here: {problem}");
                return false;
            }
        }
    }
}

/// For a change in etcd. If the cluster cannot say, a second refresh is better than none.
pub fn refresh_falls_to_us(client: &Client, change: String) -> bool {
    client.cluster().is_none_or(|cluster| cluster.claim(&name("etcd", change)).unwrap_or(true))
}

/// The description may be long, and hold secrets.
fn name(kind: &str, description: String) -> String {
    format!("{kind} {}", Algorithm::Sha256.hex(description))
}
