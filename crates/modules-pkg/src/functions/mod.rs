//! The `pkg` and `lowpkg` functions.

mod change;
mod contents;
mod holds;
pub mod lowpkg;
mod query;
mod repos;

use brine_function::Function;
use brine_function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    query::VERSION,
    query::VERSION_CMP,
    query::LIST_PKGS,
    query::LATEST_VERSION,
    query::UPGRADE_AVAILABLE,
    query::LIST_UPGRADES,
    query::LIST_REPO_PKGS,
    query::LIST_DOWNLOADED,
    query::SHOW,
    query::NORMALIZE_NAME,
    query::PARSE_ARCH,
    contents::OWNER,
    contents::WHICH,
    contents::FILE_LIST,
    contents::FILE_DICT,
    contents::INFO_INSTALLED,
    contents::VERIFY,
    contents::GROUP_INFO,
    contents::GROUP_DIFF,
    change::REFRESH_DB,
    change::INSTALL,
    change::REMOVE,
    change::PURGE,
    change::UPGRADE,
    change::AUTOREMOVE,
    holds::HOLD,
    holds::UNHOLD,
    holds::LIST_HOLDS,
    holds::GET_SELECTIONS,
    holds::SET_SELECTIONS,
    repos::LIST_REPOS,
    repos::GET_REPO,
    repos::MOD_REPO,
    repos::DEL_REPO,
    repos::GET_REPO_KEYS,
    repos::ADD_REPO_KEY,
    repos::DEL_REPO_KEY,
];

/// The answers by name, but a bare answer to a question about one thing, and empty text to one about none.
fn one_or_map(answers: Map) -> Value {
    match answers.get_index(0) {
        None => "".into(),
        Some((_, only)) if answers.len() == 1 => only.clone(),
        Some(_) => answers.into(),
    }
}
