//! Failing on purpose.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module =
    Module { name: "error", doc: "Failing on purpose.", functions: &[RAISE], states: &[] };

/// Fails with a message, or with no `name` does nothing.
#[function(name = "error")]
pub fn raise(
    /// The kind of failure.
    name: Option<String>,
    /// What it says.
    #[arg(default)]
    message: String,
) -> Result<Map> {
    match name {
        Some(name) => bail!("{name}: {message}"),
        None => Ok(Map::new()),
    }
}
