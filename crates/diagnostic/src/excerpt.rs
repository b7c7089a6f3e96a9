//! The lines around a mistake.

use std::fmt;

const LINES_EACH_SIDE: u32 = 1;
const WIDTH: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    marked: u32,
    lines: Vec<(u32, String)>,
}

impl Excerpt {
    /// `None` if `source` has no such line.
    pub fn around(source: &str, marked: u32) -> Option<Self> {
        let lines: Vec<_> = (1u32..)
            .zip(source.lines())
            .skip_while(|(number, _)| number.saturating_add(LINES_EACH_SIDE) < marked)
            .take_while(|(number, _)| *number <= marked.saturating_add(LINES_EACH_SIDE))
            .map(|(number, line)| (number, shortened(line)))
            .collect();
        lines.iter().any(|(number, _)| *number == marked).then_some(Self { marked, lines })
    }
}

fn shortened(line: &str) -> String {
    let mut printable =
        line.chars().map(|c| if c.is_control() && c != '\t' { '\u{fffd}' } else { c });
    let mut shown: String = printable.by_ref().take(WIDTH).collect();
    if printable.next().is_some() {
        shown.push_str("...");
    }
    shown
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.lines.last().map_or(1, |(number, _)| number.to_string().len());
        for (index, (number, line)) in self.lines.iter().enumerate() {
            let start = if index == 0 { "" } else { "\n" };
            let mark = if *number == self.marked { '>' } else { ' ' };
            write!(f, "{start}  {mark} {number:>width$} | {line}")?;
        }
        Ok(())
    }
}
