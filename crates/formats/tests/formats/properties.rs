//! What is written reads back the same, and no input makes a parser panic.

use brine_formats::msgpack::{self, Binary};
use brine_formats::regex::{Flags, Regex};
use brine_formats::yaml::{self, Dialect, Document, DumpOptions};
use brine_formats::{glob, json};
use brine_value::Value;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn values() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![".{0,12}", "[0-9:._eTx~ \n#'-]{0,8}"].prop_map(Value::from);
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text(),
    ];
    scalar.prop_recursive(4, 32, 5, move |inner| {
        let map = vec((text(), inner.clone()), 0..5)
            .prop_map(|entries| Value::Map(entries.into_iter().collect()));
        prop_oneof![vec(inner, 0..5).prop_map(Value::from), map]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn values_survive_every_format(value in values()) {
        for options in [DumpOptions::block(), DumpOptions::inline()] {
            prop_assert_eq!(&yaml::load(&yaml::dump(&value, &options)).unwrap(), &value);
        }
        for options in [json::DumpOptions::indented(2), json::DumpOptions::compact().ascii()] {
            prop_assert_eq!(&json::load(&json::dump(&value, &options)).unwrap(), &value);
        }
        prop_assert_eq!(&msgpack::load(&msgpack::dump(&value).unwrap(), Binary::Bytes).unwrap(), &value);
    }

    #[test]
    fn cut_off_msgpack_asks_for_more(value in values(), cut in any::<prop::sample::Index>()) {
        let bytes = msgpack::dump(&value).unwrap();
        prop_assert_eq!(msgpack::load_prefix(&bytes[..cut.index(bytes.len())], Binary::Bytes).unwrap(), None);
    }

    #[test]
    fn errors_lie_inside_the_text(text in r#"[a1é\[\]{}:,&*!<|>'"\\u \n\t-]{0,24}"#) {
        let lines = 1..=text.matches('\n').count() as u32 + 2;
        for dialect in [Dialect::Standard, Dialect::Yamlex] {
            prop_assert!(Document::parse_dialect(&text, dialect).err().is_none_or(|error| lines.contains(&error.line)));
        }
        prop_assert!(json::load(&text).err().is_none_or(|error| lines.contains(&error.line)));
    }

    #[test]
    fn replacing_a_match_by_itself_changes_nothing(pattern in r"[aé.()\[\]|*+?^$\\w1{},-]{0,8}", text in "[aé1 \n]{0,8}") {
        if let Ok(regex) = Regex::new(&pattern, Flags::NONE) {
            prop_assert_eq!(regex.sub(r"\g<0>", text.as_str()).unwrap(), text);
        }
    }

    #[test]
    fn escaped_text_matches_itself(text in ".{0,12}") {
        let regex = Regex::new(&brine_formats::regex::escape(&text), Flags::VERBOSE).unwrap();
        prop_assert!(regex.full_match(text.as_str()).unwrap().is_some());
        let pattern: String = text.chars().map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.into() }).collect();
        prop_assert!(glob::matches(&pattern, &text));
    }
}
