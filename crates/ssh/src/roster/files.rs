//! Rosters that are read from files: Salt's own, and those of OpenSSH.

use std::fs;
use std::path::{Path, PathBuf};

use brine_formats::{glob, text};
use brine_function::prelude::*;
use brine_function::services::Template;
use brine_host::fs::expanduser;

use super::Listed;

/// A mapping that is rendered like an SLS file.
pub fn flat(cx: &Context, path: &Path) -> Result<Listed> {
    let (name, source) = (path.display().to_string(), read(path)?);
    let template = Template { secret: true, ..Template::new(&name, &source) };
    let rendered = cx.renderer().render_data(cx, None, &template)?;
    let entries = match rendered.value {
        Value::Map(entries) => entries,
        Value::Null => Map::new(),
        other => bail!("{name}: expected a mapping of hosts, found {}", other.kind()),
    };
    Ok(Listed { entries, origins: Some(rendered.origins), ..Listed::default() })
}

/// Each file is named like a host, and holds its entry. Only the wanted ones are rendered.
pub fn folder(cx: &Context, folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Map> {
    let domain =
        cx.config().setting::<String>("roster_domain")?.filter(|domain| !domain.is_empty());
    let listing = fs::read_dir(folder).explain(|| format!("cannot read {}", folder.display()))?;
    let mut entries = Map::new();
    for file in listing.flatten().filter(|file| file.path().is_file()) {
        let id = file.file_name().to_string_lossy().into_owned();
        if !id.starts_with('.') && is_wanted(&id) {
            let mut entry = flat(cx, &file.path())?.entries;
            let host = domain.as_ref().map_or(id.clone(), |domain| format!("{id}.{domain}"));
            entry.entry("host").or_insert(host.into());
            entries.insert(id, entry);
        }
    }
    entries.sort_keys();
    Ok(entries)
}

pub fn usual_ssh_config() -> PathBuf {
    expanduser("~/.ssh/config")
}

/// Every name without wildcards on a `Host` line. As for `ssh`, the first value that applies to it wins.
pub fn ssh_config(path: &Path) -> Result<Listed> {
    // `ssh` reads the usual file itself, and must be given the alias to find the rest of its settings.
    let is_usual = path == usual_ssh_config();
    let mut blocks = vec![(vec!["*".to_owned()], Map::new())];
    for line in read_text(path)?.lines() {
        let is_gap = |c: char| c == '=' || c.is_whitespace();
        let Some((keyword, value)) = without_comment(line).trim().split_once(is_gap) else {
            continue;
        };
        let value = value.trim_start_matches(is_gap).trim_matches('"');
        let key = match keyword.to_lowercase().as_str() {
            "host" => {
                blocks.push((value.split_whitespace().map(String::from).collect(), Map::new()));
                continue;
            }
            "match" => {
                blocks.push(Default::default());
                continue;
            }
            "hostname" if !is_usual => "host",
            "identityfile" => "priv",
            "port" => "port",
            "user" => "user",
            _ => continue,
        };
        if let Some((_, keys)) = blocks.last_mut() {
            keys.entry(key).or_insert(value.into());
        }
    }
    let entry_of = |alias: &str| {
        let mut entry = map! { "host" => alias };
        let own = blocks.iter().rev().filter(|(patterns, _)| applies(patterns, alias));
        entry.extend(own.flat_map(|(_, keys)| keys));
        let host = entry.get_str("host").unwrap_or(alias).replace("%h", alias);
        entry.insert("host", host);
        entry
    };
    let aliases = blocks.iter().flat_map(|(patterns, _)| patterns).filter(|name| is_literal(name));
    Ok(Listed {
        entries: aliases.map(|alias| (alias, entry_of(alias))).collect(),
        ..Listed::default()
    })
}

/// Every name that is written out, as `NAME` or `[NAME]:PORT`.
pub fn known_hosts(path: &Path) -> Result<Listed> {
    let mut entries = Map::new();
    let text = read_text(path)?;
    let lists = text.lines().filter_map(|line| line.split_whitespace().next());
    let names =
        lists.filter(|list| !list.starts_with(['#', '@', '|'])).flat_map(|list| list.split(','));
    for name in names.filter(|name| is_literal(name)) {
        match name.strip_prefix('[').and_then(|rest| rest.split_once("]:")) {
            Some((host, port)) => entries.insert(host, map! { "host" => host, "port" => port }),
            None => entries.insert(name, map! { "host" => name }),
        };
    }
    Ok(Listed { entries, ..Listed::default() })
}

/// A comment starts with a word, outside quotes.
fn without_comment(line: &str) -> &str {
    let starts_comment = |before: &&str| {
        before.chars().next_back().is_none_or(char::is_whitespace)
            && before.matches('"').count().is_multiple_of(2)
    };
    line.match_indices('#').map(|(at, _)| &line[..at]).find(starts_comment).unwrap_or(line)
}

fn is_literal(pattern: &str) -> bool {
    !pattern.contains(['*', '?', '!'])
}

fn applies(patterns: &[String], alias: &str) -> bool {
    let mut negated = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!'));
    patterns.iter().any(|pattern| glob::matches(pattern, alias))
        && !negated.any(|pattern| glob::matches(pattern, alias))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).explain(|| format!("cannot read the roster {}", path.display()))
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    Ok(text::decode(&bytes).map_err(|error| error.in_file(&path.to_string_lossy()))?.into_owned())
}
