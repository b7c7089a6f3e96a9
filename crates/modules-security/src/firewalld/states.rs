//! The `firewalld` states.

use brine_function::State;
use brine_function::prelude::*;

use super::{Target, describe_forward, forward, reload};

pub const ALL: &[State] = &[PRESENT, SERVICE];

#[derive(Args)]
struct Zone {
    /// The zone.
    name: String,
    /// Makes it the default zone.
    default: bool,
    /// Whether it masquerades.
    masquerade: Option<bool>,
    /// ICMP types to block.
    block_icmp: OneOrMany<String>,
    /// Stops blocking other types.
    prune_block_icmp: bool,
    /// Ports to open, such as `443/tcp`.
    ports: OneOrMany<String>,
    /// Closes other ports.
    prune_ports: bool,
    /// Ports to forward, as `from:to:protocol` or `from:to:protocol:address`.
    port_fwd: OneOrMany<String>,
    /// Stops forwarding other ports.
    prune_port_fwd: bool,
    /// Services to allow.
    services: OneOrMany<String>,
    /// Stops allowing other services.
    prune_services: bool,
    /// Interfaces that belong to the zone.
    interfaces: OneOrMany<String>,
    /// Takes other interfaces from it.
    prune_interfaces: bool,
    /// Sources that belong to the zone.
    sources: OneOrMany<String>,
    /// Takes other sources from it.
    prune_sources: bool,
    /// Rich rules.
    rich_rules: OneOrMany<String>,
    /// Removes other rich rules.
    prune_rich_rules: bool,
}

/// Makes sure that a zone exists with these settings, stored and in force.
#[state(strict)]
fn present(cx: &Context, #[arg(flatten)] zone: Zone) -> Result<Plan> {
    let steps = zone.steps(cx)?;
    if steps.is_empty() {
        return Ok(Plan::unchanged(format!("The zone {} is as it should be", zone.name)));
    }
    let comment = format!("The zone {} would change: {:?}", zone.name, changes(&steps));
    Ok(Plan::change(comment, Map::new(), move |cx, outcome| apply(cx, steps, outcome)))
}

/// Makes sure that a service exists with exactly these ports and protocols.
#[state(strict)]
fn service(
    cx: &Context,
    /// The service.
    name: String,
    /// Its ports, such as `443/tcp`.
    ports: OneOrMany<String>,
    /// Its protocols.
    protocols: OneOrMany<String>,
) -> Result<Plan> {
    let exists = Target::PERMANENT.list(cx, "--get-services")?.contains(&name);
    let subject = Subject { target: Target::service(&name), exists, lister: "get" };
    let creation = (!exists).then(|| Step {
        commands: vec![(Target::PERMANENT, format!("--new-service={name}"))],
        change: None,
    });
    let lists = [
        subject.list(cx, ("ports", "port"), &ports, true)?,
        subject.list(cx, ("protocols", "protocol"), &protocols, true)?,
    ];
    let steps: Vec<_> = creation.into_iter().chain(lists.into_iter().flatten()).collect();
    if steps.is_empty() {
        return Ok(Plan::unchanged(format!("The service {name} is as it should be")));
    }
    Ok(Plan::change(
        format!("The service {name} would change"),
        changes(&steps),
        move |cx, outcome| apply(cx, steps, outcome),
    ))
}

/// Commands, and the entry of `changes` that they earn.
struct Step {
    commands: Vec<(Target, String)>,
    change: Option<(String, Map)>,
}

impl Step {
    fn new(
        key: &str,
        old: impl Into<Value>,
        new: impl Into<Value>,
        commands: Vec<(Target, String)>,
    ) -> Self {
        Self {
            commands,
            change: Some((key.into(), map! { "old" => old.into(), "new" => new.into() })),
        }
    }
}

fn changes(steps: &[Step]) -> Map {
    steps.iter().filter_map(|step| step.change.clone()).collect()
}

fn apply(cx: &Context, steps: Vec<Step>, outcome: &mut Outcome) -> Result<()> {
    let done = steps.into_iter().try_for_each(|step| {
        step.commands.iter().try_for_each(|(target, option)| target.run(cx, option).map(drop))?;
        outcome.changes.extend(step.change);
        Ok(())
    });
    // The next run will not repeat what was stored before a failure, so that too goes in force now.
    done.and(reload(cx))?;
    outcome.say("Changed the configuration and reloaded it");
    Ok(())
}

struct Subject {
    target: Target,
    exists: bool,
    /// The verb of the options that list its settings.
    lister: &'static str,
}

impl Subject {
    fn list(
        &self,
        cx: &Context,
        (key, noun): (&str, &str),
        wanted: &[String],
        prune: bool,
    ) -> Result<Option<Step>> {
        if wanted.is_empty() && !prune {
            return Ok(None);
        }
        let old = if self.exists {
            self.target.list(cx, &format!("--{}-{noun}s", self.lister))?
        } else {
            Vec::new()
        };
        let missing = || wanted.iter().filter(|item| !old.contains(item));
        let surplus = old.iter().filter(|item| prune && !wanted.contains(item));
        let commands: Vec<_> =
            (missing().map(|item| ("add", item)).chain(surplus.map(|item| ("remove", item))))
                .map(|(verb, item)| (self.target.clone(), format!("--{verb}-{noun}={item}")))
                .collect();
        let new =
            if prune { wanted.to_vec() } else { old.iter().chain(missing()).cloned().collect() };
        let shown = |items: &[String]| -> List {
            items
                .iter()
                .map(|item| {
                    if noun == "forward-port" {
                        describe_forward(item).into()
                    } else {
                        Value::from(item)
                    }
                })
                .collect()
        };
        Ok((!commands.is_empty()).then(|| Step::new(key, shown(&old), shown(&new), commands)))
    }
}

impl Zone {
    fn steps(&self, cx: &Context) -> Result<Vec<Step>> {
        let name = &self.name;
        let zones = Target::PERMANENT.list(cx, "--get-zones")?;
        let subject = Subject {
            target: Target::zone(Some(name), true),
            exists: zones.contains(name),
            lister: "list",
        };
        let mut steps = Vec::new();
        if !subject.exists {
            let commands = vec![
                (Target::PERMANENT, format!("--new-zone={name}")),
                (Target::RUNTIME, "--reload".into()),
            ];
            steps.push(Step::new(name, zones, name, commands));
        }
        if let Some(wanted) = self.masquerade
            && wanted != (subject.exists && subject.target.masquerades(cx)?)
        {
            let (verb, word) = if wanted { ("add", "set") } else { ("remove", "disabled") };
            let commands = vec![(subject.target.clone(), format!("--{verb}-masquerade"))];
            steps.push(Step::new(
                "masquerade",
                !wanted,
                format!("Masquerading successfully {word}."),
                commands,
            ));
        }
        let forwards =
            self.port_fwd.iter().map(|text| parse_forward(text)).collect::<Result<Vec<_>>>()?;
        let rich_rules: Vec<_> = self.rich_rules.iter().map(|rule| quote_values(rule)).collect();
        for (names, wanted, prune) in [
            (("icmp_types", "icmp-block"), &*self.block_icmp, self.prune_block_icmp),
            (("ports", "port"), &self.ports, self.prune_ports),
            (("port_fwd", "forward-port"), &forwards, self.prune_port_fwd),
            (("services", "service"), &self.services, self.prune_services),
            (("interfaces", "interface"), &self.interfaces, self.prune_interfaces),
            (("sources", "source"), &self.sources, self.prune_sources),
            (("rich_rules", "rich-rule"), &rich_rules, self.prune_rich_rules),
        ] {
            steps.extend(subject.list(cx, names, wanted, prune)?);
        }
        if self.default {
            let old = Target::RUNTIME.run(cx, "--get-default-zone")?;
            if old != *name {
                steps.push(Step::new(
                    "default",
                    old,
                    name,
                    vec![(Target::RUNTIME, format!("--set-default-zone={name}"))],
                ));
            }
        }
        Ok(steps)
    }
}

fn parse_forward(text: &str) -> Result<String> {
    match *text.splitn(4, ':').collect::<Vec<_>>() {
        [source, destination, protocol] => Ok(forward(source, destination, protocol, "")),
        [source, destination, protocol, address] => {
            Ok(forward(source, destination, protocol, address))
        }
        _ => {
            bail!("`{text}` in `port_fwd` is not `from:to:protocol` or `from:to:protocol:address`")
        }
    }
}

/// firewalld lists every value in double quotes.
fn quote_values(rule: &str) -> String {
    let quote = |word: &str| match word.split_once('=') {
        Some((key, value)) if !value.contains(['"', '\'']) => format!("{key}=\"{value}\""),
        _ => word.replace('\'', "\""),
    };
    rule.split(' ').map(quote).collect::<Vec<_>>().join(" ")
}
