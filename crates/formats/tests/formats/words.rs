//! Arguments, globs and encodings.

use brine_formats::text::{self, Errors};
use brine_formats::{argument, glob};

#[test]
fn words_are_typed_only_where_yaml_was_meant() {
    let words = [
        "1", "1_000", "a: b", "[1]", "None", "a # b", "a==b", "k={a: 1}", "1x=2", "'1'", "*", "e=",
    ];
    let (positional, keywords) = argument::parse_input(words.map(Into::into), &[]);
    assert_eq!(
        format!("{positional:?}"),
        "[1, '1_000', 'a: b', [1], None, 'a # b', 'a==b', '1x=2', '1', '*']"
    );
    assert_eq!(format!("{keywords:?}"), "{'k': {'a': 1}, 'e': ''}");
}

#[test]
fn globs_are_fnmatch() {
    for (pattern, text) in [
        ("*.sls", "a/b.sls"),
        ("web[0-9]?", "web1é"),
        ("[!a]", "b"),
        ("[]]", "]"),
        ("[a", "[a"),
        ("[a-]", "-"),
    ] {
        assert!(glob::matches(pattern, text), "{pattern}");
    }
    for (pattern, text) in [("a*b", "abc"), ("[^a]", "b"), ("A", "a"), ("?", "")] {
        assert!(!glob::matches(pattern, text), "{pattern}");
    }
}

#[test]
fn encodings_are_found_by_mark_or_name() {
    assert_eq!(text::decode(b"\xff\xfea\0\xe9\0").unwrap(), "aé");
    assert_eq!(text::decode(b"a\n\xe9").unwrap_err().line, 2);
    assert_eq!(text::encode_as("é", "utf-16", Errors::Strict).unwrap(), b"\xff\xfe\xe9\0");
    assert_eq!(text::encode_as("é€", "latin-1", Errors::Replace).unwrap(), b"\xe9?");
    assert_eq!(text::decode_as(b"\x80", "cp1252", Errors::Strict).unwrap(), "€");
}
