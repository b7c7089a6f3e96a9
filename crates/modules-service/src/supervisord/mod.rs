//! Programs under Supervisor, through `supervisorctl`.

mod options;
mod states;

use std::path::PathBuf;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::process::Output;

pub const MODULE: Module = Module {
    name: "supervisord",
    doc: "Programs under Supervisor.",
    functions: &[
        ADD,
        CUSTOM,
        options::OPTIONS,
        REMOVE,
        REREAD,
        RESTART,
        START,
        STATUS,
        STATUS_BOOL,
        STATUS_RAW,
        STOP,
        UPDATE,
    ],
    states: &[states::DEAD, states::RUNNING],
};

#[derive(Args)]
pub struct Supervisor {
    /// The user to run `supervisorctl` as.
    user: Option<String>,
    /// Supervisor's configuration file.
    conf_file: Option<PathBuf>,
    /// The path of `supervisorctl`, or of a virtual environment that has it.
    bin_env: Option<PathBuf>,
}

struct Process {
    name: String,
    state: String,
    reason: String,
}

impl Supervisor {
    fn run(&self, cx: &Context, action: &str, name: Option<&str>) -> Result<Output> {
        let program = match &self.bin_env {
            Some(folder) if folder.is_dir() => folder.join("bin/supervisorctl"),
            Some(program) => program.clone(),
            None => "supervisorctl".into(),
        };
        if let ("restart", Some(name)) = (action, name) {
            cx.check_before_restart(name)?;
        }
        // A whole group is `group:` to these actions, and `group` to those that edit the configuration.
        let name = name.map(|name| match action {
            "add" | "remove" | "update" => name.trim_end_matches(":*").trim_end_matches(':'),
            _ => group_form(name),
        });
        let command =
            cx.command(program).runas(self.user.as_deref()).option("-c", self.conf_file.as_ref());
        command.arg(action).args(name.filter(|name| !name.is_empty())).run()
    }

    /// What it printed, marked if it failed.
    fn reply(&self, cx: &Context, action: &str, name: Option<&str>) -> Result<Reply> {
        let output = self.run(cx, action, name)?;
        let text = output.text();
        let is_marked = output.success() || text.contains("ERROR");
        Ok(Reply::new(if is_marked { text } else { format!("ERROR: {text}") })
            .with_retcode(output.code))
    }

    fn processes(&self, cx: &Context, name: Option<&str>) -> Result<Vec<Process>> {
        // The exit status is not zero as soon as any process is stopped, so it says little.
        let output = self.run(cx, "status", name)?;
        let processes: Vec<_> =
            output.lines().iter().filter_map(|line| parse_status(line)).collect();
        if processes.is_empty() && !output.success() {
            return Err(output.failure());
        }
        Ok(processes)
    }
}

fn group_form(name: &str) -> &str {
    name.strip_suffix('*').filter(|group| group.ends_with(':')).unwrap_or(name)
}

fn parse_status(line: &str) -> Option<Process> {
    let (name, rest) = line.split_once(' ')?;
    let (state, reason) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
    let is_state = !state.is_empty() && state.bytes().all(|letter| letter.is_ascii_uppercase());
    is_state.then(|| Process {
        name: name.into(),
        state: state.into(),
        reason: reason.trim().into(),
    })
}

/// Starts a program or a group.
#[function]
pub fn start(
    cx: &Context,
    /// The program, or a group followed by a colon.
    #[arg(default = "all")]
    name: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, "start", Some(&name))
}

/// Stops a program or a group.
#[function]
pub fn stop(
    cx: &Context,
    /// The program, or a group followed by a colon.
    #[arg(default = "all")]
    name: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, "stop", Some(&name))
}

/// Restarts a program or a group.
#[function]
pub fn restart(
    cx: &Context,
    /// The program, or a group followed by a colon.
    #[arg(default = "all")]
    name: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, "restart", Some(&name))
}

/// Activates a program or a group that is new in the configuration.
#[function]
pub fn add(
    cx: &Context,
    /// The program, or a group followed by a colon.
    name: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, "add", Some(&name))
}

/// Deactivates a program or a group.
#[function]
pub fn remove(
    cx: &Context,
    /// The program, or a group followed by a colon.
    name: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, "remove", Some(&name))
}

/// Has Supervisor read its configuration, and say what has changed in it.
#[function]
pub fn reread(cx: &Context, #[arg(flatten)] supervisor: Supervisor) -> Result<Reply> {
    supervisor.reply(cx, "reread", None)
}

/// Has Supervisor read its configuration, and add, remove and restart programs to match.
#[function]
pub fn update(
    cx: &Context,
    #[arg(flatten)] supervisor: Supervisor,
    /// The only group to update.
    name: Option<String>,
) -> Result<Reply> {
    supervisor.reply(cx, "update", name.as_deref())
}

/// Gives each program's state, and the reason for it.
#[function]
pub fn status(
    cx: &Context,
    /// The only program or group to report.
    name: Option<String>,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Map> {
    let processes = supervisor.processes(cx, name.as_deref())?.into_iter();
    Ok(processes
        .map(|found| (found.name, map! { "state" => found.state, "reason" => found.reason }))
        .collect())
}

/// Gives what `supervisorctl status` prints.
#[function]
pub fn status_raw(
    cx: &Context,
    /// The only program or group to report.
    name: Option<String>,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, "status", name.as_deref())
}

/// Tells whether Supervisor has a program.
#[function]
pub fn status_bool(
    cx: &Context,
    /// The program.
    name: String,
    /// The state that it must be in, such as `RUNNING`.
    expected_state: Option<String>,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<bool> {
    let processes = supervisor.processes(cx, None)?;
    let found = processes.iter().find(|process| process.name == name);
    Ok(found.is_some_and(|found| expected_state.is_none_or(|state| state == found.state)))
}

/// Runs any `supervisorctl` command.
#[function]
pub fn custom(
    cx: &Context,
    /// The command with its arguments.
    command: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Result<Reply> {
    supervisor.reply(cx, &command, None)
}

#[cfg(test)]
mod tests {
    use super::parse_status;

    #[test]
    fn a_complaint_is_no_status() {
        let process = parse_status("web:one     RUNNING   pid 7, uptime 0:00:01").unwrap();
        assert_eq!(
            [process.name, process.state, process.reason],
            ["web:one", "RUNNING", "pid 7, uptime 0:00:01"]
        );
        assert!(parse_status("unix:///run/supervisor.sock no such file").is_none());
    }
}
