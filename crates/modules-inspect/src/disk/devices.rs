//! Block devices, through util-linux's programs.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs::realpath;

use crate::{kernel, operand, record};

/// Returns the label, UUID and type of block devices.
#[function]
pub fn blkid(
    cx: &Context,
    /// Only this device.
    device: Option<String>,
    /// Only devices with this attribute, such as `TYPE=ext4`.
    token: Option<String>,
) -> Result<Map> {
    let command = match &device {
        Some(device) => cx.command("blkid").arg(operand(device)?),
        None => cx.command("blkid").option("-t", token),
    };
    Ok(command.run()?.text().lines().filter_map(blkid_row).collect())
}

fn blkid_row(line: &str) -> Option<(&str, Map)> {
    let (device, attributes) = line.split_once(": ")?;
    let attributes = shlex::split(attributes)?;
    Some((device, attributes.iter().filter_map(|attribute| attribute.split_once('=')).collect()))
}

/// Returns the type of the file system on a device, or empty text.
#[function]
pub fn fstype(
    cx: &Context,
    /// The device.
    device: String,
) -> Result<String> {
    let mounted = kernel::mounts()?.into_iter().find(|mount| mount.device == device);
    if let Some(mount) = mounted {
        return Ok(mount.kind);
    }
    Ok(cx
        .command("blkid")
        .args(["-p", "-o", "value", "-s", "TYPE", operand(&device)?])
        .run()?
        .text())
}

/// Returns the type of the file system that holds a path.
#[function]
pub fn get_fstype_from_path(
    /// The path.
    path: PathBuf,
) -> Result<String> {
    let path = realpath(path);
    let above = kernel::mounts()?.into_iter().filter(|mount| path.starts_with(&mount.point));
    Ok(above
        .max_by_key(|mount| mount.point.as_os_str().len())
        .map(|mount| mount.kind)
        .unwrap_or_default())
}

/// Returns a device's sizes and settings from `blockdev`, or false if it has none.
#[function]
pub fn dump(
    cx: &Context,
    /// The device.
    device: String,
    /// Only these, such as `getra`.
    args: OneOrMany<String>,
) -> Result<Value> {
    const QUERIES: &str = "getro getsz getss getpbsz getiomin getioopt getalignoff getmaxsect getsize getsize64 getra getfra";
    if let Some(unknown) = args.iter().find(|name| !QUERIES.split(' ').any(|query| query == *name))
    {
        bail!("`{unknown}` is none of {QUERIES}");
    }
    let queries = if args.is_empty() { QUERIES.into() } else { args.join(" ") };
    let output = cx
        .command("blockdev")
        .args(queries.split(' ').map(|query| format!("--{query}")))
        .arg(operand(&device)?)
        .run()?;
    Ok(if output.success() { record(&queries, output.lines()).into() } else { false.into() })
}

/// Changes a device's settings, and returns their new values.
#[function]
pub fn tune(
    cx: &Context,
    /// The device.
    device: String,
    /// The read-ahead, in sectors of 512 bytes.
    #[arg(keyword, name = "read-ahead")]
    read_ahead: Option<u64>,
    /// The file system's read-ahead, in sectors of 512 bytes.
    #[arg(keyword, name = "filesystem-read-ahead")]
    filesystem_read_ahead: Option<u64>,
    /// Make the device read-only.
    #[arg(keyword, name = "read-only")]
    read_only: bool,
    /// Make the device writable.
    #[arg(keyword, name = "read-write")]
    read_write: bool,
) -> Result<Value> {
    let touched = [
        ("getra", read_ahead.is_some()),
        ("getfra", filesystem_read_ahead.is_some()),
        ("getro", read_only || read_write),
    ];
    let queries: Vec<String> =
        touched.iter().filter(|(_, touched)| *touched).map(|(query, _)| (*query).into()).collect();
    if queries.is_empty() {
        bail!("give a setting to change");
    }
    cx.command("blockdev")
        .option("--setra", read_ahead.map(|sectors| sectors.to_string()))
        .option("--setfra", filesystem_read_ahead.map(|sectors| sectors.to_string()))
        .flag("--setro", read_only)
        .flag("--setrw", read_write)
        .arg(operand(&device)?)
        .succeed()?;
    dump(cx, device, OneOrMany(queries))
}

/// Erases the file system signatures from a device, and tells whether that worked.
#[function]
pub fn wipe(
    cx: &Context,
    /// The device.
    device: String,
) -> Result<bool> {
    Ok(cx.command("wipefs").args(["-a", operand(&device)?]).run()?.has_worked())
}

/// Grows an ext2, ext3 or ext4 file system to fill its device, and tells whether that worked.
#[function]
pub fn resize2fs(
    cx: &Context,
    /// The device.
    device: String,
) -> Result<bool> {
    Ok(cx.command("resize2fs").arg(operand(&device)?).run()?.has_worked())
}

/// Makes a file system on a device, and tells whether that worked.
#[function]
pub fn format(
    cx: &Context,
    /// The device.
    device: String,
    /// The type of file system.
    #[arg(default = "ext4".into())]
    fs_type: String,
    /// For ext, the bytes of space for each inode; for xfs, an inode's size.
    inode_size: Option<u64>,
    /// For ext, 1 to leave the inode tables to be written in the background, or 0.
    lazy_itable_init: Option<u8>,
    /// For FAT, the size of its entries: 12, 16 or 32.
    fat: Option<u8>,
    /// Format a device that is in use or has a file system.
    force: bool,
) -> Result<bool> {
    let mkfs = cx.command("mkfs").args(["-t", operand(&fs_type)?]);
    let mkfs = match fs_type.as_str() {
        "xfs" => mkfs.option("-i", inode_size.map(|size| format!("size={size}"))).flag("-f", force),
        ext if ext.starts_with("ext") => mkfs
            .option("-i", inode_size.map(|size| size.to_string()))
            .option("-E", lazy_itable_init.map(|lazy| format!("lazy_itable_init={lazy}")))
            .flag("-F", force),
        dos if dos.ends_with("fat") => mkfs.option("-F", fat.map(|bits| bits.to_string())),
        _ => mkfs,
    };
    Ok(mkfs.arg(operand(&device)?).run()?.has_worked())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_may_hold_spaces() {
        let row = blkid_row(r#"/dev/sda1: LABEL="my \"disk\"" TYPE="ext4""#);
        assert_eq!(row, Some(("/dev/sda1", map! { "LABEL" => "my \"disk\"", "TYPE" => "ext4" })));
    }
}
