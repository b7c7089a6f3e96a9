//! The ids of the latest published jobs, so that none runs twice, whoever sends it again and however late.
//!
//! The file is a ring of eight-byte digests, with an empty slot after the newest. It is written in place, so it
//! needs no room on a full disk.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;

use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_names::Jid;

/// A second master's copy of a job can be thousands of jobs late, if its link was cut.
const FEWEST: usize = 4096;
const MOST: usize = 1 << 20;

type Slot = [u8; 8];
const EMPTY: Slot = [0; 8];

pub struct Seen {
    ring: Vec<Slot>,
    next: usize,
    file: Option<File>,
}

impl Seen {
    /// Without a usable file, the ids last only as long as this process.
    pub fn open(file: Result<File>, wanted: usize) -> Self {
        let ring = vec![EMPTY; wanted.clamp(FEWEST, MOST) + 1];
        let mut seen = Self { ring, next: 0, file: None };
        if let Err(problem) = file.and_then(|file| seen.take_over(file)) {
            tracing::warn!("The minion will forget its jobs' ids when it stops: {problem}");
        }
        seen
    }

    /// Tells whether the id is new.
    pub fn insert(&mut self, jid: &Jid) -> bool {
        let digest = digest(jid);
        if self.ring.contains(&digest) {
            return false;
        }
        let filled = self.next;
        self.push(digest);
        if let Err(problem) = self.save(self.next).and_then(|()| self.save(filled)) {
            tracing::warn!("Cannot note that job {jid} has come: {problem}");
        }
        true
    }

    fn take_over(&mut self, mut file: File) -> Result<()> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let (slots, _) = bytes.as_chunks::<{ size_of::<Slot>() }>();
        let (newer, older) =
            slots.split_at(slots.iter().position(|slot| *slot == EMPTY).unwrap_or(0));
        for slot in older.iter().chain(newer).filter(|slot| **slot != EMPTY) {
            self.push(*slot);
        }
        let whole = self.ring.as_flattened();
        file.write_all_at(whole, 0)?;
        file.set_len(whole.len().try_into()?)?;
        self.file = Some(file);
        Ok(())
    }

    fn push(&mut self, digest: Slot) {
        self.ring[self.next] = digest;
        self.next = (self.next + 1) % self.ring.len();
        self.ring[self.next] = EMPTY;
    }

    fn save(&self, index: usize) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        Ok(file.write_all_at(&self.ring[index], (index * size_of::<Slot>()).try_into()?)?)
    }
}

fn digest(jid: &Jid) -> Slot {
    let hex = Algorithm::Sha256.hex(jid.as_str());
    let number = u64::from_str_radix(&hex[..16], 16).unwrap_or_default();
    number.max(1).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spool::Spool;

    #[test]
    fn the_latest_ids_outlast_restarts_and_a_change_of_size() {
        let cache = tempfile::tempdir().unwrap();
        let open = |size| Seen::open(Spool::in_cache(cache.path()).seen_file(), size);
        let jid = |number: usize| Jid::new(&number.to_string()).unwrap();
        let mut seen = open(FEWEST + 50);
        assert!((0..FEWEST + 100).all(|number| seen.insert(&jid(number))));
        assert!(!open(FEWEST + 50).insert(&jid(50)));
        let mut seen = open(0);
        assert!((100..FEWEST + 100).all(|number| !seen.insert(&jid(number))));
        assert!(seen.insert(&jid(99)));
    }
}
