//! The lists of `external_auth`: functions on minions, and with `@`, runners and wheel functions.

use brine_client::Kind;
use brine_diagnostic::{Explain, Result};
use brine_formats::glob;
use brine_master::access::{self, Call, Grant};
use brine_value::{Map, OneOrMany, Value, map};

const EVERYONE: &str = "*";

/// One system's lists, by user, `GROUP%` or `*`.
pub struct Roll(Vec<(String, Vec<Value>)>);

impl Roll {
    pub fn new(entries: &Map) -> Result<Self> {
        let lists = entries.iter().filter(|(key, _)| !key.to_text().starts_with('^'));
        let read = |list: &Value| -> Result<_> {
            let OneOrMany(list) = list.parse()?;
            Permissions::new(&list)?;
            Ok(list)
        };
        let named = |(key, list): (&Value, _)| {
            Ok((key.to_string(), read(list).explain(|| format!("the list of `{key}`"))?))
        };
        lists.map(named).collect::<Result<_>>().map(Self)
    }

    pub fn names(&self, user: &str) -> bool {
        self.0.iter().any(|(key, _)| is_for_user(key, user))
    }

    /// The entries of a user and of the user's groups.
    pub fn own(&self, user: &str, groups: &[String]) -> Vec<Value> {
        let is_for_group = |key: &str| {
            key.strip_suffix('%').is_some_and(|name| groups.iter().any(|group| group == name))
        };
        self.entries(|key| is_for_user(key, user) || is_for_group(key))
    }

    pub fn with_everyones(&self, user: &str, groups: &[String]) -> Vec<Value> {
        [self.own(user, groups), self.entries(|key| key == EVERYONE)].concat()
    }

    fn entries(&self, applies: impl Fn(&str) -> bool) -> Vec<Value> {
        self.0.iter().filter(|(key, _)| applies(key)).flat_map(|(_, list)| list.clone()).collect()
    }
}

fn is_for_user(key: &str, user: &str) -> bool {
    key != EVERYONE && !key.ends_with('%') && (key == user || glob::matches(key, user))
}

/// What one user may do.
pub struct Permissions {
    /// The entries without `@`, as the master reads them.
    for_minions: Vec<Value>,
    pub minion_grants: Vec<Grant>,
    /// In place of minions, each of these has its `@` name.
    master_grants: Vec<Grant>,
}

impl Permissions {
    pub fn new(entries: &[Value]) -> Result<Self> {
        let is_for_master = |name: &Value| name.to_text().starts_with('@');
        let (mut for_minions, mut for_master) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                Value::Map(lists) => {
                    for (name, list) in lists {
                        let side =
                            if is_for_master(name) { &mut for_master } else { &mut for_minions };
                        side.push(Value::from(map! { name => list }));
                    }
                }
                name if is_for_master(name) => for_master.push(map! { name => ".*" }.into()),
                function => for_minions.push(function.clone()),
            }
        }
        Ok(Self {
            minion_grants: access::grants(&for_minions.as_slice().into())?,
            master_grants: access::grants(&for_master.into())?,
            for_minions,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.minion_grants.is_empty() && self.master_grants.is_empty()
    }

    pub fn on_minions(&self) -> Value {
        self.for_minions.as_slice().into()
    }

    /// `@runner` and `@wheel` list whole names. `@MODULE` lists the functions of that module, of either kind.
    pub fn allow_on_master(&self, kind: Kind, call: &Call<'_>) -> bool {
        let Some((module, function)) = call.function.split_once('.') else { return false };
        self.master_grants.iter().any(|grant| {
            match (grant.minions.as_ref().and_then(|name| name.as_str()?.strip_prefix('@')), kind) {
                (Some("runner" | "runners"), Kind::Runner)
                | (Some("wheel" | "wheels"), Kind::Wheel) => grant.covers(call),
                (name, _) => {
                    name == Some(module)
                        && grant.covers(&Call { function, arguments: call.arguments })
                }
            }
        })
    }
}
