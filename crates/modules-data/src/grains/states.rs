//! States that keep grains in the `grains` file.

use brine_function::prelude::*;

use super::writing::{Edit, GrainPath, as_list, one_or_many};

#[derive(Args)]
pub struct Grain {
    /// The grain's path, such as `roles` or `site:rack`.
    name: Str,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
}

impl Grain {
    /// Salt reports a path with colons, whatever the delimiter.
    fn path(&self) -> GrainPath {
        GrainPath { path: self.name.replace(&*self.delimiter, ":").into(), delimiter: ":".into() }
    }
}

/// Fails unless a grain exists.
#[state(strict)]
pub fn exists(cx: &Context, #[arg(flatten)] grain: Grain) -> Plan {
    match grain.path().get(cx) {
        Some(_) => Plan::unchanged("The grain exists"),
        None => Plan::failed("The grain does not exist"),
    }
}

/// Makes sure that a grain has a value.
#[state(strict)]
pub fn present(
    cx: &Context,
    #[arg(flatten)] grain: Grain,
    /// The value.
    value: Value,
    /// Whether a list or a mapping may replace a value, or be replaced.
    force: bool,
) -> Plan {
    let path = grain.path();
    let predicted = match path.get(cx) {
        Some(old) if old == value => return Plan::unchanged("The grain has that value already"),
        Some(_) => map! { "changed" => map! { &path.path => &value } },
        None => map! { "new" => &path.path },
    };
    Plan::change("The grain would be set", predicted, move |cx, outcome| {
        outcome.changes = path.edit(cx, Some(value), force)?.store(cx)?;
        outcome.say("Set the grain");
        Ok(())
    })
}

/// Makes sure that a grain is null, or gone.
#[state(strict)]
pub fn absent(
    cx: &Context,
    #[arg(flatten)] grain: Grain,
    /// Whether to remove the grain, instead of making it null.
    destructive: bool,
    /// Whether the grain may be a list or a mapping.
    force: bool,
) -> Plan {
    let path = grain.path();
    let changes = match path.get(cx) {
        None => return Plan::unchanged("The grain does not exist"),
        Some(_) if destructive => map! { "deleted" => &path.path },
        Some(Value::Null) => return Plan::unchanged("The grain is null already"),
        Some(_) => map! { "grain" => &path.path, "value" => () },
    };
    let new = (!destructive).then_some(Value::Null);
    storing(path.edit(cx, new, force), if destructive { "removed" } else { "made null" }, changes)
}

/// Makes sure that a grain is a list with some items in it.
#[state(strict)]
pub fn list_present(
    cx: &Context,
    #[arg(flatten)] grain: Grain,
    /// An item, or a list of items.
    value: Value,
) -> Result<Plan> {
    let path = grain.path();
    let old = path.get(cx).unwrap_or("".into());
    let mut items = listed(&path, &old)?;
    let count = items.len();
    for item in one_or_many(value) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    if items.len() == count {
        return Ok(Plan::unchanged("The grain has those items already"));
    }
    Ok(Plan::change("The grain would be extended", map! { "new" => old }, move |cx, outcome| {
        outcome.changes.insert("new", path.edit(cx, Some(items.into()), true)?.store(cx)?);
        outcome.say("The grain was extended");
        Ok(())
    }))
}

/// Makes sure that some items are not in a grain that is a list.
#[state(strict)]
pub fn list_absent(
    cx: &Context,
    #[arg(flatten)] grain: Grain,
    /// An item, or a list of items.
    value: Value,
) -> Result<Plan> {
    let path = grain.path();
    let items = listed(&path, &path.get(cx).unwrap_or_default())?;
    let unwanted: List =
        one_or_many(value).into_iter().filter(|item| items.contains(item)).collect();
    if unwanted.is_empty() {
        return Ok(Plan::unchanged("The grain has none of those items"));
    }
    let kept: List = items.into_iter().filter(|item| !unwanted.contains(item)).collect();
    Ok(storing(path.edit(cx, Some(kept.into()), true), "shortened", map! { "deleted" => unwanted }))
}

/// Makes sure that an item is in a grain that exists and is a list.
#[state(strict)]
pub fn append(
    cx: &Context,
    #[arg(flatten)] grain: Grain,
    /// The item.
    value: Value,
    /// Whether to make a list of a grain that is none.
    convert: bool,
) -> Result<Plan> {
    let path = grain.path();
    let mut items =
        match path.get(cx).explain(|| format!("the grain `{}` does not exist", path.path))? {
            Value::List(items)
                if items.contains(&value)
                    || one_or_many(value.clone()).iter().all(|item| items.contains(item)) =>
            {
                return Ok(Plan::unchanged("The grain has that item already"));
            }
            Value::List(items) => items,
            other if convert => as_list(other),
            _ => return Err(path.not_a_list()),
        };
    items.extend(one_or_many(value.clone()));
    Ok(storing(path.edit(cx, Some(items.into()), true), "extended", map! { "added" => value }))
}

/// A grain that is empty or false counts as an empty list.
fn listed(path: &GrainPath, value: &Value) -> Result<List> {
    match value {
        Value::List(items) => Ok(items.clone()),
        other if other.is_truthy() => Err(path.not_a_list()),
        _ => Ok(List::new()),
    }
}

/// As in Salt, an edit that is refused fails only in a real run.
fn storing(edit: Result<Edit>, done: &'static str, changes: Map) -> Plan {
    Plan::change(format!("The grain would be {done}"), changes.clone(), move |cx, outcome| {
        edit?.store(cx)?;
        outcome.changes = changes;
        outcome.say(format!("The grain was {done}"));
        Ok(())
    })
}
