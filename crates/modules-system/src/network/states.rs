//! The `network` states.

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::Refresh;

use super::functions::Applying;
use super::options::Options;
use super::{Edit, Flavour, Kind, debian, global, interface_name, redhat};
use crate::machine::editing;

pub const MODULE: Module = Module {
    name: "network",
    doc: "Interfaces, addresses, routes and reachability.",
    functions: &[],
    states: &[MANAGED, ROUTES, SYSTEM],
};

const ADDED: &str = "Added network interface.";

struct Interface {
    name: String,
    kind: Kind,
    is_enabled: bool,
    flavour: Flavour,
    options: Options,
}

/// Makes sure that an interface is configured, and is up or down. A change restarts it.
#[state(unsupported = "bypassfirewall")]
fn managed(
    cx: &Context,
    /// The interface.
    name: String,
    /// Whether it is up, now and at boot.
    #[arg(default = true)]
    enabled: bool,
    /// What it is.
    #[arg(keyword, name = "type", default = Kind::Eth)]
    kind: Kind,
    /// With any value, only the files are changed.
    #[arg(keyword)]
    noifupdown: Option<Value>,
    /// Its settings, such as `proto`, `ipaddr`, `netmask`, `gateway`, `dns` and `mtu`.
    #[arg(extra)]
    settings: Map,
) -> Result<Plan> {
    interface_name(&name)?;
    let mut settings = settings;
    if let Some(address) = settings.remove("addr") {
        settings.entry("hwaddr").or_insert(address);
    }
    refuse_numeric_hardware_addresses(&settings)?;
    let (flavour, options) = (Flavour::of(cx)?, Options::new(settings));
    let interface = Interface { name, kind, is_enabled: enabled, flavour, options };
    let (own, driver) = interface.edits(cx)?;
    interface.options.warn_of_unused(&interface.name);
    let (name, switches) = (&interface.name, noifupdown.is_none());
    let prediction = match [Some(own), driver].into_iter().flatten().find(Edit::is_needed) {
        Some(edit) => {
            let comment = format!("{name} would be configured\n{}", edit.describe(flavour, ""));
            Outcome::new(Verdict::Pending, comment.trim_end())
        }
        None if !switches || interface.is_up(cx)? == enabled => {
            return Ok(Plan::unchanged(format!("{name} is configured as wanted")));
        }
        // As in Salt, a dry run judges the files alone.
        None => {
            let wanted = if enabled { "brought up" } else { "taken down" };
            Outcome::new(Verdict::Succeeded, format!("{name} would be {wanted}"))
        }
    };
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        interface.install_tools(cx)?;
        interface.write(cx, outcome)?;
        if switches {
            interface.switch(cx, outcome)?;
        }
        outcome.say(format!("{} is configured", interface.name));
        Ok(())
    }))
}

/// Makes sure that an interface has these static routes. A change restarts the network.
#[state]
fn routes(
    cx: &Context,
    /// The interface.
    name: String,
    /// Each has `ipaddr`, and may have `netmask`, `gateway`, `metric` and a `name`.
    #[arg(keyword)]
    routes: Vec<Map>,
    #[arg(flatten)] applying: Applying,
) -> Result<Plan> {
    let flavour = Flavour::of(cx)?;
    let edit = super::routes::edit(flavour, interface_name(&name)?, &routes)?;
    let change =
        ("network_routes", edit.describe(flavour, &format!("Added interface {name} routes.")));
    Ok(plan_edit(edit, &format!("The routes of {name}"), change, move |cx| {
        applying.run(cx, flavour, None)
    }))
}

/// Makes sure of the network settings that belong to no interface. A change restarts the network.
#[state]
fn system(
    cx: &Context,
    #[arg(flatten)] applying: Applying,
    /// `enabled` and `hostname`; on Debian `search`; on Red Hat `gateway`, `gatewaydev`, `nozeroconf`,
    /// `retain_settings` and others.
    #[arg(extra)]
    settings: Map,
) -> Result<Plan> {
    let (flavour, options) = (Flavour::of(cx)?, Options::new(settings));
    options.value("name");
    let edit = global::edit(flavour, &options, applying.apply_hostname)?;
    options.warn_of_unused("the network");
    let hostname = options.text("hostname")?;
    let change = ("network_settings", edit.describe(flavour, "Added global network settings."));
    Ok(plan_edit(edit, "The network settings", change, move |cx| {
        applying.run(cx, flavour, hostname.as_deref())
    }))
}

/// YAML reads `52:54:00:12:34:56` as a number in base 60, with which the interface would not come up again.
fn refuse_numeric_hardware_addresses(settings: &Map) -> Result<()> {
    for (name, value) in settings {
        let name = name.to_text();
        let is_address = ["hwaddr", "hwaddress", "macaddr"].iter().any(|end| name.ends_with(end));
        if is_address && matches!(value, Value::Int(_)) {
            bail!("`{name}` was read as a number; put it in quotes");
        }
    }
    Ok(())
}

fn plan_edit(
    edit: Edit,
    subject: &str,
    (key, change): (&'static str, String),
    apply: impl FnOnce(&Context) -> Result<()> + 'static,
) -> Plan {
    if !edit.is_needed() {
        return Plan::unchanged(format!("{subject} are as wanted"));
    }
    let done = format!("{subject} were changed");
    Plan::change(format!("{subject} would be changed\n{change}"), Map::new(), move |cx, outcome| {
        edit.write()?;
        outcome.changes.insert(key, change);
        outcome.say(done);
        apply(cx)
    })
}

impl Interface {
    fn edits(&self, cx: &Context) -> Result<(Edit, Option<Edit>)> {
        let Self { name, kind, is_enabled, options, .. } = self;
        match self.flavour {
            Flavour::Debian => debian::edits(cx, name, *kind, *is_enabled, options),
            Flavour::RedHat => Ok((redhat::edit(cx, name, *kind, *is_enabled, options)?, None)),
        }
    }

    fn install_tools(&self, cx: &Context) -> Result<()> {
        let package = match self.flavour {
            Flavour::Debian => debian::package(self.kind),
            Flavour::RedHat => (self.kind == Kind::Team).then_some("teamd"),
        };
        if let Some(arguments) = package.map(|package| Arguments::new().arg(package))
            && !cx.call("pkg.version", &arguments)?.is_truthy()
        {
            cx.call("pkg.install", &arguments)?;
        }
        Ok(())
    }

    fn write(&self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        let _editing = editing();
        let (own, driver) = self.edits(cx)?;
        let bond_added = format!("Added bond {}.", self.name);
        for (key, edit, added) in [("interface", Some(own), ADDED), ("bond", driver, &bond_added)] {
            if let Some(edit) = edit.filter(Edit::is_needed) {
                edit.write()?;
                outcome.changes.insert(key, edit.describe(self.flavour, added));
            }
        }
        Ok(())
    }

    fn switch(&self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        let (name, has_changed) = (&self.name, !outcome.changes.is_empty());
        // Only the network's own start reads a range of aliases.
        if name.contains("-range") {
            return if has_changed { self.flavour.restart(cx) } else { Ok(()) };
        }
        let run = |program| self.flavour.switch(cx, program, name, self.kind);
        let status = match (self.is_enabled, self.is_up(cx)?) {
            (true, false) => run("ifup").map(|_| "is up")?,
            (true, true) if has_changed => {
                // It must come up again whatever happens on the way down.
                outcome.warnings.extend(run("ifdown").err().map(|problem| problem.to_string()));
                run("ifup").map(|_| "restart to validate")?
            }
            (false, true) => run("ifdown").map(|_| "down")?,
            _ => return Ok(()),
        };
        outcome.changes.insert("status", format!("Interface {name} {status}"));
        cx.refresh(Refresh { grains: true, pillar: false });
        Ok(())
    }

    /// An alias such as `eth0:1` is up if an address has it as its label.
    fn is_up(&self, cx: &Context) -> Result<bool> {
        let interfaces: Map = cx.call("network.interfaces", &Arguments::new())?.parse()?;
        if let Some(own) = interfaces.get(&self.name) {
            return Ok(own.get("up").is_some_and(Value::is_truthy));
        }
        let details = interfaces.values().filter_map(Value::as_map).flat_map(Map::values);
        let mut addresses = details.filter_map(Value::as_list).flat_map(|list| list.iter());
        Ok(addresses
            .any(|address| address.get("label").and_then(Value::as_str) == Some(&self.name)))
    }
}
