//! The `rabbitmq_user`, `rabbitmq_vhost` and `rabbitmq_plugin` states.

use std::collections::BTreeSet;

use brine_function::prelude::*;

use super::Tools;
use super::functions::*;
use crate::report::old_and_new;

#[derive(Args)]
pub struct User {
    /// The user.
    name: String,
    /// The password.
    password: Option<String>,
    /// Whether to set the password on every run, or remove it if none is given.
    force: bool,
    /// The tags, as a list or with spaces.
    tags: Option<OneOrMany<String>>,
    /// Virtual hosts, each with its patterns for configuring, writing and reading.
    #[arg(default)]
    perms: Vec<Map>,
    #[arg(flatten)]
    tools: Tools,
}

/// Makes sure that a user exists, with a password, tags and permissions.
#[state(name = "present", strict)]
pub fn user_present(cx: &Context, #[arg(flatten)] user: User) -> Result<Plan> {
    let User { name, password, force, tags, perms, tools } = user;
    let old_tags: Option<Vec<String>> =
        list_users(cx, tools.clone())?.get(name.as_str()).map(Value::parse).transpose()?;
    let is_new = old_tags.is_none();
    let mut changes = Map::new();
    let resets_password = match &password {
        _ if is_new => false,
        Some(password) => {
            force || !check_password(cx, name.clone(), password.clone(), tools.clone())?
        }
        None => force,
    };
    if is_new {
        changes.insert("user", old_and_new("", &name));
    } else if resets_password {
        let (old, new) =
            if password.is_some() { ("", "Set password.") } else { ("Removed password.", "") };
        changes.insert("password", old_and_new(old, new));
    }
    let old_tags = old_tags.unwrap_or_default();
    let tags = tags
        .map(|tags| {
            tags.iter().flat_map(|tag| tag.split_whitespace()).map(String::from).collect::<Vec<_>>()
        })
        .filter(|tags| BTreeSet::from_iter(tags) != BTreeSet::from_iter(&old_tags));
    changes.extend(tags.clone().map(|tags| ("tags", old_and_new(old_tags, tags))));
    let held =
        if is_new { Map::new() } else { list_user_permissions(cx, name.clone(), tools.clone())? };
    let mut grants = grants(perms)?;
    grants.retain(|grant| held.get(grant.vhost.as_str()) != Some(&grant.shown().into()));
    changes.extend((!grants.is_empty()).then(|| ("perms", permission_changes(&grants, &held))));
    let subject = format!("The user {name}");
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("{subject} is as it should be")));
    }
    let mut predicted = changes.clone();
    if is_new {
        predicted = map! { "user" => old_and_new("", &name) };
    }
    Ok(Plan::change(format!("{subject} would be set up"), predicted, move |cx, outcome| {
        match password {
            password if is_new => add_user(cx, name.clone(), password, tools.clone())?,
            _ if !resets_password => Map::new(),
            Some(password) => change_password(cx, name.clone(), password, tools.clone())?,
            None => clear_password(cx, name.clone(), tools.clone())?,
        };
        let mut done = |key: &str| {
            outcome.changes.extend(changes.remove(key).map(|change| (key.to_owned(), change)))
        };
        done("user");
        done("password");
        if let Some(tags) = tags {
            set_user_tags(cx, name.clone(), OneOrMany(tags), tools.clone())?;
        }
        done("tags");
        for Grant { vhost, patterns: [configure, write, read] } in grants {
            set_permissions(cx, vhost, name.clone(), configure, write, read, tools.clone())?;
        }
        done("perms");
        outcome.say(format!("{subject} was set up"));
        Ok(())
    }))
}

struct Grant {
    vhost: String,
    patterns: [String; 3],
}

impl Grant {
    fn shown(&self) -> Map {
        ["configure", "write", "read"].into_iter().zip(self.patterns.clone()).collect()
    }
}

fn grants(perms: Vec<Map>) -> Result<Vec<Grant>> {
    let grant = |(vhost, patterns): (Value, Value)| {
        let patterns =
            patterns.parse::<Vec<String>>().ok().and_then(|patterns| patterns.try_into().ok());
        let patterns = patterns.explain(|| format!("`perms` needs three patterns for {vhost}"))?;
        Ok(Grant { vhost: vhost.parse()?, patterns })
    };
    perms.into_iter().flatten().map(grant).collect()
}

fn permission_changes(grants: &[Grant], held: &Map) -> Map {
    let new: Map = grants.iter().map(|grant| (grant.vhost.as_str(), grant.shown())).collect();
    let old: Map = held.iter().filter(|(vhost, _)| new.contains_key(*vhost)).collect();
    if old.is_empty() {
        map! { "new" => new }
    } else {
        old_and_new(old, new)
    }
}

/// Makes sure that a user does not exist.
#[state(name = "absent", strict)]
pub fn user_absent(
    cx: &Context,
    /// The user.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Plan> {
    let subject = format!("The user {name}");
    if !user_exists(cx, name.clone(), tools.clone())? {
        return Ok(Plan::unchanged(format!("{subject} is absent already")));
    }
    Ok(change(subject, "removed", map! { "name" => old_and_new(&name, "") }, move |cx| {
        delete_user(cx, name, tools).map(drop)
    }))
}

/// Makes sure that a virtual host exists.
#[state(name = "present", strict)]
pub fn vhost_present(
    cx: &Context,
    /// The virtual host.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Plan> {
    let subject = format!("The virtual host {name}");
    if vhost_exists(cx, name.clone(), tools.clone())? {
        return Ok(Plan::unchanged(format!("{subject} is present already")));
    }
    Ok(change(subject, "added", old_and_new("", &name), move |cx| {
        add_vhost(cx, name, tools).map(drop)
    }))
}

/// Makes sure that a virtual host does not exist.
#[state(name = "absent", strict)]
pub fn vhost_absent(
    cx: &Context,
    /// The virtual host.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Plan> {
    let subject = format!("The virtual host {name}");
    if !vhost_exists(cx, name.clone(), tools.clone())? {
        return Ok(Plan::unchanged(format!("{subject} is absent already")));
    }
    Ok(change(subject, "removed", old_and_new(&name, ""), move |cx| {
        delete_vhost(cx, name, tools).map(drop)
    }))
}

/// Makes sure that a plugin is enabled.
#[state(strict)]
pub fn enabled(
    cx: &Context,
    /// The plugin.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Plan> {
    let subject = format!("The plugin {name}");
    if plugin_is_enabled(cx, name.clone(), tools.clone())? {
        return Ok(Plan::unchanged(format!("{subject} is enabled already")));
    }
    Ok(change(subject, "enabled", old_and_new("", &name), move |cx| {
        enable_plugin(cx, name, tools).map(drop)
    }))
}

/// Makes sure that a plugin is disabled.
#[state(strict)]
pub fn disabled(
    cx: &Context,
    /// The plugin.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Plan> {
    let subject = format!("The plugin {name}");
    if !plugin_is_enabled(cx, name.clone(), tools.clone())? {
        return Ok(Plan::unchanged(format!("{subject} is disabled already")));
    }
    Ok(change(subject, "disabled", old_and_new(&name, ""), move |cx| {
        disable_plugin(cx, name, tools).map(drop)
    }))
}

fn change(
    subject: String,
    verb: &'static str,
    changes: Map,
    action: impl FnOnce(&Context) -> Result<()> + 'static,
) -> Plan {
    Plan::change(format!("{subject} would be {verb}"), changes.clone(), move |cx, outcome| {
        action(cx)?;
        outcome.changes = changes;
        outcome.say(format!("{subject} was {verb}"));
        Ok(())
    })
}
