//! The states that say whether a service runs, and whether it starts at boot.

use std::thread;
use std::time::Duration;

use brine_function::prelude::*;

use crate::provider::systemd::Systemd;
use crate::provider::{Kind, Manner, Verb, is_offline, is_running, kind, provider};
use crate::watch::{KEEP_STOPPED, NOTHING_TO_WATCH, REFRESH};

#[derive(Args)]
pub struct Service {
    /// The service.
    pub name: String,
    /// Whether it also starts at boot; by default that is left alone.
    enable: Option<Switch>,
    /// Except with systemd, a pattern to look for in the process list instead of asking the init system.
    sig: Option<String>,
    /// Seconds to wait after starting or stopping it.
    init_delay: Option<Duration>,
    /// Reloads it instead of restarting it when a watched state has changed.
    pub reload: bool,
    /// With `reload`, restarts a service that cannot reload.
    pub force: bool,
    /// Has no effect, since a restart is always a full one.
    #[arg(name = "full_restart")]
    _full_restart: bool,
    /// A mistake for `enable`, which is refused.
    enabled: Option<Value>,
    /// The init system to use instead of the machine's.
    #[arg(name = "provider")]
    _provider: Option<Value>,
    #[arg(flatten)]
    pub manner: Manner,
}

/// Makes sure that a service is running; restarts or reloads it when a watched state has changed.
#[state(watch = REFRESH, unsupported = "beacon")]
pub fn running(cx: &Context, #[arg(flatten)] service: Service) -> Result<Plan> {
    plan_activity(cx, service, Verb::Start)
}

/// Makes sure that a service is not running.
#[state(watch = KEEP_STOPPED, unsupported = "beacon")]
pub fn dead(cx: &Context, #[arg(flatten)] service: Service) -> Result<Plan> {
    plan_activity(cx, service, Verb::Stop)
}

/// Makes sure that a service starts at boot, and leaves it running or not.
#[state(watch = NOTHING_TO_WATCH)]
pub fn enabled(cx: &Context, #[arg(flatten)] service: Service) -> Result<Plan> {
    if !provider(cx)?.exists(&service.name)? {
        return Ok(plan_for_missing(service.name, Verdict::Failed));
    }
    plan_boot(cx, service, true)
}

/// Makes sure that a service does not start at boot, and leaves it running or not.
#[state(watch = NOTHING_TO_WATCH)]
pub fn disabled(cx: &Context, #[arg(flatten)] service: Service) -> Result<Plan> {
    if !provider(cx)?.exists(&service.name)? {
        return Ok(Plan::unchanged(format!("There is no service {}", service.name)));
    }
    plan_boot(cx, service, false)
}

fn plan_activity(cx: &Context, service: Service, verb: Verb) -> Result<Plan> {
    if service.enabled.is_some() {
        bail!("there is no argument `enabled`; did you mean `enable`?");
    }
    let (provider, name, should_run) = (provider(cx)?, &service.name, verb == Verb::Start);
    if is_offline(cx)? {
        return Ok(Plan::unchanged("systemd has not booted this machine, so no service can run"));
    }
    if !provider.exists(name)? {
        let verdict = if should_run { Verdict::Failed } else { Verdict::Succeeded };
        return Ok(plan_for_missing(service.name, verdict));
    }
    let enable = service.enable.map(|switch| switch.0);
    if service.is_running(cx)? != should_run {
        let comment = format!("The service {name} would {}", verb.as_str());
        return Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
            service.switch(cx, verb, outcome)?;
            enable.map_or(Ok(()), |enable| service.set_boot(cx, enable, outcome))
        }));
    }
    let settled =
        format!("The service {name} is {} already", if should_run { "running" } else { "stopped" });
    let is_masked = should_run
        && kind(cx)? == Kind::Systemd
        && !Systemd { cx }.masks_to_lift(name, &service.manner).is_empty();
    let boot = match enable {
        Some(enable) if provider.is_enabled(name, &service.manner)? != enable => Some(enable),
        _ => None,
    };
    let prediction = match boot {
        Some(enable) => Outcome::new(Verdict::Pending, boot_prediction(name, enable)),
        None if is_masked => {
            Outcome::new(Verdict::Succeeded, format!("{settled}, and would be unmasked"))
        }
        None => return Ok(Plan::unchanged(settled)),
    };
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        outcome.say(settled);
        if is_masked {
            Systemd { cx }.lift_masks(&service.name, &service.manner)?;
            outcome.say("Unmasked it");
        }
        boot.map_or(Ok(()), |enable| service.set_boot(cx, enable, outcome))
    }))
}

/// In a dry run, an earlier state may only have predicted the service.
fn plan_for_missing(name: String, verdict: Verdict) -> Plan {
    let comment = format!("There is no service {name} yet; an earlier state may add it");
    Plan::change(comment, Map::new(), move |_, outcome| {
        *outcome = Outcome::new(verdict, format!("There is no service {name}"));
        Ok(())
    })
}

fn plan_boot(cx: &Context, service: Service, enable: bool) -> Result<Plan> {
    let name = &service.name;
    if provider(cx)?.is_enabled(name, &service.manner)? == enable {
        return Ok(Plan::unchanged(format!("The service {name} is {} already", boot_word(enable))));
    }
    Ok(Plan::change(boot_prediction(name, enable), Map::new(), move |cx, outcome| {
        service.set_boot(cx, enable, outcome)
    }))
}

fn boot_prediction(name: &str, enable: bool) -> String {
    format!("The service {name} would be {}", boot_word(enable))
}

fn boot_word(enable: bool) -> &'static str {
    if enable { "enabled" } else { "disabled" }
}

impl Service {
    pub fn is_running(&self, cx: &Context) -> Result<bool> {
        is_running(cx, &self.name, self.sig.as_deref())
    }

    pub fn let_it_settle(&self) {
        thread::sleep(self.init_delay.unwrap_or_default());
    }

    /// Starts or stops it, and checks that it did.
    fn switch(&self, cx: &Context, verb: Verb, outcome: &mut Outcome) -> Result<()> {
        let name = &self.name;
        if !provider(cx)?.control(verb, name, &self.manner)?.report(outcome) {
            return Ok(());
        }
        self.let_it_settle();
        let is_running = self.is_running(cx)?;
        if is_running == (verb == Verb::Start) {
            outcome.changes.insert(name, is_running);
            outcome.say(format!(
                "{} the service {name}",
                if is_running { "Started" } else { "Stopped" }
            ));
        } else {
            let state = if is_running { "still running" } else { "not running" };
            outcome
                .fail(format!("The service {name} was told to {}, but is {state}", verb.as_str()));
        }
        Ok(())
    }

    fn set_boot(&self, cx: &Context, enable: bool, outcome: &mut Outcome) -> Result<()> {
        let (provider, name, manner) = (provider(cx)?, &self.name, &self.manner);
        if provider.is_enabled(name, manner)? == enable {
            return Ok(());
        }
        let attempt =
            if enable { provider.enable(name, manner) } else { provider.disable(name, manner) };
        if !attempt?.report(outcome) {
            return Ok(());
        }
        if provider.is_enabled(name, manner)? == enable {
            // As in Salt, this is true for disabling too, and replaces the false of a stop.
            outcome.changes.insert(name, true);
            outcome.say(format!("The service {name} is now {}", boot_word(enable)));
        } else {
            outcome.say(format!(
                "The service {name} is of a kind that cannot be {}",
                boot_word(enable)
            ));
        }
        Ok(())
    }
}

/// A flag for which the text `False`, which templates often leave, is false.
#[derive(Clone, Copy)]
struct Switch(bool);

impl FromValue for Switch {
    const EXPECTED: &'static str = "a boolean";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(Self(match value.as_str() {
            Some(text) => {
                text.eq_ignore_ascii_case("true")
                    || text.parse::<f64>().is_ok_and(|number| number > 0.0)
            }
            None => value.is_truthy(),
        }))
    }
}
