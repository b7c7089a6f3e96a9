//! Telling a replayed request from a new one.

use std::collections::VecDeque;

use brine_store::cluster::REPLAY_WINDOW_SECONDS;

/// A minion whose clock stands still would otherwise have every nonce kept.
const MAX_NONCES: usize = 100_000;

/// A minion's latest requests, in order. Only the minion's own clock counts, so a wrong one locks no one out.
#[derive(Default)]
pub struct Recent(VecDeque<Seen>);

/// A replay repeats both parts, since they are sealed together. Thousands of minions have hundreds of these each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Seen {
    /// In Unix seconds.
    time: u32,
    /// Halving a nonce can make a new one look repeated, once in 2^64, but never the reverse.
    nonce: u64,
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
        let (nonce, time) = (number(nonce), u32::try_from(time.max(0)).unwrap_or(u32::MAX));
        let request = Seen { time, nonce: (nonce >> 64) as u64 ^ nonce as u64 };
        let newest = self.0.back().map_or(time, |last| time.max(last.time));
        let is_too_old = |seen: &Seen| i64::from(newest - seen.time) > REPLAY_WINDOW_SECONDS;
        if is_too_old(&request) {
            return Freshness::TooOld;
        }
        self.0.drain(..self.0.partition_point(is_too_old));
        if self.0.len() >= MAX_NONCES {
            return Freshness::TooMany;
        }
        let Err(place) = self.0.binary_search(&request) else { return Freshness::Repeated };
        self.fit_room();
        self.0.insert(place, request);
        Freshness::New
    }

    /// Room for one more, and little beyond.
    fn fit_room(&mut self) {
        let (used, spare) = (self.0.len(), self.0.len() / 4 + 8);
        if used == self.0.capacity() {
            self.0.reserve_exact(spare);
        } else if self.0.capacity() > 2 * (used + spare) {
            self.0.shrink_to(used + spare);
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
        assert_eq!(recent.0.len(), 1);
    }

    #[test]
    fn requests_in_any_order_are_each_admitted_once() {
        let mut recent = Recent::default();
        let requests =
            || (0..1000_i64).map(|n| (format!("{:x}", n * 7919 % 1000), 5000 + n * 37 % 100));
        assert!(requests().all(|(nonce, time)| recent.admit(&nonce, time) == Freshness::New));
        assert!(requests().all(|(nonce, time)| recent.admit(&nonce, time) == Freshness::Repeated));
        assert_eq!(recent.admit("a", i64::MAX), Freshness::New);
        assert_eq!(recent.admit("a", i64::MAX), Freshness::Repeated);
        assert_eq!(recent.admit("b", i64::MIN), Freshness::TooOld);
        assert!(recent.0.capacity() < 20);
    }

    #[test]
    fn a_clock_that_stands_still_does_not_fill_the_memory() {
        let mut recent = Recent::default();
        let last = (0..=MAX_NONCES).map(|nonce| recent.admit(&format!("{nonce:x}"), 1000));
        assert_eq!(last.filter(|freshness| *freshness == Freshness::TooMany).count(), 1);
        assert_eq!(recent.0.len(), MAX_NONCES);
    }
}
