//! Starting a described program: its environment, its identity and its pipes.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use brine_diagnostic::{Explain, Result, bail};

use super::Command;
use crate::accounts::{self, User};
use crate::process::child::{self, Identity};
use crate::process::supervise::{Pipes, reap_later, supervise};
use crate::process::{Output, ban, login, which};

static COMMANDS_RUN: AtomicU64 = AtomicU64::new(0);

/// Grows whenever a program has ended, so that a cache can tell that the machine may have changed.
pub(crate) fn commands_run() -> u64 {
    COMMANDS_RUN.load(Ordering::Relaxed)
}

impl Command {
    /// Runs the program and waits. Only a failure to start it is an error.
    pub fn run(&self) -> Result<Output> {
        let command = self.prepare()?;
        let output = self.collect(command).explain(|| format!("cannot run `{}`", self.name()));
        COMMANDS_RUN.fetch_add(1, Ordering::Relaxed);
        output
    }

    /// Like [`Command::run`], but any exit status other than zero is an error.
    pub fn succeed(&self) -> Result<Output> {
        self.run()?.checked()
    }

    /// Starts the program in a process group of its own, with no input or output, and gives its id.
    pub fn background(&self) -> Result<u32> {
        let mut command = self.prepare()?;
        command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
        let child = command.spawn().explain(|| format!("cannot run `{}`", self.name()))?;
        let pid = child.id();
        reap_later(child, self.timeout);
        Ok(pid)
    }

    /// The standard library's form, with everything but output and the timeout set, for callers that
    /// talk to the program while it runs.
    pub fn prepare(&self) -> Result<process::Command> {
        ban::enforce(|| format!("run `{}`", self.name()))?;
        let user = self.surroundings.runas.as_deref().map(accounts::require_user).transpose()?;
        let environment = self.environment(user.as_deref());
        let path = if self.program.as_encoded_bytes().contains(&b'/') {
            PathBuf::from(&self.program)
        } else {
            which(&self.program, environment.get(OsStr::new("PATH")).map(OsString::as_os_str))
                .explain(|| format!("cannot run `{}`: no such program is installed", self.name()))?
        };
        let mut command = process::Command::new(path);
        command.arg0(&self.program).args(&self.arguments).env_clear().envs(environment);
        command.stdin(Stdio::null());
        match (&self.cwd, &user) {
            (Some(cwd), _) if !cwd.is_dir() => {
                bail!("cannot run `{}` in {}: there is no such folder", self.name(), cwd.display())
            }
            (Some(cwd), _) => command.current_dir(cwd),
            (None, Some(user)) if user.home.is_dir() => command.current_dir(&user.home),
            (None, Some(_)) => command.current_dir("/"),
            (None, None) => &mut command,
        };
        child::set_up(&mut command, self.surroundings.umask, self.identity(user.as_deref())?);
        tracing::debug!("running `{}`", self.name());
        Ok(command)
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }

    fn environment(&self, user: Option<&User>) -> BTreeMap<OsString, OsString> {
        let mut environment = (*self.surroundings.environment).clone();
        // systemd would take a child's messages for the minion's own.
        environment.remove(OsStr::new("NOTIFY_SOCKET"));
        if let Some(user) = user {
            if let Some(shell) = &self.login_shell {
                environment.extend(login::environment(&self.surroundings.environment, user, shell));
            }
            environment.insert("HOME".into(), user.home.clone().into());
            environment.insert("USER".into(), user.name.clone().into());
            environment.insert("LOGNAME".into(), user.name.clone().into());
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => environment.insert(name.clone(), value.clone()),
                None => environment.remove(name),
            };
        }
        if let Some(mut path) = self.path_prefix.clone() {
            if let Some(rest) = environment.get(OsStr::new("PATH")) {
                path.extend([OsStr::new(":"), rest]);
            }
            environment.insert("PATH".into(), path);
        }
        environment
    }

    fn identity(&self, user: Option<&User>) -> Result<Identity> {
        let group = self.group.as_deref().map(accounts::require_group).transpose()?;
        let own_uid = rustix::process::geteuid();
        // Only root can set groups, and anyone else has no need to become who they are.
        let user = user.filter(|user| own_uid.is_root() || user.uid != own_uid.as_raw());
        Ok(Identity {
            uid: user.map(|user| user.uid),
            gid: group.map(|group| group.gid).or(user.map(|user| user.gid)),
            groups: user.map(|user| {
                let others = accounts::groups_of(user).into_iter().map(|group| group.gid);
                [user.gid].into_iter().chain(others.filter(|gid| *gid != user.gid)).collect()
            }),
        })
    }

    fn collect(&self, mut command: process::Command) -> io::Result<Output> {
        let mut pipes = Pipes::default();
        if let Some(input) = &self.input {
            let (reader, writer) = io::pipe()?;
            command.stdin(reader);
            pipes.input = Some((writer, input));
        }
        let stdout = match &self.stdout_file {
            Some(file) => file.try_clone()?.into(),
            None => pipes.stdout.open()?,
        };
        command.stderr(if self.merge_stderr {
            stdout.try_clone()?
        } else {
            pipes.stderr.open()?
        });
        command.stdout(stdout);
        // Any other program stays in our group, where Ctrl-C reaches it.
        if self.timeout.is_some() {
            command.process_group(0);
        }
        let child = command.spawn()?;
        // The pipes never end while our copies of the child's sides are open.
        drop(command);
        supervise(self.name(), child, pipes, self.timeout)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn sh(script: &str) -> Command {
        Command::new("sh").args(["-c", script])
    }

    #[test]
    fn passes_more_than_a_pipe_holds_both_ways() {
        let input = vec![b'x'; 1 << 20];
        assert_eq!(Command::new("cat").stdin(input.clone()).succeed().unwrap().stdout, input);
    }

    #[test]
    fn unread_input_is_no_error() {
        assert!(Command::new("true").stdin(vec![0; 1 << 20]).run().unwrap().success());
    }

    #[test]
    fn applies_folder_umask_and_variables() {
        let output = sh("pwd; umask; echo $A >&2").cwd("/").umask(0o27).env("A", "b");
        assert_eq!(output.merge_stderr().run().unwrap().text(), "/\n0027\nb");
    }

    #[test]
    fn a_failure_names_the_program_and_shows_its_complaint() {
        let problem = sh("echo broken >&2; exit 3").succeed().unwrap_err();
        assert_eq!(problem.to_string(), "`sh` exited with status 3: broken");
        assert_eq!(sh("kill -9 $$").run().unwrap().code, -9);
    }

    #[test]
    fn a_timeout_ends_the_program() {
        let output = sh("sleep 60").timeout(Duration::from_millis(50)).run().unwrap();
        assert!(output.timed_out && !output.success());
    }
}
