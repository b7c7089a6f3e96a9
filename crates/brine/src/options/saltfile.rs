//! Default options from a Saltfile, which has a section for each command.

use std::ffi::OsString;
use std::path::PathBuf;

use brine_diagnostic::{Explain, Result, did_you_mean};
use brine_formats::{text, yaml};
use brine_value::{Map, OneOrMany, Value};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

/// The Saltfile's options that the command line leaves unset, spelt as on a command line.
pub fn words(command: &Command, given: &ArgMatches) -> Result<Vec<OsString>> {
    let Some(path) = find(given) else { return Ok(Vec::new()) };
    let name = path.display().to_string();
    let content = std::fs::read(&path).explain(|| format!("cannot read the Saltfile {name}"))?;
    let sections = text::decode(&content)
        .and_then(|text| yaml::load(&text))
        .map_err(|problem| problem.in_file(&name))?;
    let section: Option<Map> =
        sections.get(command.get_name()).unwrap_or(&Value::Null).parse().explain(|| &name)?;

    let mut words = Vec::new();
    for (key, value) in &section.unwrap_or_default() {
        let key = key.to_text();
        let option = command.get_arguments().find(|option| option.get_id() == &*key);
        let Some((option, long)) = option.zip(option.and_then(|option| option.get_long())) else {
            let known = command.get_arguments().map(|option| option.get_id().as_str());
            eprintln!("{name}: ignoring the unknown option `{key}`{}", did_you_mean(&key, known));
            continue;
        };
        if given.value_source(&key) == Some(ValueSource::CommandLine) {
            continue;
        }
        if option.get_action().takes_values() {
            let values: OneOrMany<String> =
                value.parse().explain(|| format!("{name}: option `{key}`"))?;
            words.extend(values.iter().map(|value| format!("--{long}={value}").into()));
        } else if value.is_truthy() {
            words.push(format!("--{long}").into());
        }
    }
    Ok(words)
}

fn find(given: &ArgMatches) -> Option<PathBuf> {
    let named = given
        .get_one::<PathBuf>("saltfile")
        .cloned()
        .or_else(|| std::env::var_os("SALT_SALTFILE").map(Into::into));
    if let Some(path) = named {
        return (!path.as_os_str().is_empty()).then_some(path);
    }
    let personal = std::env::var_os("HOME").map(|home| PathBuf::from(home).join(".salt/Saltfile"));
    [PathBuf::from("Saltfile")].into_iter().chain(personal).find(|path| path.is_file())
}
