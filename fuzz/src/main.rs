//! One fuzzer for every parser. `fuzz/run` picks one through `BRINE_FUZZ`.
//!
//! An error is a fine answer to bad input. A panic, a hang or a broken round trip is a finding.

#![no_main]

mod data;
mod jinja;
mod matching;
mod transport;

// Taken as source, because the rest of brine-wire needs a cryptography library that is slow to build.
#[path = "../../crates/wire/src/framing/mod.rs"]
#[allow(dead_code, unused_imports)]
mod framing;

use std::sync::LazyLock;

use brine_formats::msgpack::dump as pack;
use brine_formats::msgpack::{self, Binary};
use framing::Transport;

fn unpack(packed: &[u8]) -> brine_diagnostic::Result<brine_value::Value> {
    msgpack::load(packed, Binary::TextIfValid)
}

static PARSER: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("BRINE_FUZZ").unwrap_or_default().as_str() {
        "jinja" => |input| jinja::render(&String::from_utf8_lossy(input)),
        "json" => |input| data::json(&String::from_utf8_lossy(input)),
        "msgpack" => data::msgpack,
        "regex" => |input| matching::regex(&String::from_utf8_lossy(input)),
        "target" => |input| matching::target(&String::from_utf8_lossy(input)),
        "tcp" => |input| transport::decode(Transport::Tcp, input),
        "yaml" => |input| data::yaml(&String::from_utf8_lossy(input)),
        "zmtp" => |input| transport::decode(Transport::Zeromq, input),
        other => panic!("BRINE_FUZZ names no parser: `{other}`"),
    });

libfuzzer_sys::fuzz_target!(|input: &[u8]| PARSER(input));
