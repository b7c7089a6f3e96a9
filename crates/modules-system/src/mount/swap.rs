//! The `mount` functions for swap areas.

use brine_function::prelude::*;

use super::active::{self, swap_path};
use crate::machine::{operand, tool};

/// Returns the swap areas in use.
#[function]
pub fn swaps() -> Result<Map> {
    active::swaps()
}

/// Starts using a swap area, and returns its `stats` and whether it is `new`.
#[function]
pub fn swapon(
    cx: &Context,
    /// The device or file.
    name: String,
    /// Areas with a higher priority are used first.
    priority: Option<i32>,
) -> Result<Map> {
    let path = swap_path(cx, &name)?;
    let is_new = !swaps()?.contains_key(&path);
    if is_new {
        let priority = priority.map(|priority| priority.to_string());
        tool(cx, "swapon", "util-linux")?.arg(operand(&name)?).option("-p", priority).succeed()?;
    }
    let stats =
        swaps()?.remove(&path).explain(|| format!("the kernel does not use {name} as swap"))?;
    Ok(map! { "stats" => stats, "new" => is_new })
}

/// Stops using a swap area. Returns null if it was not in use.
#[function]
pub fn swapoff(
    cx: &Context,
    /// The device or file.
    name: String,
) -> Result<Option<bool>> {
    if !swaps()?.contains_key(&swap_path(cx, &name)?) {
        return Ok(None);
    }
    tool(cx, "swapoff", "util-linux")?.arg(operand(&name)?).succeed().map(|_| Some(true))
}
