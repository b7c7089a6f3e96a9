//! Text that `file.accumulated` collects during a run, for the state that writes the file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use brine_function::prelude::*;

#[derive(Clone, Debug, Default)]
pub struct Accumulator {
    pub name: Value,
    pub chunks: Vec<Value>,
    /// What its `require_in` and `watch_in` name: the IDs or names of the states that it feeds.
    pub feeds: Vec<Value>,
}

#[derive(Default)]
struct ByFile(Mutex<HashMap<PathBuf, Vec<Accumulator>>>);

/// The accumulators of one file, oldest first.
pub fn of_file(cx: &Context, file: &Path) -> Vec<Accumulator> {
    let Some(by_file) = cx.memory().get::<ByFile>() else { return Vec::new() };
    by_file.0.lock().unwrap_or_else(PoisonError::into_inner).get(file).cloned().unwrap_or_default()
}

/// Adds to an accumulator the chunks that it lacks.
pub(crate) fn add(cx: &Context, file: PathBuf, addition: Accumulator) {
    let by_file = cx.memory().get_or_default::<ByFile>();
    let mut by_file = by_file.0.lock().unwrap_or_else(PoisonError::into_inner);
    let accumulators = by_file.entry(file).or_default();
    if !accumulators.iter().any(|known| known.name == addition.name) {
        accumulators.push(Accumulator { name: addition.name.clone(), ..Accumulator::default() });
    }
    let Some(accumulator) = accumulators.iter_mut().find(|known| known.name == addition.name)
    else {
        return;
    };
    accumulator.feeds.extend(addition.feeds);
    for chunk in addition.chunks {
        if !accumulator.chunks.contains(&chunk) {
            accumulator.chunks.push(chunk);
        }
    }
}
