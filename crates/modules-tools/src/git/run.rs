//! Running `git` in a folder, as a user, with their credentials.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_formats::shell::quote;
use brine_function::prelude::*;
use brine_host::accounts::{current_user, require_user, user_by_name};
use brine_host::fs::{Owner, Temporary, expanduser};
use brine_host::process::{Command, Output};

use crate::arguments::{Words, given};
use crate::report::checked;

/// Answers Git's request for a login from the environment, which other users cannot read.
const CREDENTIAL_HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; f"#;

#[derive(Args, Clone, Default)]
pub struct Account {
    /// The user who runs Git.
    user: Option<String>,
    /// Has no effect: only Windows needs the user's password.
    #[arg(name = "password")]
    _password: Option<String>,
    /// Has no effect, since Git's exit status is never logged.
    #[arg(keyword, name = "ignore_retcode")]
    _ignore_retcode: bool,
    /// The encoding of Git's output.
    #[arg(keyword, name = "output_encoding")]
    _output_encoding: Option<Encoding>,
}

choice! { enum Encoding { Utf8 = "utf-8" | "utf8" } }

#[derive(Args, Clone, Default)]
pub struct Options {
    /// Further options for the subcommand.
    pub opts: Words,
    /// Options for `git` itself, which go before the subcommand.
    pub git_opts: Words,
}

#[derive(Args, Clone, Default)]
pub struct Keys {
    /// Private SSH keys to try in turn: paths, or `salt://` files.
    identity: OneOrMany<String>,
    /// The environment of `salt://` keys.
    #[arg(keyword)]
    saltenv: Option<Str>,
}

#[derive(Args, Clone, Default)]
pub struct Login {
    /// The user name for an `https` repository.
    https_user: Option<String>,
    /// The password or token that goes with it.
    https_pass: Option<String>,
}

impl Login {
    /// Whether `stored` is `url`, alone or with this login written into it, as Salt leaves it.
    pub fn is_same_address(&self, stored: &str, url: &str) -> bool {
        let with_login = given(&self.https_user).map(|user| {
            let password = self.https_pass.as_ref().map(|pass| format!(":{pass}"));
            url.replacen("://", &format!("://{user}{}@", password.unwrap_or_default()), 1)
        });
        stored == url || with_login.as_deref() == Some(stored)
    }
}

#[derive(Clone)]
pub struct Git {
    cx: Context,
    pub folder: PathBuf,
    user: Option<String>,
    identities: Vec<String>,
    /// `https://host`, and the login that only it may be given.
    login: Option<(String, Login)>,
    options: Options,
    merges_output: bool,
}

impl Git {
    /// A relative folder is in the user's home.
    pub fn new(cx: &Context, folder: impl AsRef<Path>, account: &Account) -> Self {
        let mut git = Self {
            cx: cx.clone(),
            folder: PathBuf::new(),
            user: given(&account.user).map(String::from),
            identities: Vec::new(),
            login: None,
            options: Options::default(),
            merges_output: false,
        };
        git.folder = git.in_home(folder.as_ref());
        git
    }

    pub fn in_home(&self, path: &Path) -> PathBuf {
        let user = self.user.as_deref().map_or_else(current_user, user_by_name);
        user.map_or_else(|| "/".into(), |user| user.home.clone()).join(path)
    }

    /// For commands that need no repository, or come before there is one.
    pub fn outside(&self) -> Self {
        Self { folder: "/".into(), ..self.clone() }
    }

    /// The options go to every command that is run through the result.
    pub fn with_options(self, mut options: Options) -> Self {
        options.opts.0.pop_if(|last| last == "--");
        Self { options, ..self }
    }

    pub fn with_keys(self, keys: &Keys) -> Self {
        let cx = match &keys.saltenv {
            Some(saltenv) => self.cx.scoped(|scope| scope.saltenv = Some(saltenv.clone())),
            None => self.cx,
        };
        let identities = keys.identity.iter().filter(|key| !key.is_empty()).cloned().collect();
        Self { cx, identities, ..self }
    }

    pub fn with_login(self, login: &Login, url: &str) -> Result<Self> {
        if given(&login.https_user).is_none() && given(&login.https_pass).is_none() {
            return Ok(self);
        }
        let Some(rest) = url.strip_prefix("https://") else {
            bail!("`https_user` and `https_pass` need an https:// address");
        };
        let host = rest.split('/').next().unwrap_or(rest);
        Ok(Self { login: Some((format!("https://{host}"), login.clone())), ..self })
    }

    /// For commands that report on standard error.
    pub fn merging_output(self) -> Self {
        Self { merges_output: true, ..self }
    }

    /// The output of a command that must succeed. The first word is the subcommand.
    pub fn text<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<String> {
        Ok(checked(self.run(words)?)?.text())
    }

    /// The output of a command whose failure means "there is none".
    pub fn ask<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<Option<String>> {
        let output = self.run(words)?;
        Ok(output.success().then(|| output.text()))
    }

    pub fn run<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<Output> {
        let command = self.command(words.into_iter().collect());
        let mut last = None;
        for identity in &self.identities {
            let attempt = self.run_with_key(command.clone(), identity);
            if attempt.as_ref().is_ok_and(Output::success) {
                return attempt;
            }
            // Git's own complaint says more than that a later key is missing.
            if attempt.is_ok() || !matches!(last, Some(Ok(_))) {
                last = Some(attempt);
            }
        }
        last.unwrap_or_else(|| command.run())
    }

    fn command(&self, words: Vec<&str>) -> Command {
        let mut command = (self.cx.command("git").cwd(&self.folder))
            .runas(self.user.as_deref())
            .env("GIT_TERMINAL_PROMPT", "0")
            .args(self.options.git_opts.iter());
        if let Some((site, login)) = &self.login {
            // The empty value drops the user's own helpers, which would store the password.
            let setting = format!("credential.{site}.helper=");
            command = command
                .args(["-c", &setting, "-c", &format!("{setting}{CREDENTIAL_HELPER}")])
                .env("BRINE_GIT_USER", login.https_user.as_deref().unwrap_or_default())
                .env("BRINE_GIT_PASSWORD", login.https_pass.as_deref().unwrap_or_default());
        }
        let has_action = matches!(words.first(), Some(&("stash" | "submodule" | "worktree")));
        let (subcommand, rest) = words.split_at(words.len().min(1 + usize::from(has_action)));
        let command = command.args(subcommand).args(self.options.opts.iter()).args(rest);
        if self.merges_output { command.merge_stderr() } else { command }
    }

    fn run_with_key(&self, command: Command, identity: &str) -> Result<Output> {
        let copy = identity.starts_with("salt://").then(|| self.copy_key(identity)).transpose()?;
        let key = copy.as_ref().map_or_else(|| expanduser(identity), |copy| copy.path().to_owned());
        if !key.is_absolute() || !key.is_file() {
            bail!("the identity `{identity}` is not the absolute path of a file");
        }
        let ssh = format!(
            "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new -i {}",
            quote(&key.to_string_lossy())
        );
        command.env("GIT_SSH_COMMAND", ssh).run()
    }

    /// SSH refuses a key that others can read.
    fn copy_key(&self, identity: &str) -> Result<Temporary> {
        let key = Request::without_hash(&Source::parse(identity)?).read(&self.cx)?;
        let mut copy = Temporary::private(&std::env::temp_dir(), ".key")?;
        copy.file().write_all(&key)?;
        if let Some(user) = self.user.as_deref().or(self.cx.scope().runas.as_deref()) {
            let user = require_user(user)?;
            Owner::new(user.uid, user.gid).apply(copy.path())?;
        }
        Ok(copy)
    }

    pub fn path(&self) -> Result<&str> {
        self.folder.to_str().ok_or_else(|| error!("{} is not UTF-8", self.folder.display()))
    }

    pub fn has_checkout(&self) -> bool {
        self.folder.join(".git").exists()
    }

    /// The full id of the commit that a revision names, if the repository has it.
    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        self.ask(["rev-parse", "--quiet", "--verify", &format!("{revision}^{{commit}}")])
    }

    /// `None` when `HEAD` is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let name = self.ask(["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/").map(String::from)))
    }

    /// The names below a prefix such as `refs/tags/`.
    pub fn names(&self, prefix: &str) -> Result<BTreeSet<String>> {
        let listing = self.text(["for-each-ref", "--format=%(refname)", prefix])?;
        Ok(listing.lines().filter_map(|line| line.strip_prefix(prefix)).map(String::from).collect())
    }

    pub fn remote_url(&self, remote: &str) -> Result<Option<String>> {
        self.ask(["config", "--get", &format!("remote.{remote}.url")])
    }

    pub fn set_remote_url(&self, remote: &str, url: &str) -> Result<()> {
        let action = if self.remote_url(remote)?.is_some() { "set-url" } else { "add" };
        self.text(["remote", action, "--", remote, url]).map(drop)
    }

    pub fn clone_from(&self, url: &str, options: &[&str]) -> Result<()> {
        let options = options.iter().copied();
        let words = ["clone"].into_iter().chain(options).chain(["--", url, self.path()?]);
        self.outside().text(words).explain(|| "cannot clone".to_owned()).map(drop)
    }

    pub fn update_submodules(&self) -> Result<()> {
        self.text(["submodule", "update", "--init", "--recursive"])
            .explain(|| "cannot update the submodules".to_owned())
            .map(drop)
    }
}

/// A word of a command, if it is wanted.
pub fn flag(word: &str, wanted: bool) -> Option<&str> {
    wanted.then_some(word)
}

/// An option and its value, if there is a value.
pub fn option<'a>(word: &'a str, value: Option<&'a str>) -> impl Iterator<Item = &'a str> {
    value.into_iter().flat_map(move |value| [word, value])
}

/// Chains arrays, options and iterators into the words of one command.
macro_rules! words {
    ($($part:expr),+ $(,)?) => { ::std::iter::empty::<&str>()$(.chain($part))+ };
}
pub(super) use words;
