//! Whatever the quick reader accepts, the full loader reads the same, with the same lines.

use brine_value::{MapKind, Value};

use super::super::{Dialect, Document, load};
use super::document;

const SAMPLES: [&str; 6] = [
    "# top\n---\nweb:\n  pkg.installed:\n    - name: nginx # c\n    - require:\n      - file: /a b\n\n/a b:\n  file.managed:\n  - mode: '0640'\n  - context: {\"a\": [1, 2.5, x y], b: {c: ~}}\n  -\n  - - 1\n    - no\n",
    "a: |\n  one\n\n   two # kept\n  \n # comment\nb: |-\n    x\n      \nc:\n- |\n d\n- e: |\n    é\n  f: 'it''s'\n\"g\" : \"\\\"q\\\"\\n\"",
    "{\"base\":{\"*\": [\"a\", 'b',\n  -1, # c\n],\n  k:\n 0x1f}}\n",
    "- a:b\n- http://x/#y?z\n-   k: v\n    l:\n    m:\n      n\n- []\n- {}\n- -x\n- 010\n",
    "a:\n  b:\n    c: 1\n  d:\n  - e\n  -\n    f: 2\n1: one\n.g: ...\nh: |\n  end",
    "a: [b: 1, \"c\":d, e: [f: salt://g:h], 'i' :\n  {j: k:l}, m]\n",
];

const PIECES: [&str; 36] = [
    " ", " ", "  ", "\n", "\n", "\n ", "\n  ", "-", "- ", ":", ": ", "#", " #", ",", "[", "]", "{",
    "}", "'", "\"", "\\", "|", "|\n", "?", "a", "1", "<<", "=", "---", "...", "&x ", "*", "\t",
    "\r", "é", "\u{85}",
];

fn lines(document: &Document, value: &Value, path: &mut Vec<Value>, all: &mut Vec<u32>) {
    all.push(document.line_of(path));
    let items =
        value.as_list().into_iter().flatten().enumerate().map(|(at, item)| (at.into(), item));
    let entries = value.as_map().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    for (step, child) in items.chain(entries) {
        path.push(step);
        lines(document, child, path, all);
        path.pop();
    }
}

/// Whether the quick reader took the text.
fn check(text: &str) -> bool {
    let describe = |document: Document| {
        let mut all = Vec::new();
        lines(&document, &document.value, &mut Vec::new(), &mut all);
        (document.value.repr(), all)
    };
    let Some(quick) = document(text, MapKind::Ordered) else { return false };
    let full = load::document(text, Dialect::Salt(MapKind::Ordered));
    assert_eq!(Some(describe(quick)), full.ok().map(describe), "{text:?}");
    true
}

#[test]
fn takes_everyday_yaml() {
    for sample in SAMPLES {
        assert!(check(sample), "{sample}");
    }
}

#[test]
fn agrees_with_the_full_loader_on_damaged_text() {
    let rounds =
        std::env::var("BRINE_TEST_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap());
    let mut seed = 1u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    let mut taken = 0;
    for round in 0..rounds {
        let mut text =
            SAMPLES.get(round % (SAMPLES.len() + 1)).copied().unwrap_or_default().to_owned();
        for _ in 0..=below(if text.is_empty() { 12 } else { 3 }) {
            let start = text.floor_char_boundary(below(text.len() + 1));
            let end = text.floor_char_boundary(start + [0, 0, 1, 3, 30][below(5)]);
            text.replace_range(start..end, PIECES.get(below(PIECES.len() + 6)).unwrap_or(&""));
        }
        taken += usize::from(check(&text));
    }
    assert!(taken > rounds / 10, "only {taken} texts were compared");
}
