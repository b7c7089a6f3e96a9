//! What starts with a parenthesis, and references to groups.

use super::{Branches, Flags, Piece, Result, Translator};

/// A group that is not yet closed.
pub struct Group {
    kind: Kind,
    /// Where it starts in the output.
    start: usize,
    flags_around: Flags,
    branches_around: Branches,
}

enum Kind {
    Plain,
    /// With its place in `captured`.
    Capturing(usize),
    LookAhead,
    LookBehind,
    Conditional,
}

impl Translator<'_> {
    /// After a `(`.
    pub(super) fn group(&mut self) -> Result<()> {
        if self.eat("?#") {
            return self.until(')').map(drop);
        }
        if self.eat("?P=") {
            let name = self.until(')')?;
            return self.back_reference(self.group_named(name)?);
        }
        self.branches.settle();
        let (start, flags_around) = (self.out.pattern.len(), self.flags);
        if let Some(kind) = self.opening()? {
            let branches_around = std::mem::take(&mut self.branches);
            self.open_groups.push(Group { kind, start, flags_around, branches_around });
        }
        Ok(())
    }

    /// `None` for flags that hold from here on, which open no group.
    fn opening(&mut self) -> Result<Option<Kind>> {
        let marks = ["?:", "?>", "?=", "?!", "?<=", "?<!"];
        Ok(Some(if let Some(mark) = marks.into_iter().find(|mark| self.eat(mark)) {
            self.emit(&format!("({mark}"));
            match mark {
                "?=" | "?!" => Kind::LookAhead,
                "?<=" | "?<!" => Kind::LookBehind,
                _ => Kind::Plain,
            }
        } else if self.eat("?(") {
            let name = self.until(')')?;
            let index = name.parse().or_else(|_| self.group_named(name))?;
            self.emit(&format!("(?({index})"));
            Kind::Conditional
        } else if self.eat("?P<") {
            let name = self.until('>')?;
            let is_name = name.starts_with(|c: char| !c.is_numeric())
                && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            if !is_name || self.group_named(name).is_ok() {
                return Err(format!("the group name `{name}` is invalid or used twice"));
            }
            self.out.names.push((name.into(), self.captured.len() + 1));
            self.capture()
        } else if self.eat("?") {
            return self.inline_flags();
        } else {
            self.capture()
        }))
    }

    pub(super) fn close_group(&mut self) -> Result<()> {
        let Group { kind, start, flags_around, branches_around } =
            self.open_groups.pop().ok_or("a `)` closes nothing")?;
        let inside = std::mem::replace(&mut self.branches, branches_around).extent().checked()?;
        let extent = match kind {
            Kind::Plain => inside,
            Kind::Capturing(place) => *self.captured[place].insert(inside),
            Kind::LookAhead => inside.looked_at(),
            Kind::LookBehind => inside.looked_back_at()?,
            Kind::Conditional => inside.optional(),
        };
        self.branches.push(Piece { start, extent });
        self.flags = flags_around;
        self.emit(")");
        Ok(())
    }

    fn capture(&mut self) -> Kind {
        self.emit("(");
        self.captured.push(None);
        Kind::Capturing(self.captured.len() - 1)
    }

    fn group_named(&self, name: &str) -> Result<usize> {
        let known = self.out.names.iter().find(|(known, _)| known == name);
        known.map(|(_, index)| *index).ok_or_else(|| format!("there is no group named `{name}`"))
    }

    pub(super) fn back_reference(&mut self, index: usize) -> Result<()> {
        let group = index.checked_sub(1).and_then(|place| self.captured.get(place));
        let extent = group
            .ok_or_else(|| format!("there is no group {index}"))?
            .ok_or_else(|| format!("group {index} refers to itself"))?;
        self.start_piece(extent.referred_to());
        self.emit(&format!(r"(?:\{index})"));
        Ok(())
    }

    /// Only case is left to the engine; the other flags change what is emitted.
    fn inline_flags(&mut self) -> Result<Option<Kind>> {
        let mut on = true;
        loop {
            match self.next().ok_or("a `(` is never closed")? {
                '-' if on => on = false,
                ':' => {
                    self.either(Flags::IGNORECASE, "(?i:", "(?-i:");
                    return Ok(Some(Kind::Plain));
                }
                ')' => {
                    self.either(Flags::IGNORECASE, "(?i)", "");
                    return Ok(None);
                }
                letter => {
                    let flag = Flags::from_name(&letter.to_string())
                        .filter(|_| "aiLmsux".contains(letter));
                    self.flags = self
                        .flags
                        .with(flag.ok_or_else(|| format!("unknown extension `(?{letter}`"))?, on);
                }
            }
        }
    }
}
