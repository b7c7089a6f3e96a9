//! Groups of settings that a minion and a master have in common.

use std::path::{self, PathBuf};
use std::time::Duration;

use brine_diagnostic::Result;
use brine_value::{List, Map, OneOrMany, Str, Value, choice};

use crate::layers::typed;
use crate::{Layers, expand_glob};

/// Each environment's folders, in the order written, as absolute paths with globs expanded.
#[derive(Clone, Debug, Default)]
pub struct RootFolders(pub Vec<(Str, Vec<PathBuf>)>);

impl RootFolders {
    /// Also writes the expanded paths back to the setting.
    pub fn resolve(layers: &mut Layers, name: &str) -> Result<Self> {
        let environment = |(saltenv, folders): (&Value, &Value)| -> Result<(Str, Vec<PathBuf>)> {
            let mut expanded = Vec::new();
            for folder in typed::<OneOrMany<String>>(name, folders)?.iter() {
                let folder = path::absolute(folder)?;
                match folder.to_str().filter(|folder| folder.contains(['*', '?', '['])) {
                    Some(pattern) => expanded.extend(expand_glob(pattern)),
                    None => expanded.push(folder),
                }
            }
            Ok((typed(name, saltenv)?, expanded))
        };
        let roots: Result<Vec<_>> = layers.get::<Map>(name)?.iter().map(environment).collect();
        let roots = roots.map_err(|problem| layers.blame(name, problem))?;
        layers.set(name, roots.iter().cloned().collect::<Map>());
        Ok(Self(roots))
    }

    pub fn get(&self, saltenv: &str) -> Option<&[PathBuf]> {
        self.0.iter().find(|(name, _)| name == saltenv).map(|(_, folders)| folders.as_slice())
    }

    pub fn environments(&self) -> impl Iterator<Item = &Str> {
        self.0.iter().map(|(name, _)| name)
    }
}

/// Which of the files in the roots are served.
#[derive(Clone, Debug, Default)]
pub struct FileServing {
    pub ignore_globs: Vec<String>,
    pub ignore_regexes: Vec<String>,
    pub follow_symlinks: bool,
    pub ignore_symlinks: bool,
}

impl FileServing {
    pub fn resolve(layers: &Layers) -> Result<Self> {
        Ok(Self {
            ignore_globs: layers.get::<OneOrMany<_>>("file_ignore_glob")?.0,
            ignore_regexes: layers.get::<OneOrMany<_>>("file_ignore_regex")?.0,
            follow_symlinks: layers.flag("fileserver_followsymlinks"),
            ignore_symlinks: layers.flag("fileserver_ignoresymlinks"),
        })
    }
}

choice! {
    /// Which environment's top file speaks for which.
    #[derive(Default)]
    pub enum TopMerging {
        #[default]
        Merge = "merge",
        Same = "same",
        MergeAll = "merge_all",
    }
}

#[derive(Clone, Debug, Default)]
pub struct TopSettings {
    /// The top file's path in its environment.
    pub path: String,
    /// The only environment whose top file is read.
    pub saltenv: Option<Str>,
    pub merging: TopMerging,
    pub env_order: Vec<Str>,
    pub default_top: Option<Str>,
}

impl TopSettings {
    pub fn resolve(layers: &Layers) -> Result<Self> {
        let path: String = layers.get("state_top")?;
        Ok(Self {
            path: path.trim_start_matches("salt://").trim_start_matches('/').to_owned(),
            saltenv: layers.name("state_top_saltenv")?,
            merging: layers.get_or_default("top_file_merging_strategy")?,
            env_order: layers.get::<OneOrMany<_>>("env_order")?.0,
            default_top: layers.name("default_top")?,
        })
    }
}

choice! {
    /// How two sources of data combine.
    #[derive(Default)]
    pub enum MergeStrategy {
        #[default]
        Smart = "smart",
        Recurse = "recurse",
        Aggregate = "aggregate",
        Overwrite = "overwrite",
        List = "list",
        None = "none",
    }
}

#[derive(Clone, Debug, Default)]
pub struct PillarSettings {
    pub strategy: MergeStrategy,
    pub merge_lists: bool,
    pub includes_override_sls: bool,
    /// Each external pillar's name and settings, in order, without the excluded ones.
    pub external: Vec<(Str, Value)>,
    pub external_first: bool,
    pub mask_output: bool,
}

impl PillarSettings {
    pub fn resolve(layers: &Layers) -> Result<Self> {
        let excluded: List = layers.get_or_default("exclude_ext_pillar")?;
        let external = layers.get_or_default::<Vec<Map>>("ext_pillar")?.into_iter().flatten();
        Ok(Self {
            strategy: layers.get_or_default("pillar_source_merging_strategy")?,
            merge_lists: layers.flag("pillar_merge_lists"),
            includes_override_sls: layers.flag("pillar_includes_override_sls"),
            external: external
                .filter(|(name, _)| !excluded.contains(name))
                .map(|(name, settings)| (name.to_text().into(), settings))
                .collect(),
            external_first: layers.flag("ext_pillar_first"),
            mask_output: layers.flag("pillar_mask_output"),
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct HttpSettings {
    pub connect_timeout: Option<Duration>,
    pub request_timeout: Option<Duration>,
    pub max_body: Option<u64>,
    pub proxy: Option<Proxy>,
    /// Hosts that are reached directly.
    pub no_proxy: Vec<String>,
    /// Certificates to trust instead of the system's.
    pub ca_bundle: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Proxy {
    pub host: Str,
    pub port: u16,
    pub username: Option<Str>,
    pub password: Option<Str>,
}

impl HttpSettings {
    pub fn resolve(layers: &Layers) -> Result<Self> {
        let proxy = match (layers.name("proxy_host")?, layers.get_or_default("proxy_port")?) {
            (Some(host), port @ 1..) => Some(Proxy {
                host,
                port,
                username: layers.name("proxy_username")?,
                password: layers.name("proxy_password")?,
            }),
            _ => None,
        };
        Ok(Self {
            connect_timeout: layers.get("http_connect_timeout")?,
            request_timeout: layers.get("http_request_timeout")?,
            max_body: layers.get("http_max_body")?,
            proxy,
            no_proxy: layers.get::<OneOrMany<_>>("no_proxy")?.0,
            ca_bundle: layers.get("ca_bundle")?,
        })
    }
}
