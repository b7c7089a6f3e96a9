//! Machines that exist already. They are known through their minions.

use std::net::IpAddr;

use brine_diagnostic::{Result, bail};
use brine_function::Arguments;
use brine_function::services::{Fleet, FleetJob, FleetTarget};
use brine_value::{List, Map, Value, map};

use super::{Driver, Launch, Listing, Node, Started, State};
use crate::catalog::{Provider, Resolved};
use crate::deploy::Login;
use crate::{Cloud, Machine};

/// Grains that are too long for a query.
const BULKY: [&str; 5] = ["cpu_flags", "disks", "pythonpath", "dns", "gpus"];

pub struct Saltify {
    pub provider: Provider,
}

impl Driver for Saltify {
    fn makes_machines(&self) -> bool {
        false
    }

    fn nodes(&self, cloud: &Cloud) -> Result<Vec<Node>> {
        let records = cloud.records().of_provider(&self.provider.full_name())?;
        let target = FleetTarget::new("salt-cloud:driver:saltify", "grain");
        let mut nodes = Vec::new();
        // With no master running, no minion answers.
        if cloud.require_master().is_ok() {
            let job = FleetJob::new(target, "grains.items", Arguments::new());
            for (id, returned) in cloud.master.gather(&job)?.returns {
                let Value::Map(grains) = returned.value else { continue };
                let owner = grains.traverse("salt-cloud:provider", ":").map(Value::to_text);
                let owner = owner.and_then(|owner| cloud.catalog.provider(&owner).ok());
                if owner.is_none_or(|owner| owner.alias == self.provider.alias) {
                    let record = records.iter().find(|(_, record)| record.minion.as_str() == id);
                    nodes.push(answering(record.map_or(&id, |(name, _)| name), grains));
                }
            }
        }
        for (name, record) in records {
            if nodes.iter().all(|node| node.name != name) {
                let details = summary(&record.minion, Value::Null, "unreachable", &[]);
                nodes.push(Node {
                    id: name.clone(),
                    name,
                    state: State::Silent,
                    details,
                    launch_id: None,
                });
            }
        }
        Ok(nodes)
    }

    fn check(&self, _: &Cloud, machine: &Resolved) -> Result<Option<String>> {
        machine.settings.refuse(&["wake_on_lan_mac"])?;
        machine.settings.text("ssh_host")?;
        Login::of(&machine.settings).map(|_| None)
    }

    fn start(&self, _: &Cloud, Launch { machine, .. }: &Launch<'_>) -> Result<Started> {
        let host = machine.settings.text("ssh_host")?.unwrap_or(machine.name.to_string());
        Ok(Started {
            id: machine.name.to_string(),
            host: Some(host),
            usual_users: &["root"],
            is_booting: false,
            details: Map::new(),
            for_events: Map::new(),
        })
    }

    fn destroy(&self, cloud: &Cloud, node: &Node) -> Result<Map> {
        cloud.announce(&node.name, "destroying", "destroying instance", Map::new());
        let mut details = map! { "Destroyed" => format!("{} was destroyed.", node.name) };
        if node.state == State::Silent {
            details.insert(
                "Warning",
                "Its minion did not answer, so the machine itself is unchanged.",
            );
            return Ok(details);
        }
        let profile = node.details.get_str("image").unwrap_or_default();
        let settings = match cloud.catalog.profiles.contains_key(profile) {
            true => {
                cloud
                    .catalog
                    .resolve(&Machine::of_profile(&node.name, profile, Map::new()))?
                    .settings
            }
            false => cloud.catalog.settings(&self.provider, &[])?,
        };
        let minion = minion_of(node);
        let call = |function, argument: Value| {
            cloud.call(minion, function, Arguments::new().arg(argument))
        };
        if settings.flag("remove_config_on_destroy", true) {
            // A custom script may have started the minion in some other way.
            if let Err(problem) = call("service.disable", "salt-minion".into()) {
                details.insert("Warning", problem.to_string());
            }
            let paths =
                [call("config.get", "conf_file".into())?, call("config.get", "pki_dir".into())?];
            paths.into_iter().try_for_each(|path| call("file.remove", path).map(drop))?;
        }
        if settings.flag("shutdown_on_destroy", false) {
            cloud.call(minion, "system.shutdown", Arguments::new().arg(1))?;
        }
        Ok(details)
    }

    fn act(&self, cloud: &Cloud, action: &str, node: &Node, arguments: &Map) -> Result<Value> {
        if action != "reboot" || !arguments.is_empty() {
            bail!(
                "the saltify driver has only the actions destroy, reboot and show_instance, without arguments"
            );
        }
        Ok(map! { &node.name => cloud.call(minion_of(node), "system.reboot", Arguments::new())? }
            .into())
    }

    fn list(&self, cloud: &Cloud, listing: Listing) -> Result<Map> {
        let profiles = cloud.catalog.profiles_of(&self.provider);
        Ok(match listing {
            Listing::Images => {
                map! { "Profiles" => profiles.into_iter().map(|(name, _)| name).collect::<List>() }
            }
            Listing::Locations | Listing::Sizes => Map::new(),
        })
    }
}

fn minion_of(node: &Node) -> &str {
    node.details.get_str("id").unwrap_or(&node.name)
}

fn answering(name: &str, mut grains: Map) -> Node {
    let lists = ["ipv4", "ipv6"].into_iter().filter_map(|family| grains.get(family)?.as_list());
    let addresses: Vec<IpAddr> =
        lists.flatten().filter_map(|address| address.as_str()?.parse().ok()).collect();
    let profile = grains.traverse("salt-cloud:profile", ":").cloned().unwrap_or_default();
    let summary = summary(grains.get_str("id").unwrap_or(name), profile, "running", &addresses);
    grains.retain(|grain, _| !BULKY.iter().any(|bulky| grain == bulky));
    grains.extend(summary);
    Node {
        name: name.into(),
        id: name.into(),
        state: State::Present,
        details: grains,
        launch_id: None,
    }
}

fn summary(id: &str, profile: Value, state: &str, addresses: &[IpAddr]) -> Map {
    let is_private = |address: &IpAddr| match address {
        IpAddr::V4(address) => address.is_private() || address.is_link_local(),
        IpAddr::V6(address) => address.is_unique_local() || address.is_unicast_link_local(),
    };
    let those = |private: bool| -> List {
        let fits = |address: &&IpAddr| !address.is_loopback() && is_private(address) == private;
        addresses.iter().filter(fits).map(ToString::to_string).collect()
    };
    map! {
        "id" => id,
        "image" => profile,
        "private_ips" => those(true),
        "public_ips" => those(false),
        "size" => "",
        "state" => state,
    }
}
