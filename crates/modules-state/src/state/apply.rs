//! The functions that run states.

use brine_function::prelude::*;
use brine_function::services::Template;
use brine_state::{Chunk, Graph, High, Options, Queue, Report, RunLock};

use super::control::refuse_disabled;
use super::options::{COMPILE_FAILED, Mode, Names, Queueing, Rendering, STATE_FAILED, Stop, reply};

/// Applies the given SLS files, or else all that the top file gives this minion.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn apply(
    cx: &Context,
    /// The SLS files, by name or glob.
    mods: Option<Names>,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] choice: Choice,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    match mods.filter(|mods| !mods.0.is_empty()) {
        Some(mods) => run.sls(cx, mode, &mods, choice),
        None => highstate(cx, mode, choice, run),
    }
}

/// Reports what `state.apply` would change.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn test(
    cx: &Context,
    /// The SLS files, by name or glob; by default, those of the top file.
    mods: Option<Names>,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] choice: Choice,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    apply(cx, mods, Mode { test: Some(true), ..mode }, choice, run)
}

/// Applies the given SLS files.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn sls(
    cx: &Context,
    /// The SLS files, by name or glob.
    mods: Names,
    /// Only report what would change.
    test: Option<bool>,
    #[arg(flatten)] choice: Choice,
    /// Wait for a run that is going; a number waits only if fewer runs than that are going or waiting.
    queue: Option<Queueing>,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    run.sls(cx, Mode { test, queue }, &mods, choice)
}

/// Applies all that the top file gives this minion.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn highstate(
    cx: &Context,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] choice: Choice,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    if let Err(Stop::Listed(retcode, messages)) = refuse_disabled(cx, &["highstate".into()]) {
        let refusal =
            map! { "name" => messages.concat(), "result" => "False", "comment" => "Disabled" };
        return Ok(Reply::new(refusal).with_retcode(retcode));
    }
    run.top(cx, mode, None, choice)
}

/// Applies all that another top file gives this minion.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn top(
    cx: &Context,
    /// The top file's path in the file roots.
    topfn: String,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] choice: Choice,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    run.top(cx, mode, Some(&topfn), choice)
}

/// Applies one ID of the given SLS files, after the states that it depends on.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn sls_id(
    cx: &Context,
    /// The ID.
    #[arg(name = "id_")]
    id: Str,
    /// The SLS files to look in.
    mods: Names,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    run.locked(cx, mode, |cx, options| {
        let graph = compile(cx, mods.load(cx)?)?;
        let report = brine_state::run_id(cx, &graph, options, &id);
        if report.entries.is_empty() {
            return Err(error!(
                "there is no ID `{id}` in `{}` of environment `{}`",
                mods.0.join(","),
                cx.saltenv()
            )
            .into());
        }
        Ok(report)
    })
}

/// Applies one state, with no SLS file.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn single(
    cx: &Context,
    /// The state function, such as `pkg.installed`.
    fun: String,
    /// The state's name.
    name: Value,
    #[arg(flatten)] mode: Mode,
    /// Whatever `force` means to the state.
    #[arg(keyword)]
    force: Option<Value>,
    #[arg(flatten)] run: Run,
    /// The state's other arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    run.locked(cx, mode, |cx, options| {
        let (module, function) = fun
            .split_once('.')
            .ok_or_else(|| vec![error!("`{fun}` is not a `module.function`")])?;
        let mut low = kwargs;
        low.extend(force.map(|force| ("force", force)));
        low.extend(
            map! { "state" => module, "fun" => function, "__id__" => &name, "name" => &name },
        );
        run_low(cx, low, options)
    })
}

/// Applies one state that is given as low data, and returns its result alone.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn low(
    cx: &Context,
    /// A map with `state`, `fun`, `name` and the state's arguments.
    data: Map,
    /// Wait for a run that is going.
    queue: Option<Queueing>,
    /// Only report what would change.
    #[arg(keyword)]
    test: Option<bool>,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    let Reply { value, retcode, .. } =
        run.locked(cx, Mode { test, queue }, |cx, options| run_low(cx, data, options))?;
    let only = value.as_map().and_then(|entries| entries.values().next()).cloned();
    Ok(Reply::new(only.unwrap_or(value)).with_retcode(retcode))
}

/// Applies declarations that are given as data, in the form that `state.show_sls` returns.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn high(
    cx: &Context,
    /// States by ID.
    data: Map,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    run.locked(cx, mode, |cx, options| run_high(cx, High::from_data(&data)?, options))
}

/// Applies an SLS file of this machine that is outside the file roots.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn template(
    cx: &Context,
    /// The file's path; `.sls` is added if it is missing.
    tem: String,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    let path = if tem.ends_with(".sls") { tem } else { format!("{tem}.sls") };
    run.locked(cx, mode, |cx, options| {
        let source = std::fs::read(&path)
            .explain(|| format!("cannot read {path}"))
            .map_err(|problem| vec![problem])?;
        let template = Template { sls: Some(&path), ..Template::new(&path, &source) };
        run_high(cx, brine_state::load_template(cx, &template)?, options)
    })
}

/// Applies the text of an SLS file.
#[function(lenient, unsupported = "localconfig pillar_enc")]
pub fn template_str(
    cx: &Context,
    /// The text.
    tem: Value,
    #[arg(flatten)] mode: Mode,
    #[arg(flatten)] run: Run,
) -> Result<Reply> {
    run.locked(cx, mode, |cx, options| {
        let high = match &tem {
            // The command line has read it as YAML already.
            Value::Map(data) => High::from_data(data)?,
            text => brine_state::load_template(
                cx,
                &Template::new("<template>", text.to_text().as_bytes()),
            )?,
        };
        run_high(cx, high, options)
    })
}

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
    fn sls(&self, cx: &Context, mode: Mode, mods: &Names, choice: Choice) -> Result<Reply> {
        self.locked(cx, mode, |cx, options| {
            refuse_disabled(cx, &mods.0)?;
            run_high(cx, choice.narrow(mods.load(cx)?)?, options)
        })
    }

    fn top(&self, cx: &Context, mode: Mode, path: Option<&str>, choice: Choice) -> Result<Reply> {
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

    fn locked(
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

fn run_high(cx: &Context, high: High, options: &Options) -> Result<Report, Stop> {
    Ok(brine_state::run(cx, &compile(cx, high)?, options))
}

fn run_low(cx: &Context, low: Map, options: &Options) -> Result<Report, Stop> {
    let chunk = Chunk::from_low(low).and_then(|chunk| chunk.check(cx).map(|()| chunk));
    Ok(brine_state::run(cx, &Graph::single(chunk.map_err(|problem| vec![problem])?), options))
}

/// A highstate with nothing to do fails, in the shape that Salt gives it.
fn no_states(reason: &str) -> Report {
    let entry = map! { "result" => false, "comment" => reason, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0 };
    Report { entries: map! { "no_|-states_|-states_|-None" => entry }, succeeded: false }
}
