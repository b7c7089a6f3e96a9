//! Which files the `git` external pillar compiles, and as which environment.

use std::sync::Arc;

use brine_function::services::FileSource;
use brine_function::{Context, Result, bail};
use brine_value::{Str, Value};

use super::remote::{Remote, Role};

/// The branch that stands for the one named after the environment.
const ANY_BRANCH: &str = "__env__";

pub struct PillarCheckout {
    pub environment: Str,
    pub files: Arc<dyn FileSource>,
    /// A mounted repository has no top file of its own: it only lends files to the others.
    pub is_mounted: bool,
}

/// `remotes` is one `git` entry of `ext_pillar`. `wanted` is the pillar environment, else the state environment.
pub fn pillar_checkouts(
    cx: &Context,
    remotes: &Value,
    wanted: &str,
    pillarenv: Option<&str>,
) -> Result<Vec<PillarCheckout>> {
    let mut checkouts = Vec::new();
    for remote in Remote::list(cx.config(), Role::Pillar, remotes)? {
        let (settings, follows) = (&remote.settings, remote.branch == ANY_BRANCH);
        let branch: &str = match &settings.all_saltenvs {
            _ if !follows => &remote.branch,
            Some(always) => always,
            None if wanted == "base" => &settings.base,
            None => wanted,
        };
        let environment = match settings.env.as_deref() {
            _ if follows && settings.all_saltenvs.is_some() => wanted,
            Some(ANY_BRANCH) => wanted,
            Some(named) => named,
            None if settings.base == branch => "base",
            None => branch,
        };
        if pillarenv.is_some_and(|only| only != environment) {
            continue;
        }
        match remote.checkout(cx, branch, &settings.root, &settings.mountpoint)? {
            Some(files) => checkouts.push(PillarCheckout {
                environment: environment.into(),
                files: Arc::new(files),
                is_mounted: !settings.mountpoint.is_empty(),
            }),
            // An environment need not have a branch in every repository.
            None if follows && branch == wanted => {}
            None => bail!("{} has no branch or tag `{branch}`", remote.url),
        }
    }
    Ok(checkouts)
}
