//! The events by which the `reactor` runner talks to a running reactor. Minions cannot fire their tags.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use brine_client::Client;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::Fleet;
use brine_names::Jid;
use brine_value::{Map, Value, map};

use crate::settings::Settings;
use crate::{Reactor, locked};

const PREFIX: &str = "salt/reactors/manage/";
const PATIENCE: Duration = Duration::from_secs(30);
/// The key that pairs an answer with its request.
const TICKET: &str = "request";

pub enum Request {
    List,
    Add { tag: String, files: Vec<String> },
    Delete { tag: String },
    IsLeader,
    SetLeader(bool),
}

impl Request {
    pub fn send(self, client: &Client) -> Result<Value> {
        if Settings::read(client.daemon_config())?.is_none() {
            bail!(
                "no reactor is running: the settings have neither `reactor` nor `engines: [reactor]`"
            );
        }
        let wanted = if matches!(self, Self::List) { "reactors" } else { "result" };
        let (action, mut data) = match self {
            Self::List => ("list", Map::new()),
            Self::Add { tag, files } => ("add", map! { "event" => tag, "reactors" => files }),
            Self::Delete { tag } => ("delete", map! { "event" => tag }),
            Self::IsLeader => ("is_leader", Map::new()),
            Self::SetLeader(value) => ("set_leader", map! { "value" => value }),
        };
        let (ticket, asked) = (Value::from(&Jid::generate()), format!("{PREFIX}{action}"));
        data.insert(TICKET, &ticket);
        let mut events = client.listen()?;
        client.fire(&asked, data)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            let (tag, mut data) =
                events.next(Some(deadline))?.explain(|| "the reactor does not answer")?;
            if tag.starts_with(PREFIX) && tag != asked && data.get(TICKET) == Some(&ticket) {
                return Ok(data.remove(wanted).unwrap_or_default());
            }
        }
    }

    fn read(action: &str, data: &Map) -> Option<Self> {
        let tag = || data.get_str("event").map(String::from);
        Some(match action {
            "list" => Self::List,
            "add" => Self::Add { tag: tag()?, files: data.get("reactors")?.parse().ok()? },
            "delete" => Self::Delete { tag: tag()? },
            "is_leader" => Self::IsLeader,
            "set_leader" => Self::SetLeader(data.get("value")?.is_truthy()),
            _ => return None,
        })
    }
}

impl Reactor {
    /// Whether the event was a request or an answer, and so gets no reaction.
    pub(crate) fn obey(&self, tag: &str, data: &Map) -> bool {
        let Some(action) = tag.strip_prefix(PREFIX) else { return false };
        let Some(request) = Request::read(action, data) else { return true };
        let mut rules = locked(&self.rules);
        let status = |is_done: bool, done: &str, refused: &str| {
            Value::from(
                map! { "status" => is_done, "comment" => if is_done { done } else { refused } },
            )
        };
        let (ending, result) = match request {
            Request::List => ("list-results", Value::Null),
            Request::Add { tag, files } => (
                "add-complete",
                status(rules.add(tag, files), "Reactor added.", "The tag has files already."),
            ),
            Request::Delete { tag } => (
                "delete-complete",
                status(rules.delete(&tag), "Reactor deleted.", "There is no such tag."),
            ),
            Request::IsLeader => ("leader/value", self.is_leader.load(Ordering::Relaxed).into()),
            Request::SetLeader(value) => {
                self.is_leader.store(value, Ordering::Relaxed);
                ("leader/value", value.into())
            }
        };
        let answer =
            map! { "result" => result, "reactors" => rules.list(), TICKET => data.get(TICKET) };
        if let Err(problem) = self.client.fire(&format!("{PREFIX}{ending}"), answer) {
            tracing::warn!("The reactor cannot answer: {problem}");
        }
        true
    }
}
