//! The `cron` states.

use std::fs;
use std::path::Path;

use brine_function::State;
use brine_function::prelude::*;
use brine_host::accounts;
use brine_host::fs::{Mode, WholeFile, makedirs};
use brine_modules_file::source::Verification;
use brine_modules_file::template::{Templating, Undeclared};
use brine_modules_file::{backup, diff};

use super::functions::Times;
use super::table::{Edit, Job, Schedule, Table};
use super::{edit, install, read};

pub const ALL: &[State] = &[ABSENT, ENV_ABSENT, ENV_PRESENT, FILE, PRESENT];

/// Makes sure that a crontab has a job. A field of the schedule that is left out is `*`.
#[state(strict)]
#[expect(clippy::too_many_arguments, reason = "these are Salt's")]
fn present(
    cx: &Context,
    /// The command.
    name: String,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
    #[arg(flatten)] times: Times,
    /// A comment for the line above the job.
    comment: Option<String>,
    /// Whether the job is switched off.
    commented: bool,
    /// The name to find the job by when its command changes; by default, the command.
    #[arg(default = Value::Bool(false))]
    identifier: Value,
    /// A schedule such as `@reboot` or `@hourly`, in place of the five fields.
    special: Option<String>,
) -> Result<Plan> {
    let command = name.trim().to_owned();
    let job = Job {
        schedule: special.map_or_else(|| times.schedule(), Schedule::Special),
        identifier: identifier_of(&command, &identifier),
        command: command.clone(),
        comment,
        commented,
    };
    plan(cx, user, "job", command, move |table| table.set_job(job.clone()))
}

/// Makes sure that a crontab lacks a managed job.
#[state]
fn absent(
    cx: &Context,
    /// The command.
    name: String,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
    /// The job's identifier; by default, the command.
    #[arg(default = Value::Bool(false))]
    identifier: Value,
    /// The job's schedule, if it is one such as `@reboot`.
    special: Option<String>,
) -> Result<Plan> {
    let command = name.trim().to_owned();
    let identifier = identifier_of(&command, &identifier);
    let schedule = special.map(Schedule::Special);
    plan(cx, user, "job", command.clone(), move |table| {
        Ok(table.remove_job(|job| {
            job.is(&command, identifier.as_deref())
                && schedule.as_ref().map_or(!job.is_special(), |schedule| *schedule == job.schedule)
        }))
    })
}

/// Makes sure that a crontab sets a variable.
#[state(strict)]
fn env_present(
    cx: &Context,
    /// The variable.
    name: String,
    /// Its value.
    #[arg(default)]
    value: String,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
) -> Result<Plan> {
    plan(cx, user, "variable", name.clone(), move |table| table.set_variable(&name, &value))
}

/// Makes sure that a crontab lacks a managed variable.
#[state(strict)]
fn env_absent(
    cx: &Context,
    /// The variable.
    name: String,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
) -> Result<Plan> {
    let name = name.trim().to_owned();
    plan(cx, user, "variable", name.clone(), move |table| Ok(table.remove_variable(&name)))
}

/// Makes sure that a user's whole crontab is a given file.
#[state]
#[expect(clippy::too_many_arguments, reason = "these are Salt's")]
fn file(
    cx: &Context,
    /// The source: a `salt://` path, a URL or an absolute path.
    name: Value,
    #[arg(flatten)] verification: Verification,
    /// Whose crontab.
    #[arg(default = "root")]
    user: String,
    #[arg(flatten)] templating: Templating,
    /// Whether to replace a crontab that the user has already.
    #[arg(default = true)]
    replace: bool,
    /// `minion` keeps the old crontab in the minion's `file_backup` folder.
    backup: Option<Value>,
    #[arg(flatten)] undeclared: Undeclared,
) -> Result<Plan> {
    let account = accounts::require_user(&user)?;
    let mut old = read(cx, &user)?;
    if !replace && !old.trim().is_empty() {
        return Ok(Plan::unchanged(format!("{user} has a crontab already")));
    }
    let located = verification.locate(cx, &name, Path::new(&user))?;
    let copy = verification.fetch(cx, &located)?;
    let source = fs::read(&copy).explain(|| format!("cannot read {}", copy.display()))?;
    let group = accounts::group_by_id(account.gid).map(|group| group.name.clone());
    let mut variables = undeclared.0;
    variables.extend(map! { "source" => &located.written, "user" => &user, "group" => group });
    let mut new = templating.render(cx, &located.written, &source, variables)?;
    // `crontab` refuses a last line that is not ended.
    if !new.ends_with(b"\n") {
        new.push(b'\n');
    }
    if !old.ends_with('\n') {
        old.push('\n');
    }
    if old.as_bytes() == new {
        return Ok(Plan::unchanged(format!("The crontab of {user} is right already")));
    }
    let difference = diff::placeholder(cx, true)
        .map_or_else(|| diff::describe(old.as_bytes(), &new), String::from);
    let prediction = format!("The crontab of {user} would change:\n{difference}");
    Ok(Plan::change(prediction, Map::new(), move |cx, outcome| {
        if backup.as_ref().is_some_and(Value::is_truthy) {
            back_up(cx, &user, &old, backup.as_ref())?;
        }
        install(cx, &user, new)?.checked()?;
        outcome.changes.insert("diff", difference);
        outcome.say(format!("The crontab of {user} was replaced"));
        Ok(())
    }))
}

fn back_up(cx: &Context, user: &str, content: &str, backup: Option<&Value>) -> Result<()> {
    let folder = cx.config().cachedir.join("crontabs");
    makedirs(&folder)?;
    let copy = folder.join(user);
    WholeFile::at(&copy).mode(Mode::new(0o600)).write(content)?;
    backup::save_if_asked(cx, &copy, backup)
}

/// Null asks for a job without one.
fn identifier_of(command: &str, given: &Value) -> Option<String> {
    match given {
        Value::Bool(false) => Some(command.into()),
        given => given.is_truthy().then(|| given.to_text().into_owned()),
    }
}

fn plan(
    cx: &Context,
    user: String,
    kind: &'static str,
    name: String,
    change: impl Fn(&mut Table) -> Result<Edit> + 'static,
) -> Result<Plan> {
    let done = match change(&mut Table::parse(&read(cx, &user)?))? {
        Edit::New => "added to",
        Edit::Updated => "updated in",
        Edit::Removed => "removed from",
        unchanged => {
            return Ok(Plan::unchanged(format!("The {kind} `{name}` is {unchanged} already")));
        }
    };
    let prediction = format!("The {kind} `{name}` would be {done} the crontab of {user}");
    Ok(Plan::change(prediction, Map::new(), move |cx, outcome| {
        edit(cx, &user, change)?;
        outcome.say(format!("The {kind} `{name}` was {done} the crontab of {user}"));
        outcome.changes.insert(user, name);
        Ok(())
    }))
}
