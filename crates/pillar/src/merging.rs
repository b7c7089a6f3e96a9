//! Salt's strategies for combining two sources of data.

use brine_config::MergeStrategy;
use brine_value::merge::{self, Lists};
use brine_value::{Map, list};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    Recursive(Lists),
    /// Each top-level key is replaced whole.
    TopLevel,
    /// Like `TopLevel`, except that Salt joins values tagged `!aggregate`. A value keeps no such tag here.
    Aggregate,
    /// A key that both have gets a list of both values. Keys that only the later has are dropped.
    Pairs,
}

impl Merging {
    pub fn new(strategy: MergeStrategy, renderer: &str, merge_lists: bool) -> Self {
        match strategy {
            MergeStrategy::Smart if renderer.ends_with("yamlex") => Self::Aggregate,
            MergeStrategy::Smart | MergeStrategy::Recurse => {
                Self::Recursive(Lists::extend_if(merge_lists))
            }
            MergeStrategy::None => Self::Recursive(Lists::Replace),
            MergeStrategy::Overwrite => Self::TopLevel,
            MergeStrategy::Aggregate => Self::Aggregate,
            MergeStrategy::List => Self::Pairs,
        }
    }

    pub fn merge(self, base: &mut Map, later: &Map) {
        match self {
            Self::Recursive(lists) => merge::recursive(base, later, lists),
            Self::TopLevel | Self::Aggregate => base.extend(later),
            Self::Pairs => {
                for (key, value) in base.iter_mut() {
                    if let Some(other) = later.get(key) {
                        *value = list![&*value, other].into();
                    }
                }
            }
        }
    }
}
