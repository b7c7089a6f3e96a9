//! Files of `key=value` lines.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::edit::{UNCHANGED, plan_writing};
use crate::codec::{Codec, printable};
use crate::text_file::{TextFile, terminate};

#[derive(Args)]
pub struct Options {
    /// The key to set, together with `value`.
    key: Option<String>,
    /// The value for `key`.
    value: Option<Value>,
    /// Several keys with their values, instead of `key` and `value`.
    #[arg(default)]
    key_values: Map,
    /// What stands between a key and its value, including any spaces.
    #[arg(default = "=".into())]
    separator: String,
    /// Add missing keys at the end.
    append_if_not_found: bool,
    /// Add missing keys at the start.
    prepend_if_not_found: bool,
    /// Change nothing, and fail unless every key is in the file.
    search_only: bool,
    /// Report the changed lines.
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed if the file does not exist.
    ignore_if_missing: bool,
    /// How many lines each key may have, with further ones removed; -1 is any number.
    #[arg(default = 1)]
    count: i64,
    /// Characters to strip from the start of a line that comments the key out.
    uncomment: Option<String>,
    /// Match keys in any case.
    key_ignore_case: bool,
    /// Leave a value alone that differs only in case.
    value_ignore_case: bool,
    /// Create the file if it does not exist.
    create_if_missing: bool,
    /// Remove every line that starts with none of the keys.
    prune: bool,
}

/// Makes sure that keys have the given values in a file of `key=value` lines.
#[state(strict)]
pub fn keyvalue(
    /// The file to edit.
    name: PathBuf,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    let mut settings = options.settings()?;
    let file = TextFile::read(&name, Codec::Utf8)?;
    if !file.exists && options.ignore_if_missing && !options.create_if_missing {
        return Ok(Plan::unchanged("The file does not exist, which is allowed"));
    }
    let file = if options.create_if_missing { file } else { file.existing()? };
    let mut draft = options.revise(&file.text, &mut settings);
    if options.search_only {
        return Ok(match settings.iter().find(|setting| !setting.seen) {
            Some(setting) => Plan::failed(format!("The key {} is not in the file", setting.key)),
            None => Plan::unchanged("Every key is in the file"),
        });
    }
    let missing = settings.iter().filter(|setting| setting.is_missing());
    let missing: Vec<_> = missing
        .map(|setting| format!("{}{}{}\n", setting.key, options.separator, setting.value))
        .collect();
    if options.append_if_not_found || !file.exists {
        draft.append(&missing);
    } else if options.prepend_if_not_found {
        draft.prepend(&missing);
    }
    if draft.text == file.text {
        return Ok(Plan::unchanged(UNCHANGED));
    }
    let changes: Map = options.show_changes.then(|| ("diff", draft.report())).into_iter().collect();
    Ok(plan_writing(changes.clone(), changes, move |cx| file.save(cx, &draft.text)))
}

struct Setting {
    key: String,
    value: Value,
    /// How many more lines the key may have; negative for any number.
    lines_left: i64,
    seen: bool,
}

impl Setting {
    fn is_missing(&self) -> bool {
        self.lines_left > 0 || (self.lines_left < 0 && !self.seen)
    }
}

impl Options {
    fn settings(&self) -> Result<Vec<Setting>> {
        let setting = |key: String, value: &Value| Setting {
            key,
            value: value.clone(),
            lines_left: self.count,
            seen: false,
        };
        if self.separator.is_empty() {
            bail!("`separator` must not be empty");
        }
        match (self.key.clone().zip(self.value.as_ref()), self.key_values.is_empty()) {
            (Some((key, value)), true) => Ok(vec![setting(key, value)]),
            (None, false) => Ok(self
                .key_values
                .iter()
                .map(|(key, value)| setting(key.to_string(), value))
                .collect()),
            _ => bail!("set either `key` and `value`, or `key_values`"),
        }
    }

    fn revise(&self, text: &str, settings: &mut [Setting]) -> Draft {
        let fold =
            |key: &str| if self.key_ignore_case { key.to_lowercase() } else { key.to_owned() };
        let mut draft = Draft::default();
        for line in text.split_inclusive('\n') {
            // As in Salt, indentation counts as a comment mark where none is given.
            let bare = match &self.uncomment {
                Some(marks) => line.trim_start_matches(|c| marks.contains(c)),
                None => line.trim_start(),
            };
            if self.prune
                && !settings.iter().any(|setting| fold(bare).starts_with(&fold(&setting.key)))
            {
                draft.pruned.push(format!("- {line}"));
                continue;
            }
            let found = bare.split_once(&self.separator).and_then(|(key, value)| {
                Some((
                    key,
                    value,
                    settings.iter_mut().find(|setting| fold(&setting.key) == fold(key))?,
                ))
            });
            let Some((key, value, setting)) = found else {
                draft.text += line;
                continue;
            };
            let is_commented = bare.len() < line.len();
            let is_right = match is_commented {
                true => setting.lines_left <= 0,
                false => setting.lines_left != 0 && self.same_value(value, &setting.value),
            };
            if is_right {
                draft.text += line;
            } else {
                let new = (setting.lines_left != 0)
                    .then(|| format!("{key}{}{}", self.separator, setting.value));
                draft.replace(line, new.as_deref(), &setting.value);
            }
            setting.seen |= !(is_commented && is_right);
            setting.lines_left -= i64::from(setting.lines_left > 0);
        }
        draft
    }

    fn same_value(&self, written: &str, wanted: &Value) -> bool {
        let wanted = wanted.to_text();
        let (written, wanted) = (written.trim(), wanted.trim());
        written == wanted
            || (self.value_ignore_case && written.to_lowercase() == wanted.to_lowercase())
    }
}

/// The new text, and the lines of Salt's report on it.
#[derive(Default)]
struct Draft {
    text: String,
    diff: Vec<String>,
    pruned: Vec<String>,
}

impl Draft {
    fn replace(&mut self, old: &str, new: Option<&str>, value: &Value) {
        self.diff.push(format!("- {old}"));
        let Some(new) = new else { return };
        self.text += new;
        self.text += if old.ends_with("\r\n") { "\r\n" } else { "\n" };
        let python_type = match value {
            Value::Str(_) => return self.diff.push(format!("+ {new}\n")),
            Value::Null => "NoneType",
            Value::Bool(_) => "bool",
            Value::Int(_) | Value::BigInt(_) => "int",
            Value::Float(_) => "float",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "list",
            Value::Map(_) => "dict",
        };
        self.diff.push(format!("+ {new} (from {python_type} type)\n"));
    }

    fn append(&mut self, lines: &[String]) {
        if !lines.is_empty() {
            terminate(&mut self.text, "\n");
            self.text += &lines.concat();
            self.diff.push("- <EOF>\n".into());
            self.diff.extend(lines.iter().map(|line| format!("+ {line}")));
            self.diff.push("+ <EOF>\n".into());
        }
    }

    /// Each line goes on top of the one before it.
    fn prepend(&mut self, lines: &[String]) {
        if !lines.is_empty() {
            self.diff.insert(0, "  <SOF>\n".into());
        }
        for line in lines {
            self.text.insert_str(0, line);
            self.diff.insert(1, format!("+ {line}"));
        }
    }

    fn report(&self) -> String {
        let mut lines = self.diff.clone();
        for line in &self.pruned {
            lines.insert(lines.len().min(1), line.clone());
        }
        printable(&lines.concat())
    }
}
