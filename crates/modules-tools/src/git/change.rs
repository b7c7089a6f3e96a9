//! The functions that change a repository without asking another.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::query::Folder;
use super::run::{Account, Git, Keys, Options, flag, option, words};
use crate::arguments::Words;

/// Stages a file.
#[function]
pub fn add(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The file or folder.
    filename: String,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.text(["add", "--verbose", "--", &filename])
}

#[derive(Args)]
pub struct Export {
    /// The archive to write.
    output: PathBuf,
    /// The revision.
    #[arg(default = "HEAD")]
    rev: String,
    /// What goes before each name, by default the name of the repository's folder.
    prefix: Option<String>,
    /// The format, by default the one that the archive's name suggests.
    #[arg(keyword)]
    format: Option<String>,
    /// Options for `git` itself.
    git_opts: Words,
}

/// Exports a revision as an archive.
#[function]
pub fn archive(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] export: Export,
    #[arg(flatten)] account: Account,
) -> Result<bool> {
    let options = Options { git_opts: export.git_opts, ..Options::default() };
    let git = folder.git(cx, &account).with_options(options);
    let prefix = export
        .prefix
        .unwrap_or_else(|| format!("{}/", git.folder.file_name().unwrap_or_default().display()));
    let output = git.in_home(&export.output).display().to_string();
    let format = option("--format", export.format.as_deref());
    git.text(words![["archive", "--prefix", &prefix], format, ["--output", &output, &export.rev]])?;
    Ok(true)
}

/// Runs `git branch`.
#[function]
pub fn branch(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The branch.
    name: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<bool> {
    let git = folder.git(cx, &account).with_options(options);
    git.text(words![["branch"], name.as_deref()]).map(|_| true)
}

/// Checks a revision out.
#[function]
pub fn checkout(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The revision, which `-b` and `-B` make optional.
    rev: Option<String>,
    /// Discards local changes.
    force: bool,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    if rev.is_none() && !options.opts.iter().any(|word| word == "-b" || word == "-B") {
        bail!("`rev` is needed unless `opts` has -b or -B");
    }
    let git = folder.git(cx, &account).with_options(options);
    git.merging_output().text(words![["checkout"], flag("--force", force), rev.as_deref()])
}

/// Commits what is staged.
#[function]
pub fn commit(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The message.
    message: String,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    /// Commits only this file.
    filename: Option<String>,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.text(words![["commit", "-m", &message], option("--", filename.as_deref())])
}

/// Discards the changes that are not staged.
#[function]
pub fn discard_local_changes(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The file or folder.
    #[arg(default = ".")]
    path: String,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = folder.git(cx, &account);
    git.merging_output().text(["checkout", "--", &path])
}

#[derive(Args)]
pub struct Layout {
    /// A folder whose files are copied into the new repository.
    template: Option<String>,
    /// Where to keep the repository's data, in place of `.git`.
    separate_git_dir: Option<String>,
    /// Who else may use it: `group`, `all`, or a mode such as `0660`.
    shared: Option<Value>,
}

impl Layout {
    pub fn create(&self, git: &Git, bare: bool) -> Result<String> {
        let shared = self.shared.as_ref().map(|shared| match shared {
            // YAML has dropped the leading zero of a mode.
            Value::Int(mode) => format!("--shared=0{mode}"),
            other => format!("--shared={}", other.to_text().to_lowercase()),
        });
        git.outside().text(words![
            ["init"],
            flag("--bare", bare),
            option("--template", self.template.as_deref()),
            option("--separate-git-dir", self.separate_git_dir.as_deref()),
            shared.as_deref(),
            [git.path()?],
        ])
    }
}

/// Makes an empty repository.
#[function]
pub fn init(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// Makes one without a working tree.
    bare: bool,
    #[arg(flatten)] layout: Layout,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    layout.create(&folder.git(cx, &account).with_options(options), bare)
}

/// Merges a revision into the current branch.
#[function]
pub fn merge(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The revision, by default the upstream branch.
    rev: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.with_keys(&keys).text(words![["merge"], rev.as_deref()])
}

/// Rebases the current branch.
#[function]
pub fn rebase(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The new base.
    #[arg(default = "master")]
    rev: String,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    if options.opts.iter().any(|word| word == "-i" || word == "--interactive") {
        bail!("a rebase cannot be interactive here");
    }
    let git = folder.git(cx, &account).with_options(options);
    git.text(words![["rebase"], rev.split_whitespace()])
}

/// Runs `git reset`.
#[function]
pub fn reset(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] keys: Keys,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.with_keys(&keys).text(["reset"])
}

/// Removes a file, and stages that.
#[function]
pub fn rm(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The file or folder.
    filename: String,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.text(["rm", "--", &filename])
}

/// Runs `git stash`.
#[function]
pub fn stash(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// What to do: `save`, `pop`, `list` and so on.
    #[arg(default = "save")]
    action: String,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.text(["stash", &action])
}

/// Reads or sets a symbolic reference.
#[function]
pub fn symbolic_ref(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The reference, such as `HEAD`.
    r#ref: String,
    /// What it should point to.
    value: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = folder.git(cx, &account).with_options(options);
    git.text(words![["symbolic-ref", &r#ref], value.as_deref()])
}

/// Makes a tag or, with `-d` in `opts`, deletes one.
#[function]
pub fn tag(
    cx: &Context,
    #[arg(flatten)] folder: Folder,
    /// The tag.
    name: String,
    /// The revision to tag.
    #[arg(default = "HEAD")]
    r#ref: String,
    /// Makes an annotated tag with this message.
    message: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let deletes = options.opts.iter().any(|word| word == "-d" || word == "--delete");
    let git = folder.git(cx, &account).with_options(options);
    let message = option("-m", message.as_deref());
    git.merging_output().text(words![["tag"], message, [&*name], flag(&r#ref, !deletes)])
}
