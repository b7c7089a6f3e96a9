//! The hosts file: the `hosts` functions, and in [`states`] the `host` states.

mod states;
mod table;

use std::path::PathBuf;

use brine_function::Module;
use brine_function::prelude::*;

use self::table::{Host, Table};
use crate::codec::Codec;
use crate::text_file::TextFile;

pub const FUNCTIONS: Module = Module {
    name: "hosts",
    doc: "Names and addresses in the hosts file.",
    functions: &[ADD_HOST, GET_ALIAS, GET_IP, HAS_PAIR, LIST_HOSTS, RM_HOST, SET_COMMENT, SET_HOST],
    states: &[],
};

pub const STATES: Module = Module {
    name: "host",
    doc: "Entries of the hosts file.",
    functions: &[],
    states: &[states::ABSENT, states::ONLY, states::PRESENT],
};

fn read(cx: &Context) -> Result<(TextFile, Table)> {
    let path: PathBuf = crate::configured_path(cx, "hosts.file", "/etc/hosts")?;
    let file = TextFile::read(&path, Codec::Utf8)?;
    let table = Table::parse(&file.text);
    Ok((file, table))
}

/// Refuses what would start another line or a comment.
fn check_fields<'a>(fields: impl IntoIterator<Item = &'a str>) -> Result<()> {
    match fields
        .into_iter()
        .find(|field| field.trim().is_empty() || field.contains(['\n', '\r', '#']))
    {
        Some(field) => bail!("{field:?} is not a valid address or host name"),
        None => Ok(()),
    }
}

fn one_line(comment: &str) -> String {
    comment.trim().replace(['\n', '\r'], " ")
}

/// Returns each address with its names, and the comment lines.
#[function]
pub fn list_hosts(cx: &Context) -> Result<Map> {
    Ok(read(cx)?.1.to_map())
}

/// Returns the first address that has a name, or empty text.
#[function]
pub fn get_ip(
    cx: &Context,
    /// The host name.
    host: String,
) -> Result<String> {
    let (_, table) = read(cx)?;
    Ok(table
        .hosts()
        .find(|entry| entry.has(&host))
        .map(|entry| entry.address.clone())
        .unwrap_or_default())
}

/// Returns the names of an address.
#[function]
pub fn get_alias(
    cx: &Context,
    /// The address.
    ip: String,
) -> Result<Vec<String>> {
    Ok(read(cx)?.1.host(&ip).map(|host| host.names.clone()).unwrap_or_default())
}

/// Tells whether an address has a name, or all of several.
#[function]
pub fn has_pair(
    cx: &Context,
    /// The address.
    ip: String,
    /// The name or names.
    alias: OneOrMany<String>,
) -> Result<bool> {
    Ok(read(cx)?.1.host(&ip).is_some_and(|host| alias.iter().all(|name| host.has(name))))
}

/// Replaces all the names of an address.
#[function]
pub fn set_host(
    cx: &Context,
    /// The address.
    ip: String,
    /// The names, separated by spaces; none removes the address.
    alias: String,
    /// A comment for the end of the line.
    comment: Option<String>,
) -> Result<bool> {
    check_fields(alias.split_whitespace().chain([ip.as_str()]))?;
    let names = alias.split_whitespace().map(String::from).collect();
    let comment = comment.as_deref().map(one_line).filter(|comment| !comment.is_empty());
    let (file, _) = read(cx)?;
    file.save(cx, &table::with_only(&file.text, &Host { address: ip, names, comment }))?;
    Ok(true)
}

/// Adds a name to an address.
#[function]
pub fn add_host(
    cx: &Context,
    /// The address.
    ip: String,
    /// The name.
    alias: String,
) -> Result<bool> {
    check_fields([ip.as_str(), &alias])?;
    let (file, mut table) = read(cx)?;
    if !table.has_pair(&ip, &alias) {
        table.add(&ip, &alias);
        file.save(cx, &table.render())?;
    }
    Ok(true)
}

/// Takes a name from an address.
#[function]
pub fn rm_host(
    cx: &Context,
    /// The address.
    ip: String,
    /// The name.
    alias: String,
) -> Result<bool> {
    let (file, table) = read(cx)?;
    if table.has_pair(&ip, &alias) {
        file.save(cx, &table::without_name(&file.text, &ip, &alias))?;
    }
    Ok(true)
}

/// Sets the comment on an address's line, and tells whether there is such a line.
#[function]
pub fn set_comment(
    cx: &Context,
    /// The address.
    ip: String,
    /// The comment, without `#`.
    comment: String,
) -> Result<bool> {
    let (file, mut table) = read(cx)?;
    let Some(host) = table.host_mut(&ip) else { return Ok(false) };
    if host.comment.replace(one_line(&comment)) != host.comment {
        file.save(cx, &table.render())?;
    }
    Ok(true)
}
