//! The `lvm` functions.

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::fs::realpath;
use brine_host::process::Command;

use super::report::{Layer, lvm_tool};
use crate::machine::operand;

pub const ALL: &[Function] = &[
    LVCREATE, LVDISPLAY, LVREMOVE, LVRESIZE, PVCREATE, PVDISPLAY, PVREMOVE, VGCREATE, VGDISPLAY,
    VGEXTEND, VGREMOVE,
];

const PV_OPTIONS: &str = "dataalignment dataalignmentoffset labelsector metadatacopies metadataignore \
    metadatasize norestorefile pvmetadatacopies restorefile setphysicalvolumesize";
const VG_OPTIONS: &str = "addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes \
    metadatacopies metadatatype physicalextentsize vgmetadatacopies zero";
const LV_OPTIONS: &str = "activate chunksize contiguous discards ignoremonitoring minor mirrors monitor nosync \
    noudevsync permission persistent poolmetadatasize readahead regionsize stripes stripesize thin type virtualsize zero";
const WITHOUT_VALUE: [&str; 5] =
    ["ignoremonitoring", "norestorefile", "nosync", "noudevsync", "thin"];

/// How large a logical volume is to be.
#[derive(Args, Clone)]
pub struct Size {
    /// The size, such as `10G`; megabytes without a unit.
    pub size: Option<String>,
    /// The size in extents, or such as `100%FREE`.
    pub extents: Option<String>,
}

#[derive(Args, Clone)]
pub struct Placement {
    /// Make a snapshot.
    pub snapshot: Option<String>,
    /// The physical volume to take space from.
    pv: Option<String>,
    /// Make a thin volume; the group is then given as `group/pool`.
    thinvolume: bool,
    /// Make a pool for thin volumes.
    thinpool: bool,
    /// Answer yes to every question, which allows wiping and shrinking.
    pub force: bool,
}

impl Size {
    pub fn option(&self) -> Result<[&str; 2]> {
        match (&self.size, &self.extents) {
            (Some(size), None) => Ok(["-L", size]),
            (None, Some(extents)) => Ok(["-l", extents]),
            _ => bail!("give either `size` or `extents`"),
        }
    }
}

/// Without `force`, every question is answered with no.
fn changing(cx: &Context, program: &str, force: bool) -> Result<Command> {
    Ok(lvm_tool(cx, program)?.flag("--yes", force))
}

fn operands(names: &[String]) -> Result<Vec<&str>> {
    if names.is_empty() {
        bail!("name at least one device");
    }
    names.iter().map(|name| operand(name)).collect()
}

fn long_options(given: &Map, known: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for (name, value) in given {
        let name = name.to_text();
        if name.starts_with("__") || value.is_null() {
            continue;
        }
        if !known.split(' ').any(|known| known == name) {
            bail!("`{name}` is none of the options {known}");
        }
        match value {
            _ if WITHOUT_VALUE.contains(&&*name) => {
                words.extend(value.is_truthy().then(|| format!("--{name}")))
            }
            Value::Bool(flag) => words.push(format!("--{name}={}", if *flag { "y" } else { "n" })),
            value => words.push(format!("--{name}={value}")),
        }
    }
    Ok(words)
}

/// Returns the physical volumes.
#[function(lenient)]
fn pvdisplay(
    cx: &Context,
    /// Only this one.
    pvname: Option<String>,
    /// List them by their paths with links resolved.
    real: bool,
) -> Result<Map> {
    let resolve = |(device, mut row): (Value, Value)| {
        let Some(cells) = row.as_map_mut().filter(|_| real) else { return (device, row) };
        let path = realpath(&*device.to_text());
        cells.insert("Real Physical Volume Device", &path);
        (path.into(), row)
    };
    Ok(Layer::Physical.display(cx, pvname.as_deref())?.into_iter().map(resolve).collect())
}

/// Returns the volume groups.
#[function(lenient)]
fn vgdisplay(
    cx: &Context,
    /// Only this one.
    vgname: Option<String>,
) -> Result<Map> {
    Layer::Group.display(cx, vgname.as_deref())
}

/// Returns the logical volumes.
#[function(lenient)]
fn lvdisplay(
    cx: &Context,
    /// Only this one, by its path.
    lvname: Option<String>,
) -> Result<Map> {
    Layer::Logical.display(cx, lvname.as_deref())
}

/// Makes devices physical volumes.
#[function]
pub fn pvcreate(
    cx: &Context,
    /// The devices.
    devices: CommaList,
    /// Pass over those that are physical volumes already, instead of failing.
    #[arg(default = true, name = "override")]
    passes_over: bool,
    /// Wipe any file system that is on them.
    #[arg(default = true)]
    force: bool,
    /// Long options of `pvcreate`, such as `dataalignment`.
    #[arg(extra)]
    options: Map,
) -> Result<bool> {
    let command = changing(cx, "pvcreate", force)?.args(long_options(&options, PV_OPTIONS)?);
    for device in operands(&devices.0)? {
        if Layer::Physical.find(cx, device)?.is_none() {
            command.clone().arg(device).succeed()?;
        } else if !passes_over {
            bail!("{device} is a physical volume already");
        }
    }
    Ok(true)
}

/// Makes devices stop being physical volumes.
#[function]
pub fn pvremove(
    cx: &Context,
    /// The devices.
    devices: CommaList,
    /// Pass over those that are not physical volumes, instead of failing.
    #[arg(default = true, name = "override")]
    passes_over: bool,
    /// Answer yes to every question.
    #[arg(default = true)]
    force: bool,
) -> Result<bool> {
    for device in operands(&devices.0)? {
        if Layer::Physical.find(cx, device)?.is_some() {
            changing(cx, "pvremove", force)?.arg(device).succeed()?;
        } else if !passes_over {
            bail!("{device} is not a physical volume");
        }
    }
    Ok(true)
}

/// Creates a volume group, and returns it.
#[function]
pub fn vgcreate(
    cx: &Context,
    /// The group.
    vgname: String,
    /// Its devices.
    devices: CommaList,
    /// Answer yes to every question.
    force: bool,
    /// Long options of `vgcreate`, such as `physicalextentsize`.
    #[arg(extra)]
    options: Map,
) -> Result<Map> {
    let command = changing(cx, "vgcreate", force)?.args(long_options(&options, VG_OPTIONS)?);
    command.arg(operand(&vgname)?).args(operands(&devices.0)?).succeed()?;
    let mut group = Layer::Group.display(cx, Some(&vgname))?;
    group.insert("Output from vgcreate", format!("Volume group \"{vgname}\" successfully created"));
    Ok(group)
}

/// Adds devices to a volume group.
#[function]
pub fn vgextend(
    cx: &Context,
    /// The group.
    vgname: String,
    /// The devices.
    devices: CommaList,
    /// Answer yes to every question.
    force: bool,
) -> Result<Map> {
    changing(cx, "vgextend", force)?
        .arg(operand(&vgname)?)
        .args(operands(&devices.0)?)
        .succeed()?;
    Ok(
        map! { "Output from vgextend" => format!("Volume group \"{vgname}\" successfully extended") },
    )
}

/// Removes a volume group.
#[function]
pub fn vgremove(
    cx: &Context,
    /// The group.
    vgname: String,
    /// Remove its logical volumes too.
    #[arg(default = true)]
    force: bool,
) -> Result<String> {
    changing(cx, "vgremove", force)?.arg(operand(&vgname)?).succeed()?;
    Ok(format!("Volume group \"{vgname}\" successfully removed"))
}

/// Creates a logical volume, and returns it. With `snapshot`, it is a snapshot of the volume named there.
#[function]
pub fn lvcreate(
    cx: &Context,
    /// The volume.
    lvname: String,
    /// Its group.
    vgname: String,
    #[arg(flatten)] size: Size,
    #[arg(flatten)] placement: Placement,
    /// Long options of `lvcreate`, such as `stripes`.
    #[arg(extra)]
    options: Map,
) -> Result<Map> {
    let Placement { snapshot, pv, thinvolume, thinpool, force } = placement;
    let command = changing(cx, "lvcreate", force)?.args(long_options(&options, LV_OPTIONS)?);
    let command = match (thinvolume, thinpool, size.option()?) {
        (true, false, ["-L", size]) => command.args(["--thin", "-V", size, "-n"]),
        (true, ..) => {
            bail!("`thinvolume` needs `size`, and goes with neither `extents` nor `thinpool`")
        }
        (false, true, size) => command.args(size).arg("--thinpool"),
        (false, false, size) => command.args(size).arg("-n"),
    };
    let source = snapshot.as_ref().map_or(vgname.clone(), |origin| format!("{vgname}/{origin}"));
    let pv = pv.as_deref().filter(|pv| !pv.is_empty()).map(operand).transpose()?;
    command
        .arg(operand(&lvname)?)
        .flag("-s", snapshot.is_some())
        .arg(operand(&source)?)
        .args(pv)
        .succeed()?;
    let mut volume = Layer::Logical.display(cx, Some(&volume_path(&vgname, &lvname)))?;
    volume.insert("Output from lvcreate", format!("Logical volume \"{lvname}\" created."));
    Ok(volume)
}

/// Grows or shrinks a logical volume.
#[function]
pub fn lvresize(
    cx: &Context,
    /// The new size, such as `10G` or `+1G`.
    size: Option<String>,
    /// The volume's path.
    lvpath: String,
    /// The new size in extents.
    extents: Option<String>,
    /// Allow shrinking.
    force: bool,
    /// Resize the file system on it too.
    resizefs: bool,
) -> Result<Map> {
    let command = lvm_tool(cx, "lvresize")?.flag("--force", force).flag("--resizefs", resizefs);
    command.args(Size { size, extents }.option()?).arg(operand(&lvpath)?).succeed()?;
    Ok(
        map! { "Output from lvresize" => format!("Logical volume \"{lvpath}\" successfully resized.") },
    )
}

/// Removes a logical volume.
#[function]
pub fn lvremove(
    cx: &Context,
    /// The volume.
    lvname: String,
    /// Its group.
    vgname: String,
    /// Remove it even if it is active.
    #[arg(default = true)]
    force: bool,
) -> Result<String> {
    // An empty name would mean every volume of the group.
    let volume = format!("{}/{}", operand(&vgname)?, operand(&lvname)?);
    changing(cx, "lvremove", force)?.arg(volume).succeed()?;
    Ok(format!("Logical volume \"{lvname}\" successfully removed"))
}

/// A thin volume's group comes with its pool.
pub fn volume_path(group: &str, name: &str) -> String {
    format!("/dev/{}/{name}", group.split('/').next().unwrap_or(group))
}
