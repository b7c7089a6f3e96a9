//! The functions that run and show orchestrations.

use std::sync::Arc;

use brine_function::services::{FleetJob, FleetTarget};
use brine_function::{Module, Shelf, prelude::*};
use brine_names::Jid;
use brine_state::RunLock;

pub const MODULE: Module = Module {
    name: "state",
    doc: "Orchestrating from a masterless machine.",
    functions: &[ORCHESTRATE],
    states: &[],
};

pub const RUNNER_MODULE: Module = Module {
    name: "state",
    doc: "Running orchestrations.",
    functions: &[
        GRAPH,
        GRAPH_HIGHSTATE,
        ORCHESTRATE,
        ORCHESTRATE_HIGH,
        ORCHESTRATE_SHOW_SLS,
        ORCHESTRATE_SINGLE,
        ORCHESTRATE_SLS,
        PAUSE,
        RESUME,
        SOFT_KILL,
    ],
    states: &[],
};

/// The run that steps belong to. They find it among the session's services.
#[derive(Args)]
pub struct Orchestration {
    /// The ID of the job that this run belongs to.
    #[arg(keyword, name = "__pub_jid")]
    pub jid: Option<String>,
    /// Who started it.
    #[arg(keyword, name = "__pub_user")]
    pub user: Option<String>,
}

impl Orchestration {
    /// Calls one of the functions that run states. The result is under this machine's id.
    fn run(mut self, cx: &Context, function: &str, arguments: Arguments) -> Result<Reply> {
        let jid = self.jid.get_or_insert_with(|| Jid::generate().to_string()).clone();
        cx.session().services.put(Arc::new(self));
        let cx = cx.scoped(|scope| {
            // A master runs any number of orchestrations at once.
            if cx.config().is_master() {
                scope.memory = Arc::new(Shelf::default());
                scope.memory.put(Arc::new(RunLock::waived()));
            }
        });
        under_own_id(&cx, function, arguments.named("__pub_jid", jid))
    }
}

fn under_own_id(cx: &Context, function: &str, arguments: Arguments) -> Result<Reply> {
    let Reply { value, retcode, .. } = cx.invoke(function, &arguments)?;
    Ok(Reply::new(map! { &cx.config().id => value }).with_retcode((retcode != 0).into()))
}

#[derive(Args)]
pub struct Files {
    /// The SLS files, by name or glob.
    mods: Value,
    /// The environment to take them from.
    saltenv: Option<Str>,
    /// Only report what would change.
    test: Option<bool>,
}

#[derive(Args)]
pub struct Pillar {
    /// Pillar values for the orchestration's own files. Minions get only what a step passes on.
    pillar: Option<Map>,
    /// The environment to take pillar from.
    pillarenv: Option<Str>,
}

impl Files {
    fn arguments(self) -> Arguments {
        Arguments::new().arg(self.mods).named("saltenv", self.saltenv).named("test", self.test)
    }
}

impl Pillar {
    fn added_to(self, arguments: Arguments) -> Arguments {
        arguments.named("pillar", self.pillar).named("pillarenv", self.pillarenv)
    }
}

#[derive(Args)]
pub struct Run {
    #[arg(flatten)]
    files: Files,
    /// SLS files to leave out, or a list of `id:` and `sls:` entries.
    exclude: Option<Value>,
    #[arg(flatten)]
    pillar: Pillar,
    /// The ID that the run's events and pauses go by; by default, the job's.
    #[arg(keyword)]
    orchestration_jid: Option<String>,
    #[arg(flatten)]
    orchestration: Orchestration,
}

/// Runs orchestration files. The states' results are in `data`, under this machine's id.
#[function(unsupported = "pillar_enc")]
pub fn orchestrate(cx: &Context, #[arg(flatten)] run: Run) -> Result<Reply> {
    let Run { files, exclude, pillar, orchestration_jid, mut orchestration } = run;
    orchestration.jid = orchestration_jid.or(orchestration.jid);
    let arguments = pillar.added_to(files.arguments()).named("exclude", exclude);
    let Reply { value, retcode, .. } = orchestration.run(cx, "state.sls", arguments)?;
    let result = map! { "data" => value, "outputter" => "highstate", "retcode" => retcode };
    Ok(Reply::new(result).with_retcode(retcode))
}

/// The same as `state.orchestrate`.
#[function(name = "orch", alias = "sls", unsupported = "pillar_enc")]
pub fn orchestrate_sls(cx: &Context, #[arg(flatten)] run: Run) -> Result<Reply> {
    orchestrate(cx, run)
}

#[derive(Args)]
pub struct Direct {
    /// Only report what would change.
    test: Option<bool>,
    /// Has no effect: orchestrations never wait for each other.
    #[arg(name = "queue")]
    _queue: Option<Value>,
    /// Pillar values that override the compiled ones.
    pillar: Option<Map>,
    #[arg(flatten)]
    orchestration: Orchestration,
}

impl Direct {
    fn run(self, cx: &Context, function: &str, arguments: Arguments) -> Result<Reply> {
        let arguments = arguments.named("test", self.test).named("pillar", self.pillar);
        self.orchestration.run(cx, function, arguments)
    }
}

/// Runs one step, with no file.
#[function]
pub fn orchestrate_single(
    cx: &Context,
    /// The state function, such as `salt.state`.
    fun: String,
    /// The state's name.
    name: Value,
    #[arg(flatten)] direct: Direct,
    /// The state's other arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    direct.run(cx, "state.single", Arguments { positional: vec![fun.into(), name], named: kwargs })
}

/// Runs steps that are given as data.
#[function]
pub fn orchestrate_high(
    cx: &Context,
    /// States by ID.
    data: Map,
    #[arg(flatten)] direct: Direct,
    /// Further arguments of `state.high`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    direct.run(cx, "state.high", Arguments { positional: vec![data.into()], named: kwargs })
}

/// Shows what orchestration files render to.
#[function(alias = "orch_show_sls", unsupported = "pillar_enc")]
pub fn orchestrate_show_sls(
    cx: &Context,
    #[arg(flatten)] files: Files,
    /// Has no effect: showing states never waits for a run.
    #[arg(name = "queue")]
    _queue: Option<Value>,
    #[arg(flatten)] pillar: Pillar,
) -> Result<Reply> {
    under_own_id(cx, "state.show_sls", pillar.added_to(files.arguments()))
}

#[derive(Args)]
pub struct Viewpoint {
    /// The minions to ask; by default, the master renders the files itself.
    tgt: Option<Value>,
    /// The kind of target.
    #[arg(default = "glob")]
    tgt_type: String,
    /// How many seconds a minion may be silent.
    #[arg(keyword)]
    timeout: Option<std::time::Duration>,
}

impl Viewpoint {
    fn ask(self, cx: &Context, function: &str, arguments: Arguments) -> Result<Reply> {
        let Some(tgt) = self.tgt else { return cx.invoke(function, &arguments) };
        let job = FleetJob::new(FleetTarget::new(tgt, &self.tgt_type), function, arguments);
        Ok(cx.fleet()?.gather(&FleetJob { timeout: self.timeout, ..job })?.values().into())
    }
}

/// Shows how the states of SLS files depend on each other, in the DOT language.
#[function(unsupported = "pillar_enc")]
pub fn graph(
    cx: &Context,
    /// The SLS files, by name or glob.
    mods: Value,
    #[arg(flatten)] viewpoint: Viewpoint,
    /// The environment to take them from.
    saltenv: Option<Str>,
    /// Render as for a dry run.
    test: Option<bool>,
    #[arg(flatten)] pillar: Pillar,
) -> Result<Reply> {
    viewpoint.ask(cx, "state.graph", pillar.added_to(Files { mods, saltenv, test }.arguments()))
}

/// Shows how the states of a highstate depend on each other, in the DOT language.
#[function(unsupported = "pillar_enc")]
pub fn graph_highstate(
    cx: &Context,
    #[arg(flatten)] viewpoint: Viewpoint,
    #[arg(flatten)] pillar: Pillar,
) -> Result<Reply> {
    viewpoint.ask(cx, "state.graph_highstate", pillar.added_to(Arguments::new()))
}

#[derive(Args)]
pub struct Point {
    /// The orchestration's job ID.
    jid: String,
    /// The ID of a step; by default, whichever comes next.
    state_id: Option<String>,
}

impl Point {
    fn arguments(self) -> Arguments {
        Arguments::new().arg(self.jid).arg(self.state_id)
    }
}

/// Makes an orchestration wait before a step.
#[function(alias = "set_pause")]
pub fn pause(
    cx: &Context,
    #[arg(flatten)] point: Point,
    /// Seconds to wait; by default, until `state.resume`.
    duration: Option<u64>,
) -> Result<Value> {
    cx.call("state.pause", &point.arguments().arg(duration))
}

/// Lets a paused orchestration go on.
#[function(alias = "rm_pause")]
pub fn resume(cx: &Context, #[arg(flatten)] point: Point) -> Result<Value> {
    cx.call("state.resume", &point.arguments())
}

/// Ends an orchestration cleanly before a step.
#[function]
pub fn soft_kill(cx: &Context, #[arg(flatten)] point: Point) -> Result<Value> {
    cx.call("state.soft_kill", &point.arguments())
}
