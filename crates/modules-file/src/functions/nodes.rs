//! Functions for device nodes and named pipes.

use std::os::unix::fs::MetadataExt;

use brine_function::prelude::*;
use brine_host::fs::Mode;
use rustix::fs::{major, minor};

use crate::nodes::{Node, NodeKind};
use crate::owners::Ownership;
use crate::paths::{UserPath, require_parent};
use crate::permissions::{Permissions, owned_folders};

/// Tells whether a path is a character device.
#[function]
pub fn is_chrdev(
    /// The path.
    name: UserPath,
) -> bool {
    name.metadata().is_ok_and(|found| NodeKind::Character.is(&found))
}

/// Tells whether a path is a block device.
#[function]
pub fn is_blkdev(
    /// The path.
    name: UserPath,
) -> bool {
    name.metadata().is_ok_and(|found| NodeKind::Block.is(&found))
}

/// Tells whether a path is a named pipe.
#[function]
pub fn is_fifo(
    /// The path.
    name: UserPath,
) -> bool {
    name.metadata().is_ok_and(|found| NodeKind::Pipe.is(&found))
}

/// Returns a device's major and minor numbers, or zeros for anything else.
#[function]
pub fn get_devmm(
    /// The path.
    name: UserPath,
) -> Value {
    let device = name.metadata().map_or(0, |found| found.rdev());
    super::pair(major(device), minor(device))
}

#[derive(Args)]
pub struct Device {
    /// The node's path.
    name: UserPath,
    /// The device's major number.
    major: u32,
    /// The device's minor number.
    minor: u32,
}

#[derive(Args)]
pub struct Access {
    #[arg(flatten)]
    ownership: Ownership,
    /// The node's mode: by default 0600 for `mknod`, and 0660 for the others.
    mode: Option<Mode>,
}

/// Creates a device node or a named pipe, and any missing folders around it.
#[function]
pub fn mknod(
    cx: &Context,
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
    #[arg(flatten)] access: Access,
) -> Result<Map> {
    if !cx.scope().dry_run {
        require_parent(&name, Some(owned_folders(cx, &access.ownership.look_up(), None)?))?;
    }
    let access = Access { mode: access.mode.or(Some(Mode::new(0o600))), ..access };
    Ok(create(cx, ntype, Device { name, major, minor }, access))
}

/// Creates a character device.
#[function]
pub fn mknod_chrdev(
    cx: &Context,
    #[arg(flatten)] device: Device,
    #[arg(flatten)] access: Access,
) -> Map {
    create(cx, NodeKind::Character, device, access)
}

/// Creates a block device.
#[function]
pub fn mknod_blkdev(
    cx: &Context,
    #[arg(flatten)] device: Device,
    #[arg(flatten)] access: Access,
) -> Map {
    create(cx, NodeKind::Block, device, access)
}

/// Creates a named pipe.
#[function]
pub fn mknod_fifo(
    cx: &Context,
    /// The pipe's path.
    name: UserPath,
    #[arg(flatten)] access: Access,
) -> Map {
    create(cx, NodeKind::Pipe, Device { name, major: 0, minor: 0 }, access)
}

fn create(
    cx: &Context,
    kind: NodeKind,
    Device { name, major, minor }: Device,
    access: Access,
) -> Map {
    let (node, path) = (Node { kind, major, minor }, name.clone());
    let permissions = Permissions::new(&access.ownership, access.mode.or(Some(Mode::new(0o660))));
    let plan = Plan::change("", node.announcement(&name), move |cx, outcome| {
        node.create(cx, &path, &permissions)?;
        outcome.changes = node.announcement(&path);
        Ok(())
    });
    super::carry_out(cx, plan, &name, None)
}
