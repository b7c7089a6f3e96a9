//! Python's replacement syntax: `\1`, `\g<name>` and the usual escapes.

use brine_diagnostic::{Explain, Result, bail};

use super::escapes::{Numeric, control_escape, numeric_escape};
use super::{Match, Mode, Regex, Subject};

pub struct Replacement {
    /// Literal text, then the group that follows it.
    pieces: Vec<(Vec<u8>, usize)>,
    tail: Vec<u8>,
}

impl Replacement {
    pub fn parse(template: &str, regex: &Regex) -> Result<Self> {
        let mut parsed = Self { pieces: Vec::new(), tail: Vec::new() };
        let mut rest = template;
        while let Some((literal, escape)) = rest.split_once('\\') {
            parsed.tail.extend_from_slice(literal.as_bytes());
            rest = parsed.escape(escape, regex).explain(|| "invalid replacement")?;
        }
        parsed.tail.extend_from_slice(rest.as_bytes());
        Ok(parsed)
    }

    /// Appends the replacement for `found`. A group that took no part is empty.
    pub fn expand<S: Subject + ?Sized>(&self, found: &Match<'_, S>, out: &mut Vec<u8>) {
        for (literal, group) in &self.pieces {
            out.extend_from_slice(literal);
            out.extend_from_slice(found.group(*group).map_or(&[], S::as_bytes));
        }
        out.extend_from_slice(&self.tail);
    }

    /// Reads what follows a backslash, and returns the rest.
    fn escape<'t>(&mut self, text: &'t str, regex: &Regex) -> Result<&'t str> {
        let mut characters = text.chars();
        let first = characters.next().explain(|| "it ends in a backslash")?;
        let mut rest = characters.as_str();
        match first {
            'g' => {
                let name;
                (name, rest) = rest
                    .strip_prefix('<')
                    .and_then(|rest| rest.split_once('>'))
                    .explain(|| r"`\g` needs `<name>`")?;
                let index = name.parse().ok().or_else(|| regex.group_index(name));
                self.group(
                    index.explain(|| format!("the pattern has no group named `{name}`"))?,
                    regex,
                )?;
            }
            '0'..='9' => {
                match numeric_escape(first, &mut rest).map_err(brine_diagnostic::Diagnostic::new)? {
                    Numeric::Group(index) => self.group(index, regex)?,
                    Numeric::Byte(byte) if regex.0.mode == Mode::Bytes => self.tail.push(byte),
                    Numeric::Byte(byte) => self.push(byte.into()),
                }
            }
            '\\' => self.push('\\'),
            _ => match control_escape(first) {
                Some(control) => self.push(control),
                None if first.is_ascii_alphabetic() => bail!(r"bad escape `\{first}`"),
                None => ['\\', first].into_iter().for_each(|c| self.push(c)),
            },
        }
        Ok(rest)
    }

    fn push(&mut self, c: char) {
        self.tail.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }

    fn group(&mut self, index: usize, regex: &Regex) -> Result<()> {
        if index > regex.group_count() {
            bail!("the pattern has no group {index}");
        }
        self.pieces.push((std::mem::take(&mut self.tail), index));
        Ok(())
    }
}
