//! Functions that report on the machine.

mod disk;
mod dns;
mod kernel;
mod network;
mod ps;
mod status;
mod system;

use brine_function::{Module, Result, bail};
use brine_value::Value;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    disk::MODULE,
    dns::dig::MODULE,
    dns::DNSUTIL,
    network::MODULE,
    network::firewall::MODULE,
    network::netaddress::MODULE,
    ps::MODULE,
    status::MODULE,
    system::MODULE,
];

/// A name for a program that would take it for an option, and that has no `--`.
fn operand(name: &str) -> Result<&str> {
    if name.is_empty() || name.starts_with(['-', '+', '@']) {
        bail!("`{name}` is not a valid name");
    }
    Ok(name)
}

/// A number if the text is one, else the text.
fn number(text: &str) -> Value {
    let decimal = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::from);
    text.parse::<i128>().ok().map(Value::from).or_else(decimal).unwrap_or_else(|| text.into())
}

/// Pairs names with values by position.
fn record<V: Into<Value>>(names: &str, values: impl IntoIterator<Item = V>) -> brine_value::Map {
    names.split_whitespace().zip(values).collect()
}
