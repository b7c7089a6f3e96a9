//! One scheduled job, checked and typed.

use brine_diagnostic::{Explain, Result, bail, did_you_mean};
use brine_value::{List, Map, OneOrMany, Value, map};
use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::cron::Cron;
use crate::field;
use crate::moment::{Moment, TIME_FORMAT, parse_exactly};

const UNITS: [(&str, i64); 4] = [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86400)];
const FUNCTION_KEYS: [&str; 3] = ["function", "func", "fun"];
/// Beside those and [`Entry::OPTIONS`]. Salt leaves `run` in the file that it saves.
const OTHER_KEYS: [&str; 6] = ["args", "kwargs", "name", "run", "run_explicit", "skip_explicit"];

#[derive(Clone, Debug)]
pub struct Entry {
    pub task: Task,
    pub(crate) timing: Timing,
    pub(crate) enabled: bool,
    pub(crate) maxrunning: Option<usize>,
    pub(crate) run_on_start: Option<bool>,
    pub(crate) splay: Option<(u32, u32)>,
    pub(crate) range: Option<Range>,
    pub(crate) skip_during_range: Option<Range>,
    pub(crate) run_after_skip_range: bool,
    pub(crate) after: Option<Moment>,
    pub(crate) until: Option<Moment>,
    pub(crate) extra_runs: Vec<DateTime>,
    pub(crate) skipped_runs: Vec<DateTime>,
}

/// What to run, and where its result goes.
#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    pub function: String,
    pub args: List,
    pub kwargs: Option<Map>,
    pub reporting: Reporting,
    pub returners: Vec<String>,
    /// `ret_config` and `ret_kwargs`, for the returners.
    pub returner_options: Map,
    metadata: Option<Map>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporting {
    Stored,
    EventOnly,
    Silent,
}

#[derive(Clone, Debug)]
pub(crate) enum Timing {
    Every(SignedDuration),
    Cron(Cron),
    /// Empty for a job that runs only when asked to.
    At(Vec<Moment>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    start: Moment,
    pub end: Moment,
    pub is_inverted: bool,
}

impl Entry {
    /// The keys that have the same name in a schedule and as arguments of `schedule.add`.
    pub const OPTIONS: [&str; 23] = [
        "seconds",
        "minutes",
        "hours",
        "days",
        "return_job",
        "metadata",
        "maxrunning",
        "enabled",
        "jid_include",
        "splay",
        "range",
        "when",
        "once",
        "once_fmt",
        "cron",
        "returner",
        "after",
        "return_config",
        "return_kwargs",
        "until",
        "run_on_start",
        "skip_during_range",
        "run_after_skip_range",
    ];

    /// `whens` gives names to times, for `when`.
    pub fn parse(name: &str, given: &Map, whens: &Map) -> Result<Self> {
        let known = || Self::OPTIONS.into_iter().chain(FUNCTION_KEYS).chain(OTHER_KEYS);
        for key in given.keys().map(Value::to_text) {
            if !key.starts_with('_') && !known().any(|known| known == key) {
                let hint = did_you_mean(&key, known());
                tracing::warn!("The scheduled job `{name}` ignores the unknown key `{key}`{hint}");
            }
        }
        let moment = |key| {
            let moment = field::<Value>(given, key)?.map(|time| Moment::parse(&time));
            moment.transpose().explain(|| format!("`{key}`"))
        };
        let is_counted = field(given, "jid_include")?.unwrap_or(true);
        Ok(Self {
            task: Task::parse(name, given)?,
            timing: Timing::parse(given, whens)?,
            enabled: field(given, "enabled")?.unwrap_or(true),
            maxrunning: is_counted.then_some(field(given, "maxrunning")?.unwrap_or(1).max(1)),
            run_on_start: field(given, "run_on_start")?,
            splay: splay(given)?,
            range: Range::parse(given, "range")?,
            skip_during_range: Range::parse(given, "skip_during_range")?,
            run_after_skip_range: field(given, "run_after_skip_range")?.unwrap_or(false),
            after: moment("after")?,
            until: moment("until")?,
            extra_runs: explicit_times(given, "run_explicit")?,
            skipped_runs: explicit_times(given, "skip_explicit")?,
        })
    }
}

impl Task {
    fn parse(name: &str, given: &Map) -> Result<Self> {
        let key = FUNCTION_KEYS.into_iter().find(|key| given.contains_key(*key));
        let renamed = [("return_config", "ret_config"), ("return_kwargs", "ret_kwargs")];
        Ok(Self {
            name: name.into(),
            function: field(given, key.unwrap_or("function"))?
                .explain(|| "it has no `function`")?,
            args: field::<OneOrMany<Value>>(given, "args")?.unwrap_or_default().0.into(),
            kwargs: field(given, "kwargs")?,
            reporting: match given.get("return_job") {
                Some(how) if how == "nocache" => Reporting::EventOnly,
                _ if field(given, "return_job")? == Some(false) => Reporting::Silent,
                _ => Reporting::Stored,
            },
            returners: field::<OneOrMany<String>>(given, "returner")?.unwrap_or_default().0,
            returner_options: renamed
                .into_iter()
                .filter_map(|(key, new_key)| Some((new_key, given.get(key)?)))
                .collect(),
            metadata: field(given, "metadata")?,
        })
    }

    /// What its return says about it.
    pub fn details(&self, now: &ZonedDateTime) -> Map {
        let mut arguments = self.args.clone();
        arguments.extend(self.kwargs.clone());
        let mut details =
            map! { "fun" => &self.function, "fun_args" => arguments, "schedule" => &self.name };
        if let Some(mut metadata) = self.metadata.clone() {
            metadata.extend(map! {
                "_TOS" => now.strftime("%z").to_string(),
                "_TS" => now.strftime("%a %b %e %H:%M:%S %Y").to_string(),
                // Salt ends this with the month, not the minute.
                "_TT" => now.timestamp().strftime("%Y %B %d %a %H %m").to_string(),
            });
            details.insert("metadata", metadata);
        }
        details
    }
}

impl Timing {
    fn parse(given: &Map, whens: &Map) -> Result<Self> {
        let has = |key: &&str| given.get(*key).is_some_and(|value| !value.is_null());
        let unit = UNITS.into_iter().map(|(unit, _)| unit).find(has);
        let kinds: Vec<_> = unit.into_iter().chain(["when", "cron", "once"]).filter(has).collect();
        Ok(match kinds[..] {
            [] => Self::At(Vec::new()),
            [one, other, ..] => bail!("`{one}` and `{other}` cannot be used together"),
            ["when"] => {
                let times = field::<OneOrMany<Value>>(given, "when")?.unwrap_or_default();
                let times = times.iter().map(|time| Moment::parse(whens.get(time).unwrap_or(time)));
                Self::At(times.collect::<Result<_>>().explain(|| "`when`")?)
            }
            ["cron"] => {
                let text: String = field(given, "cron")?.unwrap_or_default();
                Self::Cron(Cron::parse(&text).explain(|| format!("the cron expression `{text}`"))?)
            }
            ["once"] => Self::At(vec![Moment::exactly(formatted(given, "once", "once_fmt")?)]),
            [_] => {
                let part = |(unit, length): (&str, i64)| {
                    Ok(i64::from(field::<u32>(given, unit)?.unwrap_or(0)) * length)
                };
                let seconds: i64 = UNITS.into_iter().map(part).sum::<Result<_>>()?;
                Self::Every(SignedDuration::from_secs(seconds.max(1)))
            }
        })
    }

    pub(crate) fn next_after(&self, now: &ZonedDateTime) -> Option<Timestamp> {
        let next = |after: &DateTime| match self {
            Self::Every(_) => None,
            Self::Cron(cron) => cron.next_after(*after),
            Self::At(moments) => moments.iter().filter_map(|one| one.next_after(*after)).min(),
        };
        if let Self::Every(interval) = self {
            return now.timestamp().checked_add(*interval).ok();
        }
        // When the clocks go back, a later local time can be an earlier instant.
        std::iter::successors(next(&now.datetime()), next)
            .filter_map(|local| instant(local, now))
            .find(|instant| *instant > now.timestamp())
    }
}

/// A local time in the zone of `now`.
pub(crate) fn instant(local: DateTime, now: &ZonedDateTime) -> Option<Timestamp> {
    now.time_zone().to_timestamp(local).ok()
}

impl Range {
    pub(crate) fn parse(given: &Map, key: &str) -> Result<Option<Self>> {
        let read = |range: Map| -> Result<Self> {
            let end = |end| Moment::parse(range.get(end).explain(|| format!("it has no `{end}`"))?);
            let (start, end) = (end("start")?, end("end")?);
            if start.fixed().zip(end.fixed()).is_some_and(|(start, end)| end <= start) {
                bail!("its end must be after its start");
            }
            Ok(Self { start, end, is_inverted: field(&range, "invert")?.unwrap_or(false) })
        };
        let range = field::<Map>(given, key)?.filter(|range| !range.is_empty());
        range.map(read).transpose().explain(|| format!("`{key}`"))
    }

    /// One that recurs may run over midnight, or over the end of the week.
    pub(crate) fn includes(&self, now: DateTime) -> bool {
        let (start, end) = (self.start.as_of(now.date()), self.end.as_of(now.date()));
        let recurs = self.start.fixed().is_none() && self.end.fixed().is_none();
        let is_within = if recurs && end < start {
            start <= now || now <= end
        } else {
            (start..=end).contains(&now)
        };
        is_within != self.is_inverted
    }
}

/// The fewest and the most seconds.
pub(crate) fn splay(given: &Map) -> Result<Option<(u32, u32)>> {
    let Some(Value::Map(ends)) = given.get("splay") else {
        let is_on = given.get("splay").is_some_and(Value::is_truthy);
        return Ok(if is_on {
            field::<u32>(given, "splay")?.map(|most| (most.min(1), most))
        } else {
            None
        });
    };
    match (field(ends, "start")?, field(ends, "end")?) {
        (Some(start), Some(end)) if start <= end => Ok(Some((start, end))),
        _ => bail!("`splay` needs a `start`, and an `end` that is no smaller"),
    }
}

fn explicit_times(given: &Map, key: &str) -> Result<Vec<DateTime>> {
    let times = field::<Vec<Map>>(given, key)?.unwrap_or_default();
    times.iter().map(|time| formatted(time, "time", "time_fmt")).collect()
}

fn formatted(given: &Map, key: &str, format_key: &str) -> Result<DateTime> {
    let format: Option<String> = field(given, format_key)?;
    let text: String = field(given, key)?.unwrap_or_default();
    parse_exactly(&text, format.as_deref().unwrap_or(TIME_FORMAT)).explain(|| format!("`{key}`"))
}
