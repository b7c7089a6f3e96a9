//! The `git.latest` state: what the remote has, and making the first clone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use brine_function::prelude::*;

use super::remote::{Access, references};
use super::run::{Git, flag, option, words};
use super::states::{arrow, check_target, clear, looks_like_commit, must_clear};
use super::update;
use crate::arguments::refuse_option;
use crate::report::old_and_new;

#[derive(Args)]
pub struct Wanted {
    /// The repository to follow.
    pub name: String,
    /// Where the clone goes.
    target: PathBuf,
    /// The branch, tag or commit to have. By default the remote's default branch.
    #[arg(default = "HEAD")]
    pub rev: String,
    /// The local branch to have it on. By default whichever is checked out.
    pub branch: Option<String>,
    /// With false, only fetches.
    #[arg(default = true)]
    pub update_head: bool,
    /// Discards local changes when switching to `branch`.
    pub force_checkout: bool,
    /// Deletes what is in a target that is not a repository.
    force_clone: bool,
    /// Also fetches branches that were rewritten.
    force_fetch: bool,
    /// Discards local commits and changes. With `remote-changes`, only when the remote has moved.
    #[arg(default = Reset::Never)]
    pub force_reset: Reset,
    /// Updates submodules.
    pub submodules: bool,
    /// Makes a clone without a working tree.
    bare: bool,
    /// Makes a bare clone with every reference.
    mirror: bool,
    /// What the clone calls the repository.
    #[arg(default = "origin")]
    pub remote: String,
    /// Fetches all tags, not only those on the fetched branches.
    #[arg(default = true)]
    fetch_tags: bool,
    /// Deletes the local tags that the remote lacks.
    #[arg(default = true)]
    pub sync_tags: bool,
    /// Clones only this many commits. `rev` must be a branch or a tag.
    depth: Option<u32>,
    /// A pattern for the branches to fetch.
    #[arg(default = "*")]
    refspec_branch: String,
    /// A pattern for the tags to fetch.
    #[arg(default = "*")]
    pub refspec_tag: String,
    #[arg(flatten)]
    pub access: Access,
}

choice! {
    pub enum Reset { Never = "false" | "0", Always = "true" | "1", OnRemoteChanges = "remote-changes" }
}

/// What `rev` names in the remote repository.
pub struct Tip {
    pub kind: Kind,
    /// Abbreviated, if that is how the user wrote it.
    pub commit: String,
    /// All the remote's tags.
    pub tags: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    DefaultBranch,
    Branch,
    Tag,
    Commit,
}

impl Tip {
    /// `None` if the remote has no default branch, as when it is empty.
    fn find(rev: &str, references: &BTreeMap<String, String>) -> Result<Option<Self>> {
        let named = |kind, name: String| references.get(&name).map(|id| (kind, id.clone()));
        let found = if rev == "HEAD" {
            named(Kind::DefaultBranch, "HEAD".to_owned())
        } else {
            let found = named(Kind::Branch, format!("refs/heads/{rev}"))
                .or_else(|| named(Kind::Tag, format!("refs/tags/{rev}^{{}}")))
                .or_else(|| named(Kind::Tag, format!("refs/tags/{rev}")))
                .or_else(|| looks_like_commit(rev).then(|| (Kind::Commit, rev.to_lowercase())));
            Some(found.ok_or_else(|| error!("the remote repository has no revision `{rev}`"))?)
        };
        let tags = references.keys().filter_map(|name| name.strip_prefix("refs/tags/"));
        let tags = tags.filter(|tag| !tag.ends_with("^{}")).map(String::from).collect();
        Ok(found.map(|(kind, commit)| Self { kind, commit, tags }))
    }

    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.commit))
    }
}

/// Makes sure that a repository is cloned and up to date.
#[state(strict)]
pub fn latest(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    check_target(&wanted.target)?;
    refuse_option("revision", &wanted.rev)?;
    refuse_option("remote", &wanted.remote)?;
    wanted.branch.iter().try_for_each(|branch| refuse_option("branch", branch))?;
    let is_bare = wanted.bare || wanted.mirror;
    if is_bare && wanted.rev != "HEAD" {
        bail!("`rev` cannot be combined with `bare` or `mirror`");
    }
    let git = wanted.access.git(cx, &wanted.target, &wanted.name)?;
    let listing = (git.outside().text(["ls-remote", "--", &wanted.name]))
        .explain(|| "cannot read the remote repository".to_owned())?;
    let tip = if is_bare { None } else { Tip::find(&wanted.rev, &references(&listing))? };
    let is_named = tip.as_ref().is_some_and(|tip| matches!(tip.kind, Kind::Branch | Kind::Tag));
    if wanted.depth.is_some() && !is_named {
        bail!("with `depth`, `rev` must be a branch or a tag of the remote repository");
    }
    let exists = if is_bare { git.folder.join("refs").is_dir() } else { git.has_checkout() };
    match tip {
        _ if !exists => plan_clone(wanted, git, tip),
        Some(tip) => update::plan(wanted, git, tip),
        None if is_bare => Ok(plan_bare_fetch(wanted, git)),
        None if git.commit_of("HEAD")?.is_some() => {
            bail!("the remote repository is empty, and the clone is not")
        }
        None => Ok(Plan::unchanged("The remote repository and the clone are both empty")),
    }
}

fn plan_clone(wanted: Wanted, git: Git, tip: Option<Tip>) -> Result<Plan> {
    let clears = must_clear(&git.folder, wanted.force_clone, "force_clone")?;
    let mut changes = map! { "new" => arrow(&wanted.name, &wanted.target) };
    changes.extend(clears.then_some(("forced clone", true)));
    Ok(Plan::change("The repository would be cloned", changes.clone(), move |_, outcome| {
        if clears {
            clear(&git.folder)?;
            outcome.changes.insert("forced clone", true);
        }
        let depth = wanted.depth.map(|depth| depth.to_string());
        let options = words![
            flag("--mirror", wanted.mirror),
            flag("--bare", wanted.bare && !wanted.mirror),
            option("--origin", flag(&wanted.remote, wanted.remote != "origin")),
            option("--depth", depth.as_deref()),
            option("--branch", flag(&wanted.rev, depth.is_some())),
        ];
        git.clone_from(&wanted.name, &Vec::from_iter(options))?;
        outcome.changes = changes;
        outcome.say(format!("Cloned the repository to {}", git.folder.display()));
        if let Some(tip) = &tip {
            wanted.arrange_clone(&git, tip)?;
        }
        if let Some(head) = git.commit_of("HEAD")? {
            outcome.changes.insert("revision", old_and_new((), head));
        }
        Ok(())
    }))
}

fn plan_bare_fetch(wanted: Wanted, git: Git) -> Plan {
    let prediction = Outcome::new(Verdict::Succeeded, "The bare repository would be fetched");
    Plan::predicting(prediction, move |_, outcome| {
        let old = git.commit_of("HEAD")?;
        if !wanted.is_remote_set(&git)? {
            git.set_remote_url(&wanted.remote, &wanted.name)?;
        }
        wanted.fetch(&git)?;
        outcome.say("Fetched the bare repository");
        let new = git.commit_of("HEAD")?;
        if new != old {
            outcome.changes.insert("revision", old_and_new(old, new));
        }
        Ok(())
    })
}

impl Wanted {
    fn arrange_clone(&self, git: &Git, tip: &Tip) -> Result<()> {
        if git.commit_of(&tip.commit)?.is_none() {
            bail!("the clone has no revision `{}`", self.rev);
        }
        match &self.branch {
            Some(branch) if !git.names("refs/heads/")?.contains(branch) => {
                git.text(["checkout", "-b", branch, &tip.commit, "--"])?;
            }
            _ if git.commit_of("HEAD")?.is_none() => {
                bail!("the remote's default branch does not exist; name one with `branch`")
            }
            _ => drop(git.text(["reset", "--hard", &tip.commit, "--"])?),
        }
        self.track(git, tip)?;
        if self.submodules { git.update_submodules() } else { Ok(()) }
    }

    pub fn is_remote_set(&self, git: &Git) -> Result<bool> {
        let stored = git.remote_url(&self.remote)?;
        Ok(stored.is_some_and(|url| self.access.login.is_same_address(&url, &self.name)))
    }

    pub fn fetch(&self, git: &Git) -> Result<()> {
        let Self { remote, refspec_branch, refspec_tag, .. } = self;
        let branches =
            format!("refs/heads/{refspec_branch}:refs/remotes/{remote}/{refspec_branch}");
        let tags = format!("+refs/tags/{refspec_tag}:refs/tags/{refspec_tag}");
        let fetched = git.text(words![
            ["fetch"],
            flag("--force", self.force_fetch),
            [remote.as_str()],
            flag(&branches, self.fetch_tags),
            flag(&tags, self.fetch_tags),
        ]);
        fetched.map(drop).map_err(|problem| {
            if problem.message().contains("[rejected]") && !self.force_fetch {
                error!("a remote branch was rewritten; set `force_fetch` to accept that\n{problem}")
            } else {
                problem.context("cannot fetch")
            }
        })
    }

    /// Makes the current branch follow `rev` if that is a branch, and nothing if it is a tag or a commit.
    pub fn track(&self, git: &Git, tip: &Tip) -> Result<()> {
        let Some(branch) = git.branch()?.filter(|_| tip.kind != Kind::DefaultBranch) else {
            return Ok(());
        };
        let upstream =
            [("remote", self.remote.clone()), ("merge", format!("refs/heads/{}", self.rev))];
        for (setting, value) in upstream {
            let key = format!("branch.{branch}.{setting}");
            let wanted = (tip.kind == Kind::Branch).then_some(value);
            if git.ask(["config", "--get", &key])? != wanted {
                match wanted {
                    Some(value) => git.text(["config", &key, &value])?,
                    None => git.text(["config", "--unset-all", &key])?,
                };
            }
        }
        Ok(())
    }
}
