//! Damaged templates give an output or a located error, and never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::recorded::FILES;
use crate::support::Memory;

const PIECES: [&str; 20] = [
    "",
    "é",
    "-",
    "0",
    "-1",
    "{",
    "}",
    "%",
    "(",
    ")",
    "'",
    "\\",
    ".",
    ",",
    "\n",
    "{%",
    "}}",
    "none",
    "[]",
    "99999999999999999999",
];

fn templates() -> Vec<&'static str> {
    // Recursion needs a larger stack than a test's, and has a test of its own.
    let is_usable = |line: &&str| line.starts_with('{') && !line.contains("macro f");
    FILES.iter().flat_map(|file| file.lines()).filter(is_usable).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_never_causes_a_panic(
        template in select(templates()),
        place: Index,
        removed in 0..3usize,
        piece in select(&PIECES[..]),
    ) {
        let mut chars = Vec::from_iter(template.chars());
        let start = place.index(chars.len());
        chars.splice(start..chars.len().min(start + removed), piece.chars());
        if let Err(error) = Memory::default().render(&String::from_iter(chars)) {
            prop_assert!(error.location().is_some(), "{error}");
        }
    }
}
