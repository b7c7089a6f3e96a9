//! The `disk` functions: space in this file, and block devices in [`devices`].

mod devices;

use brine_function::Module;
use brine_function::prelude::*;

use self::devices::*;
use crate::record;

pub const MODULE: Module = Module {
    name: "disk",
    doc: "Disk space and block devices.",
    functions: &[
        BLKID,
        DUMP,
        FORMAT,
        FSTYPE,
        GET_FSTYPE_FROM_PATH,
        INODEUSAGE,
        PERCENT,
        RESIZE2FS,
        TUNE,
        USAGE,
        WIPE,
    ],
    states: &[],
};

const SPACE_COLUMNS: &str = "filesystem 1K-blocks used available capacity";

/// Returns the space used on each mounted file system.
#[function]
pub fn usage(
    cx: &Context,
    /// Letters of options for `df`, such as `al`.
    args: Option<String>,
) -> Result<Map> {
    df(cx, "-Pk", args.as_deref(), SPACE_COLUMNS)
}

/// Returns the inodes used on each mounted file system.
#[function]
pub fn inodeusage(
    cx: &Context,
    /// Letters of options for `df`, such as `al`.
    args: Option<String>,
) -> Result<Map> {
    df(cx, "-Pi", args.as_deref(), "filesystem inodes used free use")
}

/// Returns how full each mounted file system is, or one of them.
#[function]
pub fn percent(
    cx: &Context,
    /// A mount point.
    args: Option<String>,
) -> Result<Value> {
    let usage = df(cx, "-Pk", None, SPACE_COLUMNS)?;
    let all: Map = usage.iter().map(|(point, figures)| (point, figures.get("capacity"))).collect();
    Ok(match args.filter(|point| !point.is_empty()) {
        Some(point) => all.get(&point).cloned().unwrap_or_else(|| Map::new().into()),
        None => all.into(),
    })
}

/// `df` knows which mounts are duplicates or pseudo file systems, and leaves them out.
fn df(cx: &Context, layout: &str, letters: Option<&str>, columns: &str) -> Result<Map> {
    let letters = letters.unwrap_or_default();
    if let Some(letter) = letters.chars().find(|letter| !"ahHiklPv".contains(*letter)) {
        bail!("`{letter}` is not one of the options a, h, H, i, k, l, P and v");
    }
    let output = cx.command("df").arg(format!("{layout}{letters}")).run()?;
    // One unreachable mount makes df fail, after it has listed the rest.
    let output = if output.stdout.is_empty() { output.checked()? } else { output };
    Ok(output.text().lines().skip(1).filter_map(|line| df_row(line, columns)).collect())
}

/// The device and the mount point may both hold spaces, so the figures between them are found first.
fn df_row(line: &str, columns: &str) -> Option<(String, Map)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let ends_figures = |pair: &[&str]| matches!(pair, [share, point] if (share.ends_with('%') || *share == "-") && point.starts_with('/'));
    let (head, point) = words.split_at_checked(words.windows(2).position(ends_figures)? + 1)?;
    let (device, figures) = head.split_last_chunk::<4>()?;
    let device = device.join(" ");
    Some((point.join(" "), record(columns, [device.as_str()].iter().chain(figures))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_spaces() {
        let (point, figures) =
            df_row("//nas/my share 100 25 75 25% /mnt/my share", SPACE_COLUMNS).unwrap();
        assert_eq!(point, "/mnt/my share");
        assert_eq!(
            (figures.get_str("filesystem"), figures.get_str("used")),
            (Some("//nas/my share"), Some("25"))
        );
    }
}
