//! SELinux: its mode, booleans, policy modules, and the labels of files and ports.

mod booleans;
mod files;
mod mode;
mod modules;
mod ports;

use brine_function::prelude::*;
use brine_function::{Function, Module, State};
use brine_host::process::{Command, Output};

use crate::machine::tool;

pub const BOOLEANS: Module = part(booleans::FUNCTIONS, booleans::STATES);
pub const FILES: Module = part(files::FUNCTIONS, files::STATES);
pub const MODE: Module = part(mode::FUNCTIONS, mode::STATES);
pub const MODULES: Module = part(modules::FUNCTIONS, modules::STATES);
pub const PORTS: Module = part(ports::FUNCTIONS, ports::STATES);

const fn part(functions: &'static [Function], states: &'static [State]) -> Module {
    Module {
        name: "selinux",
        doc: "SELinux's mode, booleans, modules and labels.",
        functions,
        states,
    }
}

choice! {
    enum Switch {
        On = "on" | "1" | "yes" | "true" | "enabled",
        Off = "off" | "0" | "no" | "false" | "disabled",
    }
}

fn policy_tool(cx: &Context, program: &str) -> Result<Command> {
    tool(cx, program, "policycoreutils and its Python utilities")
}

/// What `semanage` lists. It takes seconds, so it is asked once until the machine changes.
fn listed(cx: &Context, subject: &'static str) -> Result<String> {
    #[derive(Default)]
    struct Lists(std::sync::Mutex<std::collections::BTreeMap<&'static str, String>>);

    let lists = cx.facts().get_or_default::<Lists>();
    let mut lists = lists.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    if let Some(text) = lists.get(subject) {
        return Ok(text.clone());
    }
    let text = policy_tool(cx, "semanage")?.args([subject, "--list"]).succeed()?.text();
    lists.insert(subject, text.clone());
    Ok(text)
}

fn reply(output: &Output) -> Reply {
    Reply::new(output.report()).with_retcode(output.code)
}
