//! The labels that the policy gives to network ports.

use brine_function::prelude::*;
use brine_function::{Function, State};
use brine_host::process::Output;

use super::{listed, policy_tool, reply};
use crate::machine::first_word;

pub const FUNCTIONS: &[Function] =
    &[PORT_ADD_POLICY, PORT_DELETE_POLICY, PORT_GET_POLICY, PORT_MODIFY_POLICY];
pub const STATES: &[State] = &[PORT_POLICY_ABSENT, PORT_POLICY_PRESENT];

#[derive(Args)]
struct Rule {
    /// The protocol and port, such as `tcp/8080` or `udp/6000-6010`; any name if both are given apart.
    name: String,
    /// The SELinux type.
    sel_type: Option<String>,
    /// `tcp` or `udp`.
    protocol: Option<String>,
    /// The port, or a range.
    port: Option<String>,
}

impl Rule {
    fn address(&self) -> Result<(&str, &str)> {
        let is_valid = |(protocol, port): &(&str, &str)| {
            matches!(*protocol, "tcp" | "udp" | "sctp" | "dccp")
                && port.splitn(2, '-').all(|number| number.parse::<u16>().is_ok())
        };
        let given = [self.name.split_once('/'), self.protocol.as_deref().zip(self.port.as_deref())];
        given
            .into_iter()
            .flatten()
            .find(is_valid)
            .explain(|| "give a name such as `tcp/8080`, or `protocol` and `port`")
    }

    /// The policy's row that lists this port, under `label` if one is given.
    fn find(&self, cx: &Context, label: Option<&str>) -> Result<Option<Map>> {
        let (protocol, port) = self.address()?;
        Ok(listed(cx, "port")?.lines().find_map(|line| {
            let (found, rest) = first_word(line);
            let (listed_protocol, ports) = first_word(rest);
            let is_meant = listed_protocol == protocol
                && label.is_none_or(|label| label == found)
                && ports.split(',').any(|listed| listed.trim() == port);
            is_meant.then(
                || map! { "sel_type" => found, "protocol" => protocol, "port" => ports.trim() },
            )
        }))
    }

    fn label(&self) -> Result<&str> {
        self.sel_type.as_deref().explain(|| "argument `sel_type` is missing")
    }

    fn manage(
        &self,
        cx: &Context,
        action: &str,
        label: Option<&str>,
        range: Option<&str>,
    ) -> Result<Output> {
        let (protocol, port) = self.address()?;
        let semanage = policy_tool(cx, "semanage")?.args(["port", action, "--proto", protocol]);
        semanage.option("--type", label).option("--range", range).arg(port).run()
    }
}

/// Makes sure that the policy gives a port a label.
#[state(strict)]
fn port_policy_present(
    cx: &Context,
    #[arg(flatten)] rule: Rule,
    /// The SELinux range.
    sel_range: Option<String>,
) -> Result<Plan> {
    let label = rule.label()?.to_owned();
    if rule.find(cx, Some(&label))?.is_some() {
        return Ok(Plan::unchanged(format!("The port is labelled {label} already")));
    }
    let old = rule.find(cx, None)?;
    Ok(Plan::change(
        format!("The port would be labelled {label}"),
        Map::new(),
        move |cx, outcome| {
            let action = if old.is_some() { "--modify" } else { "--add" };
            rule.manage(cx, action, Some(&label), sel_range.as_deref())?.checked()?;
            cx.machine_changed();
            outcome.changes = map! { "old" => old, "new" => rule.find(cx, Some(&label))? };
            outcome.say(format!("The port was labelled {label}"));
            Ok(())
        },
    ))
}

/// Makes sure that the policy gives a port no label, or not this one.
#[state(strict)]
fn port_policy_absent(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Plan> {
    let Some(old) = rule.find(cx, rule.sel_type.as_deref())? else {
        return Ok(Plan::unchanged("The port lacks the label already"));
    };
    Ok(Plan::change("The port's label would be removed", Map::new(), move |cx, outcome| {
        rule.manage(cx, "--delete", None, None)?.checked()?;
        cx.machine_changed();
        outcome.changes = map! { "old" => old, "new" => port_get_policy(cx, rule)? };
        outcome.say("The port's label was removed");
        Ok(())
    }))
}

/// Returns the policy's row for a port, or null.
#[function]
fn port_get_policy(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Option<Map>> {
    rule.find(cx, rule.sel_type.as_deref())
}

/// Labels a port, and returns the output and status of `semanage`.
#[function]
fn port_add_policy(
    cx: &Context,
    #[arg(flatten)] rule: Rule,
    /// The SELinux range.
    sel_range: Option<String>,
) -> Result<Reply> {
    Ok(reply(&rule.manage(cx, "--add", Some(rule.label()?), sel_range.as_deref())?))
}

/// Changes a port's label, and returns the output and status of `semanage`.
#[function]
fn port_modify_policy(
    cx: &Context,
    #[arg(flatten)] rule: Rule,
    /// The SELinux range.
    sel_range: Option<String>,
) -> Result<Reply> {
    Ok(reply(&rule.manage(cx, "--modify", rule.sel_type.as_deref(), sel_range.as_deref())?))
}

/// Removes a port's label, and returns the output and status of `semanage`.
#[function]
fn port_delete_policy(
    cx: &Context,
    /// The protocol and port, such as `tcp/8080`; any name if both are given apart.
    name: String,
    /// `tcp` or `udp`.
    protocol: Option<String>,
    /// The port, or a range.
    port: Option<String>,
) -> Result<Reply> {
    Ok(reply(&Rule { name, sel_type: None, protocol, port }.manage(cx, "--delete", None, None)?))
}
