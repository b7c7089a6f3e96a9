//! Finding processes, and signalling them.

use brine_formats::regex::{Flags, Regex, escape};
use brine_function::prelude::*;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::kernel::processes;

/// Returns the id of every process.
#[function]
pub fn get_pid_list() -> Result<Vec<u32>> {
    Ok(processes::all()?.iter().map(|process| process.pid).collect())
}

/// Returns the ids of the processes whose name contains some text, or null if there are none.
#[function]
pub fn pgrep(
    /// The text.
    pattern: String,
    /// Only this user's processes.
    user: Option<String>,
    /// Look in the whole command line.
    full: bool,
    /// Take `pattern` as a regular expression.
    pattern_is_regex: bool,
) -> Result<Option<Vec<u32>>> {
    let regex =
        Regex::new(&if pattern_is_regex { pattern } else { escape(&pattern) }, Flags::NONE)?;
    let mut pids = Vec::new();
    for process in processes::others()? {
        let text = if full { process.arguments().join(" ") } else { process.name() };
        if regex.is_found(text.as_str())?
            && user.as_ref().is_none_or(|user| *user == process.user())
        {
            pids.push(process.pid);
        }
    }
    Ok(Some(pids).filter(|pids| !pids.is_empty()))
}

/// Signals the processes whose name contains some text, and returns their ids under `killed`, or null.
#[function]
pub fn pkill(
    /// The text, which must not be empty.
    pattern: String,
    /// Only this user's processes.
    user: Option<String>,
    /// The signal's number.
    #[arg(default = 15)]
    signal: i32,
    /// Look in the whole command line.
    full: bool,
) -> Result<Option<Map>> {
    if pattern.is_empty() && user.is_none() {
        bail!("an empty `pattern` would match every process");
    }
    let mut killed = Vec::new();
    for pid in pgrep(pattern, user, full, false)?.unwrap_or_default() {
        if kill_pid(pid, signal)? {
            killed.push(pid);
        }
    }
    Ok((!killed.is_empty()).then(|| map! { "killed" => killed }))
}

/// Signals a process, and tells whether there was one.
#[function]
pub fn kill_pid(
    /// The process's id.
    pid: u32,
    /// The signal's number; 0 only tests.
    #[arg(default = 15)]
    signal: i32,
) -> Result<bool> {
    let Some(target) = i32::try_from(pid).ok().and_then(Pid::from_raw) else { return Ok(false) };
    let sent = match signal {
        0 => test_kill_process(target),
        _ => kill_process(
            target,
            Signal::from_named_raw(signal)
                .explain(|| format!("{signal} is not a standard signal"))?,
        ),
    };
    match sent {
        Err(Errno::SRCH) => Ok(false),
        _ => sent.map(|()| true).explain(|| format!("cannot signal process {pid}")),
    }
}

/// Returns the id and name of each process in a state.
#[function]
pub fn status(
    /// The state, such as `running`, `sleeping` or `zombie`.
    status: String,
) -> Result<List> {
    if status.is_empty() {
        bail!("`status` must not be empty");
    }
    let found = processes::all()?.into_iter().filter(|process| process.status() == status);
    Ok(found.map(|process| map! { "pid" => process.pid, "name" => process.name() }).collect())
}

/// Returns the pattern, the lines of `ps aux` that match it, and their number.
#[function]
pub fn psaux(
    cx: &Context,
    /// A regular expression.
    name: String,
) -> Result<List> {
    let (regex, own_pid) = (Regex::new(&name, Flags::NONE)?, std::process::id().to_string());
    let mut found = Vec::new();
    for line in cx.command("ps").arg("auxww").succeed()?.lines() {
        if regex.is_found(line.as_str())? && line.split_whitespace().nth(1) != Some(&own_pid) {
            found.push(line);
        }
    }
    let count = format!("{} occurrence(s).", found.len());
    Ok(list![name, found, count])
}

/// Returns a name, and what `lsof` prints for the commands that start with it.
#[function]
pub fn lsof(
    cx: &Context,
    /// The start of the command's name.
    name: String,
) -> Result<List> {
    Ok(list![
        &name,
        cx.command("lsof").args(["-c", crate::operand(&name)?]).merge_stderr().run()?.text()
    ])
}

/// Returns some text, and the lines of `netstat -nap` that contain it.
#[function]
pub fn netstat(
    cx: &Context,
    /// The text, such as a program's name.
    name: String,
) -> Result<List> {
    lines_containing(cx, "netstat", "-nap", &name)
}

/// Returns some text, and the lines of `ss -neap` that contain it.
#[function]
pub fn ss(
    cx: &Context,
    /// The text, such as a program's name.
    name: String,
) -> Result<List> {
    lines_containing(cx, "ss", "-neap", &name)
}

fn lines_containing(cx: &Context, program: &str, options: &str, text: &str) -> Result<List> {
    let mut lines = cx.command(program).arg(options).succeed()?.lines();
    lines.retain(|line| line.contains(text));
    Ok(list![text, lines])
}
