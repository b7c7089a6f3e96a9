//! Editing one line of a file.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, expanduser};
use brine_modules_file::owners::Ownership;
use brine_modules_file::paths::AbsolutePath;

use super::edit::Edit;
use super::line_rules::Rule;
use crate::codec::Codec;
use crate::text_file::{Backup, TextFile};

#[derive(Args)]
pub struct Options {
    #[arg(flatten)]
    rule: Rule,
    /// Report a diff, and not only that there is a change.
    #[arg(default = true)]
    show_changes: bool,
    /// Keep a copy of the old file, named with the date and time.
    backup: bool,
    /// In the function, return false if the file does not exist.
    quiet: bool,
    /// Indent the line like its neighbour.
    #[arg(default = true)]
    indent: bool,
}

#[derive(Args)]
pub struct Setup {
    /// Create the file if it does not exist.
    create: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The file's permissions, in octal.
    file_mode: Option<Mode>,
}

/// Inserts, ensures, replaces or deletes a line of a file.
#[state(name = "line", strict)]
pub fn line_state(
    /// The file to edit.
    name: AbsolutePath,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] setup: Setup,
) -> Result<Plan> {
    let path = name.0;
    let file = TextFile::read(&path, Codec::Utf8)?;
    let exists = file.exists;
    let edit = options.edit(if setup.create { file } else { file.existing()? })?;
    let plan = edit.plan(options.show_changes);
    if exists && setup.is_met(&path) {
        return Ok(plan);
    }
    // As in Salt, `changes` shows only the text, and a dry run cannot edit a file that is yet to be created.
    let prediction = match &plan {
        _ if !exists => {
            Outcome::new(Verdict::Failed, "The file does not exist yet; a real run would create it")
        }
        Plan::Settled(prediction) | Plan::Change { prediction, .. } => prediction.clone(),
    };
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        setup.apply(cx, &path)?;
        *outcome = plan.apply(cx);
        outcome.say(if exists { "Set the owner and permissions" } else { "Created the file" });
        Ok(())
    }))
}

/// Inserts, ensures, replaces or deletes a line of a file, and returns the diff, or false for no change.
#[function]
pub fn line(
    cx: &Context,
    /// The file to edit.
    path: PathBuf,
    #[arg(flatten)] options: Options,
) -> Result<Value> {
    if options.quiet && !expanduser(&path).is_file() {
        return Ok(false.into());
    }
    let edit = options.edit(TextFile::open(&path)?)?;
    if !cx.scope().dry_run {
        edit.apply(cx)?;
    }
    Ok(edit.report(options.show_changes && edit.is_change()))
}

impl Options {
    fn edit(&self, file: TextFile) -> Result<Edit> {
        let lines = self
            .rule
            .apply(&file.text, file.line_ending(), self.indent)
            .explain(|| file.path.display())?;
        let backup = match self.backup && file.exists {
            true => {
                Backup::named(jiff::ZonedDateTime::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string())
            }
            false => Backup::NONE,
        };
        Ok(Edit::new(file, lines, backup))
    }
}

impl Setup {
    fn is_met(&self, path: &Path) -> bool {
        let (Ok(owner), Ok(found)) = (self.ownership.look_up().ids(), path.metadata()) else {
            return false;
        };
        !owner.differs_from(&found) && self.file_mode.is_none_or(|mode| mode == Mode::of(&found))
    }

    fn apply(&self, cx: &Context, path: &Path) -> Result<()> {
        let owner = self.ownership.look_up().ids()?;
        if !path.exists() {
            return WholeFile::at(path)
                .umask(cx.scope().umask)
                .owner(owner)
                .mode(self.file_mode)
                .write("");
        }
        // A change of owner clears the set-id bits, so the mode is set again.
        let mode = self.file_mode.unwrap_or(Mode::of(&path.metadata()?));
        owner.apply(path)?;
        mode.apply(path)
    }
}
