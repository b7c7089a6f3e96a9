//! The functions that run states.

use brine_function::prelude::*;
use brine_function::services::Template;
use brine_state::High;

use super::control::refuse_disabled;
use super::options::{Mode, Names, Queueing, Stop};
use super::run::{Choice, Run, compile, run_high, run_low};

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
