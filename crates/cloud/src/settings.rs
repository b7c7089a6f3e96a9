//! The settings of a provider or a machine, with every layer merged.

use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_value::{FromValue, Map, OneOrMany, Value};

/// It has no `Debug`, since it holds passwords.
#[derive(Clone, Default)]
pub struct Settings(pub Map);

impl Settings {
    /// Null and missing are both `None`.
    pub fn get<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        self.0.get(name).unwrap_or(&Value::Null).parse().explain(|| format!("setting `{name}`"))
    }

    /// Empty text is `None` too.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get::<String>(name)?.filter(|text| !text.is_empty()))
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name)?.explain(|| format!("the setting `{name}` is missing"))
    }

    pub fn list<T: FromValue>(&self, name: &str) -> Result<Vec<T>> {
        Ok(self.get::<OneOrMany<T>>(name)?.unwrap_or_default().0)
    }

    pub fn map(&self, name: &str) -> Result<Map> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    pub fn seconds(&self, name: &str, default: u64) -> Result<Duration> {
        Ok(self.get(name)?.unwrap_or(Duration::from_secs(default)))
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.0.get(name).filter(|value| !value.is_null()).map_or(default, Value::is_truthy)
    }

    /// Fails if any of these is turned on.
    pub fn refuse(&self, unsupported: &[&str]) -> Result<()> {
        match unsupported.iter().find(|name| self.flag(name, false)) {
            Some(name) => bail!("Brine does not support the setting `{name}`"),
            None => Ok(()),
        }
    }
}
