//! The `mount` functions.

use std::path::{Path, PathBuf};

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::accounts;
use brine_host::fs::{NewFolders, Owner};

use super::active::{self, Mount, mounted_at};
use super::fstab::unescape;
use super::{record, swap, table};
use crate::machine::{operand, tool};

pub const ALL: &[Function] = &[
    ACTIVE,
    DELETE_MOUNT_CACHE,
    table::FSTAB,
    GET_DEVICE_FROM_PATH,
    GET_MOUNT_FROM_PATH,
    IS_FUSE_EXEC,
    IS_MOUNTED,
    MOUNT,
    READ_MOUNT_CACHE,
    REMOUNT,
    table::RM_FSTAB,
    table::SET_FSTAB,
    swap::SWAPOFF,
    swap::SWAPON,
    swap::SWAPS,
    UMOUNT,
    WRITE_MOUNT_CACHE,
];

choice! { enum Utility { Mount = "mount" } }

#[derive(Args, Clone, Default)]
pub struct Request {
    /// The mount point.
    pub name: String,
    /// The device. Without one, the place is mounted as `/etc/fstab` says.
    pub device: Option<String>,
    /// Create the mount point if it is missing.
    pub mkmnt: bool,
    /// The type of file system.
    pub fstype: Option<String>,
    /// The options, as a list or with commas.
    pub opts: CommaList,
    /// Who runs `mount`.
    pub user: Option<String>,
}

impl Request {
    pub fn mount(&self, cx: &Context) -> Result<()> {
        if self.mkmnt {
            self.create_point(cx)?;
        }
        let options = Some(self.opts.0.join(",")).filter(|options| !options.is_empty());
        let device = self.device.as_deref().filter(|device| !device.is_empty()).map(unescape);
        let command = tool(cx, "mount", "util-linux")?
            .runas(self.user.as_deref())
            .option("-o", options)
            .option("-t", self.fstype.as_deref().filter(|kind| !kind.is_empty()))
            .args(device.as_deref().map(operand).transpose()?);
        command.arg(operand(&self.name)?).succeed().map(drop)
    }

    /// Mounts the place if nothing is mounted there.
    pub fn remount(&self, cx: &Context) -> Result<()> {
        let mut request = self.clone();
        if mounted_at(&self.name)?.is_some() {
            request.opts.0.push("remount".into());
        }
        request.mount(cx)
    }

    pub fn create_point(&self, cx: &Context) -> Result<()> {
        if !Path::new(&self.name).exists() {
            let uid =
                self.user.as_deref().map(accounts::require_user).transpose()?.map(|user| user.uid);
            let folders =
                NewFolders::default().umask(cx.scope().umask).owner(Owner { uid, gid: None });
            folders.create(Path::new(&self.name))?;
        }
        Ok(())
    }

    pub fn record(&self) -> Map {
        map! {
            "device" => self.device.as_ref(),
            "fstype" => self.fstype.as_ref(),
            "mkmnt" => self.mkmnt,
            "opts" => self.opts.0.as_slice(),
        }
    }
}

pub fn unmount(cx: &Context, point: &str, user: Option<&str>, lazy: bool) -> Result<()> {
    tool(cx, "umount", "util-linux")?
        .runas(user)
        .flag("-l", lazy)
        .arg(operand(point)?)
        .succeed()
        .map(drop)
}

/// Returns what is mounted, by mount point.
#[function]
fn active(
    cx: &Context,
    /// Add each mount's numbers, root, UUID and label, and list the file system's own options apart.
    extended: bool,
) -> Result<Map> {
    let devices = if extended {
        cx.call("disk.blkid", &Arguments::new()).unwrap_or_default()
    } else {
        Value::Null
    };
    let describe = |mount: &Mount| {
        let mut about = map! {
            "device" => &mount.device,
            "alt_device" => &mount.device,
            "fstype" => &mount.kind,
            "opts" => mount.all_options(),
        };
        if extended {
            let (major, minor) = mount.number.split_once(':').unwrap_or_default();
            let tag = |name: &str| devices.get(&mount.device)?.get(name)?.as_str();
            about.extend(map! {
                "mountid" => &mount.id,
                "parentid" => &mount.parent,
                "major" => major,
                "minor" => minor,
                "root" => &mount.root,
                "opts" => mount.options.as_slice(),
                "superopts" => mount.shared_options.as_slice(),
                "device_uuid" => tag("UUID").map(str::to_lowercase),
                "device_label" => tag("LABEL"),
            });
        }
        (mount.point.clone(), about)
    };
    Ok(active::mounts()?.iter().map(describe).collect())
}

/// Tells whether something is mounted at a place.
#[function]
fn is_mounted(
    /// The mount point.
    name: String,
) -> Result<bool> {
    Ok(mounted_at(&name)?.is_some())
}

/// Returns the mount point that a path is below.
#[function]
fn get_mount_from_path(
    /// The path.
    path: PathBuf,
) -> Result<PathBuf> {
    Ok(active::holding(&path)?.path())
}

/// Returns the device that a path is on.
#[function]
fn get_device_from_path(
    /// The path.
    path: PathBuf,
) -> Result<String> {
    Ok(active::holding(&path)?.device)
}

/// Mounts a file system.
#[function]
fn mount(
    cx: &Context,
    #[arg(flatten)] request: Request,
    /// Only `mount`; disk images are not opened through guestfs or qemu-nbd.
    #[arg(name = "util")]
    _utility: Option<Utility>,
) -> Result<bool> {
    request.mount(cx).map(|()| true)
}

/// Mounts a file system again with new options, or for the first time.
#[function]
fn remount(cx: &Context, #[arg(flatten)] request: Request) -> Result<bool> {
    request.remount(cx).map(|()| true)
}

/// Unmounts a file system.
#[function]
fn umount(
    cx: &Context,
    /// The mount point.
    name: String,
    /// The device that must be the one mounted there.
    device: Option<String>,
    /// Who runs `umount`.
    user: Option<String>,
    /// Only `mount`.
    #[arg(name = "util")]
    _utility: Option<Utility>,
    /// Detach it now, even if it is in use.
    lazy: bool,
) -> Result<Value> {
    let Some(mount) = mounted_at(&name)? else {
        return Ok(format!("{name} does not have anything mounted").into());
    };
    check_device(cx, &mount, device.as_deref())?;
    unmount(cx, &name, user.as_deref(), lazy).map(|()| true.into())
}

pub fn check_device(cx: &Context, mount: &Mount, device: Option<&str>) -> Result<()> {
    match device.filter(|device| !device.is_empty()) {
        Some(device) if !mount.is_of(cx, device)? && !mount.is_bind_of(device).unwrap_or(false) => {
            bail!("{} has {} mounted, not {device}", mount.point, mount.device)
        }
        _ => Ok(()),
    }
}

/// Tells whether a program is a FUSE file system.
#[function]
fn is_fuse_exec(
    cx: &Context,
    /// The program.
    cmd: String,
) -> Result<bool> {
    let Some(program) = cx.which(cmd) else { return Ok(false) };
    Ok(tool(cx, "ldd", "the C library")?.arg(program).run()?.text().contains("libfuse"))
}

/// Returns how `mount.mounted` last mounted a place.
#[function]
fn read_mount_cache(
    cx: &Context,
    /// The mount point.
    name: String,
) -> Map {
    record::of(cx, &name)
}

/// Records how a place was mounted.
#[function]
fn write_mount_cache(
    cx: &Context,
    /// The mount point.
    real_name: String,
    /// The device.
    device: Option<String>,
    /// Whether the mount point was to be created.
    mkmnt: bool,
    /// The type of file system.
    fstype: Option<String>,
    /// The options.
    mount_opts: CommaList,
) -> Result<bool> {
    let request = Request { name: real_name, device, mkmnt, fstype, opts: mount_opts, user: None };
    record::set(cx, &request.name, Some(request.record())).map(|()| true)
}

/// Forgets how a place was mounted.
#[function]
fn delete_mount_cache(
    cx: &Context,
    /// The mount point.
    real_name: String,
) -> Result<bool> {
    record::set(cx, &real_name, None).map(|()| true)
}
