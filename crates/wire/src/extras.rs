//! What two Brine peers add to Salt's requests. Salt ignores the extra keys, and is never sent the extra commands.

use brine_diagnostic::Result;
use brine_value::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The key that marks a signed sign-in reply, or a sealed request, as Brine's. It holds [`VERSION`].
pub const MARK: &str = "brine";
/// Rises when a peer gains something that the other must know about before using it.
pub const VERSION: u32 = 1;

/// Turns the connection into a [`link`](crate::link). The reply is `{key}`, the link's own key.
pub const OPEN_LINK: &str = "_brine_link";
/// Checks and fetches many files at once: `files` holds [`FileQuery`]s, and the reply a [`FileAnswer`] for each.
pub const FILES: &str = "_brine_files";

/// The key of a reply that says why a request failed. A return so answered was not stored, and must be sent again.
pub const ERROR: &str = "brine_error";
/// The key of a publish that asks for `salt/job/JID/prog/ID/N` events, with `data: {done, len}` and no `ret`.
pub const WANTS_PROGRESS: &str = "brine_progress";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileQuery {
    pub saltenv: String,
    pub path: String,
    /// The SHA-256, in hexadecimal, of the copy that the minion has.
    pub held: Option<String>,
}

/// `None` in its place means that there is no such file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileAnswer {
    pub sha256: String,
    pub mode: u32,
    /// Null if the minion's copy is current, or if the file is large and is to be fetched by `_serve_file`.
    pub content: Value,
}

/// A typed message as part of a load.
pub fn to_value(message: &impl Serialize) -> Result<Value> {
    crate::unpack(&rmp_serde::to_vec_named(message)?)
}

pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(rmp_serde::from_slice(&crate::pack(value)?)?)
}
