//! The `lowpkg` functions, which ask dpkg or rpm without the package manager above it.

use brine_function::Module;
use brine_function::prelude::*;

use super::{contents, query};
use crate::manager::Manager;
use crate::options::Options;
use crate::provider::{apt, current};
use crate::request::{operands, wildcard_matches};

pub const MODULE: Module = Module {
    name: "lowpkg",
    doc: "Installed packages and package files, as dpkg or rpm sees them.",
    functions: &[
        LIST_PKGS,
        INFO,
        BIN_PKG_INFO,
        UNPURGE,
        contents::FILE_LIST,
        contents::FILE_DICT,
        contents::OWNER,
        contents::VERIFY,
        query::VERSION_CMP,
    ],
    states: &[],
};

/// Lists installed packages with their versions.
#[function(lenient, unsupported = "root")]
pub fn list_pkgs(
    cx: &Context,
    /// The packages, which may have wildcards; all if there are none.
    #[arg(rest)]
    packages: Vec<String>,
) -> Result<Map> {
    let inventory = current(cx)?.inventory(cx)?;
    let is_wanted = |name: &&str| {
        packages.is_empty() || packages.iter().any(|wanted| wildcard_matches(wanted, name))
    };
    let names = inventory.installed.names().filter(is_wanted);
    Ok(names.map(|name| (name, inventory.installed.version_text(name))).collect())
}

/// Describes packages, in dpkg's or rpm's own terms.
#[function(unsupported = "root")]
pub fn info(
    cx: &Context,
    /// The packages; all if there are none.
    #[arg(rest)]
    packages: Vec<String>,
    /// Whether an unknown package is an error, and not an empty answer.
    #[arg(keyword, default = true)]
    failhard: bool,
) -> Result<Map> {
    let names = operands(&packages)?;
    let described = match apt::require(cx, "ask dpkg") {
        Ok(()) => apt::dpkg::describe(cx, &names),
        Err(_) => current(cx)?.details(cx, &names),
    };
    if failhard { described } else { Ok(described.unwrap_or_default()) }
}

/// Gives the name, version and architecture of the package in a file.
#[function]
pub fn bin_pkg_info(
    cx: &Context,
    /// The file: an absolute path or a URL.
    path: String,
    /// The environment that a `salt://` path is in.
    saltenv: Option<String>,
) -> Result<Map> {
    let (_, package) =
        Manager::new(cx, Options { saltenv, ..Options::default() })?.open(cx, &path)?;
    Ok(map! { "name" => package.name, "version" => package.version, "arch" => package.arch })
}

/// Selects packages for installation again that were selected to be purged (dpkg).
#[function]
pub fn unpurge(
    cx: &Context,
    /// The packages.
    #[arg(rest)]
    packages: Vec<String>,
) -> Result<Map> {
    apt::require(cx, "set selections")?;
    apt::dpkg::unpurge(cx, &packages)
}
