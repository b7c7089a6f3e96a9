//! Times as people write them: `5:00pm`, `Monday 17:00`, `2030-01-31 4am`, `March 5 2030`.

use brine_diagnostic::{Explain, Result, bail};
use brine_value::Value;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;

pub const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// The longest wait for a 29th of February.
const SEARCHED_DAYS: usize = 8 * 366;

/// What it leaves out makes it recur: daily, weekly, monthly or yearly.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    /// Monday is 1.
    weekday: Option<i8>,
    time: Option<Time>,
}

impl Moment {
    pub fn parse(value: &Value) -> Result<Self> {
        let text =
            value.as_str().explain(|| format!("{value} is not text; put the time in quotes"))?;
        Self::read(text).explain(|| format!("`{text}` is not a time such as `Monday 5:00pm`"))
    }

    pub fn exactly(moment: DateTime) -> Self {
        Self {
            year: Some(moment.year()),
            month: Some(moment.month()),
            day: Some(moment.day()),
            weekday: None,
            time: Some(moment.time()),
        }
    }

    /// `None` if it recurs.
    pub fn fixed(self) -> Option<DateTime> {
        Some(self.at(Date::new(self.year?, self.month?, self.day?).ok()?))
    }

    /// What it means on a day, whether or not that has passed. A weekday is the coming one.
    pub fn as_of(self, today: Date) -> DateTime {
        let (year, month) =
            (self.year.unwrap_or(today.year()), self.month.unwrap_or(today.month()));
        let date = match self.day {
            Some(day) => (1..=day).rev().find_map(|day| Date::new(year, month, day).ok()),
            None => self.dates_from(today).next(),
        };
        self.at(date.unwrap_or(today))
    }

    pub fn next_after(self, now: DateTime) -> Option<DateTime> {
        match self.fixed() {
            Some(moment) => Some(moment).filter(|moment| *moment > now),
            None => self.dates_from(now.date()).map(|date| self.at(date)).find(|next| *next > now),
        }
    }

    fn at(self, date: Date) -> DateTime {
        date.to_datetime(self.time.unwrap_or(Time::midnight()))
    }

    fn dates_from(self, first: Date) -> impl Iterator<Item = Date> {
        let dates = std::iter::successors(Some(first), |date| date.tomorrow().ok());
        dates.take(SEARCHED_DAYS).filter(move |date| match self.day {
            Some(day) => day == date.day() && self.month.is_none_or(|month| month == date.month()),
            None => self.weekday.is_none_or(|day| day == date.weekday().to_monday_one_offset()),
        })
    }

    fn read(text: &str) -> Option<Self> {
        if let Ok(moment) = text.trim().parse::<DateTime>()
            && text.parse::<jiff::Timestamp>().is_err()
        {
            return Some(Self::exactly(moment));
        }
        let text = text.to_ascii_lowercase().replace(',', " ");
        let text = text.replace("a.m.", "am").replace("p.m.", "pm");
        let text = text.replace(" am", "am").replace(" pm", "pm");
        let mut moment = Self::default();
        let mut words = text.split_whitespace().filter(|word| !matches!(*word, "at" | "on" | "of"));
        words.try_for_each(|word| moment.take(word))?;
        let Self { year, month, day, weekday, time } = moment;
        match day {
            // 2000 had a 29th of February.
            Some(day) => Date::new(year.unwrap_or(2000), month.unwrap_or(1), day)
                .ok()
                .and(Some(moment).filter(|_| year.is_none() || month.is_some())),
            None => Some(moment).filter(|_| {
                year.is_none() && month.is_none() && (weekday.is_some() || time.is_some())
            }),
        }
    }

    fn take(&mut self, word: &str) -> Option<()> {
        let named = |names: &[&str]| {
            let is_meant = |name: &str| word.len() >= 3 && name.starts_with(word);
            (1..).zip(names).find(|(_, name)| is_meant(name)).map(|(number, _)| number)
        };
        if let Some(weekday) = named(&WEEKDAYS) {
            set(&mut self.weekday, weekday)
        } else if let Some(month) = named(&MONTHS) {
            set(&mut self.month, month)
        } else if word.contains(':') || word.ends_with("am") || word.ends_with("pm") {
            set(&mut self.time, clock(word)?)
        } else if word.contains(['-', '/', '.']) {
            self.take_date(word)
        } else if let Some(year) = word.parse().ok().filter(|_| word.len() == 4) {
            set(&mut self.year, year)
        } else {
            let ordinal = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end));
            set(&mut self.day, ordinal.unwrap_or(word).parse().ok()?)
        }
    }

    /// The month comes before the day, unless it cannot.
    fn take_date(&mut self, word: &str) -> Option<()> {
        let numbers = word.split(['-', '/', '.']).map(|part| part.parse().ok());
        let (year, month, day) = match numbers.collect::<Option<Vec<i16>>>()?[..] {
            [year @ (1000..), month, day] => (Some(year), month, day),
            [day @ (13..), month, year] => (Some(year), month, day),
            [month, day, year] => (Some(year), month, day),
            [month, day] => (None, month, day),
            _ => return None,
        };
        if let Some(year) = year {
            set(&mut self.year, if year < 100 { year + 2000 } else { year })?;
        }
        set(&mut self.month, month.try_into().ok()?)?;
        set(&mut self.day, day.try_into().ok()?)
    }
}

/// Fails on a part that is given twice.
fn set<T>(part: &mut Option<T>, value: T) -> Option<()> {
    part.replace(value).is_none().then_some(())
}

fn clock(word: &str) -> Option<Time> {
    let halves = [("am", 0), ("pm", 12)];
    let half = halves.iter().find_map(|(end, hours)| Some((word.strip_suffix(end)?, *hours)));
    let mut numbers = half.map_or(word, |(digits, _)| digits).splitn(3, ':');
    let mut next = || numbers.next().unwrap_or("0").parse::<i8>().ok();
    let (hour, minute, second) = (next()?, next()?, next()?);
    let hour = match half {
        Some((_, hours)) if (0..=12).contains(&hour) => hour % 12 + hours,
        Some(_) => return None,
        None => hour,
    };
    Time::new(hour, minute, second, 0).ok()
}

/// Reads a local time in a `strptime` format.
pub fn parse_exactly(text: &str, format: &str) -> Result<DateTime> {
    let read = |text: &str| strtime::parse(format, text).and_then(|parts| parts.to_datetime());
    // YAML reads an unquoted timestamp itself, and leaves a space in it.
    match read(text).or_else(|_| read(&text.replacen(' ', "T", 1))) {
        Ok(moment) => Ok(moment),
        Err(_) => bail!("`{text}` is not a date and time in the format `{format}`"),
    }
}
