//! YAML, JSON, TOML and msgpack to and from values, and Python's regular expressions.

pub mod argument;
mod cache;
pub mod date;
mod error;
pub mod glob;
pub mod ip;
pub mod json;
pub mod msgpack;
pub mod regex;
mod serializer;
pub mod shell;
pub mod size;
pub mod text;
pub mod toml;
pub mod yaml;

pub use cache::Cache;
pub use error::SyntaxError;
pub use serializer::Serializer;

/// How deeply lists and mappings may nest in anything that is read.
pub const MAX_DEPTH: usize = 200;
