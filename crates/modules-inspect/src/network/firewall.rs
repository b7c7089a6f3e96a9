//! Checking from a state that a port can be reached.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "firewall",
    doc: "Whether ports can be reached.",
    functions: &[],
    states: &[CHECK],
};

/// Fails unless a port answers. A dry run does not try it.
#[state]
fn check(
    /// The host's name or address.
    name: String,
    /// The port.
    port: u16,
    /// Further arguments of `network.connect`, such as `proto` and `timeout`.
    #[arg(extra)]
    kwargs: Map,
) -> Plan {
    let prediction = Outcome::new(Verdict::Succeeded, "The connection would be tested");
    Plan::predicting(prediction, move |cx, outcome| {
        let arguments = Arguments { positional: vec![name.into(), port.into()], named: kwargs };
        let answer = cx.call("network.connect", &arguments)?;
        let comment = answer.get("comment").map(Value::to_text).unwrap_or_default();
        if answer.get("result").is_some_and(Value::is_truthy) {
            outcome.say(comment);
        } else {
            outcome.fail(comment);
        }
        Ok(())
    })
}
