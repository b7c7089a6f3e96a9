//! The connection on which a Brine master sends a Brine minion its own jobs, and no one else's.
//!
//! The minion opens it with a sealed request, whose reply holds a key for this connection alone. Its first message
//! under that key proves that it is really there. Messages are numbered, so none can be replayed, dropped or reflected.

use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_names::Jid;
use brine_value::{Map, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::binary;
use crate::crypto::SealKey;

/// How often the master sends [`ToMinion::Heartbeat`].
pub const HEARTBEAT: Duration = Duration::from_secs(10);
/// After this much silence, either side gives the connection up.
pub const SILENCE: Duration = Duration::from_secs(35);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToMinion {
    /// Salt's publish load. It is sent once: a job that was not received never runs later.
    Job(Map),
    Heartbeat,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToMaster {
    /// Always first. Lists the jobs whose returns are still to come, running or spooled.
    Hello { owed: Vec<Jid> },
    /// Answers a job. A minion declines one whose target it does not match.
    Receipt { jid: Jid, accepted: bool },
    /// Answers a heartbeat.
    Heartbeat,
}

pub struct Cipher {
    key: SealKey,
    sides: (&'static str, &'static str),
    sent: u64,
    received: u64,
}

impl Cipher {
    pub fn for_master(key: SealKey) -> Self {
        Self { key, sides: ("master", "minion"), sent: 0, received: 0 }
    }

    pub fn for_minion(key: SealKey) -> Self {
        Self { key, sides: ("minion", "master"), sent: 0, received: 0 }
    }

    pub fn seal(&mut self, message: &impl Serialize) -> Result<Value> {
        self.sent += 1;
        self.key
            .seal_packed(
                &format!("{} {};", self.sides.0, self.sent),
                &rmp_serde::to_vec_named(message)?,
            )
            .map(binary)
    }

    /// `None` is an authentic message of a kind that only a later release knows.
    pub fn open<T: DeserializeOwned>(&mut self, body: &Value) -> Result<Option<T>> {
        self.received += 1;
        let sealed = body.as_bytes().explain(|| "a message on the link is not sealed")?;
        let packed =
            self.key.open_packed(&format!("{} {};", self.sides.1, self.received), sealed)?;
        Ok(rmp_serde::from_slice(&packed).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_opens_once_and_only_on_the_other_side() {
        let key = SealKey::generate().unwrap();
        let sealed = Cipher::for_master(key.clone()).seal(&ToMinion::Heartbeat).unwrap();
        assert!(Cipher::for_master(key.clone()).open::<ToMaster>(&sealed).is_err());
        let mut minion = Cipher::for_minion(key);
        assert_eq!(minion.open(&sealed).unwrap(), Some(ToMinion::Heartbeat));
        assert!(minion.open::<ToMinion>(&sealed).is_err());
    }
}
