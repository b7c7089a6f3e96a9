//! Kernel parameters, now and at boot.

use std::path::{Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;
use brine_host::runs_systemd;

use crate::machine::{editing, join_lines, one_line, operand, tool, write_text};

pub const MODULE: Module = Module {
    name: "sysctl",
    doc: "Kernel parameters.",
    functions: &[ASSIGN, DEFAULT_CONFIG, GET, PERSIST, SHOW],
    states: &[PRESENT],
};

const NEW_FILE: &str = "#\n# Kernel sysctl configuration\n#\n";

/// Makes sure that a kernel parameter has a value, now and after a reboot.
#[state(strict)]
fn present(
    cx: &Context,
    /// The parameter, such as `vm.swappiness`.
    name: String,
    /// Its value.
    value: Value,
    /// The file that sets it at boot; by default, `sysctl.default_config`.
    config: Option<PathBuf>,
) -> Result<Plan> {
    let text: String = value.parse().explain(|| "argument `value`")?;
    let config = config.unwrap_or_else(default_config);
    if edited(&config, &name, &text)?.is_none() && is_in_force(cx, &name, &text) {
        return Ok(Plan::unchanged(format!("{name} is {text} already")));
    }
    Ok(Plan::change(format!("{name} would be set to {text}"), Map::new(), move |cx, outcome| {
        persist(cx, name.clone(), text.clone(), Some(config))?;
        outcome.say(format!("{name} was set to {text}"));
        outcome.changes.insert(name, value);
        Ok(())
    }))
}

/// Returns the file that parameters are kept in when none is named.
#[function]
fn default_config() -> PathBuf {
    if runs_systemd() { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }.into()
}

/// Returns every parameter of the running kernel, or those that a file sets.
#[function]
fn show(
    cx: &Context,
    /// The file.
    config_file: Option<Value>,
) -> Result<Value> {
    let text = match config_file.filter(Value::is_truthy) {
        Some(file) if !Path::new(&*file.to_text()).exists() => return Ok(List::new().into()),
        Some(file) => read_text(&*file.to_text())?,
        None => tool(cx, "sysctl", "procps")?.arg("-a").run()?.text(),
    };
    Ok(text.lines().filter_map(setting).collect::<Map>().into())
}

/// Returns a parameter of the running kernel.
#[function]
fn get(
    cx: &Context,
    /// The parameter.
    name: String,
) -> Result<String> {
    Ok(tool(cx, "sysctl", "procps")?.args(["-n", operand(&name)?]).succeed()?.text())
}

/// Sets a parameter until the next reboot.
#[function]
fn assign(
    cx: &Context,
    /// The parameter.
    name: String,
    /// Its value.
    value: String,
) -> Result<Map> {
    let assignment = format!("{}={value}", operand(&name)?);
    let output = tool(cx, "sysctl", "procps")?.arg("-w").arg(assignment).succeed()?;
    // Some versions exit with zero when the kernel refuses the value.
    if !output.stderr.is_empty() {
        bail!("cannot set {name}: {}", output.error_text());
    }
    Ok(map! { name => value })
}

/// Sets a parameter now and at boot, and returns `Updated` or `Already set`.
#[function]
fn persist(
    cx: &Context,
    /// The parameter.
    name: String,
    /// Its value.
    value: String,
    /// The file that sets it at boot; by default, `sysctl.default_config`.
    config: Option<PathBuf>,
) -> Result<&'static str> {
    let config = config.unwrap_or_else(default_config);
    let _editing = editing();
    // The file comes first, for a parameter whose kernel module is only loaded at boot.
    match edited(&config, &name, &value)? {
        Some(text) => write_text(&config, &text)?,
        None if is_in_force(cx, &name, &value) => return Ok("Already set"),
        None => {}
    }
    assign(cx, name, value)
        .explain(|| format!("{} has the setting, but the kernel refused it", config.display()))?;
    Ok("Updated")
}

fn is_in_force(cx: &Context, name: &str, value: &str) -> bool {
    get(cx, name.into()).is_ok_and(|current| same_words(&current, value))
}

/// The file's new text, if it has to change.
fn edited(config: &Path, name: &str, value: &str) -> Result<Option<String>> {
    let wanted =
        format!("{} = {}", one_line("name", operand(name)?)?, one_line("value", value.trim_end())?);
    let old = if config.exists() { read_text(config)? } else { NEW_FILE.into() };
    let is_stale = |line: &str| {
        setting(line).is_some_and(|found| found.0 == name && !same_words(found.1, value))
    };
    let is_missing = !old.lines().filter_map(setting).any(|found| found.0 == name);
    let lines = old.lines().map(|line| if is_stale(line) { wanted.as_str() } else { line });
    Ok((is_missing || old.lines().any(is_stale))
        .then(|| join_lines(lines.chain(is_missing.then_some(wanted.as_str())))))
}

fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().split_once('=')?;
    (!name.starts_with(['#', ';'])).then(|| (name.trim_end(), value.trim_start()))
}

/// The kernel prints tabs between the parts of a value, however they were written.
fn same_words(left: &str, right: &str) -> bool {
    left.split_whitespace().eq(right.split_whitespace())
}
