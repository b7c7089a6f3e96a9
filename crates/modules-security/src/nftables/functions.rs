//! The `nftables` functions.

use std::path::PathBuf;

use brine_function::Function;
use brine_function::prelude::*;

use super::rule::Rule;
use super::tool::{
    Chain, Family, Hook, Name, Place, Policy, Scope, nft, positioned, rules_file, save_all,
};

pub const ALL: &[Function] = &[
    APPEND,
    BUILD_RULE,
    CHECK,
    CHECK_CHAIN,
    CHECK_TABLE,
    DELETE,
    DELETE_CHAIN,
    DELETE_TABLE,
    FLUSH,
    GET_POLICY,
    GET_RULES,
    GET_RULES_JSON,
    GET_RULE_HANDLE,
    GET_SAVED_RULES,
    INSERT,
    LIST_TABLES,
    NEW_CHAIN,
    NEW_TABLE,
    SAVE,
    SET_POLICY,
    VERSION,
];

/// Returns the version of `nft`.
#[function]
fn version(cx: &Context) -> Result<Option<String>> {
    Ok(nft(cx, "--version")?.split(' ').nth(1).map(String::from))
}

/// Returns a family's tables.
#[function]
fn list_tables(
    cx: &Context,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Vec<Value>> {
    Ok(family.objects(cx)?.iter().filter_map(|object| object.get("table")).cloned().collect())
}

/// Returns the text of each of a family's tables.
#[function]
fn get_rules(
    cx: &Context,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Vec<String>> {
    let listing = |name: &Value| nft(cx, &format!("--numeric list table {family} {name}"));
    list_tables(cx, family)?.iter().filter_map(|table| table.get("name")).map(listing).collect()
}

/// Returns a family's tables, chains and rules as `nft --json` gives them.
#[function]
fn get_rules_json(
    cx: &Context,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Vec<Value>> {
    family.objects(cx)
}

/// Returns the lines of the saved rules.
#[function]
fn get_saved_rules(
    /// The file, by default `/etc/nftables`.
    conf_file: Option<PathBuf>,
) -> Result<List> {
    let path = rules_file(conf_file);
    let text =
        std::fs::read_to_string(&path).explain(|| format!("cannot read {}", path.display()))?;
    Ok(text
        .split_inclusive('\n')
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
        .collect())
}

/// Writes the rules of every family to a file, and returns them.
#[function]
fn save(
    cx: &Context,
    /// The file, by default `/etc/nftables`.
    filename: Option<PathBuf>,
    /// Makes no difference.
    #[arg(name = "family")]
    _family: Option<Family>,
) -> Result<String> {
    save_all(cx, filename)
}

/// Tells in `result` whether a table exists.
#[function]
fn check_table(
    cx: &Context,
    /// The table.
    table: Name,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    Ok(finding("table", family.has_table(cx, &table)?))
}

/// Tells in `result` whether a chain exists.
#[function]
fn check_chain(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    Ok(finding("chain", chain.of(family).describe(cx)?.is_some()))
}

/// Tells in `result` whether a chain has a rule.
#[function]
fn check(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule, as `nft` takes it.
    rule: String,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    Ok(finding("rule", chain.of(family).handle(cx, &rule)?.is_some()))
}

/// Returns a rule's handle.
#[function]
fn get_rule_handle(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule, as `nft` takes it.
    rule: String,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    let handle = chain.of(family).handle(cx, &rule)?;
    Ok(handle.map_or_else(
        || finding("rule", false),
        |handle| map! { "result" => true, "handle" => handle },
    ))
}

/// Creates a table.
#[function]
fn new_table(
    cx: &Context,
    /// The table.
    table: Name,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(nft(cx, &format!("add table {family} {table}")).map(drop))
}

/// Removes a table with all that it holds.
#[function]
fn delete_table(
    cx: &Context,
    /// The table.
    table: Name,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(nft(cx, &format!("delete table {family} {table}")).map(drop))
}

/// Creates a chain.
#[function]
fn new_chain(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    #[arg(flatten)] hook: Hook,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(
        hook.declaration()
            .and_then(|declaration| chain.of(family).run(cx, "create chain", &declaration)),
    )
}

/// Removes a chain.
#[function]
fn delete_chain(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(chain.of(family).run(cx, "delete chain", ""))
}

/// Adds a rule at the end of a chain, unless it is there.
#[function]
fn append(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule, as `nft` takes it.
    rule: String,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(add_new(cx, &chain.of(family), "add rule", None, &rule))
}

/// Adds a rule at the start of a chain, or before another, unless it is there.
#[function]
fn insert(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The handle of the rule to go before.
    position: Option<u64>,
    /// The rule, as `nft` takes it.
    rule: String,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(add_new(cx, &chain.of(family), "insert rule", position, &rule))
}

/// Removes a rule, given by its handle or in full.
#[function]
fn delete(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule's handle.
    position: Option<u64>,
    /// The rule, as `nft` takes it.
    rule: Option<String>,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    let place = chain.of(family);
    let handle = match (position, rule) {
        (Some(handle), None) => Some(handle.to_string()),
        (None, Some(rule)) => place.handle(cx, &rule)?,
        _ => bail!("give either `position` or `rule`"),
    };
    Ok(handle.map_or_else(
        || finding("rule", false),
        |handle| report(place.run(cx, "delete rule", &format!("handle {handle}"))),
    ))
}

/// Removes every rule of a chain or a table.
#[function]
fn flush(
    cx: &Context,
    #[arg(flatten)] scope: Scope,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Map {
    report(scope.flush(cx, family))
}

/// Returns a base chain's policy.
#[function]
fn get_policy(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<Option<Value>> {
    chain.of(family).policy(cx)
}

/// Sets a base chain's policy.
#[function]
fn set_policy(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `accept` or `drop`.
    policy: Policy,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
) -> Result<bool> {
    chain.of(family).set_policy(cx, policy).map(|()| true)
}

/// Writes a rule from named options, such as `proto=tcp dport=22 jump=accept`.
#[function(lenient)]
fn build_rule(
    /// The table.
    table: Option<Name>,
    /// The chain.
    chain: Option<Name>,
    /// What to do with the rule, such as `add` or `insert`.
    command: Option<Name>,
    /// The handle of the rule to go before.
    position: Option<u64>,
    /// Gives the whole command line.
    full: bool,
    /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
    #[arg(default)]
    family: Family,
    #[arg(flatten)] rule: Rule,
) -> Result<Map> {
    let mut rule = rule.text(family)?;
    if full {
        let (Some(table), Some(chain), Some(command)) = (table, chain, command) else {
            bail!("`full` needs `table`, `chain` and `command`")
        };
        rule =
            format!("nft {command} rule {family} {table} {chain} {}", positioned(position, &rule));
    }
    Ok(map! { "comment" => "Built the rule", "rule" => rule, "result" => true })
}

fn add_new(
    cx: &Context,
    place: &Place,
    verb: &str,
    position: Option<u64>,
    rule: &str,
) -> Result<()> {
    if place.handle(cx, rule)?.is_some() {
        bail!("the chain has this rule already");
    }
    place.run(cx, verb, &positioned(position, rule))
}

fn finding(what: &str, exists: bool) -> Map {
    map! { "comment" => format!("The {what} {}", if exists { "exists" } else { "does not exist" }), "result" => exists }
}

fn report(attempt: Result<()>) -> Map {
    map! { "comment" => attempt.as_ref().map_or_else(ToString::to_string, |()| "Done".into()), "result" => attempt.is_ok() }
}
