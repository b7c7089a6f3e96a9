//! `salt.wait_for_event`.

use std::time::{Duration, Instant};

use brine_formats::glob;
use brine_function::prelude::*;
use brine_function::services::{Events, Fleet};

/// The pause between tries while the daemon restarts.
const RETRY: Duration = Duration::from_millis(200);

choice! {
    pub enum Node {
        Master = "master",
        Minion = "minion",
    }
}

#[derive(Args)]
pub struct Step {
    /// A glob for the events' tags.
    name: String,
    /// The values to wait for, usually minions' ids.
    id_list: OneOrMany<Value>,
    /// The key of an event that holds such a value, or a list of them.
    #[arg(default = "id")]
    event_id: String,
    /// How many seconds to wait.
    #[arg(default = Duration::from_secs(300))]
    timeout: Duration,
    /// Whose bus. With no master, both are the minion's.
    #[arg(default = Node::Master)]
    node: Node,
}

/// Waits until an event has come for each of several ids. Earlier events do not count.
#[state]
pub fn wait_for_event(#[arg(flatten)] step: Step) -> Plan {
    let prediction = format!("The orchestration would wait for `{}`", step.name);
    Plan::change(prediction, Map::new(), move |cx, outcome| {
        let fleet = match step.node {
            Node::Master => cx.fleet()?,
            Node::Minion => {
                cx.loopback().explain(|| "`node: minion` needs a masterless minion")??
            }
        };
        step.wait(&*fleet, outcome)
    })
}

impl Step {
    fn wait(&self, fleet: &dyn Fleet, outcome: &mut Outcome) -> Result<()> {
        let deadline = Instant::now().checked_add(self.timeout);
        let (mut events, mut awaited, mut seen) =
            (fleet.listen()?, self.id_list.to_vec(), List::new());
        while !awaited.is_empty() {
            let Some((tag, data)) = next_event(fleet, &mut events, deadline) else { break };
            if !glob::matches(&self.name, &tag) {
                continue;
            }
            for id in self.ids_in(&data) {
                if let Some(place) = awaited.iter().position(|wanted| wanted == id) {
                    seen.push(awaited.remove(place));
                }
            }
        }
        if !seen.is_empty() {
            outcome.changes.insert("minions_seen", seen);
        }
        if awaited.is_empty() {
            outcome.say("All events have come");
        } else {
            let awaited: Vec<_> = awaited.iter().map(Value::to_text).collect();
            outcome.fail(format!("No event came in time for {}", awaited.join(", ")));
        }
        Ok(())
    }

    /// What a minion sends is one level down.
    fn ids_in<'a>(&self, event: &'a Map) -> &'a [Value] {
        let given = event.get(&self.event_id).filter(|value| !value.is_null());
        given.or_else(|| event.get("data")?.get(&self.event_id)).map_or(&[], Value::as_items)
    }
}

fn next_event(
    fleet: &dyn Fleet,
    events: &mut Box<dyn Events>,
    deadline: Option<Instant>,
) -> Option<(String, Map)> {
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        if let Ok(event) = events.next(deadline) {
            return event;
        }
        std::thread::sleep(RETRY);
        if let Ok(fresh) = fleet.listen() {
            *events = fresh;
        }
    }
    None
}
