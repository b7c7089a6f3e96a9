//! Partition tables, through parted.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use brine_function::Module;
use brine_function::prelude::*;

use crate::machine::{operand, tool};

pub const MODULE: Module = Module {
    name: "partition",
    doc: "Partition tables, through parted.",
    functions: &[EXISTS, LIST, MKLABEL, MKPART, PROBE, RM, SET],
    states: &[],
};

choice! {
    enum Kind { Primary = "primary", Logical = "logical", Extended = "extended" }
}

/// Tells whether a path is a block device.
#[function]
fn exists(
    /// The path.
    device: PathBuf,
) -> bool {
    device.metadata().is_ok_and(|found| found.file_type().is_block_device())
}

/// Returns a disk's `info` and its `partitions` by number.
#[function]
fn list(
    cx: &Context,
    /// The disk.
    device: String,
    /// The unit of sizes, such as `s` or `MiB`.
    unit: Option<String>,
) -> Result<Map> {
    let in_unit = unit.iter().flat_map(|unit| ["unit", unit.as_str()]);
    let lines = parted(cx, &device, &in_unit.chain(["print"]).collect::<Vec<_>>())?;
    let mut rows =
        lines.iter().filter(|line| line.contains(':')).map(|line| line.trim_end_matches(';'));
    let record =
        |names: &[&str], row: &str| names.iter().copied().zip(row.split(':')).collect::<Map>();
    let disk = [
        "disk",
        "size",
        "interface",
        "logical sector",
        "physical sector",
        "partition table",
        "model",
        "disk flags",
    ];
    let info = record(&disk, rows.next().explain(|| format!("parted did not describe {device}"))?);
    let mut columns = vec!["number", "start", "end", "size", "file system", "name", "flags"];
    columns.retain(|column| *column != "size" || unit.as_deref() != Some("chs"));
    let partitions: Map = rows
        .map(|row| (row.split(':').next().unwrap_or_default(), record(&columns, row)))
        .collect();
    Ok(map! { "info" => info, "partitions" => partitions })
}

/// Writes an empty partition table, in place of any that is there.
#[function]
fn mklabel(
    cx: &Context,
    /// The disk.
    device: String,
    /// The kind of table, such as `gpt` or `msdos`.
    label_type: String,
) -> Result<Vec<String>> {
    parted(cx, &device, &["mklabel", &label_type])
}

/// Adds a partition, without a file system.
#[function]
fn mkpart(
    cx: &Context,
    /// The disk.
    device: String,
    /// The kind of partition.
    part_type: Kind,
    /// The file system that it is meant for.
    fs_type: Option<String>,
    /// Where it starts, such as `1MiB`.
    start: String,
    /// Where it ends, such as `100%`.
    end: String,
) -> Result<Vec<String>> {
    let kind = part_type.to_string();
    let words = ["mkpart", kind.as_str()]
        .into_iter()
        .chain(fs_type.as_deref())
        .chain([start.as_str(), end.as_str()]);
    parted(cx, &device, &words.collect::<Vec<_>>())
}

/// Has the kernel read partition tables again.
#[function]
fn probe(
    cx: &Context,
    /// The disks; all by default.
    #[arg(rest)]
    devices: Vec<String>,
) -> Result<Vec<String>> {
    Ok(tool(cx, "partprobe", "parted")?.arg("--").args(devices).succeed()?.lines())
}

/// Removes a partition.
#[function]
fn rm(
    cx: &Context,
    /// The disk.
    device: String,
    /// The partition's number.
    minor: u32,
) -> Result<Vec<String>> {
    parted(cx, &device, &["rm", &minor.to_string()])
}

/// Turns a partition's flag on or off.
#[function]
fn set(
    cx: &Context,
    /// The disk.
    device: String,
    /// The partition's number.
    minor: u32,
    /// The flag, such as `boot` or `lvm`.
    flag: String,
    /// `on` or `off`.
    state: Value,
) -> Result<Vec<String>> {
    // YAML reads both words as booleans.
    let state =
        state.as_bool().map_or_else(|| state.to_text(), |on| if on { "on" } else { "off" }.into());
    parted(cx, &device, &["set", &minor.to_string(), &flag, &state])
}

fn parted(cx: &Context, device: &str, words: &[&str]) -> Result<Vec<String>> {
    // parted splits its arguments again, so a space could start another command.
    if let Some(word) =
        words.iter().find(|word| word.is_empty() || word.contains(char::is_whitespace))
    {
        bail!("{word:?} is not one word");
    }
    Ok(tool(cx, "parted", "parted")?
        .args(["-m", "-s", "--", operand(device)?])
        .args(words)
        .succeed()?
        .lines())
}
