//! Repeating a state until it gives the wanted result.

use std::time::Duration;

use brine_function::{Outcome, Verdict};
use brine_value::{FromValue, Value};

use crate::Chunk;

pub(super) struct Retry {
    until: bool,
    attempts: u64,
    interval: u64,
    splay: u64,
}

impl Retry {
    pub fn of(chunk: &Chunk) -> Option<Self> {
        let settings =
            chunk.low.get("retry").filter(|settings| settings.as_bool() != Some(false))?;
        if !matches!(settings, Value::Bool(_) | Value::Map(_)) {
            chunk
                .place_of("retry")
                .warn("`retry` is neither true nor a map, so its defaults apply");
        }
        Some(Self {
            until: setting(chunk, settings, "until", true),
            attempts: setting(chunk, settings, "attempts", 2),
            interval: setting(chunk, settings, "interval", 30),
            splay: setting(chunk, settings, "splay", 0),
        })
    }

    /// The last attempt's outcome, with the comments of all.
    pub fn run(&self, mut attempt: impl FnMut() -> Outcome) -> Outcome {
        let wanted = if self.until { Verdict::Succeeded } else { Verdict::Failed };
        let mut history = String::new();
        let mut outcome = attempt();
        for number in 1..self.attempts {
            if outcome.verdict == wanted {
                break;
            }
            history += &format!(
                "Attempt {number} gave {}: {}\n",
                Value::from(outcome.verdict),
                outcome.comment
            );
            std::thread::sleep(Duration::from_secs(
                self.interval.saturating_add(fastrand::u64(..=self.splay)),
            ));
            outcome = attempt();
        }
        outcome.comment.insert_str(0, &history);
        outcome
    }

    pub fn foretell(&self, mut prediction: Outcome) -> Outcome {
        let Self { until, attempts, interval, splay } = self;
        let goal = if *until { "succeeds" } else { "fails" };
        let longest = interval.saturating_add(*splay);
        prediction.say(format!(
            "It would be tried up to {attempts} times, at most {longest} s apart, until it {goal}"
        ));
        prediction
    }
}

fn setting<T: FromValue>(chunk: &Chunk, settings: &Value, name: &str, default: T) -> T {
    let given = settings.get(name).map(Value::parse).transpose().unwrap_or_else(|problem| {
        chunk
            .place_of("retry")
            .below(name)
            .warn(format!("`{name}` of `retry` keeps its default: {problem}"));
        None
    });
    given.unwrap_or(default)
}
