//! States that check the machine, wait for it, or end its processes, through the functions that inspect it.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_function::prelude::*;
use brine_function::services::Template;
use brine_function::{Module, State};

pub const DISK: Module = states("disk", "Disks and their space.", &[DISK_STATUS]);
pub const LOOP: Module =
    states("loop", "Waiting for a function's answer.", &[UNTIL, UNTIL_NO_EVAL]);
pub const PROCESSES: Module = states("process", "Running processes.", &[ABSENT]);
pub const STATUS: Module =
    states("status", "The machine's load and processes.", &[LOADAVG, PROCESS]);

const fn states(name: &'static str, doc: &'static str, states: &'static [State]) -> Module {
    Module { name, doc, functions: &[], states }
}

/// A number, perhaps followed by `%` or `KB`.
#[derive(Clone, Copy)]
struct Limit(f64);

impl FromValue for Limit {
    const EXPECTED: &'static str = "a number";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let number = value.to_text().trim_end_matches(['%', 'K', 'B', ' ']).parse();
        number.map(Self).map_err(|_| TypeError::expected::<Self>(value))
    }
}

#[derive(Args)]
struct Limits {
    /// The highest acceptable value.
    maximum: Option<Limit>,
    /// The lowest acceptable value.
    minimum: Option<Limit>,
}

impl Limits {
    fn judge(&self, subject: &str, actual: f64, data: Value) -> Plan {
        let mut outcome = match (self.minimum, self.maximum) {
            (Some(low), Some(high)) if low.0 >= high.0 => {
                return Plan::failed("`minimum` must be less than `maximum`");
            }
            (Some(Limit(low)), _) if actual < low => {
                Outcome::new(Verdict::Failed, format!("{subject} is {actual}, below {low}"))
            }
            (_, Some(Limit(high))) if actual > high => {
                Outcome::new(Verdict::Failed, format!("{subject} is {actual}, above {high}"))
            }
            _ => Outcome::new(Verdict::Succeeded, format!("{subject} is within its limits")),
        };
        outcome.extra.insert("data", data);
        Plan::Settled(outcome)
    }
}

/// Fails unless the space used on a file system is within limits.
#[state(strict, name = "status")]
fn disk_status(
    cx: &Context,
    /// A mount point, or any folder.
    name: String,
    #[arg(flatten)] limits: Limits,
    /// The limits are in kilobytes, not percent.
    absolute: bool,
    /// The limits are on free space, not used space.
    free: bool,
) -> Result<Plan> {
    if !Path::new(&name).is_dir() {
        bail!("{name} is not a folder");
    }
    if !absolute
        && [limits.minimum, limits.maximum]
            .iter()
            .flatten()
            .any(|limit| !(0.0..=100.0).contains(&limit.0))
    {
        bail!("a percentage must be from 0 to 100");
    }
    let space = rustix::fs::statvfs(&name).explain(|| format!("cannot measure {name}"))?;
    let kilobytes = |blocks: u64| (blocks.saturating_mul(space.f_frsize) / 1024) as f64;
    let (used, available) =
        (kilobytes(space.f_blocks.saturating_sub(space.f_bfree)), kilobytes(space.f_bavail));
    let percent = (used * 100.0 / (used + available).max(1.0)).ceil();
    let (subject, actual) = match (absolute, free) {
        (true, true) => ("The free space in KB", available),
        (true, false) => ("The used space in KB", used),
        (false, true) => ("The free space in percent", 100.0 - percent),
        (false, false) => ("The used space in percent", percent),
    };
    let data = match cx.call("disk.usage", &Arguments::new())?.get(&name) {
        Some(row) => row.clone(),
        None => cx.call("status.diskusage", &Arguments::new().arg(&name))?,
    };
    Ok(limits.judge(subject, actual, data))
}

/// Fails unless a load average is within limits.
#[state(strict)]
fn loadavg(
    cx: &Context,
    /// `1-min`, `5-min` or `15-min`.
    name: String,
    #[arg(flatten)] limits: Limits,
) -> Result<Plan> {
    let load = cx.call("status.loadavg", &Arguments::new())?.get(&name).and_then(Value::as_f64);
    let load = load.explain(|| "the name must be `1-min`, `5-min` or `15-min`")?;
    Ok(limits.judge("The load average", load, load.into()))
}

/// Fails unless a process is running.
#[state(strict)]
fn process(
    cx: &Context,
    /// A regular expression for its command line.
    name: String,
) -> Result<Plan> {
    let pids = cx.call("status.pid", &Arguments::new().arg(&name))?;
    if !pids.is_truthy() {
        bail!("No process matches {name}");
    }
    Ok(Plan::Settled(Outcome {
        extra: map! { "data" => pids },
        ..Outcome::new(Verdict::Succeeded, format!("{name} is running"))
    }))
}

/// Signals every process whose command line holds some text.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The text.
    name: String,
    /// Only this user's processes.
    user: Option<String>,
    /// The signal's number.
    #[arg(default = 15)]
    signal: i32,
) -> Result<Plan> {
    let matching = Arguments::new().arg(&name).named("user", user).named("full", true);
    let pids = cx.call("ps.pgrep", &matching)?;
    if !pids.is_truthy() {
        return Ok(Plan::unchanged(format!("No process matches {name}")));
    }
    Ok(Plan::change(
        format!("The processes {pids} would be signalled"),
        Map::new(),
        move |cx, outcome| {
            outcome.changes =
                cx.call("ps.pkill", &matching.named("signal", signal))?.parse().unwrap_or_default();
            outcome.say(format!("The processes that match {name} were signalled"));
            Ok(())
        },
    ))
}

/// Calls a function again and again, until its answer is as expected.
#[state(strict)]
#[expect(clippy::too_many_arguments, reason = "these are Salt's")]
fn until_no_eval(
    /// The function.
    name: String,
    /// The expected answer.
    expected: Value,
    /// `eq`, `ne`, `lt`, `le`, `gt`, `ge`, `contains`, or a function that is given the answer and `expected`.
    #[arg(default = "eq")]
    compare_operator: String,
    /// How many seconds to keep trying.
    #[arg(default = Duration::from_secs(60))]
    timeout: Duration,
    /// How many seconds to wait between calls.
    #[arg(default = Duration::from_secs(1))]
    period: Duration,
    /// How many seconds to wait before the first call.
    #[arg(default)]
    init_wait: Duration,
    /// The function's positional arguments.
    #[arg(default)]
    args: Vec<Value>,
    /// Its named arguments.
    #[arg(default)]
    kwargs: Map,
) -> Plan {
    Plan::change(
        format!("{name} would be called until it answers as expected"),
        Map::new(),
        move |cx, outcome| {
            sleep(init_wait);
            let arguments = Arguments { positional: args, named: kwargs };
            poll(cx, &name, &arguments, period, timeout, |answer| {
                compare(cx, &compare_operator, &answer, &expected)
            })?;
            outcome.say(format!("{name} answered as expected"));
            Ok(())
        },
    )
}

/// Calls a function again and again, until a condition holds.
#[state(strict)]
fn until(
    /// The function.
    name: String,
    /// Its positional arguments.
    #[arg(default)]
    m_args: Vec<Value>,
    /// Its named arguments.
    #[arg(default)]
    m_kwargs: Map,
    /// A Jinja expression about the answer, `m_ret`, such as `m_ret['state'] == 'up'`.
    condition: String,
    /// How many seconds to wait between calls.
    #[arg(default = Duration::from_secs(1))]
    period: Duration,
    /// How many seconds to keep trying.
    #[arg(default = Duration::from_secs(60))]
    timeout: Duration,
) -> Plan {
    Plan::change(
        format!("{name} would be called until {condition}"),
        Map::new(),
        move |cx, outcome| {
            let source = format!("{{% if {condition} %}}met{{% endif %}}");
            let holds = |answer: Value| {
                let variables = map! { "m_ret" => answer };
                let template =
                    Template { variables, ..Template::new("<condition>", source.as_bytes()) };
                Ok(cx.renderer().render_text(cx, "jinja", &template)?.trim() == "met")
            };
            poll(
                cx,
                &name,
                &Arguments { positional: m_args, named: m_kwargs },
                period,
                timeout,
                holds,
            )?;
            outcome.say(format!("The condition {condition} was met"));
            Ok(())
        },
    )
}

fn poll(
    cx: &Context,
    function: &str,
    arguments: &Arguments,
    period: Duration,
    timeout: Duration,
    is_expected: impl Fn(Value) -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    while !is_expected(cx.call(function, arguments)?)? {
        if start.elapsed().saturating_add(period) >= timeout {
            bail!("{function} did not answer as expected in time");
        }
        sleep(period);
        cx.machine_changed();
    }
    Ok(())
}

fn compare(cx: &Context, operator: &str, answer: &Value, expected: &Value) -> Result<bool> {
    let order = || {
        let numbers = answer
            .as_f64()
            .zip(expected.as_f64())
            .and_then(|(left, right)| left.partial_cmp(&right));
        let texts = answer.as_str().zip(expected.as_str()).map(|(left, right)| left.cmp(right));
        numbers
            .or(texts)
            .explain(|| format!("{} cannot be compared with {}", answer.kind(), expected.kind()))
    };
    Ok(match (operator, answer) {
        ("eq", _) => answer == expected,
        ("ne", _) => answer != expected,
        ("lt", _) => order()?.is_lt(),
        ("le", _) => order()?.is_le(),
        ("gt", _) => order()?.is_gt(),
        ("ge", _) => order()?.is_ge(),
        ("contains", Value::List(items)) => items.contains(expected),
        ("contains", Value::Map(entries)) => entries.contains_key(expected),
        ("contains", _) => answer.as_str().is_some_and(|text| text.contains(&*expected.to_text())),
        (function, _) => {
            cx.call(function, &Arguments::new().arg(answer).arg(expected))?.is_truthy()
        }
    })
}
