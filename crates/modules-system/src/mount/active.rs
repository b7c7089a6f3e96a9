//! What the kernel has mounted, and the swap that it uses.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::realpath;

use super::fstab::unescape;
use crate::machine::tool;

/// A line of `/proc/self/mountinfo`. Paths have their white space escaped.
#[derive(Clone, Debug, Default)]
pub struct Mount {
    pub id: String,
    pub parent: String,
    /// `major:minor`.
    pub number: String,
    pub root: String,
    pub point: String,
    pub options: Vec<String>,
    pub kind: String,
    pub device: String,
    /// The options of the file system, which all its mounts share.
    pub shared_options: Vec<String>,
}

/// In the order of mounting, so that a later one hides an earlier one in the same place.
pub fn mounts() -> Result<Vec<Mount>> {
    Ok(read_kernel_file("/proc/self/mountinfo")?.lines().filter_map(Mount::parse).collect())
}

pub fn mounted_at(point: &str) -> Result<Option<Mount>> {
    let mut mounts = mounts()?;
    let mut take = |point: &Path| {
        mounts
            .iter()
            .rposition(|mount| mount.path() == point)
            .map(|index| mounts.swap_remove(index))
    };
    // Resolving links touches the file system, which hangs if its server is gone.
    Ok(take(Path::new(point)).or_else(|| take(&realpath(point))))
}

/// The mount that a path is on.
pub fn holding(path: &Path) -> Result<Mount> {
    let path = realpath(path);
    let mounts = mounts()?.into_iter().filter(|mount| path.starts_with(mount.path()));
    let nearest = mounts.max_by_key(|mount| mount.point.len());
    nearest.explain(|| format!("nothing is mounted at or above {}", path.display()))
}

/// The type, size, use and priority of each swap area, by its path.
pub fn swaps() -> Result<Map> {
    let row = |line: &str| {
        let mut words = line.split_whitespace();
        Some((
            unescape(words.next()?),
            ["type", "size", "used", "priority"].into_iter().zip(words).collect::<Map>(),
        ))
    };
    Ok(read_kernel_file("/proc/swaps")?.lines().skip(1).filter_map(row).collect())
}

/// The devices that a tag such as `UUID=...` names; `None` if it is no tag.
pub fn tagged(cx: &Context, device: &str) -> Result<Option<Vec<String>>> {
    let Some((tag, value)) = device.split_once('=') else { return Ok(None) };
    let tag = tag.to_uppercase();
    if !["UUID", "LABEL", "PARTUUID", "PARTLABEL"].contains(&tag.as_str()) {
        return Ok(None);
    }
    let blkid = tool(cx, "blkid", "util-linux")?.args(["-o", "device", "-t"]);
    let find = |value: &str| {
        Ok::<_, Diagnostic>(blkid.clone().arg(format!("{tag}={value}")).run()?.lines())
    };
    let value = unescape(value.trim_matches('"'));
    let found = find(&value)?;
    Ok(Some(if found.is_empty() && tag.ends_with("UUID") {
        find(&value.to_lowercase())?
    } else {
        found
    }))
}

/// The path that the kernel knows a swap area by.
pub fn swap_path(cx: &Context, name: &str) -> Result<String> {
    let device = tagged(cx, name)?.into_iter().flatten().next();
    Ok(realpath(device.as_deref().unwrap_or(name)).to_string_lossy().into_owned())
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let (own, shared) = line.split_once(" - ")?;
        let (mut own, mut shared) =
            (own.split(' ').map(String::from), shared.split(' ').map(String::from));
        let list = |options: String| options.split(',').map(String::from).collect();
        Some(Self {
            id: own.next()?,
            parent: own.next()?,
            number: own.next()?,
            root: own.next()?,
            point: own.next()?,
            options: list(own.next()?),
            kind: shared.next()?,
            device: shared.next()?,
            shared_options: list(shared.next()?),
        })
    }

    pub fn path(&self) -> PathBuf {
        unescape(&self.point).into()
    }

    /// As `/proc/mounts` lists them. It is read-only if either the mount or the file system is.
    pub fn all_options(&self) -> Vec<&str> {
        let all = || self.options.iter().chain(&self.shared_options).map(String::as_str);
        let access = if all().any(|option| option == "ro") { "ro" } else { "rw" };
        [access].into_iter().chain(all().filter(|option| !matches!(*option, "ro" | "rw"))).collect()
    }

    /// Whether `device`, in any of the ways to name one, is what is mounted here.
    pub fn is_of(&self, cx: &Context, device: &str) -> Result<bool> {
        match tagged(cx, device)? {
            // Nothing is unmounted for the sake of a device that is not there.
            Some(devices) if devices.is_empty() => bail!("no device has {device}"),
            Some(devices) => Ok(devices.iter().any(|device| self.is_of_path(Path::new(device)))),
            None => {
                let device = unescape(device);
                let without_helper =
                    device.split_once('#').map_or(device.as_str(), |(_, source)| source);
                Ok([&device, without_helper]
                    .iter()
                    .any(|device| self.is_of_path(Path::new(device))))
            }
        }
    }

    fn is_of_path(&self, wanted: &Path) -> bool {
        let own = PathBuf::from(unescape(&self.device));
        if own == wanted
            || !wanted.is_absolute()
            || wanted.as_os_str().as_encoded_bytes().starts_with(b"//")
        {
            return own == wanted;
        }
        let image = fs::read_to_string(format!("/sys/dev/block/{}/loop/backing_file", self.number));
        let is_same_node = wanted.metadata().is_ok_and(|node| {
            let number =
                format!("{}:{}", rustix::fs::major(node.rdev()), rustix::fs::minor(node.rdev()));
            node.file_type().is_block_device() && number == self.number
        });
        let wanted = realpath(wanted);
        is_same_node
            || (own.is_absolute() && realpath(own) == wanted)
            || image.is_ok_and(|image| Path::new(image.trim_end()) == wanted)
    }

    /// Whether this mount shows the same file or folder as `source`.
    pub fn is_bind_of(&self, source: &str) -> Result<bool> {
        let identity = |path: &Path| {
            let found = path.metadata().explain(|| format!("cannot read {}", path.display()))?;
            Ok::<_, Diagnostic>((found.dev(), found.ino()))
        };
        Ok(identity(Path::new(&unescape(source)))? == identity(&self.path())?)
    }
}

fn read_kernel_file(path: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).explain(|| format!("cannot read {path}"))?)
        .into_owned())
}
