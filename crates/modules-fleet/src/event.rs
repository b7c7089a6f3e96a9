//! Firing events, on the master's bus or on the minion's own.

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::JobDetails;

use crate::{daemon, master};

pub const MODULE: Module = Module {
    name: "event",
    doc: "Firing events, for reactors and other listeners.",
    functions: &[FIRE, FIRE_MASTER, SEND],
    states: &[SENT, WAIT],
};

/// Fires an event on this minion's own bus, or in an orchestration on the master's. False if the minion is not running.
#[function]
pub fn fire(
    cx: &Context,
    /// The event's content.
    data: Map,
    /// Its tag.
    tag: String,
) -> Result<bool> {
    if cx.config().is_master() {
        return cx.fleet()?.fire(&tag, data).map(|()| true);
    }
    daemon(cx)?.fire(&tag, data)
}

/// Fires an event on the master's bus. False if there is no master.
#[function]
pub fn fire_master(
    cx: &Context,
    /// The event's content.
    data: Value,
    /// Its tag.
    tag: String,
    /// Keys to put beside `data`.
    preload: Option<Map>,
) -> Result<bool> {
    if cx.config().is_master() {
        return fire(cx, data.parse().explain(|| "argument `data`")?, tag);
    }
    let Some(master) = master(cx) else {
        tracing::warn!("The event {tag} is not sent: there is no master");
        return Ok(false);
    };
    let mut event = map! { "tag" => tag, "data" => data, "pretag" => () };
    event.extend(preload.into_iter().flatten());
    master.tell_all("_minion_event", event).map(|()| true)
}

/// True for all of something, or a list of its keys.
#[derive(Default)]
enum Selection {
    #[default]
    Nothing,
    All,
    Keys(List),
}

impl FromValue for Selection {
    const EXPECTED: &'static str = "true, false or a list of keys";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(match value {
            Value::List(keys) if keys.is_empty() => Self::Nothing,
            Value::List(keys) => Self::Keys(keys.clone()),
            _ if value.parse()? => Self::All,
            _ => Self::Nothing,
        })
    }
}

impl Selection {
    fn of(&self, everything: impl FnOnce() -> Map) -> Option<Map> {
        let mut chosen = (!matches!(self, Self::Nothing)).then(everything)?;
        if let Self::Keys(keys) = self {
            chosen.retain(|key, _| keys.contains(key));
        }
        Some(chosen)
    }
}

#[derive(Args)]
pub struct Content {
    /// The event's content.
    data: Option<Map>,
    /// Keys to put beside the content.
    preload: Option<Map>,
    /// Adds the environment variables, or those listed.
    #[arg(default)]
    with_env: Selection,
    /// Adds the grains, or those listed.
    #[arg(default)]
    with_grains: Selection,
    /// Adds the pillar, or the keys listed.
    #[arg(default)]
    with_pillar: Selection,
    /// Adds the configured `saltenv` and `pillarenv`.
    with_env_opts: bool,
}

impl Content {
    fn send(self, cx: &Context, tag: String, further: Map) -> Result<bool> {
        let environment = || {
            let variables = cx.surroundings().environment;
            variables
                .iter()
                .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()))
                .collect()
        };
        let added = [
            ("environ", self.with_env.of(environment)),
            ("grains", self.with_grains.of(|| cx.grains().all())),
            ("pillar", self.with_pillar.of(|| cx.pillar().data.clone())),
        ];
        let mut data: Map =
            added.into_iter().filter_map(|(key, part)| Some((key, part?))).collect();
        if self.with_env_opts {
            let config = cx.config();
            data.extend(map! { "saltenv" => config.saltenv.as_ref(), "pillarenv" => config.pillarenv.as_ref() });
        }
        data.extend(further.into_iter().chain(self.data.into_iter().flatten()));
        match master(cx) {
            Some(_) => fire_master(cx, data.into(), tag, self.preload),
            None => fire(cx, data, tag),
        }
    }
}

/// Fires an event on the master's bus, or on a masterless machine on its own.
#[function]
pub fn send(
    cx: &Context,
    /// The event's tag.
    tag: String,
    #[arg(flatten)] content: Content,
    /// Further content.
    #[arg(extra)]
    mut kwargs: Map,
) -> Result<bool> {
    // Reactors read the job's id and function from these.
    let job = cx.session().services.get::<JobDetails>().filter(|_| !cx.is_nested_call());
    kwargs.extend(job.iter().flat_map(|job| job.0.clone()));
    content.send(cx, tag, kwargs)
}

#[derive(Args)]
pub struct Sending {
    /// The event's tag.
    name: String,
    #[arg(flatten)]
    content: Content,
    /// Whether the event shows as a change.
    #[arg(default = true)]
    show_changed: bool,
    /// Further content.
    #[arg(extra)]
    kwargs: Map,
}

/// Fires an event, each time that it runs.
#[state(name = "send", alias = "fire_master")]
pub fn sent(#[arg(flatten)] event: Sending) -> Plan {
    let Sending { name, content, show_changed, kwargs } = event;
    let changes = if show_changed {
        map! { "tag" => &name, "data" => content.data.as_ref() }
    } else {
        Map::new()
    };
    Plan::change("The event would be fired", changes.clone(), move |cx, outcome| {
        outcome.changes = changes;
        if content.send(cx, name, kwargs)? {
            outcome.say("Event fired");
        } else {
            outcome.fail("There is neither a master nor a running minion to hear the event");
        }
        Ok(())
    })
}

/// Fires an event only when a watched state has changed.
#[state(watch = SENT_FOR_WATCH)]
pub fn wait(#[arg(flatten)] _event: Sending) -> Plan {
    Plan::unchanged("")
}

/// Fires the event because a watched state has changed.
#[state(name = "mod_watch")]
fn sent_for_watch(#[arg(flatten)] event: Sending) -> Plan {
    sent(event)
}
