//! Reading and setting the date and time.

use brine_formats::date::strftime;
use brine_function::prelude::*;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};

#[derive(Args)]
pub struct Zone {
    /// An offset from UTC such as `"+0530"`; the local zone by default.
    utc_offset: Option<String>,
}

impl Zone {
    fn resolve(&self) -> Result<TimeZone> {
        let Some(text) = &self.utc_offset else { return Ok(TimeZone::system()) };
        let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
        let written = text.parse::<i32>().ok().filter(|_| digits.len() == 4);
        let written = written.explain(|| format!("`{text}` is not an offset such as \"+0530\""))?;
        Ok(TimeZone::fixed(Offset::from_seconds(written / 100 * 3600 + written % 100 * 60)?))
    }

    fn now(&self) -> Result<DateTime> {
        Ok(self.resolve()?.to_datetime(Timestamp::now()))
    }

    fn set_clock(&self, cx: &Context, moment: DateTime) -> Result<bool> {
        let instant = self.resolve()?.to_timestamp(moment)?;
        cx.command("date").args(["-s", &format!("@{}", instant.as_second())]).succeed()?;
        if has_settable_hwclock(cx) {
            cx.command("hwclock").arg("--systohc").succeed()?;
        }
        Ok(true)
    }
}

/// Returns the time, such as `03:04:05 PM`.
#[function]
pub fn get_system_time(#[arg(flatten)] zone: Zone) -> Result<String> {
    strftime(zone.now()?, "%I:%M:%S %p")
}

/// Returns the date, such as `Mon 01/02/2006`.
#[function]
pub fn get_system_date(#[arg(flatten)] zone: Zone) -> Result<String> {
    strftime(zone.now()?, "%a %m/%d/%Y")
}

/// Returns the date and time, such as `2006-01-02 15:04:05`.
#[function]
pub fn get_system_date_time(#[arg(flatten)] zone: Zone) -> Result<String> {
    strftime(zone.now()?, "%Y-%m-%d %H:%M:%S")
}

/// Sets the time, keeping the date; false if the time cannot be read.
#[function]
pub fn set_system_time(
    cx: &Context,
    /// Such as `15:04`, `15:04:05` or `3:04 PM`.
    newtime: String,
    #[arg(flatten)] zone: Zone,
) -> Result<bool> {
    let layouts = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"];
    let Some(time) = layouts.iter().find_map(|layout| Time::strptime(layout, &newtime).ok()) else {
        return Ok(false);
    };
    zone.set_clock(cx, DateTime::from_parts(zone.now()?.date(), time))
}

/// Sets the date, keeping the time.
#[function]
pub fn set_system_date(
    cx: &Context,
    /// Such as `2006-01-02` or, month first, `01/02/2006`.
    newdate: String,
    #[arg(flatten)] zone: Zone,
) -> Result<bool> {
    let date =
        parse_date(&newdate).explain(|| format!("`{newdate}` is not a date such as 2006-01-02"))?;
    zone.set_clock(cx, DateTime::from_parts(date, zone.now()?.time()))
}

fn parse_date(text: &str) -> Option<Date> {
    let text = text.replace('/', "-");
    let layout = match text.split('-').map(str::len).collect::<Vec<_>>()[..] {
        [4, _, _] => "%Y-%m-%d",
        [_, _, 4] => "%m-%d-%Y",
        _ => "%m-%d-%y",
    };
    Date::strptime(layout, &text).ok()
}

#[derive(Args)]
pub struct Parts {
    /// The year.
    years: Option<i32>,
    /// The month, from 1.
    months: Option<u8>,
    /// The day of the month.
    days: Option<u8>,
    /// The hour, from 0 to 23.
    hours: Option<u8>,
    /// The minute.
    minutes: Option<u8>,
    /// The second.
    seconds: Option<u8>,
}

/// Sets the parts of the date and time that are given, keeping the others.
#[function]
pub fn set_system_date_time(
    cx: &Context,
    #[arg(flatten)] parts: Parts,
    #[arg(flatten)] zone: Zone,
) -> Result<bool> {
    let now = zone.now()?;
    let part = |given: Option<u8>, current: i8| given.map_or(Ok(current), i8::try_from);
    let moment = DateTime::new(
        parts.years.map_or(Ok(now.year()), i16::try_from)?,
        part(parts.months, now.month())?,
        part(parts.days, now.day())?,
        part(parts.hours, now.hour())?,
        part(parts.minutes, now.minute())?,
        part(parts.seconds, now.second())?,
        0,
    );
    zone.set_clock(cx, moment?)
}

/// Tells whether the machine has a hardware clock that can be set.
#[function]
pub fn has_settable_hwclock(cx: &Context) -> bool {
    cx.command("hwclock").args(["--test", "--systohc"]).succeed().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_have_the_year_first_or_last() {
        let expected = Date::new(2006, 1, 2).ok();
        assert_eq!(["2006/01/02", "1-2-2006", "01/02/06"].map(parse_date), [expected; 3]);
    }

    #[test]
    fn offsets_may_be_negative() {
        let zone = Zone { utc_offset: Some("-0330".into()) }.resolve().unwrap();
        assert_eq!(zone.to_offset(Timestamp::UNIX_EPOCH).seconds(), -12_600);
    }
}
