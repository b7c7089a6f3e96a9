//! Launching an instance, and waiting until it can be reached.

use std::time::Instant;

use brine_diagnostic::{Explain, Result, bail};
use brine_host::digest::Algorithm;
use brine_value::{Map, Value, choice, map};

use super::api::{Api, Call, back_off};
use super::launch::{Blueprint, Volume, tag_list};
use super::{node, xml};
use crate::drivers::{Launch, Started, State};
use crate::{Cloud, Settings};

const USUAL_USERS: &[&str] = &["ec2-user", "centos", "ubuntu", "admin", "bitnami", "root"];
/// How many instances of earlier attempts may have been destroyed behind Brine's back.
const MAX_GENERATIONS: u32 = 20;

choice! {
    pub enum Interface {
        Public = "public_ips",
        Private = "private_ips",
    }
}

pub fn interface(settings: &Settings) -> Result<Interface> {
    Ok(settings.get("ssh_interface")?.unwrap_or(Interface::Public))
}

pub fn start(api: &Api, cloud: &Cloud, launch: &Launch<'_>) -> Result<Started> {
    let (machine, name) = (launch.machine, &launch.machine.name);
    let blueprint = Blueprint::draw(api, cloud, machine)?;
    cloud.announce(name, "creating", "starting create", machine.origin());
    let id = match launch.half_made {
        Some(node) => node.id.clone(),
        None => {
            let location = map! { "location" => machine.settings.text("location")? };
            cloud.announce(name, "requesting", "requesting instance", location);
            run_instance(api, &blueprint.call, launch.id)?
        }
    };
    let for_events = map! { "instance_id" => &id };
    cloud.announce(name, "querying", "querying instance", for_events.clone());
    let (instance, host) = wait_until_ready(api, &id, &machine.settings)?;
    // The launch has set them. Reactors still expect the event.
    let mut tags = machine.settings.map("tag")?;
    tags.insert("Name", name);
    cloud.announce(name, "tagging", "setting tags", map! { "tags" => tags });
    if !blueprint.volumes.is_empty() {
        let volumes = map! { "volumes" => machine.settings.list::<Map>("volumes")? };
        cloud.announce(name, "attaching_volumes", "attaching volumes", volumes);
    }
    for volume in &blueprint.volumes {
        finish_volume(api, &id, &instance, volume)
            .explain(|| format!("the volume at {}", volume.device))?;
    }
    let details = node(&instance).details;
    Ok(Started { id, host, usual_users: USUAL_USERS, is_booting: true, details, for_events })
}

/// The token is the same whenever the launch and its parameters are, so EC2 makes one instance for all retries.
fn run_instance(api: &Api, call: &Call, launch_id: &str) -> Result<String> {
    for generation in 0..MAX_GENERATIONS {
        let digest = Algorithm::Sha256.hex(call.body());
        let token = format!("{launch_id}-{generation}-{digest:.16}");
        let answer = api.call(&call.clone().with("ClientToken", token))?;
        let instance = xml::items(&answer, "instancesSet").first().map(node);
        let instance = instance.explain(|| "RunInstances names no instance")?;
        if instance.state != State::Gone {
            return Ok(instance.id);
        }
    }
    bail!("every instance that EC2 launches is terminated at once")
}

fn wait_until_ready(api: &Api, id: &str, settings: &Settings) -> Result<(Value, Option<String>)> {
    let (limit, interface) = (settings.seconds("wait_for_ip_timeout", 600)?, interface(settings)?);
    let field = if interface == Interface::Public { "ipAddress" } else { "privateIpAddress" };
    let (start, mut attempts) = (Instant::now(), 0);
    loop {
        let answer = api
            .call(&Call::new("DescribeInstances").with("InstanceId.1", id).about_new_instance())?;
        let reservation = xml::items(&answer, "reservationSet").first();
        let instance = reservation
            .and_then(|it| xml::items(it, "instancesSet").first())
            .unwrap_or(&Value::Null);
        let (state, host) = (xml::text(instance, "instanceState:name"), xml::text(instance, field));
        match state {
            Some("running") if host.is_some() || !settings.flag("deploy", true) => {
                return Ok((instance.clone(), host.map(String::from)));
            }
            Some(state @ ("shutting-down" | "terminated" | "stopping" | "stopped")) => {
                bail!(
                    "{id} is {state}: {}",
                    xml::text(instance, "stateReason:message").unwrap_or("EC2 gives no reason")
                )
            }
            Some("running") if start.elapsed() >= limit => {
                bail!("{id} has no address in `{interface}`; `ssh_interface` chooses which to use")
            }
            _ if start.elapsed() >= limit => {
                bail!("{id} is not running after {} s (`wait_for_ip_timeout`)", limit.as_secs())
            }
            _ => attempts += 1,
        }
        back_off(attempts);
    }
}

fn finish_volume(api: &Api, id: &str, instance: &Value, volume: &Volume) -> Result<()> {
    let mut mappings = xml::items(instance, "blockDeviceMapping").iter();
    let mapping = mappings.find(|mapping| xml::text(mapping, "deviceName") == Some(&volume.device));
    let attached = mapping.and_then(|mapping| xml::text(mapping, "ebs:volumeId"));
    if let Some(wanted) = volume.existing_id.as_deref().filter(|wanted| attached != Some(wanted)) {
        let attach = Call::new("AttachVolume").with("VolumeId", wanted).with("InstanceId", id);
        api.call(&attach.with("Device", &volume.device).about_new_instance())?;
    }
    if !volume.tags.is_empty() {
        let volume_id =
            volume.existing_id.as_deref().or(attached).explain(|| "EC2 does not list it yet")?;
        api.call(
            &Call::new("CreateTags")
                .with("ResourceId.1", volume_id)
                .with("Tag", tag_list(&volume.tags)?),
        )?;
    }
    Ok(())
}
