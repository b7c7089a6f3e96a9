//! Mending the master's copies of git remotes.

use brine_files::git::{Remote, gitfs_remotes, pillar_remotes};
use brine_function::Module;
use brine_function::prelude::*;

use crate::{cache, fileserver};

pub const FILESERVER_MODULE: Module =
    Module { functions: &[CLEAR_CACHE, CLEAR_LOCK], ..fileserver::MODULE };

pub const CACHE_MODULE: Module = Module { functions: &[CLEAR_GIT_LOCK], ..cache::MODULE };

choice! {
    pub enum Role {
        Gitfs = "gitfs",
        Pillar = "git_pillar",
    }
}

/// Throws away the copies of the gitfs remotes, and fetches them again.
#[function]
pub fn clear_cache(
    cx: &Context,
    /// Only these backends; or, with a leading `-`, all but these.
    backend: OneOrMany<String>,
) -> Result<Reply> {
    let renew = |remote: &Remote| {
        let had_copy = remote.renew(&cx.surroundings())?;
        Ok(had_copy.then(|| format!("Replaced the copy of {}", remote.url)).into_iter().collect())
    };
    Ok(clear_each(&served_remotes(cx, &backend)?, renew, "No cache was cleared"))
}

/// Removes the lock files that a killed `git` has left in the copies of the gitfs remotes.
#[function]
pub fn clear_lock(
    cx: &Context,
    /// Only these backends; or, with a leading `-`, all but these.
    backend: OneOrMany<String>,
    /// Only the remotes whose URLs match this glob.
    remote: Option<String>,
) -> Result<Reply> {
    Ok(unlock(served_remotes(cx, &backend)?, remote.as_deref()))
}

/// Removes the lock files that a killed `git` has left in the copies of remotes.
#[function]
pub fn clear_git_lock(
    cx: &Context,
    /// `gitfs` or `git_pillar`.
    role: Role,
    /// Only the remotes whose URLs match this glob.
    remote: Option<String>,
    /// The kinds of lock. Only `update` has any, since Brine's own locks end with their process.
    #[arg(keyword, name = "type")]
    kinds: OneOrMany<String>,
) -> Result<Reply> {
    let is_update = |kinds: &String| kinds.split(',').any(|kind| kind.trim() == "update");
    let remotes = match role {
        _ if !kinds.is_empty() && !kinds.iter().any(is_update) => Vec::new(),
        Role::Gitfs => gitfs_remotes(cx.config())?,
        Role::Pillar => pillar_remotes(cx.config())?,
    };
    Ok(unlock(remotes, remote.as_deref()))
}

fn served_remotes(cx: &Context, backends: &[String]) -> Result<Vec<Remote>> {
    if fileserver::backend_names(cx, backends)?.iter().any(|name| name.starts_with("git")) {
        gitfs_remotes(cx.config())
    } else {
        Ok(Vec::new())
    }
}

fn unlock(mut remotes: Vec<Remote>, glob: Option<&str>) -> Reply {
    remotes
        .retain(|remote| glob.is_none_or(|glob| brine_formats::glob::matches(glob, &remote.url)));
    let unlock = |remote: &Remote| {
        let removed = remote.remove_stale_locks()?;
        Ok(removed.iter().map(|lock| format!("Removed {}", lock.display())).collect())
    };
    clear_each(&remotes, unlock, "No locks were removed")
}

/// Returns what was `cleared` and the `errors`, or `otherwise` if there is neither.
fn clear_each(
    remotes: &[Remote],
    clear: impl Fn(&Remote) -> Result<Vec<String>>,
    otherwise: &str,
) -> Reply {
    let (mut cleared, mut errors) = (Vec::new(), Vec::new());
    for remote in remotes {
        match clear(remote) {
            Ok(lines) => cleared.extend(lines),
            Err(problem) => errors.push(problem.to_string()),
        }
    }
    let retcode = i32::from(!errors.is_empty());
    let mut report = map! { "cleared" => cleared, "errors" => errors };
    report.retain(|_, lines| lines.is_truthy());
    if report.is_empty() { Reply::new(otherwise) } else { Reply::new(report).with_retcode(retcode) }
}
