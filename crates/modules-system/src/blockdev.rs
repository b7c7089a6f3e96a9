//! Formatting and tuning block devices, through the `disk` functions.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use brine_function::Module;
use brine_function::prelude::*;

use crate::machine::{operand, tool};

pub const MODULE: Module =
    Module { name: "blockdev", doc: "Block devices.", functions: &[], states: &[FORMATTED, TUNED] };

/// Makes sure that a device has a type of file system.
#[state]
fn formatted(
    cx: &Context,
    /// The device.
    name: String,
    /// The type of file system.
    #[arg(default = "ext4")]
    fs_type: String,
    /// Format it even if that destroys another file system or a partition table.
    force: bool,
    /// For ext, the bytes of space for each inode; for xfs, an inode's size.
    inode_size: Option<u64>,
    /// For ext, 1 to leave the inode tables to be written in the background, or 0.
    lazy_itable_init: Option<u8>,
    /// For FAT, the size of its entries: 12, 16 or 32.
    fat: Option<u8>,
) -> Result<Plan> {
    if !Path::new(&name).exists() {
        bail!("{name} does not exist");
    }
    let old = probe(cx, &name, "TYPE")?;
    let shown = if matches!(&*fs_type, "fat" | "msdos") { "vfat".into() } else { fs_type.clone() };
    if old == shown {
        return Ok(Plan::unchanged(format!("{name} has the file system {fs_type} already")));
    }
    cx.which(format!("mkfs.{fs_type}")).explain(|| format!("`mkfs.{fs_type}` is not installed"))?;
    // Without a terminal, mke2fs overwrites whatever is there and asks nobody.
    if !force && !old.is_empty() {
        bail!("{name} holds {old}; `force: True` would destroy it");
    }
    if !force && !probe(cx, &name, "PTTYPE")?.is_empty() {
        bail!("{name} holds a partition table; `force: True` would destroy it");
    }
    Ok(Plan::change(
        format!("{name} would be formatted as {fs_type}"),
        Map::new(),
        move |cx, outcome| {
            let arguments = Arguments::new()
                .arg(&name)
                .arg(&fs_type)
                .arg(inode_size)
                .arg(lazy_itable_init)
                .arg(fat)
                .arg(force);
            if !cx.call("disk.format", &arguments)?.is_truthy()
                || probe(cx, &name, "TYPE")? != shown
            {
                bail!("{name} could not be formatted as {fs_type}; the log has the output of mkfs");
            }
            outcome.say(format!("{name} was formatted as {fs_type}"));
            // Salt reports the new type under both keys.
            outcome.changes = map! { "new" => &fs_type, "old" => &fs_type };
            Ok(())
        },
    ))
}

/// Makes sure that a block device has these settings.
#[state]
fn tuned(
    cx: &Context,
    /// The device.
    name: String,
    /// The read-ahead, in sectors of 512 bytes.
    #[arg(name = "read-ahead")]
    read_ahead: Option<u64>,
    /// The file system's read-ahead, in sectors of 512 bytes.
    #[arg(name = "filesystem-read-ahead")]
    filesystem_read_ahead: Option<u64>,
    /// Make the device read-only.
    #[arg(name = "read-only")]
    read_only: bool,
    /// Make the device writable.
    #[arg(name = "read-write")]
    read_write: bool,
) -> Result<Plan> {
    if !Path::new(&name).metadata().is_ok_and(|found| found.file_type().is_block_device()) {
        bail!("{name} is not a block device");
    }
    if read_only && read_write {
        bail!("`read-only` and `read-write` contradict each other");
    }
    let current =
        cx.call("disk.dump", &Arguments::new().arg(&name).arg(list!["getra", "getfra", "getro"]))?;
    let read = |query: &str| {
        current
            .get(query)
            .map(Value::to_text)
            .explain(|| format!("cannot read the settings of {name}"))
    };
    let (mut arguments, mut changes) = (Arguments::new().arg(&name), Map::new());
    for (setting, query, wanted) in [
        ("read-ahead", "getra", read_ahead),
        ("filesystem-read-ahead", "getfra", filesystem_read_ahead),
    ] {
        let old = read(query)?;
        if let Some(wanted) = wanted.filter(|wanted| wanted.to_string() != old) {
            arguments = arguments.named(setting, wanted);
            changes.insert(setting, format!("Changed from {old} to {wanted}"));
        }
    }
    let is_read_only = read("getro")? == "1";
    if (read_only && !is_read_only) || (read_write && is_read_only) {
        let setting = if read_only { "read-only" } else { "read-write" };
        arguments = arguments.named(setting, true);
        changes.insert(setting, "Changed from False to True");
    }
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("{name} has these settings already")));
    }
    Ok(Plan::change(
        format!("The settings of {name} would change"),
        Map::new(),
        move |cx, outcome| {
            cx.call("disk.tune", &arguments)?;
            outcome.changes = changes;
            outcome.say(format!("The settings of {name} were changed"));
            Ok(())
        },
    ))
}

/// Reads the device itself, not blkid's cache. Empty if it has no such tag.
fn probe(cx: &Context, device: &str, tag: &str) -> Result<String> {
    const NOTHING_FOUND: i32 = 2;
    let output = tool(cx, "blkid", "util-linux")?
        .args(["-p", "-o", "value", "-s", tag, operand(device)?])
        .run()?;
    if output.code == NOTHING_FOUND && output.stderr.is_empty() {
        Ok(String::new())
    } else {
        Ok(output.checked()?.text())
    }
}
