//! The `wordwrap` filter, which breaks lines where Python's `textwrap` does.

use brine_diagnostic::{Result, bail};

use super::text::is_word_part;
use crate::methods::{self, given, text_or};
use crate::{Args, Object, Runtime};

pub fn wordwrap(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [width, long_words, separator, hyphens] =
        args.optional(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let unless_off = |flag: Option<Object>| flag.map_or(Ok(true), |flag| flag.is_truthy());
    let wrapper = Wrapper {
        width: width.map_or(Ok(79), |width| width.expect_count())?,
        breaks_long_words: unless_off(long_words)?,
        breaks_on_hyphens: unless_off(hyphens)?,
    };
    if wrapper.width == 0 {
        bail!("the width must be at least 1");
    }
    let lines =
        methods::lines(value.expect_str()?).flat_map(|(paragraph, _)| wrapper.wrap(paragraph));
    Ok(methods::join(&Vec::from_iter(lines), text_or(&given(separator), "\n")?, Object::to_text)?
        .into())
}

struct Wrapper {
    width: usize,
    breaks_long_words: bool,
    breaks_on_hyphens: bool,
}

impl Wrapper {
    /// At least one line, even for an empty paragraph.
    fn wrap(&self, paragraph: &str) -> Vec<Object> {
        let chars = Vec::from_iter(paragraph.chars());
        let is_blank = |piece: &mut &[char]| piece.iter().all(|c| c.is_whitespace());
        let mut pending = self.pieces(&chars);
        pending.reverse();
        let mut lines = Vec::new();
        while !pending.is_empty() {
            pending.pop_if(|piece| !lines.is_empty() && is_blank(piece));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(piece) = pending.pop_if(|piece| piece.len() <= room) {
                room -= piece.len();
                line.push(piece);
            }
            let can_take = self.breaks_long_words || line.is_empty();
            if let Some(word) = pending.pop_if(|piece| can_take && piece.len() > self.width) {
                let (head, tail) = word.split_at(self.cut(word, room));
                line.push(head);
                pending.extend(Some(tail).filter(|tail| !tail.is_empty()));
            }
            line.pop_if(is_blank);
            lines
                .extend((!line.is_empty()).then(|| Object::from(String::from_iter(line.concat()))));
        }
        if lines.is_empty() { vec!["".into()] } else { lines }
    }

    /// How much of a word that is longer than any line goes on this one.
    fn cut(&self, word: &[char], room: usize) -> usize {
        if !self.breaks_long_words {
            return word.len();
        }
        let hyphen = word.iter().take(room).rposition(|&c| c == '-' && self.breaks_on_hyphens);
        hyphen.filter(|&at| word.iter().take(at).any(|&c| c != '-')).map_or(room, |at| at + 1)
    }

    /// Runs of white space, and the parts of words between which a line may break.
    fn pieces<'c>(&self, chars: &'c [char]) -> Vec<&'c [char]> {
        let runs =
            chars.chunk_by(|left, right| left.is_ascii_whitespace() == right.is_ascii_whitespace());
        let mut pieces = Vec::new();
        for run in runs {
            let mut start = 0;
            for end in (1..=run.len())
                .filter(|&at| at == run.len() || (self.breaks_on_hyphens && breaks_at(run, at)))
            {
                pieces.push(&run[start..end]);
                start = end;
            }
        }
        pieces
    }
}

/// Whether a line may break before `word[at]`: after a compound's hyphen, or around a dash.
fn breaks_at(word: &[char], at: usize) -> bool {
    let is_letter = |c: &char| is_word_part(*c) && !c.is_numeric();
    let (before, after) = word.split_at(at);
    let in_compound = match before {
        [.., first, '-', second, '-'] | [.., first, second, '-'] => {
            is_letter(first) && is_letter(second)
        }
        _ => false,
    } && match after {
        [first, '-', second, ..] | [first, second, ..] => is_letter(first) && is_letter(second),
        _ => false,
    };
    if in_compound || before.ends_with(&['-']) == after.starts_with(&['-']) {
        return in_compound;
    }
    let start = before.iter().rposition(|&c| c != '-');
    let end = after.iter().position(|&c| c != '-').map(|offset| at + offset);
    start.zip(end).is_some_and(|(start, end)| {
        end - start > 2
            && (is_word_part(word[start]) || "!\"'&.,?".contains(word[start]))
            && is_word_part(word[end])
    })
}
