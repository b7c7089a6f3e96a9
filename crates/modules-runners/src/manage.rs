//! Which minions are there, and what they run.

use std::cmp::Ordering;
use std::time::Duration;

use brine_client::keys::Standing;
use brine_client::{Client, Presence};
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget, Gathered};
use brine_names::MinionId;

use crate::Targeted;

pub const MODULE: Module = Module {
    name: "manage",
    doc: "Which minions answer, which are connected, and their versions.",
    functions: &[DOWN, LIST_NOT_STATE, LIST_STATE, STATUS, UP, VERSIONS],
    states: &[],
};

const BRINE_GRAIN: &str = "brineversion";

#[derive(Args)]
pub struct Pinging {
    #[arg(flatten)]
    minions: Targeted,
    /// How many seconds a minion may be silent.
    timeout: Option<Duration>,
    /// How many more a Salt minion has to say that it is working.
    gather_job_timeout: Option<Duration>,
}

impl Pinging {
    fn ping(self, cx: &Context) -> Result<Gathered> {
        let Self { minions, timeout, gather_job_timeout } = self;
        let job = FleetJob::new(minions.target(), "test.ping", Arguments::new());
        crate::fleet(cx)?.gather(&FleetJob { timeout, gather_job_timeout, ..job })
    }
}

/// Pings the minions, and returns who is `up` and who is `down`.
#[function]
pub fn status(
    cx: &Context,
    /// Has no effect, as in Salt.
    #[arg(name = "output", default = true)]
    _output: bool,
    #[arg(flatten)] pinging: Pinging,
) -> Result<Map> {
    let Gathered { returns, absent, .. } = pinging.ping(cx)?;
    Ok(
        map! { "up" => returns.into_keys().collect::<List>(), "down" => absent.into_keys().collect::<List>() },
    )
}

/// Returns the minions that answer a ping.
#[function]
pub fn up(cx: &Context, #[arg(flatten)] pinging: Pinging) -> Result<List> {
    Ok(pinging.ping(cx)?.returns.into_keys().collect())
}

/// Returns the minions that do not answer a ping.
#[function]
pub fn down(
    cx: &Context,
    /// Whether to delete their keys.
    removekeys: bool,
    #[arg(flatten)] pinging: Pinging,
) -> Result<List> {
    let absent = pinging.ping(cx)?.absent;
    for id in absent.keys().filter(|_| removekeys) {
        Client::of(cx)?.delete_key(Standing::Accepted, &MinionId::new(id)?)?;
    }
    Ok(absent.into_keys().collect())
}

/// Returns the connected minions, without sending them anything.
#[function(
    alias = "present",
    alias = "joined",
    alias = "allowed",
    alias = "alived",
    alias = "reaped"
)]
pub fn list_state(
    cx: &Context,
    /// Only these ids.
    subset: OneOrMany<String>,
    /// Whether to give each one's address.
    show_ip: bool,
) -> Result<Value> {
    let connected = among(cx, &subset)?.into_iter().filter(|each| each.connected);
    Ok(match show_ip {
        true => connected.map(|each| (each.minion, each.address)).collect::<Map>().into(),
        false => connected.map(|each| each.minion).collect::<List>().into(),
    })
}

/// Returns the accepted minions that are not connected.
#[function(
    alias = "not_present",
    alias = "not_joined",
    alias = "not_allowed",
    alias = "not_alived",
    alias = "not_reaped"
)]
pub fn list_not_state(
    cx: &Context,
    /// Only these ids.
    subset: OneOrMany<String>,
    /// Has no effect, as in Salt.
    #[arg(name = "show_ip")]
    _show_ip: bool,
) -> Result<List> {
    Ok(among(cx, &subset)?
        .into_iter()
        .filter(|each| !each.connected)
        .map(|each| each.minion)
        .collect())
}

fn among(cx: &Context, subset: &[String]) -> Result<Vec<Presence>> {
    let mut minions = Client::of(cx)?.presence()?;
    let ids: Vec<_> = subset.iter().flat_map(|ids| ids.split(',')).collect();
    minions.retain(|each| ids.is_empty() || ids.contains(&each.minion.as_str()));
    Ok(minions)
}

/// Groups the minions by how their version compares with the master's. Brine's is shown after Salt's.
#[function]
pub fn versions(cx: &Context) -> Result<Map> {
    let own = Software {
        salt: cx.call("test.version", &Arguments::new())?.to_string(),
        brine: Some(env!("CARGO_PKG_VERSION").into()),
    };
    // Tools such as SaltGUI know this job, and leave it out of their lists.
    let job = FleetJob::new(FleetTarget::new("*", "glob"), "test.version", Arguments::new());
    let Gathered { returns, absent, .. } = crate::fleet(cx)?.gather(&job)?;
    let brine_versions = brine_versions(cx, returns.keys())?;
    let mut groups = Map::new();
    for (minion, returned) in &returns {
        if returned.retcode != 0 {
            groups.child("Minion offline").insert(minion, false);
            continue;
        }
        let brine = brine_versions.get_str(minion).map(String::from);
        let its = Software { salt: returned.value.to_string(), brine };
        groups.child(its.standing(&own)).insert(minion, its.to_string());
    }
    for minion in absent.keys() {
        groups.child("Minion offline").insert(minion, false);
    }
    groups.insert("Master", own.to_string());
    Ok(groups)
}

/// From the grains that each minion reported when it started. Only those whose grains are not stored are asked.
fn brine_versions<'a>(cx: &Context, minions: impl Iterator<Item = &'a String>) -> Result<Map> {
    let store = Client::of(cx)?.store()?;
    let (mut versions, mut unknown) = (Map::new(), List::new());
    for minion in minions {
        match store.grains(&MinionId::new(minion)?)?.filter(|grains| !grains.is_empty()) {
            Some(grains) => versions.extend([(minion, grains.get(BRINE_GRAIN))]),
            None => unknown.push(minion),
        }
    }
    if !unknown.is_empty() {
        let grain = Arguments::new().arg(BRINE_GRAIN);
        let job = FleetJob::new(FleetTarget::new(unknown, "list"), "grains.item", grain);
        let returns = crate::fleet(cx)?.gather(&job)?.returns;
        versions.extend(returns.iter().map(|(id, returned)| (id, returned.value.get(BRINE_GRAIN))));
    }
    versions.retain(|_, version| version.is_truthy());
    Ok(versions)
}

struct Software {
    salt: String,
    /// `None` where Salt itself runs.
    brine: Option<String>,
}

impl Software {
    fn standing(&self, master: &Self) -> &'static str {
        let by_brine = match (&self.brine, &master.brine) {
            (Some(own), Some(masters)) => numbers(own).cmp(&numbers(masters)),
            _ => Ordering::Equal,
        };
        match numbers(&self.salt).cmp(&numbers(&master.salt)).then(by_brine) {
            Ordering::Less => "Minion requires update",
            Ordering::Equal => "Up to date",
            Ordering::Greater => "Minion newer than master",
        }
    }
}

impl std::fmt::Display for Software {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.brine {
            Some(brine) => write!(out, "{} (brine {brine})", self.salt),
            None => out.write_str(&self.salt),
        }
    }
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
}
