//! One call of a request: a client, a function, and their fields.

mod on_master;
mod on_minions;

use std::net::IpAddr;

use brine_client::Kind;
use brine_function::Arguments;
use brine_function::services::FleetJob;
use brine_value::{Map, OneOrMany, Value, choice};

use crate::Api;
use crate::auth::User;
use crate::http::{Answer, Failure};

/// These reach no function, event or log.
const CREDENTIALS: [&str; 5] = ["eauth", "password", "token", "token_expire", "username"];

choice! {
    pub enum ClientKind {
        Local = "local",
        LocalAsync = "local_async",
        LocalBatch = "local_batch",
        LocalSubset = "local_subset",
        Runner = "runner",
        RunnerAsync = "runner_async",
        Wheel = "wheel",
        WheelAsync = "wheel_async",
    }
}

impl ClientKind {
    pub fn names() -> Vec<&'static str> {
        use ClientKind::*;
        [Local, LocalAsync, LocalBatch, LocalSubset, Runner, RunnerAsync, Wheel, WheelAsync]
            .map(Self::as_str)
            .into()
    }

    fn of(api: &Api, call: &Map) -> Answer<Self> {
        let kind: Self = call.get("client").unwrap_or(&Value::Null).parse().map_err(|_| {
            Failure::bad_request(format!("`client` must be one of {}", Self::names().join(", ")))
        })?;
        let enabled: OneOrMany<String> =
            api.config.setting("netapi_enable_clients")?.unwrap_or_default();
        if !enabled.iter().any(|name| name == kind.as_str()) {
            return Err(Failure::bad_request(format!(
                "the client `{kind}` is not in `netapi_enable_clients`"
            )));
        }
        Ok(kind)
    }
}

/// Gives one result, or for a batch one for each minion.
pub fn run(api: &Api, user: &User, mut call: Map) -> Answer<Vec<Value>> {
    api.require_master()?;
    let kind = ClientKind::of(api, &call)?;
    call.retain(|name, _| name != "client" && !CREDENTIALS.iter().any(|secret| name == secret));
    let result = match kind {
        ClientKind::Local => on_minions::gather(api, user, &call),
        ClientKind::LocalAsync => on_minions::start(api, user, &call),
        ClientKind::LocalBatch => return on_minions::gather_in_batches(api, user, call),
        ClientKind::LocalSubset => on_minions::gather_from_some(api, user, call),
        ClientKind::Runner => on_master::runner(api, user, call),
        ClientKind::RunnerAsync => on_master::start(api, user, Kind::Runner, call),
        ClientKind::Wheel => on_master::wheel(api, user, call),
        ClientKind::WheelAsync => on_master::start(api, user, Kind::Wheel, call),
    };
    Ok(vec![result?])
}

/// For a call that holds a token or a password itself.
pub fn run_with_credentials(api: &Api, address: IpAddr, call: Map) -> Answer<Vec<Value>> {
    ClientKind::of(api, &call)?;
    let user = match call.get("token") {
        Some(token) => api.gate.holder_of(&token.to_text())?,
        None => api.check_password(&call, address)?,
    };
    run(api, &user, call)
}

/// Salt's `arg` list, with the named arguments last. Job ids stay text, since no message can hold such a number.
fn published_form(positional: Vec<Value>, named: Map) -> Value {
    let keep_text = |word: Value| match word {
        Value::BigInt(number) => number.to_string().into(),
        word => word,
    };
    FleetJob::published_form(Arguments {
        positional: positional.into_iter().map(keep_text).collect(),
        named,
    })
}

fn warn_of_unused<'a>(function: &str, names: impl Iterator<Item = &'a Value>) {
    for name in names {
        tracing::warn!("A call of {function:?} has the field {}, which nothing takes", name.repr());
    }
}
