//! Which hosts there are. The `roster` setting says where to learn that.

mod ansible;
mod cache;
mod files;
mod host;
mod scan;

use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_diagnostic::did_you_mean;
use brine_formats::glob;
use brine_function::Function;
use brine_function::prelude::*;
use brine_function::services::Origins;
use brine_host::fs::expanduser;
use brine_target::{Candidate, Kind, Target};

pub use host::Host;

const KINDS: [&str; 7] = ["ansible", "cache", "dir", "flat", "scan", "sshconfig", "sshknownhosts"];

pub struct Roster {
    /// Its file or folder, or else its kind.
    pub name: String,
    source: Source,
}

enum Source {
    Listed(Listed),
    /// A folder with a file for each host.
    Folder(PathBuf),
    Cache,
    Scan,
    /// The `targets` function of a module in `_roster`.
    Own(&'static Function),
}

/// Hosts that are known before any target is.
#[derive(Default)]
struct Listed {
    entries: Map,
    origins: Option<Arc<dyn Origins>>,
    /// Nodegroups, beside `ssh_list_nodegroups`.
    groups: Map,
}

impl Roster {
    pub fn load(cx: &Context) -> Result<Self> {
        let config = cx.config();
        let path = |setting| -> Result<Option<PathBuf>> {
            Ok(config
                .setting::<PathBuf>(setting)?
                .filter(|path| path != Path::new(""))
                .map(expanduser))
        };
        let named = path("roster_file")?;
        let file = named.clone().unwrap_or_else(|| config.config_dir.join("roster"));
        let kind = config.setting::<Str>("roster")?.unwrap_or("flat".into());
        let (place, source) = match kind.as_str() {
            "flat" if named.is_none() && !file.exists() => {
                (file, Source::Listed(Listed::default()))
            }
            "flat" => (file.clone(), Source::Listed(files::flat(cx, &file)?)),
            "ansible" => (file.clone(), Source::Listed(ansible::inventory(cx, &file)?)),
            "dir" => {
                let folder =
                    path("roster_dir")?.unwrap_or_else(|| config.config_dir.join("roster.d"));
                (folder.clone(), Source::Folder(folder))
            }
            "sshconfig" => {
                let file = path("ssh_config_file")?.unwrap_or_else(files::usual_ssh_config);
                (file.clone(), Source::Listed(files::ssh_config(&file)?))
            }
            "sshknownhosts" => {
                let file = path("ssh_known_hosts_file")?
                    .explain(|| "this roster needs the setting `ssh_known_hosts_file`")?;
                (file.clone(), Source::Listed(files::known_hosts(&file)?))
            }
            "cache" => ("the master's cache".into(), Source::Cache),
            "scan" => ("the scan".into(), Source::Scan),
            own => {
                let function = cx.registry().plugin("roster", own, "targets")?;
                let function = function.explain(|| {
                    format!("there is no roster `{own}`{}", did_you_mean(own, KINDS))
                })?;
                (format!("the roster `{own}`").into(), Source::Own(function))
            }
        };
        Ok(Self { name: place.display().to_string(), source })
    }

    /// Each id's name or address.
    pub fn addresses(&self, cx: &Context) -> Result<Map> {
        let address = |entry: &Value| entry.get("host").or(entry.as_str().map(|_| entry)).cloned();
        Ok(self
            .entries(cx, Kind::Glob, "*")?
            .iter()
            .map(|(id, entry)| (id, address(entry)))
            .collect())
    }

    /// The hosts that a target names. `[USER@]HOST` names a machine that is not in the roster.
    pub fn select(&self, cx: &Context, kind: Kind, expression: &str) -> Result<Vec<Host>> {
        let mut hosts = Vec::new();
        for (id, entry) in &self.entries(cx, kind, expression)? {
            hosts.push(
                Host::new(cx, &id.to_text(), entry).map_err(|problem| self.blame(id, problem))?,
            );
        }
        let may_be_host = kind == Kind::Glob && !glob::has_wildcards(expression);
        if hosts.is_empty() && may_be_host && !matches!(self.source, Source::Scan) {
            let (user, name) = expression.rsplit_once('@').unzip();
            let name = name.unwrap_or(expression);
            if (name, 0).to_socket_addrs().is_ok() {
                let mut entry = map! { "host" => name };
                entry.extend(user.map(|user| ("user", user)));
                hosts.push(Host::new(cx, name, &entry.into())?);
            }
        }
        Ok(hosts)
    }

    fn entries(&self, cx: &Context, kind: Kind, expression: &str) -> Result<Map> {
        match &self.source {
            Source::Listed(Listed { entries, groups, .. }) => {
                let target = by_id(cx, kind, expression, groups)?;
                Ok(entries.iter().filter(|(id, _)| target.matches(&Id(&id.to_text()))).collect())
            }
            Source::Folder(folder) => {
                let target = by_id(cx, kind, expression, &Map::new())?;
                files::folder(cx, folder, |id| target.matches(&Id(id)))
            }
            Source::Cache => cache::entries(cx, kind, expression),
            Source::Scan => scan::entries(cx.config(), expression),
            Source::Own(targets) => {
                let target = match kind {
                    Kind::List => expression.split(',').collect::<List>().into(),
                    _ => Value::from(expression),
                };
                let found = targets.call(cx, &Arguments::new().arg(target).arg(kind.as_str()))?;
                Ok(found.value.parse::<Option<Map>>().explain(|| &self.name)?.unwrap_or_default())
            }
        }
    }

    fn blame(&self, id: &Value, problem: Diagnostic) -> Diagnostic {
        let problem = problem.context(format!("host `{}`", id.to_text()));
        let Source::Listed(Listed { origins: Some(origins), .. }) = &self.source else {
            return problem;
        };
        origins.locate(std::slice::from_ref(id)).into_iter().fold(problem, Diagnostic::at)
    }
}

fn by_id(cx: &Context, kind: Kind, expression: &str, groups: &Map) -> Result<Target> {
    if kind != Kind::Nodegroup {
        return Ok(Target::parse(kind, &expression.into(), ":", &Map::new())?);
    }
    let configured: Map = cx.config().setting("ssh_list_nodegroups")?.unwrap_or_default();
    let members = groups.get(expression).or(configured.get(expression));
    let members = members.explain(|| format!("`ssh_list_nodegroups` has no `{expression}`"))?;
    Ok(Target::parse(Kind::List, members, ":", &Map::new())?)
}

/// Nothing but its id is known of a host before it is reached.
struct Id<'a>(&'a str);

impl Candidate for Id<'_> {
    fn id(&self) -> &str {
        self.0
    }

    fn grain(&self, _name: &str) -> Option<Value> {
        None
    }

    fn grains(&self) -> Map {
        Map::new()
    }

    fn pillar(&self) -> Map {
        Map::new()
    }
}
