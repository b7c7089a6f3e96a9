//! Functions for checking that a minion answers, and how arguments reach it.

use std::time::{Duration, Instant};

use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_value::{BigInt, ListKind};

const SALT_VERSION: &str = "3008.4";

/// Answers true, to show that the minion is there.
#[function]
pub fn ping() -> bool {
    true
}

/// Returns true.
#[function(name = "true")]
pub fn always_true() -> bool {
    true
}

/// Returns false.
#[function(name = "false")]
pub fn always_false() -> bool {
    false
}

/// Returns its argument.
#[function]
pub fn echo(
    /// Anything.
    text: Value,
) -> Value {
    text
}

/// Returns its argument, to try an outputter on.
#[function]
pub fn outputter(
    /// Anything.
    data: Value,
) -> Value {
    data
}

/// Returns the version of Salt that Brine stands in for.
#[function]
pub fn version() -> &'static str {
    SALT_VERSION
}

/// Returns the versions of Salt, Brine and the system, by section.
#[function]
pub fn versions_information(cx: &Context) -> Map {
    let grain = |name| cx.grains().text(name);
    let distribution = format!("{} {} {}", grain("os"), grain("osrelease"), grain("oscodename"));
    map! {
        "Salt Version" => map! { "Salt" => SALT_VERSION },
        "Dependency Versions" => map! { "Brine" => env!("CARGO_PKG_VERSION") },
        "System Versions" => map! {
            "dist" => distribution.to_lowercase(), "machine" => grain("cpuarch"),
            "release" => grain("kernelrelease"), "system" => grain("kernel"), "version" => distribution,
        },
    }
}

/// Returns `test.versions_information` as text.
#[function(alias = "versions")]
pub fn versions_report(cx: &Context) -> String {
    let sections = versions_information(cx).into_iter().map(|(title, entries)| {
        let lines = entries
            .as_map()
            .into_iter()
            .flatten()
            .map(|(name, version)| format!("{:>14}: {version}\n", name.to_text()));
        format!("{title}:\n{}", lines.collect::<String>())
    });
    sections.collect::<Vec<_>>().join("\n")
}

/// Waits, and then returns true.
#[function]
pub fn sleep(
    /// Seconds to wait; a fraction is dropped.
    length: f64,
) -> Result<bool> {
    std::thread::sleep(
        Duration::try_from_secs_f64(length.trunc()).explain(|| "argument `length`")?,
    );
    Ok(true)
}

/// Waits for a random time, and then returns true.
#[function]
pub fn rand_sleep(
    /// The most seconds to wait.
    #[arg(default = 60)]
    max: u32,
) -> Result<bool> {
    sleep(fastrand::u32(..=max).into())
}

/// The arguments of a call, and those that a job adds.
#[derive(Args)]
pub struct Received {
    /// Any arguments.
    #[arg(rest)]
    args: Vec<Value>,
    #[arg(flatten)]
    named: Named,
}

#[derive(Args)]
pub struct Named {
    /// Set by the job.
    #[arg(keyword, name = "__pub_fun")]
    function: Option<Value>,
    /// Set by the job.
    #[arg(keyword, name = "__pub_pid")]
    pid: Option<Value>,
    /// Set by the job.
    #[arg(keyword, name = "__pub_jid")]
    jid: Option<Value>,
    /// Set by the job.
    #[arg(keyword, name = "__pub_tgt")]
    target: Option<Value>,
    /// Any named arguments.
    #[arg(extra)]
    kwargs: Map,
}

/// Returns the named arguments that it is given.
#[function]
pub fn kwarg(#[arg(flatten)] named: Named) -> Map {
    let Named { function, pid, jid, target, mut kwargs } = named;
    let added =
        [("__pub_fun", function), ("__pub_pid", pid), ("__pub_jid", jid), ("__pub_tgt", target)];
    kwargs.extend(added.into_iter().filter_map(|(name, value)| Some((name, value?))));
    kwargs
}

/// Returns the arguments that it is given.
#[function]
pub fn arg(#[arg(flatten)] received: Received) -> Map {
    map! { "args" => tuple(received.args), "kwargs" => kwarg(received.named) }
}

/// Returns the arguments that it is given, without those that a job adds.
#[function]
pub fn arg_clean(#[arg(flatten)] received: Received) -> Map {
    let mut kwargs = received.named.kwargs;
    kwargs.retain(|name, _| !name.to_text().starts_with("__"));
    map! { "args" => tuple(received.args), "kwargs" => kwargs }
}

/// Returns its arguments as Python would print them.
#[function]
pub fn arg_repr(#[arg(flatten)] received: Received) -> Map {
    arg(received).into_iter().map(|(key, value)| (key, value.repr())).collect()
}

/// Returns the Python type of each of its arguments.
#[function]
pub fn arg_type(#[arg(flatten)] received: Received) -> Map {
    let kwargs: Map =
        kwarg(received.named).iter().map(|(name, value)| (name, python_type(value))).collect();
    map! { "args" => received.args.iter().map(python_type).collect::<List>(), "kwargs" => kwargs }
}

fn python_type(value: &Value) -> String {
    let name = match value {
        Value::Null => "NoneType",
        Value::Bool(_) => "bool",
        Value::Int(_) | Value::BigInt(_) => "int",
        Value::Float(_) => "float",
        Value::Str(_) => "str",
        Value::Bytes(_) => "bytes",
        Value::List(list) if list.kind() == ListKind::Tuple => "tuple",
        Value::List(_) => "list",
        Value::Map(_) => "dict",
    };
    format!("<class '{name}'>")
}

fn tuple(items: Vec<Value>) -> List {
    List::from(items).with_kind(ListKind::Tuple)
}

/// Returns a Fibonacci number, and the seconds that it took.
#[function]
pub fn fib(
    /// Which one, counted from 0.
    num: u32,
) -> List {
    let started = Instant::now();
    let (number, _) = (0..num)
        .fold((BigInt::from(0), BigInt::from(1)), |(this, next), _| (next.clone(), this + next));
    tuple(vec![number.into(), started.elapsed().as_secs_f64().into()])
}

/// Returns the steps of a Collatz sequence, and the seconds that they took.
#[function]
pub fn collatz(
    /// The first number.
    start: u32,
) -> Result<List> {
    if start == 0 {
        bail!("argument `start` must be at least 1");
    }
    let started = Instant::now();
    let (mut steps, mut number, mut halved) = (List::new(), u64::from(start), false);
    while number != 1 {
        // Python's division makes floats of the rest.
        steps.push(if halved { Value::Float(number as f64) } else { number.into() });
        halved |= number % 2 == 0;
        number =
            if number % 2 == 0 { number / 2 } else { number.saturating_mul(3).saturating_add(1) };
    }
    Ok(tuple(vec![steps.into(), started.elapsed().as_secs_f64().into()]))
}

/// Returns the hash of a random number.
#[function(alias = "rand_str")]
pub fn random_hash(
    cx: &Context,
    /// The largest number to choose.
    #[arg(default = 9_999_999_999u64)]
    size: u64,
    /// The hash to use; by default, the configured one.
    hash_type: Option<Str>,
) -> Result<String> {
    let algorithm = Algorithm::named(hash_type.as_ref().unwrap_or(&cx.config().hash_type))?;
    Ok(algorithm.hex(fastrand::u64(..=size).to_string()))
}

/// Returns true, with the given return code.
#[function]
pub fn retcode(
    /// The return code.
    #[arg(default = 42)]
    code: i32,
) -> Reply {
    Reply::new(true).with_retcode(code)
}

/// Fails with the given message.
#[function]
pub fn exception(
    /// The message.
    #[arg(default = "Test Exception")]
    message: String,
) -> Result<()> {
    Err(Diagnostic::new(message))
}

/// Fails, naming a Python exception.
#[function]
pub fn raise_exception(
    /// The exception's name.
    name: String,
    #[arg(flatten)] received: Received,
) -> Result<()> {
    bail!("{name}: {}", received.args.iter().map(Value::to_text).collect::<Vec<_>>().join(", "))
}

/// Fails unless its argument is true.
#[function]
pub fn assertion(
    /// Anything.
    assertion: Value,
) -> Result<()> {
    if assertion.is_truthy() { Ok(()) } else { bail!("the assertion is false") }
}

/// Calls a function, and returns null if it fails.
#[function(name = "try", alias = "try_")]
pub fn attempt(
    cx: &Context,
    /// The function's dotted name.
    module: String,
    /// Return the error's text instead of null.
    return_try_exception: bool,
    /// The function's arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Value {
    cx.call(&module, &Arguments { positional: Vec::new(), named: kwargs })
        .unwrap_or_else(|problem| return_try_exception.then(|| problem.to_string()).into())
}

/// Calls another function.
#[function]
pub fn cross_test(
    cx: &Context,
    /// The function's dotted name.
    func: String,
    /// Its arguments.
    args: OneOrMany<Value>,
) -> Result<Reply> {
    cx.invoke(&func, &Arguments { positional: args.0, named: Map::new() })
}

/// Returns all grains.
#[function]
pub fn attr_call(cx: &Context) -> Map {
    cx.grains().all()
}

/// Returns the setting `test.foo`.
#[function]
pub fn conf_test(cx: &Context) -> Result<Value> {
    cx.call("config.option", &Arguments::new().arg("test.foo"))
}

/// Returns the minion's settings.
#[function]
pub fn get_opts(cx: &Context) -> Map {
    cx.config().raw.clone()
}

/// Returns the minion's settings, with its grains.
#[function]
pub fn opts_pkg(cx: &Context) -> Map {
    let mut opts = get_opts(cx);
    opts.insert("grains", cx.grains().all());
    opts
}

/// Returns the name of what provides a module, such as `aptpkg` for `pkg`, or empty text.
#[function]
pub fn provider(
    cx: &Context,
    /// The module's name.
    module: Str,
) -> Value {
    providers(cx).remove(module.as_str()).unwrap_or_else(|| "".into())
}

/// Lists the modules that have functions, each with the name of what provides it.
#[function]
pub fn providers(cx: &Context) -> Map {
    cx.registry()
        .modules()
        .filter(|module| !module.functions.is_empty())
        .map(|module| (module.name, salt_provider(cx, module.name).unwrap_or(module.name.into())))
        .collect()
}

/// Trees choose a branch by the name that Salt has for a provider.
fn salt_provider(cx: &Context, module: &str) -> Option<Value> {
    if let Some(chosen) =
        cx.config().raw.get("providers").and_then(|providers| providers.get(module))
    {
        return Some(chosen.clone());
    }
    let grain = match module {
        "service" if cx.grains().text("init") == "systemd" => {
            return Some("systemd_service".into());
        }
        "pkg" | "service" => cx.grains().text("os_family"),
        _ => return None,
    };
    let name = match (module, &*grain) {
        ("pkg", "Debian") => "aptpkg",
        ("pkg", "RedHat") => "yumpkg",
        ("pkg", "Suse") => "zypperpkg",
        ("pkg", "Arch") => "pacmanpkg",
        ("pkg", "Alpine") => "apkpkg",
        ("service", "Debian") => "debian_service",
        ("service", "RedHat") => "rh_service",
        _ => return None,
    };
    Some(name.into())
}

/// Logs a warning, and returns true.
#[function]
pub fn deprecation_warning() -> bool {
    tracing::warn!("this is the warning that `test.deprecation_warning` logs");
    true
}
