//! The `etcd` states.

use brine_etcd::{Node, Reach};
use brine_function::prelude::*;

use super::Connection;

#[derive(Args)]
pub struct Assignment {
    /// The key.
    name: Str,
    /// Its value.
    value: Value,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    /// Seconds until it expires. They start again at each run.
    ttl: Option<u64>,
    #[arg(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct Removal {
    /// The key.
    name: Str,
    /// Whether to delete everything below it too.
    recurse: bool,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)]
    connection: Connection,
}

/// Makes sure that a key has a value.
#[state]
pub fn set(cx: &Context, #[arg(flatten)] arguments: Assignment) -> Result<Plan> {
    let Assignment { name, value, profile, ttl, connection } = arguments;
    let (etcd, ttl) = (connection.open(cx, profile.as_deref())?, ttl.filter(|ttl| *ttl > 0));
    let current = etcd.get(&name)?;
    if current == Some(etcd.as_stored(&value)?) {
        let settled = "The key has this value already";
        if ttl.is_none() {
            return Ok(Plan::unchanged(settled));
        }
        return Ok(Plan::predicting(
            Outcome::new(Verdict::Succeeded, settled),
            move |_, outcome| {
                outcome.say(settled);
                etcd.set(&name, &value, ttl)
            },
        ));
    }
    let verb = if current.is_some() { "updated" } else { "created" };
    let changes = map! { &name => &value };
    Ok(Plan::change(format!("The key would be {verb}"), changes.clone(), move |_, outcome| {
        etcd.set(&name, &value, ttl)?;
        outcome.changes = changes;
        outcome.say(format!("The key was {verb}"));
        Ok(())
    }))
}

/// Makes sure that a directory exists (v2).
#[state(unsupported = "ttl")]
pub fn directory(
    cx: &Context,
    /// The directory.
    name: Str,
    /// The settings to connect with, in the configuration or the pillar.
    profile: Option<Str>,
    #[arg(flatten)] connection: Connection,
) -> Result<Plan> {
    let etcd = connection.open(cx, profile.as_deref())?;
    if !etcd.has_directories() {
        bail!("etcd's v3 API has no directories");
    }
    match etcd.last_change(&name)? {
        Some(found) if found.is_directory => return Ok(Plan::unchanged("The directory exists")),
        Some(_) => bail!("`{name}` is a key with a value"),
        None => {}
    }
    let changes = map! { &name => "Created" };
    Ok(Plan::change("The directory would be created", changes.clone(), move |_, outcome| {
        etcd.make_directory(&name, None)?;
        outcome.changes = changes;
        outcome.say("The directory was created");
        Ok(())
    }))
}

/// Makes sure that a key does not exist.
#[state]
pub fn rm(cx: &Context, #[arg(flatten)] arguments: Removal) -> Result<Plan> {
    let Removal { name, recurse, profile, connection } = arguments;
    let etcd = connection.open(cx, profile.as_deref())?;
    let is_directory = match etcd.last_change(&name)? {
        Some(own) => own.is_directory,
        None if matches!(etcd.read(&name)?, Some(Node::Directory(_))) => true,
        None => return Ok(Plan::unchanged("The key does not exist")),
    };
    if is_directory && !recurse {
        bail!("`{name}` is a directory, and removing one needs `recurse`");
    }
    let changes = map! { &name => "Deleted" };
    Ok(Plan::change("The key would be removed", changes.clone(), move |_, outcome| {
        etcd.delete(&name, Reach::tree_if(recurse))?;
        outcome.changes = changes;
        outcome.say("The key was removed");
        Ok(())
    }))
}

/// Sets a key only when a watched state has changed.
#[state(watch = SET_FOR_WATCH)]
pub fn wait_set(#[arg(flatten)] _arguments: Assignment) -> Plan {
    Plan::unchanged("")
}

/// Removes a key only when a watched state has changed.
#[state(watch = RM_FOR_WATCH)]
pub fn wait_rm(#[arg(flatten)] _arguments: Removal) -> Plan {
    Plan::unchanged("")
}

/// Sets the key because a watched state has changed.
#[state(name = "mod_watch")]
fn set_for_watch(cx: &Context, #[arg(flatten)] arguments: Assignment) -> Result<Plan> {
    set(cx, arguments)
}

/// Removes the key because a watched state has changed.
#[state(name = "mod_watch")]
fn rm_for_watch(cx: &Context, #[arg(flatten)] arguments: Removal) -> Result<Plan> {
    rm(cx, arguments)
}
