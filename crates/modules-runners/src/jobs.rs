//! Reading the job store.

use brine_client::Client;
use brine_formats::{date, glob};
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::{FleetJob, FleetTarget};
use brine_names::Jid;
use brine_store::Store;
use jiff::civil::DateTime;

pub const MODULE: Module = Module {
    name: "jobs",
    doc: "Jobs that are running, and those that have run.",
    functions: &[
        ACTIVE,
        EXIT_SUCCESS,
        LAST_RUN,
        LIST_JOB,
        LIST_JOBS,
        LIST_JOBS_FILTER,
        LOOKUP_JID,
        PRINT_JOB,
    ],
    states: &[],
};

/// How `StartTime` is written.
const TIME_LAYOUTS: [&str; 4] =
    ["%Y, %b %d %H:%M:%S%.f", "%Y, %b %d %H:%M:%S", "%Y, %b %d %H:%M", "%Y, %b %d"];

/// Asks the minions which jobs they are running.
#[function(unsupported = "display_progress")]
pub fn active(cx: &Context) -> Result<Map> {
    let question =
        FleetJob::new(FleetTarget::new("*", "glob"), "saltutil.running", Arguments::new());
    let (answers, store) = (crate::fleet(cx)?.gather(&question)?.returns, store(cx)?);
    let mut jobs = Map::new();
    for (minion, answer) in &answers {
        for load in answer.value.as_list().into_iter().flatten().filter_map(Value::as_map) {
            let Some(Ok(jid)) = load.get("jid").map(Value::parse::<Jid>) else { continue };
            let job = jobs.child(&jid);
            if job.is_empty() {
                let returned: List =
                    store.returns(&jid)?.into_iter().map(|each| each.minion).collect();
                *job = described(&jid, load);
                job.extend(map! { "Running" => List::new(), "Returned" => returned });
            }
            if let Some(running) = job.get_mut("Running").and_then(Value::as_list_mut) {
                running.push(map! { minion => load.get("pid") });
            }
        }
    }
    Ok(jobs)
}

/// Returns what each minion returned for a job.
#[function(unsupported = "ext_source display_progress")]
pub fn lookup_jid(
    cx: &Context,
    /// The job's id.
    jid: Jid,
    /// Whether to include the minions that have returned.
    #[arg(keyword, default = true)]
    returned: bool,
    /// Whether to include those that have not.
    #[arg(keyword)]
    missing: bool,
) -> Result<Value> {
    let store = store(cx)?;
    let returns = store.returns(&jid)?;
    let mut found: Map = returns
        .iter()
        .filter(|_| returned)
        .map(|each| (&each.minion, each.load.get("return")))
        .collect();
    if missing {
        let expected = store.job(&jid)?.map(|job| job.expected).unwrap_or_default();
        let absent = expected
            .iter()
            .filter(|id| returns.binary_search_by_key(id, |each| &each.minion).is_err());
        found.extend(absent.map(|id| (id, "Minion did not return")));
    }
    Ok(shown_by(returns.first().and_then(|first| first.load.get_str("out")), found))
}

/// Returns a job with its target, arguments and returns.
#[function(unsupported = "ext_source display_progress")]
pub fn list_job(
    cx: &Context,
    /// The job's id.
    jid: Jid,
) -> Result<Map> {
    let mut job = map! { "jid" => &jid };
    job.extend(in_full(&store(cx)?, &jid)?);
    Ok(job)
}

/// Returns the same as `list_job`, under the job's id.
#[function(unsupported = "ext_source")]
pub fn print_job(
    cx: &Context,
    /// The job's id.
    jid: Jid,
) -> Result<Map> {
    Ok(map! { &jid => in_full(&store(cx)?, &jid)? })
}

/// Tells, for each minion of a job, whether it returned something true and did not fail.
#[function(unsupported = "ext_source")]
pub fn exit_success(
    cx: &Context,
    /// The job's id.
    jid: Jid,
) -> Result<Map> {
    let store = store(cx)?;
    let expected = store.job(&jid)?.map(|job| job.expected).unwrap_or_default();
    let mut verdicts: Map = expected.iter().map(|id| (id, false)).collect();
    for each in store.returns(&jid)? {
        let failed = each.load.get("retcode").and_then(Value::as_i64).is_some_and(|code| code != 0);
        verdicts
            .insert(each.minion, !failed && each.load.get("return").is_some_and(Value::is_truthy));
    }
    Ok(verdicts)
}

#[derive(Args, Default)]
pub struct Search {
    /// Metadata, of which any one entry must be the job's.
    #[arg(keyword, default)]
    search_metadata: Map,
    /// Globs for the function.
    #[arg(keyword)]
    search_function: OneOrMany<String>,
    /// Globs for the target as it was written.
    #[arg(keyword)]
    search_target: OneOrMany<String>,
    /// The earliest start, in UTC.
    #[arg(keyword)]
    start_time: Option<Value>,
    /// The latest start, in UTC.
    #[arg(keyword)]
    end_time: Option<Value>,
}

/// Returns the stored jobs that fit every given condition, by id.
#[function(unsupported = "ext_source display_progress")]
pub fn list_jobs(
    cx: &Context,
    /// The outputter to ask for.
    #[arg(keyword)]
    outputter: Option<String>,
    #[arg(flatten)] search: Search,
) -> Result<Value> {
    Ok(shown_by(outputter.as_deref(), search.run(&store(cx)?)?.into_iter().collect::<Map>()))
}

/// Returns the latest jobs, oldest first.
#[function(unsupported = "ext_source display_progress")]
pub fn list_jobs_filter(
    cx: &Context,
    /// How many.
    count: usize,
    /// Whether to leave out the `saltutil.find_job` questions.
    #[arg(default = true)]
    filter_find_job: bool,
    /// The outputter to ask for.
    #[arg(keyword)]
    outputter: Option<String>,
) -> Result<Value> {
    let mut jobs = store(cx)?.jobs()?;
    jobs.retain(|(_, load)| !filter_find_job || load.get_str("fun") != Some("saltutil.find_job"));
    let latest = jobs.iter().skip(jobs.len().saturating_sub(count)).map(|(jid, load)| {
        let mut job = described(jid, load);
        job.insert("JID", jid);
        job
    });
    Ok(shown_by(outputter.as_deref(), latest.collect::<List>()))
}

/// Returns the latest job that fits every given condition, as `print_job` does, or false.
#[function(unsupported = "ext_source outputter display_progress")]
pub fn last_run(
    cx: &Context,
    /// Metadata, of which any one entry must be the job's.
    #[arg(keyword, default)]
    metadata: Map,
    /// Globs for the function.
    #[arg(keyword, name = "function")]
    functions: OneOrMany<String>,
    /// Globs for the target as it was written.
    #[arg(keyword)]
    target: OneOrMany<String>,
) -> Result<Value> {
    let search = Search {
        search_metadata: metadata,
        search_function: functions,
        search_target: target,
        ..Search::default()
    };
    match search.run(&store(cx)?)?.pop() {
        Some((jid, _)) => print_job(cx, jid).map(Value::from),
        None => Ok(false.into()),
    }
}

impl Search {
    fn run(&self, store: &Store) -> Result<Vec<(Jid, Map)>> {
        let bound = |name: &str, given: &Option<Value>| {
            given
                .as_ref()
                .filter(|time| time.is_truthy())
                .map(time)
                .transpose()
                .explain(|| format!("argument `{name}`"))
        };
        let (earliest, latest) =
            (bound("start_time", &self.start_time)?, bound("end_time", &self.end_time)?);
        let fits = |(jid, job): &(Jid, Map)| {
            let started = || time(&jid.start_time().into()).ok();
            let has = |(key, wanted)| {
                job.get("Metadata").and_then(|metadata| metadata.get(key)) == Some(wanted)
            };
            (self.search_metadata.is_empty() || self.search_metadata.iter().any(has))
                && any_fits(&self.search_function, job.get("Function"))
                && any_fits(&self.search_target, job.get("Target"))
                && earliest
                    .is_none_or(|earliest| started().is_some_and(|started| started >= earliest))
                && latest.is_none_or(|latest| started().is_some_and(|started| started <= latest))
        };
        Ok(store
            .jobs()?
            .iter()
            .map(|(jid, load)| (jid.clone(), described(jid, load)))
            .filter(fits)
            .collect())
    }
}

/// With no globs, anything fits. Each may be several, with commas between.
fn any_fits(globs: &[String], names: Option<&Value>) -> bool {
    let names = names.and_then(|names| names.parse::<OneOrMany<String>>().ok()).unwrap_or_default();
    let mut each = globs.iter().flat_map(|globs| globs.split(',')).map(str::trim);
    globs.is_empty() || each.any(|pattern| names.iter().any(|name| glob::matches(pattern, name)))
}

fn time(value: &Value) -> Result<DateTime> {
    let text = value.to_text();
    TIME_LAYOUTS
        .iter()
        .find_map(|layout| DateTime::strptime(layout, &*text).ok())
        .map_or_else(|| date::parse(value), Ok)
}

fn store(cx: &Context) -> Result<Store> {
    Client::of(cx)?.store()
}

fn in_full(store: &Store, jid: &Jid) -> Result<Map> {
    let mut full = match store.job(jid)? {
        Some(job) => {
            let mut full = described(jid, &job.load);
            full.insert("Minions", job.expected);
            full
        }
        None => {
            map! { "Error" => "No job with this id is stored", "StartTime" => jid.start_time() }
        }
    };
    let result = |load: &Map| {
        ["return", "retcode", "success", "out"]
            .iter()
            .filter_map(|key| Some((key, load.get(*key)?)))
            .collect::<Map>()
    };
    full.insert(
        "Result",
        store.returns(jid)?.iter().map(|each| (&each.minion, result(&each.load))).collect::<Map>(),
    );
    Ok(full)
}

fn described(jid: &Jid, load: &Map) -> Map {
    let field = |name: &str, otherwise: Value| load.get(name).cloned().unwrap_or(otherwise);
    let mut job = map! {
        "Function" => field("fun", "unknown-function".into()),
        "Arguments" => field("arg", List::new().into()),
        "Target" => field("tgt", "unknown-target".into()),
        "Target-type" => field("tgt_type", "list".into()),
        "User" => field("user", "root".into()),
    };
    let arguments = load.get("arg").and_then(Value::as_list).into_iter().flatten();
    let mut named = arguments.filter(|argument| argument.get("__kwarg__").is_some());
    let metadata = load.get("metadata").or_else(|| named.find_map(|named| named.get("metadata")));
    job.extend(metadata.map(|metadata| ("Metadata", metadata)));
    job.insert("StartTime", jid.start_time());
    job
}

fn shown_by(outputter: Option<&str>, data: impl Into<Value>) -> Value {
    match outputter {
        Some(outputter) => map! { "outputter" => outputter, "data" => data.into() }.into(),
        None => data.into(),
    }
}
