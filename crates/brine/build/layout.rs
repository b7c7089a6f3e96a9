//! Puts the functions that everyday work runs next to each other.
//!
//! The kernel maps code 64 kB at a time, so 2 MB of scattered functions would keep 12 MB resident.
//! `bench/hot_functions.py` writes the list. A stale one costs memory and nothing else.

use std::path::PathBuf;
use std::{fs, io};

use crate::setting;

const LIST: &str = "hot-functions.txt";

pub fn arrange() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    if setting("PROFILE") != "release" || setting("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    // Within a group the linker keeps its own order, crate by crate.
    let group = |names: &str| {
        let sections: String = names.lines().map(|name| format!(".text.{name}*\n")).collect();
        format!("*(\n{sections})\n")
    };
    let groups: String = fs::read_to_string(LIST)?.split("\n\n").map(group).collect();
    let script = PathBuf::from(setting("OUT_DIR")).join("layout.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{groups}}} }} INSERT BEFORE .text;\n"),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
