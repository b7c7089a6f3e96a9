//! `file.recurse`: a whole folder from the file roots, as one state for each thing in it.

use std::path::{Path, PathBuf};

use brine_function::State;
use brine_function::prelude::*;
use brine_host::fs::{Mode, remove_tree};

use super::clean::{self, Cleaning};
use super::tree::{Selection, Tree};
use super::{DIRECTORY, MANAGED, SYMLINK};
use crate::diff::Reporting;
use crate::owners::{Ownership, WindowsOnly};
use crate::paths::AbsolutePath;
use crate::permissions::owned_folders;
use crate::template::{Templating, Undeclared};
use crate::walk::Walk;

#[derive(Args)]
pub struct Recurse {
    /// The folder to fill.
    name: AbsolutePath,
    #[arg(flatten)]
    selection: Selection,
    /// Whether to remove everything in the folder that is neither copied nor managed by a required `file` state.
    clean: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of the folders.
    dir_mode: Option<Mode>,
    /// The mode of the files, or `keep` for that of each original.
    file_mode: Option<Value>,
    /// The mode of the folders that are created only to hold a symbolic link.
    sym_mode: Option<Mode>,
    /// Whether a symbolic link replaces a file or folder that is in its way.
    force_symlinks: bool,
    /// Whether files that exist are given the source's content.
    #[arg(default = true)]
    replace: bool,
    /// `minion` keeps each replaced version in the cache folder.
    backup: Option<Value>,
    /// Whether copies of the sources stay in the cache.
    #[arg(default = true)]
    keep_source: bool,
    /// Whether a symbolic link where a file should be is followed; if not, the file replaces it.
    #[arg(default = true)]
    follow_symlinks: bool,
    /// The parts of each file's SELinux label: `seuser`, `serole`, `setype` and `serange`.
    selinux: Option<Value>,
    /// Has no effect: missing folders are always created.
    #[arg(name = "makedirs")]
    _makedirs: Option<bool>,
    /// Refused: use `file_mode` and `dir_mode`.
    mode: Option<Value>,
    #[arg(flatten)]
    templating: Templating,
    #[arg(flatten)]
    reporting: Reporting,
    #[arg(flatten)]
    _windows: WindowsOnly,
    #[arg(flatten)]
    undeclared: Undeclared,
}

/// Copies a folder from the file roots, with everything in it.
#[state]
pub fn recurse(cx: &Context, #[arg(flatten)] copy: Recurse) -> Result<Plan> {
    if copy.mode.is_some() {
        bail!("`file.recurse` takes `file_mode` and `dir_mode`, not `mode`");
    }
    let tree = copy.selection.lay_out(cx, &copy.name)?;
    let exists = copy.name.is_dir();
    if !exists && copy.name.exists() {
        bail!("{} exists and is not a folder", copy.name.display());
    }
    let mut prediction = Outcome::default();
    let mut pending = Vec::new();
    for part in copy.parts(&tree) {
        pending.extend(part.observe(cx, &mut prediction));
    }
    // With `include_empty`, Salt's dry run also lists the top folder as `folder/.`.
    if copy.selection.include_empty
        && let Some(own) = prediction.changes.get(&Value::from(&*copy.name)).and_then(Value::as_map)
    {
        let dotted = copy.name.join(".");
        let again: Map = own.values().map(|changes| (&dotted, changes)).collect();
        prediction.changes.insert(dotted, again);
    }
    let strays = copy.strays(cx, &tree)?;
    if !strays.is_empty() {
        let listed: Vec<_> = strays.iter().map(|path| path.to_string_lossy()).collect();
        absorb(
            &mut prediction,
            &copy.name,
            Outcome::new(Verdict::Pending, format!("Set for removal: {}", listed.join(", "))),
        );
    }
    if exists && prediction.verdict == Verdict::Succeeded {
        return Ok(Plan::unchanged(format!(
            "The directory {} is in the correct state",
            copy.name.display()
        )));
    }
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        owned_folders(cx, &copy.ownership.look_up(), copy.dir_mode)?.create(&copy.name)?;
        for (part, plan) in pending {
            part.apply(cx, plan, outcome)?;
        }
        clean::remove(copy.strays(cx, &tree)?, outcome)?;
        outcome.say(format!("Recursively updated {}", copy.name.display()));
        Ok(())
    }))
}

impl Recurse {
    fn parts(&self, tree: &Tree) -> Vec<Part> {
        let part = |state, path: &PathBuf, mut arguments: Map, obstacle| {
            arguments.extend(map! { "name" => path, "makedirs" => true });
            arguments.extend(map! { "user" => self.ownership.user.clone(), "group" => self.ownership.group.clone() });
            Part { state, path: path.clone(), arguments, obstacle }
        };
        let folders = tree.folders.iter().map(|path| {
            let blocked = self.clean && path.metadata().is_ok_and(|found| !found.is_dir());
            part(
                &DIRECTORY,
                path,
                map! { "dir_mode" => self.dir_mode },
                blocked.then_some("Replaced file with a directory"),
            )
        });
        let for_every_file = self.file_arguments();
        let files = tree.files.iter().map(|(path, url)| {
            let mut arguments = for_every_file.clone();
            arguments.insert("source", url);
            let blocked = self.clean && self.replace && path.is_dir();
            part(&MANAGED, path, arguments, blocked.then_some("Replaced directory with a new file"))
        });
        let links = tree.links.iter().map(|(path, target)| {
            part(&SYMLINK, path, map! { "target" => target, "force" => self.force_symlinks, "mode" => self.sym_mode }, None)
        });
        folders.chain(files).chain(links).collect()
    }

    fn file_arguments(&self) -> Map {
        let Self { templating, reporting, .. } = self;
        let mut arguments = self.undeclared.0.clone();
        arguments.extend(map! {
            "mode" => self.file_mode.clone(),
            "replace" => self.replace,
            "backup" => self.backup.clone(),
            "keep_source" => self.keep_source,
            "follow_symlinks" => self.follow_symlinks,
            "selinux" => self.selinux.clone(),
            "template" => templating.template.clone(),
            "context" => templating.context.clone(),
            "defaults" => templating.defaults.clone(),
            "show_changes" => reporting.show_changes,
            "new_file_diff" => reporting.new_file_diff,
        });
        arguments
    }

    fn strays(&self, cx: &Context, tree: &Tree) -> Result<Vec<PathBuf>> {
        if !self.clean {
            return Ok(Vec::new());
        }
        let mut cleaning = Cleaning::new(cx, &self.name, &self.selection.exclude_pat);
        tree.paths().for_each(|path| cleaning.keep(path));
        cleaning.strays(&Walk::default().below(&self.name)?)
    }
}

/// One folder, file or link of the tree.
struct Part {
    state: &'static State,
    path: PathBuf,
    arguments: Map,
    /// What to report, if `clean` first has to remove something of another kind from this path.
    obstacle: Option<&'static str>,
}

impl Part {
    /// Gives the part back if it needs work, with its plan if that will still hold after the parts before it.
    fn observe(self, cx: &Context, prediction: &mut Outcome) -> Option<(Self, Option<Plan>)> {
        if self.obstacle.is_some() {
            absorb(prediction, &self.path, Outcome::new(Verdict::Pending, "Set to be replaced"));
            return Some((self, None));
        }
        let plan = self.plan(cx);
        let (Plan::Settled(expected) | Plan::Change { prediction: expected, .. }) = &plan;
        if expected.verdict == Verdict::Succeeded {
            return None;
        }
        absorb(prediction, &self.path, expected.clone());
        let holds = self.state.signature.name == MANAGED.signature.name
            && matches!(plan, Plan::Change { .. });
        Some((self, holds.then_some(plan)))
    }

    fn apply(self, cx: &Context, plan: Option<Plan>, outcome: &mut Outcome) -> Result<()> {
        if let Some(report) = self.obstacle {
            remove_tree(&self.path)?;
            outcome.changes.insert(&self.path, map! { "diff" => report });
        }
        absorb(outcome, &self.path, plan.unwrap_or_else(|| self.plan(cx)).apply(cx));
        Ok(())
    }

    fn plan(&self, cx: &Context) -> Plan {
        self.state
            .plan(cx, &self.arguments)
            .unwrap_or_else(|problem| Plan::failed(problem.to_string()))
    }
}

fn absorb(whole: &mut Outcome, path: &Path, part: Outcome) {
    if part.verdict == Verdict::Failed || whole.verdict == Verdict::Succeeded {
        whole.verdict = part.verdict;
    }
    if part.verdict != Verdict::Succeeded {
        whole.say(format!("{}: {}", path.display(), part.comment));
    }
    if !part.changes.is_empty() {
        whole.changes.insert(path, part.changes);
    }
}
