//! Whatever a format reads, it writes so that it reads back the same.

use brine_formats::msgpack::{self, Binary};
use brine_formats::yaml::{self, Dialect, Document, DumpOptions};
use brine_formats::{argument, json};

pub fn yaml(source: &str) {
    for dialect in [Dialect::Standard, Dialect::Yamlex] {
        let _ = Document::parse_dialect(source, dialect);
    }
    argument::yamlify(source);
    let Ok(value) = yaml::load_ordered(source) else { return };
    // After a directive the quick reader gives up, and libyaml must find the same.
    if !["---", "...", "\u{feff}"].iter().any(|marker| source.contains(marker)) {
        let slowly = yaml::load_ordered(&format!("%YAML 1.1\n---\n{source}")).unwrap();
        assert_eq!(slowly.repr(), value.repr());
    }
    let escaped = DumpOptions { allow_unicode: false, width: 10, ..DumpOptions::inline() };
    for options in [DumpOptions::block(), escaped] {
        let written = yaml::dump(&value, &options);
        let again = yaml::load_ordered(&written).unwrap_or_else(|why| panic!("{written}{why:?}"));
        assert_eq!(again, value, "{written}");
    }
}

pub fn json(source: &str) {
    let Ok(value) = json::load(source) else { return };
    for options in [json::DumpOptions::indented(2), json::DumpOptions::compact().ascii()] {
        assert_eq!(json::load(&json::dump(&value, &options)).unwrap(), value);
    }
}

pub fn msgpack(input: &[u8]) {
    let Ok(Some((value, length))) = msgpack::load_prefix(input, Binary::Bytes) else { return };
    assert_eq!(msgpack::load_prefix(&input[..length - 1], Binary::TextIfValid).unwrap(), None);
    assert_eq!(msgpack::load(&msgpack::dump(&value).unwrap(), Binary::Bytes).unwrap(), value);
}
