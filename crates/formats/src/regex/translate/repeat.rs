//! Quantifiers: `*`, `+`, `?` and counts in braces.

use super::{Atom, Piece, Result, Translator};

/// As in Python.
const MAX_COUNT: u64 = u32::MAX as u64 - 1;

impl Translator<'_> {
    /// After a brace, which starts `{m,n}` or else is an ordinary character.
    pub(super) fn brace(&mut self) -> Result<()> {
        let length =
            self.rest.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b',')).count();
        let (inside, rest) = self.rest.split_at(length);
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        let Some(rest) = rest.strip_prefix('}').filter(|_| length > 0 && !most.contains(','))
        else {
            self.atom(Atom::Char('{'));
            return Ok(());
        };
        self.rest = rest;
        let (least, most) = (count(least)?.unwrap_or(0), count(most)?);
        if most.is_some_and(|most| most < least) {
            return Err(format!("the counts in `{{{inside}}}` are the wrong way round"));
        }
        let upper = most.map(|most| most.to_string()).unwrap_or_default();
        self.repeat(&format!("{{{least},{upper}}}"), least, most)
    }

    pub(super) fn repeat(&mut self, quantifier: &str, least: u64, most: Option<u64>) -> Result<()> {
        let Piece { start, extent } =
            self.branches.pop().ok_or_else(|| format!("`{quantifier}` has nothing to repeat"))?;
        let extent = if extent.has_width {
            self.emit(quantifier);
            extent.repeated(least, most)?
        } else {
            // The engine repeats what has no width only with something beside it. A second turn finds the same.
            let (least, most) = (least.min(1), most.unwrap_or(1).min(1));
            self.out.pattern.insert_str(start, "(?:");
            self.emit(&format!("a{{0}}){{{least},{most}}}"));
            extent
        };
        self.branches.push(Piece { start, extent });
        self.branches.settle();
        if let Some(manner) = ["?", "+"].into_iter().find(|manner| self.eat(manner)) {
            self.emit(manner);
        }
        Ok(())
    }
}

fn count(digits: &str) -> Result<Option<u64>> {
    match digits.parse() {
        _ if digits.is_empty() => Ok(None),
        Ok(count @ ..=MAX_COUNT) => Ok(Some(count)),
        _ => Err(format!("a count is larger than the limit of {MAX_COUNT}")),
    }
}
