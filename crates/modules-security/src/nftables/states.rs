//! The `nftables` states.

use std::path::PathBuf;

use brine_function::State;
use brine_function::prelude::*;

use super::rule::Rule;
use super::tool::{Chain, Family, Hook, Name, Policy, Scope, nft, positioned, save_all};
use crate::{filter_change, no_saving};

pub const ALL: &[State] = &[
    APPEND,
    CHAIN_ABSENT,
    CHAIN_PRESENT,
    DELETE,
    FLUSH,
    INSERT,
    SET_POLICY,
    TABLE_ABSENT,
    TABLE_PRESENT,
];

#[derive(Args)]
struct Named {
    /// The table or chain.
    name: Name,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
}

#[derive(Args)]
struct Common {
    /// What to call the change in the report.
    name: String,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
    /// Saves all rules after a change.
    save: bool,
    /// Where to, by default `/etc/nftables`.
    save_filename: Option<PathBuf>,
}

#[derive(Args)]
struct Wanted {
    #[arg(flatten)]
    common: Common,
    #[arg(flatten)]
    chain: Chain,
    #[arg(flatten)]
    rule: Rule,
}

/// Makes sure that a table exists.
#[state]
fn table_present(cx: &Context, #[arg(flatten)] table: Named) -> Result<Plan> {
    if table.family.has_table(cx, &table.name)? {
        return Ok(Plan::unchanged(format!("The table {} exists", table.name)));
    }
    Ok(table.change("add table", None, ""))
}

/// Makes sure that a table does not exist, removing all that it holds.
#[state]
fn table_absent(cx: &Context, #[arg(flatten)] table: Named) -> Result<Plan> {
    if !table.family.has_table(cx, &table.name)? {
        return Ok(Plan::unchanged(format!("There is no table {}", table.name)));
    }
    Ok(table.change("delete table", None, ""))
}

/// Makes sure that a chain exists.
#[state(strict)]
fn chain_present(
    cx: &Context,
    #[arg(flatten)] chain: Named,
    /// The table.
    #[arg(default = "filter")]
    table: Name,
    #[arg(flatten)] hook: Hook,
) -> Result<Plan> {
    let declaration = hook.declaration()?;
    if chain.exists_in(cx, &table)? {
        return Ok(Plan::unchanged(format!("The chain {} exists", chain.name)));
    }
    Ok(chain.change("add chain", Some(&table), &declaration))
}

/// Makes sure that a chain does not exist, removing its rules.
#[state(strict)]
fn chain_absent(
    cx: &Context,
    #[arg(flatten)] chain: Named,
    /// The table.
    #[arg(default = "filter")]
    table: Name,
) -> Result<Plan> {
    if !chain.exists_in(cx, &table)? {
        return Ok(Plan::unchanged(format!("There is no chain {}", chain.name)));
    }
    // One transaction, so that a chain that is still in use keeps its rules.
    Ok(chain.change(
        "flush chain",
        Some(&table),
        &format!("; delete chain {} {table} {}", chain.family, chain.name),
    ))
}

/// Makes sure that a chain has a rule, adding it at the end.
#[state(unsupported = "to-ports")]
fn append(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    wanted.add(cx, "add rule", None)
}

/// Makes sure that a chain has a rule, adding it at the start or before another.
#[state(unsupported = "to-ports")]
fn insert(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    /// The handle of the rule to go before.
    position: Option<u64>,
) -> Result<Plan> {
    wanted.add(cx, "insert rule", position.filter(|&handle| handle != 0))
}

/// Makes sure that a chain lacks a rule.
#[state(unsupported = "to-ports")]
fn delete(
    cx: &Context,
    #[arg(flatten)] wanted: Wanted,
    /// The handle to remove, if the rule is found.
    position: Option<u64>,
) -> Result<Plan> {
    let Wanted { common, chain, rule } = wanted;
    let (place, rule) = (chain.of(common.family), rule.text(common.family)?);
    let Some(found) = place.handle(cx, &rule)? else {
        return Ok(Plan::unchanged(format!("There is no `{rule}` in {place}")));
    };
    let handle = position.map_or(found, |handle| handle.to_string());
    Ok(common.change(format!("delete `{rule}` from {place}"), move |cx| {
        place.run(cx, "delete rule", &format!("handle {handle}"))
    }))
}

/// Makes sure that a base chain has this policy.
#[state]
fn set_policy(
    cx: &Context,
    #[arg(flatten)] common: Common,
    #[arg(flatten)] chain: Chain,
    /// `accept` or `drop`.
    policy: Policy,
) -> Result<Plan> {
    let place = chain.of(common.family);
    if place.policy(cx)?.is_some_and(|current| current == policy.as_str()) {
        return Ok(Plan::unchanged(format!("The policy of {place} is {policy}")));
    }
    Ok(common.change(format!("set the policy of {place} to {policy}"), move |cx| {
        place.set_policy(cx, policy)
    }))
}

/// Removes every rule of a chain or a table, on every run.
#[state]
fn flush(
    #[arg(flatten)] common: Common,
    #[arg(flatten)] scope: Scope,
    /// Succeeds if there is no such table or chain.
    ignore_absence: bool,
) -> Plan {
    let family = common.family;
    common.change(format!("flush rules of {family} {}", scope.table), move |cx| {
        if ignore_absence && !scope.exists(cx, family)? { Ok(()) } else { scope.flush(cx, family) }
    })
}

impl Named {
    fn exists_in(&self, cx: &Context, table: &Name) -> Result<bool> {
        Scope { table: table.clone(), chain: Some(self.name.clone()) }.exists(cx, self.family)
    }

    fn change(&self, verb: &str, table: Option<&Name>, rest: &str) -> Plan {
        let table = table.map(|table| format!("{table} ")).unwrap_or_default();
        let line =
            format!("{verb} {} {table}{} {rest}", self.family, self.name).trim_end().to_owned();
        filter_change(
            self.name.to_string(),
            line.clone(),
            move |cx| nft(cx, &line).map(drop),
            no_saving,
        )
    }
}

impl Common {
    fn change(self, task: String, action: impl FnOnce(&Context) -> Result<()> + 'static) -> Plan {
        filter_change(self.name, task, action, move |cx| {
            if self.save { save_all(cx, self.save_filename).map(drop) } else { Ok(()) }
        })
    }
}

impl Wanted {
    fn add(self, cx: &Context, verb: &'static str, position: Option<u64>) -> Result<Plan> {
        let (place, rule) =
            (self.chain.of(self.common.family), self.rule.text(self.common.family)?);
        if place.handle(cx, &rule)?.is_some() {
            return Ok(Plan::unchanged(format!("There is `{rule}` in {place}")));
        }
        Ok(self.common.change(format!("add `{rule}` to {place}"), move |cx| {
            place.run(cx, verb, &positioned(position, &rule))
        }))
    }
}
