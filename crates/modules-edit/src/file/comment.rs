//! Commenting lines out, and back in.

use std::path::PathBuf;

use brine_formats::regex::{Flags, Regex, escape};
use brine_function::prelude::*;
use brine_modules_file::paths::AbsolutePath;

use super::search::is_found;
use crate::text_file::{Backup, TextFile, diff_of_lines};

#[derive(Args)]
pub struct Lines {
    /// A Python regular expression that matches from the start of the lines, without their comment mark.
    regex: String,
    /// The comment mark.
    #[arg(name = "char", default = "#".into())]
    mark: String,
}

#[derive(Args)]
pub struct Keeping {
    /// The suffix for a copy of the old file, or false for none.
    #[arg(default = Backup::usual())]
    backup: Backup,
}

#[derive(Clone, Copy)]
enum Direction {
    Comment,
    Uncomment,
}

/// Makes sure that the lines that match are commented out.
#[state(name = "comment", strict)]
pub fn comment_state(
    /// The file to edit.
    name: AbsolutePath,
    #[arg(flatten)] lines: Lines,
    #[arg(flatten)] keeping: Keeping,
    /// Succeed if no line matches.
    ignore_missing: bool,
) -> Result<Plan> {
    let file = TextFile::open(&name)?.refusing_binary()?;
    let Pattern { flags, core, .. } = Pattern::parse(&lines.regex);
    let mark = escape(&lines.mark);
    let (active, commented) =
        (format!(r"{flags}^(?!\s*{mark})\s*{core}"), format!("{flags}{mark}{core}"));
    if is_found(&file.text, &active, Flags::MULTILINE)? {
        lines.plan(file, Direction::Comment, commented, keeping.backup)
    } else if is_found(&file.text, &commented, Flags::MULTILINE)? {
        Ok(Plan::unchanged("The lines are commented out already"))
    } else if ignore_missing {
        Ok(Plan::unchanged("No line matches, which is allowed"))
    } else {
        bail!("no line of {} matches `{}`", file.path.display(), lines.regex)
    }
}

/// Makes sure that the lines that match are not commented out.
#[state(name = "uncomment", strict)]
pub fn uncomment_state(
    /// The file to edit.
    name: AbsolutePath,
    #[arg(flatten)] lines: Lines,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Plan> {
    let file = TextFile::open(&name)?.refusing_binary()?;
    let Pattern { flags, core, end } = Pattern::parse(&lines.regex);
    let commented = format!("{flags}{}[ \t]*{core}{end}", escape(&lines.mark));
    let active = format!("{flags}^[ \t]*{core}{end}");
    if is_found(&file.text, &commented, Flags::MULTILINE)? {
        lines.plan(file, Direction::Uncomment, active, keeping.backup)
    } else if is_found(&file.text, &active, Flags::MULTILINE)? {
        Ok(Plan::unchanged("The lines are uncommented already"))
    } else {
        bail!("no line of {} matches `{}`", file.path.display(), lines.regex)
    }
}

/// Comments out the lines that match, and returns their diff, or false if none does.
#[function]
pub fn comment(
    cx: &Context,
    /// The file to edit.
    path: PathBuf,
    #[arg(flatten)] lines: Lines,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Value> {
    comment_line(cx, path, lines, true, keeping)
}

/// Uncomments the lines that match, and returns their diff, or false if none does.
#[function]
pub fn uncomment(
    cx: &Context,
    /// The file to edit.
    path: PathBuf,
    #[arg(flatten)] lines: Lines,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Value> {
    comment_line(cx, path, lines, false, keeping)
}

/// Comments or uncomments the lines that match, and returns their diff, or false if none does.
#[function]
pub fn comment_line(
    cx: &Context,
    /// The file to edit.
    path: PathBuf,
    #[arg(flatten)] lines: Lines,
    /// Comment the lines out; false uncomments them.
    #[arg(default = true)]
    cmnt: bool,
    #[arg(flatten)] keeping: Keeping,
) -> Result<Value> {
    let file = TextFile::open(&path)?.refusing_binary()?;
    let new = lines.toggled(&file, if cmnt { Direction::Comment } else { Direction::Uncomment })?;
    let pairs = file.lines().into_iter().zip(new.iter().map(String::as_str));
    let (before, after): (Vec<_>, Vec<_>) = pairs.filter(|(old, new)| old != new).unzip();
    if before.is_empty() {
        return Ok(false.into());
    }
    file.save_with(cx, &new.concat(), &keeping.backup)?;
    Ok(diff_of_lines(&before, &after).into())
}

impl Lines {
    /// `goal` is what must match afterwards.
    fn plan(
        &self,
        file: TextFile,
        direction: Direction,
        goal: String,
        backup: Backup,
    ) -> Result<Plan> {
        let text = self.toggled(&file, direction)?.concat();
        let prediction = map! { &file.path => "updated" };
        Ok(Plan::change("The file would be edited", prediction, move |cx, outcome| {
            if text != file.text {
                file.save_with(cx, &text, &backup)?;
                outcome.changes.insert("diff", file.diff(&text));
            }
            if !is_found(&text, &goal, Flags::MULTILINE)? {
                bail!(
                    "the text is in the file, but not at the start of a line; let `regex` match the indentation"
                );
            }
            outcome.say(if text == file.text { super::edit::UNCHANGED } else { "Edited the file" });
            Ok(())
        }))
    }

    fn toggled(&self, file: &TextFile, direction: Direction) -> Result<Vec<String>> {
        let Pattern { flags, core, end } = Pattern::parse(&self.regex);
        let lead = match direction {
            Direction::Comment => String::new(),
            Direction::Uncomment => format!(r"{}\s*", escape(&self.mark)),
        };
        let regex = Regex::new(&format!("{flags}{lead}({core}){end}"), Flags::NONE)
            .explain(|| "`regex`")?;
        let toggle = |line: &str| {
            Ok(match (regex.match_start(line)?, direction) {
                (None, _) => line.to_owned(),
                (Some(_), Direction::Comment) => format!("{}{line}", self.mark),
                (Some(_), Direction::Uncomment) => {
                    line.trim_start_matches(|c| self.mark.contains(c)).to_owned()
                }
            })
        };
        file.lines().into_iter().map(toggle).collect()
    }
}

/// A regular expression taken apart, so that more can be put in front of it.
#[derive(Debug, PartialEq, Eq)]
struct Pattern<'a> {
    /// A leading group such as `(?i)`.
    flags: &'a str,
    core: &'a str,
    /// `$`, if it ends in that anchor.
    end: &'a str,
}

impl<'a> Pattern<'a> {
    fn parse(regex: &'a str) -> Self {
        let after_flags = regex
            .strip_prefix("(?")
            .and_then(|rest| rest.trim_start_matches(|c| "aiLmsux".contains(c)).strip_prefix(')'))
            .unwrap_or(regex);
        let flags = regex.strip_suffix(after_flags).unwrap_or_default();
        let unanchored = after_flags.trim_start_matches('^');
        match unanchored.strip_suffix('$').filter(|core| !core.ends_with('\\')) {
            Some(core) => Self { flags, core, end: "$" },
            None => Self { flags, core: unanchored, end: "" },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_come_apart() {
        assert_eq!(Pattern::parse("(?i)^a$"), Pattern { flags: "(?i)", core: "a", end: "$" });
        assert_eq!(Pattern::parse(r"(?:a)\$"), Pattern { flags: "", core: r"(?:a)\$", end: "" });
    }
}
