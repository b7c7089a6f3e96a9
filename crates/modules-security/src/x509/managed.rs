//! Leaving the file itself to `file.managed`, whose result is reported as a state of its own.

use std::path::Path;

use brine_function::prelude::*;

const FILE_ARGUMENTS: [&str; 13] = [
    "user",
    "group",
    "mode",
    "attrs",
    "makedirs",
    "dir_mode",
    "backup",
    "create",
    "follow_symlinks",
    "tmp_dir",
    "tmp_ext",
    "selinux",
    "check_cmd",
];

pub struct ManagedFile {
    pub name: String,
    pub arguments: Map,
}

impl ManagedFile {
    /// Takes the arguments of `file.managed` out of `arguments`.
    pub fn split(name: String, arguments: &mut Map) -> Self {
        let mut own = map! { "name" => &name, "show_changes" => false };
        own.extend(FILE_ARGUMENTS.iter().filter_map(|key| Some((key, arguments.remove(*key)?))));
        Self { name, arguments: own }
    }

    /// What is there now. A link that is not to be followed holds nothing.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let follows = self.arguments.get("follow_symlinks").is_none_or(Value::is_truthy);
        if !follows && Path::new(&self.name).is_symlink() {
            Ok(None)
        } else {
            brine_host::fs::read_if_exists(&self.name)
        }
    }

    pub fn file_plan(&self, cx: &Context, contents: Option<&[u8]>) -> Result<Plan> {
        let mut arguments = self.arguments.clone();
        arguments.insert("replace", contents.is_some());
        arguments.extend(contents.map(|bytes| ("contents", Value::text_or_bytes(bytes))));
        cx.registry().state("file", "managed")?.plan(cx, &arguments)
    }

    /// `make` is asked for new content only if there are `changes`.
    pub fn plan(
        self,
        cx: &Context,
        mut changes: Map,
        make: impl FnOnce(&Context) -> Result<Vec<u8>> + 'static,
    ) -> Result<Plan> {
        if self.arguments.get("create").is_some_and(|create| !create.is_truthy())
            && !Path::new(&self.name).exists()
        {
            changes = Map::new();
        }
        let (verdict, comment) = match changes.is_empty() {
            true => {
                (Verdict::Succeeded, format!("The content of {} is as it should be", self.name))
            }
            false => (Verdict::Pending, format!("{} would be written", self.name)),
        };
        let mut prediction = Outcome::new(verdict, &comment).with_changes(changes.clone());
        self.report(self.file_plan(cx, None)?.predict(), &mut prediction);
        Ok(Plan::predicting(prediction, move |cx, outcome| {
            let contents = (!changes.is_empty()).then(|| make(cx)).transpose()?;
            outcome.changes = changes;
            self.report(self.file_plan(cx, contents.as_deref())?.apply(cx), outcome);
            if outcome.verdict == Verdict::Succeeded {
                outcome.say(if contents.is_some() {
                    format!("Wrote {}", self.name)
                } else {
                    comment
                });
            }
            Ok(())
        }))
    }

    fn report(&self, file: Outcome, outcome: &mut Outcome) {
        if file.verdict == Verdict::Failed {
            *outcome = Outcome::new(Verdict::Failed, &file.comment);
        }
        let entry = map! {
            "low" => map! { "state" => "file", "fun" => "managed", "name" => &self.name },
            "result" => file.verdict,
            "changes" => file.changes,
            "comment" => file.comment,
        };
        outcome.extra.insert("sub_state_run", list![entry]);
    }
}
