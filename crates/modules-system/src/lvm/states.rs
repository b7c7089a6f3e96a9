//! The `lvm` states.

use std::cmp::Ordering;

use brine_function::State;
use brine_function::prelude::*;

use super::functions::{
    Placement, Size, lvcreate, lvremove, lvresize, pvcreate, pvremove, vgcreate, vgextend,
    vgremove, volume_path,
};
use super::report::{EXTENTS, GROUP_NAME, Layer, SECTORS};

pub const ALL: &[State] = &[LV_ABSENT, LV_PRESENT, PV_ABSENT, PV_PRESENT, VG_ABSENT, VG_PRESENT];

/// Makes sure that a device is a physical volume.
#[state]
fn pv_present(
    cx: &Context,
    /// The device.
    name: String,
    /// Wipe any file system that is on it.
    #[arg(default = true)]
    force: bool,
    /// Long options of `pvcreate`, such as `dataalignment`.
    #[arg(extra)]
    options: Map,
) -> Result<Plan> {
    let is_needed = Layer::Physical.find(cx, &name)?.is_none();
    Ok(plan(is_needed, name, "created", move |cx, name| {
        pvcreate(cx, CommaList(vec![name]), true, force, options)
    }))
}

/// Makes sure that a device is not a physical volume.
#[state(strict)]
fn pv_absent(
    cx: &Context,
    /// The device.
    name: String,
) -> Result<Plan> {
    let is_needed = Layer::Physical.find(cx, &name)?.is_some();
    Ok(plan(is_needed, name, "removed", |cx, name| pvremove(cx, CommaList(vec![name]), true, true)))
}

/// Makes sure that a volume group exists and has these devices.
#[state]
fn vg_present(
    cx: &Context,
    /// The group.
    name: String,
    /// Its devices.
    devices: CommaList,
    /// Answer yes to every question when creating it.
    force: bool,
    /// Long options of `vgcreate`, such as `physicalextentsize`.
    #[arg(extra)]
    options: Map,
) -> Result<Plan> {
    if Layer::Group.find(cx, &name)?.is_none() {
        return Ok(plan(true, name, "created", move |cx, name| {
            vgcreate(cx, name, devices, force, options)
        }));
    }
    let mut missing = Vec::new();
    for device in devices.0 {
        match Layer::Physical.find(cx, &device)?.as_ref().and_then(|row| row.get_str(GROUP_NAME)) {
            Some(group) if group == name => {}
            None | Some("" | "#orphans_lvm2") => missing.push(device),
            Some(group) => bail!("{device} belongs to the group {group}"),
        }
    }
    if missing.is_empty() {
        return Ok(Plan::unchanged(format!("{name} has its devices already")));
    }
    Ok(Plan::change(
        format!("{} would be added to {name}", missing.join(", ")),
        Map::new(),
        move |cx, outcome| {
            for device in missing {
                Layer::Physical
                    .find(cx, &device)?
                    .explain(|| format!("{device} is not a physical volume"))?;
                vgextend(cx, name.clone(), CommaList(vec![device.clone()]), false)?;
                outcome.say(format!("{device} was added to {name}"));
                outcome.changes.insert(device, format!("added to {name}"));
            }
            Ok(())
        },
    ))
}

/// Makes sure that a volume group does not exist, removing its logical volumes with it.
#[state(strict)]
fn vg_absent(
    cx: &Context,
    /// The group.
    name: String,
) -> Result<Plan> {
    let is_needed = Layer::Group.find(cx, &name)?.is_some();
    Ok(plan(is_needed, name, "removed", |cx, name| vgremove(cx, name, true)))
}

/// Makes sure that a logical volume exists and has a size. With `snapshot`, that names a snapshot of `name`.
#[state]
fn lv_present(
    cx: &Context,
    /// The volume.
    name: String,
    /// Its group.
    vgname: String,
    #[arg(flatten)] size: Size,
    #[arg(flatten)] placement: Placement,
    /// When resizing, resize the file system on it too.
    resizefs: bool,
    /// Long options of `lvcreate`, such as `stripes`.
    #[arg(extra)]
    options: Map,
) -> Result<Plan> {
    let (mut name, mut placement) = (name, placement);
    if let Some(snapshot) = &mut placement.snapshot {
        std::mem::swap(snapshot, &mut name);
    }
    let path = volume_path(&vgname, &name);
    let Some(volume) = Layer::Logical.find(cx, &path)? else {
        size.option()?;
        return Ok(plan(true, name, "created", move |cx, name| {
            lvcreate(cx, name, vgname, size, placement, options)
        }));
    };
    // A snapshot is listed with the size of its origin.
    let growth =
        if placement.snapshot.is_some() { Ordering::Equal } else { growth(&size, &volume)? };
    if growth.is_lt() && !placement.force {
        bail!("{name} is larger than that, and shrinking it needs `force: True`");
    }
    Ok(plan(growth.is_ne(), name, "resized", move |cx, _| {
        lvresize(cx, size.size, path, size.extents, placement.force, resizefs)
    }))
}

/// Makes sure that a logical volume does not exist.
#[state(strict)]
fn lv_absent(
    cx: &Context,
    /// The volume.
    name: String,
    /// Its group.
    vgname: String,
) -> Result<Plan> {
    let is_needed = Layer::Logical.find(cx, &volume_path(&vgname, &name))?.is_some();
    Ok(plan(is_needed, name, "removed", move |cx, name| lvremove(cx, name, vgname, true)))
}

fn plan<T: Into<Value>>(
    is_needed: bool,
    name: String,
    done: &'static str,
    act: impl FnOnce(&Context, String) -> Result<T> + 'static,
) -> Plan {
    if !is_needed {
        return Plan::unchanged(format!("{name} is as it should be"));
    }
    Plan::change(format!("{name} would be {done}"), Map::new(), move |cx, outcome| {
        outcome.changes.insert(done, act(cx, name.clone())?);
        outcome.say(format!("{name} was {done}"));
        Ok(())
    })
}

/// Compared in whole extents, since LVM rounds a size up to them. A share of the group is never resized.
fn growth(wanted: &Size, volume: &Map) -> Result<Ordering> {
    if wanted.size.is_none() && wanted.extents.as_ref().is_none_or(|extents| extents.contains('%'))
    {
        return Ok(Ordering::Equal);
    }
    let number = |column| {
        volume
            .get(column)
            .and_then(|cell| cell.parse::<u64>().ok())
            .explain(|| "`lvdisplay` gave no size")
    };
    let extents = number(EXTENTS)?;
    let wanted = match wanted.option()? {
        ["-L", size] => {
            let sectors =
                sectors(size).explain(|| format!("{size:?} is not a size such as `10G`"))?;
            sectors.div_ceil((number(SECTORS)? / extents.max(1)).max(1))
        }
        [_, count] => count.parse().explain(|| "argument `extents`")?,
    };
    Ok(wanted.cmp(&extents))
}

fn sectors(size: &str) -> Option<u64> {
    let size = size.to_lowercase();
    let number = size.trim_end_matches(char::is_alphabetic);
    let per_unit: u64 = match size.strip_prefix(number)? {
        "s" => 1,
        "k" | "kb" => 2,
        "" | "m" | "mb" => 2 << 10,
        "g" | "gb" => 2 << 20,
        "t" | "tb" => 2 << 30,
        "p" | "pb" => 2 << 40,
        _ => return None,
    };
    let number: f64 =
        number.parse().ok().filter(|_| number.starts_with(|c: char| c.is_ascii_digit()))?;
    Some((number * per_unit as f64).ceil() as u64)
}
