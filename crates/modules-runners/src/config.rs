//! The master's settings.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module =
    Module { name: "config", doc: "The master's settings.", functions: &[GET], states: &[] };

/// Returns a setting, following it if it is an `sdb://` address.
#[function]
pub fn get(
    cx: &Context,
    /// Its name, or a path into it.
    key: String,
    /// What to return if there is none.
    #[arg(default = "")]
    default: Value,
    /// What separates the path's keys.
    #[arg(default = ":")]
    delimiter: String,
) -> Result<Value> {
    match Value::from(&cx.config().raw).traverse(&key, &delimiter) {
        Some(Value::Str(text)) if text.starts_with("sdb://") => {
            cx.call("sdb.get", &Arguments::new().arg(text))
        }
        found => Ok(found.cloned().unwrap_or(default)),
    }
}
