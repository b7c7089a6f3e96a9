//! The master's minions, reached by what it remembers of them.

use std::net::IpAddr;
use std::path::PathBuf;

use brine_formats::ip::Class;
use brine_function::prelude::*;
use brine_store::{Cluster, Keys, Store, targeting};
use brine_target::Kind;
use ipnet::IpNet;

/// What is remembered of one minion.
struct Known {
    id: Str,
    /// Its `grain`, `pillar` and `mine` data.
    data: Map,
    addresses: Vec<IpAddr>,
}

pub fn entries(cx: &Context, kind: Kind, expression: &str) -> Result<Map> {
    let config = cx.config();
    let cluster = Cluster::configured(config)?;
    let store = match &cluster {
        Some(cluster) => Some(cluster.store().clone()),
        None => Store::open_to_read(&config.cachedir)?,
    };
    let Some(store) = store else { return Ok(Map::new()) };
    let keys =
        Keys::new(config.setting::<PathBuf>("pki_dir")?.unwrap_or_default()).shared_in(cluster);
    let fleet = targeting::Fleet { keys: &keys, store: &store, nodegroups: &config.nodegroups };
    let selector = fleet.parse(kind.as_str(), &expression.into(), None)?;
    let usual =
        || map! { "host" => list!["ipv6-private", "ipv6-global", "ipv4-private", "ipv4-public"] };
    let order: Map = config.setting("roster_order")?.unwrap_or_else(usual);
    let mut entries = Map::new();
    for id in fleet.select(&selector.target)?.matched {
        let grains = store.grains(&id)?.unwrap_or_default();
        let listed = ["ipv4", "ipv6"].iter().filter_map(|name| grains.get(*name)?.as_list());
        let texts = listed.flat_map(|list| list.iter().filter_map(Value::as_str));
        let mut addresses: Vec<IpAddr> = texts.filter_map(|text| text.parse().ok()).collect();
        addresses.sort();
        let data = map! { "grain" => grains, "pillar" => store.pillar(&id)?, "mine" => store.mine_of(&id)? };
        let entry = Known { id: id.as_str().into(), data, addresses }.entry(&order)?;
        if entry.contains_key("host") {
            entries.insert(&id, entry);
        } else {
            tracing::warn!("{id} is left out: `roster_order` finds no address for it");
        }
    }
    Ok(entries)
}

impl Known {
    /// `order` gives each key the places to look for its value.
    fn entry(&self, order: &Map) -> Result<Map> {
        let mut entry = Map::new();
        for (key, places) in order {
            let places = places.as_items();
            let found = places.iter().find_map(|place| self.look_up(place).transpose());
            entry.extend(found.transpose().explain(|| "`roster_order`")?.map(|value| (key, value)));
        }
        Ok(entry)
    }

    fn look_up(&self, place: &Value) -> Result<Option<Value>> {
        let Some((source, paths)) = place.as_map().and_then(|only| only.iter().next()) else {
            return match &*place.to_text() {
                "id" => Ok(Some((&self.id).into())),
                link if link.starts_with("sdb://") => Ok(Some(place.clone())),
                filter => Ok(self.address(filter)?.map(|address| address.to_string().into())),
            };
        };
        let data =
            self.data.get(source).explain(|| format!("`{source}` is not grain, pillar or mine"))?;
        let paths: OneOrMany<String> = paths.parse()?;
        Ok(paths
            .iter()
            .filter_map(|path| data.traverse(path, ":"))
            .find(|value| value.is_truthy())
            .cloned())
    }

    /// `filter` is a network, or a word such as `private` or `ipv6-global`.
    fn address(&self, filter: &str) -> Result<Option<IpAddr>> {
        let mut addresses = self.addresses.iter().copied();
        if let Ok(network) = filter.parse::<IpNet>() {
            return Ok(addresses.find(|address| network.contains(address)));
        }
        let is_wanted: fn(IpAddr) -> bool =
            match filter.trim_start_matches("ipv4-").trim_start_matches("ipv6-") {
                "global" | "public" => |address| !Class::Private.includes(address),
                "local" => |address| address.is_loopback(),
                "private" => |address| {
                    Class::Private.includes(address)
                        && !address.is_loopback()
                        && !Class::LinkLocal.includes(address)
                },
                _ => bail!("`{filter}` is neither a network nor a kind of address"),
            };
        let other_version = |address: IpAddr| if address.is_ipv4() { "ipv6-" } else { "ipv4-" };
        Ok(addresses
            .find(|address| !filter.starts_with(other_version(*address)) && is_wanted(*address)))
    }
}
