//! YAML, JSON, TOML and msgpack to and from values, and Python's regular expressions.

pub mod argument;
mod cache;
mod error;
pub mod glob;
pub mod json;
pub mod msgpack;
pub mod regex;
pub mod text;
pub mod toml;
pub mod yaml;

pub use cache::Cache;
pub use error::SyntaxError;

/// How deeply lists and mappings may nest in anything that is read.
pub const MAX_DEPTH: usize = 200;
