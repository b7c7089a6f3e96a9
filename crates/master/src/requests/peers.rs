//! What minions may ask of the rest of the fleet, and of the master itself.

use std::sync::Arc;
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_formats::argument;
use brine_function::{Args, Arguments};
use brine_names::Jid;
use brine_store::Standing;
use brine_value::{List, Map, OneOrMany, Value, map};
use brine_wire::control::{Job, Update, Wait};

use crate::jobs::{Asker, Follower, Planned};
use crate::net::complain;
use crate::sessions::Request;
use crate::{Master, admission};

#[derive(Args)]
struct Wanted {
    /// The function, or several with commas between.
    fun: String,
    /// Its arguments, as typed.
    #[arg(default)]
    arg: List,
    /// Named arguments that stay text.
    no_parse: OneOrMany<String>,
    /// How long to wait.
    #[arg(default = Duration::from_secs(5))]
    tmo: Duration,
    /// `full` for whole returns.
    #[arg(default)]
    form: String,
    /// Returners for the targeted minions to use.
    #[arg(default = "")]
    ret: Value,
}

pub async fn publish(master: &Arc<Master>, request: &Request) -> Result<Value> {
    let Some(planned) = plan(master, request).await? else { return Ok(Map::new().into()) };
    master.publish(&planned).await?;
    Ok(map! { "jid" => planned.jid, "minions" => planned.minions }.into())
}

pub async fn publish_and_wait(master: &Arc<Master>, request: &Request) -> Result<Value> {
    let Wanted { tmo, form, .. } = request.fields()?;
    let mut results = Map::new();
    let Some(planned) = plan(master, request).await? else { return Ok(results.into()) };
    let mut follower = Follower::publish(
        master,
        &planned,
        Wait { timeout: tmo, gather_job_timeout: tmo, progress: false },
    )
    .await?;
    while let Some(update) = follower.next().await? {
        if let Update::Returned(minion, load) = update {
            results.insert(
                minion,
                if form == "full" {
                    as_published(&load).into()
                } else {
                    load.get("return").cloned().unwrap_or_default()
                },
            );
        }
    }
    Ok(results.into())
}

/// `None` if it is refused or matches no one, which minions are told by an empty reply.
async fn plan(master: &Arc<Master>, request: &Request) -> Result<Option<Planned>> {
    let (asker, wanted) = (request.session.id.clone(), request.fields::<Wanted>()?);
    let (function, arguments) = if wanted.fun.contains(',') {
        let words = |arguments: &Value| {
            Value::from(arguments.to_text().split_whitespace().collect::<List>())
        };
        (
            wanted.fun.split(',').collect::<List>().into(),
            wanted.arg.iter().map(words).collect::<List>(),
        )
    } else {
        let (mut positional, mut named) = argument::parse_input(wanted.arg, &wanted.no_parse);
        if !named.is_empty() {
            named.insert("__kwarg__", true);
            positional.push(named.into());
        }
        (wanted.fun.into(), positional.into())
    };
    let target = super::mine::target(&request.load, "tgt", "tgt_type")?;
    let job = Job {
        target,
        function,
        arguments: arguments.into(),
        jid: None,
        options: map! { "ret" => wanted.ret },
        sudo_user: None,
    };
    let planned =
        master.offload(move |master| Ok(master.plan(&job, &Asker::Minion(asker)))).await?;
    let planned = planned.inspect_err(|refusal| {
        complain(format_args!("Refused a publish from {}: {refusal}", request.session.id))
    });
    Ok(planned.ok().filter(|planned| !planned.minions.is_empty()))
}

/// A minion sees the returns only of jobs that it published.
pub fn returns(master: &Master, request: &Request) -> Result<Value> {
    let jid: Jid = request.load.get("jid").explain(|| "it names no job")?.parse()?;
    let is_its_own = master
        .store
        .job(&jid)?
        .is_some_and(|job| job.load.get_str("id") == Some(&request.session.id));
    let returns = if is_its_own { master.store.returns(&jid)? } else { Vec::new() };
    Ok(returns
        .iter()
        .map(|returned| (&returned.minion, as_published(&returned.load)))
        .collect::<Map>()
        .into())
}

fn as_published(load: &Map) -> Map {
    let mut published = map! { "ret" => load.get("return") };
    published.extend(load.get("out").map(|outputter| ("out", outputter)));
    published
}

pub async fn run_runner(master: &Arc<Master>, request: &Request) -> Result<Value> {
    let (asker, Wanted { fun, arg, no_parse, .. }) = (&request.session.id, request.fields()?);
    if !master.settings.peer_run.lets_minion_use(asker, &fun) {
        complain(format_args!("Refused the runner {fun} to {asker}: `peer_run` does not allow it"));
        return Ok(Map::new().into());
    }
    let (positional, named) = argument::parse_input(arg, &no_parse);
    let _turn = master.peer_runners.acquire().await?;
    let ran = master
        .offload(move |master| master.library.run_runner(&fun, &Arguments { positional, named }))
        .await;
    Ok(ran.unwrap_or_else(|problem| problem.to_string().into()))
}

pub fn revoke_own_key(master: &Master, request: &Request) -> Result<Value> {
    let id = &request.session.id;
    if master.settings.allow_minion_key_revoke {
        let cachedir = &master.config.cachedir;
        if request.load.get("preserve_minion_cache").is_some_and(Value::is_truthy)
            || master.config.flag("preserve_minion_cache")
        {
            master.keys.remove(Standing::Accepted, id)?;
            master.keys.rotate_publish_key(cachedir)?;
        } else {
            admission::evict(id, &master.keys, &master.store, cachedir)?;
        }
        master
            .bus
            .fire(|| ("salt/key".into(), map! { "result" => true, "act" => "delete", "id" => id }));
    }
    Ok(master.settings.allow_minion_key_revoke.into())
}
