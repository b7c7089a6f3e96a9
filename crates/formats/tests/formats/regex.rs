//! Where Python's `re` differs from the engine underneath.

use brine_formats::regex::{Flags, Regex};

#[test]
fn substitutions_are_pythons() {
    let cases = [
        (".*", "-", "ab", "--"),
        ("x*", "-", "aéxd", "-a-é--d-"),
        ("|a", "-", "a", "---"),
        ("$", "!", "a\n", "a!\n!"),
        (r"a\Z", "-", "a\n", "a\n"),
        ("(?m)^", ">", "a\n", ">a\n>"),
        (r"\<a\>", "$HOME", "<a>", "$HOME"),
        ("[[a&&b]+", "-", "[a&b]", "-]"),
        (r"[\w-]+", "-", "a-é c", "- -"),
        (r"[^\S\n]", "_", "a b\n", "a_b\n"),
        (r"[]\b]", "-", "]\u{8}", "--"),
        (r"(?a)\w+\b", "-", "aé", "-é"),
        (r"(?P<n>a)(b)?(?P=n)", r"\g<n>\2\n\101\.", "aa", "a\nA\\."),
        ("(?x) a {,2} # comment\n b", "-", "aaab", "a-"),
        ("a{x}|{", "-", "a{x}{", "--"),
        ("(?i)É(?-i:b)", "-", "ébéB", "-éB"),
        (r"(<)?a(?(1)>|!)", "-", "<a> a! <a", "- - <a"),
        (r"(?<=a)\s*(?=b)", "-", "a b", "a-b"),
        ("()*a", "-", "ba", "b-"),
        ("(?:^|,)?a(?=b)?", "-", "ab", "-b"),
        ("a(?:$)?(?i:(?!c))+(?:(?:))*", "-", "ab ac", "-b ac"),
        ("(?x) a (?=b) ?", "-", "ab", "-b"),
        ("", "-", "ab", "-a-b-"),
        ("(?=a){4000000000}", "-", "ba", "b-a"),
        ("(?:(?=(a)){70000}|$){2,70000}?", r"<\1>", "ba", "b<a>a<>"),
        (r"()\1{4000000000,}(?:b{0}){4000000000}a", "-", "ba", "b-"),
        ("(?:(?:a?){10}){10}(?=b)", "-", "aab", "--b"),
        ("(?:(?=a)a){2,4000000000}", "-", "aaab", "-b"),
        ("a{1,2,3}|b{,}c", "-", "a{1,2,3}bbc", "--"),
    ];
    let wrong = cases.into_iter().filter_map(|(pattern, replacement, text, expected)| {
        let found = Regex::new(pattern, Flags::NONE).and_then(|regex| regex.sub(replacement, text));
        (found.as_deref() != Ok(expected)).then(|| format!("{pattern}: {found:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn byte_patterns_match_any_byte() {
    let sub = |pattern, text: &[u8]| {
        Regex::bytes(pattern, Flags::MULTILINE).unwrap().sub("-", text).unwrap()
    };
    assert_eq!(sub("^a.*$", b"a\xff\nb"), b"-\nb");
    assert_eq!(sub("caf\u{e9}", "un café".as_bytes()), b"un -");
    assert_eq!(sub("(?<=f)\u{e9}", "un café".as_bytes()), b"un caf-");
    assert_eq!(sub(r"\xff|[\xfd-\xfe]", b"a\xff\xfe"), b"a--");
    assert_eq!(sub(r"(?=\S)[^a]", b"a\xc3\xa9"), b"a--");
}

#[test]
fn whole_matches_backtrack() {
    let regex = Regex::new("a|ab", Flags::NONE).unwrap();
    assert!(regex.full_match("ab").unwrap().is_some());
    assert!(regex.match_start("ba").unwrap().is_none());
}

#[test]
fn counts_that_would_run_on_the_spot_are_refused() {
    for pattern in [
        "(?:(?=a)b?){4000000000}",
        "(?:(?:(?=a)|b){1000}){1000}",
        "(?>(?>(?=a)b?){0,9000}){0,9000}",
        "(?:(?=(?:b?){9000})c?){9000,}",
        r"(a?)\1{4000000000}",
        "(a)?(?(1)b){4000000000}",
        "((a{4000000000}){4000000000}){4000000000}",
        r"(a{4000000000})(\1{4000000000})\2{4000000000}",
        "(?<!a{4000000000}b+)",
        "(?<=(?:a{1,9000}){1,9000})",
        "(?=a){4294967295}",
        "a{1,99999999999999999999}",
    ] {
        let error = Regex::new(pattern, Flags::NONE).unwrap_err();
        assert!(error.to_string().contains("limit"), "{pattern}: {error}");
    }
}

#[test]
fn what_python_refuses_is_refused() {
    for pattern in [
        "*a", "a**", "(", ")", "[a", r"\q", r"\1", "[z-a]", "(?<n>a)", "a{2,1}", r"(a\1)", r"\p{L}",
    ] {
        assert!(Regex::new(pattern, Flags::NONE).is_err(), "{pattern}");
    }
    assert!(Regex::new("a", Flags::NONE).unwrap().sub(r"\1", "b").is_err());
}
