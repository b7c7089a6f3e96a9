//! The functions that compile states without running them.

use brine_function::prelude::*;
use brine_state::{Graph, High};
use brine_top::Assigned;

use super::options::{Mode, Names, Rendering, Stop, reply};
use super::run::compile;

/// Shows the declarations of the given SLS files and of all that they include.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_sls(cx: &Context, #[arg(flatten)] files: Files) -> Result<Reply> {
    reply(|| Ok(files.load(cx)?.1.to_data()))
}

/// Shows the states of the given SLS files in order, before `extend`, `use` and `_in` requisites apply.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_low_sls(cx: &Context, #[arg(flatten)] files: Files) -> Result<Reply> {
    reply(|| {
        let (cx, high) = files.load(cx)?;
        Ok(Graph::compile(&cx, high)?.lowstate())
    })
}

/// Shows the states of the given SLS files and their requisites in Graphviz's DOT language.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn graph(cx: &Context, #[arg(flatten)] files: Files) -> Result<Reply> {
    reply(|| {
        let (cx, high) = files.load(cx)?;
        Ok(compile(&cx, high)?.to_dot())
    })
}

/// Tells whether the given SLS files exist and render to well-formed declarations.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn sls_exists(cx: &Context, #[arg(flatten)] files: Files) -> Result<Reply> {
    match files.load(cx) {
        Ok(_) => Ok(true.into()),
        Err(Stop::Listed(retcode, _)) => Ok(Reply::new(false).with_retcode(retcode)),
        Err(Stop::Failed(problem)) => Err(problem),
    }
}

/// Tells whether the given SLS files declare all of these IDs.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn id_exists(
    cx: &Context,
    /// The IDs.
    ids: Names,
    #[arg(flatten)] files: Files,
) -> Result<bool> {
    match files.load(cx) {
        Ok((_, high)) => Ok(ids.0.iter().all(|id| high.has_id(id))),
        Err(Stop::Listed(_, messages)) => bail!("{}", messages.join("\n")),
        Err(Stop::Failed(problem)) => Err(problem),
    }
}

/// Shows the declarations of all that the top file gives this minion.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_highstate(cx: &Context, #[arg(flatten)] top: Top) -> Result<Reply> {
    reply(|| Ok(top.load(cx)?.1.to_data()))
}

/// Shows the states of a highstate in the order that they would run.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_lowstate(cx: &Context, #[arg(flatten)] top: Top) -> Result<Reply> {
    reply(|| Ok(top.compile(cx)?.lowstate()))
}

/// Shows the states of a highstate and their requisites in Graphviz's DOT language.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn graph_highstate(cx: &Context, #[arg(flatten)] top: Top) -> Result<Reply> {
    reply(|| Ok(top.compile(cx)?.to_dot()))
}

/// Lists the SLS files that a highstate would run states of, in order.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_states(cx: &Context, #[arg(flatten)] top: Top) -> Result<Reply> {
    reply(|| {
        let lowstate = top.compile(cx)?.lowstate();
        let files: Map =
            lowstate.iter().filter_map(|low| Some((low.get("__sls__")?, ()))).collect();
        Ok(files.keys().collect::<List>())
    })
}

/// Lists the SLS files that the top file gives this minion, by environment.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_top(cx: &Context, #[arg(flatten)] top: Top) -> Result<Reply> {
    reply(|| {
        let (_, assigned) = top.assigned(cx)?;
        let names =
            |assigned: &Assigned| assigned.entries.iter().map(|entry| &entry.sls).collect::<List>();
        Ok(assigned.iter().map(|assigned| (&assigned.saltenv, names(assigned))).collect::<Map>())
    })
}

/// Lists each environment's SLS files by whether the top file names them for this minion.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn show_state_usage(cx: &Context, #[arg(flatten)] top: Top) -> Result<Reply> {
    reply(|| {
        let (cx, assigned) = top.assigned(cx)?;
        let mut usage = Map::new();
        for saltenv in brine_top::state_environments(&cx)? {
            let entries = || {
                assigned
                    .iter()
                    .filter(|assigned| assigned.saltenv == saltenv)
                    .flat_map(|assigned| &assigned.entries)
            };
            let (used, unused): (Vec<Str>, Vec<Str>) = brine_state::available(&cx, &saltenv)?
                .into_iter()
                .partition(|sls| entries().any(|entry| entry.sls == *sls));
            let summary = map! {
                "used" => &*used, "unused" => &*unused, "count_all" => used.len() + unused.len(),
                "count_used" => used.len(), "count_unused" => unused.len(),
            };
            usage.insert(&saltenv, summary);
        }
        Ok(usage)
    })
}

#[derive(Args)]
pub struct Files {
    /// The SLS files, by name or glob.
    mods: Names,
    #[arg(flatten)]
    mode: Mode,
    #[arg(flatten)]
    rendering: Rendering,
}

impl Files {
    fn load(&self, cx: &Context) -> Result<(Context, High), Stop> {
        let cx = self.rendering.enter(cx, self.mode.test)?;
        let high = self.mods.load(&cx)?.verified()?;
        Ok((cx, high))
    }
}

#[derive(Args)]
pub struct Top {
    /// Has no effect: showing states never waits for a run.
    #[arg(name = "queue")]
    _queue: Option<Value>,
    /// Render as for a dry run.
    #[arg(keyword)]
    test: Option<bool>,
    #[arg(flatten)]
    rendering: Rendering,
}

impl Top {
    fn assigned(&self, cx: &Context) -> Result<(Context, Vec<Assigned>), Stop> {
        let cx = self.rendering.enter(cx, self.test)?;
        let assigned = self.rendering.assigned(&cx, None).map_err(|problem| vec![problem])?;
        Ok((cx, assigned))
    }

    fn load(&self, cx: &Context) -> Result<(Context, High), Stop> {
        let (cx, assigned) = self.assigned(cx)?;
        let high = brine_state::load(&cx, &assigned)?;
        Ok((cx, high))
    }

    fn compile(&self, cx: &Context) -> Result<Graph, Stop> {
        let (cx, high) = self.load(cx)?;
        compile(&cx, high)
    }
}
