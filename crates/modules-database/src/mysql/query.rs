//! Running users' own SQL.

use std::path::Path;
use std::time::{Duration, Instant};

use brine_function::Module;
use brine_function::prelude::*;

use super::server::{Answer, Server};
use super::{database, script};
use crate::{given, true_or_false};

pub const MODULE: Module = Module {
    name: "mysql_query",
    doc: "SQL to run on MySQL or MariaDB.",
    functions: &[],
    states: &[RUN, RUN_FILE],
};

#[derive(Args)]
pub struct Session {
    /// The database.
    database: String,
    #[arg(flatten)]
    server: Server,
}

#[derive(Args)]
struct Job {
    /// What to call the query in the report.
    name: String,
    #[arg(flatten)]
    session: Session,
    /// A file for the result, or `grain`.
    output: Option<String>,
    /// The grain for the result.
    grain: Option<String>,
    /// The key within that grain.
    key: Option<String>,
    /// Runs even if the file or grain exists.
    #[arg(default = true)]
    overwrite: bool,
    /// Waits for the database to exist, instead of failing.
    #[arg(default = true)]
    check_db_exists: bool,
}

/// Runs a statement. Returns the columns and rows as text, or the number of rows affected; false if it fails.
#[function(lenient)]
pub fn query(
    cx: &Context,
    #[arg(flatten)] session: Session,
    /// The statement.
    query: String,
) -> Reply {
    let report = session.run(cx, &[query]).map(|(answers, time)| report(&answers, time, as_lists));
    report.map_or_else(|problem| true_or_false(Err(problem)), Reply::new)
}

/// Runs the statements of a file in one session. Returns their totals and results; false if one fails.
#[function(lenient)]
pub fn file_query(
    cx: &Context,
    #[arg(flatten)] session: Session,
    /// A path or a URL.
    file_name: String,
) -> Reply {
    let report = read(cx, &file_name, None).and_then(|statements| session.run(cx, &statements)).map(|(answers, time)| {
        let selected = || answers.iter().filter(|answer| !answer.columns.is_empty());
        let mut report = map! {
            "rows returned" => selected().map(|answer| answer.records.len()).sum::<usize>(),
            "columns" => selected().map(|answer| answer.columns.clone()).collect::<List>(),
            "results" => selected().map(as_lists).collect::<List>(),
            "rows affected" => answers.iter().map(|answer| answer.affected).sum::<i64>(),
            "query time" => map! { "raw" => time.as_secs_f64(), "human" => format!("{time:.2?}") },
        };
        report.retain(|_, value| value.is_truthy());
        report
    });
    report.map_or_else(|problem| true_or_false(Err(problem)), Reply::new)
}

/// Runs a statement.
#[state]
fn run(
    cx: &Context,
    #[arg(flatten)] job: Job,
    /// The statement.
    query: String,
) -> Result<Plan> {
    job.plan(cx, vec![query])
}

/// Runs the statements of a file in one session. The result is that of the last that returns rows.
#[state]
fn run_file(
    cx: &Context,
    #[arg(flatten)] job: Job,
    /// A path or a URL.
    query_file: String,
    /// The environment of a `salt://` URL.
    saltenv: Option<String>,
) -> Result<Plan> {
    job.plan(cx, read(cx, &query_file, given(&saltenv))?)
}

fn read(cx: &Context, source: &str, saltenv: Option<&str>) -> Result<Vec<String>> {
    let path = if source.contains("://") {
        let arguments =
            Arguments::new().arg(source).named("saltenv", saltenv.unwrap_or(cx.saltenv()));
        cx.call("cp.cache_file", &arguments)?.as_str().unwrap_or_default().to_owned()
    } else {
        source.to_owned()
    };
    Ok(script::statements(
        &std::fs::read_to_string(path).explain(|| format!("cannot read {source}"))?,
    ))
}

fn as_lists(answer: &Answer) -> Value {
    answer.records.clone().into()
}

fn report(answers: &[Answer], time: Duration, results: fn(&Answer) -> Value) -> Map {
    let mut report = map! { "query time" => map! { "human" => format!("{time:.1?}"), "raw" => format!("{:.5}", time.as_secs_f64()) } };
    report.extend(match answers.iter().rfind(|answer| !answer.columns.is_empty()) {
        Some(answer) => map! { "rows returned" => answer.records.len(), "columns" => answer.columns.clone(), "results" => results(answer) },
        None => map! { "rows affected" => answers.iter().map(|answer| answer.affected).sum::<i64>() },
    });
    report
}

impl Session {
    fn run(&self, cx: &Context, statements: &[String]) -> Result<(Vec<Answer>, Duration)> {
        let mut server = self.server.clone();
        server.connection_db = Some(self.database.clone());
        let start = Instant::now();
        Ok((server.run(cx, statements)?, start.elapsed()))
    }
}

enum Destination {
    Nowhere,
    File(String),
    Grain { name: String, key: Option<String> },
}

impl Job {
    fn plan(self, cx: &Context, statements: Vec<String>) -> Result<Plan> {
        let Self { name, session, .. } = self;
        let destination = match (self.output, self.grain) {
            (None, _) => Destination::Nowhere,
            (Some(path), _) if path != "grain" => Destination::File(path),
            (Some(_), Some(name)) => Destination::Grain { name, key: self.key },
            (Some(_), None) => bail!("`output: grain` needs `grain`"),
        };
        if self.check_db_exists && database::find(cx, &session.server, &session.database)?.is_none()
        {
            return Ok(Plan::Settled(Outcome::new(
                Verdict::Pending,
                format!("There is no database {} yet", session.database),
            )));
        }
        if !self.overwrite && destination.is_filled(cx) {
            return Ok(Plan::unchanged("The result exists, and `overwrite` is off"));
        }
        Ok(Plan::change(format!("Would run {name}"), Map::new(), move |cx, outcome| {
            let (answers, time) = session.run(cx, &statements)?;
            outcome.changes.insert("query", "Executed");
            let summary =
                destination.fill(cx, report(&answers, time, |answer| answer.rows().into()))?;
            outcome.changes.insert("query", summary);
            outcome.say(format!("Ran {name}"));
            Ok(())
        }))
    }
}

impl Destination {
    fn is_filled(&self, cx: &Context) -> bool {
        match self {
            Self::Nowhere => false,
            Self::File(path) => Path::new(path).is_file(),
            Self::Grain { name, key } => cx
                .grains()
                .get(name)
                .is_some_and(|grain| key.as_ref().is_none_or(|key| grain.get(key).is_some())),
        }
    }

    fn fill(&self, cx: &Context, report: Map) -> Result<String> {
        match self {
            Self::Nowhere => Ok("Executed".into()),
            Self::File(path) => {
                let rows: Vec<Map> = report
                    .get("results")
                    .and_then(|rows| rows.parse().ok())
                    .unwrap_or_else(|| vec![report.clone()]);
                let lines: String = rows
                    .iter()
                    .flatten()
                    .map(|(column, value)| format!("{column}:{value}\n"))
                    .collect();
                brine_host::fs::write(path, lines)?;
                Ok(format!("Executed. Output into {path}"))
            }
            Self::Grain { name, key } => {
                let (value, place) = match key {
                    None => (report, name.clone()),
                    Some(key) => {
                        let mut grain = cx
                            .grains()
                            .get(name)
                            .and_then(|grain| grain.as_map().cloned())
                            .unwrap_or_default();
                        grain.insert(key, report);
                        (grain, format!("{name}:{key}"))
                    }
                };
                cx.call("grains.setval", &Arguments::new().arg(name).arg(value))?;
                Ok(format!("Executed. Output into grain: {place}"))
            }
        }
    }
}
