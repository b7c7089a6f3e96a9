//! The states that make a repository once, and what all states need before they make one.

use std::fs;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{realpath, remove_tree};

use super::change::Layout;
use super::remote::Access;
use super::run::{Account, Git, option};
use crate::arguments::refuse_option;
use crate::report::{old_and_new, without_logins};

/// Makes sure that a repository exists, by making an empty one.
#[state(strict)]
pub fn present(
    cx: &Context,
    /// The repository.
    name: PathBuf,
    /// Deletes whatever else is in the folder.
    force: bool,
    /// Makes one without a working tree.
    #[arg(default = true)]
    bare: bool,
    #[arg(flatten)] layout: Layout,
    #[arg(flatten)] account: Account,
) -> Result<Plan> {
    let git = Git::new(cx, &name, &account);
    if if bare { git.folder.join("HEAD").is_file() } else { git.has_checkout() } {
        return Ok(Plan::unchanged("The repository exists"));
    }
    let clears = must_clear(&git.folder, force, "force")?;
    let mut changes = map! { "new" => name };
    changes.extend(clears.then_some(("forced init", true)));
    Ok(Plan::change("The repository would be made", changes.clone(), move |_, outcome| {
        if clears {
            clear(&git.folder)?;
            outcome.changes.insert("forced init", true);
        }
        layout.create(&git, bare)?;
        outcome.changes = changes;
        outcome.say("Made the repository");
        Ok(())
    }))
}

/// Makes sure that a repository is cloned and on a branch. It is never updated.
#[state(strict)]
pub fn cloned(
    cx: &Context,
    /// The repository to clone.
    name: String,
    /// Where the clone goes.
    target: PathBuf,
    /// The branch to have checked out.
    branch: Option<String>,
    #[arg(flatten)] access: Access,
) -> Result<Plan> {
    check_target(&target)?;
    branch.iter().try_for_each(|branch| refuse_option("branch", branch))?;
    let git = access.git(cx, &target, &name)?;
    if !target.exists() {
        let changes = map! { "new" => arrow(&name, &target) };
        return Ok(Plan::change("It would be cloned", changes.clone(), move |_, outcome| {
            git.clone_from(&name, &Vec::from_iter(option("--branch", branch.as_deref())))?;
            outcome.changes = changes;
            outcome.say("Cloned the repository");
            Ok(())
        }));
    }
    git.text(["rev-parse", "--git-dir"])
        .explain(|| format!("{} exists, and is not a usable repository", target.display()))?;
    let current = git.branch()?.unwrap_or_else(|| "HEAD".to_owned());
    let Some(branch) = branch.filter(|branch| *branch != current) else {
        return Ok(Plan::unchanged("The repository is cloned already"));
    };
    let changes = map! { "branch" => old_and_new(current, &branch) };
    Ok(Plan::change(
        format!("{branch} would be checked out"),
        changes.clone(),
        move |_, outcome| {
            match git.commit_of(&branch)? {
                Some(_) => git.text(["checkout", &branch, "--"])?,
                None => git.text(["checkout", "-b", &branch, &format!("origin/{branch}"), "--"])?,
            };
            outcome.changes = changes;
            outcome.say(format!("Checked out {branch}"));
            Ok(())
        },
    ))
}

pub fn check_target(target: &Path) -> Result<()> {
    if !target.is_absolute() {
        bail!("the target `{}` is not an absolute path", target.display());
    }
    if target.is_file() {
        bail!("the target {} is a file", target.display());
    }
    Ok(())
}

/// How a clone shows in `changes`.
pub fn arrow(url: &str, target: &Path) -> String {
    format!("{} => {}", without_logins(url), target.display())
}

/// Whether a folder that holds no repository is to be emptied. One that is in the way is an error.
pub fn must_clear(folder: &Path, forced: bool, argument: &str) -> Result<bool> {
    if !folder.is_dir() {
        return Ok(false);
    }
    if realpath(folder).parent().is_none() {
        bail!("the root folder cannot be replaced by a repository");
    }
    if !forced && fs::read_dir(folder)?.next().is_some() {
        bail!(
            "{} is not a repository and is not empty; set `{argument}` to delete what is in it",
            folder.display()
        );
    }
    Ok(forced)
}

/// The folder itself stays, since the user may not be allowed to make it again.
pub fn clear(folder: &Path) -> Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| remove_tree(&entry?.path()).map(drop))
}

pub fn looks_like_commit(rev: &str) -> bool {
    rev.len() <= 64 && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}
