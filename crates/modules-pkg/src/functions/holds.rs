//! Holds, and dpkg's other selections.

use std::collections::BTreeMap;

use brine_function::prelude::*;
use brine_host::fs::read_text;

use crate::holds::{Hold, report};
use crate::machine::download;
use crate::options::Options;
use crate::provider::apt::{self, Database};
use crate::provider::current;
use crate::request::Selection;

#[derive(Args)]
pub struct Targets {
    /// The package.
    name: Option<String>,
    #[arg(flatten)]
    selection: Selection,
    /// Several packages in place of `name`, as `pkg.install` takes them.
    #[arg(keyword)]
    sources: Option<Value>,
}

/// Holds packages at their version.
#[function(lenient, unsupported = "root")]
pub fn hold(cx: &Context, #[arg(flatten)] targets: Targets) -> Result<Map> {
    set_holds(cx, &targets, Hold::On)
}

/// Releases held packages.
#[function(lenient, unsupported = "root")]
pub fn unhold(cx: &Context, #[arg(flatten)] targets: Targets) -> Result<Map> {
    set_holds(cx, &targets, Hold::Off)
}

fn set_holds(
    cx: &Context,
    Targets { name, selection, sources }: &Targets,
    hold: Hold,
) -> Result<Map> {
    let packages = match selection.files(sources.as_ref())? {
        Some(files) => files,
        None => selection.for_function(name.as_deref())?,
    };
    if packages.is_empty() {
        bail!("give one of `name`, `pkgs` and `sources`");
    }
    let provider = current(cx)?;
    let mut reports = Map::new();
    for package in packages {
        let name = &package.name;
        let outcome = match hold.pending(cx, provider, std::slice::from_ref(&package))?.first() {
            None => Outcome::new(Verdict::Succeeded, hold.already(name)),
            Some(_) if cx.scope().dry_run => {
                Outcome::new(Verdict::Pending, format!("{name} would be {}", hold.adjective()))
            }
            Some(pending) => hold.attempt(cx, provider.holding()?, pending),
        };
        reports.insert(name, report(name, outcome));
    }
    Ok(reports)
}

/// Lists the held packages.
#[function(lenient, alias = "get_locked_packages")]
pub fn list_holds(cx: &Context) -> Result<Vec<String>> {
    Ok(current(cx)?.holding()?.holds(cx)?.into_keys().collect())
}

/// Lists packages by what dpkg is to do with them: `install`, `hold`, `deinstall` or `purge`.
#[function]
pub fn get_selections(
    cx: &Context,
    /// Lists only the packages that match this wildcard.
    pattern: Option<String>,
    /// Lists only this selection.
    state: Option<String>,
) -> Result<Map> {
    apt::require(cx, "list selections")?;
    let pattern = crate::request::operand(pattern.as_deref().unwrap_or("*"))?;
    let mut selections = parse(&apt::tool(cx, "dpkg").args(["--get-selections", pattern]).read()?)?;
    Ok(match state {
        Some(state) => map! { &state => selections.remove(&state).unwrap_or_default() },
        None => selections.into_iter().collect(),
    })
}

/// Sets what dpkg is to do with packages, and gives the old and new selection of each that changed.
#[function]
pub fn set_selections(
    cx: &Context,
    /// A file as `dpkg --get-selections` writes it.
    path: Option<String>,
    /// Lists of packages by selection, in place of `path`.
    selection: Option<Selections>,
    /// First selects every package that is not essential for removal.
    clear: bool,
    /// The environment that a `salt://` path is in.
    saltenv: Option<String>,
) -> Result<Map> {
    apt::require(cx, "set selections")?;
    let selections = match (path, selection) {
        (Some(_), Some(_)) => bail!("give either `path` or `selection`, not both"),
        (Some(path), None) => {
            parse(&read_text(download(cx, &path, &Options { saltenv, ..Options::default() })?)?)?
        }
        (None, selection) => selection.unwrap_or_default(),
    };
    if let Some(bad) =
        selections.keys().find(|key| !["install", "hold", "deinstall", "purge"].contains(&&***key))
    {
        bail!("`{bad}` is not a selection: expected install, hold, deinstall or purge");
    }
    let mut changes = Map::new();
    if selections.is_empty() || cx.scope().dry_run {
        return Ok(changes);
    }
    if clear {
        apt::tool(cx, "dpkg").arg("--clear-selections").change()?;
    }
    for (wanted, names) in &selections {
        for name in names {
            let database = Database::current(cx)?;
            if database.selections.get(database.normalize(name)).is_none_or(|old| old != wanted) {
                changes.insert(name, apt::dpkg::select(cx, name, wanted)?);
            }
        }
    }
    Ok(changes)
}

type Selections = BTreeMap<String, Vec<String>>;

fn parse(text: &str) -> Result<Selections> {
    let mut selections = Selections::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.starts_with('#')) {
        match *line.split_whitespace().collect::<Vec<_>>() {
            [] => {}
            [name, selection] => selections.entry(selection.into()).or_default().push(name.into()),
            _ => bail!("line {number} of the selections is not a package and its selection"),
        }
    }
    Ok(selections)
}
