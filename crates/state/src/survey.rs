//! Compiling to look at a run rather than to make it: every stage goes on after mistakes.

use brine_diagnostic::{Diagnostic, Location, Result};
use brine_function::{Context, State};
use brine_top::Assigned;
use brine_value::{Map, Str, Value};

use crate::requisite::{self, Kind, Target};
use crate::run::arguments;
use crate::{Chunk, Graph, load};

pub struct Survey {
    graph: Graph,
    /// Files that are missing or do not render, and IDs that conflict.
    pub unloaded: Vec<Diagnostic>,
    /// Declarations of the wrong shape.
    pub malformed: Vec<Diagnostic>,
    /// Requisites and `extend` blocks that name nothing in the run.
    pub dangling: Vec<Diagnostic>,
    /// The same, where a run would only warn, or fail only once the state has changed.
    pub idle: Vec<Diagnostic>,
    pub cycle: Option<Diagnostic>,
    /// What each `extend` block names, and where it is.
    pub extensions: Vec<(Str, Option<Location>)>,
    /// Every SLS that was rendered.
    pub files: Vec<Str>,
    listening: Vec<Dependency>,
}

/// Positions in [`Survey::states`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub waiting: usize,
    pub awaited: usize,
    pub keyword: &'static str,
}

impl Survey {
    pub fn of(cx: &Context, selection: &[Assigned]) -> Self {
        let (mut high, unloaded) = load::load_partly(cx, selection);
        let extensions =
            high.extensions().iter().map(|body| (body.id.clone(), body.place.locate())).collect();
        let (mut malformed, mut dangling) = high.resolve_partly(cx);
        let chunks = Graph::expand(cx, &mut high, &mut malformed);
        let (graph, unlinked, cycle) = Graph::linked(chunks, &high.files, &requisite::disabled(cx));
        dangling.extend(unlinked);
        let mut survey = Self {
            graph,
            unloaded,
            malformed,
            dangling,
            idle: Vec::new(),
            cycle,
            extensions,
            files: high.files,
            listening: Vec::new(),
        };
        survey.link_listeners();
        survey
    }

    /// In the order of declaration.
    pub fn states(&self) -> &[Chunk] {
        &self.graph.chunks
    }

    /// Positions in [`Survey::states`], as they would run. Those behind a cycle are left out.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        let nodes = self.graph.order.iter().map(|&node| &self.graph.nodes[node]);
        nodes.filter(|node| !node.is_probe).map(|node| node.chunk)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = Dependency> {
        let nodes = &self.graph.nodes;
        let links = self.graph.links.iter().filter(|link| !nodes[link.to].is_probe);
        let linked = links.flat_map(|link| {
            let (waiting, awaited) = (nodes[link.to].chunk, nodes[link.from].chunk);
            link.kinds.iter().map(Kind::keyword).map(move |keyword| Dependency {
                waiting,
                awaited,
                keyword,
            })
        });
        linked.chain(self.listening.iter().copied())
    }

    fn link_listeners(&mut self) {
        let chunks = &self.graph.chunks;
        for (own, chunk) in chunks.iter().enumerate() {
            for keyword in ["listen", "listen_in"] {
                for (position, entry) in chunk.entries(keyword).iter().enumerate() {
                    let Some(Target { module, name }) = Target::parse(entry) else { continue };
                    let name = name.to_text();
                    let is_named = |other: &Chunk| {
                        (module == Target::ANY_MODULE || other.module == module)
                            && (*other.id == *name || *other.name == *name)
                    };
                    let known = self.listening.len();
                    for other in (0..chunks.len()).filter(|&other| is_named(&chunks[other])) {
                        let (waiting, awaited) =
                            if keyword == "listen" { (own, other) } else { (other, own) };
                        self.listening.push(Dependency { waiting, awaited, keyword: "listen" });
                    }
                    if self.listening.len() == known {
                        let problem = chunk.place_of(keyword).below(position).error(format!(
                            "`{keyword}` of ID `{}` names `{module}: {name}`, which is not in this run",
                            chunk.id
                        ));
                        let fails = keyword == "listen" && matches!(entry, Value::Map(_));
                        if fails { &mut self.dangling } else { &mut self.idle }.push(problem);
                    }
                }
            }
        }
    }
}

/// What a survey's reader may ask of a state.
impl Chunk {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The module and the function.
    pub fn callee(&self) -> (&str, &str) {
        (&self.module, &self.function)
    }

    pub fn low(&self) -> &Map {
        &self.low
    }

    pub fn location(&self) -> Option<Location> {
        self.place.locate()
    }

    /// Where an argument was written, or else where the state was.
    pub fn location_of(&self, argument: &str) -> Option<Location> {
        self.place_of(argument).locate()
    }

    /// What `state` would be given.
    pub fn arguments_for(&self, state: &State) -> Map {
        arguments::of(self, state)
    }

    /// Fails if the engine would refuse to call `state`, whatever it takes.
    pub fn check_keywords(&self, state: &State) -> Result<()> {
        arguments::check_keywords(self, state)
    }

    /// The arguments that neither `state` nor the engine understands.
    pub fn unknown_arguments(&self, state: &State) -> Vec<Diagnostic> {
        arguments::unknown(self, state).collect()
    }
}
