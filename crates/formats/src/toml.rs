//! TOML, written in the layout of the Python `toml` package that Salt uses.

use std::collections::VecDeque;
use std::fmt::Write;

use brine_diagnostic::{Result, bail};
use brine_value::{Map, Value};

use crate::{SyntaxError, json};

/// Dates and times become text.
pub fn load(source: &str) -> Result<Value, SyntaxError> {
    let table = source.parse::<toml::Table>().map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        SyntaxError::at_offset(
            format!("invalid TOML: {}", error.message()),
            source.as_bytes(),
            offset,
        )
    })?;
    Ok(convert(toml::Value::Table(table)))
}

fn convert(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => Value::List(items.into_iter().map(convert).collect()),
        toml::Value::Table(table) => {
            Value::Map(table.into_iter().map(|(key, item)| (key, convert(item))).collect())
        }
    }
}

/// Tables come level by level. Null entries are left out, as TOML has no null.
pub fn dump(value: &Value) -> Result<String> {
    let Value::Map(root) = value else { bail!("TOML holds a mapping, not {}", value.kind()) };
    let mut tables = VecDeque::new();
    let mut out = table_body(root, "", &mut tables)?;
    write_tables(&mut out, tables)?;
    Ok(out)
}

type Tables<'a> = VecDeque<(String, &'a Map)>;

fn write_tables(out: &mut String, mut tables: Tables<'_>) -> Result<()> {
    while let Some((name, table)) = tables.pop_front() {
        let waiting = tables.len();
        let body = table_body(table, &format!("{name}."), &mut tables)?;
        if !body.is_empty() || tables.len() == waiting {
            if !out.is_empty() && !out.ends_with("\n\n") {
                out.push('\n');
            }
            write!(out, "[{name}]\n{body}")?;
        }
    }
    Ok(())
}

/// The table's plain entries and arrays of tables. Its own tables join `tables`.
fn table_body<'a>(table: &'a Map, prefix: &str, tables: &mut Tables<'a>) -> Result<String> {
    let (mut entries, mut arrays) = (String::new(), String::new());
    for (key, value) in table {
        let key = key_text(key);
        match value {
            Value::Null => {}
            Value::Map(inner) => tables.push_back((format!("{prefix}{key}"), inner)),
            Value::List(items)
                if !items.is_empty() && items.iter().all(|item| item.as_map().is_some()) =>
            {
                for item in items.iter().filter_map(Value::as_map) {
                    let mut inner = VecDeque::new();
                    let body = table_body(item, &format!("{prefix}{key}."), &mut inner)?;
                    write!(arrays, "[[{prefix}{key}]]\n{body}\n")?;
                    write_tables(&mut arrays, inner)?;
                }
            }
            _ => writeln!(entries, "{key} = {}", inline(value)?)?,
        }
    }
    Ok(entries + &arrays)
}

fn key_text(key: &Value) -> String {
    let text = key.to_text();
    let bare =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if bare { text.into_owned() } else { quoted(&text.into()) }
}

fn quoted(text: &Value) -> String {
    json::dump(text, &json::DumpOptions::default()).replace('\u{7f}', r"\u007f")
}

fn inline(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Null => bail!("TOML cannot hold null in a list"),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) => {
            value.to_string().replace("e-0", "e-")
        }
        Value::Str(_) | Value::Bytes(_) => quoted(value),
        Value::List(items) => {
            let items = items.iter().map(|item| Ok(format!(" {},", inline(item)?)));
            format!("[{}]", items.collect::<Result<String>>()?)
        }
        Value::Map(map) => {
            let entries =
                map.iter().map(|(key, item)| Ok(format!("{} = {}", key_text(key), inline(item)?)));
            format!("{{ {} }}", entries.collect::<Result<Vec<_>>>()?.join(", "))
        }
    })
}
