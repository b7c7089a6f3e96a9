//! Minion ids and job ids that are safe to use as file names.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};

use brine_value::{FromValue, Str, TypeError, Value};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A name that cannot climb out of a folder, or break a log line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MinionId(Str);

/// A job's id: usually 20 digits of UTC time, perhaps followed by `_PID`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Jid(Str);

impl MinionId {
    pub fn new(id: &str) -> Result<Self, TypeError> {
        let is_unsafe = matches!(id, "" | "." | "..")
            || id.contains(|c: char| matches!(c, '/' | '\\') || c.is_control());
        if is_unsafe || id.len() > 255 {
            return Err(TypeError::new(
                "a minion id is a file name: up to 255 bytes, with no slash or control character",
            ));
        }
        Ok(Self(id.into()))
    }
}

impl Jid {
    pub fn new(jid: &str) -> Result<Self, TypeError> {
        let is_plain =
            jid.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        if !is_plain || !(1..=128).contains(&jid.len()) {
            return Err(TypeError::new(
                "a job id is up to 128 letters, digits, dashes and underscores",
            ));
        }
        Ok(Self(jid.into()))
    }

    /// Later than every id that this process has made, even if the clock steps back.
    pub fn generate() -> Self {
        static LATEST: AtomicI64 = AtomicI64::new(0);
        let now = Timestamp::now();
        LATEST.fetch_max(now.as_microsecond() - 1, Ordering::Relaxed);
        let unique =
            Timestamp::from_microsecond(LATEST.fetch_add(1, Ordering::Relaxed) + 1).unwrap_or(now);
        Self(unique.strftime("%Y%m%d%H%M%S%6f").to_string().into())
    }

    /// When the job started, as `jobs.list_jobs` shows it; empty if the id is not a time.
    pub fn start_time(&self) -> String {
        let parts = self.get(..14).zip(self.get(14..20));
        let shown = |(seconds, micros)| {
            let time = DateTime::strptime("%Y%m%d%H%M%S", seconds).ok()?;
            Some(format!("{}.{micros}", time.strftime("%Y, %b %d %H:%M:%S")))
        };
        parts.and_then(shown).unwrap_or_default()
    }
}

macro_rules! name_traits {
    ($name:ident, $expected:literal) => {
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl FromValue for $name {
            const EXPECTED: &'static str = $expected;

            fn from_value(value: &Value) -> Result<Self, TypeError> {
                Self::new(&value.parse::<Str>()?)
            }
        }

        impl From<$name> for Value {
            fn from(name: $name) -> Self {
                name.0.into()
            }
        }

        impl From<&$name> for Value {
            fn from(name: &$name) -> Self {
                name.0.clone().into()
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
            }
        }
    };
}

name_traits!(MinionId, "a minion id");
name_traits!(Jid, "a job id");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_could_leave_a_folder_are_refused() {
        for name in ["", ".", "..", "a/b", "a\\b", "a\0", "a\nb"] {
            assert!(MinionId::new(name).is_err() && Jid::new(name).is_err(), "{name:?}");
        }
        assert!(MinionId::new("web 1.example.org").is_ok());
    }

    #[test]
    fn job_ids_rise_and_tell_their_time() {
        let jids: Vec<_> = (0..100).map(|_| Jid::generate()).collect();
        assert!(jids.is_sorted_by(|earlier, later| earlier < later));
        assert_eq!(
            Jid::new("20260102030405000006_77").unwrap().start_time(),
            "2026, Jan 02 03:04:05.000006"
        );
    }
}
