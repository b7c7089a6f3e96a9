//! The stores that an sdb profile may name.

use std::ffi::OsStr;
use std::path::PathBuf;

use brine_formats::{text, yaml};
use brine_function::prelude::*;
use brine_host::process::Surroundings;
use brine_pillar::Merging;
use brine_render::gpg::Keyring;

pub enum Driver {
    Env,
    Etcd(brine_etcd::Profile),
    Yaml(YamlFiles),
    Unsupported(Str),
}

#[derive(Args)]
pub struct YamlFiles {
    /// The files, of which later ones win.
    files: OneOrMany<PathBuf>,
    /// How they merge: `strategy` and `merge_list`.
    #[arg(default)]
    merge: Map,
    /// Whether to decrypt the values with GnuPG.
    gpg: bool,
}

impl Driver {
    /// `None` for anything that is not a mapping with a `driver`.
    pub fn of(profile: &Value) -> Result<Option<Self>> {
        let Value::Map(profile) = profile else { return Ok(None) };
        Ok(Some(match profile.get_str("driver") {
            None => return Ok(None),
            Some("env") => Self::Env,
            Some("etcd") => Self::Etcd(brine_etcd::Profile::from_settings(profile)?),
            Some("yaml") => Self::Yaml(YamlFiles::from_map(profile)?),
            Some(other) => Self::Unsupported(other.into()),
        }))
    }

    /// `settings` are the whole configuration.
    pub fn get(&self, key: &str, settings: &Map, surroundings: Surroundings) -> Result<Value> {
        match self {
            Self::Env => {
                let found = surroundings.environment.get(OsStr::new(key));
                Ok(found.map(|value| value.to_string_lossy()).into())
            }
            Self::Etcd(profile) => Ok(brine_etcd::connect(profile)?.get(key)?.into()),
            Self::Yaml(profile) => {
                let found = profile.read()?.traverse(key, ":").cloned().unwrap_or_default();
                if profile.gpg {
                    Keyring::new(settings, surroundings)?.decrypt(&found)
                } else {
                    Ok(found)
                }
            }
            Self::Unsupported(_) => Err(self.cannot("read")),
        }
    }

    pub fn cannot(&self, verb: &str) -> Diagnostic {
        let name = match self {
            Self::Env => "env",
            Self::Etcd(_) => "etcd",
            Self::Yaml(_) => "yaml",
            Self::Unsupported(name) => {
                return error!("Brine does not support the sdb driver `{name}`");
            }
        };
        error!("the sdb driver `{name}` cannot {verb}")
    }
}

impl YamlFiles {
    fn read(&self) -> Result<Map> {
        let strategy =
            self.merge.get("strategy").map(Value::parse).transpose()?.unwrap_or_default();
        let merge_lists = ["merge_list", "merge_lists"].map(|name| self.merge.get(name));
        let merging =
            Merging::new(strategy, "yaml", merge_lists.into_iter().flatten().any(Value::is_truthy));
        let mut data = Map::new();
        for path in self.files.iter() {
            let Some(bytes) = brine_host::fs::read_if_exists(path)? else {
                tracing::error!("sdb skips {}, which does not exist", path.display());
                continue;
            };
            let parsed = text::decode(&bytes).and_then(|text| yaml::load(&text));
            let parsed = parsed.map_err(|problem| problem.in_file(&path.to_string_lossy()))?;
            let layer = parsed.parse::<Option<Map>>().explain(|| path.display())?;
            merging.merge(&mut data, &layer.unwrap_or_default());
        }
        Ok(data)
    }
}
