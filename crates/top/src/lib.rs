//! Top files, which give a minion its state and pillar SLS files.

mod file;
mod minion;
mod pillar;
mod states;
mod tree;

use brine_function::Location;
use brine_value::Str;

pub use minion::ThisMinion;
pub use pillar::PillarTop;
pub use states::{StateTop, state_environments, state_top};
pub use tree::{Tree, sls_names};

/// What the top files give this minion from one environment, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assigned {
    pub saltenv: Str,
    pub entries: Vec<Entry>,
}

/// One line of a top file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// A dotted name, or a glob of them.
    pub sls: Str,
    pub location: Option<Location>,
    /// Only in pillar: the file need not exist.
    pub ignore_missing: bool,
}

/// The entries of `saltenv`, which is added if it is not there yet.
fn entries_of<'a>(assigned: &'a mut Vec<Assigned>, saltenv: &str) -> &'a mut Vec<Entry> {
    let index = assigned.iter().position(|known| known.saltenv == saltenv).unwrap_or_else(|| {
        assigned.push(Assigned { saltenv: saltenv.into(), entries: Vec::new() });
        assigned.len() - 1
    });
    &mut assigned[index].entries
}
