//! Reading and writing YAML, and the other serializers.

use brine_formats::yaml::{self, Document, DumpOptions};
use brine_formats::{Serializer, json};
use brine_value::{Map, MapKind, Value, list, map};

fn loaded(source: &str) -> String {
    yaml::load(source).map_or_else(|error| error.to_string(), |value| value.repr())
}

#[test]
fn scalars_have_salts_types() {
    assert_eq!(
        loaded(
            "[0644, -010, 089, 0x1F, 0b11, 1_000, 00, 22:22, 80:80, 0:30, 1.10, 1e3, 1.0e+3, .5, -.inf]"
        ),
        "[644, -8, '089', 31, 3, 1000, 0, 1342, '80:80', '0:30', 1.1, '1e3', 1000.0, 0.5, -inf]"
    );
    assert_eq!(
        loaded("[On, y, ~, None, 2020-01-02, !!str 1, !!int '010', !!binary aGk, 0_]"),
        "[True, 'y', None, 'None', '2020-01-02', '1', 10, b'hi', 0]"
    );
}

#[test]
fn merged_keys_come_first_and_lose() {
    assert_eq!(loaded("{<<: {a: 1, b: 2}, a: 3}"), "{'b': 2, 'a': 3}");
    assert_eq!(loaded("{<<: {1: a}, '1': b}"), "{'1': 'b'}");
    assert!(loaded("<<: [{a: 1}, {a: 2}]").contains("conflicting ID 'a'"));
}

#[test]
fn a_list_may_end_in_an_empty_key() {
    assert_eq!(loaded("[a, ?]"), "['a', {None: None}]");
    assert_eq!(
        loaded("é: [[? # c\n], '?]', [? ]]"),
        "{'é': [[{None: None}], '?]', [{None: None}]]}"
    );
    assert!(yaml::load("[a, ?]]").is_err());
}

#[test]
fn errors_give_line_and_cause() {
    assert_eq!(
        loaded("a: 1\nb: 2\na: 3"),
        "line 3: conflicting ID 'a': the key appears twice in one mapping (the first one is at line 1)"
    );
    assert!(loaded("a:\n\tb: 1").starts_with("line 2: invalid YAML: a tab"));
    assert!(loaded("a: 1\n---\nb: 2").starts_with("line 2: a second YAML document"));
    assert!(!loaded("a: !hunter2").contains("hunter2"));
}

#[test]
fn runaway_documents_are_refused() {
    assert!(loaded(&"[".repeat(100_000)).contains("nested deeper"));
    assert!(loaded("&a [*a]").contains("inside the value"));
    let aliases = |count, item: fn(usize) -> String| {
        (1..count).fold("a0: &a0 x\n".to_owned(), |text, n| {
            format!("{text}a{n}: &a{n} [{}]\n", item(n - 1))
        })
    };
    assert!(loaded(&aliases(30, |n| format!("*a{n}, *a{n}"))).contains("past the limit"));
    assert!(loaded(&aliases(300, |n| format!("*a{n}"))).contains("nested deeper"));
}

#[test]
fn lines_follow_paths_through_merges() {
    let source = "base: &base\n  x: 1\nsite:\n  own:\n    - a\n    - b\n  <<: *base\n";
    let document = Document::parse(source, MapKind::Ordered).unwrap();
    let lines = [list!["site", "own", 1], list!["site", "x"], list!["site", "absent"]]
        .map(|path| document.line_of(&path));
    assert_eq!(lines, [6, 2, 3]);
}

#[test]
fn dumps_quote_anchor_and_escape_as_salt_does() {
    let shared = list![1e17, "2020-01-02", "é😀"];
    let value = map! { "b" => shared.clone(), "a" => shared }.into();
    assert_eq!(
        yaml::dump(&value, &DumpOptions::default()),
        "a: &id001 [1.0e+17, '2020-01-02', \"é\\U0001F600\"]\nb: *id001\n"
    );
}

#[test]
fn serializers_read_their_own_dialects() {
    let read = |serializer: Serializer, text: &str| {
        serializer.deserialize(text.as_bytes(), &Map::new()).unwrap()
    };
    assert_eq!(read(Serializer::Yaml, "{a: 1, a: 0644}").repr(), "{'a': 420}");
    assert_eq!(
        read(
            Serializer::Yamlex,
            "{a: !aggregate 1, a: !aggregate [2], b: !aggregate 1, !reset b: !aggregate 2}"
        ),
        Value::from(map! { "a" => list![1, 2], "b" => list![2] })
    );
    assert_eq!(
        read(Serializer::ConfigParser, "[DEFAULT]\nroot = /srv\n[a]\nPath: %(root)s/x\n  more\n")
            .repr(),
        r"{'a': {'root': '/srv', 'path': '/srv/x\nmore'}}"
    );
}

#[test]
fn toml_tables_follow_plain_entries() {
    let value: Value =
        json::load(r#"{"t": {"u": {"k": [1, 2]}}, "a": "x", "rows": [{"n": 1}]}"#).unwrap();
    assert_eq!(
        brine_formats::toml::dump(&value).unwrap(),
        "a = \"x\"\n[[rows]]\nn = 1\n\n[t.u]\nk = [ 1, 2,]\n"
    );
}
