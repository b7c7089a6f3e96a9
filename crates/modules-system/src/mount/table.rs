//! The `mount` functions for `/etc/fstab`.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::fstab::{self, Entry, Field, Standing};

/// Returns the table's entries by mount point. A repeated one gets an underscore added.
#[function]
pub fn fstab(
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
) -> Result<Map> {
    let mut table = Map::new();
    for Entry { device, mut name, kind, options, dump, pass } in fstab::entries(&config)? {
        while table.contains_key(&name) {
            name.push('_');
        }
        let options: List = options.split(',').collect();
        table.insert(name, map! { "device" => device, "fstype" => kind, "opts" => options, "dump" => dump, "pass" => pass });
    }
    Ok(table)
}

/// Adds or updates an entry of the table, and returns `new`, `change` or `present`.
#[function(lenient)]
#[expect(clippy::too_many_arguments, reason = "these are Salt's")]
pub fn set_fstab(
    /// The mount point.
    name: String,
    /// The device.
    device: String,
    /// The type of file system.
    fstype: String,
    /// The options, as a list or with commas.
    opts: CommaList,
    /// The fifth field.
    #[arg(default = 0)]
    dump: u32,
    /// When `fsck` checks it at boot; 0 for never.
    #[arg(default = 0)]
    pass_num: u32,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
    /// Only say what would be done.
    test: bool,
    /// The fields that tell an existing entry for the same thing; by default the device, or for some types the mount point.
    match_on: OneOrMany<Field>,
    /// Leave an existing entry as it is.
    not_change: bool,
) -> Result<&'static str> {
    let entry = Entry::new(&name, &device, &fstype, &opts.0, [dump, pass_num])?;
    let standing = match entry.standing(&config, &match_on)? {
        Standing::Different if not_change => Standing::Present,
        standing if test => standing,
        _ => entry.put(&config, &match_on)?,
    };
    Ok(standing.as_str())
}

/// Removes an entry from the table.
#[function]
pub fn rm_fstab(
    /// The mount point.
    name: String,
    /// The device; null for any.
    device: Option<String>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
) -> Result<bool> {
    fstab::remove(&config, &name, device.as_deref()).map(|()| true)
}
