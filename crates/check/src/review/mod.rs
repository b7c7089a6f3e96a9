//! Everything that can be told about one minion's run without making it.

mod arguments;
mod content;
mod exclusions;
mod logged;
mod sources;

use std::collections::BTreeSet;

use brine_diagnostic::{Diagnostic, Location, Result, bail};
use brine_function::Context;
use brine_state::{Chunk, Survey};
use brine_top::Assigned;
use brine_value::{Map, Str, Value};

pub use content::Content;

use crate::offline::{Ledger, Offline};
use crate::setup::selecting;
use crate::{Finding, Kind, Minion, Setup};

/// Which of the files that states would write or use are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Templates,
    AllFiles,
}

pub struct Review {
    pub cx: Context,
    pub findings: Vec<Finding>,
    /// In the order of the run.
    pub states: Vec<Reviewed>,
    /// The SLS files that the top file does not lead to.
    pub unreached: BTreeSet<String>,
    depth: Depth,
}

pub struct Reviewed {
    pub chunk: Chunk,
    /// By the path that each would have or, if it is only used, by its URL.
    pub files: Vec<(String, Content)>,
}

/// One state under review.
struct Subject<'a> {
    cx: Context,
    ledger: &'a Ledger,
    chunk: &'a Chunk,
    /// `module.function`.
    function: String,
    /// Whether the file that declares it rests on a guess.
    is_doubtful: bool,
}

impl Review {
    pub fn of(offline: &Offline, setup: &Setup, minion: &Minion, depth: Depth) -> Result<Self> {
        let (review, warnings) = logged::warnings_of(|| {
            let cx = offline.enter(setup, minion)?;
            let mut review = Self {
                cx,
                findings: Vec::new(),
                states: Vec::new(),
                unreached: BTreeSet::new(),
                depth,
            };
            review.cover(setup).map(|()| review)
        });
        let mut review = review?;
        review.findings = Ledger::of(&review.cx).take_findings();
        review
            .findings
            .extend(warnings.into_iter().map(|problem| Finding::warning(Kind::Compile, problem)));
        Ok(review)
    }

    fn cover(&mut self, setup: &Setup) -> Result<()> {
        let (cx, ledger) = (self.cx.clone(), Ledger::of(&self.cx));
        let (assigned, is_top_doubtful) = ledger.watching(|| setup.assigned(&cx));
        let assigned = assigned.unwrap_or_else(|problem| {
            ledger.add(Finding::error(Kind::Compile, problem));
            Vec::new()
        });
        let is_matched_blindly = ledger.unknown(|unknown| unknown.pillar || unknown.grains)
            && setup.request.sls.is_empty();
        let reached = self.run(&assigned, is_top_doubtful || is_matched_blindly, false);
        if !setup.request.sls.is_empty() {
            return Ok(());
        }
        let top = cx.config().top.path.as_str();
        let environments = match &cx.config().saltenv {
            Some(only) => vec![only.clone()],
            None => brine_top::state_environments(&cx)?,
        };
        let (mut others, mut has_top) = (Vec::new(), false);
        for saltenv in environments {
            has_top |= cx.files().locate(&cx, &saltenv, top)?.is_some();
            for sls in brine_state::available(&cx, &saltenv)? {
                if !reached.contains(&sls) && !is_other_than_states(&cx, &saltenv, &sls) {
                    others.push((saltenv.clone(), sls));
                }
            }
        }
        if !has_top && others.is_empty() && !ledger.unknown(|unknown| unknown.files) {
            bail!("the file roots hold no SLS file; name the tree's folder");
        }
        if has_top && !setup.request.every_sls {
            self.unreached = others.into_iter().map(|(_, sls)| sls.into()).collect();
            return Ok(());
        }
        for (saltenv, sls) in others {
            self.run(&[selecting(&saltenv, &[sls])], false, true);
        }
        let mut seen = BTreeSet::new();
        self.states.retain(|state| {
            seen.insert((state.chunk.key(), state.chunk.low().get_str("__sls__").map(Str::from)))
        });
        Ok(())
    }

    /// Reviews one run, and gives the names of its SLS files. An SLS that `is_alone` may count on others.
    fn run(&mut self, selection: &[Assigned], may_lack_files: bool, is_alone: bool) -> Vec<Str> {
        let ledger = Ledger::of(&self.cx);
        let (survey, has_guesses) = ledger.watching(|| Survey::of(&self.cx, selection));
        let lacks_files = ledger.unknown(|unknown| unknown.files);
        let is_doubtful =
            |location: Option<&Location>| location.is_some_and(|at| ledger.is_doubtful(&at.file));
        for problem in survey.unloaded.iter().chain(&survey.malformed) {
            let is_absence = lacks_files && problem.message().starts_with("there is no SLS");
            ledger.add(
                Finding::error(Kind::Compile, problem.clone())
                    .doubted_if(is_absence || is_doubtful(problem.location())),
            );
        }
        let is_partial = may_lack_files || has_guesses || !survey.unloaded.is_empty();
        for problem in survey.dangling.iter().cloned() {
            ledger.add(if is_alone {
                Finding::warning(Kind::Requisite, problem.note("the SLS was checked by itself"))
            } else {
                Finding::error(Kind::Requisite, problem).doubted_if(is_partial)
            });
        }
        survey
            .idle
            .iter()
            .for_each(|problem| ledger.add(Finding::warning(Kind::Requisite, problem.clone())));
        if let Some(cycle) = &survey.cycle {
            ledger.add(
                Finding::error(Kind::Cycle, cycle.clone())
                    .doubted_if(is_doubtful(cycle.location())),
            );
        }

        // Templates of files are rendered in the course of the run, after other states have done their work.
        let before = ledger.unknown(|unknown| *unknown);
        let any = |test: fn(&Map) -> bool| survey.states().iter().any(|chunk| test(chunk.low()));
        ledger.unknown(|unknown| {
            unknown.machine = true;
            unknown.grains |= any(|low| {
                low.get_str("state") == Some("grains") || low.contains_key("reload_grains")
            });
            unknown.pillar |= any(|low| low.contains_key("reload_pillar"));
        });
        let mut positions: Vec<usize> = survey.order().collect();
        let ordered: BTreeSet<usize> = positions.iter().copied().collect();
        positions.extend((0..survey.states().len()).filter(|position| !ordered.contains(position)));
        for chunk in positions.into_iter().map(|position| &survey.states()[position]) {
            let subject =
                Subject::new(&self.cx, &ledger, chunk, is_doubtful(chunk.location().as_ref()));
            let is_understood = subject.check_arguments();
            let files =
                if is_understood { subject.files(survey.states(), self.depth) } else { Vec::new() };
            self.states.push(Reviewed { chunk: chunk.clone(), files });
        }
        ledger.unknown(|unknown| *unknown = before);
        survey.files
    }
}

/// The top file, and pillar that is kept inside a file root.
fn is_other_than_states(cx: &Context, saltenv: &str, sls: &str) -> bool {
    let stem = sls.replace('.', "/");
    let found = [format!("{stem}.sls"), format!("{stem}/init.sls")]
        .into_iter()
        .find_map(|name| Some((cx.files().locate(cx, saltenv, &name).ok()??, name)));
    let file_roots = cx.config().file_roots.get(saltenv).unwrap_or_default();
    let pillar_roots = cx.config().pillar_roots.0.iter().flat_map(|(_, roots)| roots);
    let mut pillar_roots =
        pillar_roots.filter(|root| !file_roots.iter().any(|states| states.starts_with(root)));
    found.is_none_or(|(path, name)| {
        name == *cx.config().top.path || pillar_roots.any(|root| path.starts_with(root))
    })
}

impl<'a> Subject<'a> {
    fn new(cx: &Context, ledger: &'a Ledger, chunk: &'a Chunk, is_doubtful: bool) -> Self {
        let (module, function) = chunk.callee();
        let saltenv = ["saltenv", "__env__"].into_iter().find_map(|key| chunk.low().get_str(key));
        let cx = cx.scoped(|scope| scope.saltenv = saltenv.map(Str::from));
        Self { cx, ledger, chunk, function: format!("{module}.{function}"), is_doubtful }
    }

    /// An argument, unless it is empty or is only computed during the run.
    fn given(&self, argument: &str) -> Option<&'a Value> {
        self.chunk.low().get(argument).filter(|value| value.is_truthy() && !has_slot(value))
    }

    /// Blames the line of an argument, or else of the state.
    fn at(&self, argument: &str, problem: Diagnostic) -> Diagnostic {
        self.chunk.location_of(argument).into_iter().fold(problem, Diagnostic::at)
    }

    /// Whether the state may never get as far as its files.
    fn is_conditional(&self) -> bool {
        ["onlyif", "unless", "creates"].iter().any(|guard| self.chunk.low().contains_key(*guard))
    }
}

fn has_slot(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.starts_with("__slot__:"),
        Value::List(items) => items.iter().any(has_slot),
        Value::Map(entries) => entries.values().any(has_slot),
        _ => false,
    }
}
