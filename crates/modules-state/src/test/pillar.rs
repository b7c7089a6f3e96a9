//! Checking that pillar keys are there, and of the right type.

use brine_function::prelude::*;

use super::states::MOD_WATCH;

#[derive(Args)]
pub struct Expectations {
    /// Any text.
    #[arg(name = "name")]
    _name: Value,
    /// Keys that may have any value but null.
    present: OneOrMany<String>,
    /// Keys that must be true or false.
    boolean: OneOrMany<String>,
    /// Keys that must be whole numbers.
    integer: OneOrMany<String>,
    /// Keys that must be text.
    string: OneOrMany<String>,
    /// Keys that must be lists.
    listing: OneOrMany<String>,
    /// Keys that must be maps.
    dictionary: OneOrMany<String>,
    /// Also list the keys that pass.
    verbose: bool,
}

type Fits = fn(&Value) -> bool;

/// Fails unless the pillar has the given keys, with values of the given types.
#[state(strict, watch = MOD_WATCH)]
pub fn check_pillar(cx: &Context, #[arg(flatten)] expected: Expectations) -> Result<Plan> {
    let checks: [(&[String], &str, Fits); 6] = [
        (&expected.present, "present", |_| true),
        (&expected.boolean, "a boolean", |value| matches!(value, Value::Bool(_))),
        // Python counts booleans as integers.
        (&expected.integer, "an integer", |value| {
            matches!(value, Value::Int(_) | Value::BigInt(_) | Value::Bool(_))
        }),
        (&expected.string, "text", |value| matches!(value, Value::Str(_))),
        (&expected.listing, "a list", |value| matches!(value, Value::List(_))),
        (&expected.dictionary, "a map", |value| matches!(value, Value::Map(_))),
    ];
    if checks.iter().all(|(keys, ..)| keys.is_empty()) {
        bail!("no pillar key is given to check");
    }
    let pillar = cx.pillar();
    let mut outcome = Outcome::default();
    for (keys, wanted, fits) in checks {
        for key in keys {
            match pillar.data.traverse(key, ":").filter(|value| !value.is_null()) {
                None => outcome.fail(format!("Pillar key `{key}` is missing")),
                Some(value) if !fits(value) => {
                    outcome.fail(format!("Pillar key `{key}` is {}, not {wanted}", value.kind()))
                }
                Some(_) if expected.verbose => {
                    outcome.say(format!("Pillar key `{key}` is {wanted}"))
                }
                Some(_) => {}
            }
        }
    }
    Ok(Plan::Settled(outcome))
}
