//! The runners that fetch git remotes now. A running master serves what they fetch from its next request on.

use brine_files::git::{Remote, gitfs_remotes, pillar_remotes};
use brine_function::Module;
use brine_function::prelude::*;

pub const FILESERVER: Module = Module {
    name: "fileserver",
    doc: "The files that the master serves.",
    functions: &[UPDATE_FILESERVER],
    states: &[],
};

pub const GIT_PILLAR: Module = Module {
    name: "git_pillar",
    doc: "The repositories of the `git` external pillar.",
    functions: &[UPDATE_PILLAR],
    states: &[],
};

/// Fetches the gitfs remotes. One that fails is an error, and its last good copy stays in use.
#[function(name = "update")]
fn update_fileserver(
    cx: &Context,
    /// Only these backends, or with `-` before each name all but these.
    backend: OneOrMany<String>,
    /// Only the remotes with these names or URLs.
    #[arg(keyword)]
    remotes: OneOrMany<String>,
) -> Result<bool> {
    if !includes_gitfs(&split(&backend))? {
        return Ok(true);
    }
    let (mut chosen, wanted) = (gitfs_remotes(cx.config())?, split(&remotes));
    if let Some(name) =
        wanted.iter().find(|name| !chosen.iter().any(|remote| is_called(remote, name)))
    {
        bail!("`gitfs_remotes` has no remote `{}`", brine_files::redact(name));
    }
    chosen.retain(|remote| wanted.is_empty() || wanted.iter().any(|name| is_called(remote, name)));
    let failures = chosen.iter().filter_map(|remote| remote.fetch(&cx.surroundings()).err());
    failures.reduce(|first, next| first.note(next.to_string())).map_or(Ok(true), Err)
}

/// Fetches the remotes. Each gives True if it had changed, None if not, and False if the fetch failed.
#[function(name = "update")]
fn update_pillar(
    cx: &Context,
    /// Only the remotes of this branch.
    branch: Option<Str>,
    /// Only the remote with this name or URL.
    repo: Option<Str>,
) -> Result<Reply> {
    let mut remotes = pillar_remotes(cx.config())?;
    if remotes.is_empty() {
        bail!("`ext_pillar` has no git remotes");
    }
    remotes.retain(|remote| {
        branch.as_ref().is_none_or(|branch| *branch == remote.branch)
            && repo.as_ref().is_none_or(|repo| is_called(remote, repo))
    });
    if remotes.is_empty() {
        bail!("no git remote in `ext_pillar` has that branch and repository");
    }
    let (mut by_url, mut results) = (Map::new(), Map::new());
    for remote in &remotes {
        let result = match remote.fetch(&cx.surroundings()) {
            Ok(true) => true.into(),
            // Another branch of the same repository may have brought the news already.
            Ok(false) => by_url.get(&remote.url).filter(|seen| seen.is_truthy()).into(),
            Err(problem) => {
                tracing::error!("{problem}");
                Value::from(false)
            }
        };
        by_url.insert(&remote.url, &result);
        results.insert(&remote.id, result);
    }
    let has_failed = results.values().any(|result| result.as_bool() == Some(false));
    Ok(Reply::new(results).with_retcode(has_failed.into()))
}

fn split(lists: &[String]) -> Vec<&str> {
    lists.iter().flat_map(|list| list.split(',')).map(str::trim).collect()
}

fn includes_gitfs(backends: &[&str]) -> Result<bool> {
    let is_known = |name: &&&str| matches!(name.trim_start_matches('-'), "roots" | "git" | "gitfs");
    if let Some(unknown) = backends.iter().find(|name| !is_known(name)) {
        bail!("Brine has no file server backend `{unknown}`");
    }
    Ok(if backends.iter().all(|name| name.starts_with('-')) {
        !backends.iter().any(|name| name.starts_with("-git"))
    } else {
        backends.iter().any(|name| name.starts_with("git"))
    })
}

fn is_called(remote: &Remote, name: &str) -> bool {
    remote.name() == Some(name) || remote.url == brine_files::redact(name)
}
