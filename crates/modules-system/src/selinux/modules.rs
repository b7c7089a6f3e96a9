//! SELinux's policy modules. As in Salt, their states show no `changes`.

use std::path::PathBuf;

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_function::{Function, State};
use brine_host::process::Command;

use super::{Switch, policy_tool};
use crate::machine::operand;

pub const FUNCTIONS: &[Function] = &[GETSEMOD, INSTALL_SEMOD, LIST_SEMOD, REMOVE_SEMOD, SETSEMOD];
pub const STATES: &[State] = &[MODULE, MODULE_INSTALL, MODULE_REMOVE];

/// Makes sure that a policy module is enabled or disabled, installing or removing it if asked.
#[state]
fn module(
    cx: &Context,
    /// The module.
    name: String,
    /// `enabled` or `disabled`.
    #[arg(default = Switch::On)]
    module_state: Switch,
    /// Only `any`, since `semodule` no longer tells versions.
    #[arg(default = "any")]
    version: String,
    /// Install it from `source` first, on every run.
    install: bool,
    /// The module's file, as a path or a `salt://` path; by default, `name`.
    source: Option<String>,
    /// Remove it instead.
    remove: bool,
) -> Result<Plan> {
    if install && remove {
        bail!("`install` and `remove` contradict each other");
    }
    if remove {
        return module_remove(cx, name);
    }
    if version != "any" {
        bail!("`version` cannot be checked, since `semodule` does not tell a module's version");
    }
    let done = if module_state == Switch::On { "enabled" } else { "disabled" };
    if !install && switch_of(cx, &name)? == module_state {
        return Ok(Plan::unchanged(format!("The module {name} is {done} already")));
    }
    let done = format!("{}{done}", if install { "installed and " } else { "" });
    Ok(Plan::change(
        format!("The module {name} would be {done}"),
        Map::new(),
        move |cx, outcome| {
            if install {
                installer(cx, source.as_deref().unwrap_or(&name))?.succeed()?;
            }
            if switch_of(cx, &name)? != module_state {
                switcher(cx, &name, module_state)?.succeed()?;
            }
            outcome.say(format!("The module {name} was {done}"));
            Ok(())
        },
    ))
}

/// Installs a policy module, on every run.
#[state(strict)]
fn module_install(
    /// The module's file, as a path or a `salt://` path.
    name: String,
) -> Plan {
    Plan::change(format!("{name} would be installed"), Map::new(), move |cx, outcome| {
        installer(cx, &name)?.succeed()?;
        outcome.say(format!("{name} was installed"));
        Ok(())
    })
}

/// Makes sure that a policy module is not installed.
#[state(strict)]
fn module_remove(
    cx: &Context,
    /// The module.
    name: String,
) -> Result<Plan> {
    if !list_semod(cx)?.contains_key(&name) {
        return Ok(Plan::unchanged(format!("The module {name} is absent already")));
    }
    Ok(Plan::change(
        format!("The module {name} would be removed"),
        Map::new(),
        move |cx, outcome| {
            remover(cx, &name)?.succeed()?;
            outcome.say(format!("The module {name} was removed"));
            Ok(())
        },
    ))
}

/// Returns every module, and whether it is `Enabled`.
#[function]
fn list_semod(cx: &Context) -> Result<Map> {
    let text = policy_tool(cx, "semodule")?.arg("--list-modules=full").succeed()?.text();
    let row = |line: &str| {
        let mut words = line.split_whitespace().skip(1);
        Some((
            words.next()?.to_owned(),
            map! { "Enabled" => words.last() != Some("disabled"), "Version" => () },
        ))
    };
    Ok(text.lines().filter_map(row).collect())
}

/// Returns whether one module is `Enabled`.
#[function]
fn getsemod(
    cx: &Context,
    /// The module.
    module: String,
) -> Result<Value> {
    Ok(list_semod(cx)?.remove(&module).unwrap_or_else(|| Map::new().into()))
}

/// Enables or disables a module, and tells whether that worked.
#[function]
fn setsemod(
    cx: &Context,
    /// The module.
    module: String,
    /// `enabled` or `disabled`.
    state: Switch,
) -> Result<bool> {
    Ok(switcher(cx, &module, state)?.run()?.has_worked())
}

/// Installs a module, and tells whether that worked.
#[function]
fn install_semod(
    cx: &Context,
    /// The module's file, as a path or a `salt://` path.
    module_path: String,
) -> Result<bool> {
    Ok(installer(cx, &module_path)?.run()?.has_worked())
}

/// Removes a module, and tells whether that worked.
#[function]
fn remove_semod(
    cx: &Context,
    /// The module.
    module: String,
) -> Result<bool> {
    Ok(remover(cx, &module)?.run()?.has_worked())
}

fn switch_of(cx: &Context, name: &str) -> Result<Switch> {
    let enabled = getsemod(cx, name.into())?.get("Enabled").and_then(Value::as_bool);
    Ok(if enabled.explain(|| format!("The module {name} is not installed"))? {
        Switch::On
    } else {
        Switch::Off
    })
}

fn switcher(cx: &Context, name: &str, wanted: Switch) -> Result<Command> {
    Ok(policy_tool(cx, "semodule")?
        .args([if wanted == Switch::On { "--enable" } else { "--disable" }, operand(name)?]))
}

fn installer(cx: &Context, source: &str) -> Result<Command> {
    let file = if source.starts_with("salt://") {
        Request::without_hash(&Source::parse(source)?).fetch(cx)?
    } else {
        PathBuf::from(operand(source)?)
    };
    Ok(policy_tool(cx, "semodule")?.arg("--install").arg(file))
}

fn remover(cx: &Context, name: &str) -> Result<Command> {
    Ok(policy_tool(cx, "semodule")?.args(["--remove", operand(name)?]))
}
