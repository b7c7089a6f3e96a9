//! The `mount` states, apart from `mount.mounted`.

use std::path::{Path, PathBuf};

use brine_function::State;
use brine_function::prelude::*;

use super::active::{mounted_at, swap_path, swaps, tagged};
use super::fstab::{self, Entry, Field, Standing};
use super::functions::{Request, check_device, unmount};
use super::mounted::MOUNTED;
use super::record;
use super::swap::swapon;
use crate::machine::{operand, tool};

pub const ALL: &[State] = &[FSTAB_ABSENT, FSTAB_PRESENT, MOUNTED, SWAP, UNMOUNTED];

choice! {
    enum Naming {
        Device = "device",
        Label = "LABEL",
        Uuid = "UUID",
        PartitionLabel = "PARTLABEL",
        PartitionUuid = "PARTUUID",
    }
}

/// Makes sure that nothing is mounted at a place.
#[state]
fn unmounted(
    /// The mount point.
    name: String,
    /// The device that is meant; with another one mounted there, the state fails.
    device: Option<String>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
    /// Also remove its entry from the table.
    persist: bool,
    /// Who runs `umount`.
    user: Option<String>,
) -> Result<Plan> {
    let active = mounted_at(operand(&name)?)?;
    let device = device.filter(|device| !device.is_empty());
    let is_listed = persist && is_listed(&config, &name, device.as_deref())?;
    let prediction = match (&active, is_listed) {
        (None, false) => return Ok(Plan::unchanged(format!("{name} is unmounted already"))),
        (None, true) => format!("{name} would be removed from {}", config.display()),
        (Some(_), _) => format!("{name} would be unmounted"),
    };
    Ok(Plan::change(prediction, Map::new(), move |cx, outcome| {
        if let Some(active) = active {
            check_device(cx, &active, device.as_deref())?;
            unmount(cx, &name, user.as_deref(), false)?;
            outcome.changes.insert("umount", true);
            outcome.say(format!("{name} was unmounted"));
            record::set(cx, &active.path().to_string_lossy(), None)?;
        }
        if is_listed {
            fstab::remove(&config, &name, device.as_deref())?;
            outcome.changes.insert("persist", "purged");
            outcome.say(format!("{name} was removed from {}", config.display()));
        }
        Ok(())
    }))
}

/// Makes sure that a swap area is in use, now and at boot.
#[state(strict)]
fn swap(
    cx: &Context,
    /// The device or file.
    name: String,
    /// Keep an entry in the table.
    #[arg(default = true)]
    persist: bool,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
) -> Result<Plan> {
    let is_active = swaps()?.contains_key(&swap_path(cx, &name)?);
    let entry = Entry::new("none", &name, "swap", &[], [0, 0])?;
    let must_list = persist && !matches!(entry.standing(&config, &[]), Ok(Standing::Present));
    let prediction = match (is_active, must_list) {
        (true, false) => return Ok(Plan::unchanged(format!("{name} is in use as swap already"))),
        (true, true) => format!("The entry for {name} would be written to {}", config.display()),
        (false, _) => format!("{name} would be used as swap"),
    };
    Ok(Plan::change(prediction, Map::new(), move |cx, outcome| {
        if !is_active {
            let stats = swapon(cx, name.clone(), None)?.remove("stats");
            outcome.changes = stats.and_then(|stats| stats.parse().ok()).unwrap_or_default();
            outcome.say(format!("{name} is in use as swap now"));
        }
        if must_list {
            persist_entry(&entry, &config, &[], outcome)?;
        }
        Ok(())
    }))
}

/// Makes sure that the table has an entry.
#[state(strict)]
#[expect(clippy::too_many_arguments, reason = "these are Salt's")]
fn fstab_present(
    cx: &Context,
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    /// The type of file system.
    fs_vfstype: String,
    /// The options, as a list or with commas; by default, `defaults`.
    fs_mntops: CommaList,
    /// The fifth field.
    #[arg(default = 0)]
    fs_freq: u32,
    /// When `fsck` checks it at boot; 0 for never.
    #[arg(default = 0)]
    fs_passno: u32,
    /// How the entry names the device, if not as the state does.
    mount_by: Option<Naming>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
    /// Mount it when the entry is new.
    #[arg(default = true)]
    mount: bool,
    /// The fields that tell an existing entry for the same thing; by default the device, or for some types the mount point.
    match_on: OneOrMany<Field>,
    /// Leave an existing entry as it is.
    not_change: bool,
    /// Has no effect on Linux, as in Salt.
    #[arg(name = "fs_mount")]
    _at_boot: Option<bool>,
) -> Result<Plan> {
    let (device, point) = (renamed(cx, &name, mount_by)?, without_last_slash(&fs_file).to_owned());
    let entry = Entry::new(&point, &device, &fs_vfstype, &fs_mntops.0, [fs_freq, fs_passno])?;
    let standing = entry.standing(&config, &match_on)?;
    let table = config.display().to_string();
    if standing == Standing::Present || (standing == Standing::Different && not_change) {
        return Ok(Plan::unchanged(format!("{table} has the entry for {point} already")));
    }
    Ok(Plan::change(
        format!("The entry for {point} would be written to {table}"),
        Map::new(),
        move |cx, outcome| {
            outcome.changes.insert("persist", entry.put(&config, &match_on)?.as_str());
            outcome.say(format!("The entry for {point} was written to {table}"));
            if mount
                && standing == Standing::Missing
                && fs_vfstype != "swap"
                && mounted_at(&point)?.is_none()
            {
                let (device, fstype) = (Some(device), Some(fs_vfstype));
                Request {
                    name: point.clone(),
                    device,
                    fstype,
                    opts: fs_mntops,
                    ..Request::default()
                }
                .mount(cx)?;
                outcome.say(format!("{point} was mounted"));
            }
            Ok(())
        },
    ))
}

/// Makes sure that the table lacks an entry.
#[state(strict)]
fn fstab_absent(
    cx: &Context,
    /// The device.
    name: String,
    /// The mount point.
    fs_file: String,
    /// How the entry names the device, if not as the state does.
    mount_by: Option<Naming>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
) -> Result<Plan> {
    // A device that is gone cannot be looked up, and then the mount point alone tells its entry.
    let device = renamed(cx, &name, mount_by).ok();
    let table = config.display().to_string();
    if !is_listed(&config, &fs_file, device.as_deref())? {
        return Ok(Plan::unchanged(format!("{table} has no entry for {name} at {fs_file}")));
    }
    Ok(Plan::change(
        format!("The entry for {fs_file} would be removed from {table}"),
        Map::new(),
        move |_, outcome| {
            fstab::remove(&config, &fs_file, device.as_deref())?;
            outcome.changes.insert("persist", "removed");
            outcome.say(format!("The entry for {fs_file} was removed from {table}"));
            Ok(())
        },
    ))
}

pub fn persist_entry(
    entry: &Entry,
    table: &Path,
    match_on: &[Field],
    outcome: &mut Outcome,
) -> Result<()> {
    let change = match entry.put(table, match_on)? {
        Standing::Present => return Ok(()),
        Standing::Missing => "new",
        Standing::Different => "update",
    };
    outcome.changes.insert("persist", change);
    outcome.say(format!("Its entry was written to {}", table.display()));
    Ok(())
}

pub fn without_last_slash(point: &str) -> &str {
    Some(point.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(point)
}

fn is_listed(table: &Path, point: &str, device: Option<&str>) -> Result<bool> {
    Ok(fstab::entries(table)?.iter().any(|entry| entry.is_for(point, device)))
}

/// The same device, named in another way.
fn renamed(cx: &Context, device: &str, naming: Option<Naming>) -> Result<String> {
    let Some(naming) = naming.filter(|naming| !device.starts_with(&format!("{naming}="))) else {
        return Ok(device.into());
    };
    let paths = tagged(cx, device)?.unwrap_or_else(|| vec![device.into()]);
    let [path] = paths.as_slice() else { bail!("{device} names {} devices, not one", paths.len()) };
    if naming == Naming::Device {
        return Ok(path.clone());
    }
    let blkid = tool(cx, "blkid", "util-linux")?.args(["-o", "value", "-s", naming.as_str()]);
    match blkid.arg(operand(path)?).run()?.text() {
        value if value.is_empty() => bail!("{device} has no {naming}"),
        value => Ok(format!("{naming}={value}")),
    }
}
