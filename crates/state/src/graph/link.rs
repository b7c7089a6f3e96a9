//! Finding the states that each requisite names, and linking them.

use brine_diagnostic::{Diagnostic, did_you_mean};
use brine_formats::glob;
use brine_value::{Str, Value};
use foldhash::{HashMap, HashSet};

use super::{Graph, Link, Node};
use crate::Chunk;
use crate::requisite::{Kind, Kinds, Target};

impl Graph {
    /// Makes all nodes and links afresh. Between `tangled` chunks, `sls:` does not reach into includes.
    pub(super) fn link(
        &mut self,
        files: &[Str],
        disabled: &[Str],
        tangled: &HashSet<usize>,
    ) -> Vec<Diagnostic> {
        let nodes = (0..self.chunks.len()).map(|chunk| Node { chunk, ..Node::default() }).collect();
        let mut linker = Linker { nodes, links: Vec::new(), by_ends: HashMap::default() };
        let mut index = Index::new(&self.chunks, files);
        let mut errors = Vec::new();
        for (node, chunk) in self.chunks.iter().enumerate() {
            for kind in Kind::ALL {
                let (keyword, entries) = (kind.keyword(), chunk.entries(kind.keyword()));
                if !entries.is_empty() && disabled.iter().any(|off| off == keyword) {
                    chunk
                        .place_of(keyword)
                        .warn(format!("`{keyword}` is ignored: `disabled_requisites` lists it"));
                    continue;
                }
                for (position, entry) in entries.iter().enumerate() {
                    match index.find(entry) {
                        Ok(found) => {
                            let is_tangled =
                                |other| tangled.contains(&node) && tangled.contains(&other);
                            let kept = found
                                .iter()
                                .filter(|hit| !(hit.is_included && is_tangled(hit.chunk)));
                            kept.for_each(|hit| linker.depend(node, kind, hit.chunk));
                        }
                        Err(problem) => {
                            let place = chunk.place_of(keyword).below(position);
                            errors.push(
                                place.error(format!("`{keyword}` of ID `{}` {problem}", chunk.id)),
                            );
                        }
                    }
                }
            }
        }
        (self.nodes, self.links) = (linker.nodes, linker.links);
        // Each of a state's `names` has the same requisites.
        errors.dedup();
        errors
    }
}

struct Linker {
    nodes: Vec<Node>,
    links: Vec<Link>,
    by_ends: HashMap<(usize, usize), usize>,
}

impl Linker {
    fn depend(&mut self, node: usize, kind: Kind, on: usize) {
        let own_probe = self.nodes[node].probe;
        let source = if kind == Kind::Prereq { self.probe_of(on) } else { on };
        if let Some(probe) = own_probe.filter(|_| kind != Kind::Prereq) {
            self.connect(source, probe, kind);
        }
        self.connect(source, node, kind);
        if kind == Kind::Prereq {
            self.connect(node, on, Kind::Require);
            if let Some(probe) = own_probe {
                self.connect(source, probe, kind);
            }
        }
    }

    /// A probe waits for what its state waits for, other than the states that asked for it.
    fn probe_of(&mut self, node: usize) -> usize {
        if let Some(probe) = self.nodes[node].probe {
            return probe;
        }
        let probe = self.nodes.len();
        self.nodes.push(Node { chunk: node, is_probe: true, ..Node::default() });
        self.nodes[node].probe = Some(probe);
        for link in self.nodes[node].incoming.clone() {
            let Link { from, kinds, .. } = self.links[link];
            kinds
                .iter()
                .filter(|kind| *kind != Kind::Prereq)
                .for_each(|kind| self.connect(from, probe, kind));
        }
        probe
    }

    fn connect(&mut self, from: usize, to: usize, kind: Kind) {
        let link = *self.by_ends.entry((from, to)).or_insert(self.links.len());
        if link == self.links.len() {
            self.links.push(Link { from, to, kinds: Kinds::default() });
            self.nodes[from].outgoing.push(link);
            self.nodes[to].incoming.push(link);
        }
        self.links[link].kinds.insert(kind);
    }
}

#[derive(Clone, Copy)]
struct Hit {
    chunk: usize,
    /// Whether an `sls:` target has it only through an include.
    is_included: bool,
}

type HitsByName<'a> = HashMap<&'a str, Vec<Hit>>;

/// Chunks by what a target may say: a module, `id` or `sls`, and then a name.
struct Index<'a> {
    chunks: &'a [Chunk],
    files: &'a [Str],
    /// Only for the modules that targets have named so far.
    exact: HashMap<&'a str, HitsByName<'a>>,
    globbed: HashMap<(&'a str, &'a str), Vec<Hit>>,
}

impl<'a> Index<'a> {
    fn new(chunks: &'a [Chunk], files: &'a [Str]) -> Self {
        Self { chunks, files, exact: HashMap::default(), globbed: HashMap::default() }
    }

    fn find(&mut self, entry: &'a Value) -> Result<&[Hit], String> {
        let Some(Target { module, name }) = Target::parse(entry) else {
            return Err("has an entry that is neither an ID nor a `module: ID` pair".into());
        };
        let module = module.split('.').next().unwrap_or(module);
        let name = match name {
            Value::Null => return Ok(&[]),
            Value::Str(name) => name.as_str(),
            other => {
                return Err(format!("gives `{module}` {}; put the name in quotes", other.kind()));
            }
        };
        let exact = self.exact.entry(module).or_insert_with(|| match module {
            "sls" => by_file(self.chunks, self.files),
            _ => by_name(self.chunks, module),
        });
        if glob::has_wildcards(name) {
            let found = self.globbed.entry((module, name)).or_insert_with(|| {
                let fitting = exact.iter().filter(|(known, _)| glob::matches(name, known));
                let mut found: Vec<Hit> = fitting.flat_map(|(_, hits)| hits).copied().collect();
                found.sort_by_key(|hit| hit.chunk);
                found
            });
            if !found.is_empty() || module == "sls" {
                return Ok(found);
            }
        }
        exact
            .get(name)
            .map(Vec::as_slice)
            .ok_or_else(|| describe_missing(self.chunks, module, name))
    }
}

/// A module's states, by ID and by name.
fn by_name<'a>(chunks: &'a [Chunk], module: &str) -> HitsByName<'a> {
    let is_meant = |chunk: &Chunk| module == Target::ANY_MODULE || chunk.module == module;
    let mut hits = HitsByName::default();
    hits.reserve(chunks.iter().filter(|chunk| is_meant(chunk)).count());
    for (position, chunk) in chunks.iter().enumerate().filter(|(_, chunk)| is_meant(chunk)) {
        let other_name = Some(&chunk.name).filter(|name| **name != chunk.id);
        for name in std::iter::once(&chunk.id).chain(other_name) {
            let room = || Vec::with_capacity(1);
            hits.entry(name).or_insert_with(room).push(Hit { chunk: position, is_included: false });
        }
    }
    hits
}

/// States by the file that declares them, and by those that include it.
fn by_file<'a>(chunks: &'a [Chunk], files: &'a [Str]) -> HitsByName<'a> {
    let mut hits: HitsByName<'_> = files.iter().map(|sls| (sls.as_str(), Vec::new())).collect();
    for (position, chunk) in chunks.iter().enumerate() {
        let mut add = |sls, is_included| {
            hits.entry(sls).or_default().push(Hit { chunk: position, is_included })
        };
        chunk.sls().into_iter().for_each(|sls| add(sls, false));
        let includers = chunk.entries("__sls_included_from__").iter().filter_map(Value::as_str);
        includers.for_each(|sls| add(sls, true));
    }
    hits
}

fn describe_missing(chunks: &[Chunk], module: &str, name: &str) -> String {
    /// Comparing names is slow, and a run of this size may have as many mistakes.
    const MOST_COMPARED: usize = 2000;
    let compared = || chunks.iter().take(MOST_COMPARED);
    let hint = if module == "sls" {
        "; is an include missing?".into()
    } else if let Some(other) = compared().find(|chunk| chunk.id == name) {
        format!("; that ID is a `{}` state", other.module)
    } else {
        did_you_mean(name, compared().map(|chunk| &chunk.id))
    };
    format!("names `{module}: {name}`, which is not in this run{hint}")
}
