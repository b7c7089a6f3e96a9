//! What a service does when a state that it watches has changed.

use brine_function::prelude::*;

use crate::provider::{Kind, Verb, kind, provider};
use crate::states::Service;

choice! {
    pub enum Watcher { Running = "running", Dead = "dead" }
}

/// Does now what `service.running` or `service.dead` does when a watched state has changed.
#[state]
pub fn mod_watch(
    cx: &Context,
    #[arg(flatten)] service: Service,
    /// Which of the two states to act as.
    #[arg(keyword)]
    sfun: Watcher,
) -> Result<Plan> {
    match sfun {
        Watcher::Running => refresh(cx, service),
        Watcher::Dead => keep_stopped(cx, service),
    }
}

/// Restarts or reloads the service, or starts it if it is not running.
#[state(name = "mod_watch")]
pub fn refresh(cx: &Context, #[arg(flatten)] service: Service) -> Result<Plan> {
    let verb = match (service.is_running(cx)?, service.reload, service.force) {
        (false, ..) => Verb::Start,
        (true, false, _) => Verb::Restart,
        (true, true, false) => Verb::Reload,
        (true, true, true) => Verb::ForceReload,
    };
    Ok(plan(service, verb))
}

/// Stops the service if the change has started it.
#[state(name = "mod_watch")]
pub fn keep_stopped(cx: &Context, #[arg(flatten)] service: Service) -> Result<Plan> {
    if service.is_running(cx)? {
        return Ok(plan(service, Verb::Stop));
    }
    Ok(Plan::unchanged(format!("The service {} is stopped already", service.name)))
}

/// Fails as Salt does, since whoever wrote `watch` here expects a restart that will not happen.
#[state(name = "mod_watch")]
pub fn nothing_to_watch() -> Plan {
    Plan::failed("Only service.running and service.dead can react to `watch`")
}

fn plan(service: Service, verb: Verb) -> Plan {
    let comment = format!("The service {} would {}", service.name, verb.as_str());
    Plan::change(comment, Map::new(), move |cx, outcome| {
        let (provider, name) = (provider(cx)?, &service.name);
        if matches!(verb, Verb::Restart | Verb::ForceReload) {
            cx.check_before_restart(name)?;
        }
        if verb == Verb::Start && kind(cx)? != Kind::Runit {
            // Clears what a crashed service left behind, and may well fail if there is nothing.
            _ = provider.control(Verb::Stop, name, &service.manner)?;
        }
        let done = provider.control(verb, name, &service.manner)?.report(outcome);
        service.let_it_settle();
        outcome.changes.insert(name, done);
        if done {
            outcome.say(format!("Told the service {name} to {}", verb.as_str()));
        }
        Ok(())
    })
}
