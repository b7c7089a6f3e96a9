//! Making XFS file systems.

use brine_function::Module;
use brine_function::prelude::*;

use crate::machine::{operand, tool};

pub const MODULE: Module =
    Module { name: "xfs", doc: "XFS file systems.", functions: &[INFO, MKFS], states: &[] };

#[derive(Args)]
struct Layout {
    /// The label.
    label: Option<String>,
    /// Sector options, such as `size=4096`.
    ssize: Option<String>,
    /// Whether to refuse a device that has a file system.
    noforce: bool,
    /// Block options.
    bso: Option<String>,
    /// Metadata options.
    gmo: Option<String>,
    /// Inode options.
    ino: Option<String>,
    /// Log options.
    lso: Option<String>,
    /// Real-time section options.
    rso: Option<String>,
    /// Naming options.
    nmo: Option<String>,
    /// Data section options.
    dso: Option<String>,
}

/// Makes a file system, in place of any that is there, and returns its geometry.
#[function]
fn mkfs(
    cx: &Context,
    /// The device.
    device: String,
    #[arg(flatten)] layout: Layout,
) -> Result<Map> {
    let command = tool(cx, "mkfs.xfs", "xfsprogs")?
        .option("-L", layout.label)
        .option("-s", layout.ssize)
        .option("-b", layout.bso)
        .option("-m", layout.gmo)
        .option("-n", layout.nmo)
        .option("-i", layout.ino)
        .option("-d", layout.dso)
        .option("-l", layout.lso)
        .option("-r", layout.rso)
        .flag("-f", !layout.noforce);
    Ok(geometry(&command.arg(operand(&device)?).succeed()?.text()))
}

/// Returns a file system's geometry.
#[function]
fn info(
    cx: &Context,
    /// The device or mount point.
    device: String,
) -> Result<Map> {
    Ok(geometry(&tool(cx, "xfs_info", "xfsprogs")?.arg(operand(&device)?).succeed()?.text()))
}

/// Each line is `SECTION=SUBJECT KEY=VALUE...`, and continues the section above if it names none.
fn geometry(report: &str) -> Map {
    let mut sections: Vec<(&str, Map)> = Vec::new();
    for (section, rest) in report.lines().filter_map(|line| line.split_once('=')) {
        let mut fields = vec![("section", String::new())];
        for word in rest.split_whitespace().map(|word| word.trim_end_matches(',')) {
            if let Some((key, value)) = word.split_once('=') {
                fields.push((key, value.to_owned()));
            } else if let Some((_, value)) = fields.last_mut() {
                *value = format!("{value} {word}").trim_start().to_owned();
            }
        }
        let (section, subject) = (section.trim(), fields.remove(0).1);
        if !section.is_empty() {
            let subject = if subject.is_empty() { section } else { subject.as_str() };
            sections.push((section, map! { "section" => subject }));
        }
        if let Some((_, known)) = sections.last_mut() {
            known.extend(fields);
        }
    }
    sections.into_iter().collect()
}
