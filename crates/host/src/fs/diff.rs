//! Unified diffs with the hunks that Python's `difflib` picks, since scripts compare them with Salt's.
//!
//! The method is Ratcliff and Obershelp's: keep the longest run of lines that both sides share,
//! then do the same to its left and to its right.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

const CONTEXT: usize = 3;
/// Line pairs to look at before settling for coarser, still correct, hunks.
const EFFORT: usize = 50_000_000;
/// From this many lines on, a line that makes up over 1% of the new text starts no run.
const LONG_TEXT: usize = 200;

/// The diff of two texts, under `---` and `+++` lines without names. Empty if they are equal.
pub fn unified_diff(old: &str, new: &str) -> String {
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    unified_diff_of_lines(&lines(old), &lines(new), "", "")
}

/// Lines are copied as they are, so they should keep their endings.
pub fn unified_diff_of_lines(old: &[&str], new: &[&str], old_name: &str, new_name: &str) -> String {
    unified_diff_with_context(old, new, old_name, new_name, CONTEXT)
}

/// `context` is how many equal lines are shown around each change.
pub fn unified_diff_with_context(
    old: &[&str],
    new: &[&str],
    old_name: &str,
    new_name: &str,
    context: usize,
) -> String {
    let edits = Matcher::new(old, new).edits();
    if edits.is_empty() {
        return String::new();
    }
    let mut diff = format!("--- {old_name}\n+++ {new_name}\n");
    for hunk in edits.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let before = first.old.start.min(context);
        let after = (old.len() - last.old.end).min(context);
        let _ = writeln!(
            diff,
            "@@ -{} +{} @@",
            line_numbers(first.old.start - before..last.old.end + after),
            line_numbers(first.new.start - before..last.new.end + after),
        );
        let mut shown = first.old.start - before;
        for edit in hunk {
            push_lines(&mut diff, ' ', &old[shown..edit.old.start]);
            push_lines(&mut diff, '-', &old[edit.old.clone()]);
            push_lines(&mut diff, '+', &new[edit.new.clone()]);
            shown = edit.old.end;
        }
        push_lines(&mut diff, ' ', &old[shown..shown + after]);
    }
    diff
}

fn line_numbers(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn push_lines(diff: &mut String, mark: char, lines: &[&str]) {
    for line in lines {
        diff.push(mark);
        diff.push_str(line);
    }
}

/// Some lines of each side.
#[derive(Clone)]
struct Span {
    old: Range<usize>,
    new: Range<usize>,
}

struct Matcher<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
    /// Where each line is in the new text, in order.
    places: HashMap<&'a str, Vec<usize>>,
    /// For each new line, the row that last reached it and the length of the run that ended there.
    runs: Vec<(usize, usize)>,
    row: usize,
    effort_left: usize,
}

impl<'a> Matcher<'a> {
    fn new(old: &'a [&'a str], new: &'a [&'a str]) -> Self {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (place, line) in new.iter().enumerate() {
            places.entry(*line).or_default().push(place);
        }
        if new.len() >= LONG_TEXT {
            places.retain(|_, places| places.len() <= new.len() / 100 + 1);
        }
        Self { old, new, places, runs: vec![(0, 0); new.len() + 1], row: 0, effort_left: EFFORT }
    }

    /// The spans that differ, in order.
    fn edits(mut self) -> Vec<Span> {
        let mut edits = Vec::new();
        let mut unsettled = vec![Span { old: 0..self.old.len(), new: 0..self.new.len() }];
        while let Some(span) = unsettled.pop() {
            let run = self.longest_run(&span);
            if !run.old.is_empty() {
                unsettled
                    .push(Span { old: run.old.end..span.old.end, new: run.new.end..span.new.end });
                unsettled.push(Span {
                    old: span.old.start..run.old.start,
                    new: span.new.start..run.new.start,
                });
            } else if !span.old.is_empty() || !span.new.is_empty() {
                edits.push(span);
            }
        }
        edits
    }

    /// Of equally long runs, the earliest in the old text, and then in the new.
    fn longest_run(&mut self, within: &Span) -> Span {
        /// Looking a line up costs about as much as this many pairs.
        const LOOKUP: usize = 10;
        let (mut old_end, mut new_end, mut longest) = (within.old.start, within.new.start, 0);
        self.row += 1;
        for index in within.old.clone() {
            if self.effort_left == 0 {
                break;
            }
            self.row += 1;
            let places = self.places.get(self.old[index]).map_or(&[][..], Vec::as_slice);
            let position = |limit| places.partition_point(|place| *place < limit);
            let places = &places[position(within.new.start)..position(within.new.end)];
            self.effort_left = self.effort_left.saturating_sub(LOOKUP + places.len());
            // Backwards, so that each run is read before this row overwrites it.
            for place in places.iter().rev() {
                let (row, before) = self.runs[*place];
                let length = if row + 1 == self.row { before + 1 } else { 1 };
                self.runs[place + 1] = (self.row, length);
                if length > longest || (length == longest && old_end == index + 1) {
                    (old_end, new_end, longest) = (index + 1, place + 1, length);
                }
            }
        }
        self.widen(
            Span { old: old_end - longest..old_end, new: new_end - longest..new_end },
            within,
        )
    }

    /// Takes in the equal lines on both sides that were too common to be indexed.
    fn widen(&self, run: Span, within: &Span) -> Span {
        let equal = |(old, new): &(usize, usize)| self.old[*old] == self.new[*new];
        let before =
            (within.old.start..run.old.start).rev().zip((within.new.start..run.new.start).rev());
        let before = before.take_while(equal).count();
        let after = (run.old.end..within.old.end)
            .zip(run.new.end..within.new.end)
            .take_while(equal)
            .count();
        Span {
            old: run.old.start - before..run.old.end + after,
            new: run.new.start - before..run.new.end + after,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_empty_and_single_ranges_as_difflib_does() {
        assert_eq!(unified_diff("a\n", "a\n"), "");
        assert_eq!(unified_diff("", "a\n"), "--- \n+++ \n@@ -0,0 +1 @@\n+a\n");
        assert_eq!(unified_diff("a\nb", "a\nc"), "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b+c");
    }

    #[test]
    fn keeps_the_earliest_of_equal_runs() {
        assert_eq!(
            unified_diff("a\nb\n", "b\na\na\n"),
            "--- \n+++ \n@@ -1,2 +1,3 @@\n+b\n a\n-b\n+a\n"
        );
    }
}
