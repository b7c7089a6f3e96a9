//! Running a package manager: unattended, patient with its lock, and out of reach of the minion's unit.

use std::ffi::{OsStr, OsString};
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_function::prelude::*;
use brine_host::process::Output;

use crate::machine::setting;
use crate::options::Options;

/// How long another process may keep the package manager's lock.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(30 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[must_use]
pub struct Tool<'a> {
    cx: &'a Context,
    program: String,
    arguments: Vec<OsString>,
    variables: Vec<(String, String)>,
    input: Option<Vec<u8>>,
    timeout: Option<Duration>,
    /// Exit statuses beside zero that are no failure.
    accepted: &'static [i32],
    /// What the program says when another holds its lock.
    busy: &'static [&'static str],
}

impl<'a> Tool<'a> {
    pub fn new(cx: &'a Context, program: &str) -> Self {
        let (arguments, variables, input, timeout, accepted, busy) = Default::default();
        Self { cx, program: program.into(), arguments, variables, input, timeout, accepted, busy }
    }

    /// Runs a query, and gives its output.
    pub fn read(&self) -> Result<String> {
        Ok(self.check(self.output()?)?.text())
    }

    pub fn lines(&self) -> Result<Vec<String>> {
        Ok(self.read()?.lines().map(String::from).collect())
    }

    /// Runs the program and leaves its exit status to the caller.
    pub fn output(&self) -> Result<Output> {
        self.run(&[])
    }

    /// Runs a program that changes the machine.
    pub fn change(&self) -> Result<()> {
        let result = self.read();
        self.cx.machine_changed();
        result.map(drop)
    }

    /// Like [`Tool::change`], in a scope of its own under systemd: a package may restart the minion's unit,
    /// which would otherwise end the package manager half-way.
    pub fn transact(&self) -> Result<()> {
        const SCOPE: &[&str] =
            &["systemd-run", "--scope", "--quiet", "--description=Brine packages"];
        if !self.wants_scope() {
            return self.change();
        }
        let output = self.run(SCOPE);
        self.cx.machine_changed();
        let output = output?;
        let refusals =
            ["Failed to connect to", "Failed to start transient scope", "Failed to create bus"];
        if !output.success()
            && refusals.iter().any(|refusal| output.error_text().starts_with(refusal))
        {
            tracing::warn!("systemd gives no scope, so `{}` runs without one", self.program);
            return self.change();
        }
        self.check(output).map(drop)
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.args(wanted.then_some(flag))
    }

    /// Adds `flag=value` for each value.
    pub fn each(self, flag: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.args(values.into_iter().map(|value| format!("{flag}={}", value.as_ref())))
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl ToString, impl ToString)>,
    ) -> Self {
        self.variables.extend(
            variables.into_iter().map(|(name, value)| (name.to_string(), value.to_string())),
        );
        self
    }

    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub fn accepting(self, accepted: &'static [i32]) -> Self {
        Self { accepted, ..self }
    }

    pub fn waiting_while(self, busy: &'static [&'static str]) -> Self {
        Self { busy, ..self }
    }

    /// Applies the call's `env` and `timeout`, over the variables of the `system-environment` setting.
    pub fn with(self, options: &Options) -> Self {
        let configured = ["_", "pkg:_"]
            .map(|place| setting(self.cx, &format!("system-environment:modules:{place}")));
        let configured = configured.iter().filter_map(Value::as_map).flatten();
        Self { timeout: options.timeout, ..self }
            .envs(configured.chain(options.env.iter().flatten()))
    }

    fn run(&self, launcher: &[&str]) -> Result<Output> {
        let mut words = launcher.iter().copied().chain([&*self.program]);
        let mut command = self.cx.command(words.next().unwrap_or_default()).args(words);
        command = command.args(&self.arguments).envs(self.variables.clone()).timeout(self.timeout);
        if let Some(input) = &self.input {
            command = command.stdin(input.clone());
        }
        let (start, mut pause) = (Instant::now(), Duration::from_millis(200));
        let mut has_warned = false;
        loop {
            let output = Output { program: self.program.clone(), ..command.run()? };
            if !self.is_locked_out(&output)
                || start.elapsed() >= self.timeout.unwrap_or(LOCK_PATIENCE)
            {
                return Ok(output);
            }
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("`{}` waits for another process to release its lock", self.program);
            }
            sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn is_locked_out(&self, output: &Output) -> bool {
        !output.success() && self.busy.iter().any(|phrase| output.error_text().contains(phrase))
    }

    fn check(&self, output: Output) -> Result<Output> {
        if self.accepted.contains(&output.code) && !output.timed_out {
            Ok(output)
        } else {
            output.checked()
        }
    }

    fn wants_scope(&self) -> bool {
        brine_host::runs_systemd()
            && self.cx.which("systemd-run").is_some()
            && setting(self.cx, "systemd.scope") != Value::Bool(false)
    }
}
