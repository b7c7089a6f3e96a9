//! The `docker_network` states.

use brine_function::prelude::*;

use super::compare::differ;
use super::container::{Container, Status};
use super::engine::{Engine, Fields};
use super::network::Network;
use crate::arguments::Commas;
use crate::report::old_and_new;

/// Makes sure that a network exists with these settings, by replacing one that has others.
#[state]
pub fn present(
    cx: &Context,
    /// Running containers to connect to it. When it is replaced, only these are connected.
    containers: Option<Commas>,
    /// Connects the containers of a replaced network to the new one.
    #[arg(default = true)]
    reconnect: bool,
    #[arg(flatten)] network: Network,
) -> Result<Plan> {
    let (engine, request, name) = (network.client.engine(cx)?, network.request()?, network.name);
    let old = find(&engine, &name)?;
    let differences = old.as_ref().map(|old| differences(old, &request.clone().into()));
    let creates = differences.as_ref().is_none_or(|differences| !differences.is_empty());
    let members = old.as_ref().map(|old| members(&engine, old)).transpose()?.unwrap_or_default();
    let (mut joining, warnings) = match &containers {
        Some(names) => running(&engine, names)?,
        None => (if reconnect { members.clone() } else { Vec::new() }, Vec::new()),
    };
    joining.retain(|container| creates || !includes(&members, container));
    if !creates && joining.is_empty() {
        let outcome =
            Outcome::new(Verdict::Succeeded, format!("The network {name} is as it should be"));
        return Ok(Plan::Settled(Outcome { warnings, ..outcome }));
    }
    let changes: Map = differences
        .filter(|_| creates)
        .map(|differences| (&name, differences))
        .into_iter()
        .collect();
    let comment = match &old {
        None => format!("The network {name} would be made"),
        Some(_) if creates => format!("The network {name} would be replaced"),
        Some(_) => format!("Containers would be connected to {name}"),
    };
    let prediction = Outcome {
        changes: changes.clone(),
        warnings: warnings.clone(),
        ..Outcome::new(Verdict::Pending, comment)
    };
    Ok(Plan::predicting(prediction, move |_, outcome| {
        outcome.warnings = warnings;
        let mut lists = std::collections::BTreeMap::<&str, Vec<&str>>::new();
        if creates {
            if let Some(old) = &old {
                replace(&engine, old, &members, request)?;
                let left = members.iter().filter(|member| !includes(&joining, member));
                left.for_each(|member| {
                    lists.entry("disconnected").or_default().push(member.name())
                });
            } else {
                engine.post("/networks/create").json(request).send()?;
            }
            outcome.changes = changes;
            outcome.changes.insert(if old.is_some() { "recreated" } else { "created" }, true);
            outcome.say(format!("Made the network {name}"));
        }
        for container in &joining {
            let list = if includes(&members, container) { "reconnected" } else { "connected" };
            match rejoin(container, &name) {
                Ok(()) => lists.entry(list).or_default().push(container.name()),
                Err(problem) => {
                    outcome.fail(format!("Cannot connect {}: {problem}", container.name()))
                }
            }
        }
        lists.iter().for_each(|(what, names)| {
            outcome.say(format!("Containers {what}: {}", names.join(", ")))
        });
        outcome.changes.extend(lists);
        Ok(())
    }))
}

/// Makes sure that a network does not exist. Its containers are disconnected.
#[state(strict)]
pub fn absent(
    cx: &Context,
    /// The network.
    name: String,
) -> Result<Plan> {
    let engine = Engine::new(cx)?;
    let Some(network) = find(&engine, &name)? else {
        return Ok(Plan::unchanged(format!("There is no network {name}")));
    };
    Ok(Plan::change(
        format!("The network {name} would be removed"),
        Map::new(),
        move |_, outcome| {
            let mut disconnected = List::new();
            for member in members(&engine, &network)? {
                member.disconnect(&name)?;
                disconnected.push(member.name());
                outcome.changes.insert("disconnected", disconnected.clone());
            }
            engine.delete(&format!("/networks/{name}")).send()?;
            outcome.changes.insert("removed", true);
            outcome.say(format!("Removed the network {name}"));
            Ok(())
        },
    ))
}

/// Never one whose id merely starts with a name such as `db`.
fn find(engine: &Engine, name: &str) -> Result<Option<Value>> {
    let found = engine.get(&format!("/networks/{name}")).find()?;
    Ok(found.filter(|network| network.text("Name") == name || name.len() >= 12))
}

fn members(engine: &Engine, network: &Value) -> Result<Vec<Container>> {
    network
        .mapping("Containers")
        .keys()
        .filter_map(|id| Container::find(engine, &id.to_text()).transpose())
        .collect()
}

fn includes(containers: &[Container], wanted: &Container) -> bool {
    containers.iter().any(|container| container.id == wanted.id)
}

/// Those of the containers that run, and a warning for each other.
fn running(engine: &Engine, names: &[String]) -> Result<(Vec<Container>, Vec<String>)> {
    let (mut found, mut warnings) = (Vec::new(), Vec::new());
    for name in names {
        match Container::named(engine, name)?
            .filter(|container| container.status() != Status::Stopped)
        {
            Some(container) => found.push(container),
            None => warnings.push(format!("No container {name} runs, so it was not connected")),
        }
    }
    Ok((found, warnings))
}

/// If the engine refuses the new network, the old one is made again with its containers.
fn replace(engine: &Engine, old: &Value, members: &[Container], request: Map) -> Result<()> {
    let name = old.text("Name");
    let create = |request| engine.post("/networks/create").json(request).send().map(drop);
    let removal = (members.iter().try_for_each(|member| member.disconnect(name)))
        .and_then(|()| engine.delete(&format!("/networks/{name}")).send());
    let attempt = removal.and_then(|_| {
        create(request).or_else(|problem| {
            create(old.mapping(""))
                .explain(|| format!("{problem}; the old network is lost too"))?;
            Err(problem)
        })
    });
    if attempt.is_err() {
        for problem in members.iter().filter_map(|member| rejoin(member, name).err()) {
            tracing::warn!("cannot connect a container to {name} again: {problem}");
        }
    }
    attempt
}

/// Keeps the container's aliases and links, and its fixed address if that still fits.
fn rejoin(container: &Container, network: &str) -> Result<()> {
    let before = container.details.at("NetworkSettings.Networks").get(network);
    let mut endpoint = before.map(|endpoint| endpoint.mapping("")).unwrap_or_default();
    endpoint.retain(|key, _| matches!(key.as_str(), Some("Aliases" | "Links" | "IPAMConfig")));
    container.connect(network, &endpoint.clone().into()).or_else(|problem| {
        endpoint.remove("IPAMConfig").filter(Value::is_truthy).ok_or(problem)?;
        container.connect(network, &endpoint.into())
    })
}

/// The engine adds options, gateways and pools of its own, so only those asked for are compared.
fn differences(old: &Value, wanted: &Value) -> Map {
    let mut differences = Map::new();
    let note = |into: &mut Map, path: &str, new: &Value| {
        if differ(old.at(path), new) {
            into.insert(path.rsplit('.').next(), old_and_new(old.at(path), new));
        }
    };
    let driver = wanted.get("Driver").cloned().unwrap_or_else(|| "bridge".into());
    note(&mut differences, "Driver", &driver);
    for key in ["Attachable", "EnableIPv6", "Ingress", "Internal"] {
        note(&mut differences, key, &wanted.at(key).is_truthy().into());
    }
    note(&mut differences, "Labels", &wanted.mapping("Labels").into());
    if let Some(scope) = wanted.get("Scope") {
        note(&mut differences, "Scope", scope);
    }
    for (key, value) in wanted.mapping("Options") {
        let before = old.at("Options").get(&key);
        if before != Some(&value) {
            differences.child("Options").insert(key, old_and_new(before, value));
        }
    }
    let mut addressing = Map::new();
    note(&mut addressing, "IPAM.Driver", wanted.at("IPAM.Driver"));
    note(&mut addressing, "IPAM.Options", wanted.at("IPAM.Options"));
    if !has_pools(old.items("IPAM.Config"), wanted.items("IPAM.Config")) {
        note(&mut addressing, "IPAM.Config", wanted.at("IPAM.Config"));
    }
    differences.extend((!addressing.is_empty()).then_some(("IPAM", addressing)));
    differences
}

fn has_pools(present: &[Value], wanted: &[Value]) -> bool {
    let is_six = |pool: &Value| pool.text("Subnet").contains(':');
    let fulfils = |pool: &Value, wish: &Value| {
        ["Subnet", "IPRange", "AuxiliaryAddresses"]
            .iter()
            .all(|key| !differ(pool.at(key), wish.at(key)))
            && wish.get("Gateway").is_none_or(|gateway| gateway == pool.at("Gateway"))
    };
    let is_automatic = |pool: &Value| !wanted.iter().any(|wish| is_six(wish) == is_six(pool));
    wanted.iter().all(|wish| present.iter().any(|pool| fulfils(pool, wish)))
        && present
            .iter()
            .all(|pool| is_automatic(pool) || wanted.iter().any(|wish| fulfils(pool, wish)))
}
