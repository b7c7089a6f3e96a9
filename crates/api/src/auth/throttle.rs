//! Slowing down guesses. Each address has its own record for each account, so no one can lock out another.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brine_host::digest::Algorithm;
use hyper::StatusCode;

use crate::http::{Answer, Failure};
use crate::locked;

/// After each failure in a row; the last repeats.
const PAUSE_SECONDS: [u64; 7] = [1, 1, 1, 2, 4, 8, 16];
const MEMORY: Duration = Duration::from_mins(10);
/// Old records are cleared out once there are so many.
const CROWD: usize = 4096;

/// An address, and the digest of an account's name, which may be of any length.
type Guesser = (IpAddr, Vec<u8>);

#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Guesser, Arc<Mutex<Option<Failures>>>>>);

#[derive(Clone, Copy)]
struct Failures {
    count: usize,
    paused_until: Instant,
}

impl Throttle {
    /// Checks one password at a time for each guesser. A failure is answered when its pause ends, so only a client
    /// that does not wait for its answers is ever turned away unheard.
    pub fn attempt<T>(
        &self,
        address: IpAddr,
        account: &str,
        check: impl FnOnce() -> Option<T>,
    ) -> Answer<T> {
        let record = self.record(guesser(address, account));
        let mut record = locked(&record);
        let recent = record.filter(Failures::is_recent);
        if let Some(left) =
            recent.and_then(|failures| failures.paused_until.checked_duration_since(Instant::now()))
        {
            let failure = Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                "a login has just failed; try again shortly",
            );
            return Err(Failure {
                header: Some(("retry-after", (left.as_secs() + 1).to_string())),
                ..failure
            });
        }
        if let Some(accepted) = check() {
            *record = None;
            return Ok(accepted);
        }
        let count = recent.map_or(0, |failures| failures.count) + 1;
        let delay =
            Duration::from_secs(PAUSE_SECONDS.into_iter().take(count).next_back().unwrap_or(1));
        *record = Some(Failures { count, paused_until: Instant::now() + delay });
        Err(Failure { delay, ..Failure::unauthorized("the user or the password is wrong") })
    }

    fn record(&self, guesser: Guesser) -> Arc<Mutex<Option<Failures>>> {
        let mut records = locked(&self.0);
        // Only when the table would grow, so that a flood of names does not make each attempt a sweep.
        if records.len() >= CROWD && records.len() == records.capacity() {
            records.retain(|_, record| {
                Arc::strong_count(record) > 1
                    || locked(record).as_ref().is_some_and(Failures::is_recent)
            });
        }
        Arc::clone(records.entry(guesser).or_default())
    }
}

/// One machine often has a whole IPv6 /64 to choose from, and a directory may take a name in either case.
fn guesser(address: IpAddr, account: &str) -> Guesser {
    let network = match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    };
    (network, Algorithm::Sha256.raw(account.to_lowercase()))
}

impl Failures {
    fn is_recent(&self) -> bool {
        self.paused_until.elapsed() < MEMORY
    }
}
