//! Requests to web servers, from the master.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module =
    Module { name: "http", doc: "Requests to web servers.", functions: &[QUERY], states: &[] };

/// Sends a request, as the minion function `http.query` does.
#[function]
pub fn query(
    cx: &Context,
    /// The URL.
    url: Str,
    /// Has no effect, as in Salt.
    #[arg(name = "output", default = true)]
    _output: bool,
    /// That function's other arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Value> {
    cx.call("http.query", &Arguments { positional: vec![url.into()], named: kwargs })
}
