//! Salt's releases by code name.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "salt_version",
    doc: "Comparing the Salt release that Brine matches with others, by code name.",
    functions: &[EQUAL, GET_RELEASE_NUMBER, GREATER_THAN, LESS_THAN],
    states: &[],
};

const MATCHED: &str = "argon";

const DATED: [(&str, &str); 9] = [
    ("hydrogen", "2014.1"),
    ("helium", "2014.7"),
    ("lithium", "2015.5"),
    ("beryllium", "2015.8"),
    ("boron", "2016.3"),
    ("carbon", "2016.11"),
    ("nitrogen", "2017.7"),
    ("oxygen", "2018.3"),
    ("fluorine", "2019.2"),
];

/// Releases 3000 and later, in order.
const NUMBERED: &str = "neon sodium magnesium aluminium silicon phosphorus sulfur chlorine argon \
    potassium calcium scandium titanium vanadium chromium manganese iron cobalt nickel copper zinc";

/// The release's place in the series, and its number.
fn release(name: &str) -> Option<(usize, String)> {
    let dated = DATED.into_iter().map(|(name, number)| (name, number.to_owned()));
    let numbered = NUMBERED.split(' ').zip((3000..).map(|number: u32| number.to_string()));
    dated.chain(numbered).enumerate().find_map(|(place, (known, number))| {
        known.eq_ignore_ascii_case(name).then_some((place, number))
    })
}

fn compared_with(name: &str) -> Option<std::cmp::Ordering> {
    Some(release(MATCHED)?.0.cmp(&release(name)?.0))
}

/// Returns the number of a release, or null if the name is unknown.
#[function]
fn get_release_number(
    /// The code name, such as `Sodium`.
    name: String,
) -> Option<String> {
    release(&name).map(|(_, number)| number)
}

/// Tells whether this is the named release.
#[function]
fn equal(
    /// The code name.
    name: String,
) -> bool {
    compared_with(&name).is_some_and(|order| order.is_eq())
}

/// Tells whether this release is newer than the named one.
#[function]
fn greater_than(
    /// The code name.
    name: String,
) -> bool {
    compared_with(&name).is_some_and(|order| order.is_gt())
}

/// Tells whether this release is older than the named one.
#[function]
fn less_than(
    /// The code name.
    name: String,
) -> bool {
    compared_with(&name).is_some_and(|order| order.is_lt())
}
