//! Map files: profiles, each with the names of its machines and what they override.

use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::Template;
use brine_value::{Map, OneOrMany, Value};

use crate::{Cloud, Machine};

const MAX_INCLUDE_DEPTH: usize = 16;

impl Cloud {
    /// Renders a map at a path, or at a `salt://` address.
    pub fn read_map(&self, source: &str) -> Result<Vec<Machine>> {
        let path = match source.strip_prefix("salt://") {
            Some(path) => self.cx.files().locate(&self.cx, "base", path)?,
            None => Some(PathBuf::from(source)),
        };
        let path = path.explain(|| format!("there is no map {source}"))?;
        let mut machines = Vec::new();
        self.add_map(&path, 0, &mut machines)?;
        Ok(machines)
    }

    fn add_map(&self, path: &Path, depth: usize, machines: &mut Vec<Machine>) -> Result<()> {
        let name = path.to_string_lossy();
        if depth > MAX_INCLUDE_DEPTH {
            bail!("{name}: maps include each other more than {MAX_INCLUDE_DEPTH} deep");
        }
        let source = std::fs::read(path).explain(|| format!("cannot read the map {name}"))?;
        let template = Template { secret: true, ..Template::new(&name, &source) };
        let rendered = self.cx.renderer().render_data(&self.cx, None, &template)?;
        let profiles =
            rendered.value.parse::<Option<Map>>().explain(|| format!("the map {name}"))?;
        for (profile, entries) in &profiles.unwrap_or_default() {
            let added = match profile.as_str() {
                Some("include") => self.include(path, entries, depth, machines),
                _ => add_profile(&profile.to_text(), entries, machines),
            };
            added.map_err(|problem| {
                match rendered.origins.locate(std::slice::from_ref(profile)) {
                    Some(place) => problem.at(place),
                    None => problem,
                }
            })?;
        }
        Ok(())
    }

    fn include(
        &self,
        from: &Path,
        patterns: &Value,
        depth: usize,
        machines: &mut Vec<Machine>,
    ) -> Result<()> {
        for pattern in patterns.parse::<OneOrMany<String>>().explain(|| "`include`")?.0 {
            let paths = brine_host::fs::glob(from.with_file_name("").join(&pattern));
            if paths.is_empty() {
                bail!("`include: {pattern}` matches no file");
            }
            paths.iter().try_for_each(|path| self.add_map(path, depth + 1, machines))?;
        }
        Ok(())
    }
}

/// The machines of a map that is given as data.
pub fn machines_of(profiles: &Map) -> Result<Vec<Machine>> {
    let mut machines = Vec::new();
    for (profile, entries) in profiles {
        add_profile(&profile.to_text(), entries, &mut machines)?;
    }
    Ok(machines)
}

fn add_profile(profile: &str, entries: &Value, machines: &mut Vec<Machine>) -> Result<()> {
    match entries {
        Value::Null => Ok(()),
        Value::List(entries) => {
            entries.iter().try_for_each(|entry| add_profile(profile, entry, machines))
        }
        Value::Map(entries) => entries.iter().try_for_each(|(name, overrides)| {
            let overrides = match overrides {
                Value::Null | Value::Bool(_) => Map::new(),
                other => other.parse().explain(|| format!("the settings of `{name}`"))?,
            };
            add(Machine::of_profile(&name.to_text(), profile, overrides), machines)
        }),
        name => add(Machine::of_profile(&name.to_text(), profile, Map::new()), machines),
    }
}

fn add(machine: Machine, machines: &mut Vec<Machine>) -> Result<()> {
    if machines.iter().any(|other| other.name == machine.name) {
        bail!("the map names `{}` twice", machine.name);
    }
    machines.push(machine);
    Ok(())
}
