//! Functions for checking that a minion answers: at once, slowly, or with a failure.

use std::time::{Duration, Instant};

use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_value::BigInt;

use super::tuple;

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

/// Logs a warning, and returns true.
#[function]
pub fn deprecation_warning() -> bool {
    tracing::warn!("this is the warning that `test.deprecation_warning` logs");
    true
}
