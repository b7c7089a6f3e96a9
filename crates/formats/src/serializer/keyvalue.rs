//! Lines of `key=value`.

use brine_diagnostic::{Explain, Result, bail};
use brine_value::{Map, Value};

use super::Options;
use crate::shell;

pub fn dump(value: &Value, options: &mut Options<'_>) -> Result<String> {
    let separator: String = options.get("separator")?.unwrap_or_else(|| "=".into());
    let line_ending: String = options.get("line_ending")?.unwrap_or_else(|| "\n".into());
    let quoting = options.flag("quoting", false);
    let line = |key: &Value, value: &Value| match quoting {
        true => format!("{key}{separator}{}", shell::quote(&value.to_text())),
        false => format!("{key}{separator}{value}"),
    };
    let lines: Vec<_> = match value {
        Value::Map(map) => map.iter().map(|(key, value)| line(key, value)).collect(),
        Value::List(pairs) => {
            let lines = pairs.iter().map(|pair| match pair.as_list().map(|pair| &**pair) {
                Some([key, value]) => Ok(line(key, value)),
                _ => bail!("each item must be a key and a value"),
            });
            lines.collect::<Result<_>>()?
        }
        _ => bail!("keyvalue takes a mapping or a list of pairs, not {}", value.kind()),
    };
    Ok(lines.join(&line_ending))
}

pub fn load(source: &str, options: &mut Options<'_>) -> Result<Value> {
    let separator: String = options.get("separator")?.unwrap_or_else(|| "=".into());
    let keep_quotes = options.flag("quoting", true);
    let mut entries = Map::new();
    for (number, line) in (1..).zip(source.lines()) {
        let (key, value) = line
            .split_once(&separator)
            .explain(|| format!("line {number} has no `{separator}`"))?;
        let unquoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        entries.insert(key, unquoted.filter(|_| !keep_quotes).unwrap_or(value));
    }
    Ok(entries.into())
}
