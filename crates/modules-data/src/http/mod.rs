//! Asking web servers, once or until they answer well.

mod query;
mod reading;

use std::thread;
use std::time::{Duration, Instant};

use brine_formats::regex::{Flags, Regex};
use brine_function::Module;
use brine_function::prelude::*;

use self::query::Query;

pub const MODULE: Module = Module {
    name: "http",
    doc: "Requests to web servers.",
    functions: &[QUERY, WAIT_FOR_SUCCESSFUL_QUERY],
    states: &[ANSWERS, ANSWERS_IN_TIME],
};

/// Salt asks again at once, which floods a server that is starting.
const DEFAULT_INTERVAL: Duration = Duration::from_millis(100);

/// Sends a request, and returns the answer's `body`, or an `error`.
#[function(lenient, unsupported = "cookies formdata handle persist_session stream")]
pub fn query(
    cx: &Context,
    /// The URL.
    url: Str,
    #[arg(flatten)] query: Query,
    /// Whether to return the `status` too.
    status: bool,
    /// Whether to send nothing, unless to `test_url`.
    test: bool,
) -> Result<Map> {
    if test { query.rehearse(cx, status) } else { query.send(cx, &url, status) }
}

/// Sends a request until the answer is no error, and returns the last answer.
#[function(lenient, unsupported = "cookies formdata handle persist_session stream test")]
pub fn wait_for_successful_query(
    cx: &Context,
    /// The URL.
    url: Str,
    #[arg(flatten)] patience: Patience,
    #[arg(flatten)] query: Query,
    /// Whether to return the `status` too.
    status: bool,
) -> Result<Map> {
    patience.repeat(|| query.send(cx, &url, status), |answer| !answer.contains_key("error"))
}

/// Fails unless a request's answer has a text or a status.
#[state(name = "query", unsupported = "cookies formdata handle persist_session stream")]
pub fn answers(
    cx: &Context,
    /// The URL.
    name: Str,
    #[arg(flatten)] expected: Expected,
    #[arg(flatten)] patience: Patience,
    #[arg(flatten)] query: Query,
) -> Result<Plan> {
    let patience = Patience { wait_for: patience.wait_for.or(Some(Duration::ZERO)), ..patience };
    plan(cx, query, expected, move |cx, query, _| {
        patience.repeat(|| query.send(cx, &name, true), |answer| !answer.contains_key("error"))
    })
}

/// Sends a request until the answer has a text or a status.
#[state(
    name = "wait_for_successful_query",
    unsupported = "cookies formdata handle persist_session stream"
)]
pub fn answers_in_time(
    cx: &Context,
    /// The URL.
    name: Str,
    #[arg(flatten)] expected: Expected,
    #[arg(flatten)] patience: Patience,
    #[arg(flatten)] query: Query,
) -> Result<Plan> {
    plan(cx, query, expected, move |cx, query, expected| {
        let is_final = |answer: &Map| !matches!(expected.shortfall(answer), Ok(Some(_)));
        patience.repeat(|| query.send(cx, &name, true), is_final)
    })
}

/// A request may change what it is sent to, so it is an action.
fn plan(
    cx: &Context,
    mut query: Query,
    expected: Expected,
    ask: impl FnOnce(&Context, &Query, &Expected) -> Result<Map> + 'static,
) -> Result<Plan> {
    if expected.text.is_none() && expected.status.is_empty() {
        bail!("give `match` or `status`");
    }
    query.reading.text = true;
    let mut prediction = Outcome::new(Verdict::Pending, "The request would be sent");
    prediction
        .extra
        .insert("data", if cx.scope().dry_run { query.rehearse(cx, true)? } else { Map::new() });
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        let answer = ask(cx, &query, &expected)?;
        match expected.shortfall(&answer)? {
            Some(shortfall) => {
                outcome.fail(shortfall);
                answer.get_str("error").into_iter().for_each(|problem| outcome.say(problem));
            }
            None => outcome.say("The answer is as expected"),
        }
        outcome.extra.insert("data", answer);
        Ok(())
    }))
}

choice! {
    pub enum Comparison {
        Plain = "string" | "list",
        Pcre = "pcre",
    }
}

#[derive(Args)]
pub struct Expected {
    /// What the answer's text must contain.
    #[arg(name = "match")]
    text: Option<Str>,
    /// `string`, or `pcre` if `match` is a regular expression.
    #[arg(default = "string")]
    match_type: Value,
    /// The status that the answer must have, or a list of those that will do.
    status: OneOrMany<Str>,
    /// `string`, `list`, or `pcre` if `status` is a regular expression.
    #[arg(default = "string")]
    status_type: Value,
}

impl Expected {
    /// What is wrong with an answer, if anything.
    fn shortfall(&self, answer: &Map) -> Result<Option<String>> {
        let part = |name| answer.get(name).map(Value::to_text).unwrap_or_default();
        let (text, status) = (part("text"), part("status"));
        let is_found =
            |pattern: &str, subject: &str| Regex::new(pattern, Flags::NONE)?.is_found(subject);
        let mut has_status = self.status.is_empty();
        for wanted in self.status.iter() {
            has_status |= match self.status_type.parse().explain(|| "`status_type`")? {
                Comparison::Plain => **wanted == *status,
                Comparison::Pcre => is_found(wanted, &status)?,
            };
        }
        if !has_status {
            return Ok(Some(format!("The status is {status}, not {}", self.status.join(" or "))));
        }
        let Some(wanted) = &self.text else { return Ok(None) };
        let has_text = match self.match_type.parse().explain(|| "`match_type`")? {
            Comparison::Plain => text.contains(&**wanted),
            Comparison::Pcre => is_found(wanted, &text)?,
        };
        Ok((!has_text).then(|| format!("The answer does not match `{wanted}`")))
    }
}

#[derive(Args)]
pub struct Patience {
    /// For how many seconds to try: 300 by default, and for the `http.query` state only once.
    wait_for: Option<Duration>,
    /// The seconds between tries; a tenth by default.
    #[arg(keyword)]
    request_interval: Option<Duration>,
}

impl Patience {
    fn repeat(
        &self,
        ask: impl Fn() -> Result<Map>,
        is_final: impl Fn(&Map) -> bool,
    ) -> Result<Map> {
        let start = Instant::now();
        loop {
            let answer = ask();
            let is_late = start.elapsed() >= self.wait_for.unwrap_or(Duration::from_secs(300));
            if is_late || answer.as_ref().is_ok_and(&is_final) {
                return answer;
            }
            thread::sleep(self.request_interval.unwrap_or(DEFAULT_INTERVAL));
        }
    }
}
