//! Functions that show how arguments reach a minion.

use brine_function::prelude::*;
use brine_value::ListKind;

use super::tuple;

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

/// Fails, naming a Python exception.
#[function]
pub fn raise_exception(
    /// The exception's name.
    name: String,
    #[arg(flatten)] received: Received,
) -> Result<()> {
    bail!("{name}: {}", received.args.iter().map(Value::to_text).collect::<Vec<_>>().join(", "))
}
