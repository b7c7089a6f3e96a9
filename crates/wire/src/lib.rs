//! Salt's protocol: framing, sealing and typed messages.
//!
//! [`client`] is a minion's side, and blocks. [`server`] is a master's side, and does no I/O. Two Brine peers
//! add a [`link`] inside Salt's requests. [`bus`] and [`control`] are a master's local sockets.

pub mod bus;
pub mod client;
pub mod control;
pub mod crypto;
pub mod extras;
pub mod framing;
pub mod link;
pub mod server;
pub mod tls;

use brine_diagnostic::Result;
pub use brine_formats::msgpack::dump as pack;
use brine_formats::msgpack::{self, Binary};
use brine_value::Value;

/// The version of Salt's protocol that has a session key for each minion.
pub const PROTOCOL: u32 = 3;
/// The older version, in which every minion can read and forge the others' requests.
pub const SHARED_KEY_PROTOCOL: u32 = 2;

/// What a master answers, in the clear, to a request that it cannot open. The minion signs in again.
pub const BAD_LOAD: &str = "bad load";

pub fn unpack(packed: &[u8]) -> Result<Value> {
    msgpack::load(packed, Binary::TextIfValid)
}

pub fn binary(bytes: impl AsRef<[u8]>) -> Value {
    Value::Bytes(bytes.as_ref().into())
}

/// Ciphertext arrives typed as text or as bytes.
fn bytes_at<'a>(message: &'a Value, key: &str) -> Result<&'a [u8]> {
    use brine_diagnostic::Explain;
    message.get(key).and_then(Value::as_bytes).explain(|| format!("the message has no `{key}`"))
}
