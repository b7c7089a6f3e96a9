//! The `supervisord` states.

use brine_function::prelude::*;

use super::{Process, Supervisor, group_form};

/// Complaints of `supervisorctl` that mean the work is done already.
const HARMLESS: [&str; 3] = ["already started", "not running", "process group already active"];

#[derive(Args)]
pub struct Program {
    /// The program, or a group followed by a colon.
    name: String,
    /// Restarts it if it is running, which a watched change does by default.
    restart: Option<bool>,
    /// First has Supervisor apply every change in its configuration.
    update: bool,
    #[arg(flatten)]
    supervisor: Supervisor,
}

/// Makes sure that Supervisor has a program or a group, and that it is running.
#[state(watch = REFRESH)]
pub fn running(cx: &Context, #[arg(flatten)] mut program: Program) -> Plan {
    program.name = group_form(&program.name).into();
    let name = &program.name;
    let members = match program.members(cx) {
        Ok(members) => members,
        Err(problem) => return plan_without_supervisor(problem),
    };
    let is_up = !members.is_empty() && !members.iter().any(Process::is_stopped);
    let settled = Outcome::new(Verdict::Succeeded, format!("{name} is running already"));
    let prediction = if !is_up {
        Outcome::new(Verdict::Pending, format!("{name} would be started"))
    } else if program.restart == Some(true) {
        Outcome::new(Verdict::Pending, format!("{name} would be restarted"))
    } else if program.update {
        settled
    } else {
        return Plan::Settled(settled);
    };
    Plan::predicting(prediction, move |cx, outcome| program.bring_up(cx, &members, outcome))
}

/// Restarts the program because a watched state has changed.
#[state(name = "mod_watch")]
fn refresh(cx: &Context, #[arg(flatten)] mut program: Program) -> Plan {
    program.restart.get_or_insert(true);
    running(cx, program)
}

/// Makes sure that a program or a group under Supervisor is not running.
#[state]
pub fn dead(
    cx: &Context,
    /// The program, or a group followed by a colon.
    name: String,
    #[arg(flatten)] supervisor: Supervisor,
) -> Plan {
    let program =
        Program { name: group_form(&name).into(), restart: None, update: false, supervisor };
    let comment = format!("{name} would be stopped");
    match program.members(cx) {
        Ok(members) if members.iter().all(Process::is_stopped) => {
            Plan::unchanged(format!("{name} is not running"))
        }
        Ok(_) => Plan::change(comment, Map::new(), move |cx, outcome| {
            program.order(cx, "stop", Some(&program.name))?;
            outcome.changes.insert(&name, format!("Stopping service: {name}"));
            outcome.say(format!("Stopped {name}"));
            Ok(())
        }),
        Err(problem) => plan_without_supervisor(problem),
    }
}

/// In a dry run, an earlier state may only have predicted that Supervisor runs.
fn plan_without_supervisor(problem: Diagnostic) -> Plan {
    Plan::change(format!("Supervisor does not answer yet: {problem}"), Map::new(), |_, _| {
        Err(problem)
    })
}

impl Program {
    fn members(&self, cx: &Context) -> Result<Vec<Process>> {
        let name = &self.name;
        let mut processes = self.supervisor.processes(cx, None)?;
        processes.retain(|process| {
            process.name == *name || (name.ends_with(':') && process.name.starts_with(name))
        });
        Ok(processes)
    }

    /// The changes are worded as Salt's are.
    fn bring_up(&self, cx: &Context, members: &[Process], outcome: &mut Outcome) -> Result<()> {
        let name = &self.name;
        let mut done = Vec::new();
        if self.update {
            if self.order(cx, "update", None)?.contains(&format!("{name}: updated")) {
                outcome.say(format!("Updating Supervisor restarted {name}"));
                return Ok(());
            }
        } else if members.is_empty() {
            self.order(cx, "reread", None)?;
            self.order(cx, "add", Some(name))?;
            done.push(format!("Adding service: {name}"));
        }
        let kind = match members {
            [] => "",
            _ if name.ends_with(':') => " group",
            _ => " service",
        };
        if members.is_empty() || members.iter().any(Process::is_stopped) {
            self.order(cx, "start", Some(name))?;
            done.push(format!("Starting{kind}: {name}"));
        } else if self.restart == Some(true) {
            self.order(cx, "restart", Some(name))?;
            done.push(format!("Restarting{kind}: {name}"));
        }
        outcome.changes.extend((!done.is_empty()).then(|| (name, done.join(" "))));
        outcome.say(format!("{name} is running"));
        Ok(())
    }

    fn order(&self, cx: &Context, action: &str, name: Option<&str>) -> Result<String> {
        let output = self.supervisor.run(cx, action, name)?;
        let text = output.text();
        let (harmless, serious): (Vec<_>, Vec<_>) = text
            .lines()
            .filter(|line| line.contains("ERROR"))
            .partition(|line| HARMLESS.iter().any(|words| line.contains(words)));
        if !serious.is_empty() || (harmless.is_empty() && !output.success()) {
            return Err(output.failure());
        }
        Ok(text)
    }
}

impl Process {
    fn is_stopped(&self) -> bool {
        matches!(self.state.as_str(), "STOPPED" | "STOPPING" | "EXITED" | "FATAL" | "BACKOFF")
    }
}
