//! Puts the functions that everyday work runs next to each other, and strips the binary.
//!
//! The kernel maps code in pieces of 64 kB or more, so 2 MB of scattered functions would keep 16 MB resident.
//! `bench/hot_functions.py` writes the list. A stale one costs memory and nothing else.

use std::path::PathBuf;
use std::{fs, io};

use crate::setting;

const LIST: &str = "hot-functions.txt";
/// What every process runs, and the list cannot name: start-up, exit and the C library have no sections of their
/// own, the allocator takes other paths from run to run, and valgrind hides the processor's hash instructions.
const OPENING: &str = "SECTIONS {
.init : { KEEP(*(SORT_NONE(.init))) }
.fini : { KEEP(*(SORT_NONE(.fini))) }
.iplt : { *(.iplt) }
.text.hot : {
*crt*.o(.text) *(.text.startup .text.startup.* .text.exit .text.exit.*)
*libgcc_eh.a:*(.text .text.*) *libc.a:*(.text .text.*)
*(.text.rust_psm_* .text.mi_* .text._mi_* .text._ZN4sha26sha256*)
";

pub fn arrange() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    println!("cargo::rerun-if-env-changed=BRINE_KEEP_SYMBOLS");
    if setting("PROFILE") != "release" || setting("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    if setting("BRINE_KEEP_SYMBOLS").is_empty() {
        println!("cargo::rustc-link-arg-bins=-s");
    }
    let group = |patterns: &str| {
        let sections = |name| format!(".text.{name} .text.unlikely.{name}\n");
        format!("*(\n{})\n", patterns.lines().map(sections).collect::<String>())
    };
    let groups: String = fs::read_to_string(LIST)?.split("\n\n").map(group).collect();
    let script = PathBuf::from(setting("OUT_DIR")).join("layout.ld");
    fs::write(&script, format!("{OPENING}{groups}}} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
