//! The `cloud` file, the providers and the profiles, and the machines that they describe.

use std::path::{Path, PathBuf};

use brine_config::{Config, Layers};
use brine_diagnostic::{Explain, Result, bail, did_you_mean, error};
use brine_names::MinionId;
use brine_value::merge::{self, Lists};
use brine_value::{List, Map, OneOrMany, Value, map};

use crate::Settings;

/// How many machines `parallel` works on at once, unless `pool_size` says.
const POOL_SIZE: usize = 32;
const MAX_EXTENDS: usize = 32;

pub struct Catalog {
    /// The `cloud` file, with the overrides.
    pub general: Settings,
    pub providers: Vec<Provider>,
    pub profiles: Map,
    pub pool_size: usize,
    overrides: Map,
    /// Where `sdb://` links find their stores.
    stores: Map,
}

#[derive(Clone)]
pub struct Provider {
    pub alias: String,
    pub driver: String,
    written: Map,
}

/// A machine as it is asked for.
#[derive(Clone)]
pub struct Machine {
    pub name: String,
    pub(crate) profile: Option<String>,
    /// `None` if the profile names it.
    pub(crate) provider: Option<String>,
    pub(crate) overrides: Map,
}

/// The same, with its provider found and its settings merged.
pub struct Resolved {
    pub name: MinionId,
    pub profile: Option<String>,
    pub provider: Provider,
    pub settings: Settings,
}

impl Machine {
    pub fn of_profile(name: &str, profile: &str, overrides: Map) -> Self {
        Self { name: name.into(), profile: Some(profile.into()), provider: None, overrides }
    }

    pub fn of_provider(name: &str, provider: &str, overrides: Map) -> Self {
        Self { name: name.into(), profile: None, provider: Some(provider.into()), overrides }
    }
}

impl Resolved {
    /// What events and the `salt-cloud` grain say of it.
    pub fn origin(&self) -> Map {
        let (provider, profile) = (self.provider.full_name(), self.profile.clone());
        map! { "driver" => &self.provider.driver, "provider" => provider, "profile" => profile }
    }
}

impl Provider {
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.alias, self.driver)
    }

    pub fn is_called(&self, name: &str) -> bool {
        name == self.alias || name == self.full_name()
    }
}

impl Catalog {
    pub fn load(config: &Config, pillar: &Map, overrides: Map) -> Result<Self> {
        let main = read(&config.config_dir.join("cloud"), "cloud.conf.d/*.conf")?;
        for name in ["master_config", "pki_dir", "sock_dir"] {
            if main.flag(name) && main.settings.get(name) != config.raw.get(name) {
                let problem =
                    error!("Brine takes this from the master's file, not from `{name}` here");
                return Err(main.blame(name, problem));
            }
        }
        let mut general = Settings(main.settings);
        general.0.extend(overrides.clone());
        let mut section = |name: &str| -> Result<(Layers, Map)> {
            let file = general.get::<PathBuf>(&format!("{name}_config"))?;
            let file = config.config_dir.join(file.unwrap_or(format!("cloud.{name}").into()));
            let layers = read(&file, &format!("cloud.{name}.d/*.conf"))?;
            let mut entries = general.map(name)?;
            general.0.remove(name);
            entries.extend(layers.settings.clone());
            let more: Option<Map> = pillar
                .get(name)
                .map(Value::parse)
                .transpose()
                .explain(|| format!("the pillar's `cloud:{name}`"))?;
            entries.extend(more.unwrap_or_default());
            Ok((layers, entries))
        };
        let (provider_files, providers) = section("providers")?;
        let (profile_files, profiles) = section("profiles")?;

        let mut stores = config.raw.clone();
        stores.extend(general.0.clone());
        let pool_size = general.get("pool_size")?.unwrap_or(POOL_SIZE);
        Ok(Self {
            providers: providers_of(&providers, &provider_files)?,
            profiles: profiles_of(&profiles, &profile_files)?,
            pool_size: if general.flag("parallel", false) { pool_size } else { 1 },
            general,
            overrides,
            stores,
        })
    }

    /// `name` is an alias, or `ALIAS:DRIVER`.
    pub fn provider(&self, name: &str) -> Result<&Provider> {
        let mut found = self.providers.iter().filter(|provider| provider.is_called(name));
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(_)) => {
                bail!("the provider `{name}` has several drivers; write `{}`", first.full_name())
            }
            (None, _) => {
                let aliases = self.providers.iter().map(|provider| &provider.alias);
                bail!("there is no provider `{name}`{}", did_you_mean(name, aliases))
            }
        }
    }

    /// The providers that `all`, an alias, a driver or `ALIAS:DRIVER` names.
    pub fn providers_called(&self, name: &str) -> Result<Vec<&Provider>> {
        let fits = |provider: &&Provider| {
            name == "all" || provider.is_called(name) || provider.driver == name
        };
        match self.providers.iter().filter(fits).collect::<Vec<_>>() {
            found if found.is_empty() && name != "all" => Ok(vec![self.provider(name)?]),
            found => Ok(found),
        }
    }

    /// The names and settings of the profiles that use a provider.
    pub fn profiles_of(&self, provider: &Provider) -> Vec<(&Value, &Value)> {
        let uses_it = |(_, profile): &(&Value, &Value)| {
            profile.get("provider").is_some_and(|name| provider.is_called(&name.to_text()))
        };
        self.profiles.iter().filter(uses_it).collect()
    }

    /// A provider's settings, with further layers over them.
    pub fn settings(&self, provider: &Provider, layers: &[&Map]) -> Result<Settings> {
        let mut merged = self.general.0.clone();
        for layer in [&provider.written].iter().chain(layers).chain([&&self.overrides]) {
            merge::recursive(&mut merged, layer, Lists::Replace);
        }
        for (name, value) in merged.iter_mut() {
            brine_config::follow_links_in(value, &self.stores)
                .explain(|| format!("setting `{name}`"))?;
        }
        Ok(Settings(merged))
    }

    pub fn resolve(&self, machine: &Machine) -> Result<Resolved> {
        let name = MinionId::new(&machine.name).explain(|| "the machine's name")?;
        let profile = match &machine.profile {
            Some(profile) => {
                self.profiles.get(profile).and_then(Value::as_map).cloned().explain(|| {
                    let known = self.profiles.keys().map(Value::to_text);
                    format!("there is no profile `{profile}`{}", did_you_mean(profile, known))
                })?
            }
            None => Map::new(),
        };
        let provider = machine.provider.as_deref().or(machine.overrides.get_str("provider"));
        let provider = provider.or(profile.get_str("provider"));
        let provider = self.provider(provider.explain(|| "its profile has no `provider`")?)?;
        let settings = self.settings(provider, &[&profile, &machine.overrides])?;
        Ok(Resolved {
            name,
            profile: machine.profile.clone(),
            provider: provider.clone(),
            settings,
        })
    }
}

fn read(file: &Path, folder: &str) -> Result<Layers> {
    let defaults = map! { "default_include" => folder, "include" => List::new() };
    let mut layers = Layers::read(file, defaults)?;
    for name in ["conf_file", "default_include", "include"] {
        layers.settings.remove(name);
    }
    layers.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(layers)
}

fn profiles_of(written: &Map, files: &Layers) -> Result<Map> {
    let find = |name: &str| written.get(name).and_then(Value::as_map).cloned();
    let extend = |(name, profile): (&Value, &Value)| {
        let profile = profile.parse().map_err(Into::into).and_then(|own| extended(own, &find));
        let name = name.to_text();
        let profile = profile.explain(|| format!("profile `{name}`"));
        Ok((Value::from(&*name), profile.map_err(|problem| files.blame(&name, problem))?))
    };
    written.iter().map(extend).collect()
}

fn providers_of(written: &Map, files: &Layers) -> Result<Vec<Provider>> {
    // Old files say `provider`.
    let driver_of =
        |entry: &Map| entry.get_str("driver").or(entry.get_str("provider")).map(String::from);
    let find = |name: &str| {
        let (alias, driver) = name.split_once(':').map_or((name, None), |(a, d)| (a, Some(d)));
        let entries = written.get(alias)?.parse::<OneOrMany<Map>>().ok()?.0;
        entries
            .into_iter()
            .find(|entry| driver.zip(driver_of(entry)).is_none_or(|(wanted, has)| wanted == has))
    };
    let mut providers = Vec::new();
    for (alias, entries) in written {
        let alias = alias.to_text();
        let mut add = || -> Result<()> {
            for entry in entries.parse::<OneOrMany<Map>>()?.0 {
                let written = extended(entry, &find)?;
                let driver = driver_of(&written).explain(|| "it has no `driver`")?;
                providers.push(Provider { alias: alias.to_string(), driver, written });
            }
            Ok(())
        };
        add()
            .explain(|| format!("provider `{alias}`"))
            .map_err(|problem| files.blame(&alias, problem))?;
    }
    Ok(providers)
}

/// An entry over the chain of those that it `extends`.
fn extended(mut entry: Map, find: &impl Fn(&str) -> Option<Map>) -> Result<Map> {
    for _ in 0..MAX_EXTENDS {
        let Some(parent) = entry.remove("extends") else { return Ok(entry) };
        let mut base = find(&parent.to_text())
            .explain(|| format!("it extends `{parent}`, which is not defined"))?;
        merge::recursive(&mut base, &entry, Lists::Replace);
        entry = base;
    }
    bail!("`extends` goes round in a circle")
}
