//! Targets and regular expressions.

use brine_formats::regex::{Flags, Regex};
use brine_target::{Candidate, Kind, Target};
use brine_value::{Map, Value, list, map};

pub fn target(expression: &str) {
    let nodegroups = map! { "a" => "web1,db1", "b" => "N@a or G@os:D*", "c" => "N@c N@c" };
    let check = |expression: &str| {
        let target = Target::parse(Kind::Compound, &expression.into(), ":", &nodegroups);
        target.map(|target| target.matches(&Web))
    };
    if let (Ok(plain), Ok(negated)) = (check(expression), check(&format!("not ( {expression} )"))) {
        assert_ne!(plain, negated);
    }
}

struct Web;

impl Candidate for Web {
    fn id(&self) -> &str {
        "web1"
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.grains().get(name).cloned()
    }

    fn grains(&self) -> Map {
        map! { "os" => "Debian", "ipv4" => list!["192.0.2.7"], "ipv6" => list!["::1"] }
    }

    fn pillar(&self) -> Map {
        map! { "a" => list![map! { "a" => map! { "a" => map! { "a" => "é:b" } } }, 7] }
    }
}

/// The input's lines are a pattern, a replacement and a text.
pub fn regex(input: &str) {
    let mut lines = input.splitn(3, '\n');
    let [pattern, replacement, text] = std::array::from_fn(|_| lines.next().unwrap_or_default());
    // Backtracking is exponential in the text, and the limit that stops it takes seconds to reach.
    let text = &text[..text.floor_char_boundary(12)];
    if let Ok(regex) = Regex::new(pattern, Flags::NONE) {
        let _ = (regex.full_match(text), regex.split(text, 0), regex.sub(replacement, text));
        assert!(regex.sub(r"\g<0>", text).ok().is_none_or(|same| same == text));
    }
    if let Ok(regex) = Regex::bytes(pattern, Flags::MULTILINE) {
        let bytes = text.as_bytes();
        assert!(regex.sub(r"\g<0>", bytes).ok().is_none_or(|same| same == bytes));
    }
}
