//! States linked by their requisites, and put in the order that they run.

mod dot;
mod link;
mod order;

use brine_diagnostic::Diagnostic;
use brine_formats::glob;
use brine_function::Context;
use brine_value::{Map, Str, Value};
use foldhash::{HashMap, HashSet};

use crate::requisite::{self, Kind, Kinds};
use crate::{Chunk, Compiled, High, unless_any};

pub struct Graph {
    pub(crate) chunks: Vec<Chunk>,
    /// The first ones match `chunks` one to one; the probes follow.
    pub(crate) nodes: Vec<Node>,
    pub(crate) links: Vec<Link>,
    /// Nodes, each after all that it depends on.
    pub(crate) order: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Node {
    pub chunk: usize,
    /// Whether this is the dry run that tells a `prereq` if the state would change anything.
    pub is_probe: bool,
    pub probe: Option<usize>,
    /// Links, in the order they were made.
    pub incoming: Vec<usize>,
    pub outgoing: Vec<usize>,
}

/// `from` runs before `to`.
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub kinds: Kinds,
}

impl Graph {
    /// Takes declarations as they stand: see [`High::resolve`].
    pub fn compile(cx: &Context, mut high: High) -> Compiled<Self> {
        let mut errors = Vec::new();
        let chunks = Self::expand(cx, &mut high, &mut errors);
        unless_any(errors, ())?;
        Self::of(chunks, &high.files, &requisite::disabled(cx))
    }

    /// Takes the declarations out of `high`.
    pub(crate) fn expand(
        cx: &Context,
        high: &mut High,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<Chunk> {
        let mut chunks = Vec::with_capacity(high.declarations.len());
        for mut declaration in std::mem::take(&mut high.declarations).into_values() {
            for block in std::mem::take(&mut declaration.blocks) {
                chunks.extend(Chunk::expand(&declaration, block, errors));
            }
        }
        drop_disabled(cx, &mut chunks);
        demote_idle_watches(cx, &mut chunks);
        distinct(chunks)
    }

    /// A graph of one state, whose requisites are not looked at.
    pub fn single(chunk: Chunk) -> Self {
        Self {
            chunks: vec![chunk],
            nodes: vec![Node::default()],
            links: Vec::new(),
            order: vec![0],
        }
    }

    fn of(chunks: Vec<Chunk>, files: &[Str], disabled: &[Str]) -> Compiled<Self> {
        let (graph, mut errors, cycle) = Self::linked(chunks, files, disabled);
        errors.extend(cycle);
        unless_any(errors, graph)
    }

    /// The graph as far as it can be made, the requisites that name nothing, and a cycle.
    pub(crate) fn linked(
        chunks: Vec<Chunk>,
        files: &[Str],
        disabled: &[Str],
    ) -> (Self, Vec<Diagnostic>, Option<Diagnostic>) {
        let mut cycle = None;
        let mut graph = Self { chunks, nodes: Vec::new(), links: Vec::new(), order: Vec::new() };
        let mut errors = graph.link(files, disabled, &HashSet::default());
        let mut ranks = graph.sort();
        if graph.order.len() < graph.nodes.len() {
            // `sls: x` also covers what x includes. Where only that closes a cycle, Salt 3006's reading
            // applies: the requisite covers x's own states.
            let tangled = graph.tangled().into_iter().map(|node| graph.nodes[node].chunk).collect();
            errors = graph.link(files, disabled, &tangled);
            ranks = graph.sort();
            cycle = graph.cycle();
        }
        graph.annotate(ranks);
        (graph, errors, cycle)
    }

    /// What `state.show_lowstate` shows. A state that a `prereq` probes is there twice.
    pub fn lowstate(&self) -> Vec<Map> {
        self.order.iter().map(|&node| self.chunk_of(node).low.clone()).collect()
    }

    pub(crate) fn chunk_of(&self, node: usize) -> &Chunk {
        &self.chunks[self.nodes[node].chunk]
    }

    pub(crate) fn incoming(&self, node: usize) -> impl DoubleEndedIterator<Item = &Link> {
        self.nodes[node].incoming.iter().map(|&link| &self.links[link])
    }

    pub(crate) fn outgoing(&self, node: usize) -> impl Iterator<Item = &Link> {
        self.nodes[node].outgoing.iter().map(|&link| &self.links[link])
    }

    fn annotate(&mut self, orders: Vec<Value>) {
        for (node, order) in orders.into_iter().enumerate() {
            let probes_another = self.incoming(node).any(|link| link.kinds.contains(Kind::Prereq));
            let low = &mut self.chunks[node].low;
            low.insert("order", order);
            if probes_another {
                low.insert("__prerequiring__", true);
            }
            if self.nodes[node].probe.is_some() {
                low.insert("__prereq__", true);
            }
        }
    }

    /// Describes one cycle, if the nodes could not all be ordered.
    fn cycle(&self) -> Option<Diagnostic> {
        const SHOWN: usize = 20;
        let tangled = self.tangled();
        let mut node = *tangled.iter().min()?;
        let (mut path, mut position) = (Vec::new(), HashMap::default());
        while !position.contains_key(&node) {
            position.insert(node, path.len());
            let link = self.incoming(node).find(|link| tangled.contains(&link.from))?;
            path.push(link);
            node = link.from;
        }
        let ring = path.get(*position.get(&node)?..)?;
        let mut error = self
            .chunk_of(node)
            .place
            .error("requisites form a cycle, so no state of it can go first");
        for link in ring.iter().take(SHOWN) {
            let (waiting, awaited) = (self.chunk_of(link.to), self.chunk_of(link.from));
            let keyword = link.kinds.iter().next().map_or("require", Kind::keyword);
            let step = format!(
                "`{}: {}` waits for `{}: {}` ({keyword})",
                waiting.module, waiting.id, awaited.module, awaited.id
            );
            error = error.note(waiting.place_of(keyword).error(step).to_string());
        }
        Some(if ring.len() > SHOWN {
            error.note(format!("and {} more", ring.len() - SHOWN))
        } else {
            error
        })
    }
}

fn drop_disabled(cx: &Context, chunks: &mut Vec<Chunk>) {
    let Some(Ok(patterns)) =
        cx.grains().get("state_runs_disabled").map(|grain| grain.parse::<Vec<Str>>())
    else {
        return;
    };
    chunks.retain(|chunk| {
        let function = format!("{}.{}", chunk.module, chunk.function);
        let Some(pattern) = patterns.iter().find(|pattern| glob::matches(pattern, &function))
        else {
            return true;
        };
        chunk.place.warn(format!(
            "ID `{}` is left out until `state.enable {pattern}` is called",
            chunk.id
        ));
        false
    });
}

/// For a module that cannot react, `watch` means `require`.
fn demote_idle_watches(cx: &Context, chunks: &mut [Chunk]) {
    for chunk in chunks {
        for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
            if chunk.low.contains_key(watch) && !cx.registry().can_react(&chunk.module) {
                let both = [chunk.entries(require), chunk.entries(watch)].concat();
                chunk.low.remove(watch);
                chunk.low.insert(require, both);
            }
        }
    }
}

/// Entries of `names` may repeat a name; the last one wins.
fn distinct(chunks: Vec<Chunk>) -> Vec<Chunk> {
    if chunks.iter().all(|chunk| chunk.name_order == 0) {
        return chunks;
    }
    let mut kept: Vec<Chunk> = Vec::with_capacity(chunks.len());
    let mut positions = HashMap::default();
    for chunk in chunks {
        let position = if chunk.name_order == 0 {
            kept.len()
        } else {
            *positions.entry(chunk.key()).or_insert(kept.len())
        };
        match kept.get_mut(position) {
            Some(earlier) => *earlier = chunk,
            None => kept.push(chunk),
        }
    }
    kept
}

#[cfg(test)]
mod tests;
