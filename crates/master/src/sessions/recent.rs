//! Telling a replayed request from a new one.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use brine_store::cluster::REPLAY_WINDOW_SECONDS;

/// A minion whose clock stands still would otherwise have every nonce kept.
const MAX_NONCES: usize = 100_000;
/// How often, by the minion's clock, the nonces that have left the window are dropped.
const SWEEP_SECONDS: i64 = 10;

/// The nonces of a minion's latest requests. Only the minion's own clock counts, so a wrong one locks no one out.
#[derive(Default)]
pub struct Recent {
    newest: i64,
    swept_at: i64,
    /// With their times. Halving a nonce can make a new one look repeated, once in 2^64, but never the reverse.
    nonces: HashMap<u64, i64>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Freshness {
    New,
    Repeated,
    TooOld,
    TooMany,
}

impl Recent {
    pub fn admit(&mut self, nonce: &str, time: i64) -> Freshness {
        self.newest = self.newest.max(time);
        let oldest = self.newest.saturating_sub(REPLAY_WINDOW_SECONDS);
        if self.newest.saturating_sub(self.swept_at) >= SWEEP_SECONDS {
            self.swept_at = self.newest;
            self.nonces.retain(|_, time| *time >= oldest);
            self.nonces.shrink_to_fit();
        }
        let nonce = number(nonce);
        let nonce = (nonce >> 64) as u64 ^ nonce as u64;
        if time < oldest {
            Freshness::TooOld
        } else if self.nonces.len() >= MAX_NONCES {
            Freshness::TooMany
        } else if let Entry::Vacant(unseen) = self.nonces.entry(nonce) {
            unseen.insert(time);
            Freshness::New
        } else {
            Freshness::Repeated
        }
    }
}

/// Salt's nonces are 128 bits in hexadecimal. Any other counts as one and the same.
pub fn number(nonce: &str) -> u128 {
    u128::from_str_radix(nonce, 16).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_refused_while_remembered_and_after() {
        let mut recent = Recent::default();
        assert_eq!(recent.admit("a1", 1000), Freshness::New);
        assert_eq!(recent.admit("a2", 990), Freshness::New);
        assert_eq!(recent.admit("a1", 1000), Freshness::Repeated);
        assert_eq!(recent.admit("a3", 2000), Freshness::New);
        assert_eq!(recent.admit("a1", 1000), Freshness::TooOld);
        assert_eq!(recent.nonces.len(), 1);
    }

    #[test]
    fn a_clock_that_stands_still_does_not_fill_the_memory() {
        let mut recent = Recent::default();
        let last = (0..=MAX_NONCES).map(|nonce| recent.admit(&format!("{nonce:x}"), 1000));
        assert_eq!(last.filter(|freshness| *freshness == Freshness::TooMany).count(), 1);
        assert_eq!(recent.nonces.len(), MAX_NONCES);
    }
}
