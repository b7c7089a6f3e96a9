//! Git's settings, for one repository or for a user.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;

use super::run::{Account, Git, words};
use crate::arguments::Commas;
use crate::report::{checked, old_and_new};

#[derive(Args)]
pub struct Place {
    /// The repository.
    #[arg(alias = "cwd")]
    repo: Option<PathBuf>,
    #[arg(flatten)]
    account: Account,
    /// Uses the user's own settings, not a repository's.
    #[arg(keyword)]
    global: bool,
}

#[derive(Args)]
pub struct Values {
    /// The value.
    value: Option<String>,
    /// Several values.
    multivar: Option<Commas>,
}

impl Values {
    fn into_list(self) -> Result<Vec<String>> {
        match (self.value, self.multivar) {
            (Some(value), None) => Ok(vec![value]),
            (None, Some(Commas(values))) if !values.is_empty() => Ok(values),
            _ => bail!("give either `value` or `multivar`"),
        }
    }
}

struct Settings {
    git: Git,
    scope: &'static str,
}

impl Settings {
    fn at(cx: &Context, place: &Place) -> Result<Self> {
        let (folder, scope) = match &place.repo {
            _ if place.global => (Path::new("/"), "--global"),
            Some(repo) => (repo.as_path(), "--local"),
            None => bail!("name a repository, or set `global`"),
        };
        Ok(Self { git: Git::new(cx, folder, &place.account), scope })
    }

    fn read(&self, how: &str, key: &str, value_regex: Option<&str>) -> Result<Vec<String>> {
        let output =
            self.git.run(words![["config", self.scope, "--null", how, "--", key], value_regex])?;
        if output.code == 1 {
            return Ok(Vec::new());
        }
        let entries = checked(output)?.stdout;
        Ok(String::from_utf8_lossy(&entries).split_terminator('\0').map(String::from).collect())
    }

    fn get(&self, key: &str) -> Result<Option<Vec<String>>> {
        Ok(Some(self.read("--get-all", key, None)?).filter(|values| !values.is_empty()))
    }

    fn matching(&self, key: &str, value: Option<&str>) -> Result<BTreeMap<String, Vec<String>>> {
        let mut found = BTreeMap::<String, Vec<String>>::new();
        for entry in self.read("--get-regexp", key, value)? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            found.entry(key.to_owned()).or_default().push(value.to_owned());
        }
        Ok(found)
    }

    fn write(&self, how: &str, key: &str, value: Option<&str>) -> Result<()> {
        self.git.text(words![["config", self.scope, how, "--", key], value]).map(drop)
    }

    fn replace(&self, key: &str, values: &[String]) -> Result<()> {
        let ways = ["--replace-all"].into_iter().chain(std::iter::repeat("--add"));
        ways.zip(values).try_for_each(|(how, value)| self.write(how, key, Some(value)))
    }
}

/// Gives a setting's value, or null.
#[function]
pub fn config_get(
    cx: &Context,
    /// The setting.
    key: String,
    #[arg(flatten)] place: Place,
    /// Gives a list of all its values.
    #[arg(keyword)]
    all: bool,
) -> Result<Value> {
    let values = Settings::at(cx, &place)?.get(&key)?;
    Ok(if all { values.into() } else { values.and_then(|mut values| values.pop()).into() })
}

/// Gives the values of the settings that match.
#[function(alias = "config_get_regex")]
pub fn config_get_regexp(
    cx: &Context,
    /// A regular expression for the names.
    key: String,
    /// One for the values.
    value_regex: Option<String>,
    #[arg(flatten)] place: Place,
) -> Result<Value> {
    Settings::at(cx, &place)?.matching(&key, value_regex.as_deref()).map(Value::from)
}

/// Sets a setting, and gives its values.
#[function(name = "config_set")]
pub fn set_values(
    cx: &Context,
    /// The setting.
    key: String,
    #[arg(flatten)] values: Values,
    #[arg(flatten)] place: Place,
    /// Keeps the values that it has.
    #[arg(keyword)]
    add: bool,
) -> Result<Value> {
    let (settings, values) = (Settings::at(cx, &place)?, values.into_list()?);
    if add {
        values.iter().try_for_each(|value| settings.write("--add", &key, Some(value)))?;
    } else {
        settings.replace(&key, &values)?;
    }
    settings.get(&key).map(Value::from)
}

/// Removes a setting.
#[function(name = "config_unset")]
pub fn unset_values(
    cx: &Context,
    /// The setting.
    key: String,
    /// Only the values that match this regular expression.
    value_regex: Option<String>,
    #[arg(flatten)] place: Place,
    /// Allows removing more than one value.
    #[arg(keyword)]
    all: bool,
) -> Result<bool> {
    let settings = Settings::at(cx, &place)?;
    if settings.read("--get-all", &key, value_regex.as_deref())?.is_empty() {
        bail!("`{key}` has no such value");
    }
    let how = if all { "--unset-all" } else { "--unset" };
    settings.write(how, &key, value_regex.as_deref()).map(|()| true)
}

/// Makes sure that a setting has exactly these values.
#[state(strict)]
pub fn config_set(
    cx: &Context,
    /// The setting.
    name: String,
    #[arg(flatten)] values: Values,
    #[arg(flatten)] place: Place,
) -> Result<Plan> {
    let (settings, wanted) = (Settings::at(cx, &place)?, values.into_list()?);
    // An earlier state may yet make the repository, so only the action fails without one.
    let old = if settings.git.folder.exists() { settings.get(&name)? } else { None };
    if old.as_ref() == Some(&wanted) {
        return Ok(Plan::unchanged(format!("{name} is as it should be")));
    }
    let prediction = old_and_new(old.clone(), wanted.clone());
    Ok(Plan::change(format!("{name} would be set"), prediction, move |_, outcome| {
        settings.replace(&name, &wanted)?;
        outcome.changes.insert(&name, old_and_new(old, settings.get(&name)?));
        outcome.say(format!("Set {name}"));
        Ok(())
    }))
}

/// Makes sure that settings are not set.
#[state(strict)]
pub fn config_unset(
    cx: &Context,
    /// A regular expression for the whole name of each setting.
    name: String,
    /// Only the values that match this regular expression.
    value_regex: Option<String>,
    #[arg(flatten)] place: Place,
    /// Allows removing more than one value of a setting.
    all: bool,
) -> Result<Plan> {
    let settings = Settings::at(cx, &place)?;
    let pattern = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let found = settings.matching(&pattern, value_regex.as_deref())?;
    if found.is_empty() {
        return Ok(Plan::unchanged("No such setting is set"));
    }
    if let Some((key, _)) = found.iter().find(|(_, values)| !all && values.len() > 1) {
        bail!("{key} has several values that match; set `all` to remove them");
    }
    let prediction = found.clone().into_iter().collect();
    Ok(Plan::change("The settings would be removed", prediction, move |_, outcome| {
        for (key, values) in found {
            settings.write("--unset-all", &key, value_regex.as_deref())?;
            outcome.say(format!("Unset {key}"));
            outcome.changes.insert(key, values);
        }
        Ok(())
    }))
}
