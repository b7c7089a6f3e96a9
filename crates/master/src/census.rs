//! Keeping a group of minions under a limit, without listing it for each one that asks to join.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use brine_diagnostic::Result;
use brine_names::MinionId;

/// How long it may take to notice a change that someone else has made.
const TRUSTED: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Census {
    members: HashSet<MinionId>,
    taken: Option<Instant>,
    /// Whether some members are only expected to be.
    has_newcomers: bool,
}

impl Census {
    /// Whether fewer than `limit` others are in the group that `list` gives.
    pub fn has_room(
        &mut self,
        id: &MinionId,
        limit: usize,
        list: impl FnOnce() -> Result<Vec<MinionId>>,
    ) -> Result<bool> {
        let is_fresh = self.taken.is_some_and(|taken| taken.elapsed() < TRUSTED);
        if !is_fresh || (self.has_newcomers && self.besides(id) >= limit) {
            self.members = list()?.into_iter().collect();
            (self.taken, self.has_newcomers) = (Some(Instant::now()), false);
        }
        Ok(self.besides(id) < limit)
    }

    pub fn add(&mut self, id: &MinionId) {
        self.has_newcomers |= self.members.insert(id.clone());
    }

    fn besides(&self, id: &MinionId) -> usize {
        self.members.len() - usize::from(self.members.contains(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_is_held_to_the_limit_with_few_listings() {
        let (mut census, mut group, mut listings) = (Census::default(), Vec::new(), 0);
        let started = Instant::now();
        for number in 0..2000 {
            let id = MinionId::new(&format!("web{number}")).unwrap();
            let list = || {
                listings += 1;
                Ok(group.clone())
            };
            if census.has_room(&id, 1000, list).unwrap() {
                census.add(&id);
                group.push(id);
            }
        }
        assert_eq!(group.len(), 1000);
        assert!(listings <= 2 + started.elapsed().as_secs(), "{listings}");
        assert!(census.has_room(&group[0], 1000, || Ok(group.clone())).unwrap());
    }
}
