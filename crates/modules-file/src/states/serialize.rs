//! `file.serialize`: a file from data.

use brine_formats::Serializer;
use brine_function::prelude::*;
use brine_host::fs::Mode;
use brine_value::merge::{self, Lists};

use super::contents::Encoding;
use crate::content::Content;
use crate::diff;
use crate::owners::Ownership;
use crate::paths::UserPath;
use crate::permissions::Permissions;
use crate::wanted::{Existing, Supply, WantedFile, Writing};

#[derive(Args)]
pub struct Serialize {
    /// The file's path.
    name: UserPath,
    /// The data to write.
    dataset: Option<Value>,
    /// The pillar key that holds the data.
    dataset_pillar: Option<String>,
    /// The format; YAML by default.
    serializer: Option<Serializer>,
    /// The older name of `serializer`.
    formatter: Option<Serializer>,
    /// Options for the format, such as `indent`, as a list of one-entry mappings.
    serializer_opts: OneOrMany<Map>,
    /// Options for reading the file when merging.
    deserializer_opts: OneOrMany<Map>,
    /// Whether to merge the data into what the file holds, instead of replacing that.
    merge_if_exists: bool,
    /// Whether a file that does not exist is created.
    #[arg(default = true)]
    create: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The file's mode.
    mode: Option<Mode>,
    #[arg(flatten)]
    encoding: Encoding,
    #[arg(flatten)]
    writing: Writing,
}

/// Writes data to a file in a format such as YAML, JSON or TOML.
#[state]
pub fn serialize(cx: &Context, #[arg(flatten)] file: Serialize) -> Result<Plan> {
    let existing = Existing::at(&file.name)?;
    if !file.create && !existing.is_file() {
        return Ok(Plan::unchanged(format!(
            "File {} is not present and is not set for creation",
            file.name.display()
        )));
    }
    if file.serializer.is_some() && file.formatter.is_some() {
        bail!("Only one of `serializer` and `formatter` may be given");
    }
    let format = file.serializer.or(file.formatter).unwrap_or(Serializer::Yaml);
    let mut data = file.data(cx)?;
    let mut merged_in = None;
    if file.merge_if_exists && existing.is_file() {
        let old = format.deserialize(
            &Content::File(file.name.0.clone()).read()?,
            &file.deserializer_opts.iter().flatten().collect(),
        );
        let old = old
            .map_err(Diagnostic::without_excerpt)
            .explain(|| format!("cannot merge into {}", file.name.display()))?;
        if !old.is_null() {
            let (Value::Map(old), Value::Map(new)) = (old, &data) else {
                bail!("`merge_if_exists` can only merge mappings")
            };
            let mut merged = old.clone();
            merge::recursive(&mut merged, new, Lists::Replace);
            if merged == old {
                return Ok(Plan::unchanged(format!(
                    "The file {} is in the correct state",
                    file.name.display()
                )));
            }
            merged_in = Some(additions(&old, &merged))
                .filter(|_| diff::placeholder(cx, file.writing.reporting.show_changes).is_none());
            data = merged.into();
        }
    }
    let content = format.serialize(&data, &file.options(format))?;
    let content = if format.is_text() {
        file.encoding.encode(String::from_utf8(content)? + "\n")?
    } else {
        content
    };
    let permissions = Permissions::new(&file.ownership, file.mode);
    let wanted = WantedFile {
        path: file.name.0,
        supply: Supply::Inline(content),
        permissions,
        writing: file.writing,
    };
    Ok(reporting_entries(wanted.plan(cx, existing)?, merged_in))
}

impl Serialize {
    fn data(&self, cx: &Context) -> Result<Value> {
        match (&self.dataset, self.dataset_pillar.as_ref().filter(|key| !key.is_empty())) {
            (Some(data), Some(_)) if data.is_truthy() => {
                bail!("Only one of `dataset` and `dataset_pillar` may be given")
            }
            (_, Some(key)) => {
                let found =
                    cx.pillar().data.traverse(key, ":").filter(|data| !data.is_null()).cloned();
                found.explain(|| format!("The pillar key `{key}` does not exist"))
            }
            (data, None) => {
                data.clone().explain(|| "Either `dataset` or `dataset_pillar` is needed")
            }
        }
    }

    fn options(&self, format: Serializer) -> Map {
        let mut options = match format {
            Serializer::Yaml => {
                map! { "default_flow_style" => false, "allow_unicode" => self.encoding.encoding.is_some() }
            }
            Serializer::Json => {
                map! { "indent" => 2, "separators" => list![",", ": "], "sort_keys" => true }
            }
            _ => Map::new(),
        };
        options.extend(self.serializer_opts.iter().flatten());
        options
    }
}

/// After a merge, Salt reports the entries that changed in place of the lines.
fn reporting_entries(plan: Plan, merged_in: Option<Map>) -> Plan {
    match (plan, merged_in) {
        (Plan::Change { mut prediction, action }, Some(entries)) => {
            prediction.changes.insert("diff", &entries);
            Plan::predicting(prediction, move |cx, outcome| {
                action(cx, outcome)?;
                outcome.changes.insert("diff", entries);
                Ok(())
            })
        }
        (plan, _) => plan,
    }
}

/// `old` and `new` for each entry of `new` that differs, at any depth.
fn additions(old: &Map, new: &Map) -> Map {
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    changed
        .map(|(key, value)| match (old.get(key), value) {
            (Some(Value::Map(before)), Value::Map(after)) => (key, additions(before, after)),
            (before, _) => (
                key,
                map! { "new" => value, "old" => before.map_or("<_null_>".into(), Value::clone) },
            ),
        })
        .collect()
}
