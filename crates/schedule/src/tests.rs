use brine_formats::yaml;
use brine_value::Map;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, ZonedDateTime};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::Scheduler;
use crate::cron::Cron;

/// A Friday.
const START: &str = "2027-01-01T12:00:00";

fn start() -> DateTime {
    START.parse().unwrap()
}

fn loaded(jobs: &str) -> (Scheduler, Vec<String>) {
    let mut scheduler = Scheduler::default();
    let problems = scheduler.update(&yaml::load(jobs).unwrap().parse().unwrap(), &Map::new());
    (scheduler, problems)
}

/// Sleeps as a daemon would, for up to ten days, and gives the first runs.
fn runs_from(mut now: ZonedDateTime, options: &str) -> String {
    let (mut scheduler, problems) = loaded(&format!("job: {{function: f, {options}}}"));
    assert!(problems.is_empty(), "{problems:?}");
    let (mut runs, end) = (Vec::new(), now.timestamp().as_second() + 10 * 86400);
    while runs.len() < 3 && now.timestamp().as_second() < end {
        runs.extend(
            scheduler.due(&now, |_| 0).iter().map(|_| now.strftime("%a %H:%M:%S").to_string()),
        );
        let Some(sleep) = scheduler.sleep(&now) else { break };
        now = now.checked_add(sleep).unwrap();
    }
    runs.join(", ")
}

fn utc() -> ZonedDateTime {
    start().to_zoned_datetime(TimeZone::UTC).unwrap()
}

#[test]
fn jobs_run_when_their_options_say() {
    let skipping = "hours: 5, skip_during_range: {start: 4pm, end: '6:00am'}";
    let explicit = "skip_explicit: [{time: '2027-01-01T13:00:00'}], run_explicit: [{time: '2027-01-01T13:30:00'}]";
    for (options, expected) in [
        ("minutes: 1, seconds: 5", "Fri 12:00:00, Fri 12:01:05, Fri 12:02:10"),
        ("days: 1, run_on_start: false", "Sat 12:00:00, Sun 12:00:00, Mon 12:00:00"),
        ("hours: 1, splay: {start: 7, end: 7}", "Fri 12:00:00, Fri 13:00:07, Fri 14:00:14"),
        ("cron: '30 4 * * mon-tue'", "Mon 04:30:00, Tue 04:30:00, Mon 04:30:00"),
        ("cron: '@daily', run_on_start: true", "Fri 12:00:00, Sat 00:00:00, Sun 00:00:00"),
        ("when: ['Monday 5:00pm', 'sat 12 am']", "Sat 00:00:00, Mon 17:00:00, Sat 00:00:00"),
        (
            "when: ['Jan 3rd, 2027 at 09:15', '1/2/2027', '2020-01-01']",
            "Sat 00:00:00, Sun 09:15:00",
        ),
        ("once: '02.01.2027 08:00', once_fmt: '%d.%m.%Y %H:%M'", "Sat 08:00:00"),
        ("once: '2026-01-01T00:00:00'", ""),
        (
            "hours: 1, after: '2027-01-02 1:30am', until: '2027-01-02 3:30am'",
            "Sat 02:00:00, Sat 03:00:00",
        ),
        (
            "hours: 1, range: {start: 8am, end: '9:30am'}",
            "Sat 08:00:00, Sat 09:00:00, Sun 08:00:00",
        ),
        (
            "hours: 1, range: {start: 1am, end: '11:30pm', invert: true}",
            "Sat 00:00:00, Sun 00:00:00, Mon 00:00:00",
        ),
        (skipping, "Fri 12:00:00, Sat 08:00:00, Sat 13:00:00"),
        (
            &format!("{skipping}, run_after_skip_range: true"),
            "Fri 12:00:00, Sat 06:00:01, Sat 08:00:00",
        ),
        (&format!("hours: 1, {explicit}"), "Fri 12:00:00, Fri 13:30:00, Fri 14:00:00"),
        ("hours: 1, enabled: false", ""),
    ] {
        assert_eq!(runs_from(utc(), options), expected, "{options}");
    }
}

#[test]
fn a_daily_job_runs_once_on_the_nights_when_the_clocks_change() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let from =
        |day: &str| day.parse::<DateTime>().unwrap().to_zoned_datetime(zone.clone()).unwrap();
    let nightly = "cron: '30 2 * * *'";
    assert_eq!(runs_from(from("2027-03-27"), nightly), "Sat 02:30:00, Sun 03:30:00, Mon 02:30:00");
    assert_eq!(runs_from(from("2027-10-30"), nightly), "Sat 02:30:00, Sun 02:30:00, Mon 02:30:00");
}

#[test]
fn a_bad_job_is_reported_and_the_others_run() {
    for bad in ["cron: '61 * * * *'", "when: teatime", "seconds: 1, when: 5pm", "splay: {start: 2}"]
    {
        let (mut scheduler, problems) =
            loaded(&format!("a: {{fun: f, {bad}}}\nb: {{fun: g, days: 1}}"));
        assert!(problems.len() == 1 && problems[0].contains("`a`"), "{problems:?}");
        assert_eq!(scheduler.due(&utc(), |_| 0).len(), 1);
    }
}

#[test]
fn maxrunning_holds_a_job_back() {
    let started =
        |running| loaded("a: {fun: f, days: 1, maxrunning: 2}").0.due(&utc(), |_| running).len();
    assert_eq!((started(1), started(2)), (1, 0));
}

#[test]
fn cron_knows_special_days_and_further_fields() {
    for (expression, expected) in [
        ("0 0 L 2 *", Some("2027-02-28T00:00:00")),
        ("0 0 29 feb ?", Some("2028-02-29T00:00:00")),
        ("0 0 * * tue#2", Some("2027-01-12T00:00:00")),
        ("0 0 * * L5", Some("2027-01-29T00:00:00")),
        ("0 0 20 * 7", Some("2027-01-03T00:00:00")),
        ("0 22-2/2 * * sat-mon", Some("2027-01-02T00:00:00")),
        ("* * * * * */20", Some("2027-01-01T12:00:20")),
        ("0 0 1 1 * 0 2080", Some("2080-01-01T00:00:00")),
        ("0 0 30 2 *", None),
    ] {
        let next = Cron::parse(expression).unwrap().next_after(start());
        assert_eq!(next.map(|next| next.to_string()).as_deref(), expected, "{expression}");
    }
}

/// A field's text, and the numbers that it stands for.
fn cron_field(first: i8, last: i8) -> impl Strategy<Value = (String, Vec<i8>)> {
    let part = (first..=last, first..=last, 1..9_usize).prop_map(|(one, other, step)| {
        let (from, to) = (one.min(other), one.max(other));
        (format!("{from}-{to}/{step}"), (from..=to).step_by(step).collect::<Vec<_>>())
    });
    prop::collection::vec(part, 1..4).prop_map(|parts| {
        let (texts, numbers): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        (texts.join(","), numbers.concat())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn cron_finds_the_minute_that_counting_finds(
        minutes in cron_field(0, 59),
        hours in cron_field(0, 23),
        days in cron_field(1, 31),
        weekdays in cron_field(0, 6),
        offset in 0..2_000_000_i64,
    ) {
        let later = |moment: DateTime, minutes| moment.checked_add(SignedDuration::from_mins(minutes)).ok();
        let now = later(start(), offset).unwrap();
        let counted = std::iter::successors(later(now, 1), |moment| later(*moment, 1)).find(|moment| {
            minutes.1.contains(&moment.minute())
                && hours.1.contains(&moment.hour())
                && (days.1.contains(&moment.day()) || weekdays.1.contains(&moment.weekday().to_sunday_zero_offset()))
        });
        let cron = Cron::parse(&format!("{} {} {} * {}", minutes.0, hours.0, days.0, weekdays.0)).unwrap();
        prop_assert_eq!(cron.next_after(now), counted);
    }

    #[test]
    fn any_cron_text_is_refused_or_moves_forward(fields in prop::collection::vec("\\*|[1-6]|[-0-9*/,#l?é]{1,4}", 4..9)) {
        let next = Cron::parse(&fields.join(" ")).ok().and_then(|cron| cron.next_after(start()));
        prop_assert!(next.is_none_or(|next| next > start()));
    }

    #[test]
    fn any_time_is_refused_or_moves_forward(text in "([-0-9:/ ]{1,5}|am|pm|mon|feb|th|é){1,5}") {
        let next = crate::moment::Moment::parse(&text.into()).ok().and_then(|moment| moment.next_after(start()));
        prop_assert!(next.is_none_or(|next| next > start()));
    }
}
