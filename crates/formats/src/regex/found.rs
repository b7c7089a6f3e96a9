//! What is searched, and what is found in it.

use std::ops::Range;

use fancy_regex::Captures;

use super::Regex;

/// `str` or `[u8]`.
pub trait Subject: fancy_regex::Input + ToOwned {
    fn part(&self, range: Range<usize>) -> Option<&Self>;

    fn own(bytes: Vec<u8>) -> Self::Owned;

    #[doc(hidden)]
    fn span(captures: &Captures<'_, Self>, group: usize) -> Option<Range<usize>>;
}

impl Subject for str {
    fn part(&self, range: Range<usize>) -> Option<&Self> {
        self.get(range)
    }

    fn own(bytes: Vec<u8>) -> String {
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    fn span(captures: &Captures<'_, Self>, group: usize) -> Option<Range<usize>> {
        captures.get(group).map(|found| found.range())
    }
}

impl Subject for [u8] {
    fn part(&self, range: Range<usize>) -> Option<&Self> {
        self.get(range)
    }

    fn own(bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }

    fn span(captures: &Captures<'_, Self>, group: usize) -> Option<Range<usize>> {
        captures.get(group).map(|found| found.start()..found.end())
    }
}

/// Positions are byte offsets.
pub struct Match<'s, S: ?Sized = str> {
    subject: &'s S,
    spans: Vec<Option<Range<usize>>>,
    regex: Regex,
}

impl<'s, S: Subject + ?Sized> Match<'s, S> {
    pub(super) fn new(subject: &'s S, captures: &Captures<'s, S>, regex: Regex) -> Self {
        Self {
            subject,
            spans: (0..=regex.group_count()).map(|group| S::span(captures, group)).collect(),
            regex,
        }
    }

    /// Group 0 is the whole match. `None` for a group that took no part.
    pub fn group(&self, index: usize) -> Option<&'s S> {
        self.subject.part(self.span(index)?)
    }

    pub fn named(&self, name: &str) -> Option<&'s S> {
        self.group(self.regex.group_index(name)?)
    }

    /// Groups 1 and up.
    pub fn groups(&self) -> impl Iterator<Item = Option<&'s S>> {
        (1..self.spans.len()).map(|index| self.group(index))
    }

    pub fn span(&self, index: usize) -> Option<Range<usize>> {
        self.spans.get(index)?.clone()
    }

    pub fn range(&self) -> Range<usize> {
        self.span(0).unwrap_or_default()
    }

    pub fn start(&self) -> usize {
        self.range().start
    }

    pub fn end(&self) -> usize {
        self.range().end
    }
}
