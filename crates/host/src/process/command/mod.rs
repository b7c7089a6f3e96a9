//! Describing a program to run.

mod start;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::start::commands_run;
use super::Surroundings;

/// A program and its arguments, which no shell ever sees. It has no `Debug`, since it may hold secrets.
#[derive(Clone)]
#[must_use]
pub struct Command {
    program: OsString,
    arguments: Vec<OsString>,
    surroundings: Surroundings,
    /// Set, or removed, after everything that is inherited.
    variables: BTreeMap<OsString, Option<OsString>>,
    path_prefix: Option<OsString>,
    group: Option<String>,
    login_shell: Option<PathBuf>,
    cwd: Option<PathBuf>,
    input: Option<Vec<u8>>,
    stdout_file: Option<Arc<File>>,
    merge_stderr: bool,
    timeout: Option<Duration>,
}

impl Command {
    /// With this process's own environment. Inside a call, use `cx.command` instead.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self::within(Surroundings::inherited(), program)
    }

    pub fn within(surroundings: Surroundings, program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            arguments: Vec::new(),
            surroundings,
            variables: BTreeMap::new(),
            path_prefix: None,
            group: None,
            login_shell: None,
            cwd: None,
            input: None,
            stdout_file: None,
            merge_stderr: false,
            timeout: None,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// Adds `flag` if it is wanted.
    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// Adds `flag` and its value, if there is a value.
    pub fn option(self, flag: &str, value: Option<impl AsRef<OsStr>>) -> Self {
        match value {
            Some(value) => self.arg(flag).arg(value),
            None => self,
        }
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        for (name, value) in variables {
            self.variables.insert(name.as_ref().to_owned(), Some(value.as_ref().to_owned()));
        }
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.as_ref().to_owned(), None);
        self
    }

    /// Inherits no variables. Those given with [`Command::env`] stay.
    pub fn env_clear(mut self) -> Self {
        self.surroundings.environment = Arc::default();
        self
    }

    /// Puts folders before the others in `PATH`, wherever that comes from.
    pub fn prepend_path(mut self, folders: impl AsRef<OsStr>) -> Self {
        self.path_prefix = Some(folders.as_ref().to_owned());
        self
    }

    /// The default is the home of the `runas` user, or else this process's folder.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.cwd = Some(folder.as_ref().to_owned());
        self
    }

    pub fn umask(mut self, umask: u32) -> Self {
        self.surroundings.umask = Some(umask);
        self
    }

    /// Runs as this user, with their groups, `HOME`, `USER` and `LOGNAME`. `None` changes nothing.
    pub fn runas<'a>(mut self, user: impl Into<Option<&'a str>>) -> Self {
        if let Some(user) = user.into() {
            self.surroundings.runas = Some(user.to_owned());
        }
        self
    }

    /// Runs with this primary group. `None` changes nothing.
    pub fn group<'a>(mut self, group: impl Into<Option<&'a str>>) -> Self {
        self.group = group.into().map(String::from).or(self.group);
        self
    }

    /// With `runas`, also sets the variables that the user gets by logging in to `shell`, as Salt does.
    pub fn login(mut self, shell: impl AsRef<Path>) -> Self {
        self.login_shell = Some(shell.as_ref().to_owned());
        self
    }

    /// Without this, standard input is `/dev/null`.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// For output that may be too large to hold in memory.
    pub fn stdout_file(mut self, file: File) -> Self {
        self.stdout_file = Some(Arc::new(file));
        self
    }

    /// Collects standard error as part of standard output, in the order written.
    pub fn merge_stderr(mut self) -> Self {
        self.merge_stderr = true;
        self
    }

    /// After this long, the program and everything in its process group are ended.
    pub fn timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.timeout = limit.into();
        self
    }
}
