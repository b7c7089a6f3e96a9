//! Running runners and wheel functions, and leaving a trace of it.

use std::sync::Arc;

use brine_diagnostic::{Result, bail};
use brine_function::services::MasterCall;
use brine_function::{Arguments, Context, Reply, Session, Signature};
use brine_host::accounts;
use brine_names::{Jid, MinionId};
use brine_store::{Job, Return};
use brine_value::{List, Map, Value, map};
use brine_wire::bus::Event;

use crate::Client;

const MAX_DEPTH: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Runner,
    Wheel,
}

impl Client {
    /// The manuals of the functions whose names fit a glob.
    pub fn manuals(&self, kind: Kind, pattern: &str) -> Result<Map> {
        let describe =
            Context::new(self.session_without_grains()).registry().function("sys.doc")?;
        Ok(describe.call(&self.catalogue(kind), &Arguments::new().arg(pattern))?.value.parse()?)
    }

    /// Fails if there is no such runner.
    pub fn require_runner(&self, name: &str) -> Result<()> {
        self.signature(Kind::Runner, name).map(drop)
    }

    pub fn signature(&self, kind: Kind, name: &str) -> Result<&'static Signature> {
        Ok(&self.catalogue(kind).registry().function(name)?.signature)
    }

    /// A context whose functions are the runners, or the wheel functions.
    fn catalogue(&self, kind: Kind) -> Context {
        let registry = match kind {
            Kind::Runner => self.library.runners,
            Kind::Wheel => self.library.wheel,
        };
        Context::new(Session { registry, ..self.session_without_grains() })
    }

    fn session_without_grains(&self) -> Session {
        self.plug_into((self.library.session_for)(Arc::clone(&self.config), Arc::new(Map::new())))
    }

    /// The function's context has the minion functions, so that it can render templates and run states.
    pub(crate) fn run(&self, kind: Kind, call: &MasterCall) -> Result<Reply> {
        if self.depth >= MAX_DEPTH {
            bail!("{}: runners start each other more than {MAX_DEPTH} deep", call.function);
        }
        let function = self.catalogue(kind).registry().function(&call.function)?;
        let jid = call.jid.as_deref().map_or_else(|| Ok(Jid::generate()), Jid::new)?;
        let (prefix, tag) = match kind {
            Kind::Runner => ("runner", format!("salt/run/{jid}")),
            Kind::Wheel => ("wheel", format!("salt/wheel/{jid}")),
        };
        let user = call.user.clone().unwrap_or_else(own_user);
        let mut words = List::from(call.arguments.positional.clone());
        words.extend(Some(&call.arguments.named).filter(|named| !named.is_empty()));
        let mut record = map! {
            "fun" => format!("{prefix}.{}", call.function), "jid" => &jid, "user" => &user, "fun_args" => words,
        };
        self.announce(&format!("{tag}/new"), record.clone());

        let inner = Self { depth: self.depth + 1, ..self.clone() };
        let cx =
            Context::new(inner.plug_into((self.library.own_session)(Arc::clone(&self.config))?));
        let arguments = call.arguments.clone().named("__pub_jid", &jid).named("__pub_user", user);
        let reply = cx.invoke_as(&call.function, function, &arguments);
        record.extend(match &reply {
            Ok(reply) if is_worth_repeating(&call.function) => {
                map! { "return" => &reply.value, "success" => reply.retcode == 0 }
            }
            Ok(reply) => map! { "return" => (), "success" => reply.retcode == 0 },
            Err(problem) => {
                map! { "return" => problem.to_string(), "success" => false, "retcode" => 1 }
            }
        });
        let is_kept = kind == Kind::Runner
            && self.config.flag("job_cache")
            && self.config.raw.get("runner_returns").is_none_or(Value::is_truthy);
        if is_kept && let Err(problem) = self.keep(&jid, &record) {
            tracing::warn!("The result of {} is not stored: {problem}", call.function);
        }
        self.announce(&format!("{tag}/ret"), record);
        reply
    }

    /// Files the `record` of work on the master among the jobs. It has `fun`, `user` and `return`.
    pub fn keep(&self, jid: &Jid, record: &Map) -> Result<()> {
        let master = MinionId::new(&self.config.id)?;
        let load = map! { "jid" => jid, "fun" => record.get("fun"), "tgt" => &master, "user" => record.get("user") };
        let job = Job { jid: jid.clone(), load, expected: vec![master.clone()], is_open: false };
        let load = map! { "return" => Event::new("", record.clone()).data };
        let returned = Return { jid: jid.clone(), minion: master, load };
        self.store()?
            .write(|batch| batch.add_job(&job).and_then(|()| batch.add_return(&returned)).map(drop))
    }
}

/// Copies of the job store would make it feed on itself, and private keys and settings are for the asker alone.
pub fn is_worth_repeating(function: &str) -> bool {
    !["jobs.", "key.gen", "config.", "test.get_opts"]
        .iter()
        .any(|start| function.starts_with(start))
}

fn own_user() -> String {
    match crate::sudo_user() {
        Some(user) => format!("sudo_{user}"),
        None => accounts::current_user().map_or_else(|| "UNKNOWN".into(), |user| user.name.clone()),
    }
}
