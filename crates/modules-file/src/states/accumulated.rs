//! `file.accumulated`: lines that many states contribute to one file.

use std::path::PathBuf;

use brine_function::prelude::*;

use crate::accumulators::{self, Accumulator};

/// Collects text for a file's template, which sees it as `accumulator`, or for `file.blockreplace`.
#[state]
pub fn accumulated(
    cx: &Context,
    /// The accumulator's name.
    name: Value,
    /// The file that the text is for; its state must be named in `require_in` or `watch_in`.
    filename: PathBuf,
    /// One piece of text, or a list of them.
    text: Value,
) -> Result<Plan> {
    let low = cx.scope().state.as_ref().map(|state| &state.low);
    let lists = ["require_in", "watch_in"].into_iter().filter_map(|kind| low?.get(kind)?.as_list());
    let requisites: Vec<_> = lists.flatten().filter_map(Value::as_map).collect();
    if !requisites.iter().any(|requisite| requisite.contains_key("file")) {
        bail!(
            "The accumulator {name} feeds nothing: name a `file` state in its `require_in` or `watch_in`"
        );
    }
    let chunks = match text {
        Value::Null => bail!("The accumulator {name} has no `text`"),
        Value::List(chunks) => chunks.into_vec(),
        chunk => vec![chunk],
    };
    let comment = format!("Added to the accumulator {name} of {}", filename.display());
    let feeds = requisites.into_iter().flat_map(Map::values).cloned().collect();
    accumulators::add(cx, filename, Accumulator { name, chunks, feeds });
    Ok(Plan::unchanged(comment))
}
