//! `sdb://` URIs in configuration files, which are followed before there is a context.

use brine_function::prelude::*;
use brine_host::process::Surroundings;

use super::driver::Driver;
use super::split;

/// How many profiles may need one another.
const MAX_DEPTH: usize = 4;

/// The value that `uri` names, or `None` to leave it for `config.get`: its profile may be in the pillar.
pub fn follow_link(settings: &Map, uri: &str) -> Result<Option<Value>> {
    follow(settings, uri, 0)
}

fn follow(settings: &Map, uri: &str, depth: usize) -> Result<Option<Value>> {
    let Some((name, key)) = split(uri) else { return Ok(None) };
    let Some(mut profile) = settings.get(name).cloned() else { return Ok(None) };
    if depth > MAX_DEPTH {
        bail!("the sdb profile `{name}` needs itself");
    }
    // Such as an etcd password that is kept in the environment.
    for (_, value) in profile.as_map_mut().into_iter().flat_map(Map::iter_mut) {
        if let Some(found) = follow(settings, value.as_str().unwrap_or_default(), depth + 1)? {
            *value = found;
        }
    }
    match Driver::of(&profile).explain(|| format!("sdb profile `{name}`"))? {
        None => Ok(None),
        Some(driver) => {
            driver.get(key, settings, Surroundings::inherited()).map(Some).explain(|| uri)
        }
    }
}
