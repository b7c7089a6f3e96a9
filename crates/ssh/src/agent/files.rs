//! The controller's files, copied when first needed and kept between runs.
//!
//! One question checks every copy, and every file that was missing, so an unchanged run fetches nothing.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use brine_formats::msgpack::{self, Binary};
use brine_function::prelude::*;
use brine_function::services::{FileSource, Listing, SourceFile};
use brine_host::fs::{Mode, WholeFile, makedirs, remove_tree};

use super::Link;
use crate::protocol::{self, Ask, field};

const INDEX_FORMAT: i64 = 1;

pub struct ServedFiles {
    folder: PathBuf,
    link: Arc<Link>,
    known: Mutex<Option<Known>>,
}

/// An environment, and a path in it.
type Name = (String, String);

struct Known {
    environments: Vec<String>,
    /// `None` for a file that the controller does not have.
    stamps: BTreeMap<Name, Option<String>>,
    listings: BTreeMap<Name, Arc<Listing>>,
    differs_from_index: bool,
}

impl ServedFiles {
    pub(super) fn new(folder: PathBuf, link: Arc<Link>) -> Self {
        Self { folder, link, known: Mutex::default() }
    }

    pub fn save_index(&self) -> Result<()> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(known) = known.as_ref().filter(|known| known.differs_from_index) else {
            return Ok(());
        };
        let entry = |((saltenv, path), stamp): (&Name, &Option<String>)| {
            map! { "saltenv" => saltenv, "path" => path, "stamp" => stamp.as_ref() }
        };
        let held: Vec<_> = known.stamps.iter().map(entry).collect();
        let index = map! { "format" => INDEX_FORMAT, "held" => held };
        makedirs(&self.folder)?;
        brine_host::fs::write(self.folder.join("index"), msgpack::dump(&index.into())?)
    }

    fn with_known<T>(&self, work: impl FnOnce(&mut Known) -> Result<T>) -> Result<T> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *known {
            Some(known) => work(known),
            None => work(known.insert(self.survey()?)),
        }
    }

    fn survey(&self) -> Result<Known> {
        // An index that cannot be read only means fetching everything again.
        let held = self.read_index().unwrap_or_default();
        let answer = self.link.pipes().ask(Ask::Survey, map! { "held" => held.clone() })?;
        let mut stamps = BTreeMap::new();
        for (entry, is_current) in held.iter().zip(field::<Vec<bool>>(&answer, "current")?) {
            let stamp: Option<String> = field(entry, "stamp")?;
            let path: String = field(entry, "path")?;
            if is_current {
                stamps.insert((field(entry, "saltenv")?, path), stamp);
            } else if let Some(stamp) = stamp {
                remove_tree(&self.folder.join(stamp))?;
            }
        }
        Ok(Known {
            environments: field(&answer, "environments")?,
            differs_from_index: stamps.len() != held.len(),
            stamps,
            listings: BTreeMap::new(),
        })
    }

    fn read_index(&self) -> Result<Vec<Map>> {
        let index: Map =
            msgpack::load(&fs::read(self.folder.join("index"))?, Binary::Bytes)?.parse()?;
        match field(&index, "format")? {
            INDEX_FORMAT => field(&index, "held"),
            _ => Ok(Vec::new()),
        }
    }

    /// The stamp is part of the path, so that no other run can change a copy that is in use.
    fn copy_of(&self, stamp: &str, path: &str) -> PathBuf {
        self.folder.join(stamp).join(path)
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<String>> {
        let mut pipes = self.link.pipes();
        let answer = pipes.ask(Ask::File, map! { "saltenv" => saltenv, "path" => path })?;
        let Some(stamp) = field::<Option<String>>(&answer, "stamp")? else { return Ok(None) };
        let copy = self.copy_of(&stamp, path);
        let mode = Mode::new(field::<u32>(&answer, "mode")? | 0o400);
        let folder = copy.parent().map_or(Ok(()), makedirs);
        let mut staged = folder.and_then(|()| WholeFile::at(&copy).mode(mode).stage());
        protocol::receive_file(&mut pipes.input, |part| match &mut staged {
            Ok(staged) => Ok(staged.file().write_all(part)?),
            Err(problem) => Err(problem.clone()),
        })
        .and_then(|()| staged?.commit())
        .explain(|| format!("cannot fetch salt://{path}"))?;
        Ok(Some(stamp))
    }
}

impl FileSource for ServedFiles {
    fn environments(&self, _cx: &Context) -> Result<Vec<String>> {
        self.with_known(|known| Ok(known.environments.clone()))
    }

    fn locate(&self, _cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let Some(path) = brine_files::contained(path) else { return Ok(None) };
        let name = (saltenv.to_owned(), path.clone());
        let copy = |stamp: &Option<String>| stamp.as_ref().map(|stamp| self.copy_of(stamp, &path));
        self.with_known(|known| {
            // A copy can vanish, since the system cleans /var/tmp.
            let held = known.stamps.get(&name).map(copy);
            if let Some(held) = held.filter(|held| held.as_ref().is_none_or(|copy| copy.exists())) {
                return Ok(held);
            }
            let stamp = self.fetch(saltenv, &path)?;
            known.differs_from_index = true;
            known.stamps.insert(name, stamp.clone());
            Ok(copy(&stamp))
        })
    }

    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        let Some(path) = self.locate(cx, saltenv, path)? else { return Ok(None) };
        let content = fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
        let mode = fs::metadata(&path)?.mode() & 0o7777;
        Ok(Some(Arc::new(SourceFile { path, content, mode })))
    }

    fn list(&self, _cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        let name = (saltenv.to_owned(), prefix.to_owned());
        self.with_known(|known| {
            if let Some(listing) = known.listings.get(&name) {
                return Ok(Arc::clone(listing));
            }
            let question = map! { "saltenv" => saltenv, "prefix" => prefix };
            let answer = self.link.pipes().ask(Ask::List, question)?;
            let listing = Arc::new(Listing {
                files: field(&answer, "files")?,
                folders: field(&answer, "folders")?,
                symlinks: field(&answer, "symlinks")?,
            });
            known.listings.insert(name, Arc::clone(&listing));
            Ok(listing)
        })
    }
}
