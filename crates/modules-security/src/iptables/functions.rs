//! The `iptables` functions.

use std::path::PathBuf;

use brine_function::Function;
use brine_function::prelude::*;

use super::tool::{Chain, Family, Place};
use super::{dump, rule};

pub const ALL: &[Function] = &[
    APPEND,
    BUILD_RULE,
    CHECK,
    CHECK_CHAIN,
    DELETE,
    DELETE_CHAIN,
    FLUSH,
    GET_POLICY,
    GET_RULES,
    GET_SAVED_POLICY,
    GET_SAVED_RULES,
    INSERT,
    NEW_CHAIN,
    SAVE,
    SET_POLICY,
    VERSION,
];

/// Returns the version of `iptables`.
#[function]
fn version(
    cx: &Context,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Option<String>> {
    Ok(cx
        .command(family.locate(cx)?)
        .arg("--version")
        .succeed()?
        .text()
        .split(' ')
        .nth(1)
        .map(String::from))
}

/// Returns the rules in force, by table and chain.
#[function]
fn get_rules(
    cx: &Context,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    dump::parse(&family.dump(cx)?)
}

/// Returns the saved rules, by table and chain.
#[function]
fn get_saved_rules(
    cx: &Context,
    /// The file, by default the distribution's.
    conf_file: Option<PathBuf>,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Map> {
    let path = family.file(cx, conf_file.as_deref())?;
    dump::parse(
        &std::fs::read_to_string(&path).explain(|| format!("cannot read {}", path.display()))?,
    )
}

/// Returns a chain's policy.
#[function]
fn get_policy(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Option<Value>> {
    chain.of(family).policy(cx)
}

/// Returns a chain's saved policy.
#[function]
fn get_saved_policy(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The file, by default the distribution's.
    conf_file: Option<PathBuf>,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Option<Value>> {
    let tables = get_saved_rules(cx, conf_file, family)?;
    Ok(tables.get(&chain.table).and_then(|table| table.get(&chain.chain)?.get("policy")).cloned())
}

/// Sets a chain's policy.
#[function]
fn set_policy(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ACCEPT` or `DROP`.
    policy: String,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Reply {
    answer("", chain.of(family).run(cx, "-P", &policy))
}

/// Writes the rules in force to a file.
#[function]
fn save(
    cx: &Context,
    /// The file, by default the distribution's.
    filename: Option<PathBuf>,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<String> {
    let path = family.file(cx, filename.as_deref())?;
    family.save(cx, &path)?;
    Ok(format!("Saved the rules to {}", path.display()))
}

/// Tells whether a chain has a rule.
#[function]
fn check(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule, as `iptables` takes it.
    rule: String,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<bool> {
    chain.of(family).has_rule(cx, &rule)
}

/// Tells whether a chain exists.
#[function]
fn check_chain(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<bool> {
    Ok(chain.of(family).describe(cx)?.is_some())
}

/// Creates a chain.
#[function]
fn new_chain(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Reply {
    answer(true, chain.of(family).run(cx, "-N", ""))
}

/// Removes an empty chain.
#[function]
fn delete_chain(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Reply {
    answer(true, chain.of(family).run(cx, "-X", ""))
}

/// Adds a rule at the end of a chain. Returns false if it was there already.
#[function]
fn append(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule, as `iptables` takes it.
    rule: String,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<bool> {
    let place = chain.of(family);
    if place.has_rule(cx, &rule)? {
        return Ok(false);
    }
    place.run(cx, "-A", &rule).map(|()| true)
}

/// Adds a rule within a chain. Returns false if it was there already.
#[function]
fn insert(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// Its number, from 1; a negative one counts from the end.
    position: i64,
    /// The rule, as `iptables` takes it.
    rule: String,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Reply> {
    let place = chain.of(family);
    Ok(if place.has_rule(cx, &rule)? {
        false.into()
    } else {
        answer("", place.insert(cx, position, &rule))
    })
}

/// Removes a rule, given by its number or in full.
#[function]
fn delete(
    cx: &Context,
    #[arg(flatten)] chain: Chain,
    /// The rule's number, from 1.
    position: Option<u32>,
    /// The rule, as `iptables` takes it.
    rule: Option<String>,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Result<Reply> {
    let which = match (position, rule) {
        (Some(position), None) => position.to_string(),
        (None, Some(rule)) => rule,
        _ => bail!("give either `position` or `rule`"),
    };
    Ok(answer("", chain.of(family).run(cx, "-D", &which)))
}

/// Removes every rule of a chain or a table.
#[function]
fn flush(
    cx: &Context,
    /// The table.
    #[arg(default = "filter")]
    table: String,
    /// The chain, by default all.
    #[arg(default)]
    chain: String,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
) -> Reply {
    answer("", Place { family, table, chain }.run(cx, "-F", ""))
}

#[derive(Args)]
struct Usage {
    /// The table.
    #[arg(default = "filter")]
    table: String,
    /// The chain.
    chain: Option<String>,
    /// What to do with the rule, such as `A` or `append`.
    command: Option<String>,
    /// The rule's number.
    #[arg(default)]
    position: String,
}

/// Writes a rule from named options, such as `dport=22 jump=ACCEPT`.
#[function]
fn build_rule(
    cx: &Context,
    #[arg(flatten)] usage: Usage,
    /// Gives the whole command line.
    full: bool,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
    /// The options of `iptables`, without their dashes. A value that starts with `!` or `not` is negated.
    #[arg(extra)]
    options: Map,
) -> Result<String> {
    let (Usage { table, chain, command, position }, rule) = (usage, rule::build(options)?);
    if !full {
        return Ok(rule);
    }
    let (Some(chain), Some(command)) = (chain, command) else {
        bail!("`full` needs `chain` and `command`")
    };
    let dashes = if command.len() == 1 { "-" } else { "--" };
    Ok(format!(
        "{} --wait -t {table} {dashes}{command} {chain} {position} {rule}",
        family.locate(cx)?.display()
    ))
}

/// Salt answers a failure with the program's complaint.
fn answer(success: impl Into<Value>, attempt: Result<()>) -> Reply {
    attempt.map_or_else(
        |problem| Reply::new(problem.to_string()).with_retcode(1),
        |()| Reply::new(success),
    )
}
