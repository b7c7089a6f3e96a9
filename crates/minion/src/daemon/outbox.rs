//! What waits in memory for a master, and the courier's alarm.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use brine_value::Map;

use crate::{Job, locked};

const MAX_WAITING: usize = 1000;

#[derive(Default)]
pub struct Outbox {
    waiting: Mutex<Waiting>,
    changed: Condvar,
}

pub enum Message {
    Event(Map),
    /// That of a job that the daemon ran itself, or one for which the spool has no room.
    Return(Job, Map),
}

#[derive(Default)]
struct Waiting {
    messages: VecDeque<Message>,
    has_news: bool,
    is_reconnected: bool,
    /// Since the queue was last empty.
    dropped_events: usize,
}

impl Outbox {
    pub fn post(&self, message: Message) {
        self.change(|waiting| {
            waiting.messages.push_back(message);
            waiting.trim();
        });
    }

    /// Returns messages to the head of the queue, without waking the courier.
    pub fn put_back(&self, messages: Vec<Message>) {
        let mut waiting = locked(&self.waiting);
        messages.into_iter().rev().for_each(|message| waiting.messages.push_front(message));
        waiting.trim();
    }

    pub fn look_at_spool(&self) {
        self.change(|_| {});
    }

    pub fn retry_all(&self) {
        self.change(|waiting| waiting.is_reconnected = true);
    }

    pub fn next(&self) -> Option<Message> {
        let mut waiting = locked(&self.waiting);
        if waiting.messages.is_empty() && waiting.dropped_events > 0 {
            let count = std::mem::take(&mut waiting.dropped_events);
            tracing::warn!("The master has caught up. Events dropped meanwhile: {count}");
        }
        waiting.messages.pop_front()
    }

    pub fn take_returns(&self) -> VecDeque<Message> {
        let mut waiting = locked(&self.waiting);
        let (events, returns) = waiting.messages.drain(..).partition(Message::is_event);
        waiting.messages = events;
        returns
    }

    /// Tells whether the master has come back meanwhile.
    pub fn wait(&self, longest: Duration) -> bool {
        let waited = self
            .changed
            .wait_timeout_while(locked(&self.waiting), longest, |waiting| !waiting.has_news);
        let (mut waiting, _) = waited.unwrap_or_else(PoisonError::into_inner);
        waiting.has_news = false;
        std::mem::take(&mut waiting.is_reconnected)
    }

    fn change(&self, change: impl FnOnce(&mut Waiting)) {
        let mut waiting = locked(&self.waiting);
        change(&mut waiting);
        waiting.has_news = true;
        self.changed.notify_one();
    }
}

impl Message {
    fn is_event(&self) -> bool {
        matches!(self, Self::Event(_))
    }
}

impl Waiting {
    /// If the master has been away for long, the oldest event makes room, and a return only if there is none.
    fn trim(&mut self) {
        while self.messages.len() > MAX_WAITING {
            let event = self.messages.iter().position(Message::is_event);
            if let Some(Message::Return(job, _)) = self.messages.remove(event.unwrap_or(0)) {
                tracing::error!("Dropped the return of job {}: there is no room for it", job.jid);
                continue;
            }
            if self.dropped_events == 0 {
                tracing::warn!(
                    "The oldest events are dropped: {MAX_WAITING} messages wait for a master"
                );
            }
            self.dropped_events += 1;
        }
    }
}
