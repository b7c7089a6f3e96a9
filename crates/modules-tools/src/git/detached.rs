//! The `git.detached` state.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::remote::Access;
use super::run::{Git, flag, words};
use super::states::{check_target, clear, looks_like_commit, must_clear};
use crate::arguments::refuse_option;
use crate::report::old_and_new;

#[derive(Args)]
pub struct Wanted {
    /// The repository to clone.
    name: String,
    /// The branch, tag or commit.
    rev: String,
    /// Where the clone goes.
    target: PathBuf,
    /// What the clone calls the repository.
    #[arg(default = "origin")]
    remote: String,
    /// Deletes what is in a target that is not a repository.
    force_clone: bool,
    /// Discards local changes that are in the way.
    force_checkout: bool,
    /// Fetches before looking for the revision.
    #[arg(default = true)]
    fetch_remote: bool,
    /// Discards all local changes.
    hard_reset: bool,
    /// Updates submodules.
    submodules: bool,
    #[arg(flatten)]
    access: Access,
}

/// Makes sure that a revision is checked out, on no branch.
#[state(strict)]
pub fn detached(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    check_target(&wanted.target)?;
    refuse_option("revision", &wanted.rev)?;
    refuse_option("remote", &wanted.remote)?;
    let git = wanted.access.git(cx, &wanted.target, &wanted.name)?;
    if !git.has_checkout() {
        let clears = must_clear(&git.folder, wanted.force_clone, "force_clone")?;
        return Ok(Plan::change("It would be cloned", Map::new(), move |_, outcome| {
            if clears {
                // Nothing is deleted for a repository that cannot be reached.
                git.outside().text(["ls-remote", "--", &wanted.name, "HEAD"])?;
                clear(&git.folder)?;
                outcome.changes.insert("forced clone", true);
            }
            git.clone_from(&wanted.name, &["--no-checkout", "--origin", &wanted.remote])?;
            outcome.say("Cloned the repository");
            wanted.check_out(&git, None, outcome)
        }));
    }
    let head = git.commit_of("HEAD")?;
    let commit = wanted.commit(&git)?;
    let is_pinned = looks_like_commit(&wanted.rev) && commit.is_some();
    let fetches = wanted.fetch_remote && !is_pinned;
    let stored = git.remote_url(&wanted.remote)?;
    let moves = !is_pinned
        && !stored.is_some_and(|url| wanted.access.login.is_same_address(&url, &wanted.name));
    let prediction = if fetches || moves {
        Outcome::new(Verdict::Pending, format!("{} would be asked for the revision", wanted.remote))
    } else if commit.is_none() {
        bail!("there is no revision `{}`", wanted.rev);
    } else if wanted.hard_reset {
        Outcome::new(Verdict::Pending, "Local changes would be discarded")
    } else if commit == head {
        Outcome::new(Verdict::Succeeded, "The revision is checked out already")
    } else {
        Outcome::new(Verdict::Pending, "The revision would be checked out")
            .with_changes(map! { "HEAD" => old_and_new(head.clone(), commit) })
    };
    Ok(Plan::predicting(prediction, move |_, outcome| {
        let remote = wanted.remote.as_str();
        if moves {
            git.set_remote_url(remote, &wanted.name)?;
            outcome.say(format!("Set the address of {remote}"));
        }
        if fetches {
            let branches = format!("refs/heads/*:refs/remotes/{remote}/*");
            git.text(["fetch", "--force", remote, &branches, "refs/tags/*:refs/tags/*"])?;
        }
        wanted.check_out(&git, head, outcome)
    }))
}

impl Wanted {
    fn commit(&self, git: &Git) -> Result<Option<String>> {
        let Self { rev, remote, .. } = self;
        let candidates = [format!("refs/remotes/{remote}/{rev}"), format!("refs/tags/{rev}")];
        let mut candidates = candidates.iter().chain(looks_like_commit(rev).then_some(rev));
        candidates.find_map(|name| git.commit_of(name).transpose()).transpose()
    }

    fn check_out(&self, git: &Git, head: Option<String>, outcome: &mut Outcome) -> Result<()> {
        let commit =
            self.commit(git)?.ok_or_else(|| error!("there is no revision `{}`", self.rev))?;
        if self.hard_reset && head.is_some() {
            git.text(["reset", "--hard", "HEAD"])?;
            outcome.say("Discarded local changes, if there were any");
        }
        if head.as_ref() == Some(&commit) {
            outcome.say("The revision is checked out already");
        } else {
            git.text(words![["checkout"], flag("--force", self.force_checkout), [&*commit, "--"]])?;
            outcome.say(format!("Checked out {commit}"));
            outcome.changes.insert("HEAD", old_and_new(head, commit));
        }
        if self.submodules { git.update_submodules() } else { Ok(()) }
    }
}
