//! `listen` and `listen_in`: reactions that wait until the end of the run.

use std::cell::LazyCell;

use brine_function::{Outcome, Verdict};
use brine_value::{Str, Value, map};
use foldhash::HashMap;
use indexmap::IndexSet;

use super::report::Finished;
use super::{Run, Stage};
use crate::requisite::Target;
use crate::{Chunk, Graph};

impl Run<'_, '_> {
    /// Returns whether every reaction succeeded. They happen even after `failhard` ended the run, as in Salt.
    pub(super) fn notify_listeners(&mut self) -> bool {
        let graph = self.graph;
        let changed =
            |state: usize| matches!(self.stages[state], Stage::Done(summary) if summary.changed);
        let (listeners, missing) = find_listeners(graph, changed);
        let mut succeeded = missing.is_empty();
        self.halted = false;
        for chunk in listeners.into_iter().map(|state| &graph.chunks[state]) {
            if self.halted {
                break;
            }
            let mut reacting = chunk.reacting();
            reacting.id = format!("listener_{}", chunk.id).into();
            reacting.low.insert("__id__", &reacting.id);
            self.announce(&reacting);
            let finished = self.executor.react(chunk, &reacting);
            succeeded &= finished.outcome.verdict != Verdict::Failed;
            let number = self.take_numbers(finished.calls);
            self.record(&reacting, finished, number);
        }
        for (chunk, outcome) in missing {
            let number = self.take_numbers(1);
            self.record(&chunk, Finished::not_run(outcome), number);
        }
        succeeded
    }
}

/// The states to notify, each once, and a failure for each target that is not in the run.
fn find_listeners(
    graph: &Graph,
    changed: impl Fn(usize) -> bool,
) -> (IndexSet<usize>, Vec<(Chunk, Outcome)>) {
    // A state that has a probe takes the probe's place.
    let nodes = || graph.order.iter().map(|&node| &graph.nodes[node]);
    let states = || nodes().filter(|node| node.probe.is_none()).map(|node| node.chunk);
    let index = LazyCell::new(|| {
        let mut index: HashMap<Str, Vec<usize>> = HashMap::default();
        for state in states() {
            let chunk = &graph.chunks[state];
            [&chunk.id, &chunk.name]
                .into_iter()
                .for_each(|name| index.entry(name.clone()).or_default().push(state));
        }
        index
    });
    let find = |module: &str, name: &str| -> Vec<usize> {
        let named = index.get(name).into_iter().flatten().copied();
        named
            .filter(|&state| module == Target::ANY_MODULE || graph.chunks[state].module == module)
            .collect()
    };
    let (mut listeners, mut missing) = (IndexSet::new(), Vec::new());
    for chunk in states().map(|state| &graph.chunks[state]) {
        for keyword in ["listen", "listen_in"] {
            for entry in chunk.entries(keyword) {
                let Some(Target { module, name }) = Target::parse(entry) else { continue };
                let (own, others) = (find(&chunk.module, &chunk.id), find(module, &name.to_text()));
                let is_missing = others.is_empty();
                let (speakers, hearers) =
                    if keyword == "listen" { (others, own) } else { (own, others) };
                let fired = speakers.into_iter().any(&changed);
                if fired {
                    listeners.extend(hearers);
                }
                if is_missing {
                    let problem = chunk.place_of(keyword).error(format!(
                        "`{keyword}` names `{module}: {name}`, which is not in this run"
                    ));
                    match entry {
                        Value::Map(_) if fired || keyword == "listen" => {
                            missing.extend(stand_in(module, name, problem.to_string()))
                        }
                        _ => tracing::warn!("{problem}"),
                    }
                }
            }
        }
    }
    (listeners, missing)
}

/// The entry under which Salt reports a target that does not exist.
fn stand_in(module: &str, name: &Value, problem: String) -> Option<(Chunk, Outcome)> {
    let low = map! {
        "state" => "Listen_Error", "fun" => "Listen_Error",
        "__id__" => format!("listen_{name}"), "name" => format!("listen_{module}"),
    };
    let mut outcome = Outcome::new(Verdict::Failed, problem);
    outcome.extra.insert("name", format!("listen_{module}:{name}"));
    Some((Chunk::from_low(low).ok()?, outcome))
}
