//! All of apt's sources files. Saving writes only the files, and the entries, that changed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::read_text;

use super::entry::{ARCH, Entry, SIGNED_BY, TRUSTED};
use crate::machine::{files_in, remove_file, write_public};

pub const MAIN_FILE: &str = "/etc/apt/sources.list";
pub const FOLDER: &str = "/etc/apt/sources.list.d";

/// The pieces of all files, in order.
pub struct Sources {
    pieces: Vec<Piece>,
    changed: BTreeSet<PathBuf>,
}

/// A line or a stanza: an entry, a comment or a gap.
#[derive(Clone)]
pub struct Piece {
    pub file: PathBuf,
    pub text: String,
    pub entry: Option<Entry>,
}

impl Sources {
    /// `also` is a file that is about to be written, which need not be where apt looks.
    pub fn read(also: Option<&Path>) -> Result<Self> {
        let mut files = vec![PathBuf::from(MAIN_FILE)];
        files.extend(files_in(Path::new(FOLDER), &["list", "sources"])?);
        let also = also.filter(|also| !files.iter().any(|file| file == also));
        let mut pieces = Vec::new();
        for file in files.iter().map(PathBuf::as_path).chain(also) {
            pieces.extend(split(file, &read_text(file)?));
        }
        Ok(Self { pieces, changed: BTreeSet::new() })
    }

    /// Each entry with its piece, and its place for [`Sources::replace`].
    pub fn entries(&self) -> impl Iterator<Item = (usize, &Piece, &Entry)> {
        self.pieces
            .iter()
            .enumerate()
            .filter_map(|(place, piece)| Some((place, piece, piece.entry.as_ref()?)))
    }

    /// Changes or removes an entry. The places of the others stay as they are.
    pub fn replace(&mut self, place: usize, entry: Option<Entry>) {
        if let Some(piece) = self.pieces.get_mut(place).filter(|piece| piece.entry != entry) {
            *piece = match entry {
                Some(entry) => piece.with(entry),
                None => Piece::empty(&piece.file),
            };
            self.changed.insert(piece.file.clone());
        }
    }

    pub fn append(&mut self, piece: Piece) {
        let text = self.text_of(&piece.file);
        let ending = if piece.is_stanza() { "\n\n" } else { "\n" };
        if !text.is_empty() && !text.ends_with(ending) {
            let gap = if text.ends_with('\n') { "\n" } else { ending };
            self.pieces.push(Piece { text: gap.into(), ..Piece::empty(&piece.file) });
        }
        self.changed.insert(piece.file.clone());
        self.pieces.push(piece);
    }

    pub fn clear(&mut self, file: &Path) {
        self.pieces
            .iter_mut()
            .filter(|piece| piece.file == file)
            .for_each(|piece| *piece = Piece::empty(file));
        self.changed.insert(file.into());
    }

    /// Moves the one-line entries into the main file, merging those that differ only in their components.
    pub fn consolidate(&mut self) {
        let mut merged: Vec<Entry> = Vec::new();
        let lines = self.entries().filter(|(_, piece, _)| !piece.is_stanza());
        for (place, entry) in
            lines.map(|(place, _, entry)| (place, entry.clone())).collect::<Vec<_>>()
        {
            self.replace(place, None);
            let is_twin = |known: &&mut Entry| {
                known.covers(&entry)
                    && known.disabled == entry.disabled
                    && known.options == entry.options
            };
            match merged.iter_mut().find(is_twin) {
                Some(twin) => {
                    let new: Vec<_> =
                        entry.comps.into_iter().filter(|comp| !twin.comps.contains(comp)).collect();
                    twin.comps.extend(new);
                }
                None => merged.push(entry),
            }
        }
        for entry in merged {
            self.append(Piece::empty(Path::new(MAIN_FILE)).with(entry));
        }
    }

    /// A file in the folder goes when its last entry has. That comes last, so that a failure loses no entry.
    pub fn save(self) -> Result<()> {
        let (spent, kept): (Vec<_>, Vec<_>) = self.changed.iter().partition(|file| {
            file.starts_with(FOLDER) && self.entries().all(|(_, piece, _)| piece.file != **file)
        });
        kept.into_iter().try_for_each(|file| write_public(file, self.tidy_text_of(file)))?;
        spent.into_iter().filter(|file| file.exists()).try_for_each(|file| remove_file(file))
    }

    /// Without the gap that a removed last stanza leaves.
    fn tidy_text_of(&self, file: &Path) -> String {
        let mut text = self.text_of(file);
        while Piece::empty(file).is_stanza() && text.ends_with("\n\n") {
            text.pop();
        }
        text
    }

    fn text_of(&self, file: &Path) -> String {
        self.pieces.iter().filter(|piece| piece.file == file).map(|piece| &*piece.text).collect()
    }
}

impl Piece {
    pub fn empty(file: &Path) -> Self {
        Self { file: file.into(), text: String::new(), entry: None }
    }

    pub fn is_stanza(&self) -> bool {
        self.file.extension().is_some_and(|extension| extension == "sources")
    }

    /// This piece, rewritten to hold another entry.
    pub fn with(&self, entry: Entry) -> Self {
        let text =
            if self.is_stanza() { entry.to_stanza(&self.text) } else { entry.to_line() + "\n" };
        Self { file: self.file.clone(), text, entry: Some(entry) }
    }

    /// The entry as `pkg.list_repos` shows it: once for each address, suite and type.
    pub fn views(&self) -> Vec<(Entry, Map)> {
        let Some(entry) = &self.entry else { return Vec::new() };
        let mut views = Vec::new();
        for uri in &entry.uris {
            for suite in &entry.suites {
                for kind in &entry.types {
                    let (types, uris, suites) =
                        (vec![kind.clone()], vec![uri.clone()], vec![suite.clone()]);
                    let single = Entry { types, uris, suites, ..entry.clone() };
                    let view = map! {
                        "file" => &self.file,
                        "comps" => &*entry.comps,
                        "disabled" => entry.disabled,
                        "enabled" => !entry.disabled,
                        "dist" => suite,
                        "suites" => &*entry.suites,
                        "type" => kind,
                        "types" => &*entry.types,
                        "uri" => uri,
                        "uris" => &*entry.uris,
                        "line" => self.line(&single),
                        "architectures" => entry.architectures(),
                        "signedby" => entry.option(SIGNED_BY).or((!self.is_stanza()).then_some("")),
                    };
                    views.push((single, view));
                }
            }
        }
        views
    }

    fn line(&self, single: &Entry) -> String {
        if !self.is_stanza() {
            return self.text.trim().into();
        }
        let option = |name: &str| Some((name.to_owned(), single.option(name)?.to_owned()));
        let options = [ARCH, SIGNED_BY, TRUSTED].into_iter().filter_map(option).collect();
        Entry { options, comment: None, ..single.clone() }.to_line()
    }
}

fn split(file: &Path, text: &str) -> Vec<Piece> {
    let empty = Piece::empty(file);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let belong_together =
        |a: &&str, b: &&str| empty.is_stanza() && !a.trim().is_empty() && !b.trim().is_empty();
    let parse = if empty.is_stanza() { Entry::from_stanza } else { Entry::from_line };
    let piece = |text: String| Piece { file: file.into(), entry: parse(&text), text };
    lines.chunk_by(belong_together).map(|lines| piece(lines.concat())).collect()
}
