//! What every function that runs states goes through: the lock, syncing, compiling and the reply.

use brine_function::prelude::*;
use brine_state::{Chunk, Graph, High, Options, Queue, Report, RunLock};

use super::control::refuse_disabled;
use super::options::{COMPILE_FAILED, Mode, Names, Queueing, Rendering, STATE_FAILED, Stop, reply};

/// What to leave out of a run.
#[derive(Args)]
pub struct Choice {
    /// SLS files to leave out, or a list of `id:` and `sls:` entries.
    exclude: Option<Value>,
    /// The only SLS files of the top file to apply.
    #[arg(keyword)]
    whitelist: Option<Names>,
}

impl Choice {
    fn narrow(self, mut high: High) -> Result<High> {
        match self.exclude {
            Some(Value::List(entries)) => high.exclude(entries),
            Some(entry @ Value::Map(_)) => high.exclude([entry]),
            Some(names) => high.exclude(names.parse::<Names>()?.0.into_iter().map(Value::from)),
            None => {}
        }
        Ok(high)
    }
}

/// How states are run.
#[derive(Args)]
pub struct Run {
    #[arg(flatten)]
    rendering: Rendering,
    /// Compile the states and report success, without calling any.
    #[arg(keyword)]
    mock: bool,
    /// Return only the states that changed something or did not succeed.
    #[arg(keyword)]
    terse: bool,
    /// The kinds of custom module to sync first, or `all`.
    #[arg(keyword)]
    sync_mods: Option<Value>,
    /// Has no effect: files are always rendered afresh.
    #[arg(keyword, name = "cache", alias = "cache_name")]
    _cache: Option<Value>,
    /// The ID of the job that this run belongs to.
    #[arg(keyword, name = "__pub_jid")]
    jid: Option<Str>,
    /// The function that the job called.
    #[arg(keyword, name = "__pub_fun")]
    function: Option<Str>,
}

impl Run {
    pub fn sls(&self, cx: &Context, mode: Mode, mods: &Names, choice: Choice) -> Result<Reply> {
        self.locked(cx, mode, |cx, options| {
            refuse_disabled(cx, &mods.0)?;
            run_high(cx, choice.narrow(mods.load(cx)?)?, options)
        })
    }

    pub fn top(
        &self,
        cx: &Context,
        mode: Mode,
        path: Option<&str>,
        choice: Choice,
    ) -> Result<Reply> {
        self.locked(cx, mode, |cx, options| {
            let mut assigned = match self.rendering.assigned(cx, path) {
                Ok(assigned) => assigned,
                Err(problem) => {
                    return Ok(no_states(&format!("The top file cannot be used: {problem}")));
                }
            };
            if let Some(Names(only)) = choice.whitelist.as_ref().filter(|only| !only.0.is_empty()) {
                assigned.iter_mut().for_each(|assigned| {
                    assigned.entries.retain(|entry| only.contains(&entry.sls))
                });
            }
            if assigned.iter().all(|assigned| assigned.entries.is_empty()) {
                return Ok(no_states(&format!(
                    "No top file gives the minion `{}` any SLS file",
                    cx.config().id
                )));
            }
            let cx = &self.autoload(cx, &assigned)?;
            run_high(cx, choice.narrow(brine_state::load(cx, &assigned)?)?, options)
        })
    }

    /// Syncs users' modules from the environments of a highstate. New grains mean a new pillar.
    fn autoload(&self, cx: &Context, assigned: &[brine_top::Assigned]) -> Result<Context, Stop> {
        if !cx.config().flag("autoload_dynamic_modules") {
            return Ok(cx.clone());
        }
        let environments: List = assigned.iter().map(|each| &each.saltenv).collect();
        let arguments = Arguments::new().arg(environments).named("refresh", false);
        if !cx.call("saltutil.sync_all", &arguments)?.get("grains").is_some_and(Value::is_truthy) {
            return Ok(cx.clone());
        }
        cx.call("saltutil.refresh_grains", &Arguments::new())?;
        self.rendering.enter(cx, Some(cx.scope().dry_run))
    }

    pub fn locked(
        &self,
        cx: &Context,
        mode: Mode,
        work: impl FnOnce(&Context, &Options) -> Result<Report, Stop>,
    ) -> Result<Reply> {
        let config = cx.config();
        let queue = match mode
            .queue
            .map_or_else(|| config.setting("state_queue"), |queue| Ok(Some(queue)))?
        {
            Some(Queueing(Queue::Refuse)) | None if self.rendering.concurrent => Queue::Ignore,
            queue => queue.map_or(Queue::Refuse, |queue| queue.0),
        };
        let jid = self.jid.clone().unwrap_or_else(brine_state::new_jid);
        let terse = self.terse || config.raw.get_str("state_data") == Some("terse");
        let reply = reply(|| {
            let cx =
                RunLock::enter(cx, queue, self.function.as_deref().unwrap_or("state.apply"), &jid)?
                    .map_err(|busy| Stop::Listed(COMPILE_FAILED, vec![busy.to_string()]))?;
            let cx = self.rendering.enter(&cx, mode.test)?;
            self.sync(&cx)?;
            let Report { mut entries, succeeded } =
                work(&cx, &Options { jid: Some(jid.clone()), mock: self.mock })?;
            if terse {
                let is_true =
                    |entry: &Value, key: &str| entry.get(key).is_some_and(Value::is_truthy);
                entries.retain(|_, entry| !is_true(entry, "result") || is_true(entry, "changes"));
            }
            Ok(Reply::new(entries).with_retcode(if succeeded { 0 } else { STATE_FAILED }))
        });
        Ok(reply?.shown_by("highstate"))
    }

    fn sync(&self, cx: &Context) -> Result<()> {
        let kinds = match self.sync_mods.as_ref().filter(|kinds| kinds.is_truthy()) {
            None => return Ok(()),
            Some(Value::Bool(_)) => vec!["all".into()],
            Some(kinds) => kinds.parse::<Names>()?.0,
        };
        let arguments = Arguments::new().named("saltenv", cx.saltenv());
        kinds
            .iter()
            .try_for_each(|kind| cx.call(&format!("saltutil.sync_{kind}"), &arguments).map(drop))
    }
}

pub fn compile(cx: &Context, high: High) -> Result<Graph, Stop> {
    Ok(Graph::compile(cx, high.resolve(cx)?)?)
}

pub fn run_high(cx: &Context, high: High, options: &Options) -> Result<Report, Stop> {
    Ok(brine_state::run(cx, &compile(cx, high)?, options))
}

pub fn run_low(cx: &Context, low: Map, options: &Options) -> Result<Report, Stop> {
    let chunk = Chunk::from_low(low).and_then(|chunk| chunk.check(cx).map(|()| chunk));
    Ok(brine_state::run(cx, &Graph::single(chunk.map_err(|problem| vec![problem])?), options))
}

/// A highstate with nothing to do fails, in the shape that Salt gives it.
fn no_states(reason: &str) -> Report {
    let entry = map! { "result" => false, "comment" => reason, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0 };
    Report { entries: map! { "no_|-states_|-states_|-None" => entry }, succeeded: false }
}
