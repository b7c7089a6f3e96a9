//! Compiling declarations to a graph of states, and running it.
//!
//! Each stage has a typed result: [`load`] renders SLS files to a [`High`], [`High::resolve`] applies what
//! declarations say about each other, [`Graph::compile`] orders the resulting [`Chunk`]s, and [`run`] gives a
//! [`Report`]. States are found in the context's registry, so the pipeline serves any set of them.

mod chunk;
mod graph;
mod high;
mod keywords;
mod load;
mod lock;
mod pause;
mod place;
mod requisite;
mod run;
pub mod stored;
mod survey;

use brine_diagnostic::Diagnostic;

pub use chunk::Chunk;
pub use graph::Graph;
pub use high::High;
pub use load::{available, load, load_template};
pub use lock::{Busy, Queue, RunLock, new_jid};
pub use pause::Pauses;
pub use run::{CHANGED_REQUISITES, Options, Report, run, run_id};
pub use survey::{Dependency, Survey};

/// A stage's result, or every mistake that it found.
pub type Compiled<T> = Result<T, Vec<Diagnostic>>;

fn unless_any<T>(errors: Vec<Diagnostic>, result: T) -> Compiled<T> {
    if errors.is_empty() { Ok(result) } else { Err(errors) }
}
