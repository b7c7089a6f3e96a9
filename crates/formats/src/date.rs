//! Dates as templates give them, and Python's `strftime`.

use brine_diagnostic::{Explain, Result};
use brine_value::Value;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

const DAY_LAYOUTS: [&str; 11] = [
    "%Y-%m-%d",
    "%m/%d/%Y",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
];

/// A local date and time from null (now), seconds since 1970, a written date, or words such as `+2 days`.
pub fn parse(value: &Value) -> Result<DateTime> {
    let found = match value {
        Value::Null => Some(ZonedDateTime::now().datetime()),
        Value::Str(text) => written(text.trim())
            .or_else(|| from_epoch(text.parse().ok()?))
            .or_else(|| relative(text)),
        _ => value.as_f64().and_then(from_epoch),
    };
    found.explain(|| "the value is neither a date nor a number of seconds")
}

fn from_epoch(seconds: f64) -> Option<DateTime> {
    let micros = seconds.is_finite().then(|| (seconds * 1e6).round() as i64)?;
    Some(Timestamp::from_microsecond(micros).ok()?.to_zoned_datetime(TimeZone::system()).datetime())
}

fn written(text: &str) -> Option<DateTime> {
    if let Ok(moment) = text.parse::<Timestamp>() {
        return Some(moment.to_zoned_datetime(TimeZone::UTC).datetime());
    }
    let with_time = |day| ["", " %H:%M", " %H:%M:%S"].map(|time| format!("{day}{time}"));
    let mut layouts = DAY_LAYOUTS.into_iter().flat_map(with_time);
    text.parse().ok().or_else(|| layouts.find_map(|layout| DateTime::strptime(layout, text).ok()))
}

fn relative(text: &str) -> Option<DateTime> {
    let now = ZonedDateTime::now().datetime();
    match text.trim().to_ascii_lowercase().as_str() {
        "now" => Some(now),
        "today" | "midnight" => Some(now.start_of_day()),
        "tomorrow" => now.start_of_day().tomorrow().ok(),
        "yesterday" => now.start_of_day().yesterday().ok(),
        words => {
            let span = words.replace("next ", "+1 ").replace("last ", "-1 ");
            now.checked_add(span.parse::<Span>().ok()?).ok()
        }
    }
}

/// Formats in the C locale. As in Python, a time without a zone has empty `%z` and `%Z`.
pub fn strftime(moment: DateTime, format: &str) -> Result<String> {
    let (mut out, mut rest) = (String::new(), format);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        let flags = after.len() - after.trim_start_matches(['-', '_', '^', '0']).len();
        let length = flags
            + after.get(flags..).and_then(|tail| tail.chars().next()).map_or(0, char::len_utf8);
        let directive;
        (directive, rest) = after.split_at_checked(length).unwrap_or((after, ""));
        let original = format!("%{directive}");
        let layout = match directive {
            "z" | "Z" => "",
            "f" => "%6f",
            "c" => "%a %b %e %H:%M:%S %Y",
            "x" => "%m/%d/%y",
            "X" => "%H:%M:%S",
            "r" => "%I:%M:%S %p",
            _ => &original,
        };
        let formatted = match directive {
            "s" => Ok(moment
                .to_zoned_datetime(TimeZone::system())?
                .timestamp()
                .as_second()
                .to_string()),
            _ => jiff::fmt::strtime::format(layout, moment),
        };
        // C leaves a directive that it does not know as it is.
        out.push_str(formatted.as_deref().unwrap_or(&original));
    }
    Ok(out + rest)
}
