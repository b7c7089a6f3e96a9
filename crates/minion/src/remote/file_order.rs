//! The order in which earlier jobs asked for files, which tells what this one will ask for next.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use brine_diagnostic::Result;

const VERSION: u8 = 1;
const MAX_FILES: usize = 5000;

/// An environment and a path in it.
pub type Name = (String, String);

/// Only a hint: a wrong or missing one costs round trips, never a result.
pub struct FileOrder {
    path: PathBuf,
    earlier: Vec<Name>,
    places: HashMap<Name, usize>,
    asked: Vec<Name>,
    seen: HashSet<Name>,
}

impl FileOrder {
    pub fn read(cachedir: &Path) -> Self {
        let path = cachedir.join("file_lists/brine_order.p");
        let stored = std::fs::read(&path).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
        let earlier: Vec<Name> = match stored {
            Some((VERSION, names)) => names,
            _ => Vec::new(),
        };
        let places = earlier.iter().cloned().zip(0..).collect();
        Self { path, earlier, places, asked: Vec::new(), seen: HashSet::new() }
    }

    pub fn following(&self, name: &Name) -> &[Name] {
        self.places.get(name).and_then(|place| self.earlier.get(place + 1..)).unwrap_or_default()
    }

    pub fn note(&mut self, name: &Name) {
        if self.seen.insert(name.clone()) {
            self.asked.push(name.clone());
        }
    }

    pub fn save(&self) -> Result<()> {
        if self.earlier.starts_with(&self.asked) {
            return Ok(());
        }
        let others = self.earlier.iter().filter(|name| !self.seen.contains(name));
        let names: Vec<_> = self.asked.iter().chain(others).take(MAX_FILES).collect();
        self.path.parent().map_or(Ok(()), crate::spool::make_private_folder)?;
        Ok(std::fs::write(&self.path, rmp_serde::to_vec(&(VERSION, names))?)?)
    }
}
