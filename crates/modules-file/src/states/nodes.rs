//! States for empty files, device nodes and pipes.

use brine_function::prelude::*;
use brine_host::fs::Mode;

use crate::nodes::{Node, NodeKind, Times};
use crate::owners::Ownership;
use crate::paths::{AbsolutePath, UserPath, plain_folders, require_parent};
use crate::permissions::{Permissions, owned_folders};

/// Creates an empty file, or sets the times of what exists.
#[state(strict)]
pub fn touch(
    /// The path to touch.
    name: AbsolutePath,
    #[arg(flatten)] times: Times,
    /// Whether to create missing parent folders.
    makedirs: bool,
) -> Plan {
    let changes = map! { if name.exists() { "touched" } else { "new" } => &*name };
    Plan::change(
        format!("{} is set to be touched", name.display()),
        changes.clone(),
        move |cx, outcome| {
            require_parent(&name, makedirs.then(|| plain_folders(cx)))?;
            times.touch(cx, &name)?;
            outcome.changes = changes;
            outcome.say(format!("Touched {}", name.display()));
            Ok(())
        },
    )
}

/// Makes sure that a device node or a named pipe exists.
#[state(strict)]
pub fn mknod(
    /// The node's path.
    name: UserPath,
    /// `c` for a character device, `b` for a block device, `p` for a pipe.
    ntype: NodeKind,
    /// The device's major number.
    #[arg(default = 0)]
    major: u32,
    /// The device's minor number.
    #[arg(default = 0)]
    minor: u32,
    #[arg(flatten)] ownership: Ownership,
    /// The node's mode.
    #[arg(default = Mode::new(0o600))]
    mode: Mode,
) -> Result<Plan> {
    let node = Node { kind: ntype, major, minor };
    let permissions = Permissions::new(&ownership, Some(mode));
    let Ok(found) = name.metadata() else {
        return Ok(Plan::change(
            format!("{} is set to be created", name.display()),
            Map::new(),
            move |cx, outcome| {
                require_parent(&name, Some(owned_folders(cx, &permissions.owners, None)?))?;
                node.create(cx, &name, &permissions)?;
                outcome.changes = node.announcement(&name);
                outcome.say(format!("Created {}", name.display()));
                Ok(())
            },
        ));
    };
    if !node.is(&found) {
        bail!("{} exists, and is of another kind or has other device numbers", name.display());
    }
    let changes = permissions.owner_and_mode_differences(&found);
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("{} is in the correct state", name.display())));
    }
    Ok(Plan::change(
        format!("{} is set to be changed", name.display()),
        changes,
        move |cx, outcome| {
            outcome.say(format!("Updating {}", name.display()));
            permissions.enforce(cx, &name, true, &mut outcome.changes)
        },
    ))
}
