//! Keeps each job's next run, and says which jobs are due.

use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_value::{Map, Value, map};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::entry::{self, Entry, Range, Task, Timing, instant};
use crate::{TIME_FORMAT, field};

/// The keys of a schedule that are not jobs, and apply to them all.
pub const SETTINGS: [&str; 4] = ["enabled", "skip_during_range", "skip_function", "splay"];
/// Changing only these leaves a job's timer running.
const ADJUSTMENTS: [&str; 3] = ["enabled", "run_explicit", "skip_explicit"];
/// A sleeper notices neither a suspension nor a step of the clock, so it looks this often.
const LONGEST_SLEEP: Duration = Duration::from_mins(1);
/// A job for a set time that is missed by more than this is left out.
const GRACE: SignedDuration = SignedDuration::from_mins(2);

#[derive(Default)]
pub struct Scheduler {
    source: (Map, Map),
    shared: Shared,
    timers: Vec<Timer>,
    /// Why jobs were refused, by name.
    problems: Map,
}

#[derive(Default)]
struct Shared {
    is_disabled: bool,
    skip_during_range: Option<Range>,
    skip_function: Option<String>,
    splay: Option<(u32, u32)>,
}

struct Timer {
    definition: Map,
    entry: Entry,
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    /// `None` until the first look.
    last_look: Option<Timestamp>,
    next: Option<Run>,
    /// The run that makes up for those in `skip_during_range`.
    catch_up: Option<Timestamp>,
    last_run: Option<Timestamp>,
    last_skip: Option<(Skip, Timestamp)>,
}

#[derive(Clone, Copy)]
struct Run {
    planned: Timestamp,
    splayed: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Skip {
    Disabled,
    TooEarly,
    TooLate,
    OutOfRange,
    InSkipRange,
    Explicit,
    MaxRunning,
}

impl Scheduler {
    /// Takes the schedule as it is now, and tells what is newly wrong with it. The other jobs go on.
    pub fn update(&mut self, schedule: &Map, whens: &Map) -> Vec<String> {
        if (schedule, whens) == (&self.source.0, &self.source.1) {
            return Vec::new();
        }
        let has_same_whens = *whens == self.source.1;
        self.source = (schedule.clone(), whens.clone());
        let known_problems = std::mem::take(&mut self.problems);
        self.shared = Shared::parse(schedule).unwrap_or_else(|problem| {
            self.problems.insert("", format!("No scheduled job runs: {problem}"));
            Shared { is_disabled: true, ..Shared::default() }
        });
        let mut earlier = std::mem::take(&mut self.timers);
        for (name, given) in schedule {
            let name = name.to_text();
            if SETTINGS.contains(&&*name) {
                continue;
            }
            match Timer::new(&name, given, whens) {
                Ok(mut timer) => {
                    let is_same = |old: &&mut Timer| {
                        old.entry.task.name == name
                            && old.definition == timer.definition
                            && (has_same_whens || !old.definition.contains_key("when"))
                    };
                    if let Some(old) = earlier.iter_mut().find(is_same) {
                        timer.progress = std::mem::take(&mut old.progress);
                    }
                    self.timers.push(timer);
                }
                Err(problem) => {
                    let problem = format!("The scheduled job `{name}` does not run: {problem}");
                    self.problems.insert(&*name, problem);
                }
            }
        }
        let is_new =
            |(name, problem): &(&Value, &Value)| known_problems.get(*name) != Some(problem);
        self.problems.iter().filter(is_new).map(|(_, problem)| problem.to_string()).collect()
    }

    /// The jobs to start now. `running` counts the copies of a job that are still going.
    pub fn due(&mut self, now: &ZonedDateTime, running: impl Fn(&str) -> usize) -> Vec<Task> {
        let shared = &self.shared;
        self.timers.iter_mut().filter_map(|timer| timer.poll(shared, now, &running)).collect()
    }

    /// How soon to ask again. `None` if nothing will ever be due.
    pub fn sleep(&self, now: &ZonedDateTime) -> Option<Duration> {
        let wakings = self.timers.iter().flat_map(|timer| {
            let progress = &timer.progress;
            [progress.next.map(|run| run.splayed), timer.extra_runs(now).min()]
        });
        let wait = now.timestamp().duration_until(wakings.flatten().min()?);
        Some(Duration::try_from(wait).unwrap_or_default().min(LONGEST_SLEEP))
    }

    /// How long a run that starts now stands for those of other machines with the same schedule.
    pub fn turn_length(&self, name: &str, now: &ZonedDateTime) -> Duration {
        let timer = self.timers.iter().find(|timer| timer.entry.task.name == name);
        let until = |instant| {
            Duration::try_from(now.timestamp().duration_until(instant)).unwrap_or_default()
        };
        match timer.and_then(|timer| Some((&timer.entry.timing, timer.progress.next?))) {
            // Each machine counts an interval from its own start, so one keeps the job for as long as it lives.
            Some((Timing::Every(_), next)) => until(next.splayed) + Duration::from_secs(2),
            // The next set time is open to all, even if their clocks differ a little.
            Some((_, next)) => {
                until(next.planned) - (until(next.planned) / 4).min(Duration::from_secs(30))
            }
            None => Duration::from_hours(24),
        }
    }

    /// A job to start out of turn, if `maxrunning` allows.
    pub fn demand(&self, name: &str, running: usize) -> Result<Task> {
        let timer = self.timers.iter().find(|timer| timer.entry.task.name == name);
        let entry = &timer
            .explain(|| self.problems.get_str(name).unwrap_or("there is no such job").to_owned())?
            .entry;
        let has_room = entry.maxrunning.is_none_or(|most| running < most);
        has_room.then(|| entry.task.clone()).explain(|| "as many copies run as `maxrunning` allows")
    }

    /// What is known of each job beyond its definition, under Salt's names.
    pub fn status(&self, now: &ZonedDateTime) -> Map {
        let shown = |instant: Timestamp| {
            instant.to_zoned_datetime(now.time_zone().clone()).strftime(TIME_FORMAT).to_string()
        };
        let describe = |Timer { entry, progress, .. }: &Timer| {
            let is_splayed = |run: &Run| run.splayed != run.planned;
            let mut status = map! {
                "_next_fire_time" => progress.next.map(|run| shown(run.planned)),
                "_splay" => progress.next.filter(is_splayed).map(|run| shown(run.splayed)),
            };
            if let Timing::Every(interval) = entry.timing {
                status.insert("_seconds", interval.as_secs());
            }
            status.extend(progress.last_run.map(|instant| ("_last_run", shown(instant))));
            if let Some((skip, instant)) = progress.last_skip {
                status.extend(map! {
                    "_skipped" => true,
                    "_skip_reason" => skip.name(),
                    "_skipped_time" => shown(instant),
                });
            }
            (entry.task.name.clone(), status)
        };
        let mut status: Map = self.timers.iter().map(describe).collect();
        status.extend(self.problems.iter().map(|(name, why)| (name, map! { "_error" => why })));
        status
    }
}

impl Shared {
    fn parse(schedule: &Map) -> Result<Self> {
        Ok(Self {
            is_disabled: field(schedule, "enabled")? == Some(false),
            skip_during_range: Range::parse(schedule, "skip_during_range")?,
            skip_function: field(schedule, "skip_function")?,
            splay: entry::splay(schedule)?,
        })
    }
}

impl Timer {
    fn new(name: &str, given: &Value, whens: &Map) -> Result<Self> {
        let mut definition: Map = given.parse()?;
        let entry = Entry::parse(name, &definition, whens)?;
        definition.retain(|key, _| !ADJUSTMENTS.contains(&&*key.to_text()));
        Ok(Self { definition, entry, progress: Progress::default() })
    }

    fn poll(
        &mut self,
        shared: &Shared,
        now: &ZonedDateTime,
        running: &dyn Fn(&str) -> usize,
    ) -> Option<Task> {
        let instant = now.timestamp();
        let is_extra = self.extra_runs(now).any(|extra| extra <= instant);
        self.progress.catch_up.take_if(|catch_up| *catch_up <= instant);
        let last_look = self.progress.last_look.replace(instant);
        let reached = self.progress.next.filter(|run| run.splayed <= instant);
        let is_interval = matches!(self.entry.timing, Timing::Every(_));
        // After the clock steps back, only an interval starts afresh: a set time must not come twice.
        if reached.is_some() || last_look.is_none_or(|last| is_interval && instant < last) {
            self.plan(shared, now);
        }
        let is_start = last_look.is_none() && self.entry.run_on_start.unwrap_or(is_interval);
        let is_missed = |run: &Run| {
            matches!(self.entry.timing, Timing::At(_))
                && instant.duration_since(run.splayed) > GRACE
        };
        let reached = reached.filter(|run| !is_missed(run));
        if reached.is_none() && !is_start && !is_extra {
            return None;
        }

        let mut task = self.entry.task.clone();
        let mut skip = if shared.is_disabled || !self.entry.enabled {
            Some(Skip::Disabled)
        } else if is_start && self.entry.run_on_start.is_some() {
            None
        } else {
            self.limit(shared, now, reached)
        };
        if let Some(stand_in) = &shared.skip_function
            && matches!(skip, Some(Skip::OutOfRange | Skip::InSkipRange | Skip::Explicit))
        {
            (task.function, skip) = (stand_in.clone(), None);
        }
        let is_full = || self.entry.maxrunning.is_some_and(|most| running(&task.name) >= most);
        let skip = skip.or_else(|| is_full().then_some(Skip::MaxRunning));
        self.progress.last_skip = skip.map(|skip| (skip, instant));
        if let Some(skip) = skip {
            tracing::info!("The scheduled job `{}` is skipped: {}", task.name, skip.name());
            return None;
        }
        self.progress.last_run = Some(instant);
        Some(task)
    }

    fn plan(&mut self, shared: &Shared, now: &ZonedDateTime) {
        let splay = self.entry.splay.or(shared.splay);
        let delay = splay.map_or(0, |(least, most)| fastrand::u32(least..=most));
        self.progress.next = self.entry.timing.next_after(now).and_then(|planned| {
            let splayed = planned.checked_add(SignedDuration::from_secs(delay.into())).ok()?;
            Some(Run { planned, splayed })
        });
    }

    /// The runs outside the job's own timing that were still to come at the last look.
    fn extra_runs(&self, now: &ZonedDateTime) -> impl Iterator<Item = Timestamp> {
        let asked = self.entry.extra_runs.iter().filter_map(|local| instant(*local, now));
        let is_ahead =
            |extra: &Timestamp| self.progress.last_look.is_some_and(|last| last < *extra);
        asked.chain(self.progress.catch_up).filter(is_ahead)
    }

    fn limit(&mut self, shared: &Shared, now: &ZonedDateTime, run: Option<Run>) -> Option<Skip> {
        let (entry, local, today) = (&self.entry, now.datetime(), now.date());
        let is_named = |run: Run| {
            let skipped = entry.skipped_runs.iter().filter_map(|local| instant(*local, now));
            skipped.map(Timestamp::as_second).any(|second| second == run.planned.as_second())
        };
        let skip_range = entry.skip_during_range.or(shared.skip_during_range);
        if entry.after.is_some_and(|after| local <= after.as_of(today)) {
            Some(Skip::TooEarly)
        } else if entry.until.is_some_and(|until| until.as_of(today) <= local) {
            Some(Skip::TooLate)
        } else if let Some(range) = entry.range.filter(|range| !range.includes(local)) {
            Some(if range.is_inverted { Skip::InSkipRange } else { Skip::OutOfRange })
        } else if let Some(range) = skip_range.filter(|range| range.includes(local)) {
            let end = range.end.next_after(local).filter(|_| entry.run_after_skip_range);
            let just_after =
                |end| instant(end, now)?.checked_add(SignedDuration::from_secs(1)).ok();
            self.progress.catch_up = end.and_then(just_after);
            Some(Skip::InSkipRange)
        } else {
            run.is_some_and(is_named).then_some(Skip::Explicit)
        }
    }
}

impl Skip {
    fn name(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::TooEarly => "after_not_passed",
            Self::TooLate => "until_passed",
            Self::OutOfRange => "not_in_range",
            Self::InSkipRange => "in_skip_range",
            Self::Explicit => "skip_explicit",
            Self::MaxRunning => "maxrunning",
        }
    }
}
