//! The functions that know of other repositories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::makedirs;

use super::query::Folder;
use super::run::{Account, Git, Keys, Login, Options, flag, words};
use crate::arguments::Commas;
use crate::report::{old_and_new, without_logins};

#[derive(Args)]
pub struct Access {
    #[arg(flatten)]
    pub account: Account,
    #[arg(flatten)]
    pub keys: Keys,
    #[arg(flatten)]
    pub login: Login,
}

impl Access {
    pub fn git(&self, cx: &Context, folder: &Path, url: &str) -> Result<Git> {
        Git::new(cx, folder, &self.account).with_keys(&self.keys).with_login(&self.login, url)
    }
}

/// Clones a repository.
#[function]
pub fn clone(
    cx: &Context,
    /// Where the clone goes.
    cwd: PathBuf,
    /// The repository to clone.
    url: String,
    /// Puts the clone in a folder of this name inside `cwd`.
    name: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] access: Access,
) -> Result<bool> {
    let mut git = access.git(cx, &cwd, &url)?.with_options(options);
    if let Some(name) = name {
        makedirs(&git.folder)?;
        git.folder.push(name);
    }
    git.clone_from(&url, &[]).map(|()| true)
}

#[derive(Args)]
pub struct Fetch {
    /// The remote.
    remote: Option<String>,
    /// Also updates branches that were rewritten.
    force: bool,
    /// What to fetch.
    refspecs: Commas,
}

/// Fetches, and reports the new and updated branches and tags.
#[function]
pub fn fetch(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] wanted: Fetch,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] keys: Keys,
) -> Result<Map> {
    let git = folder.git(cx, &account).with_options(options).with_keys(&keys).merging_output();
    let report = git.text(words![
        ["fetch"],
        flag("--force", wanted.force),
        wanted.remote.as_deref(),
        wanted.refspecs.iter().map(String::as_str),
    ])?;
    Ok(fetched(&report))
}

fn fetched(report: &str) -> Map {
    let mut lists = BTreeMap::<&str, Vec<&str>>::new();
    let mut changes = Map::new();
    for (update, _) in report.lines().filter_map(|line| line.split_once(" -> ")) {
        let Some((what, name)) = update.trim().rsplit_once(' ') else { continue };
        let list = match what.trim_start_matches(['*', 't', ' ']).trim_end() {
            "[new branch]" => "new branches",
            "[new tag]" => "new tags",
            "[tag update]" => "updated tags",
            range => {
                if let Some((old, new)) = range.split_once("..").filter(|_| !range.contains('+')) {
                    changes.child("updated branches").insert(name, old_and_new(old, new));
                }
                continue;
            }
        };
        lists.entry(list).or_default().push(name);
    }
    changes.extend(lists);
    changes
}

/// Runs `git ls-remote`, and gives each reference's id.
#[function]
pub fn ls_remote(
    cx: &Context,
    /// A repository that has `remote`, unless that is an address.
    #[arg(default = "/")]
    cwd: PathBuf,
    /// A remote's name or address.
    #[arg(default = "origin")]
    remote: String,
    /// Only the references that match.
    r#ref: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] access: Access,
) -> Result<Value> {
    let git = access.git(cx, &cwd, &remote)?.with_options(options);
    Ok(references(&git.text(words![["ls-remote", "--", &remote], r#ref.as_deref()])?).into())
}

/// Gives the id of each reference of the repository at an address.
#[function]
pub fn remote_refs(
    cx: &Context,
    /// The repository.
    url: String,
    /// Only branches.
    heads: bool,
    /// Only tags.
    tags: bool,
    #[arg(flatten)] access: Access,
    /// Only the references that match.
    #[arg(keyword)]
    filter: Option<String>,
) -> Result<Value> {
    let listing = access.git(cx, Path::new("/"), &url)?.text(words![
        ["ls-remote"],
        flag("--heads", heads),
        flag("--tags", tags),
        ["--", &url],
        filter.as_deref(),
    ])?;
    Ok(references(&listing).into())
}

/// Reads the output of `git ls-remote`.
pub fn references(listing: &str) -> BTreeMap<String, String> {
    let pairs = listing.lines().filter_map(|line| line.split_once('\t'));
    pairs.map(|(id, name)| (name.to_owned(), id.to_owned())).collect()
}

/// Runs `git pull`.
#[function]
pub fn pull(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.with_keys(&keys).text(["pull"])
}

/// Runs `git push`.
#[function]
pub fn push(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The remote.
    remote: Option<String>,
    /// What to push.
    r#ref: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.with_keys(&keys).text(words![["push"], remote.as_deref(), r#ref.as_deref()])
}

/// Runs `git submodule`.
#[function]
pub fn submodule(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// What to do: `update`, `add`, `sync` and so on.
    command: String,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.with_keys(&keys).text(["submodule", &command])
}

/// Gives each remote's `fetch` and `push` addresses.
#[function]
pub fn remotes(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] account: Account,
    /// Hides logins in the addresses.
    #[arg(default = true)]
    redact_auth: bool,
) -> Result<Map> {
    let git = folder.git(cx, &account);
    addresses(&git, redact_auth)
}

/// Gives a remote's `fetch` and `push` addresses.
#[function]
pub fn remote_get(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The remote.
    #[arg(default = "origin")]
    remote: String,
    #[arg(flatten)] account: Account,
    /// Hides logins in the addresses.
    #[arg(default = true)]
    redact_auth: bool,
) -> Result<Value> {
    let git = folder.git(cx, &account);
    addresses(&git, redact_auth)?
        .remove(&remote)
        .ok_or_else(|| error!("there is no remote `{remote}`"))
}

/// Adds or replaces a remote, and gives its addresses.
#[function(unsupported = "https_user https_pass push_https_user push_https_pass")]
pub fn remote_set(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The address.
    url: String,
    /// The remote.
    #[arg(default = "origin")]
    remote: String,
    #[arg(flatten)] account: Account,
    /// Another address for pushing.
    #[arg(keyword)]
    push_url: Option<String>,
) -> Result<Value> {
    let git = folder.git(cx, &account);
    if git.remote_url(&remote)?.is_some() {
        git.text(["remote", "remove", "--", &remote])?;
    }
    git.set_remote_url(&remote, &url)?;
    if let Some(push_url) = &push_url {
        git.text(["remote", "set-url", "--push", "--", &remote, push_url])?;
    }
    Ok(addresses(&git, true)?.remove(&remote).into())
}

fn addresses(git: &Git, hide_logins: bool) -> Result<Map> {
    let mut remotes = Map::new();
    for line in git.text(["remote", "--verbose"])?.lines() {
        let Some((name, rest)) = line.split_once('\t') else { continue };
        let Some((url, purpose)) = rest.rsplit_once(" (") else { continue };
        let url = if hide_logins { without_logins(url) } else { url.to_owned() };
        remotes.child(name).insert(purpose.split(')').next(), url);
    }
    Ok(remotes)
}
