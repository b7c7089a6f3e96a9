//! What a master needs to know about a target before it matches minions.

use crate::{Comparison, Target};

impl Target {
    /// Whether ids alone decide it. Otherwise only a minion can be sure that it matches.
    pub fn needs_only_ids(&self) -> bool {
        match self {
            Self::Glob(_) | Self::Pcre(_) | Self::List(_) => true,
            Self::Grain(_) | Self::Pillar(_) | Self::Network(_) | Self::Stored { .. } => false,
            Self::Not(target) => target.needs_only_ids(),
            Self::All(targets) | Self::Any(targets) => targets.iter().all(Self::needs_only_ids),
        }
    }

    /// The ids that it lists as wanted.
    pub fn listed_ids(&self) -> Vec<&str> {
        match self {
            Self::List(ids) => ids.iter().map(|id| id.as_str()).collect(),
            Self::All(targets) | Self::Any(targets) => {
                targets.iter().flat_map(Self::listed_ids).collect()
            }
            _ => Vec::new(),
        }
    }

    /// For targets that a minion chose: with patterns it could guess another's secrets a letter at a time.
    pub fn match_pillar_exactly(&mut self) {
        match self {
            Self::Pillar(query) => query.comparison = Comparison::Exact,
            Self::Not(target) => target.match_pillar_exactly(),
            Self::All(targets) | Self::Any(targets) => {
                targets.iter_mut().for_each(Self::match_pillar_exactly)
            }
            _ => {}
        }
    }
}
