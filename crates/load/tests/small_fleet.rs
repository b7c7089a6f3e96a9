//! Runs the scenarios on small fleets. Time and memory mean nothing in a debug build, so only answers count.

#![cfg(test)]

use std::path::Path;
use std::process::Command;

const GENERATOR: &str = env!("CARGO_BIN_EXE_brine-load");

/// Gives the report of a run that met its goals.
fn load(flags: &[&str]) -> String {
    let brine = Path::new(GENERATOR).with_file_name("brine");
    assert!(brine.exists(), "build `brine` first, as `cargo test --workspace` does");
    let run =
        Command::new(GENERATOR).arg(brine).arg("--answers-only").args(flags).output().unwrap();
    let report = String::from_utf8(run.stdout).unwrap();
    assert!(run.status.success(), "{report}{}", String::from_utf8_lossy(&run.stderr));
    report
}

#[test]
fn fifty_minions_of_each_kind_get_every_answer() {
    let report = load(&[
        "--minions=50",
        "--jobs=20",
        "--groups=5",
        "--minion-jobs=15",
        "--scenarios=ping,jobs,slow-job,pillar,highstate,rotation,restart",
    ]);
    assert_eq!(report.matches("restart: minions that return afterwards").count(), 2, "{report}");
    assert!(report.contains("children and zombies left"), "{report}");
}

#[test]
fn stock_minions_too_many_to_list_are_still_asked_about_a_slow_job() {
    let report = load(&["--minions=270", "--parts=stock", "--scenarios=slow-job"]);
    assert!(report.contains("slow job: minions that returned"), "{report}");
}
