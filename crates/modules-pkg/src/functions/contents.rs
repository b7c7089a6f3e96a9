//! What packages and groups are made of.

use std::collections::BTreeSet;
use std::path::Path;

use brine_function::prelude::*;

use super::one_or_map;
use crate::options::Options;
use crate::provider::{Verification, current};
use crate::request::{operand, operands, wildcard_matches};

/// Names the package that a file belongs to, or gives empty text; for several files, a mapping.
#[function(lenient)]
pub fn owner(
    cx: &Context,
    /// The files.
    #[arg(rest)]
    paths: Vec<String>,
) -> Result<Value> {
    let provider = current(cx)?;
    let entry = |path| Ok((path, provider.owner(cx, path)?.unwrap_or_default()));
    operands(&paths)?.into_iter().map(entry).collect::<Result<_>>().map(one_or_map)
}

/// Names the package that a file belongs to; false if there is no such file.
#[function]
pub fn which(
    cx: &Context,
    /// The file's absolute path.
    path: String,
) -> Result<Value> {
    if path.starts_with('/') && Path::new(&path).exists() {
        owner(cx, vec![path])
    } else {
        Ok(false.into())
    }
}

/// Lists the files of packages, under `files`.
#[function(lenient)]
pub fn file_list(
    cx: &Context,
    /// The packages; all if there are none.
    #[arg(rest)]
    packages: Vec<String>,
) -> Result<Map> {
    let (found, errors) = files_by_package(cx, &packages)?;
    let files: BTreeSet<_> = found.into_iter().flat_map(|(_, files)| files).collect();
    Ok(map! { "errors" => errors, "files" => files })
}

/// Lists the files of each package, under `packages`.
#[function(lenient)]
pub fn file_dict(
    cx: &Context,
    /// The packages; all if there are none.
    #[arg(rest)]
    packages: Vec<String>,
) -> Result<Map> {
    let (found, errors) = files_by_package(cx, &packages)?;
    Ok(map! { "errors" => errors, "packages" => found.into_iter().collect::<Map>() })
}

type FilesByPackage = Vec<(String, Vec<String>)>;

/// Also gives an error for each pattern that matches no installed package.
fn files_by_package(cx: &Context, patterns: &[String]) -> Result<(FilesByPackage, Vec<String>)> {
    let provider = current(cx)?;
    let inventory = provider.inventory(cx)?;
    let (mut found, mut errors) = (Vec::new(), Vec::new());
    for pattern in if patterns.is_empty() { vec!["*"] } else { operands(patterns)? } {
        let pattern = provider.normalize(cx, pattern)?;
        let known = found.len();
        for name in inventory.installed.names().filter(|name| wildcard_matches(pattern, name)) {
            found.push((name.into(), provider.files(cx, name)?));
        }
        if found.len() == known {
            errors.push(format!("{pattern} is not installed"));
        }
    }
    Ok((found, errors))
}

/// Describes installed packages: version, description, origin, licence and more.
#[function(unsupported = "root all_versions")]
pub fn info_installed(
    cx: &Context,
    /// The packages; all if there are none.
    #[arg(rest)]
    names: Vec<String>,
    /// Whether an unknown package is an error, and not an empty answer.
    #[arg(keyword, default = true)]
    failhard: bool,
    /// Gives only these details.
    #[arg(keyword)]
    attr: CommaList,
) -> Result<Map> {
    let mut packages = match current(cx)?.details(cx, &operands(&names)?) {
        Err(_) if !failhard => Map::new(),
        details => details?,
    };
    for details in packages.iter_mut().filter_map(|(_, details)| details.as_map_mut()) {
        details.retain(|key, _| attr.0.is_empty() || attr.0.iter().any(|kept| *key == **kept));
    }
    Ok(packages)
}

/// Lists the files of packages that differ from what was installed (rpm).
#[function(lenient, unsupported = "root")]
pub fn verify(
    cx: &Context,
    /// The packages; all if there are none.
    #[arg(rest)]
    names: Vec<String>,
    #[arg(flatten)] how: Verification,
) -> Result<Map> {
    current(cx)?.verify(cx, &operands(&names)?, &how)
}

/// Lists a group's packages by how firmly they belong to it (dnf, yum, pacman).
#[function(lenient)]
pub fn group_info(
    cx: &Context,
    /// The group.
    name: String,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    let group = current(cx)?.group(cx, operand(&name)?, &options)?;
    let mut info: Map = group.members().into_iter().collect();
    info.extend(map! {
        "type" => if group.is_environment { "environment group" } else { "package group" },
        "group" => group.name,
        "id" => group.id,
        "description" => group.description,
    });
    Ok(info)
}

/// Tells which of a group's packages are installed (dnf, yum, pacman).
#[function(lenient)]
pub fn group_diff(
    cx: &Context,
    /// The group.
    name: String,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    let provider = current(cx)?;
    let (group, inventory) =
        (provider.group(cx, operand(&name)?, &options)?, provider.inventory(cx)?);
    let split = |members: &[String]| {
        let (installed, missing): (Vec<_>, Vec<_>) =
            members.iter().partition(|name| inventory.installed.contains(name));
        map! { "installed" => installed, "not installed" => missing }
    };
    Ok(group.members().into_iter().map(|(kind, members)| (kind, split(members))).collect())
}
