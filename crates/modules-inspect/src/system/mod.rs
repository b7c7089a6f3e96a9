//! The `system` functions: power and names in this file, and the time in [`clock`].

mod clock;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs;
use brine_host::process::Command;

use self::clock::*;
use crate::network::hostname::{self, edit_lines};
use crate::{kernel, operand};

#[rustfmt::skip]
pub const MODULE: Module = Module {
    name: "system",
    doc: "Power, the clock and the machine's name.",
    functions: &[
        GET_COMPUTER_DESC, GET_COMPUTER_NAME, GET_SYSTEM_DATE, GET_SYSTEM_DATE_TIME, GET_SYSTEM_TIME, HALT,
        HAS_SETTABLE_HWCLOCK, INIT, POWEROFF, REBOOT, SET_COMPUTER_DESC, SET_COMPUTER_NAME, SET_SYSTEM_DATE,
        SET_SYSTEM_DATE_TIME, SET_SYSTEM_TIME, SHUTDOWN,
    ],
    states: &[],
};

const MACHINE_INFO: &str = "/etc/machine-info";
const DESCRIPTION: &str = "PRETTY_HOSTNAME=";

/// What a program printed, with its exit status. A shutdown may end it by a signal, which is no failure.
fn run(command: Command) -> Result<Reply> {
    let output = command.merge_stderr().run()?;
    Ok(Reply::new(output.text()).with_retcode(output.code.max(0)))
}

/// Halts the machine.
#[function]
pub fn halt(cx: &Context) -> Result<Reply> {
    run(cx.command("halt"))
}

/// Powers the machine off.
#[function]
pub fn poweroff(cx: &Context) -> Result<Reply> {
    run(cx.command("poweroff"))
}

/// Changes the run level.
#[function]
pub fn init(
    cx: &Context,
    /// The run level.
    runlevel: String,
) -> Result<Reply> {
    run(cx.command("init").arg(operand(&runlevel)?))
}

#[derive(Args)]
pub struct When {
    /// In how many minutes, or at what `HH:MM`; now by default.
    #[arg(default)]
    at_time: Value,
}

impl When {
    fn shut_down(&self, cx: &Context, how: &str) -> Result<Reply> {
        let time = if self.at_time.is_truthy() { self.at_time.to_text() } else { "now".into() };
        if time.starts_with('-') {
            bail!("`{time}` is not a time");
        }
        run(cx.command("shutdown").args([how, &time]))
    }
}

/// Restarts the machine.
#[function]
pub fn reboot(cx: &Context, #[arg(flatten)] when: When) -> Result<Reply> {
    when.shut_down(cx, "-r")
}

/// Shuts the machine down.
#[function]
pub fn shutdown(cx: &Context, #[arg(flatten)] when: When) -> Result<Reply> {
    when.shut_down(cx, "-h")
}

/// Returns the host name.
#[function]
pub fn get_computer_name() -> String {
    hostname::get_hostname()
}

/// Changes the host name, as `network.mod_hostname` does.
#[function]
pub fn set_computer_name(
    cx: &Context,
    /// The new name.
    hostname: String,
) -> Result<bool> {
    hostname::mod_hostname(cx, Some(hostname))
}

/// Returns the machine's description, its "pretty" host name, or false if it has none.
#[function]
pub fn get_computer_desc() -> Value {
    let info = kernel::read(MACHINE_INFO).unwrap_or_default();
    let quoted = info.lines().rev().find_map(|line| line.trim().strip_prefix(DESCRIPTION));
    let description = quoted
        .and_then(shlex::split)
        .map(|words| words.join(" ").replace("\\n", "\n").replace("\\t", "\t"));
    description.map_or(false.into(), Value::from)
}

/// Sets the machine's description, its "pretty" host name.
#[function]
pub fn set_computer_desc(
    /// The description.
    desc: String,
) -> Result<bool> {
    // A shell may read this file, so whatever it would expand is escaped.
    let escaped: String = desc
        .chars()
        .flat_map(|c| "\\\"$`".contains(c).then_some('\\').into_iter().chain([c]))
        .collect();
    let line = format!("{DESCRIPTION}\"{}\"\n", escaped.replace('\n', "\\n").replace('\t', "\\t"));
    if !edit_lines(MACHINE_INFO, |old| {
        old.trim_start().starts_with(DESCRIPTION).then(|| line.clone())
    })? {
        let mut content = fs::read_if_exists(MACHINE_INFO)?.unwrap_or_default();
        content.extend(content.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        fs::write(MACHINE_INFO, [content, line.into_bytes()].concat())?;
    }
    Ok(true)
}
