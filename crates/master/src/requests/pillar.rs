//! Compiling one minion's pillar.

use std::sync::Arc;

use brine_diagnostic::Result;
use brine_function::services::{Pillar, PillarRequest};
use brine_function::{Args, Context};
use brine_value::{Map, Str, Value, map};

use crate::Master;
use crate::net::complain;
use crate::queues::Turn;
use crate::sessions::Request;

#[derive(Args)]
struct Wanted {
    /// The minion's grains.
    grains: Map,
    /// Its state environment.
    #[arg(alias = "env")]
    saltenv: Option<Str>,
    /// Its pillar environment.
    pillarenv: Option<Str>,
    /// Data from a command line.
    #[arg(default)]
    pillar_override: Map,
    /// An external pillar of the minion's choosing.
    ext: Option<Value>,
}

pub async fn answer(master: &Arc<Master>, request: &Arc<Request>, turn: Turn) -> Result<Value> {
    let id = request.session.id.clone();
    let mut wanted: Wanted = request.fields()?;
    wanted.grains.insert("id", &id);
    // What a minion has overridden, or what failed to compile, must not decide which jobs it is sent.
    let (grains, is_plain) = (wanted.grains.clone(), wanted.pillar_override.is_empty());

    let request = Arc::clone(request);
    let (reply, pillar) = master
        .offload_in_turn(turn, move |master| {
            let pillar = compile(master, &request, wanted)?;
            let data = Value::from(&pillar.data);
            let reply = if request.is_from_brine {
                request.seal(&data)?
            } else {
                master.identity.wrap_pillar(
                    data,
                    &request.session.public_key()?,
                    &request.nonce,
                    request.algorithms,
                )?
            };
            Ok((reply, (is_plain && pillar.errors.is_empty()).then_some(pillar.data)))
        })
        .await?;

    if master.settings.minion_data_cache {
        let key = id.clone();
        let stored = master.journal.write(move |batch| {
            batch.set_grains(&key, Some(&grains))?;
            pillar.as_ref().map_or(Ok(()), |pillar| batch.set_pillar(&key, Some(pillar)))
        });
        match stored.await {
            Err(problem) => {
                complain(format_args!("Cannot keep the grains and pillar of {id}: {problem}"))
            }
            Ok(()) if master.settings.minion_data_cache_events => {
                master.bus.fire(|| {
                    (format!("minion/refresh/{id}"), map! { "Minion data cache refresh" => &id })
                });
            }
            Ok(()) => {}
        }
    }
    Ok(reply)
}

fn compile(master: &Master, request: &Request, wanted: Wanted) -> Result<Pillar> {
    let refused = |reason: &str| {
        let problem = brine_diagnostic::Diagnostic::new(reason);
        Ok(Pillar { data: map! { "_errors" => vec![reason] }, errors: vec![problem] })
    };
    if wanted.ext.as_ref().is_some_and(Value::is_truthy) {
        return refused("The master does not let minions choose an external pillar");
    }
    // An environment's name can become part of a path, through `__env__` in the roots.
    if [&wanted.saltenv, &wanted.pillarenv]
        .into_iter()
        .flatten()
        .any(|name| !super::files::is_safe_environment(name))
    {
        return refused("The environment's name is not valid");
    }
    let config = Arc::new(master.config.on_behalf_of(&request.session.id));
    let cx = Context::new(master.library.session(config, Arc::new(wanted.grains)));
    let mut pillar = cx.compile_pillar(&PillarRequest {
        saltenv: wanted.saltenv,
        pillarenv: wanted.pillarenv,
        overrides: wanted.pillar_override,
    });
    // An error may describe files that hold other minions' secrets. It is in the master's log.
    if !pillar.errors.is_empty()
        && master.config.raw.get("pillar_safe_render_error").is_none_or(Value::is_truthy)
    {
        let vague = |problem: &brine_diagnostic::Diagnostic| match problem.location() {
            Some(place) => {
                format!("The pillar failed to compile at {place}; the master's log says why")
            }
            None => "The pillar failed to compile; the master's log says why".into(),
        };
        pillar.data.insert("_errors", pillar.errors.iter().map(vague).collect::<Vec<_>>());
    }
    Ok(pillar)
}
