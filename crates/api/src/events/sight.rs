//! Which events a user sees: those about work that the user may do.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, Instant};

use brine_client::{Client, Kind};
use brine_function::services::FleetTarget;
use brine_master::access::{Call, Grant};
use brine_value::{Map, Value};

use crate::auth::Permissions;

/// How long the minions of a target are remembered.
const FRESH: Duration = Duration::from_secs(2);
const REMEMBERED_WORK: usize = 50_000;
/// Each with the function that gives the same.
const ATTACHMENTS: [(&str, &str); 3] =
    [("environ", "environ.items"), ("grains", "grains.items"), ("pillar", "pillar.items")];

pub struct Sight<'a> {
    permissions: Permissions,
    minions: Minions<'a>,
    /// Each job and minion whose start the user saw, since progress events do not repeat the function.
    /// The job alone would not do: batches share its id, and a later one may be on other minions.
    work: HashSet<(String, String)>,
}

struct Minions<'a> {
    client: &'a Client,
    by_target: HashMap<String, (Instant, BTreeSet<String>)>,
}

impl<'a> Sight<'a> {
    pub fn new(client: &'a Client, permissions: Permissions) -> Self {
        Self {
            permissions,
            minions: Minions { client, by_target: HashMap::new() },
            work: HashSet::new(),
        }
    }

    /// The data to show, if any.
    pub fn of(&mut self, tag: &str, mut data: Map) -> Option<Map> {
        // That runner reads the whole bus.
        if self.may(Kind::Runner, "state.event")
            || self.permissions.minion_grants.iter().any(Grant::is_unlimited)
        {
            return Some(data);
        }
        let reads_jobs =
            self.may(Kind::Runner, "jobs.list_job") || self.may(Kind::Runner, "jobs.lookup_jid");
        let is_shown = match tag.split('/').collect::<Vec<_>>().as_slice() {
            ["salt", "job" | "run" | "state_result", ..] if reads_jobs => true,
            ["salt", "job", jid, "new"] => self.sees_start(jid, &data),
            ["salt", "job", jid, stage, minion, ..] => {
                self.work.contains(&(jid.to_string(), minion.to_string()))
                    || (*stage == "ret" && self.could_start(&data, "fun_args", "id"))
            }
            ["salt", "state_result", jid, minion, ..] => {
                self.work.contains(&(jid.to_string(), minion.to_string()))
                    || self.may_on(minion, "state.apply")
            }
            ["salt", "job" | "state_result", ..] => false,
            ["salt", "run", ..] => self.could_call(Kind::Runner, &data),
            ["salt", "wheel", ..] => self.could_call(Kind::Wheel, &data),
            ["salt", "auth" | "key" | "presence", ..] => self.may(Kind::Wheel, "key.list_all"),
            ["salt", "netapi", "hook", ..] => {
                // Senders prove themselves by secrets in these.
                data.remove("headers");
                !self.permissions.is_empty()
            }
            _ => self.sees_from_minion(&mut data),
        };
        is_shown.then_some(data)
    }

    fn may(&self, kind: Kind, function: &str) -> bool {
        self.permissions.allow_on_master(kind, &Call { function, arguments: &[] })
    }

    /// `event.send` can attach a minion's pillar, grains and environment, which the user may have no right to ask for.
    fn sees_from_minion(&mut self, data: &mut Map) -> bool {
        let Some(id) = data.get_str("id").map(str::to_owned) else { return false };
        if let Some(Value::Map(sent)) = data.get_mut("data") {
            for (key, function) in ATTACHMENTS {
                if sent.contains_key(key) && !self.may_on(&id, function) {
                    sent.remove(key);
                }
            }
        }
        let (mut grants, minion) = (self.permissions.minion_grants.iter(), [id.into()]);
        grants.any(|grant| self.minions.are_within(grant, &minion))
    }

    fn may_on(&mut self, minion: &str, function: &str) -> bool {
        let (call, minion) = (Call { function, arguments: &[] }, [minion.into()]);
        let mut grants = self.permissions.minion_grants.iter();
        grants.any(|grant| grant.covers(&call) && self.minions.are_within(grant, &minion))
    }

    /// The function of such an event is `runner.NAME` or `wheel.NAME`.
    fn could_call(&self, kind: Kind, data: &Map) -> bool {
        let name = data.get_str("fun").and_then(|name| name.split_once('.'));
        name.is_some_and(|(_, function)| self.may(kind, function))
    }

    /// Whether the user may run the event's job, whose arguments and minions are under those keys.
    fn could_start(&mut self, data: &Map, arguments_key: &str, minions_key: &str) -> bool {
        let items = |value: Option<&Value>| match value {
            Some(Value::List(list)) => list.to_vec(),
            other => other.into_iter().cloned().collect(),
        };
        let (functions, minions) = (items(data.get("fun")), items(data.get(minions_key)));
        let given = items(data.get(arguments_key));
        let is_compound = data.get("fun").is_some_and(|names| names.as_list().is_some());
        let is_permitted = |(index, function): (usize, &Value)| {
            let arguments = if is_compound { items(given.get(index)) } else { given.clone() };
            let call = Call { function: &function.to_text(), arguments: &arguments };
            let mut grants = self.permissions.minion_grants.iter();
            grants.any(|grant| grant.covers(&call) && self.minions.are_within(grant, &minions))
        };
        !functions.is_empty()
            && !minions.is_empty()
            && functions.iter().enumerate().all(is_permitted)
    }

    fn sees_start(&mut self, jid: &str, data: &Map) -> bool {
        if !self.could_start(data, "arg", "minions") {
            return false;
        }
        if self.work.len() >= REMEMBERED_WORK {
            self.work.clear();
        }
        let minions = data.get("minions").and_then(Value::as_list).into_iter().flatten();
        self.work.extend(minions.map(|minion| (jid.to_owned(), minion.to_string())));
        true
    }
}

impl Minions<'_> {
    fn are_within(&mut self, grant: &Grant, ids: &[Value]) -> bool {
        let Some(target) = &grant.minions else { return true };
        self.by_target.retain(|_, (selected, _)| selected.elapsed() < FRESH);
        let (_, matched) = self.by_target.entry(target.to_string()).or_insert_with(|| {
            let target = FleetTarget::new(target, "compound");
            let matched = self.client.store().and_then(|store| self.client.select(&store, &target));
            let matched = matched
                .inspect_err(|problem| tracing::warn!("A target in `external_auth`: {problem}"));
            (Instant::now(), matched.iter().flatten().map(ToString::to_string).collect())
        });
        ids.iter().all(|id| matched.contains(&*id.to_text()))
    }
}
