//! A file's new text, and how states and functions report it.

use brine_function::prelude::*;

use crate::text_file::{Backup, TextFile, diff_of_lines};

pub struct Edit {
    file: TextFile,
    /// In the pieces that the diff shows as lines. As in Salt, added text is one piece however many lines it has.
    new: Vec<String>,
    backup: Backup,
}

impl Edit {
    pub fn new(file: TextFile, new: Vec<String>, backup: Backup) -> Self {
        Self { file, new, backup }
    }

    pub fn is_change(&self) -> bool {
        self.new.concat() != self.file.text
    }

    /// The diff, or only whether there is one.
    pub fn report(&self, show_changes: bool) -> Value {
        match (show_changes, self.is_change()) {
            (false, changed) => changed.into(),
            (true, false) => "".into(),
            (true, true) => diff_of_lines(
                &self.file.lines(),
                &self.new.iter().map(String::as_str).collect::<Vec<_>>(),
            )
            .into(),
        }
    }

    pub fn apply(&self, cx: &Context) -> Result<()> {
        if self.is_change() {
            self.file.save_with(cx, &self.new.concat(), &self.backup)
        } else {
            Ok(())
        }
    }

    pub fn plan(self, show_changes: bool) -> Plan {
        if !self.is_change() {
            return Plan::unchanged(UNCHANGED);
        }
        let changes = map! { "diff" => self.report(show_changes) };
        plan_writing(changes.clone(), changes, move |cx| self.apply(cx))
    }
}

pub const UNCHANGED: &str = "The file needs no change";

/// A plan whose changes are reported once `write` has succeeded.
pub fn plan_writing(
    predicted: Map,
    changes: Map,
    write: impl FnOnce(&Context) -> Result<()> + 'static,
) -> Plan {
    Plan::change("The file would be edited", predicted, move |cx, outcome| {
        write(cx)?;
        outcome.changes = changes;
        outcome.say("Edited the file");
        Ok(())
    })
}

pub fn owned_lines(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(String::from).collect()
}
