//! Rewriting a Python pattern in fancy-regex's syntax, and refusing what Python refuses.

mod atom;
mod extent;
mod group;
mod repeat;

use atom::Atom;
use extent::{Branches, Extent, Piece};
use group::Group;

use super::{Flags, Mode};

type Result<T> = std::result::Result<T, String>;

#[derive(Default)]
pub struct Translated {
    pub pattern: String,
    pub group_count: usize,
    pub names: Vec<(String, usize)>,
}

pub fn translate(pattern: &str, flags: Flags, mode: Mode) -> Result<Translated> {
    let mut translator = Translator {
        rest: pattern,
        mode,
        flags,
        open_groups: Vec::new(),
        branches: Branches::default(),
        captured: Vec::new(),
        out: Translated::default(),
    };
    if flags.contains(Flags::IGNORECASE) {
        translator.emit("(?i)");
    }
    while let Some(c) = translator.next() {
        translator.element(c)?;
    }
    if !translator.open_groups.is_empty() {
        return Err("a `(` is never closed".into());
    }
    translator.branches.extent().checked()?;
    translator.out.group_count = translator.captured.len();
    Ok(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    mode: Mode,
    flags: Flags,
    open_groups: Vec<Group>,
    /// What the innermost open group holds so far, or else the pattern.
    branches: Branches,
    /// Of each group that captures, by its number less one; `None` while it is open.
    captured: Vec<Option<Extent>>,
    out: Translated,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let c = characters.next()?;
        self.rest = characters.as_str();
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| format!("missing `{end}`"))?;
        self.rest = rest;
        Ok(taken)
    }

    fn emit(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn either(&mut self, flag: Flags, with: &str, without: &str) {
        self.emit(if self.flags.contains(flag) { with } else { without });
    }

    fn element(&mut self, c: char) -> Result<()> {
        let verbose = self.flags.contains(Flags::VERBOSE);
        match c {
            ' ' | '\t'..='\r' if verbose => {}
            '#' if verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            '*' => self.repeat("*", 0, None)?,
            '+' => self.repeat("+", 1, None)?,
            '?' => self.repeat("?", 0, Some(1))?,
            '{' => self.brace()?,
            '(' => self.group()?,
            ')' => self.close_group()?,
            '\\' => self.escape()?,
            '[' => self.class()?,
            '|' => {
                self.branches.start_another();
                self.emit("|");
            }
            '.' => {
                self.start_piece(Extent::CHARACTER);
                self.either(Flags::DOTALL, "(?s:.)", ".");
            }
            '^' if self.flags.contains(Flags::MULTILINE) => self.anchor("(?m:^)"),
            '$' if self.flags.contains(Flags::MULTILINE) => self.anchor("(?m:$)"),
            '^' => self.anchor(r"\A"),
            '$' => self.anchor(r"(?=\n?\z)"),
            _ => self.atom(Atom::Char(c)),
        }
        Ok(())
    }

    /// What is emitted next is something that a quantifier may follow.
    fn start_piece(&mut self, extent: Extent) {
        self.branches.push(Piece { start: self.out.pattern.len(), extent });
    }

    fn anchor(&mut self, text: &str) {
        self.branches.settle();
        self.emit(text);
    }
}
