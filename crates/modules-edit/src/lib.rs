//! States and functions that edit part of a file.

mod aliases;
mod codec;
mod file;
mod hosts;
mod ini;
mod text_file;

use std::path::PathBuf;

use brine_function::{Context, Explain, Module, Result};

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    file::MODULE,
    ini::MODULE,
    hosts::FUNCTIONS,
    hosts::STATES,
    aliases::FUNCTIONS,
    aliases::STATES,
];

/// A file's place, which the configuration, grains or pillar may move.
fn configured_path(cx: &Context, setting: &str, usual: &str) -> Result<PathBuf> {
    let configured = cx.config().raw.get(setting).cloned().or_else(|| cx.grains().get(setting));
    let path = configured
        .or_else(|| cx.pillar().data.get(setting).cloned())
        .unwrap_or_else(|| usual.into());
    path.parse().explain(|| format!("the setting `{setting}`"))
}
