//! States about whether a path exists at all.

use brine_function::prelude::*;
use brine_host::fs::{normpath, remove_tree};

use crate::paths::{AbsolutePath, UserPath, entry_at};

/// Removes a file, a link, or a folder with all that is in it.
#[state]
pub fn absent(
    /// The path to remove.
    name: AbsolutePath,
) -> Result<Plan> {
    if normpath(&name).parent().is_none() {
        bail!("Refusing to remove the root folder");
    }
    if entry_at(&name)?.is_none() {
        return Ok(Plan::unchanged(format!("File {} is not present", name.display())));
    }
    let changes = map! { "removed" => &*name };
    Ok(Plan::change(
        format!("{} is set for removal", name.display()),
        changes.clone(),
        move |_, outcome| {
            remove_tree(&name)?;
            outcome.changes = changes;
            outcome.say(format!("Removed {}", name.display()));
            Ok(())
        },
    ))
}

/// Fails unless a path exists, and changes nothing.
#[state]
pub fn exists(
    /// The path to look for.
    name: UserPath,
) -> Plan {
    if name.exists() {
        Plan::unchanged(format!("Path {} exists", name.display()))
    } else {
        Plan::failed(format!("Path {} does not exist", name.display()))
    }
}

/// Fails if a path exists, and changes nothing.
#[state]
pub fn missing(
    /// The path to look for.
    name: UserPath,
) -> Plan {
    if name.as_os_str().is_empty() {
        Plan::failed("`name` is empty")
    } else if name.exists() {
        Plan::failed(format!("Path {} exists", name.display()))
    } else {
        Plan::unchanged(format!("Path {} is missing", name.display()))
    }
}
