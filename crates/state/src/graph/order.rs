//! Choosing, among the states that could run next, the one that Salt 3008 would.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use brine_value::Value;
use foldhash::HashSet;

use super::Graph;
use crate::Chunk;

/// How far `last` and negative orders are from the highest stated one.
const FAR_END: f64 = 1_000_000.0;
/// Entries of `names` are spread between two whole orders.
const NAMES_PER_ORDER: f64 = 10_000.0;

impl Graph {
    /// Fills in `order`, leaving out nodes that a cycle holds up. Returns each chunk's `order` as a number.
    pub(super) fn sort(&mut self) -> Vec<Value> {
        let mut ranking = Ranking::new(self);
        let mut awaited: Vec<usize> = self.nodes.iter().map(|node| node.incoming.len()).collect();
        let free = (0..self.nodes.len()).filter(|&node| awaited[node] == 0);
        let mut ready: BinaryHeap<_> = free.map(|node| Reverse(ranking.rank(node))).collect();
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some(Reverse(Rank { node, .. })) = ready.pop() {
            order.push(node);
            for link in self.outgoing(node) {
                awaited[link.to] -= 1;
                if awaited[link.to] == 0 {
                    ready.push(Reverse(ranking.rank(link.to)));
                }
            }
        }
        let numbers = self
            .chunks
            .iter()
            .zip(ranking.settled)
            .map(|(chunk, order)| shown(chunk, order))
            .collect();
        self.order = order;
        numbers
    }

    /// The nodes that are on a cycle, or between two.
    pub(super) fn tangled(&self) -> HashSet<usize> {
        let mut tangled: HashSet<usize> = (0..self.nodes.len()).collect();
        for node in &self.order {
            tangled.remove(node);
        }
        let mut dependents: Vec<usize> =
            self.nodes.iter().map(|node| node.outgoing.len()).collect();
        let mut loose: Vec<usize> =
            tangled.iter().copied().filter(|&node| dependents[node] == 0).collect();
        while let Some(node) = loose.pop() {
            tangled.remove(&node);
            for link in self.incoming(node) {
                dependents[link.from] -= 1;
                if dependents[link.from] == 0 {
                    loose.push(link.from);
                }
            }
        }
        tangled
    }
}

struct Ranking<'a> {
    graph: &'a Graph,
    /// The order of a state that has none: above all that are stated.
    unordered: f64,
    /// Each chunk's final order, once it has been ready to run.
    settled: Vec<Option<f64>>,
}

impl<'a> Ranking<'a> {
    fn new(graph: &'a Graph) -> Self {
        let whole = graph.chunks.iter().filter_map(|chunk| chunk.low.get("order")?.as_i64());
        let unordered =
            whole.fold(1, |cap, order| if order >= cap { order.saturating_add(100) } else { cap });
        Self { graph, unordered: unordered as f64, settled: vec![None; graph.chunks.len()] }
    }

    fn rank(&mut self, node: usize) -> Rank<'a> {
        let graph = self.graph;
        let chunk = graph.chunk_of(node);
        let spread = self.stated(chunk).unwrap_or(self.unordered)
            + f64::from(chunk.name_order) / NAMES_PER_ORDER;
        let own = if spread < 0.0 { spread + (self.unordered + FAR_END) } else { spread };
        self.settled[graph.nodes[node].chunk] = Some(own);

        // A state is as urgent as its direct dependents. Salt passes over any that is linked more weakly than
        // one before it, and takes their orders as written, so a negative one pulls to the front.
        let (mut pulled, mut strongest) = (own, None);
        for link in graph.outgoing(node) {
            let strength = link.kinds.iter().max();
            if strength >= strongest {
                strongest = strength;
                let dependent = graph.nodes[link.to].chunk;
                let order =
                    self.settled[dependent].or_else(|| self.stated(&graph.chunks[dependent]));
                pulled = pulled.min(order.unwrap_or(f64::INFINITY));
            }
        }
        Rank { pulled, own, chunk, node }
    }

    fn stated(&self, chunk: &Chunk) -> Option<f64> {
        Some(match chunk.low.get("order")? {
            Value::Bool(flag) => f64::from(*flag),
            word if word == "first" => 0.0,
            word if word == "last" => self.unordered + FAR_END,
            other => other.as_f64().unwrap_or(self.unordered),
        })
    }
}

/// Whole orders stay integers, as they do in Salt.
fn shown(chunk: &Chunk, order: Option<f64>) -> Value {
    let is_fraction =
        chunk.name_order > 0 || matches!(chunk.low.get("order"), Some(Value::Float(_)));
    order
        .map(|order| if is_fraction { Value::Float(order) } else { Value::Int(order as i64) })
        .into()
}

struct Rank<'a> {
    pulled: f64,
    own: f64,
    chunk: &'a Chunk,
    node: usize,
}

impl Rank<'_> {
    fn label(&self) -> impl Iterator<Item = u8> {
        [&self.chunk.module, &self.chunk.name, &self.chunk.function]
            .into_iter()
            .flat_map(|part| part.bytes())
    }
}

impl Ord for Rank<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.pulled.total_cmp(&other.pulled))
            .then_with(|| self.own.total_cmp(&other.own))
            .then_with(|| self.label().cmp(other.label()))
            .then_with(|| self.chunk.key().cmp(&other.chunk.key()))
    }
}

impl PartialOrd for Rank<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank<'_> {}
