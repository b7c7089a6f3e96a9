//! The `runner` and `wheel` clients. Each call runs on a thread of this process, and outlives its request.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use brine_client::Kind;
use brine_diagnostic::{Diagnostic, Result, error};
use brine_formats::argument;
use brine_function::services::{Fleet, MasterCall};
use brine_function::{Args, Arguments, Reply};
use brine_names::Jid;
use brine_value::{List, Map, OneOrMany, Value, map};
use brine_wire::bus::Event;
use hyper::StatusCode;

use super::{published_form, warn_of_unused};
use crate::auth::User;
use crate::http::{Answer, Failure};
use crate::{Api, STACK_BYTES};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Args)]
struct Fields {
    /// The function.
    fun: String,
    /// Its arguments.
    arg: OneOrMany<Value>,
    /// Its named arguments.
    kwarg: Option<Map>,
    /// Whether a runner's result comes inside its event.
    full_return: bool,
    /// More named arguments.
    #[arg(extra)]
    others: Map,
}

struct Running {
    kind: Kind,
    jid: Jid,
    call: MasterCall,
    full_return: bool,
    reply: Receiver<Result<Reply>>,
}

pub fn runner(api: &Api, user: &User, mut call: Map) -> Answer<Value> {
    let timeout = call.remove("timeout").unwrap_or_default().parse();
    let timeout =
        timeout.map_err(|problem| Failure::bad_request(format!("`timeout`: {problem}")))?;
    let running = Running::start(api, user, Kind::Runner, &call)?;
    let mut record = running.finish(api, timeout)?;
    if !running.full_return {
        return Ok(record.remove("return").unwrap_or_default());
    }
    let Arguments { positional, named } = &running.call.arguments;
    let mut words = List::from(positional.clone());
    words.extend(Some(named).filter(|named| !named.is_empty()));
    record.insert("fun_args", words);
    let Event { tag, data } = Event::new(format!("{}/ret", running.tag()), record);
    Ok(map! { "data" => data, "tag" => tag }.into())
}

pub fn wheel(api: &Api, user: &User, call: Map) -> Answer<Value> {
    let running = Running::start(api, user, Kind::Wheel, &call)?;
    let mut record = running.finish(api, None)?;
    record.insert("tag", running.tag());
    Ok(map! { "tag" => running.tag(), "data" => record }.into())
}

pub fn start(api: &Api, user: &User, kind: Kind, call: Map) -> Answer<Value> {
    let running = Running::start(api, user, kind, &call)?;
    Ok(map! { "tag" => running.tag(), "jid" => &running.jid }.into())
}

impl Running {
    fn start(api: &Api, user: &User, kind: Kind, call: &Map) -> Answer<Self> {
        let fields = Fields::from_map(call).map_err(Failure::bad_request)?;
        let (function, full_return) = (fields.fun.clone(), fields.full_return);
        let arguments = permitted_arguments(api, user, kind, fields)?;
        let jid = Jid::generate();
        let call = MasterCall {
            function,
            arguments,
            jid: Some(jid.to_string()),
            user: Some(user.name.clone()),
        };

        let place = Arc::clone(&api.running_calls).try_acquire_owned().map_err(|_| {
            Failure::unavailable("as many runners as `thread_pool` allows are running")
        })?;
        let (client, own_call, (sender, reply)) =
            (api.client.clone(), call.clone(), mpsc::channel());
        let work = move || {
            let reply = match kind {
                Kind::Runner => client.run_runner(&own_call),
                Kind::Wheel => client.run_wheel(&own_call),
            };
            drop(place);
            // No one waits for a call in the background.
            let _ = sender.send(reply);
        };
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(work)
            .map_err(Diagnostic::from)?;
        Ok(Self { kind, jid, call, full_return, reply })
    }

    fn tag(&self) -> String {
        match self.kind {
            Kind::Runner => format!("salt/run/{}", self.jid),
            Kind::Wheel => format!("salt/wheel/{}", self.jid),
        }
    }

    /// A function that fails is still an answer, with `success` false.
    fn finish(&self, api: &Api, timeout: Option<Duration>) -> Answer<Map> {
        let timeout = timeout.or(api.config.setting("rest_timeout")?).unwrap_or(DEFAULT_TIMEOUT);
        let (client, function) = (kind_name(self.kind), &self.call.function);
        let mut record = map! { "fun" => format!("{client}.{function}"), "jid" => &self.jid, "user" => self.call.user.as_ref() };
        record.extend(match self.reply.recv_timeout(timeout) {
            Ok(Ok(reply)) => map! { "return" => reply.value, "success" => reply.retcode == 0 },
            Ok(Err(problem)) => {
                // Scripts look for Salt's opening words.
                let text = format!("Exception occurred in {client} {function}: {problem}");
                map! { "return" => text, "success" => false, "retcode" => 1 }
            }
            Err(RecvTimeoutError::Timeout) => {
                let message = format!("{function} is still running, as job {}", self.jid);
                return Err(Failure::new(StatusCode::GATEWAY_TIMEOUT, message));
            }
            Err(RecvTimeoutError::Disconnected) => return Err(error!("{function} crashed").into()),
        });
        Ok(record)
    }
}

/// The permission is checked on the same reading of the arguments that the function gets.
fn permitted_arguments(api: &Api, user: &User, kind: Kind, fields: Fields) -> Answer<Arguments> {
    let Fields { fun, arg, kwarg, others, .. } = fields;
    let signature = api.client.signature(kind, &fun);
    let (known, unused): (Vec<_>, Vec<_>) = others.into_iter().partition(|(name, _)| {
        signature.as_ref().is_ok_and(|signature| signature.knows(&name.to_text()))
    });
    let mut named = kwarg.unwrap_or_default();
    named.extend(known);
    let words: Vec<Value> = published_form(arg.0, named).parse().map_err(Diagnostic::from)?;
    user.require_permission(kind, &fun, &words)
        .inspect_err(|problem| tracing::warn!("{problem}"))
        .map_err(Failure::unauthorized)?;
    signature.map_err(Failure::bad_request)?;
    warn_of_unused(&fun, unused.iter().map(|(name, _)| name));
    let (positional, mut named) = argument::parse_input(words, &[]);
    // Such names are for Brine's own callers.
    named.retain(|name, _| !name.to_text().starts_with("__"));
    Ok(Arguments { positional, named })
}

fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Runner => "runner",
        Kind::Wheel => "wheel",
    }
}
