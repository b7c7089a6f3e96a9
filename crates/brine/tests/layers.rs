//! Holds the crates to the order that docs/architecture.md gives them.

#![cfg(test)]

use std::fs;
use std::path::Path;

/// The first cell of each row in the table of crates, such as `value` or `modules-*`.
fn documented_order(project: &Path) -> Vec<String> {
    let page = fs::read_to_string(project.join("docs/architecture.md")).unwrap();
    let table = page.split("## Crates").nth(1).unwrap().split("\n## ").next().unwrap();
    table
        .lines()
        .filter_map(|row| Some(row.strip_prefix("| `")?.split('`').next()?.to_owned()))
        .collect()
}

#[test]
fn each_crate_depends_only_on_earlier_ones() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let order = documented_order(&project);
    let place = |name: &str| {
        let row = if name.starts_with("modules-") { "modules-*" } else { name };
        order
            .iter()
            .position(|listed| listed == row)
            .unwrap_or_else(|| panic!("docs/architecture.md does not list `{name}`"))
    };
    for folder in fs::read_dir(project.join("crates")).unwrap() {
        let folder = folder.unwrap();
        let name = folder.file_name().into_string().unwrap();
        let manifest = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        for used in manifest
            .lines()
            .filter_map(|line| line.strip_prefix("brine-")?.split(['.', ' ']).next())
        {
            assert!(place(used) <= place(&name), "`{name}` depends on the later `{used}`");
            assert!(
                name == "brine" || name.starts_with("modules-") || !used.starts_with("modules-"),
                "`{name}` knows `{used}`"
            );
        }
    }
}
