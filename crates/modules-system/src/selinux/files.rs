//! The labels that the policy gives to files, and applying them.

use brine_function::prelude::*;
use brine_function::{Function, State};
use brine_host::process::Output;

use super::{listed, policy_tool, reply};
use crate::machine::operand;

pub const FUNCTIONS: &[Function] = &[
    FCONTEXT_ADD_POLICY,
    FCONTEXT_APPLY_POLICY,
    FCONTEXT_DELETE_POLICY,
    FCONTEXT_GET_POLICY,
    FCONTEXT_POLICY_IS_APPLIED,
    FILETYPE_ID_TO_STRING,
];
pub const STATES: &[State] =
    &[FCONTEXT_POLICY_ABSENT, FCONTEXT_POLICY_APPLIED, FCONTEXT_POLICY_PRESENT];

const LABEL_PARTS: [&str; 4] = ["sel_user", "sel_role", "sel_type", "sel_level"];

choice! {
    enum FileType {
        All = "a",
        Regular = "f",
        Directory = "d",
        Character = "c",
        Block = "b",
        Socket = "s",
        Link = "l",
        Pipe = "p",
    }
}

#[derive(Args, Clone)]
struct Rule {
    /// The regular expression for the files' paths.
    name: String,
    /// The type of file, by the letter that `semanage` uses; by default, all.
    filetype: Option<FileType>,
    /// The SELinux type.
    sel_type: Option<String>,
    /// The SELinux user.
    sel_user: Option<String>,
    /// The SELinux level or range.
    sel_level: Option<String>,
}

#[derive(Args)]
struct Tree {
    /// The file or folder.
    name: String,
    /// Include everything below the folder.
    recursive: bool,
}

impl Rule {
    /// The policy's entry that has every part which is given.
    fn find(&self, cx: &Context) -> Result<Option<Map>> {
        let kind = self.filetype.map(|kind| filetype_id_to_string(kind).to_owned());
        let parts = [
            ("filetype", &kind),
            ("sel_type", &self.sel_type),
            ("sel_user", &self.sel_user),
            ("sel_level", &self.sel_level),
        ];
        let agrees = |entry: &Map| {
            parts
                .iter()
                .all(|(key, wanted)| wanted.is_none() || entry.get_str(*key) == wanted.as_deref())
        };
        Ok(listed(cx, "fcontext")?.lines().filter_map(|line| self.parse_row(line)).rfind(agrees))
    }

    /// `pattern   type of file   user:role:type:level`.
    fn parse_row(&self, line: &str) -> Option<Map> {
        let (kind, label) =
            line.strip_prefix(&self.name)?.strip_prefix(' ')?.trim().rsplit_once(' ')?;
        let mut entry = map! { "filespec" => &self.name, "filetype" => kind.trim() };
        match label {
            "<<None>>" => entry.extend([("sel_type", "<<none>>")]),
            label => entry.extend(LABEL_PARTS.into_iter().zip(label.splitn(4, ':'))),
        }
        Some(entry)
    }

    fn for_all_by_default(self) -> Self {
        Self { filetype: self.filetype.or(Some(FileType::All)), ..self }
    }

    fn add(&self, cx: &Context) -> Result<Output> {
        let any_label = Self { sel_type: None, sel_user: None, sel_level: None, ..self.clone() };
        self.manage(
            cx,
            if any_label.for_all_by_default().find(cx)?.is_some() { "--modify" } else { "--add" },
        )
    }

    fn manage(&self, cx: &Context, action: &str) -> Result<Output> {
        policy_tool(cx, "semanage")?
            .args(["fcontext", action])
            .option(
                "--ftype",
                self.filetype.filter(|kind| *kind != FileType::All).map(FileType::as_str),
            )
            .option("--type", self.sel_type.as_ref())
            .option("--seuser", self.sel_user.as_ref())
            .option("--range", self.sel_level.as_ref())
            .arg(operand(&self.name)?)
            .run()
    }
}

impl Tree {
    fn restorecon(&self, cx: &Context, flags: [&str; 2]) -> Result<Output> {
        policy_tool(cx, "restorecon")?
            .args(flags)
            .flag("-R", self.recursive)
            .arg(operand(&self.name)?)
            .run()
    }

    /// The `old` and `new` parts of each label that differs from the policy.
    fn mislabelled(&self, cx: &Context) -> Result<Map> {
        // A path that does not exist has no wrong label.
        if !std::path::Path::new(&self.name).exists() {
            return Ok(Map::new());
        }
        Ok(self
            .restorecon(cx, ["-n", "-v"])?
            .checked()?
            .text()
            .lines()
            .filter_map(parse_relabel)
            .collect())
    }
}

/// Makes sure that the policy has a rule for labelling files.
#[state(strict)]
fn fcontext_policy_present(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Plan> {
    let rule = rule.for_all_by_default();
    let (name, label) =
        (rule.name.clone(), rule.sel_type.clone().explain(|| "argument `sel_type` is missing")?);
    if rule.find(cx)?.is_some() {
        return Ok(Plan::unchanged(format!("The policy labels {name} as {label} already")));
    }
    Ok(Plan::change(
        format!("The policy would label {name} as {label}"),
        Map::new(),
        move |cx, outcome| {
            rule.add(cx)?.checked()?;
            outcome.say(format!("The policy labels {name} as {label} now"));
            let new = map! { "filetype" => rule.filetype.map(filetype_id_to_string), "sel_type" => label };
            outcome.changes = map! { "old" => Map::new(), "new" => map! { name => new } };
            Ok(())
        },
    ))
}

/// Makes sure that the policy lacks a rule for labelling files.
#[state(strict)]
fn fcontext_policy_absent(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Plan> {
    let rule = rule.for_all_by_default();
    let Some(old) = rule.find(cx)? else {
        return Ok(Plan::unchanged(format!("The policy has no such rule for {}", rule.name)));
    };
    let changes = map! { "old" => map! { &rule.name => old }, "new" => Map::new() };
    Ok(Plan::change(
        format!("The rule for {} would be removed", rule.name),
        changes.clone(),
        move |cx, outcome| {
            rule.manage(cx, "--delete")?.checked()?;
            outcome.changes = changes;
            outcome.say(format!("The rule for {} was removed", rule.name));
            Ok(())
        },
    ))
}

/// Makes sure that files have the labels that the policy gives them.
#[state(strict)]
fn fcontext_policy_applied(cx: &Context, #[arg(flatten)] tree: Tree) -> Result<Plan> {
    let changes = tree.mislabelled(cx)?;
    if changes.is_empty() {
        return Ok(Plan::unchanged(format!("{} is labelled as the policy says", tree.name)));
    }
    Ok(Plan::change(
        format!("{} would be relabelled", tree.name),
        Map::new(),
        move |cx, outcome| {
            tree.restorecon(cx, ["-v", "-F"])?.checked()?;
            outcome.changes = changes;
            outcome.say(format!("{} was relabelled", tree.name));
            Ok(())
        },
    ))
}

/// Returns the words that `semanage` lists a type of file by.
#[function]
fn filetype_id_to_string(
    /// The type's letter.
    #[arg(default = FileType::All)]
    filetype: FileType,
) -> &'static str {
    match filetype {
        FileType::All => "all files",
        FileType::Regular => "regular file",
        FileType::Directory => "directory",
        FileType::Character => "character device",
        FileType::Block => "block device",
        FileType::Socket => "socket",
        FileType::Link => "symbolic link",
        FileType::Pipe => "named pipe",
    }
}

/// Returns the policy's rule for a pattern, or null.
#[function]
fn fcontext_get_policy(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Option<Map>> {
    rule.find(cx)
}

/// Adds or changes a rule, and returns the output and status of `semanage`.
#[function]
fn fcontext_add_policy(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Reply> {
    Ok(reply(&rule.add(cx)?))
}

/// Removes a rule, and returns the output and status of `semanage`.
#[function]
fn fcontext_delete_policy(cx: &Context, #[arg(flatten)] rule: Rule) -> Result<Reply> {
    Ok(reply(&rule.manage(cx, "--delete")?))
}

/// Returns what `restorecon` would change: empty text if the labels are right.
#[function]
fn fcontext_policy_is_applied(cx: &Context, #[arg(flatten)] tree: Tree) -> Result<String> {
    Ok(tree.restorecon(cx, ["-n", "-v"])?.text())
}

/// Relabels files, and returns the `changes` with the output and status of `restorecon`.
#[function]
fn fcontext_apply_policy(cx: &Context, #[arg(flatten)] tree: Tree) -> Result<Reply> {
    let changes = tree.mislabelled(cx)?;
    let output = tree.restorecon(cx, ["-v", "-F"])?;
    let mut answer = output.report();
    answer.extend((output.success() && !changes.is_empty()).then_some(("changes", changes)));
    Ok(Reply::new(answer).with_retcode(output.code))
}

fn parse_relabel(line: &str) -> Option<(&str, Map)> {
    let (path, (old, new)) = match line.strip_prefix("Would relabel ") {
        Some(rest) => rest
            .rsplit_once(" from ")
            .and_then(|(path, labels)| Some((path, labels.split_once(" to ")?)))?,
        None => {
            let (path, labels) =
                line.strip_prefix("restorecon reset ")?.rsplit_once(" context ")?;
            (path, labels.split_once("->")?)
        }
    };
    let parts = LABEL_PARTS
        .into_iter()
        .zip(old.splitn(4, ':').chain(std::iter::repeat("")).zip(new.splitn(4, ':')));
    let differing: Vec<_> = parts.filter(|(_, (old, new))| old != new).collect();
    let old: Map = differing.iter().map(|(part, (old, _))| (part, old)).collect();
    let new: Map = differing.iter().map(|(part, (_, new))| (part, new)).collect();
    Some((path, map! { "old" => old, "new" => new }))
}
