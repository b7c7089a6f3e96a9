//! The grains that an administrator wrote, and how they combine with the built-in ones.

use std::io::ErrorKind;
use std::path::Path;

use brine_config::Config;
use brine_formats::regex::{Flags, Regex};
use brine_formats::{glob, text, yaml};
use brine_function::{Explain, Location, Result, bail, error};
use brine_value::merge::{self, Lists};
use brine_value::{Map, Value};

/// Salt gathers these after it reads the `grains` file, so only the configuration can replace them.
const ABOVE_THE_FILE: [&str; 12] = [
    "shell",
    "transactional",
    "efi",
    "efi-secure-boot",
    "lvm",
    "mdadm",
    "username",
    "groupname",
    "pid",
    "uid",
    "gid",
    "opts",
];

#[derive(Clone, Default)]
pub struct Statics {
    from_file: Map,
    from_config: Map,
    deep_merge: bool,
    /// Globs or regular expressions for grains to leave out, unless the configuration sets them.
    blacklist: Vec<String>,
    pub skip_all: bool,
}

impl Statics {
    pub fn read(config: &Config) -> Result<Self> {
        let setting = |name| config.raw.get(name).cloned().unwrap_or_default();
        let from_config = match setting("grains") {
            Value::Map(grains) => grains,
            Value::Null => Map::new(),
            other => bail!("the setting `grains` must be a mapping, and is {}", other.kind()),
        };
        let blacklist: Option<Vec<String>> =
            setting("grains_blacklist").parse().explain(|| "the setting `grains_blacklist`")?;
        Ok(Self {
            from_file: read_file(&config.config_dir.join("grains"))?,
            from_config,
            deep_merge: setting("grains_deep_merge") == Value::Bool(true),
            blacklist: blacklist.unwrap_or_default(),
            skip_all: setting("skip_grains").is_truthy(),
        })
    }

    /// A grain's final value. The built-in one is gathered only if it can matter.
    pub fn resolve(&self, name: &str, built_in: impl FnOnce() -> Option<Value>) -> Option<Value> {
        if self.skip_all {
            return None;
        }
        if let Some(value) = self.from_config.get(name) {
            return Some(value.clone());
        }
        if self.blacklist.iter().any(|pattern| is_named_by(name, pattern)) {
            return None;
        }
        match self.from_file.get(name) {
            None => built_in(),
            Some(written) if ABOVE_THE_FILE.contains(&name) => {
                built_in().or_else(|| Some(written.clone()))
            }
            Some(Value::Map(written)) if self.deep_merge => {
                let mut merged =
                    built_in().and_then(|value| value.parse().ok()).unwrap_or_default();
                merge::recursive(&mut merged, written, Lists::Replace);
                Some(merged.into())
            }
            Some(written) => Some(written.clone()),
        }
    }

    pub fn resolve_all(&self, built_in: &Map) -> Map {
        let mut all = built_in.clone();
        all.extend(self.from_file.iter().chain(&self.from_config));
        all.retain(|name, value| {
            let Some(name) = name.as_str() else { return true };
            let resolved = self.resolve(name, || built_in.get(name).cloned());
            resolved.map(|resolved| *value = resolved).is_some()
        });
        all
    }
}

fn is_named_by(name: &str, pattern: &str) -> bool {
    let as_regex = || Regex::new(pattern, Flags::NONE)?.full_match(name);
    glob::matches(pattern, name) || as_regex().is_ok_and(|found| found.is_some())
}

fn read_file(path: &Path) -> Result<Map> {
    let content = match std::fs::read(path) {
        Ok(content) => content,
        Err(problem)
            if matches!(
                problem.kind(),
                ErrorKind::NotFound | ErrorKind::IsADirectory | ErrorKind::NotADirectory
            ) =>
        {
            return Ok(Map::new());
        }
        Err(problem) => bail!("cannot read {}: {problem}", path.display()),
    };
    let name = path.to_string_lossy();
    let text = text::decode(&content).map_err(|problem| problem.in_file(&name))?;
    let grains = yaml::load(&text).map_err(|problem| problem.in_file(&name).with_source(&text))?;
    if let Some(doubt) = yaml::look_alike(&text) {
        tracing::warn!("{}", doubt.in_file(&name));
    }
    match grains {
        Value::Map(grains) => Ok(grains),
        Value::Null => Ok(Map::new()),
        other => Err(error!("the grains file must hold a mapping, and holds {}", other.kind())
            .at(Location::new(&*name, 1))),
    }
}

#[cfg(test)]
mod tests {
    use brine_value::map;

    use super::*;

    #[test]
    fn configuration_beats_file_beats_built_in() {
        let built_in =
            map! { "a" => 0, "b" => 0, "dns" => map! { "x" => 0 }, "uid" => 0, "cpu_flags" => 0 };
        let mut statics = Statics {
            from_file: map! { "a" => 1, "b" => 1, "dns" => map! { "y" => 1 }, "uid" => 1 },
            from_config: map! { "a" => 2 },
            blacklist: vec!["cpu_*".into()],
            ..Statics::default()
        };
        let shown = |statics: &Statics| format!("{:?}", statics.resolve_all(&built_in));
        assert_eq!(shown(&statics), "{'a': 2, 'b': 1, 'dns': {'y': 1}, 'uid': 0}");
        statics.deep_merge = true;
        assert_eq!(shown(&statics), "{'a': 2, 'b': 1, 'dns': {'x': 0, 'y': 1}, 'uid': 0}");
    }
}
