//! Apache configuration files, written from data.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_function::{Function, State};
use brine_host::fs::WholeFile;
use brine_host::fs::read_text;

pub const FUNCTIONS: &[Function] = &[CONFIG];
pub const STATES: &[State] = &[CONFIGFILE];

/// The key that holds a section's argument.
const ARGUMENT: &str = "this";

/// Makes sure that a file holds these directives.
#[state(strict)]
fn configfile(
    /// The file.
    name: PathBuf,
    /// The directives, each a mapping of its name to its value. A section is a mapping whose `this` is its argument.
    config: Vec<Map>,
) -> Result<Plan> {
    let (old, new) = (read_text(&name)?, render_all(&config)?);
    if old.trim() == new.trim() {
        return Ok(Plan::unchanged(format!("{} is right already", name.display())));
    }
    let changes = map! { "old" => old, "new" => &new };
    Ok(Plan::change(
        format!("{} would be written", name.display()),
        changes.clone(),
        move |cx, outcome| {
            WholeFile::at(&name).umask(cx.scope().umask).write(new + "\n")?;
            outcome.changes = changes;
            outcome.say(format!("{} was written", name.display()));
            Ok(())
        },
    ))
}

/// Writes directives to a file, and returns their text.
#[function]
fn config(
    cx: &Context,
    /// The file.
    name: PathBuf,
    /// The directives, as for `apache.configfile`.
    config: Vec<Map>,
    /// False only returns the text.
    #[arg(default = true)]
    edit: bool,
) -> Result<String> {
    let text = render_all(&config)?;
    if edit {
        WholeFile::at(&name)
            .umask(cx.scope().umask)
            .write(format!("# This file is managed by Salt.\n{text}"))?;
    }
    Ok(text)
}

fn render_all(directives: &[Map]) -> Result<String> {
    let rendered = directives.iter().flatten().map(|(name, value)| render(name, value));
    Ok(rendered.collect::<Result<Vec<_>>>()?.join("\n"))
}

/// Lists and sections end with an empty line, as in Salt, so that neither rewrites the other's files.
fn render(name: &Value, value: &Value) -> Result<String> {
    let lines = |directives: Vec<(&Value, &Value)>| -> Result<String> {
        directives.into_iter().map(|(name, value)| Ok(render(name, value)? + "\n")).collect()
    };
    let members: Vec<_> = match value {
        Value::Null => bail!("the directive {name} has no value"),
        // YAML reads a bare `On` or `Off` as a boolean.
        Value::Bool(flag) => return Ok(format!("{name} {}", if *flag { "On" } else { "Off" })),
        Value::Map(members) => members.iter().collect(),
        // One section may be spread over a list, to fix the order of its directives.
        Value::List(items) if items.iter().filter_map(|item| item.get(ARGUMENT)).count() == 1 => {
            items.iter().filter_map(Value::as_map).flatten().collect()
        }
        Value::List(items) => return lines(items.iter().map(|item| (name, item)).collect()),
        scalar => return Ok(format!("{name} {scalar}")),
    };
    let (arguments, members): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|(key, _)| key.as_str() == Some(ARGUMENT));
    let (_, argument) =
        arguments.last().explain(|| format!("the section <{name}> needs the key `{ARGUMENT}`"))?;
    Ok(format!("<{name} {argument}>\n{}</{name}>\n", lines(members)?))
}
