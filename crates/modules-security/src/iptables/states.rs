//! The `iptables` states.

use std::path::PathBuf;

use brine_function::State;
use brine_function::prelude::*;

use super::rule;
use super::tool::{Family, Place};
use crate::{filter_change, no_saving};

pub const ALL: &[State] = &[APPEND, CHAIN_ABSENT, CHAIN_PRESENT, DELETE, FLUSH, INSERT, SET_POLICY];

#[derive(Args)]
struct Table {
    /// The table.
    #[arg(default = "filter")]
    table: String,
    /// `ipv4` or `ipv6`.
    #[arg(default)]
    family: Family,
}

#[derive(Args)]
struct Saving {
    /// Saves the rules for the next boot: true for the distribution's file, or a path.
    save: Option<Value>,
}

#[derive(Args)]
struct Rule {
    /// What to call the rule in the report.
    name: String,
    #[arg(flatten)]
    table: Table,
    /// The chain.
    chain: Option<String>,
    /// The rule's number, from 1. When inserting, a negative one counts from the end. Appending has no use for it.
    position: Option<Value>,
    #[arg(flatten)]
    saving: Saving,
    /// Several rules instead, each a mapping of these arguments.
    rules: Option<Vec<Map>>,
    /// The options of `iptables`, without their dashes. A value that starts with `!` or `not` is negated.
    #[arg(extra)]
    options: Map,
}

type Action = Box<dyn FnOnce(&Context) -> Result<()>>;

#[derive(Clone, Copy)]
enum Operation {
    Append,
    Insert,
    Delete,
}

/// Makes sure that a chain has a rule, adding it at the end.
#[state]
fn append(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Plan> {
    rule.plan(cx, Operation::Append)
}

/// Makes sure that a chain has a rule, adding it at `position`.
#[state]
fn insert(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Plan> {
    rule.plan(cx, Operation::Insert)
}

/// Makes sure that a chain lacks a rule. With `position`, removes whichever rule is there, on every run.
#[state]
fn delete(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Plan> {
    rule.plan(cx, Operation::Delete)
}

/// Makes sure that a chain exists.
#[state(strict)]
fn chain_present(
    cx: &Context,
    /// The chain.
    name: String,
    #[arg(flatten)] table: Table,
) -> Result<Plan> {
    let place = table.place(&name);
    if place.describe(cx)?.is_some() {
        return Ok(Plan::unchanged(format!("The chain {name} exists")));
    }
    Ok(filter_change(
        name.clone(),
        format!("create the chain {name}"),
        move |cx| place.run(cx, "-N", ""),
        no_saving,
    ))
}

/// Makes sure that a chain does not exist, removing its rules.
#[state(strict)]
fn chain_absent(
    cx: &Context,
    /// The chain.
    name: String,
    #[arg(flatten)] table: Table,
) -> Result<Plan> {
    let place = table.place(&name);
    if place.describe(cx)?.is_none() {
        return Ok(Plan::unchanged(format!("There is no chain {name}")));
    }
    let remove = move |cx: &Context| place.run(cx, "-F", "").and_then(|()| place.run(cx, "-X", ""));
    Ok(filter_change(name.clone(), format!("remove the chain {name}"), remove, no_saving))
}

/// Makes sure that a built-in chain has this policy.
#[state]
fn set_policy(
    cx: &Context,
    /// What to call the change in the report.
    name: String,
    #[arg(flatten)] table: Table,
    /// The chain.
    chain: String,
    /// `ACCEPT` or `DROP`.
    policy: String,
    #[arg(flatten)] saving: Saving,
) -> Result<Plan> {
    let (place, file) = (table.place(&chain), saving.file(cx, table.family)?);
    if place.policy(cx)?.is_some_and(|current| current == *policy.as_str()) {
        return Ok(file.settled(format!("The policy of {chain} is {policy}")));
    }
    let task = format!("set the policy of {chain} to {policy}");
    Ok(filter_change(name, task, move |cx| place.run(cx, "-P", &policy), move |cx| file.save(cx)))
}

/// Removes every rule of a chain or a table, on every run.
#[state]
fn flush(
    cx: &Context,
    /// What to call the change in the report.
    name: String,
    #[arg(flatten)] table: Table,
    /// The chain, by default all.
    #[arg(default)]
    chain: String,
) -> Result<Plan> {
    table.family.locate(cx)?;
    let (place, task) = (table.place(&chain), format!("flush {} {chain}", table.table));
    Ok(filter_change(name, task, move |cx| place.run(cx, "-F", ""), no_saving))
}

impl Table {
    fn place(&self, chain: &str) -> Place {
        Place { family: self.family, table: self.table.clone(), chain: chain.into() }
    }
}

/// Where the rules are to be saved, if anywhere.
struct RulesFile(Option<(Family, PathBuf)>);

impl Saving {
    fn file(&self, cx: &Context, family: Family) -> Result<RulesFile> {
        let Some(save) = self.save.as_ref().filter(|save| save.is_truthy()) else {
            return Ok(RulesFile(None));
        };
        Ok(RulesFile(Some((family, family.file(cx, save.as_str().map(AsRef::as_ref))?))))
    }
}

impl RulesFile {
    fn save(&self, cx: &Context) -> Result<()> {
        match &self.0 {
            Some((family, path)) if !family.is_saved(cx, path)? => family.save(cx, path),
            _ => Ok(()),
        }
    }

    /// The rules in force are right, but a real run still brings the file up to date.
    fn settled(self, comment: String) -> Plan {
        if self.0.is_none() {
            return Plan::unchanged(comment);
        }
        Plan::predicting(Outcome::new(Verdict::Succeeded, &comment), move |cx, outcome| {
            outcome.say(comment);
            self.save(cx)
        })
    }
}

impl Rule {
    fn plan(self, cx: &Context, operation: Operation) -> Result<Plan> {
        if let Some(rules) = self.rules {
            return plan_several(cx, rules, operation);
        }
        let Some(chain) = self.chain else { bail!("argument `chain` is missing") };
        let (place, file) = (self.table.place(&chain), self.saving.file(cx, self.table.family)?);
        let rule = rule::build(self.options)?;
        // Trees write `position: last` when appending.
        let position = self.position.filter(|_| !matches!(operation, Operation::Append));
        let position: Option<i64> = position
            .unwrap_or_default()
            .parse()
            .map_err(|problem| error!("argument `position`: {problem}"))?;
        let described = format!("`{rule}` in {} {chain} ({})", place.table, place.family);
        let (task, action): (_, Action) = match (operation, position) {
            (Operation::Delete, Some(position)) => (
                format!("delete rule {position} of {chain}"),
                Box::new(move |cx| place.run(cx, "-D", &position.to_string())),
            ),
            _ if rule.is_empty() => bail!("the rule has no options, such as `jump`"),
            (Operation::Delete, None) if !place.has_rule(cx, &rule)? => {
                return Ok(Plan::unchanged(format!("There is no {described}")));
            }
            (Operation::Delete, None) => {
                (format!("delete {described}"), Box::new(move |cx| place.run(cx, "-D", &rule)))
            }
            _ if place.has_rule(cx, &rule)? => {
                return Ok(file.settled(format!("There is {described}")));
            }
            (Operation::Append, _) => {
                (format!("append {described}"), Box::new(move |cx| place.run(cx, "-A", &rule)))
            }
            (Operation::Insert, position) => (
                format!("insert {described}"),
                Box::new(move |cx| place.insert(cx, position.unwrap_or(1), &rule)),
            ),
        };
        Ok(filter_change(self.name, task, action, move |cx| file.save(cx)))
    }
}

/// Each rule is planned again just before it is applied, since those before it change the chain.
fn plan_several(cx: &Context, rules: Vec<Map>, operation: Operation) -> Result<Plan> {
    let plan = move |cx: &Context, rule: &Map| Rule::from_map(rule)?.plan(cx, operation);
    let mut prediction = Outcome::default();
    for rule in &rules {
        let part = plan(cx, rule)?.predict();
        prediction.say(part.comment);
        if part.verdict == Verdict::Pending {
            prediction.verdict = Verdict::Pending;
        }
    }
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        let mut changed = List::new();
        for rule in &rules {
            let mut part = plan(cx, rule)?.apply(cx);
            if let Some(name) = part.changes.remove("locale") {
                changed.push(name);
                outcome.changes.insert("locale", changed.clone());
            }
            if part.verdict == Verdict::Failed {
                bail!("{}", part.comment);
            }
            outcome.say(part.comment);
        }
        Ok(())
    }))
}
