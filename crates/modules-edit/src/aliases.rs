//! Mail aliases: the `aliases` functions and the `alias` states.

use brine_function::Module;
use brine_function::prelude::*;

use crate::codec::Codec;
use crate::text_file::TextFile;

pub const FUNCTIONS: Module = Module {
    name: "aliases",
    doc: "The mail aliases file.",
    functions: &[GET_TARGET, HAS_TARGET, LIST_ALIASES, RM_ALIAS, SET_TARGET],
    states: &[],
};

pub const STATES: Module =
    Module { name: "alias", doc: "Mail aliases.", functions: &[], states: &[ABSENT, PRESENT] };

/// Makes sure that a mail alias has a target.
#[state(strict)]
pub fn present(
    cx: &Context,
    /// The alias.
    name: String,
    /// Where its mail goes: one recipient, or several.
    target: OneOrMany<String>,
) -> Result<Plan> {
    let mut aliases = Aliases::read(cx)?;
    if !aliases.set(&name, &target)? {
        return Ok(Plan::unchanged(format!("The alias {name} is set already")));
    }
    Ok(aliases.plan(name, "set"))
}

/// Makes sure that a mail alias does not exist.
#[state(strict)]
pub fn absent(
    cx: &Context,
    /// The alias.
    name: String,
) -> Result<Plan> {
    let mut aliases = Aliases::read(cx)?;
    if !aliases.remove(&name) {
        return Ok(Plan::unchanged(format!("The alias {name} is absent already")));
    }
    Ok(aliases.plan(name, "removed"))
}

/// Returns every alias with its target.
#[function]
pub fn list_aliases(cx: &Context) -> Result<Reply> {
    Ok(Reply::new(Aliases::read(cx)?.targets().collect::<Map>()).shown_by("yaml"))
}

/// Returns an alias's target, or empty text.
#[function]
pub fn get_target(
    cx: &Context,
    /// The alias.
    alias: String,
) -> Result<Reply> {
    Ok(Reply::new(Aliases::read(cx)?.target(&alias).unwrap_or_default()).shown_by("txt"))
}

/// Tells whether an alias has exactly this target.
#[function]
pub fn has_target(
    cx: &Context,
    /// The alias.
    alias: String,
    /// One recipient, or several.
    target: OneOrMany<String>,
) -> Result<Reply> {
    Ok(Reply::new(Aliases::read(cx)?.target(&alias) == Some(joined(&target)?)).shown_by("txt"))
}

/// Sets an alias's target.
#[function]
pub fn set_target(
    cx: &Context,
    /// The alias.
    alias: String,
    /// One recipient, or several.
    target: OneOrMany<String>,
) -> Result<Reply> {
    let mut aliases = Aliases::read(cx)?;
    if aliases.set(&alias, &target)? {
        aliases.save(cx)?;
    }
    Ok(Reply::new(true).shown_by("txt"))
}

/// Removes an alias.
#[function]
pub fn rm_alias(
    cx: &Context,
    /// The alias.
    alias: String,
) -> Result<Reply> {
    let mut aliases = Aliases::read(cx)?;
    if aliases.remove(&alias) {
        aliases.save(cx)?;
    }
    Ok(Reply::new(true).shown_by("txt"))
}

struct Aliases {
    file: TextFile,
    lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Eq)]
enum Line {
    /// `target` holds any continuation lines, and `comment` the white space before its `#`.
    Alias {
        name: String,
        target: String,
        comment: String,
    },
    Other(String),
}

impl Aliases {
    fn read(cx: &Context) -> Result<Self> {
        let file = TextFile::read(
            &crate::configured_path(cx, "aliases.file", "/etc/aliases")?,
            Codec::Utf8,
        )?;
        Ok(Self { lines: parse(&file.text), file })
    }

    fn targets(&self) -> impl Iterator<Item = (&String, String)> {
        self.lines.iter().filter_map(|line| match line {
            Line::Alias { name, target, .. } => {
                Some((name, target.trim().lines().map(str::trim).collect::<Vec<_>>().join(" ")))
            }
            Line::Other(_) => None,
        })
    }

    fn target(&self, alias: &str) -> Option<String> {
        self.targets().filter(|(name, _)| *name == alias).last().map(|(_, target)| target)
    }

    /// Tells whether that changed anything.
    fn set(&mut self, alias: &str, recipients: &[String]) -> Result<bool> {
        if alias.trim().is_empty() || alias.contains([':', '#', '\n']) {
            bail!("{alias:?} is not a valid alias");
        }
        let target = joined(recipients)?;
        if self.target(alias).as_ref() == Some(&target) {
            return Ok(false);
        }
        let mut unplaced = Some(target);
        self.lines.retain_mut(|line| match line {
            Line::Alias { name, target, .. } if name == alias => {
                unplaced.take().map(|new| *target = new).is_some()
            }
            _ => true,
        });
        self.lines.extend(unplaced.map(|target| Line::Alias {
            name: alias.into(),
            target,
            comment: String::new(),
        }));
        Ok(true)
    }

    fn remove(&mut self, alias: &str) -> bool {
        let before = self.lines.len();
        self.lines.retain(|line| !matches!(line, Line::Alias { name, .. } if name == alias));
        self.lines.len() < before
    }

    fn plan(self, name: String, done: &'static str) -> Plan {
        Plan::change(format!("The alias {name} would be {done}"), Map::new(), move |cx, outcome| {
            outcome.warnings.extend(self.save(cx)?);
            outcome.say(format!("The alias {name} was {done}"));
            outcome.changes.insert("alias", name);
            Ok(())
        })
    }

    /// Writes the file and rebuilds the mail server's database. A failure to rebuild is a warning.
    fn save(&self, cx: &Context) -> Result<Option<String>> {
        let line = |line: &Line| match line {
            Line::Alias { name, target, comment } => format!("{name}: {target}{comment}\n"),
            Line::Other(text) => format!("{text}\n"),
        };
        self.file.save(cx, &self.lines.iter().map(line).collect::<String>())?;
        let problem =
            cx.which("newaliases").and_then(|program| cx.command(program).succeed().err());
        Ok(problem
            .map(|problem| problem.to_string())
            .inspect(|problem| tracing::warn!("{problem}")))
    }
}

fn joined(recipients: &[String]) -> Result<String> {
    let target = recipients.join(", ").trim().to_owned();
    if target.is_empty() || target.contains('\n') {
        bail!("`target` must be one line, and not empty");
    }
    Ok(target)
}

fn parse(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for line in text.lines() {
        let is_entry = !line.trim_start().starts_with('#') && !line.trim().is_empty();
        let is_indented = line.starts_with([' ', '\t']);
        match (lines.last_mut(), line.split_once(':')) {
            (Some(Line::Alias { target, comment, .. }), _)
                if is_entry && is_indented && comment.is_empty() =>
            {
                *target += &format!("\n{line}");
            }
            (_, Some((name, rest))) if is_entry && !is_indented => {
                let before_comment = [" #", "\t#"].iter().filter_map(|mark| rest.find(mark)).min();
                let target =
                    before_comment.and_then(|end| rest.get(..end)).unwrap_or(rest).trim_end();
                let comment = rest.strip_prefix(target).unwrap_or_default().trim_end().into();
                lines.push(Line::Alias {
                    name: name.trim_end().into(),
                    target: target.trim_start().into(),
                    comment,
                });
            }
            _ => lines.push(Line::Other(line.into())),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_continuations_and_comments() {
        let alias = |name: &str, target: &str, comment: &str| Line::Alias {
            name: name.into(),
            target: target.into(),
            comment: comment.into(),
        };
        assert_eq!(
            parse("# a: b\nops:   ada,\n\tbob\nlist: :include:/etc/list  # all\n"),
            [
                Line::Other("# a: b".into()),
                alias("ops", "ada,\n\tbob", ""),
                alias("list", ":include:/etc/list", "  # all")
            ]
        );
    }
}
