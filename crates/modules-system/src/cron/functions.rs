//! The `cron` functions.

use std::fs;
use std::path::PathBuf;

use brine_function::Function;
use brine_function::prelude::*;

use super::table::{Job, Schedule, Table};
use super::{edit, install, read};

pub const ALL: &[Function] = &[
    GET_ENTRY,
    LIST_TAB,
    RAW_CRON,
    RM_ENV,
    RM_JOB,
    RM_SPECIAL,
    SET_ENV,
    SET_JOB,
    SET_SPECIAL,
    WRITE_CRON_FILE,
    WRITE_CRON_FILE_VERBOSE,
];

/// When a job runs. Each field may also be `random`, or `low:high` for a random value in that range.
#[derive(Args)]
pub struct Times {
    /// The minute: as in a crontab, `random`, or `low:high` for a random one in that range.
    minute: Option<String>,
    /// The hour, in the same forms.
    hour: Option<String>,
    /// The day of the month, in the same forms.
    daymonth: Option<String>,
    /// The month, in the same forms.
    month: Option<String>,
    /// The day of the week, in the same forms.
    dayweek: Option<String>,
}

impl Times {
    /// A field that is left out is `*`.
    pub fn schedule(&self) -> Schedule {
        Schedule::Fields(self.fields().map(|field| field.unwrap_or_else(|| "*".into())))
    }

    fn selects(&self, schedule: &Schedule) -> bool {
        let Schedule::Fields(actual) = schedule else { return false };
        self.fields().iter().zip(actual).all(|(wanted, actual)| match wanted.as_deref() {
            None => true,
            Some("random") => actual != "*",
            Some(wanted) => wanted == actual,
        })
    }

    fn fields(&self) -> [Option<String>; 5] {
        [&self.minute, &self.hour, &self.daymonth, &self.month, &self.dayweek]
            .map(|field| field.as_ref().map(|text| text.trim().to_lowercase()))
    }
}

#[derive(Args)]
pub struct Labels {
    /// Whether the job is switched off.
    commented: bool,
    /// A comment for the line above the job.
    comment: Option<String>,
    /// The name to find the job by when its command changes.
    identifier: Option<String>,
}

impl Labels {
    fn set(
        self,
        cx: &Context,
        user: &str,
        schedule: Schedule,
        command: String,
    ) -> Result<&'static str> {
        let Self { commented, comment, identifier } = self;
        let identifier = identifier.filter(|name| !name.is_empty());
        let job = Job { schedule, command, identifier, comment, commented };
        Ok(edit(cx, user, |table| table.set_job(job.clone()))?.as_str())
    }
}

/// Returns a user's crontab as text.
#[function]
fn raw_cron(
    cx: &Context,
    /// The user.
    user: String,
) -> Result<String> {
    read(cx, &user)
}

/// Returns a user's crontab: the unmanaged lines, and the managed jobs and variables.
#[function(alias = "ls")]
fn list_tab(
    cx: &Context,
    /// The user.
    user: String,
) -> Result<Map> {
    let table = Table::parse(&read(cx, &user)?);
    let jobs = |special: bool| -> List {
        table.jobs.iter().filter(|job| job.is_special() == special).map(Job::describe).collect()
    };
    let variables =
        table.variables.iter().map(|(name, value)| map! { "name" => name, "value" => value });
    Ok(map! {
        "pre" => table.by_hand.as_slice(),
        "crons" => jobs(false),
        "special" => jobs(true),
        "env" => variables.collect::<List>(),
    })
}

/// Returns one managed job, or false.
#[function]
fn get_entry(
    cx: &Context,
    /// The user.
    user: String,
    /// The job's identifier.
    identifier: Option<String>,
    /// The job's command, if no identifier is given.
    cmd: Option<String>,
) -> Result<Value> {
    let table = Table::parse(&read(cx, &user)?);
    let job = table.jobs.iter().find(|job| match &identifier {
        Some(_) => job.identifier == identifier,
        None => Some(&job.command) == cmd.as_ref(),
    });
    Ok(job.map_or(false.into(), |job| job.describe().into()))
}

/// Adds or updates a job, and returns `new`, `updated` or `present`.
#[function]
fn set_job(
    cx: &Context,
    /// The user.
    user: String,
    #[arg(flatten)] times: Times,
    /// The command.
    cmd: String,
    #[arg(flatten)] labels: Labels,
) -> Result<&'static str> {
    labels.set(cx, &user, times.schedule(), cmd)
}

/// Adds or updates a job with a schedule such as `@reboot`, and returns `new`, `updated` or `present`.
#[function]
fn set_special(
    cx: &Context,
    /// The user.
    user: String,
    /// The schedule.
    special: String,
    /// The command.
    cmd: String,
    #[arg(flatten)] labels: Labels,
) -> Result<&'static str> {
    labels.set(cx, &user, Schedule::Special(special), cmd)
}

/// Removes a job if it has the times that are given, and returns `removed` or `absent`.
#[function(alias = "rm")]
fn rm_job(
    cx: &Context,
    /// The user.
    user: String,
    /// The command.
    cmd: String,
    #[arg(flatten)] times: Times,
    /// The job's identifier, if it has one.
    identifier: Option<String>,
) -> Result<&'static str> {
    let is_meant = |job: &Job| job.is(&cmd, identifier.as_deref()) && times.selects(&job.schedule);
    Ok(edit(cx, &user, |table| Ok(table.remove_job(is_meant)))?.as_str())
}

/// Removes a job with a schedule such as `@reboot`, and returns `removed` or `absent`.
#[function]
fn rm_special(
    cx: &Context,
    /// The user.
    user: String,
    /// The command.
    cmd: String,
    /// Only a job with this schedule.
    special: Option<String>,
    /// The job's identifier, if it has one.
    identifier: Option<String>,
) -> Result<&'static str> {
    let schedule = special.map(Schedule::Special);
    let is_meant = |job: &Job| {
        job.is(&cmd, identifier.as_deref())
            && schedule.as_ref().map_or(job.is_special(), |schedule| *schedule == job.schedule)
    };
    Ok(edit(cx, &user, |table| Ok(table.remove_job(is_meant)))?.as_str())
}

/// Sets a variable in a crontab, and returns `new`, `updated` or `present`.
#[function]
fn set_env(
    cx: &Context,
    /// The user.
    user: String,
    /// The variable.
    name: String,
    /// Its value.
    #[arg(default)]
    value: String,
) -> Result<&'static str> {
    Ok(edit(cx, &user, |table| table.set_variable(&name, &value))?.as_str())
}

/// Removes a variable from a crontab, and returns `removed` or `absent`.
#[function]
fn rm_env(
    cx: &Context,
    /// The user.
    user: String,
    /// The variable.
    name: String,
) -> Result<&'static str> {
    Ok(edit(cx, &user, |table| Ok(table.remove_variable(&name)))?.as_str())
}

/// Installs a file as a user's whole crontab, and tells whether that worked.
#[function]
fn write_cron_file(
    cx: &Context,
    /// The user.
    user: String,
    /// The file.
    path: PathBuf,
) -> Result<bool> {
    Ok(write_cron_file_verbose(cx, user, path)?.retcode == 0)
}

/// Installs a file as a user's whole crontab, and returns the output and status of `crontab`.
#[function]
fn write_cron_file_verbose(
    cx: &Context,
    /// The user.
    user: String,
    /// The file.
    path: PathBuf,
) -> Result<Reply> {
    let content = fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
    let output = install(cx, &user, content)?;
    Ok(Reply::new(output.report()).with_retcode(output.code))
}
