//! A job: what a publish asks for, and the return that answers it.

use std::collections::BTreeSet;

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_formats::argument;
use brine_function::services::Pillar;
use brine_function::{Arguments, Context, Function, Reply};
use brine_names::Jid;
use brine_value::{List, Map, Value, map};
use serde::{Deserialize, Serialize};

use crate::workbench::Workbench;

const FAILED: i32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub jid: Jid,
    /// Salt's publish load: `fun`, `arg`, `jid` and the rest.
    pub load: Map,
    /// The master that sent it, as the configuration names it.
    pub master: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Published,
    /// Started on this machine. The master first hears of it from its return.
    Local,
    /// The same, with no return for the daemon to deliver.
    Unreported,
}

impl Job {
    pub fn published(load: Map, master: &str) -> Result<Self> {
        let jid = load.get("jid").explain(|| "it has no job id")?.parse()?;
        Ok(Self { jid, load, master: Some(master.into()), origin: Origin::Published })
    }

    pub fn local(function: &str, arguments: List, origin: Origin) -> Self {
        let jid = Jid::generate();
        let load = map! { "fun" => function, "arg" => arguments, "jid" => &jid };
        Self { jid, load, master: None, origin }
    }

    /// `None` for a compound job.
    pub fn function(&self) -> Option<&str> {
        self.load.get_str("fun")
    }

    fn is_scheduled(&self) -> bool {
        self.origin != Origin::Published && self.load.contains_key("schedule")
    }

    /// Gives the return load. `pillar` is the one that the daemon holds.
    pub(crate) fn run(&self, bench: &Workbench, pillar: Option<&Pillar>) -> Map {
        let arguments = self.load.get("arg").and_then(Value::as_list).cloned().unwrap_or_default();
        let call = |function: &Value, arguments: &[Value]| {
            self.call(bench, pillar, &function.to_text(), arguments).unwrap_or_else(|problem| {
                tracing::warn!("Job {} failed: {problem}", self.jid);
                failed(format!("ERROR: {problem}"))
            })
        };
        let returned = match self.load.get("fun") {
            Some(Value::List(functions)) => {
                let no_arguments = List::new();
                let call = |(index, function)| {
                    let arguments = arguments.get(index).and_then(Value::as_list);
                    call(function, arguments.unwrap_or(&no_arguments))
                };
                let replies: Vec<_> = functions.iter().enumerate().map(call).collect();
                self.compound_return(functions, &replies, bench.config.flag("multifunc_ordered"))
            }
            Some(function) => self.single_return(call(function, &arguments)),
            None => self.failure("The job names no function"),
        };
        if !self.returners(&bench.config).is_empty() {
            match bench.context(self, "", pillar) {
                Ok(cx) => self.give_to_returners(&cx, &returned),
                Err(problem) => tracing::error!("No returner got job {}: {problem}", self.jid),
            }
        }
        returned
    }

    /// Fails unless each returner that the job asks for is one of the user's own modules.
    pub fn check_returners(&self, cx: &Context) -> Result<()> {
        names(self.load.get("ret")).iter().try_for_each(|name| returner(cx, name).map(drop))
    }

    /// One that fails is logged, and keeps the return from no other.
    pub fn give_to_returners(&self, cx: &Context, returned: &Map) {
        let mut returned = returned.clone();
        returned.insert("id", &cx.config().id);
        let options = ["ret_config", "ret_kwargs"];
        returned.extend(options.into_iter().filter_map(|key| Some((key, self.load.get(key)?))));
        let arguments = Arguments::new().arg(returned);
        for name in self.returners(cx.config()) {
            if let Err(problem) = returner(cx, &name).and_then(|found| found.call(cx, &arguments)) {
                tracing::error!("The returner `{name}` did not get job {}: {problem}", self.jid);
            }
        }
    }

    /// Those that the job asks for, and those of the `return` or `schedule_returner` setting.
    pub fn returners(&self, config: &Config) -> BTreeSet<String> {
        let setting = if self.is_scheduled() { "schedule_returner" } else { "return" };
        [self.load.get("ret"), config.raw.get(setting)].into_iter().flat_map(names).collect()
    }

    /// The return of a job that has no result of its own.
    pub(crate) fn failure(&self, reason: impl Into<String>) -> Map {
        self.single_return(failed(reason.into()))
    }

    pub fn single_return(&self, reply: Reply) -> Map {
        let retcode = retcode(&reply);
        let mut load =
            map! { "success" => retcode == 0, "return" => reply.value, "retcode" => retcode };
        load.extend(reply.outputter.map(|outputter| ("out", outputter)));
        self.addressed(load)
    }

    fn compound_return(&self, functions: &[Value], replies: &[Reply], as_lists: bool) -> Map {
        let each = |part: fn(&Reply) -> Value| -> Value {
            let parts = replies.iter().map(part);
            if as_lists {
                parts.collect::<List>().into()
            } else {
                functions.iter().zip(parts).collect::<Map>().into()
            }
        };
        self.addressed(map! {
            "return" => each(|reply| reply.value.clone()),
            "retcode" => each(|reply| retcode(reply).into()),
            "success" => each(|reply| (retcode(reply) == 0).into()),
        })
    }

    fn addressed(&self, mut load: Map) -> Map {
        load.extend(map! {
            "jid" => &self.jid,
            "fun" => self.load.get("fun").cloned().unwrap_or_else(|| "unknown".into()),
            "fun_args" => self.load.get("arg").cloned().unwrap_or_else(|| List::new().into()),
        });
        let echoed = ["user", "master_id", "metadata"];
        let of_schedule =
            ["schedule", "fun_args", "nocache"].into_iter().filter(|_| self.is_scheduled());
        let echoed = echoed.into_iter().chain(of_schedule);
        load.extend(echoed.filter_map(|key| Some((key, self.load.get(key)?))));
        load
    }

    fn call(
        &self,
        bench: &Workbench,
        pillar: Option<&Pillar>,
        function: &str,
        arguments: &[Value],
    ) -> Result<Reply> {
        self.refuse_unsupported()?;
        let is_barred = |get: &dyn Fn(&str) -> Option<Value>| blackout_bars(function, get);
        if is_barred(&|name| pillar?.data.get(name).cloned())
            || is_barred(&|name| bench.grains.get(name))
        {
            bail!(
                "this minion is in blackout; unset `minion_blackout` in its pillar or grains, and run saltutil.refresh_pillar"
            );
        }
        let cx = bench.context(self, function, pillar)?;
        // Nobody is there to see the refusal of a scheduled job.
        if !self.is_scheduled() {
            self.check_returners(&cx).explain(|| "the job did not run")?;
        }
        if let Err(unknown) = cx.registry().function(function) {
            return Ok(failed(unknown.to_string()));
        }
        let mut arguments = if self.is_scheduled() {
            let named = self.load.get("kwarg").and_then(Value::as_map).cloned().unwrap_or_default();
            Arguments { positional: arguments.to_vec(), named }
        } else {
            bind(arguments)
        };
        arguments.named.extend(self.details());
        cx.invoke(function, &arguments)
    }

    /// The `__pub_` arguments, by which a function learns about its job.
    pub fn details(&self) -> Map {
        let mut details: Map =
            self.load.iter().map(|(key, value)| (format!("__pub_{key}"), value)).collect();
        details.insert("__pub_pid", std::process::id());
        details
    }

    fn refuse_unsupported(&self) -> Result<()> {
        let given = |key| self.load.get(key).filter(|value| value.is_truthy());
        if given("module_executors").is_some_and(|names| *names != Value::from(vec!["direct_call"]))
        {
            bail!("the job did not run: Brine does not support `module_executors`");
        }
        Ok(())
    }
}

/// A list of names, or text with commas between them.
fn names(given: Option<&Value>) -> Vec<String> {
    let names: Vec<String> = match given {
        Some(Value::List(names)) => names.iter().map(ToString::to_string).collect(),
        Some(Value::Str(names)) => names.split(',').map(|name| name.trim().into()).collect(),
        _ => Vec::new(),
    };
    names.into_iter().filter(|name| !name.is_empty()).collect()
}

fn returner(cx: &Context, name: &str) -> Result<&'static Function> {
    if names(cx.config().raw.get("disable_returners")).iter().any(|disabled| disabled == name) {
        bail!("the returner `{name}` is in `disable_returners`");
    }
    cx.registry().plugin("returners", name, "returner")?.explain(|| {
        format!(
            "Brine has no built-in returners, and `{name}` is not a synced module of `_returners`"
        )
    })
}

/// A mapping whose `result` or `success` is false counts as a failure, whatever the function's own code.
pub fn retcode(reply: &Reply) -> i32 {
    let reports_failure = ["result", "success"]
        .iter()
        .any(|key| reply.value.get(*key).is_some_and(|flag| !flag.is_truthy()));
    if reply.retcode == 0 { reports_failure.into() } else { reply.retcode }
}

fn failed(reason: String) -> Reply {
    Reply::new(reason).with_retcode(FAILED).shown_by("nested")
}

fn blackout_bars(function: &str, get: &dyn Fn(&str) -> Option<Value>) -> bool {
    let is_allowed = || {
        let allowed = get("minion_blackout_whitelist");
        function == "saltutil.refresh_pillar"
            || allowed
                .as_ref()
                .and_then(Value::as_list)
                .is_some_and(|names| names.contains(&function.into()))
    };
    get("minion_blackout").is_some_and(|flag| flag.is_truthy()) && !is_allowed()
}

/// The sender has typed the arguments, so text stays text unless it is `name=value`.
fn bind(given: &[Value]) -> Arguments {
    let mut arguments = Arguments::new();
    for value in given {
        if value.as_str().is_some_and(|text| argument::split_keyword(text).is_none()) {
            arguments.positional.push(value.clone());
        } else {
            let (positional, named) = argument::parse_input([value.clone()], &[]);
            arguments.positional.extend(positional);
            arguments.named.extend(named);
        }
    }
    arguments
}
