//! The functions and states that only systemd has.

use std::path::PathBuf;

use brine_function::prelude::*;

use crate::functions::Root;
use crate::provider::systemd::{Systemd, unit_name};
use crate::provider::{Manner, Provider};
use crate::watch::NOTHING_TO_WATCH;

#[derive(Args)]
pub struct Mask {
    /// The service.
    name: String,
    /// Means the mask that lasts only until the next boot.
    runtime: bool,
}

/// Makes sure that a service is masked, so that nothing can start it.
#[state(name = "masked", strict, watch = NOTHING_TO_WATCH)]
pub fn masked_state(cx: &Context, #[arg(flatten)] mask: Mask) -> Result<Plan> {
    plan_mask(cx, mask, true)
}

/// Makes sure that a service is not masked.
#[state(strict, watch = NOTHING_TO_WATCH)]
pub fn unmasked(cx: &Context, #[arg(flatten)] mask: Mask) -> Result<Plan> {
    plan_mask(cx, mask, false)
}

fn plan_mask(cx: &Context, Mask { name, runtime }: Mask, masked: bool) -> Result<Plan> {
    let word = if masked { "masked" } else { "unmasked" };
    if Systemd::required(cx)?.is_masked(&name, runtime, &Manner::default()) == masked {
        return Ok(Plan::unchanged(format!("The service {name} is {word} already")));
    }
    let key = if runtime { "runtime masked" } else { "masked" };
    let changes = map! { key => map! { "old" => !masked, "new" => masked } };
    Ok(Plan::change(
        format!("The service {name} would be {word}"),
        changes.clone(),
        move |cx, outcome| {
            Systemd { cx }.set_masked(&name, masked, runtime, &Manner::default())?;
            outcome.changes = changes;
            outcome.say(format!("The service {name} is now {word}"));
            Ok(())
        },
    ))
}

/// Masks a service, so that nothing can start it.
#[function]
pub fn mask(cx: &Context, #[arg(flatten)] mask: Mask, #[arg(flatten)] root: Root) -> Result<bool> {
    Systemd::required(cx)?.set_masked(&mask.name, true, mask.runtime, &root.into()).map(|()| true)
}

/// Lifts a service's mask.
#[function]
pub fn unmask(
    cx: &Context,
    #[arg(flatten)] mask: Mask,
    #[arg(flatten)] root: Root,
) -> Result<bool> {
    Systemd::required(cx)?.set_masked(&mask.name, false, mask.runtime, &root.into()).map(|()| true)
}

/// Tells whether a service is masked.
#[function]
pub fn masked(
    cx: &Context,
    #[arg(flatten)] mask: Mask,
    #[arg(flatten)] root: Root,
) -> Result<bool> {
    Ok(Systemd::required(cx)?.is_masked(&mask.name, mask.runtime, &root.into()))
}

/// Has systemd read its unit files again.
#[function]
pub fn systemctl_reload(cx: &Context) -> Result<bool> {
    Systemd::required(cx)?.reload_daemon().map(|()| true)
}

/// Lists the units that cannot be enabled, since only other units start them.
#[function]
pub fn get_static(cx: &Context, #[arg(flatten)] root: Root) -> Result<Value> {
    Systemd::required(cx)?.unit_files("static", &root.into()).map(Value::from)
}

/// Gives a unit's properties.
#[function]
pub fn show(
    cx: &Context,
    /// The service.
    name: String,
    #[arg(flatten)] root: Root,
) -> Result<Map> {
    let systemctl = Systemd::required(cx)?.systemctl(root.root.as_deref());
    // Trees ask this while rendering, also where systemd has not booted.
    let output = systemctl.args(["show", "--", &unit_name(&name)]).run()?;
    Ok(parse_properties(&output.text()))
}

/// Gives the program that each service runs.
#[function]
pub fn execs(cx: &Context, #[arg(flatten)] root: Root) -> Result<Map> {
    let (systemd, manner) = (Systemd::required(cx)?, Manner::from(root));
    let mut names = systemd.all(&manner)?;
    // A template has no program until it has an instance.
    names.retain(|name| !name.ends_with('@') && !name.contains("@."));
    let systemctl =
        systemd.systemctl(manner.root.as_deref()).args(["show", "--property=Id,ExecStart", "--"]);
    let text = systemctl.args(names.iter().map(|name| unit_name(name))).succeed()?.text();
    let program = |block| parse_properties(block).traverse("ExecStart:path", ":").cloned();
    Ok(names
        .iter()
        .zip(text.split("\n\n"))
        .filter_map(|(name, block)| Some((name, program(block)?)))
        .collect())
}

#[derive(Args)]
pub struct FirstSettings {
    /// The locale.
    locale: Option<String>,
    /// The locale for messages.
    locale_message: Option<String>,
    /// The keyboard layout.
    keymap: Option<String>,
    /// The time zone.
    timezone: Option<String>,
    /// The host name.
    hostname: Option<String>,
    /// The machine id.
    machine_id: Option<String>,
    /// The folder that holds the system, if not this machine's own.
    root: Option<PathBuf>,
}

/// Gives a new system those basic settings that it lacks.
#[function]
pub fn firstboot(cx: &Context, #[arg(flatten)] settings: FirstSettings) -> Result<bool> {
    let command = cx
        .command("systemd-firstboot")
        .option("--locale", settings.locale)
        .option("--locale-messages", settings.locale_message)
        .option("--keymap", settings.keymap)
        .option("--timezone", settings.timezone)
        .option("--hostname", settings.hostname)
        .option("--machine-id", settings.machine_id)
        .option("--root", settings.root);
    command.succeed().map(|_| true)
}

fn parse_properties(text: &str) -> Map {
    let value = |name: &str, text: &str| -> Value {
        if text.starts_with('{') {
            let inner = text.replace(['{', '}'], "");
            let fields = inner.split(" ; ").filter_map(|field| field.split_once('='));
            fields.map(|(name, value)| (name.trim(), value.trim())).collect::<Map>().into()
        } else if matches!(name, "Before" | "After" | "Wants") {
            text.split_whitespace().collect::<List>().into()
        } else {
            text.into()
        }
    };
    text.lines()
        .filter_map(|line| line.split_once('='))
        .map(|(name, text)| (name, value(name, text)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_mappings_and_orderings_are_lists() {
        let properties = parse_properties(
            "ExecStart={ path=/bin/a ; argv[]=/bin/a --b=c }\nAfter=x y\nType=simple",
        );
        let command = map! { "path" => "/bin/a", "argv[]" => "/bin/a --b=c" };
        assert_eq!(
            properties,
            map! { "ExecStart" => command, "After" => list!["x", "y"], "Type" => "simple" }
        );
    }
}
