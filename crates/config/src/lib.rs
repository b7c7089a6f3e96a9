//! Configuration files and their defaults, resolved once into types.

use std::path::PathBuf;

use brine_value::{Map, Str};

/// A minion's settings.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub id: Str,
    pub cachedir: PathBuf,
    pub saltenv: Option<Str>,
    pub pillarenv: Option<Str>,
    /// Every setting with its default, as `opts` and `config.get` show them.
    pub raw: Map,
}
