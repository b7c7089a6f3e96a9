//! The `local` clients. The master checks the user's permissions, since it knows whom a target reaches.

use std::time::Duration;

use brine_client::{Client, is_refusal};
use brine_diagnostic::Diagnostic;
use brine_function::services::{
    Absent, BatchSize, Batching, Fleet, FleetJob, FleetTarget, Gathered, JobUpdate, MinionReturn,
};
use brine_function::{Args, Arguments};
use brine_value::{Map, OneOrMany, Value, map};

use super::{published_form, warn_of_unused};
use crate::Api;
use crate::auth::User;
use crate::http::{Answer, Failure};

/// Passed on to the minions.
const OPTIONS: [&str; 4] = ["metadata", "ret", "ret_config", "ret_kwargs"];
/// Naming a `jid` would let a user hear the returns of another's job.
const UNSUPPORTED: [&str; 4] = ["executor_opts", "jid", "module_executors", "raw"];

#[derive(Args)]
struct Fields {
    /// The minions.
    tgt: Value,
    /// The kind of target.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
    /// What separates the keys of a grain or pillar target.
    delimiter: Option<String>,
    /// A function, or a list of them.
    fun: Value,
    /// Its arguments.
    arg: OneOrMany<Value>,
    /// Its named arguments.
    kwarg: Option<Map>,
    /// How long a minion may be silent.
    #[arg(alias = "t")]
    timeout: Option<Duration>,
    /// How long a Salt minion has to say that it is working.
    gather_job_timeout: Option<Duration>,
    /// Whether each result comes as `ret`, with its `retcode` and `jid`.
    full_return: bool,
    /// Whether a minion that does not return gets a sentence, rather than false.
    #[arg(default = true)]
    expect_minions: bool,
    /// The rest.
    #[arg(extra)]
    others: Map,
}

#[derive(Args)]
struct BatchFields {
    /// How many minions work at once.
    #[arg(default = BatchSize::Percent(10.0))]
    batch: BatchSize,
    /// How long a place stays empty.
    #[arg(default)]
    batch_wait: Duration,
    /// Whether a failure stops the rest.
    failhard: Option<bool>,
    /// The job itself.
    #[arg(extra)]
    job: Map,
}

#[derive(Args)]
struct SubsetFields {
    /// How many minions get the job.
    #[arg(default = 3, alias = "sub")]
    subset: usize,
    /// The job itself.
    #[arg(extra)]
    job: Map,
}

struct Prepared {
    client: Client,
    job: FleetJob,
    full_return: bool,
    expect_minions: bool,
}

pub fn gather(api: &Api, user: &User, call: &Map) -> Answer<Value> {
    prepare(api, user, call)?.gather(api)
}

pub fn gather_from_some(api: &Api, user: &User, call: Map) -> Answer<Value> {
    let fields = SubsetFields::from_map(&call).map_err(Failure::bad_request)?;
    let mut prepared = prepare(api, user, &fields.job)?;
    prepared.job.subset = Some(fields.subset);
    prepared.gather(api)
}

pub fn start(api: &Api, user: &User, call: &Map) -> Answer<Value> {
    let Prepared { client, job, .. } = prepare(api, user, call)?;
    let published = client.publish(&job).map_err(|problem| failure(api, problem))?;
    let started = published.jid.map(|jid| map! { "jid" => jid, "minions" => published.minions });
    Ok(started.unwrap_or_default().into())
}

/// In the order of finishing.
pub fn gather_in_batches(api: &Api, user: &User, call: Map) -> Answer<Vec<Value>> {
    let fields = BatchFields::from_map(&call).map_err(Failure::bad_request)?;
    let Prepared { client, mut job, .. } = prepare(api, user, &fields.job)?;
    let failhard = fields.failhard.unwrap_or_else(|| api.config.flag("failhard"));
    job.batch = Some(Batching { size: fields.batch, wait: fields.batch_wait, failhard });
    let mut results = Vec::new();
    let mut hear = |update| match update {
        JobUpdate::Returned(minion, returned) => {
            results.push(map! { minion => returned.value }.into())
        }
        JobUpdate::Absent(minion, absent) if absent.was_sent => {
            results.push(map! { minion => Map::new() }.into())
        }
        _ => {}
    };
    client.follow(&job, &mut hear).map_err(|problem| failure(api, problem))?;
    Ok(results)
}

fn prepare(api: &Api, user: &User, call: &Map) -> Answer<Prepared> {
    let Fields {
        tgt,
        tgt_type,
        delimiter,
        fun,
        arg,
        kwarg,
        timeout,
        gather_job_timeout,
        full_return,
        expect_minions,
        others,
    } = Fields::from_map(call).map_err(Failure::bad_request)?;
    if let Some(name) =
        UNSUPPORTED.iter().find(|name| others.get(**name).is_some_and(Value::is_truthy))
    {
        return Err(Failure::bad_request(format!(
            "Brine does not support the field `{name}` for minions' jobs"
        )));
    }
    let others =
        others.into_iter().filter(|(name, _)| !UNSUPPORTED.iter().any(|other| name == other));
    let (options, unused): (Vec<_>, Vec<_>) =
        others.partition(|(name, _)| OPTIONS.iter().any(|option| name == option));
    warn_of_unused(&fun.to_text(), unused.iter().map(|(name, _)| name));
    let target = FleetTarget { expression: tgt, kind: tgt_type, delimiter };
    let job = FleetJob {
        function: fun,
        arguments: published_form(arg.0, kwarg.unwrap_or_default()),
        options: options.into_iter().collect(),
        timeout,
        gather_job_timeout,
        ..FleetJob::new(target, "", Arguments::new())
    };
    Ok(Prepared { client: api.client.acting_for(user.login()), job, full_return, expect_minions })
}

impl Prepared {
    fn gather(self, api: &Api) -> Answer<Value> {
        let Gathered { published, returns, absent } =
            self.client.gather(&self.job).map_err(|problem| failure(api, problem))?;
        let result = |MinionReturn { value, retcode, outputter }| {
            if !self.full_return {
                return value;
            }
            let mut full =
                map! { "ret" => value, "retcode" => retcode, "jid" => published.jid.as_ref() };
            full.extend(outputter.map(|outputter| ("out", outputter)));
            full.into()
        };
        let absent = absent.into_iter().map(|(minion, absent)| match self.expect_minions {
            true => (minion, result(no_return(&absent))),
            false => (minion, false.into()),
        });
        let returns = returns.into_iter().map(|(minion, returned)| (minion, result(returned)));
        Ok(returns.chain(absent).collect::<Map>().into())
    }
}

/// Clients look for Salt's first line.
fn no_return(absent: &Absent) -> MinionReturn {
    let cause = if absent.was_sent { "No response" } else { "Not connected" };
    let value = format!("Minion did not return. [{cause}]").into();
    MinionReturn { value, retcode: 1, outputter: Some("no_return".into()) }
}

fn failure(api: &Api, problem: Diagnostic) -> Failure {
    if is_refusal(&problem) {
        Failure::unauthorized(problem)
    } else if api.client.is_master_running() {
        Failure::bad_request(problem)
    } else {
        Failure::unavailable(problem)
    }
}
