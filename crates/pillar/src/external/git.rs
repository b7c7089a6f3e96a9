//! The `git` pillar: each repository is compiled by its own top file, and the results merge in order.

use std::sync::Arc;

use brine_files::Layered;
use brine_files::git::pillar_checkouts;
use brine_function::Result;
use brine_function::services::FileSource;
use brine_top::{PillarTop, Tree};
use brine_value::Value;

use super::Call;
use crate::sls::SlsFiles;
use crate::trace::Layer;

pub fn load(call: &Call<'_>) -> Result<Layer> {
    let checkouts = pillar_checkouts(call.cx, call.settings, call.environment, call.pillarenv)?;
    let shares_files = call.config.raw.get("git_pillar_includes").is_none_or(Value::is_truthy);
    // As in Salt, its templates do not see what other sources have given.
    let configured = call.config.raw.get("pillar").and_then(Value::as_map);
    let cx = crate::seeing(call.cx, &configured.cloned().unwrap_or_default());

    let mut all = Layer::default();
    for own in checkouts.iter().filter(|checkout| !checkout.is_mounted) {
        let others =
            checkouts.iter().filter(|other| shares_files && other.environment == own.environment);
        let sources = [own].into_iter().chain(others).map(|checkout| Arc::clone(&checkout.files));
        let files: Arc<dyn FileSource> = Arc::new(Layered(sources.collect()));
        let tree = Tree::of_pillar(&cx, &files, &own.environment);
        let mut top = PillarTop::default();
        top.read(&tree, &call.config.top.path)?;
        for assigned in top.assign(&cx, Some(&own.environment))? {
            let sls = SlsFiles::new(&tree, &call.config.pillar, call.merging, &assigned.entries);
            let errors = sls.merge_into(&mut all).into_iter();
            errors.reduce(|first, next| first.note(next.to_string())).map_or(Ok(()), Err)?;
        }
    }
    Ok(all)
}
