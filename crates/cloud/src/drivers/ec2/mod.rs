//! Amazon EC2. A machine's name is its `Name` tag.

mod api;
mod credentials;
mod launch;
mod signing;
mod start;
mod xml;

use brine_config::HttpSettings;
use brine_diagnostic::{Result, bail};
use brine_value::{List, Map, Value, map};

use super::{Driver, Launch, Listing, Node, Started, State};
use crate::catalog::Resolved;
use crate::{Cloud, Settings};
use api::{Api, Call};
use launch::{Blueprint, tag_list};

const ACTIONS: &str = "start, stop, reboot, destroy, show_instance, get_tags, set_tags, del_tags, \
                       show_term_protect, enable_term_protect and disable_term_protect";

pub struct Ec2 {
    api: Api,
    renames_on_destroy: bool,
    image_owner: String,
}

impl Ec2 {
    pub fn new(settings: &Settings, http: &HttpSettings) -> Result<Self> {
        settings.refuse(&["role_arn"])?;
        Ok(Self {
            api: Api::new(settings, http)?,
            renames_on_destroy: settings.flag("rename_on_destroy", true),
            image_owner: settings.text("owner")?.unwrap_or("amazon".into()),
        })
    }

    /// `true` or `false`, as text.
    fn protection(&self, node: &Node) -> Result<Value> {
        let call = Call::new("DescribeInstanceAttribute").with("InstanceId", &node.id);
        let answer = self.api.call(&call.with("Attribute", "disableApiTermination"))?;
        Ok(xml::text(&answer, "disableApiTermination:value")
            .unwrap_or("false")
            .to_lowercase()
            .into())
    }

    fn protect(&self, node: &Node, is_protected: bool) -> Result<Value> {
        let call = Call::new("ModifyInstanceAttribute").with("InstanceId", &node.id);
        self.api.call(&call.with("DisableApiTermination.Value", is_protected))?;
        Ok(is_protected.to_string().into())
    }

    fn change_state(&self, action: &'static str, node: &Node) -> Result<Vec<Value>> {
        let answer = self.api.call(&Call::new(action).with("InstanceId.1", &node.id))?;
        Ok(xml::items(&answer, "instancesSet").to_vec())
    }

    fn change_tags(&self, action: &'static str, node: &Node, tags: Vec<Map>) -> Result<()> {
        // Without any, DeleteTags would delete them all.
        if tags.is_empty() {
            bail!("no tags are given");
        }
        self.api.call(&Call::new(action).with("ResourceId.1", &node.id).with("Tag", tags)).map(drop)
    }

    fn tags(&self, node: &Node) -> Result<Value> {
        let call = Call::new("DescribeTags").with("Filter.1.Name", "resource-id");
        Ok(self.api.list(&call.with("Filter.1.Value.1", &node.id), "tagSet")?.into())
    }
}

impl Driver for Ec2 {
    fn makes_machines(&self) -> bool {
        true
    }

    fn nodes(&self, _: &Cloud) -> Result<Vec<Node>> {
        let reservations = self.api.list(&Call::new("DescribeInstances"), "reservationSet")?;
        Ok(reservations.iter().flat_map(|it| xml::items(it, "instancesSet")).map(node).collect())
    }

    fn check(&self, cloud: &Cloud, machine: &Resolved) -> Result<Option<String>> {
        start::interface(&machine.settings)?;
        machine.settings.seconds("wait_for_ip_timeout", 0)?;
        Ok(Blueprint::draw(&self.api, cloud, machine)?.platform)
    }

    fn start(&self, cloud: &Cloud, launch: &Launch<'_>) -> Result<Started> {
        start::start(&self.api, cloud, launch)
    }

    fn destroy(&self, cloud: &Cloud, node: &Node) -> Result<Map> {
        if self.protection(node)? == "true" {
            bail!("it is protected; `salt-cloud -a disable_term_protect {}` lifts that", node.name);
        }
        cloud.announce(&node.name, "destroying", "destroying instance", node.for_events());
        let changes = self.change_state("TerminateInstances", node)?;
        let mut details = changes.first().and_then(Value::as_map).cloned().unwrap_or_default();
        // Only now, so that a machine that could not be destroyed keeps its name.
        if self.renames_on_destroy {
            let name = format!("{}-DEL{}", node.name, crate::unique_word());
            match self.change_tags("CreateTags", node, tag_list(&map! { "Name" => &name })?) {
                Ok(()) => drop(details.insert("newname", name)),
                Err(problem) => {
                    tracing::warn!("{} is destroyed, but keeps its name: {problem}", node.name)
                }
            }
        }
        Ok(details)
    }

    fn act(&self, cloud: &Cloud, action: &str, node: &Node, arguments: &Map) -> Result<Value> {
        let takes = |name: &Value| action == "set_tags" || action == "del_tags" && name == "tags";
        if let Some(name) = arguments.keys().find(|name| !takes(name)) {
            bail!("`{action}` takes no argument `{name}`");
        }
        match action {
            "start" => {
                cloud.announce(&node.name, "starting", "starting instance", node.for_events());
                self.change_state("StartInstances", node).map(Into::into)
            }
            "stop" => {
                cloud.announce(&node.name, "stopping", "stopping instance", node.for_events());
                self.change_state("StopInstances", node).map(Into::into)
            }
            "reboot" => self
                .change_state("RebootInstances", node)
                .map(|_| map! { "Reboot" => "Complete" }.into()),
            "get_tags" => self.tags(node),
            "set_tags" => self
                .change_tags("CreateTags", node, tag_list(arguments)?)
                .and_then(|()| self.tags(node)),
            "del_tags" => {
                let keys = arguments
                    .get_str("tags")
                    .unwrap_or_default()
                    .split(',')
                    .filter(|key| !key.is_empty());
                self.change_tags(
                    "DeleteTags",
                    node,
                    keys.map(|key| map! { "Key" => key }).collect(),
                )?;
                self.tags(node)
            }
            "show_term_protect" => self.protection(node),
            "enable_term_protect" => self.protect(node, true),
            "disable_term_protect" => self.protect(node, false),
            _ => bail!("the ec2 driver has no action `{action}`; it has {ACTIONS}"),
        }
    }

    fn list(&self, _: &Cloud, listing: Listing) -> Result<Map> {
        let by = |field, items: Vec<Value>| -> Map {
            items.iter().filter_map(|item| Some((xml::text(item, field)?, item))).collect()
        };
        Ok(match listing {
            Listing::Images => {
                let call = Call::new("DescribeImages").with("Owner.1", &self.image_owner);
                by("imageId", self.api.list(&call, "imagesSet")?)
            }
            Listing::Sizes => by(
                "instanceType",
                self.api.list(&Call::new("DescribeInstanceTypes"), "instanceTypeSet")?,
            ),
            Listing::Locations => {
                let answer = self.api.call(&Call::new("DescribeRegions"))?;
                let regions = xml::items(&answer, "regionInfo").iter().map(|region| {
                    map! { "name" => xml::text(region, "regionName"), "endpoint" => xml::text(region, "regionEndpoint") }.into()
                });
                by("name", regions.collect())
            }
        })
    }
}

fn node(instance: &Value) -> Node {
    let text = |path| xml::text(instance, path);
    let id = text("instanceId").unwrap_or_default();
    let name_tag =
        xml::items(instance, "tagSet").iter().find(|tag| xml::text(tag, "key") == Some("Name"));
    let name = name_tag.and_then(|tag| xml::text(tag, "value")).unwrap_or(id);
    // Salt gives one address as text, and none as an empty list.
    let address = |field| text(field).map_or_else(|| List::new().into(), Value::from);
    let mut details = instance.as_map().cloned().unwrap_or_default();
    details.extend(map! {
        "name" => name,
        "id" => id,
        "image" => text("imageId"),
        "size" => text("instanceType"),
        "state" => text("instanceState:name"),
        "private_ips" => address("privateIpAddress"),
        "public_ips" => address("ipAddress"),
    });
    let launch_id =
        text("clientToken").and_then(|token| token.split_once('-')).map(|(id, _)| id.into());
    let is_gone = matches!(text("instanceState:name"), Some("shutting-down" | "terminated"));
    Node {
        name: name.into(),
        id: id.into(),
        launch_id,
        state: if is_gone { State::Gone } else { State::Present },
        details,
    }
}
