//! The part of `git.latest` that brings an existing checkout up to date.

use brine_function::prelude::*;

use super::latest::{Kind, Reset, Tip, Wanted};
use super::run::{Git, flag, words};
use crate::report::{old_and_new, without_logins};

struct Update {
    wanted: Wanted,
    git: Git,
    tip: Tip,
    head: Option<String>,
    /// The branch to check out first, if another one is.
    switch: Option<Switch>,
    /// Where the branch that is to be moved stands.
    base: Option<String>,
    is_dirty: bool,
}

struct Switch {
    branch: String,
    exists: bool,
}

/// How the branch gets to the remote's commit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    FastForward,
    HardReset,
}

pub fn plan(wanted: Wanted, git: Git, tip: Tip) -> Result<Plan> {
    let update = Update::observe(wanted, git, tip)?;
    let is_current = update.tip.is(update.head.as_deref());
    if is_current && update.is_dirty && update.wanted.force_reset != Reset::Always {
        return Ok(Plan::unchanged(
            "The repository is up to date, with uncommitted changes that `force_reset` would discard",
        ));
    }
    let is_fetched = update.is_fetched()?;
    if is_fetched && update.stays() {
        return Ok(Plan::unchanged("The revision is fetched, and `update_head` is off"));
    }
    let way = update.foreseen_way(is_fetched)?;
    let prediction = if is_current && update.is_dirty {
        Outcome::new(Verdict::Pending, "Uncommitted changes would be discarded")
            .with_changes(map! { "forced update" => true })
    } else if is_current || update.stays() {
        Outcome::new(Verdict::Succeeded, "The checked-out revision would stay as it is")
    } else {
        let revision = old_and_new(update.head.clone(), &update.tip.commit);
        Outcome::new(Verdict::Pending, format!("It would be updated to {}", update.tip.commit))
            .with_changes(map! { "revision" => revision })
    };
    Ok(Plan::predicting(prediction, move |_, outcome| {
        let attempt = update.apply(way, outcome);
        let head = update.git.commit_of("HEAD")?;
        if head != update.head {
            outcome.changes.insert("revision", old_and_new(update.head, head));
        }
        if attempt.is_ok() && outcome.comment.is_empty() {
            outcome.say("The repository is up to date");
        }
        attempt
    }))
}

impl Update {
    fn observe(wanted: Wanted, git: Git, tip: Tip) -> Result<Self> {
        // Unlike the questions below, this fails if the repository cannot be used.
        let branches = git.names("refs/heads/")?;
        let head = git.commit_of("HEAD")?;
        let current = git.branch()?;
        let switch = (wanted.branch.clone())
            .filter(|branch| Some(branch) != current.as_ref())
            .map(|branch| Switch { exists: branches.contains(&branch), branch });
        let base = match &switch {
            None => head.clone(),
            Some(Switch { exists: true, branch }) => {
                git.commit_of(&format!("refs/heads/{branch}"))?
            }
            Some(_) => Some(tip.commit.clone()),
        };
        let is_dirty =
            head.is_some() && !git.text(["diff", "--name-only", "HEAD", "--"])?.is_empty();
        Ok(Self { wanted, git, tip, head, switch, base, is_dirty })
    }

    fn stays(&self) -> bool {
        !self.wanted.update_head && self.switch.is_none() && !self.tip.is(self.head.as_deref())
    }

    /// Whether the clone has the commit, under the name that the remote has for it.
    fn is_fetched(&self) -> Result<bool> {
        let Wanted { rev, remote, force_reset, .. } = &self.wanted;
        if self.git.commit_of(&self.tip.commit)?.is_none() {
            return Ok(false);
        }
        let local = match self.tip.kind {
            Kind::DefaultBranch | Kind::Commit => return Ok(true),
            Kind::Branch => self.git.commit_of(&format!("refs/remotes/{remote}/{rev}"))?,
            Kind::Tag => self.git.commit_of(&format!("refs/tags/{rev}"))?,
        };
        let is_same = self.tip.is(local.as_deref());
        if self.tip.kind == Kind::Tag && local.is_some() && !is_same && *force_reset == Reset::Never
        {
            bail!("the remote has moved the tag `{rev}`; set `force_reset` to follow it");
        }
        Ok(is_same)
    }

    /// `None` if only a fetch can tell.
    fn foreseen_way(&self, is_fetched: bool) -> Result<Option<Way>> {
        match self.wanted.force_reset {
            Reset::Never if self.is_dirty => {
                bail!("there are uncommitted changes; set `force_reset` to discard them")
            }
            _ if !is_fetched => Ok(None),
            Reset::Always if self.is_dirty => Ok(Some(Way::HardReset)),
            _ => self.way().map(Some),
        }
    }

    fn way(&self) -> Result<Way> {
        let Some(base) = &self.base else { return Ok(Way::FastForward) };
        if self.git.ask(["merge-base", "--is-ancestor", base, &self.tip.commit])?.is_some() {
            return Ok(Way::FastForward);
        }
        if self.wanted.force_reset == Reset::Never {
            bail!(
                "going from {base} to {} is not a fast-forward; set `force_reset` to allow that, or \
                 `branch` to use another local branch",
                self.tip.commit
            );
        }
        Ok(Way::HardReset)
    }

    fn apply(&self, foreseen: Option<Way>, outcome: &mut Outcome) -> Result<()> {
        let Self { wanted, git, tip, .. } = self;
        let moved = self.set_remote(outcome)?;
        let tags_differ = self.compare_tags(outcome)?;
        let way = match foreseen {
            Some(way) if !moved && !tags_differ => way,
            _ => {
                self.fetch(outcome)?;
                if self.stays() {
                    outcome.say("Fetched the revision; `update_head` is off");
                    return Ok(());
                }
                foreseen.map_or_else(|| self.way(), Ok)?
            }
        };
        self.switch_branch(outcome)?;
        self.advance(way, outcome)?;
        wanted.track(git, tip)?;
        if wanted.submodules { git.update_submodules() } else { Ok(()) }
    }

    fn set_remote(&self, outcome: &mut Outcome) -> Result<bool> {
        let Wanted { name, remote, .. } = &self.wanted;
        if self.wanted.is_remote_set(&self.git)? {
            return Ok(false);
        }
        let is_new = self.git.remote_url(remote)?.is_none();
        self.git.set_remote_url(remote, name)?;
        // Another repository's branches need not descend from these.
        let prefix = format!("refs/remotes/{remote}/");
        for branch in self.git.names(&prefix)? {
            self.git.text(["update-ref", "--no-deref", "-d", &format!("{prefix}{branch}")])?;
        }
        outcome.say(format!("Set {remote} to {}", without_logins(name)));
        if is_new {
            outcome.changes.insert("new", format!("{} => {remote}", without_logins(name)));
        }
        Ok(true)
    }

    /// Deletes the tags that the remote has dropped, and tells whether it has any to fetch.
    fn compare_tags(&self, outcome: &mut Outcome) -> Result<bool> {
        let local = self.git.names("refs/tags/")?;
        let dropped: Vec<_> = local.difference(&self.tip.tags).map(String::as_str).collect();
        if self.wanted.sync_tags && !dropped.is_empty() {
            self.git.text(words![["tag", "--delete", "--"], dropped.iter().copied()])?;
            outcome.say(format!("Deleted the tags {}", dropped.join(", ")));
            outcome.changes.insert("deleted_tags", dropped);
        }
        let is_wanted = |tag: &&String| brine_formats::glob::matches(&self.wanted.refspec_tag, tag);
        Ok(self.tip.tags.difference(&local).any(|tag| is_wanted(&tag)))
    }

    fn fetch(&self, outcome: &mut Outcome) -> Result<()> {
        let before = self.git.names("refs/tags/")?;
        self.wanted.fetch(&self.git)?;
        let new = &self.git.names("refs/tags/")? - &before;
        if !new.is_empty() {
            outcome.changes.insert("new_tags", new);
        }
        if self.git.commit_of(&self.tip.commit)?.is_none() {
            bail!("the fetch did not bring the revision `{}`", self.wanted.rev);
        }
        Ok(())
    }

    fn switch_branch(&self, outcome: &mut Outcome) -> Result<()> {
        let Some(Switch { branch, exists }) = &self.switch else { return Ok(()) };
        if self.is_dirty && !self.wanted.force_checkout {
            bail!("there are uncommitted changes; set `force_checkout` to discard them");
        }
        self.git.text(words![
            ["checkout"],
            flag("--force", self.wanted.force_checkout),
            flag("-b", !exists),
            [branch.as_str()],
            flag(&self.tip.commit, !exists),
            ["--"],
        ])?;
        outcome.say(format!("Checked out {branch}"));
        Ok(())
    }

    fn advance(&self, way: Way, outcome: &mut Outcome) -> Result<()> {
        let (git, commit) = (&self.git, self.tip.commit.as_str());
        if way == Way::HardReset {
            git.text(["reset", "--hard", commit, "--"])?;
            outcome.changes.insert("forced update", true);
            outcome.say(format!("Reset the repository to {commit}"));
            return Ok(());
        }
        if self.is_dirty {
            git.text(["reset", "--hard", "HEAD", "--"])?;
            outcome.say("Discarded uncommitted changes");
        }
        if self.tip.is(self.base.as_deref()) {
            return Ok(());
        }
        if matches!(self.tip.kind, Kind::Tag | Kind::Commit) {
            git.text(["reset", "--hard", commit, "--"])?;
        } else if git.branch()?.is_some() {
            git.text(["merge", "--ff-only", commit])?;
        } else {
            bail!("no branch is checked out that could be updated; name one with `branch`");
        }
        outcome.say(format!("Fast-forwarded the repository to {commit}"));
        Ok(())
    }
}
