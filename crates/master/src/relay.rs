//! Passing word of a minion to the commands that wait for it, at whichever master they run.

use brine_store::cluster::Message;

use crate::Master;
use crate::cluster::Change;
use crate::jobs::{Followers, Signal};

impl Master {
    /// In a cluster it comes back through the log, to this master as to the others.
    pub(crate) async fn relay(&self, message: Message) {
        match &self.cluster {
            Some(membership) => {
                membership.post.await_room().await;
                membership.post.offer(Change::Tell(message));
            }
            None => self.followers.hear(message),
        }
    }
}

impl Followers {
    /// Takes what a message says of how a minion is getting on.
    pub(crate) fn hear(&self, message: Message) {
        match message {
            Message::Receipt { jid, minion, accepted } => {
                self.tell(&jid, &Signal::Receipt { minion, accepted })
            }
            Message::Progress { jid, minion, done, total } => {
                self.tell(&jid, &Signal::Progress { minion, done, total })
            }
            Message::Connected { minion, owed } => {
                self.tell_all(&Signal::Connected(minion, owed.into()))
            }
            Message::Disconnected { minion, since } => {
                self.tell_all(&Signal::Disconnected(minion, since))
            }
            _ => {}
        }
    }
}
