//! Directives in logrotate's configuration. Only the lines of the directive that is set are touched.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;

use crate::machine::{editing, first_word, join_lines, one_line, write_text};

pub const MODULE: Module = Module {
    name: "logrotate",
    doc: "Logrotate's configuration.",
    functions: &[GET, SET, SHOW_CONF],
    states: &[IS_SET],
};

const SCRIPTS: [&str; 5] = ["firstaction", "lastaction", "postrotate", "preremove", "prerotate"];
const MAX_INCLUDE_DEPTH: u8 = 8;

#[derive(Args, Clone)]
struct Change {
    /// A global directive, or the log file whose block is meant.
    key: String,
    /// The global directive's value, or the directive in the block. True is one without a value, and false removes it.
    value: Value,
    /// The value of the directive in the block, in the same forms.
    setting: Option<Value>,
    /// The main file.
    #[arg(default = "/etc/logrotate.conf")]
    conf_file: PathBuf,
}

/// A directive, or a block with its directives.
struct Item {
    /// A block may be for several log files.
    names: Vec<String>,
    value: Value,
    members: Option<Vec<Item>>,
    lines: Range<usize>,
}

/// Makes sure that a directive has a value.
#[state(strict, name = "set")]
fn is_set(
    /// Any name.
    name: String,
    #[arg(flatten)] change: Change,
) -> Result<Plan> {
    let (old, new) = (change.current()?, change.wanted());
    if old == new {
        return Ok(Plan::unchanged(format!("{name} is set already")));
    }
    let changes = map! { "old" => old, "new" => new };
    Ok(Plan::change(format!("{name} would be set"), changes.clone(), move |_, outcome| {
        set(change)?;
        outcome.changes = changes;
        outcome.say(format!("{name} was set"));
        Ok(())
    }))
}

/// Returns every directive and block, with those of the included files.
#[function]
fn show_conf(
    /// The main file.
    #[arg(default = "/etc/logrotate.conf")]
    conf_file: PathBuf,
) -> Result<Map> {
    load(&conf_file, 0)
}

/// Returns a directive's value or a block, or false.
#[function]
fn get(
    /// A global directive, or a log file.
    key: String,
    /// A directive in the log file's block.
    value: Option<String>,
    /// The main file.
    #[arg(default = "/etc/logrotate.conf")]
    conf_file: PathBuf,
) -> Result<Value> {
    let all = load(&conf_file, 0)?;
    let found = all.get(&key).and_then(|found| value.map_or(Some(found), |name| found.get(&name)));
    Ok(found.cloned().unwrap_or(false.into()))
}

/// Sets a directive, in whichever file has it.
#[function]
fn set(#[arg(flatten)] change: Change) -> Result<bool> {
    let _editing = editing();
    if change.current()? == change.wanted() {
        return Ok(true);
    }
    let file = change.file()?;
    let text = read_text(&file)?;
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let (items, key) = (parse(&text), one_line("key", &change.key)?);
    let found = items.iter().rfind(|item| item.is_named(key));
    let (place, new) = match (&change.setting, found, found.and_then(|item| item.members.as_ref()))
    {
        (None, _, Some(_)) => bail!("{key} is a block, so `setting` is needed"),
        (None, found, None) => {
            (found.map_or(0..0, |item| item.lines.clone()), directive("", key, &change.value)?)
        }
        (Some(_), Some(_), None) => bail!("{key} is not a block"),
        (Some(setting), Some(block), Some(members)) => {
            let (name, end) = (change.value.to_text(), block.lines.end - 1);
            let old = members.iter().rfind(|item| item.is_named(&name));
            (old.map_or(end..end, |item| item.lines.clone()), directive("    ", &name, setting)?)
        }
        (Some(setting), None, _) => {
            let member = directive("    ", &change.value.to_text(), setting)?;
            (
                lines.len()..lines.len(),
                [vec![format!("{key} {{")], member, vec!["}".into()]].concat(),
            )
        }
    };
    // A block that is never closed ends beyond the last line.
    lines.splice(place.start.min(lines.len())..place.end.min(lines.len()), new);
    write_text(&file, &join_lines(lines)).map(|()| true)
}

impl Change {
    fn current(&self) -> Result<Value> {
        let member = self.setting.as_ref().map(|_| self.value.to_string());
        get(self.key.clone(), member, self.conf_file.clone())
    }

    fn wanted(&self) -> Value {
        let wanted = self.setting.as_ref().unwrap_or(&self.value);
        wanted.as_str().map_or_else(|| wanted.clone(), typed)
    }

    /// The included file that has the key, or else the main one.
    fn file(&self) -> Result<PathBuf> {
        let items = parse(&read_text(&self.conf_file)?);
        for file in items.iter().rev().flat_map(|item| item.included().into_iter().rev()) {
            if parse(&read_text(&file)?).iter().any(|item| item.is_named(&self.key)) {
                return Ok(file);
            }
        }
        Ok(self.conf_file.clone())
    }
}

impl Item {
    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    fn included(&self) -> Vec<PathBuf> {
        let Some(path) = self.value.as_str().filter(|_| self.is_named("include")) else {
            return Vec::new();
        };
        let mut files: Vec<_> = match fs::read_dir(path) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![path.into()],
        };
        files.retain(|file| file.is_file());
        files.sort();
        files
    }
}

fn load(file: &Path, depth: u8) -> Result<Map> {
    if !file.is_file() {
        bail!("{} does not exist", file.display());
    }
    if depth > MAX_INCLUDE_DEPTH {
        bail!("{} includes itself", file.display());
    }
    let mut all = Map::new();
    for item in parse(&read_text(file)?) {
        all.extend(item.names.iter().map(|name| (name, &item.value)));
        for included in item.included() {
            let inner = load(&included, depth + 1)?;
            let name = included.file_name().unwrap_or_default().to_string_lossy();
            all.child("include files").insert(name, inner.keys().collect::<List>());
            all.extend(inner);
        }
    }
    Ok(all)
}

fn parse(text: &str) -> Vec<Item> {
    parse_items(&mut text.lines().map(str::trim).enumerate()).0
}

/// Reads to the end of a block or of the file, and also gives the number of the line after it.
fn parse_items<'a>(
    lines: &mut impl Iterator<Item = (usize, &'a str)>,
) -> (Vec<Item>, Option<usize>) {
    let (mut items, mut logs) = (Vec::new(), Vec::new());
    while let Some((start, line)) = lines.next() {
        let (name, rest) = first_word(line);
        let mut item = Item {
            names: vec![name.into()],
            value: true.into(),
            members: None,
            lines: start..start + 1,
        };
        if line.is_empty() || line.starts_with('#') {
            continue;
        } else if line.starts_with('}') {
            return (items, Some(start + 1));
        } else if let Some(names) = line.strip_suffix('{') {
            let (members, end) = parse_items(lines);
            logs.extend(names.split_whitespace().map(String::from));
            let values = members
                .iter()
                .flat_map(|member| member.names.iter().map(|name| (name, &member.value)));
            item.value = values.collect::<Map>().into();
            item.lines.end =
                end.or(members.last().map(|last| last.lines.end + 1)).unwrap_or(start + 2);
            (item.names, item.members) = (std::mem::take(&mut logs), Some(members));
        } else if line.starts_with(['/', '~', '"', '\'']) {
            logs.extend(line.split_whitespace().map(String::from));
            continue;
        } else if SCRIPTS.contains(&line) {
            let body = lines.by_ref().inspect(|(number, _)| item.lines.end = number + 1);
            item.value = body
                .map(|(_, line)| line)
                .take_while(|line| *line != "endscript")
                .collect::<List>()
                .into();
        } else if !rest.is_empty() {
            item.value = typed(rest);
        }
        items.push(item);
    }
    (items, None)
}

fn typed(text: &str) -> Value {
    text.parse::<i64>()
        .map_or_else(|_| text.split_whitespace().collect::<Vec<_>>().join(" ").into(), Value::from)
}

fn directive(indent: &str, name: &str, value: &Value) -> Result<Vec<String>> {
    let first = format!("{indent}{}", one_line("the directive", name)?);
    Ok(match value {
        Value::Bool(false) | Value::Null => Vec::new(),
        Value::Bool(true) => vec![first],
        Value::List(script) if SCRIPTS.contains(&name) => {
            let body = script.iter().map(|line| format!("{indent}    {line}"));
            [first].into_iter().chain(body).chain([format!("{indent}endscript")]).collect()
        }
        value => vec![format!("{first} {}", one_line("the value", &value.parse::<String>()?)?)],
    })
}
