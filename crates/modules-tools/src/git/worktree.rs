//! Further working trees of one repository.

use std::path::Path;

use brine_function::prelude::*;
use brine_host::fs::remove_tree;

use super::query::Folder;
use super::run::{Account, Git, Options, flag, option, words};

/// Tells whether a folder is in a working tree that `git worktree` added.
#[function]
pub fn is_worktree(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] account: Account,
) -> Result<bool> {
    let git = folder.git(cx, &account);
    Ok(added_tree(&git).is_some())
}

/// The top of the added working tree that the folder is in.
fn added_tree(git: &Git) -> Option<String> {
    let top = git.ask(["rev-parse", "--show-toplevel"]).ok()??;
    let link = std::fs::read_to_string(Path::new(&top).join(".git")).ok()?;
    link.starts_with("gitdir: /").then_some(top)
}

/// Describes each working tree.
#[function]
pub fn list_worktrees(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// Lists those whose folder is gone instead.
    stale: bool,
    /// Lists both kinds.
    #[arg(keyword)]
    all: bool,
    #[arg(flatten)] account: Account,
) -> Result<Map> {
    if all && stale {
        bail!("`all` cannot be combined with `stale`");
    }
    let git = folder.git(cx, &account);
    let mut trees = Map::new();
    for entry in git.text(["worktree", "list", "--porcelain"])?.split("\n\n") {
        let field = |name: &str| entry.lines().find_map(|line| line.strip_prefix(name));
        let (Some(path), Some(head)) = (field("worktree "), field("HEAD ")) else { continue };
        let is_stale = !Path::new(path).is_dir();
        if !all && is_stale != stale {
            continue;
        }
        let branch = field("branch refs/heads/");
        let mut tree = map! {
            "stale" => is_stale,
            "HEAD" => head,
            "detached" => branch.is_none(),
            "branch" => branch,
        };
        let tags = git.text(["tag", "--points-at", head])?;
        if branch.is_none() && !tags.is_empty() {
            tree.insert("tags", tags.lines().collect::<List>());
        }
        trees.insert(path, tree);
    }
    Ok(trees)
}

#[derive(Args)]
pub struct NewTree {
    /// Where it goes.
    worktree_path: String,
    /// The revision to start from.
    r#ref: Option<String>,
    /// Moves the branch there if it exists.
    reset_branch: bool,
    /// Allows a branch that is checked out elsewhere.
    force: bool,
    /// Makes no branch.
    detach: bool,
    /// The branch to make, by default named after the folder.
    #[arg(keyword)]
    branch: Option<String>,
}

/// Adds a working tree.
#[function]
pub fn worktree_add(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] tree: NewTree,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    if tree.detach && tree.branch.is_some() {
        bail!("`branch` cannot be combined with `detach`");
    }
    let git = folder.git(cx, &account).with_options(options);
    let path = tree.worktree_path.as_str();
    let branch = tree.branch.as_deref().or_else(|| Path::new(path).file_name()?.to_str());
    git.merging_output().text(words![
        ["worktree", "add"],
        flag("--detach", tree.detach),
        flag("--force", tree.force),
        option(if tree.reset_branch { "-B" } else { "-b" }, branch.filter(|_| !tree.detach)),
        [path],
        tree.r#ref.as_deref(),
    ])
}

/// Forgets the working trees whose folders are gone.
#[function]
pub fn worktree_prune(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// Only reports them.
    dry_run: bool,
    /// Reports them.
    #[arg(default = true)]
    verbose: bool,
    /// Only those unused for this long, such as `1.day.ago`.
    expire: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.merging_output().text(words![
        ["worktree", "prune"],
        flag("--dry-run", dry_run),
        flag("--verbose", verbose),
        option("--expire", expire.as_deref()),
    ])
}

/// Deletes a working tree that `git worktree` added.
#[function]
pub fn worktree_rm(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] account: Account,
) -> Result<bool> {
    let git = folder.git(cx, &account);
    if added_tree(&git).is_none() {
        bail!("{} is not an added working tree", git.folder.display());
    }
    remove_tree(&git.folder)
}
