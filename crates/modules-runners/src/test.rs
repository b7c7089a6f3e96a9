//! Runners to try the machinery with.

use std::time::Duration;

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "test",
    doc: "Trying out how runners are called.",
    functions: &[ARG, GET_OPTS, METASYNTACTIC, SLEEP, STDOUT_PRINT],
    states: &[],
};

/// Returns its arguments, as they were read.
#[function(alias = "raw_arg")]
pub fn arg(
    /// Any arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// Any named arguments.
    #[arg(extra)]
    mut kwargs: Map,
) -> Map {
    kwargs.retain(|name, _| !name.to_text().starts_with("__"));
    map! { "args" => args, "kwargs" => kwargs }
}

/// Returns the master's settings.
#[function]
pub fn get_opts(cx: &Context) -> Map {
    cx.config().raw.clone()
}

/// Returns the placeholder names that programmers use in a country.
#[function]
pub fn metasyntactic(
    /// `us` or `uk`.
    #[arg(default = "us")]
    locality: String,
) -> Option<List> {
    let names = match locality.as_str() {
        "us" => "foo bar baz qux quux quuz corge grault garply waldo fred plugh xyzzy thud",
        "uk" => "wibble wobble wubble flob",
        _ => return None,
    };
    Some(names.split(' ').collect())
}

/// Prints a number of seconds, waits so long, and returns true.
#[function]
pub fn sleep(
    /// The seconds.
    #[arg(default = Duration::from_secs(10))]
    s_time: Duration,
) -> bool {
    crate::print_line(&s_time.as_secs_f64().to_string());
    std::thread::sleep(s_time);
    true
}

/// Prints `foo`, and returns `bar`.
#[function]
pub fn stdout_print() -> String {
    crate::print_line("foo");
    "bar".into()
}
