//! The entry that a call asks for, and the existing one that is to become it.

use std::path::Path;

use super::entry::{self, ARCH, Entry, SIGNED_BY, TRUSTED};
use super::sources::{MAIN_FILE, Piece, Sources};
use crate::repo::Settings;

/// What a call asks for.
pub struct Goal<'a> {
    /// The source line as it was given.
    pub named: Entry,
    /// The line with the other arguments applied.
    pub wanted: Entry,
    settings: &'a Settings,
}

impl<'a> Goal<'a> {
    pub fn new(named: Entry, settings: &'a Settings) -> Self {
        let (mut wanted, apt) = (named.clone(), &settings.apt);
        wanted.disabled = settings.is_enabled().map_or(named.disabled, |enabled| !enabled);
        if let Some(dist) = apt.dist.as_ref().filter(|dist| !dist.is_empty()) {
            wanted.suites = vec![dist.clone()];
        }
        if let Some(comps) = &apt.comps {
            wanted.comps.clone_from(&comps.0);
        }
        if let Some(architectures) = &apt.architectures {
            wanted.set_option(ARCH, &architectures.0.join(","));
        }
        if let Some(file) = apt.signedby.as_ref().filter(|_| named.option(SIGNED_BY).is_none()) {
            wanted.set_option(SIGNED_BY, file);
        }
        if let Some(trusted) = &apt.trusted {
            wanted.set_option(TRUSTED, if entry::is_no(&trusted.to_text()) { "" } else { "yes" });
        }
        if let Some(comments) = &settings.comments {
            let comment = comments.join(" ").replace('\n', " ");
            wanted.comment = Some(comment.trim().to_owned()).filter(|comment| !comment.is_empty());
        }
        Self { named, wanted, settings }
    }

    /// The entry to bring into line: one that is in use before one that is not, and the likeliest of those.
    pub fn find<'s>(&self, sources: &'s Sources) -> Option<(usize, &'s Piece)> {
        let candidates = sources
            .entries()
            .filter(|(.., entry)| entry.matches(&self.wanted) || entry.matches(&self.named));
        let rank = |piece: &Piece, entry: &Entry| {
            (
                entry.disabled,
                !self.is_met_by(piece),
                entry.architectures() != self.wanted.architectures(),
            )
        };
        candidates
            .min_by_key(|(_, piece, entry)| rank(piece, entry))
            .map(|(place, piece, _)| (place, piece))
    }

    pub fn is_met_by(&self, piece: &Piece) -> bool {
        piece.entry.as_ref().is_some_and(|entry| entry.means_the_same(&self.entry(piece)))
    }

    /// The wanted entry in the file where it belongs.
    pub fn piece(&self, old: Option<&Piece>) -> Piece {
        let home = match (self.settings.apt.file.as_deref(), old) {
            (Some(file), Some(old)) if old.file == file => old.clone(),
            // Moving a stanza that has other repositories would take them along.
            (_, Some(old)) if old.views().len() > 1 => old.clone(),
            (Some(file), _) => Piece::empty(file),
            (None, Some(old)) => old.clone(),
            (None, None) => Piece::empty(Path::new(MAIN_FILE)),
        };
        home.with(self.entry(&home))
    }

    /// What the entry in a piece is to become.
    fn entry(&self, piece: &Piece) -> Entry {
        let (mut entry, apt) = (self.wanted.clone(), &self.settings.apt);
        if let Some(old) = &piece.entry {
            if self.settings.comments.is_none() && entry.comment.is_none() {
                entry.comment.clone_from(&old.comment);
            }
            if piece.is_stanza() {
                Self::keep_what_a_line_cannot_say(&mut entry, old);
            }
        }
        let lists = [
            (&mut entry.types, &apt.types),
            (&mut entry.uris, &apt.uris),
            (&mut entry.suites, &apt.suites),
        ];
        for (list, given) in
            lists.into_iter().filter(|(_, given)| piece.is_stanza() && !given.0.is_empty())
        {
            list.clone_from(&given.0);
        }
        entry
    }

    /// A stanza's other types, addresses and suites, its key, and its further fields.
    fn keep_what_a_line_cannot_say(entry: &mut Entry, old: &Entry) {
        if old.covers(entry) {
            entry.suites.clone_from(&old.suites);
        }
        entry.types.clone_from(&old.types);
        entry.uris.clone_from(&old.uris);
        for (name, value) in &old.options {
            if entry.option(name).is_none() && name != ARCH && name != TRUSTED {
                entry.set_option(name, value);
            }
        }
    }
}
