//! Cron expressions: five fields, then optionally the second and the year.

use brine_diagnostic::{Explain, Result, bail};
use jiff::civil::{Date, DateTime, Time};

/// The calendar repeats after this many years, so what has not happened by then never will.
const CYCLE_YEARS: i16 = 28;
const NICKNAMES: [(&str, &str); 7] = [
    ("@annually", "0 0 1 1 *"),
    ("@daily", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
    ("@midnight", "0 0 * * *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@yearly", "0 0 1 1 *"),
];

struct Field {
    title: &'static str,
    first: i16,
    last: i16,
    names: &'static [&'static str],
}

const SECOND: Field = Field { title: "second", first: 0, last: 59, names: &[] };
const MINUTE: Field = Field { title: "minute", ..SECOND };
const HOUR: Field = Field { title: "hour", last: 23, ..SECOND };
const DAY: Field = Field { title: "day of the month", first: 1, last: 31, names: &[] };
const MONTH: Field = Field {
    title: "month",
    first: 1,
    last: 12,
    names: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
/// Sunday is both 0 and 7.
const WEEKDAY: Field = Field {
    title: "day of the week",
    first: 0,
    last: 7,
    names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
};
const YEAR: Field = Field { title: "year", first: 1970, last: 2099, names: &[] };

#[derive(Clone, Debug)]
pub struct Cron {
    seconds: Vec<i16>,
    minutes: Vec<i16>,
    hours: Vec<i16>,
    /// Any one of these will do. Empty for every day.
    days: Vec<Day>,
    months: Vec<i16>,
    years: Option<Vec<i16>>,
}

#[derive(Clone, Copy, Debug)]
enum Day {
    OfMonth(i16),
    LastOfMonth,
    OfWeek(i16),
    Nth { weekday: i16, nth: i8 },
    Last { weekday: i16 },
}

impl Cron {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let spelled = NICKNAMES.iter().find(|(name, _)| *name == text).map(|(_, fields)| *fields);
        let fields: Vec<_> = spelled.unwrap_or(&text).split_whitespace().collect();
        let [minute, hour, day, month, weekday, ref more @ ..] = fields[..] else {
            bail!("it needs five fields: minute, hour, day, month and weekday");
        };
        if more.len() > 2 {
            bail!("it has more than seven fields");
        }
        let is_open = |field: &str| field.split(',').any(|part| matches!(part, "*" | "?" | "*/1"));
        let mut days = Vec::new();
        if !is_open(day) {
            days.extend(day.split(',').map(days_of_month).collect::<Result<Vec<_>>>()?.concat());
        }
        if !is_open(weekday) {
            days.extend(weekday.split(',').map(days_of_week).collect::<Result<Vec<_>>>()?.concat());
        }
        Ok(Self {
            seconds: SECOND.list(more.first().unwrap_or(&"0"))?,
            minutes: MINUTE.list(minute)?,
            hours: HOUR.list(hour)?,
            days,
            months: MONTH.list(month)?,
            years: more.get(1).map(|years| YEAR.list(years)).transpose()?,
        })
    }

    pub fn next_after(&self, now: DateTime) -> Option<DateTime> {
        let last_year = if self.years.is_some() { YEAR.last } else { now.year() + CYCLE_YEARS };
        std::iter::successors(Some(now.date()), |date| date.tomorrow().ok())
            .take_while(|date| date.year() <= last_year)
            .filter(|date| self.includes(*date))
            .find_map(|date| {
                self.times().map(|time| date.to_datetime(time)).find(|moment| *moment > now)
            })
    }

    fn includes(&self, date: Date) -> bool {
        let today = i16::from(date.weekday().to_sunday_zero_offset());
        let is_today = |day: &Day| match *day {
            Day::OfMonth(day) => day == i16::from(date.day()),
            Day::LastOfMonth => date.day() == date.days_in_month(),
            Day::OfWeek(weekday) => weekday == today,
            Day::Nth { weekday, nth } => weekday == today && (date.day() + 6) / 7 == nth,
            Day::Last { weekday } => weekday == today && date.day() + 7 > date.days_in_month(),
        };
        self.years.as_ref().is_none_or(|years| years.contains(&date.year()))
            && self.months.contains(&date.month().into())
            && (self.days.is_empty() || self.days.iter().any(is_today))
    }

    fn times(&self) -> impl Iterator<Item = Time> {
        self.hours.iter().flat_map(move |&hour| {
            self.minutes.iter().flat_map(move |&minute| {
                let at =
                    move |&second: &i16| Time::new(hour as i8, minute as i8, second as i8, 0).ok();
                self.seconds.iter().filter_map(at)
            })
        })
    }
}

fn days_of_month(part: &str) -> Result<Vec<Day>> {
    if part == "l" {
        return Ok(vec![Day::LastOfMonth]);
    }
    Ok(DAY.part(part)?.into_iter().map(Day::OfMonth).collect())
}

fn days_of_week(part: &str) -> Result<Vec<Day>> {
    if let Some(weekday) = part.strip_prefix('l') {
        return Ok(vec![Day::Last { weekday: WEEKDAY.number(weekday)? % 7 }]);
    }
    if let Some((weekday, nth)) = part.split_once('#') {
        let nth = nth.parse().ok().filter(|nth| (1..=5).contains(nth));
        let nth = nth.explain(|| format!("in `{part}`, the week must be from 1 to 5"))?;
        return Ok(vec![Day::Nth { weekday: WEEKDAY.number(weekday)? % 7, nth }]);
    }
    Ok(WEEKDAY.part(part)?.into_iter().map(|weekday| Day::OfWeek(weekday % 7)).collect())
}

impl Field {
    /// In rising order.
    fn list(&self, text: &str) -> Result<Vec<i16>> {
        let parts = text.split(',').map(|part| self.part(part));
        let mut numbers = parts.collect::<Result<Vec<_>>>()?.concat();
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers)
    }

    fn part(&self, part: &str) -> Result<Vec<i16>> {
        let (range, step) = part.split_once('/').map_or((part, None), |(a, b)| (a, Some(b)));
        let stride = step.unwrap_or("1").parse().ok().filter(|stride| *stride > 0);
        let stride = stride.explain(|| format!("in `{part}`, the step must be 1 or more"))?;
        // Counting on past Saturday must not meet Sunday twice.
        let end = if self.title == WEEKDAY.title { self.last - 1 } else { self.last };
        let (from, to) = match range.split_once('-') {
            Some((from, to)) => (self.number(from)?, self.number(to)?),
            None if range == "*" => (self.first, end),
            None if step.is_some() => (self.number(range)?, end),
            None => return Ok(vec![self.number(range)?]),
        };
        Ok(if from <= to {
            (from..=to).step_by(stride).collect()
        } else {
            (from..=end).chain(self.first..=to).step_by(stride).collect()
        })
    }

    fn number(&self, text: &str) -> Result<i16> {
        let Self { title, first, last, names } = *self;
        let named = (first..).zip(names).find(|(_, name)| **name == text).map(|(number, _)| number);
        named
            .or_else(|| text.parse().ok().filter(|number| (first..=last).contains(number)))
            .explain(|| format!("the {title} is `{text}`, and must be from {first} to {last}"))
    }
}
