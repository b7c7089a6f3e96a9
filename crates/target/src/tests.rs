//! Targets tried on one sample minion.

use brine_value::{list, map};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

struct Web;

impl Candidate for Web {
    fn id(&self) -> &str {
        "web1"
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.grains().get(name).cloned()
    }

    fn grains(&self) -> Map {
        map! { "os" => "Debian", "ipv4" => list!["192.0.2.7"], "mac" => map! { "eth0" => "aa:bb" } }
    }

    fn pillar(&self) -> Map {
        map! { "users" => list![map! { "ann" => map! { "uid" => 7 } }] }
    }
}

fn check(expression: &str) -> Result<bool, TargetError> {
    let nodegroups = map! { "ids" => list!["db1", "web1"], "nested" => "N@ids and G@os:deb*", "loop" => "N@loop" };
    Target::parse(Kind::Compound, &expression.into(), ":", &nodegroups)
        .map(|target| target.matches(&Web))
}

#[test]
fn compound_targets_match() {
    let matching = [
        "web* or db* and G@os:Arch",
        "web* not db*",
        "not ( db* or G@os:Arch )",
        "G@mac:eth0:aa:b?",
        "G@mac:*:aa:bb",
        "G@*:debian",
        "P|@os|d.b",
        "I@users:ann:uid:7",
        "S@192.0.2.0/255.255.255.0",
        "N@nested",
    ];
    for expression in matching {
        assert_eq!(check(expression), Ok(true), "{expression}");
    }
    for expression in ["WEB*", "E@eb", "L@web*", "S@2001:db8::/32", "G@os:Deb"] {
        assert_eq!(check(expression), Ok(false), "{expression}");
    }
}

#[test]
fn malformed_targets_are_errors() {
    for expression in ["", "a b", "and a", "( a", "a )", "G@os", "S@192.0.2.7/24", "N@loop", "N@no"]
    {
        assert!(check(expression).is_err(), "{expression}");
    }
    assert_eq!(check(&"( ".repeat(10_000)), Err(TargetError::TooDeep));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn not_inverts_whatever_parses(words in prop::collection::vec(
        prop::sample::select(&["web*", "db*", "and", "or", "not", "(", ")", "N@ids", "G@os:é"][..]), 1..8,
    )) {
        let expression = words.join(" ");
        if let Ok(matched) = check(&expression) {
            prop_assert_eq!(check(&format!("not ( {expression} )")), Ok(!matched));
        }
    }
}
