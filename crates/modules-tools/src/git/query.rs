//! The functions that read a repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use brine_function::prelude::*;

use super::run::{Account, Git, Options, flag, option, words};
use crate::arguments::Commas;

/// The start of most functions' arguments.
#[derive(Args)]
pub struct Folder {
    /// The repository. A relative path is in the user's home.
    cwd: PathBuf,
}

impl Folder {
    pub fn git(&self, cx: &Context, account: &Account) -> Git {
        Git::new(cx, &self.cwd, account)
    }
}

/// Gives the branch that is checked out, or `HEAD` if there is none.
#[function]
pub fn current_branch(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    folder.git(cx, &account).text(["rev-parse", "--abbrev-ref", "HEAD"])
}

/// Names a revision by the nearest annotated tag, or else by its short id.
#[function]
pub fn describe(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The revision.
    #[arg(default = "HEAD")]
    rev: String,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    folder.git(cx, &account).text(["describe", "--always", &rev])
}

#[derive(Args)]
pub struct Comparison {
    /// The first revision.
    item1: Option<String>,
    /// The second revision.
    item2: Option<String>,
    #[arg(flatten)]
    options: Options,
    #[arg(flatten)]
    account: Account,
    /// Compares the two files in `paths`, which need not be in a repository.
    no_index: bool,
    /// Compares what is staged.
    cached: bool,
    /// Only these files.
    paths: Commas,
}

/// Gives the differences between revisions, the index or the working tree.
#[function]
pub fn diff(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] comparison: Comparison,
) -> Result<String> {
    let Comparison { item1, item2, options, account, no_index, cached, paths } = comparison;
    if no_index && cached {
        bail!("`no_index` cannot be combined with `cached`");
    }
    let git = folder.git(cx, &account).with_options(options).merging_output();
    let words = words![
        ["diff"],
        flag("--no-index", no_index),
        flag("--cached", cached),
        item1.as_deref().filter(|_| !no_index),
        item2.as_deref().filter(|_| !no_index && !cached),
        flag("--", !paths.is_empty()),
        paths.iter().map(String::as_str),
    ];
    if no_index { Ok(git.run(words)?.text()) } else { git.text(words) }
}

/// Lists the branches.
#[function]
pub fn list_branches(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// Lists the remote-tracking branches instead.
    remote: bool,
    #[arg(flatten)] account: Account,
) -> Result<Value> {
    let prefix = if remote { "refs/remotes/" } else { "refs/heads/" };
    let listing =
        folder.git(cx, &account).text(["for-each-ref", "--format=%(refname:short)", prefix])?;
    Ok(listing.lines().collect::<List>().into())
}

/// Lists the tags.
#[function]
pub fn list_tags(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] account: Account,
) -> Result<Value> {
    folder.git(cx, &account).names("refs/tags/").map(Value::from)
}

#[derive(Args)]
pub struct Ancestry {
    /// The revisions.
    refs: Commas,
    /// Finds the base for merging them all at once.
    octopus: bool,
    /// Tells whether the first of two revisions is an ancestor of the second.
    is_ancestor: bool,
    /// Finds those that cannot be reached from the others.
    independent: bool,
    /// Finds where the revision forked from this branch.
    fork_point: Option<String>,
    /// Gives a list of all bases.
    #[arg(keyword)]
    all: bool,
}

/// Finds the common ancestor of revisions.
#[function]
pub fn merge_base(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] ancestry: Ancestry,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<Value> {
    let git = folder.git(cx, &account).with_options(options);
    let words = words![
        ["merge-base"],
        flag("--all", ancestry.all),
        flag("--octopus", ancestry.octopus),
        flag("--is-ancestor", ancestry.is_ancestor),
        flag("--independent", ancestry.independent),
        option("--fork-point", ancestry.fork_point.as_deref()),
        ancestry.refs.iter().map(String::as_str),
    ];
    let output = git.run(words)?;
    if ancestry.is_ancestor && matches!(output.code, 0 | 1) {
        return Ok(output.success().into());
    }
    let bases = output.checked()?.lines();
    Ok(if ancestry.all { bases.into() } else { bases.first().into() })
}

/// Gives the id of a revision.
#[function]
pub fn revision(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The revision.
    #[arg(default = "HEAD")]
    rev: String,
    /// Abbreviates the id.
    short: bool,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    folder.git(cx, &account).text(words![["rev-parse"], flag("--short", short), [&*rev]])
}

/// Runs `git rev-parse`.
#[function]
pub fn rev_parse(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The revision.
    rev: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    folder.git(cx, &account).with_options(options).text(words![["rev-parse"], rev.as_deref()])
}

/// Lists the files that are `modified`, `new`, `deleted` or `untracked`.
#[function]
pub fn status(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] account: Account,
) -> Result<Value> {
    let listing = folder.git(cx, &account).text(["status", "-z", "--porcelain"])?;
    let mut files = BTreeMap::<&str, Vec<&str>>::new();
    let mut entries = listing.split('\0');
    while let Some((code, file)) = entries.next().and_then(|entry| entry.split_at_checked(3)) {
        if code.contains(['R', 'C']) {
            // The former name follows as an entry of its own.
            entries.next();
        }
        let kind = match code.trim() {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        files.entry(kind).or_default().push(file);
    }
    Ok(files.into())
}

/// Gives the version of Git.
#[function]
pub fn version(
    cx: &Context,
    /// Gives a list of its parts.
    versioninfo: bool,
) -> Result<Value> {
    let banner = cx.command("git").arg("--version").succeed()?.text();
    let version = banner.split_whitespace().nth(2).unwrap_or("unknown");
    let part = |part: &str| part.parse::<i64>().map_or_else(|_| part.into(), Value::from);
    Ok(if versioninfo {
        version.split('.').map(part).collect::<List>().into()
    } else {
        version.into()
    })
}
