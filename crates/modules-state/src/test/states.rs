//! States that touch nothing, and give the result that they are told to.

use brine_function::prelude::*;
use brine_state::CHANGED_REQUISITES;

/// Does nothing. It takes any argument, so that other states can `use` them.
#[state(watch = MOD_WATCH)]
pub fn nop(
    /// Ignored.
    #[arg(extra, name = "kwargs")]
    _kwargs: Map,
) -> Plan {
    Plan::unchanged("Success!")
}

#[derive(Args)]
pub struct Pretence {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// The comment to report.
    comment: Option<Value>,
}

impl Pretence {
    fn outcome(self, verdict: Verdict) -> Outcome {
        let usual = if verdict == Verdict::Failed { "Failure!" } else { "Success!" };
        Outcome::new(verdict, self.comment.as_ref().map_or_else(|| usual.to_owned(), comment_text))
    }

    fn with_changes(self, verdict: Verdict, prediction: &str) -> Plan {
        let prediction =
            Outcome::new(Verdict::Pending, prediction).with_changes(pretended_changes());
        pretend(prediction, self.outcome(verdict).with_changes(pretended_changes()))
    }
}

/// Succeeds, and reports no changes.
#[state(watch = MOD_WATCH)]
pub fn succeed_without_changes(#[arg(flatten)] pretence: Pretence) -> Plan {
    Plan::Settled(pretence.outcome(Verdict::Succeeded))
}

/// Fails, and reports no changes.
#[state(watch = MOD_WATCH)]
pub fn fail_without_changes(#[arg(flatten)] pretence: Pretence) -> Plan {
    Plan::Settled(pretence.outcome(Verdict::Failed))
}

/// Succeeds, and reports a made-up change.
#[state(watch = MOD_WATCH)]
pub fn succeed_with_changes(#[arg(flatten)] pretence: Pretence) -> Plan {
    pretence.with_changes(Verdict::Succeeded, "It would succeed with changes")
}

/// Fails, and reports a made-up change.
#[state(watch = MOD_WATCH)]
pub fn fail_with_changes(#[arg(flatten)] pretence: Pretence) -> Plan {
    pretence.with_changes(Verdict::Failed, "It would fail with changes")
}

/// Reports the given result, changes, comment and warnings.
#[state(strict, watch = MOD_WATCH)]
pub fn configurable_test_state(
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// Whether to report a made-up change: true, false or `Random`.
    #[arg(default = Toss::Fixed(true))]
    changes: Toss,
    /// Whether to succeed: true, false or `Random`.
    #[arg(default = Toss::Fixed(true))]
    result: Toss,
    /// The comment to report.
    comment: Option<Value>,
    /// Warnings to report.
    warnings: OneOrMany<String>,
    /// Fail in a dry run too, if `result` is false.
    allow_test_mode_failure: bool,
) -> Plan {
    let mut real = Outcome::new(
        verdict(result.decide()),
        comment.as_ref().map(comment_text).unwrap_or_default(),
    );
    real.warnings = warnings.0;
    if changes.decide() {
        real.changes = pretended_changes();
    }
    let mut prediction = real.clone();
    prediction.verdict = match (result, changes) {
        (Toss::Fixed(false), _) if allow_test_mode_failure => Verdict::Failed,
        (_, Toss::Fixed(false)) => Verdict::Succeeded,
        _ => Verdict::Pending,
    };
    if prediction.comment.is_empty() {
        prediction.say("This is a test");
    }
    pretend(prediction, real)
}

/// Succeeds, with a message as its comment.
#[state(watch = MOD_WATCH)]
pub fn show_notification(
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// The message.
    text: Value,
) -> Result<Plan> {
    if !text.is_truthy() {
        bail!("argument `text` is empty");
    }
    Ok(Plan::unchanged(comment_text(&text)))
}

/// Reports which watched states changed.
#[state]
pub fn mod_watch(
    cx: &Context,
    /// May hold a `result`, `comment` and `changes` to report instead.
    #[arg(extra)]
    kwargs: Map,
) -> Plan {
    let changed =
        cx.scope().state.as_ref().and_then(|state| state.low.get(CHANGED_REQUISITES)).cloned();
    let listed = || map! { "Requisites with changes" => changed.clone().unwrap_or_else(|| List::new().into()) };
    let changes = match kwargs.get("changes") {
        Some(Value::Map(changes)) => changes.clone(),
        Some(off) if !off.is_truthy() => Map::new(),
        _ => listed(),
    };
    let comment =
        kwargs.get("comment").map_or_else(|| "Watch statement fired.".to_owned(), comment_text);
    Plan::Settled(
        Outcome::new(verdict(kwargs.get("result").is_none_or(Value::is_truthy)), comment)
            .with_changes(changes),
    )
}

#[derive(Clone, Copy)]
pub enum Toss {
    Fixed(bool),
    Random,
}

impl Toss {
    fn decide(self) -> bool {
        match self {
            Self::Fixed(answer) => answer,
            Self::Random => fastrand::bool(),
        }
    }
}

impl FromValue for Toss {
    const EXPECTED: &'static str = "true, false or `Random`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Bool(answer) => Ok(Self::Fixed(*answer)),
            Value::Str(word) if word.eq_ignore_ascii_case("random") => Ok(Self::Random),
            _ => Err(TypeError::expected::<Self>(value)),
        }
    }
}

fn pretend(prediction: Outcome, real: Outcome) -> Plan {
    Plan::predicting(prediction, move |_, outcome| {
        *outcome = real;
        Ok(())
    })
}

fn verdict(succeeded: bool) -> Verdict {
    if succeeded { Verdict::Succeeded } else { Verdict::Failed }
}

fn pretended_changes() -> Map {
    map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } }
}

/// A list is a comment of several lines.
fn comment_text(comment: &Value) -> String {
    match comment {
        Value::List(lines) => lines.iter().map(Value::to_text).collect::<Vec<_>>().join("\n"),
        other => other.to_text().into_owned(),
    }
}
