//! Running a graph: deciding for each state in turn whether it runs, and when.

pub(crate) mod arguments;
mod execute;
mod gate;
mod guards;
mod listen;
mod parallel;
mod record;
mod report;
mod retry;
mod slots;

use std::sync::Arc;
use std::thread;

use brine_function::services::Progress;
use brine_function::{Context, Outcome, Verdict};
use brine_value::{Map, Str, Value};
use foldhash::HashMap;

use self::execute::{Executor, Task};
use self::gate::Gate;
use self::parallel::Workers;
use self::report::Finished;
pub use self::report::Report;
use crate::pause::{Pauses, Watcher};
use crate::requisite::Kind;
use crate::{Chunk, Graph};

/// The key of a watch planner's low data that lists the watched states with changes, as `module: ID`.
pub const CHANGED_REQUISITES: &str = "__changed_requisites__";

/// Whether it is a dry run is part of the context's scope.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Lets the run be paused, and names its events.
    pub jid: Option<Str>,
    /// Reports success without calling any state.
    pub mock: bool,
}

/// Runs every state, and then those that listen.
pub fn run(cx: &Context, graph: &Graph, options: &Options) -> Report {
    run_nodes(cx, graph, options, &graph.order, true)
}

/// Runs the states of one ID, after all that they depend on.
pub fn run_id(cx: &Context, graph: &Graph, options: &Options, id: &str) -> Report {
    let wanted = graph.order.iter().rev().filter(|&&node| graph.chunk_of(node).id == id);
    let mut stack: Vec<(usize, bool)> = wanted.map(|&node| (node, false)).collect();
    let (mut order, mut seen) = (Vec::new(), vec![false; graph.nodes.len()]);
    while let Some((node, expanded)) = stack.pop() {
        if expanded {
            order.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
            stack.push((node, true));
            stack.extend(graph.incoming(node).rev().map(|link| (link.from, false)));
        }
    }
    run_nodes(cx, graph, options, &order, false)
}

fn run_nodes(
    cx: &Context,
    graph: &Graph,
    options: &Options,
    order: &[usize],
    listen: bool,
) -> Report {
    let executor = Executor::new(cx, graph, options.mock);
    let progress = cx.session().services.get::<dyn Progress>();
    if let Some(progress) = &progress {
        progress.run_started(order.iter().filter(|&&node| !graph.nodes[node].is_probe).count());
    }
    let report = thread::scope(|scope| {
        let limit = cx.config().raw.get("state_max_parallel").and_then(|limit| limit.parse().ok());
        let mut run = Run {
            cx,
            graph,
            options,
            executor: &executor,
            progress: progress.clone(),
            workers: Workers::new(scope, limit),
            stages: graph.nodes.iter().map(|_| Stage::Waiting).collect(),
            predictions: HashMap::default(),
            entries: Map::with_capacity(order.len()),
            next_number: 0,
            halted: false,
        };
        run.visit_all(order);
        let mut succeeded = run.failures_are_handled();
        if listen {
            succeeded &= run.notify_listeners();
        }
        Report { entries: run.entries, succeeded }
    });
    if let Some(progress) = &progress {
        progress.run_finished();
    }
    report
}

struct Run<'scope, 'env> {
    cx: &'env Context,
    graph: &'env Graph,
    options: &'env Options,
    executor: &'env Executor<'env>,
    progress: Option<Arc<dyn Progress>>,
    workers: Workers<'scope, 'env>,
    /// One for each node.
    stages: Vec<Stage>,
    /// What probes found, by the node of their state.
    predictions: HashMap<usize, Outcome>,
    entries: Map,
    next_number: usize,
    /// Set by `failhard`.
    halted: bool,
}

#[derive(Clone, Copy)]
enum Stage {
    Waiting,
    /// In a thread, under this run number.
    Running(usize),
    Done(gate::Summary),
}

impl Run<'_, '_> {
    fn visit_all(&mut self, order: &[usize]) {
        let mut pauses = self
            .options
            .jid
            .as_deref()
            .and_then(|jid| Pauses::of(self.cx, jid).ok())
            .map(Watcher::new);
        // Parallel states that wait for other parallel states, and what depends on them.
        let mut deferred = Vec::new();
        let mut tried_at = 0;
        for &node in order {
            while let Some(done) = self.workers.poll() {
                self.collect(done);
            }
            if std::mem::replace(&mut tried_at, self.workers.collected()) != tried_at {
                deferred.retain(|&node| !self.visit(node));
            }
            if self.halted
                || pauses
                    .as_mut()
                    .is_some_and(|pauses| !pauses.wait_before(&self.graph.chunk_of(node).id))
            {
                break;
            }
            if !self.visit(node) {
                deferred.push(node);
            }
        }
        loop {
            let collected = self.workers.collected();
            deferred.retain(|&node| !self.visit(node));
            match self.workers.wait() {
                Some(done) => self.collect(done),
                None if self.workers.collected() == collected => break,
                None => {}
            }
        }
    }

    /// False if the node has to be tried again later.
    fn visit(&mut self, node: usize) -> bool {
        let graph = self.graph;
        let (chunk, is_probe) = (graph.chunk_of(node), graph.nodes[node].is_probe);
        if self.halted || !matches!(self.stages[node], Stage::Waiting) {
            return true;
        }
        let is_parallel = !is_probe && chunk.is_set("parallel");
        for link in graph.incoming(node) {
            while !is_parallel && matches!(self.stages[link.from], Stage::Running(_)) {
                let Some(done) = self.workers.wait() else { break };
                self.collect(done);
            }
            if !matches!(self.stages[link.from], Stage::Done(_)) {
                return false;
            }
        }
        let watched_changes =
            match gate::decide(self.requisites(node).map(|(_, kind, summary)| (kind, summary))) {
                Gate::Open => None,
                Gate::Changed => Some(self.changed_requisites(node)),
                Gate::Closed(reason) => {
                    return self
                        .settle(node, Finished::not_run(Outcome::new(Verdict::Succeeded, reason)));
                }
                Gate::Failed => {
                    let finished = self.after_failed_requisite(node);
                    return self.settle(node, finished);
                }
            };
        if is_probe {
            let finished = self.executor.probe(chunk);
            self.stages[node] = Stage::Done(finished.summary());
            self.predictions.insert(graph.nodes[node].chunk, finished.outcome);
            return true;
        }
        self.announce(chunk);
        let (executor, task) = (self.executor, Task { chunk, watched_changes });
        if is_parallel {
            // Holds the state's place in the return.
            self.entries.insert(chunk.key(), ());
            self.stages[node] = Stage::Running(self.take_numbers(1));
            self.workers.start(node, move || executor.execute(&task));
        } else {
            let finished = executor.execute(&task);
            let number = self.take_numbers(finished.calls);
            self.finish(node, finished, number);
        }
        true
    }

    fn requisites(&self, node: usize) -> impl Iterator<Item = (&Chunk, Kind, gate::Summary)> {
        self.graph.incoming(node).flat_map(|link| {
            let done = match self.stages[link.from] {
                Stage::Done(summary) => Some((self.graph.chunk_of(link.from), summary)),
                _ => None,
            };
            link.kinds
                .iter()
                .filter_map(move |kind| done.map(|(chunk, summary)| (chunk, kind, summary)))
        })
    }

    fn changed_requisites(&self, node: usize) -> Vec<String> {
        let changed = self
            .requisites(node)
            .filter(|(_, kind, summary)| *kind == Kind::Watch && summary.changed);
        changed.map(|(chunk, ..)| format!("{}: {}", chunk.module, chunk.id)).collect()
    }

    fn blocked(&self, node: usize) -> Outcome {
        let failed =
            self.requisites(node).filter(|(.., summary)| summary.verdict == Verdict::Failed);
        let mut names: Vec<String> = failed
            .map(|(chunk, ..)| format!("{}.{}", chunk.sls().unwrap_or_default(), chunk.id))
            .collect();
        names.dedup();
        // Dashboards tell causes from consequences by this wording, which is Salt's.
        Outcome::new(Verdict::Failed, format!("One or more requisite failed: {}", names.join(", ")))
    }

    /// A probe that found nothing to do, or a fault of the state's own, says more than the requisite does.
    fn after_failed_requisite(&mut self, node: usize) -> Finished {
        match self.predictions.remove(&node) {
            None => Finished::not_run(self.blocked(node)),
            Some(prediction) if prediction.verdict == Verdict::Pending => {
                Finished::timing(|_| self.blocked(node))
            }
            Some(prediction) => Finished::timing(|_| prediction.with_changes(Map::new())),
        }
    }

    /// What stops a probe also settles its state.
    fn settle(&mut self, node: usize, finished: Finished) -> bool {
        self.stages[node] = Stage::Done(finished.summary());
        let number = self.take_numbers(1);
        self.announce(self.graph.chunk_of(node));
        self.finish(self.graph.nodes[node].chunk, finished, number);
        true
    }

    fn collect(&mut self, (node, mut finished): (usize, Finished)) {
        if let Stage::Running(number) = self.stages[node] {
            finished.outcome.extra.insert("__parallel__", true);
            self.finish(node, finished, number);
        }
    }

    fn finish(&mut self, node: usize, finished: Finished, number: usize) {
        self.stages[node] = Stage::Done(finished.summary());
        self.record(self.graph.chunk_of(node), finished, number);
    }

    /// Salt numbers each call, and keeps the last number of a state that was retried or reacted.
    fn take_numbers(&mut self, calls: usize) -> usize {
        self.next_number += calls.max(1);
        self.next_number - 1
    }

    /// A failure is handled if states with `onfail_stop: false` answered it, and none of them failed.
    fn failures_are_handled(&self) -> bool {
        let failed = |node: usize| matches!(self.stages[node], Stage::Done(summary) if summary.verdict == Verdict::Failed);
        (0..self.graph.chunks.len()).filter(|&node| failed(node)).all(|node| {
            let answers = self.graph.outgoing(node).filter(|link| link.kinds.contains(Kind::Onfail));
            let mut handlers = answers
                .filter(|link| self.graph.chunk_of(link.to).low.get("onfail_stop").and_then(Value::as_bool) == Some(false))
                .map(|link| self.stages[link.to])
                .peekable();
            handlers.peek().is_some()
                && handlers.all(|stage| matches!(stage, Stage::Done(summary) if summary.verdict == Verdict::Succeeded))
        })
    }
}
