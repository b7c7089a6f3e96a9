//! The functions for Docker's networks.

use brine_function::prelude::*;

use super::container::Container;
use super::engine::{Client, Engine, Fields};
use super::forms;
use super::spec::{Row, Translation, endpoint};
use crate::arguments::Commas;

const NETWORK: &[Row] = &[
    ("attachable", "Attachable", forms::flag),
    ("check_duplicate", "CheckDuplicate", forms::flag),
    ("driver", "Driver", forms::text),
    ("enable_ipv6 ipv6", "EnableIPv6", forms::flag),
    ("ingress", "Ingress", forms::flag),
    ("internal", "Internal", forms::flag),
    ("labels", "Labels", forms::settings),
    ("options driver_opts driver_opt", "Options", forms::settings),
    ("scope", "Scope", forms::text),
    ("ipam", "IPAM", forms::as_given),
    ("ipam_driver", "IPAM.Driver", forms::text),
    ("ipam_opts", "IPAM.Options", forms::settings),
    ("ipam_pools", "IPAM.Config", pools),
];

const POOL: &[Row] = &[
    ("aux_addresses aux_address", "AuxiliaryAddresses", forms::settings),
    ("gateway", "Gateway", forms::text),
    ("iprange ip_range", "IPRange", forms::text),
    ("subnet", "Subnet", forms::text),
];

fn pools(value: &Value) -> Result<Value> {
    let pool = |options: &Map| Translation::default().strict_request(POOL, options);
    Ok(value.parse::<Vec<Map>>()?.iter().map(pool).collect::<Result<List>>()?.into())
}

#[derive(Args)]
pub struct Network {
    /// The network.
    pub name: String,
    #[arg(flatten)]
    pub client: Client,
    #[arg(flatten)]
    translation: Translation,
    /// Its settings: `driver`, `driver_opts`, `internal`, `labels`, `enable_ipv6`, `attachable`, `ingress`,
    /// `scope`, `ipam_driver`, `ipam_opts`, and `subnet`, `iprange`, `gateway` and `aux_addresses` or a
    /// list of those as `ipam_pools`.
    #[arg(extra)]
    settings: Map,
}

impl Network {
    pub fn request(&self) -> Result<Map> {
        let is_of_pool = |name: &Value| {
            POOL.iter().flat_map(|row| row.0.split(' ')).any(|known| name.as_str() == Some(known))
        };
        let (pool, rest): (Map, Map) =
            self.settings.clone().into_iter().partition(|(name, _)| is_of_pool(name));
        let mut request = self.translation.strict_request(NETWORK, &rest)?;
        let pool = self.translation.strict_request(POOL, &pool)?;
        if !pool.is_empty() && request.child("IPAM").insert("Config", list![pool]).is_some() {
            bail!("the settings of one pool cannot be combined with `ipam_pools` or `ipam`");
        }
        request.child("IPAM").entry("Driver").or_insert_with(|| "default".into());
        request.entry("CheckDuplicate").or_insert_with(|| true.into());
        request.insert("Name", &self.name);
        Ok(request)
    }
}

/// Makes a network.
#[function]
pub fn create_network(cx: &Context, #[arg(flatten)] network: Network) -> Result<Value> {
    network.client.engine(cx)?.post("/networks/create").json(network.request()?).send()
}

/// Removes a network.
#[function]
pub fn remove_network(
    cx: &Context,
    /// Its name or id.
    network_id: String,
) -> Result<bool> {
    Engine::new(cx)?.delete(&format!("/networks/{network_id}")).send().map(|_| true)
}

/// Describes a network.
#[function]
pub fn inspect_network(
    cx: &Context,
    /// Its name or id.
    network_id: String,
) -> Result<Value> {
    Engine::new(cx)?.get(&format!("/networks/{network_id}")).send()
}

/// Describes the networks.
#[function]
pub fn networks(
    cx: &Context,
    /// Only those with these names.
    names: Commas,
    /// Only those with these ids.
    ids: Commas,
) -> Result<Vec<Value>> {
    let engine = Engine::new(cx)?;
    let mut filters = map! { "name" => names.0, "id" => ids.0 };
    filters.retain(|_, wanted| wanted.is_truthy());
    let listing = engine.get("/networks").query("filters", filters).send()?;
    // The listing leaves the containers out.
    let inspect = |network: &Value| {
        engine.get(&format!("/networks/{}", network.text("Id"))).find().transpose()
    };
    listing.items("").iter().filter_map(inspect).collect()
}

/// Lists the running containers on a network.
#[function]
pub fn connected(
    cx: &Context,
    /// The network.
    name: String,
    /// Gives each one's addresses.
    verbose: bool,
) -> Result<Value> {
    let mut members = Map::new();
    for (id, member) in inspect_network(cx, name)?.mapping("Containers") {
        let mut fields = member.mapping("");
        fields.insert("Id", id);
        members.extend(fields.remove("Name").map(|name| (name, fields)));
    }
    Ok(if verbose { members.into() } else { members.keys().collect::<List>().into() })
}

/// Connects a container to a network.
#[function]
pub fn connect_container_to_network(
    cx: &Context,
    /// The container.
    container: String,
    /// The network's name or id.
    net_id: String,
    /// `aliases`, `links`, `ipv4_address`, `ipv6_address`, `link_local_ips`, `driver_opt` or `mac_address`.
    #[arg(extra)]
    settings: Map,
) -> Result<bool> {
    let endpoint = endpoint(&settings)?.into();
    Container::require(&Engine::new(cx)?, &container)?.connect(&net_id, &endpoint).map(|()| true)
}

/// Disconnects a container from a network.
#[function]
pub fn disconnect_container_from_network(
    cx: &Context,
    /// The container.
    container: String,
    /// The network's name or id.
    network_id: String,
) -> Result<bool> {
    Container::require(&Engine::new(cx)?, &container)?.disconnect(&network_id).map(|()| true)
}
