//! Runs every scenario on a small fleet. Time and memory mean nothing in a debug build, so only answers count.

#![cfg(test)]

use std::path::Path;
use std::process::Command;

const GENERATOR: &str = env!("CARGO_BIN_EXE_brine-load");

#[test]
fn fifty_minions_of_each_kind_get_every_answer() {
    let brine = Path::new(GENERATOR).with_file_name("brine");
    assert!(brine.exists(), "build `brine` first, as `cargo test --workspace` does");
    let run = Command::new(GENERATOR)
        .arg(brine)
        .args(["--answers-only", "--minions=50", "--jobs=20", "--groups=5", "--minion-jobs=15"])
        .output()
        .unwrap();
    let report = String::from_utf8(run.stdout).unwrap();
    assert!(run.status.success(), "{report}{}", String::from_utf8_lossy(&run.stderr));
    assert_eq!(report.matches("restart: minions that return afterwards").count(), 2, "{report}");
    assert!(report.contains("children and zombies left"), "{report}");
}
