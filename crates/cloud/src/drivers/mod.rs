//! What a provider must be able to do.

mod ec2;
mod saltify;

use std::sync::Arc;

use brine_diagnostic::{Result, bail};
use brine_value::{Map, Value, choice, map};

use crate::catalog::{Provider, Resolved};
use crate::{Cloud, Settings};

/// One account in one location.
pub trait Driver: Send + Sync {
    /// False if its machines exist already, and only get a minion.
    fn makes_machines(&self) -> bool;

    /// All of them, or an error.
    fn nodes(&self, cloud: &Cloud) -> Result<Vec<Node>>;

    /// Finds the mistakes that can be found without making the machine. May tell what `uname -sm` will say there.
    fn check(&self, cloud: &Cloud, machine: &Resolved) -> Result<Option<String>>;

    /// Makes the machine, or takes up a half-made one, and waits until it runs.
    fn start(&self, cloud: &Cloud, launch: &Launch<'_>) -> Result<Started>;

    fn destroy(&self, cloud: &Cloud, node: &Node) -> Result<Map>;

    fn act(&self, cloud: &Cloud, action: &str, node: &Node, arguments: &Map) -> Result<Value>;

    fn list(&self, cloud: &Cloud, listing: Listing) -> Result<Map>;
}

pub fn open(cloud: &Cloud, provider: &Provider, settings: &Settings) -> Result<Arc<dyn Driver>> {
    Ok(match provider.driver.as_str() {
        "ec2" => Arc::new(ec2::Ec2::new(settings, &cloud.cx.config().http)?),
        "saltify" => Arc::new(saltify::Saltify { provider: provider.clone() }),
        other => bail!("Brine has no driver `{other}`; it has ec2 and saltify"),
    })
}

choice! {
    pub enum Listing {
        Images = "avail_images",
        Locations = "avail_locations",
        Sizes = "avail_sizes",
    }
}

/// A machine that a provider knows.
#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub id: String,
    pub state: State,
    /// That of the [`Launch`] that made it, if the provider remembers.
    pub launch_id: Option<String>,
    /// What a full query shows.
    pub details: Map,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Running or stopped.
    Present,
    /// Known only through a minion that does not answer.
    Silent,
    /// Destroyed, and listed for a while yet.
    Gone,
}

impl Node {
    pub fn for_events(&self) -> Map {
        if self.id == self.name {
            Map::new()
        } else {
            map! { "instance_id" => &self.id }
        }
    }
}

pub struct Launch<'a> {
    pub machine: &'a Resolved,
    /// Launches with the same id make one machine between them.
    pub id: &'a str,
    pub half_made: Option<&'a Node>,
}

/// A machine that is ready for a deploy.
pub struct Started {
    pub id: String,
    pub host: Option<String>,
    /// Whom to log in as, unless `ssh_username` says.
    pub usual_users: &'static [&'static str],
    pub is_booting: bool,
    pub details: Map,
    pub for_events: Map,
}
