//! The free-form arguments of a network state, whose meaning depends on the distribution.

use std::cell::RefCell;
use std::collections::BTreeSet;

use brine_function::prelude::*;

use crate::machine::one_line;

pub struct Options {
    given: Map,
    used: RefCell<BTreeSet<String>>,
}

impl Options {
    pub fn new(mut given: Map) -> Self {
        given.retain(|name, value| !name.to_text().starts_with("__") && !value.is_null());
        Self { given, used: RefCell::default() }
    }

    /// Looks at an option without counting it as used.
    pub fn peek(&self, name: &str) -> Option<&Value> {
        self.given.get(name)
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.used.borrow_mut().insert(name.into());
        self.peek(name)
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.value(name).map(|value| Ok(one_line(name, &value.to_text())?.to_owned())).transpose()
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name)?.explain(|| format!("this type of interface needs `{name}`"))
    }

    pub fn list(&self, name: &str) -> Result<Vec<String>> {
        let Some(value) = self.value(name) else { return Ok(Vec::new()) };
        let items: OneOrMany<String> = value.parse().explain(|| format!("argument `{name}`"))?;
        items.iter().map(|item| Ok(one_line(name, item)?.to_owned())).collect()
    }

    pub fn number(&self, name: &str) -> Result<Option<u32>> {
        let parse =
            |text: String| text.parse().ok().explain(|| format!("`{name}` must be a number"));
        self.text(name)?.map(parse).transpose()
    }

    pub fn one_of(&self, name: &str, allowed: &[&str]) -> Result<Option<String>> {
        match self.text(name)? {
            Some(text) if !allowed.contains(&text.as_str()) => {
                bail!("`{name}` must be one of {}, not `{text}`", allowed.join(", "))
            }
            text => Ok(text),
        }
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let parse = |text: String| match text.to_lowercase().as_str() {
            "yes" | "on" | "true" | "1" => Ok(true),
            "no" | "off" | "false" | "0" => Ok(false),
            _ => bail!("`{name}` must be true or false, not `{text}`"),
        };
        self.text(name)?.map(parse).transpose()
    }

    /// A flag in the words of a file.
    pub fn worded(&self, name: &str, on: &str, off: &str) -> Result<Option<String>> {
        Ok(self.flag(name)?.map(|is_on| if is_on { on } else { off }.into()))
    }

    /// The link's settings, by `ethtool`'s names.
    pub fn ethtool(&self) -> Result<Vec<(&'static str, String)>> {
        let mut settings = vec![
            ("autoneg", self.worded("autoneg", "on", "off")?),
            ("duplex", self.one_of("duplex", &["full", "half"])?),
            ("speed", self.number("speed")?.map(|speed| speed.to_string())),
        ];
        for offload in ["rx", "tx", "sg", "tso", "ufo", "gso", "gro", "lro"] {
            settings.push((offload, self.worded(offload, "on", "off")?));
        }
        Ok(settings.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }

    /// Salt passes over these in silence, so that one state can serve several distributions.
    pub fn warn_of_unused(&self, subject: &str) {
        let used = self.used.borrow();
        for name in self.given.keys().map(Value::to_text).filter(|name| !used.contains(&**name)) {
            tracing::warn!("`{name}` has no effect on {subject} here");
        }
    }
}
