//! Single characters, classes of them, and what starts with a backslash.

use std::fmt::Write;

use super::{Extent, Flags, Mode, Result, Translator};
use crate::regex::escapes::{Numeric, control_escape, numeric_escape, octal};

/// What an escape or a member of a class stands for.
pub enum Atom {
    Char(char),
    /// Written by its number, which in a pattern for bytes is one byte.
    Code(char),
    Class(&'static str),
}

impl Translator<'_> {
    pub(super) fn escape(&mut self) -> Result<()> {
        let c = self.next().ok_or("it ends in a backslash")?;
        let ascii_text = self.mode == Mode::Text && self.flags.contains(Flags::ASCII);
        let ascii_edge = r"(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z])";
        match c {
            'A' => self.anchor(r"\A"),
            'Z' => self.anchor(r"\z"),
            'b' if ascii_text => self.anchor(&format!("(?:{ascii_edge})")),
            'B' if ascii_text => self.anchor(&format!("(?!{ascii_edge})")),
            'b' => self.anchor(r"\b"),
            'B' => self.anchor(r"\B"),
            '0'..='9' => match numeric_escape(c, &mut self.rest)? {
                Numeric::Group(index) => self.back_reference(index)?,
                Numeric::Byte(byte) => self.atom(Atom::Code(byte.into())),
            },
            _ => {
                let atom = self.escaped_atom(c)?;
                self.atom(atom);
            }
        }
        Ok(())
    }

    /// The escapes that mean the same inside a class and outside.
    fn escaped_atom(&mut self, c: char) -> Result<Atom> {
        let ascii = self.mode == Mode::Bytes || self.flags.contains(Flags::ASCII);
        let class = |narrow, wide| Atom::Class(if ascii { narrow } else { wide });
        Ok(match c {
            'd' => class("[0-9]", r"\d"),
            'D' => class("[^0-9]", r"\D"),
            'w' => class("[0-9A-Z_a-z]", r"\w"),
            'W' => class("[^0-9A-Z_a-z]", r"\W"),
            's' => class(r"[\x09-\x0D\x20]", r"[\s\x1C-\x1F]"),
            'S' => class(r"[^\x09-\x0D\x20]", r"[^\s\x1C-\x1F]"),
            'x' => self.code(2)?,
            'u' if self.mode == Mode::Text => self.code(4)?,
            'U' if self.mode == Mode::Text => self.code(8)?,
            _ => match control_escape(c) {
                Some(control) => Atom::Char(control),
                None if c.is_ascii_alphanumeric() => return Err(format!(r"bad escape `\{c}`")),
                None => Atom::Char(c),
            },
        })
    }

    fn code(&mut self, length: usize) -> Result<Atom> {
        let (digits, rest) = self.rest.split_at_checked(length).unwrap_or_default();
        self.rest = rest;
        let code = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
        code.map(Atom::Code).ok_or_else(|| format!("an escape needs {length} hexadecimal digits"))
    }

    pub(super) fn atom(&mut self, atom: Atom) {
        self.start_piece(Extent::CHARACTER);
        match atom {
            Atom::Code(c) if self.mode == Mode::Bytes && !c.is_ascii() => {
                self.emit(&format!(r"[\x{:02X}]", u32::from(c)));
            }
            Atom::Char(c) if self.mode == Mode::Bytes && !c.is_ascii() => {
                c.to_string().bytes().for_each(|byte| self.atom(Atom::Code(byte.into())));
            }
            _ => self.member(&atom),
        }
    }

    fn member(&mut self, atom: &Atom) {
        match *atom {
            Atom::Class(class) => self.emit(class),
            Atom::Char(c) if self.mode == Mode::Bytes && !c.is_ascii() => {
                c.to_string().bytes().for_each(|byte| self.member(&Atom::Code(byte.into())));
            }
            Atom::Char(c) | Atom::Code(c) => {
                if c.is_ascii_alphanumeric() || (self.mode == Mode::Text && !c.is_ascii()) {
                    self.out.pattern.push(c);
                } else {
                    let _ = write!(self.out.pattern, r"\x{:02X}", u32::from(c));
                }
            }
        }
    }

    pub(super) fn class(&mut self) -> Result<()> {
        self.start_piece(Extent::CHARACTER);
        let negated = self.eat("^");
        self.emit(if negated { "[^" } else { "[" });
        loop {
            let low = self.class_member()?;
            self.member(&low);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let high = self.class_member()?;
                match (&low, &high) {
                    (Atom::Char(low) | Atom::Code(low), Atom::Char(high) | Atom::Code(high))
                        if low <= high => {}
                    _ => return Err("bad character range".into()),
                }
                self.emit("-");
                self.member(&high);
            }
            if self.eat("]") {
                self.emit("]");
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<Atom> {
        let unclosed = "a `[` is never closed";
        match self.next().ok_or(unclosed)? {
            '\\' => match self.next().ok_or(unclosed)? {
                first @ '0'..='7' => {
                    octal(first, &mut self.rest).map(|byte| Atom::Code(byte.into()))
                }
                c => self.escaped_atom(c),
            },
            c => Ok(Atom::Char(c)),
        }
    }
}
