//! Running a user's command, and judging how it went.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use brine_formats::glob;
use brine_formats::text::{Errors, decode_as};
use brine_function::prelude::*;
use brine_function::services::Template;
use brine_host::accounts;
use brine_host::process::{Command, Output, is_executable};

use crate::options::{CommandLine, Options};

const LOCALE_VARIABLES: [&str; 13] = [
    "LANGUAGE",
    "LC_ADDRESS",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_IDENTIFICATION",
    "LC_MEASUREMENT",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NAME",
    "LC_NUMERIC",
    "LC_PAPER",
    "LC_TELEPHONE",
    "LC_TIME",
];

#[derive(Default)]
pub struct Finished {
    pub pid: u32,
    /// `None` for a command in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    /// A script was not found.
    pub cache_error: bool,
    ignore_retcode: bool,
}

/// Renders the command if asked, runs it and waits.
pub fn execute(cx: &Context, mut line: CommandLine, mut options: Options) -> Result<Finished> {
    if let Some(engine) = options.engine().map(String::from) {
        let cx = options.source_context(cx);
        let render = |text: &mut String| {
            let template = Template { secret: true, ..Template::new("command", text.as_bytes()) };
            cx.renderer().render_text(&cx, &engine, &template).map(|rendered| *text = rendered)
        };
        match &mut line {
            CommandLine::Text(text) => render(text)?,
            CommandLine::Words(words) => words.iter_mut().try_for_each(render)?,
        }
        options.cwd.iter_mut().try_for_each(render)?;
    }
    execute_as_written(cx, &line, &options)
}

pub fn execute_as_written(cx: &Context, line: &CommandLine, options: &Options) -> Result<Finished> {
    if options.caller.is_job {
        check_permitted(cx, line)?;
    }
    check_restart(cx, line)?;
    let through_shell = options.python_shell.unwrap_or_else(|| {
        options.caller.is_job || matches!(cx.config().setting("cmd_safe"), Ok(Some(false)))
    });
    let shell = shell(cx, options)?;
    let (program, arguments) = match line {
        CommandLine::Text(text) if through_shell => {
            (shell.clone(), vec!["-c".into(), text.clone()])
        }
        CommandLine::Words(words) if through_shell => {
            (shell.clone(), [&["-c".into()], &words[..]].concat())
        }
        _ => {
            let mut words = line.words()?.into_iter();
            (words.next().explain(|| "the command is empty")?.into(), words.collect())
        }
    };
    let command = Command::within(cx.surroundings(), program).args(arguments).login(shell);
    let command = configure(cx, command, options)?;
    if options.bg {
        return Ok(Finished { pid: command.background()?, ..Finished::default() });
    }
    let output = command.run();
    cx.machine_changed();
    let mut finished = judge(&output?, options)?;
    if finished.timed_out {
        let shown = if through_shell { line.joined() } else { Value::from(line.words()?).repr() };
        let seconds = options.timeout.unwrap_or_default().as_secs_f64();
        // Users' scripts look for these words.
        finished.stdout = format!("{shown} : Timed out after {seconds} seconds");
    }
    if options.hide_output {
        finished.stdout.clear();
        finished.stderr.clear();
    }
    log(line, &finished, options);
    Ok(finished)
}

pub fn shell(cx: &Context, options: &Options) -> Result<PathBuf> {
    let given = options.shell.clone().filter(|shell| !shell.as_os_str().is_empty());
    let shell = given.or_else(|| variable(cx, "SHELL")).unwrap_or_else(|| "/bin/sh".into());
    if !is_executable(&shell) {
        bail!("the shell {} is not an executable file", shell.display());
    }
    Ok(shell)
}

/// The folder that the user asked for, checked.
pub fn chosen_folder(options: &Options) -> Result<Option<&Path>> {
    match options.cwd.as_deref().filter(|cwd| !cwd.is_empty()).map(Path::new) {
        Some(cwd) if !cwd.is_absolute() => {
            bail!("`cwd` is not an absolute path: {}", cwd.display())
        }
        Some(cwd) if !cwd.is_dir() => bail!("`cwd` is not a folder: {}", cwd.display()),
        cwd => Ok(cwd),
    }
}

fn variable(cx: &Context, name: &str) -> Option<PathBuf> {
    let environment = cx.surroundings().environment;
    environment.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn configure(cx: &Context, mut command: Command, options: &Options) -> Result<Command> {
    let user = options.user(cx);
    if let Some(cwd) = chosen_folder(options)? {
        command = command.cwd(cwd);
    } else if user.is_none() {
        let home = variable(cx, "HOME").or_else(|| Some(accounts::current_user()?.home.clone()));
        command = command.cwd(home.filter(|home| home.is_dir()).unwrap_or_else(|| "/".into()));
    }
    if options.clean_env {
        command = command.env_clear();
    }
    if options.reset_system_locale {
        command = command.envs(LOCALE_VARIABLES.map(|name| (name, "C")));
    }
    for (name, value) in &options.env.0 {
        // As in Salt, `runas` has the last word on these two.
        if user.is_none() || !matches!(name.as_str(), "HOME" | "USER") {
            command = command.env(name, value);
        }
    }
    if let Some(folders) = options.prepend_path.as_ref().filter(|folders| !folders.is_empty()) {
        command = command.prepend_path(folders);
    }
    if let Some(umask) = options.umask {
        command = command.umask(umask.0);
    }
    command = match &options.stdin {
        None => command,
        Some(Value::Bytes(bytes)) => command.stdin(bytes.to_vec()),
        Some(text) if options.stdin_raw_newlines => command.stdin(text.to_text().into_owned()),
        Some(text) => command.stdin(text.to_text().replace("\\n", "\n")),
    };
    if options.redirect_stderr == Some(true) {
        command = command.merge_stderr();
    }
    let group = options.group.as_deref().filter(|group| !group.is_empty());
    Ok(command.runas(user).group(group).timeout(options.timeout.filter(|limit| !limit.is_zero())))
}

/// Applies the `cmd_blacklist_glob` and `cmd_whitelist_glob` settings.
fn check_permitted(cx: &Context, line: &CommandLine) -> Result<()> {
    let line = line.joined();
    let globs = |setting: &str| -> Result<Vec<String>> {
        let globs = cx.call("config.get", &Arguments::new().arg(setting).arg(List::new()))?;
        Ok(globs.parse::<OneOrMany<String>>().explain(|| format!("the setting `{setting}`"))?.0)
    };
    let matches = |pattern: &String| glob::matches(pattern, &line);
    if globs("cmd_blacklist_glob")?.iter().any(matches) {
        bail!("the setting `cmd_blacklist_glob` forbids this command");
    }
    let allowed = globs("cmd_whitelist_glob")?;
    if !allowed.is_empty() && !allowed.iter().any(matches) {
        bail!("the setting `cmd_whitelist_glob` does not allow this command");
    }
    Ok(())
}

/// Only a line that does nothing else is judged: a longer one may mend the configuration first.
fn check_restart(cx: &Context, line: &CommandLine) -> Result<()> {
    let text = line.joined();
    let words = || text.split_whitespace();
    let is_restart = |word: &str| word.ends_with("restart") || word == "force-reload";
    if !words().any(is_restart)
        || text.trim_end_matches(['&', '\n', ' ']).contains([';', '&', '|', '\n'])
    {
        return Ok(());
    }
    words().try_for_each(|word| cx.check_before_restart(word))
}

fn judge(output: &Output, options: &Options) -> Result<Finished> {
    let started =
        Finished { pid: output.pid, ignore_retcode: options.ignore_retcode, ..Finished::default() };
    if output.timed_out {
        return Ok(Finished { retcode: Some(1), timed_out: true, ..started });
    }
    let text = |bytes: &[u8]| -> Result<String> {
        let text = match &options.output_encoding {
            Some(encoding) => decode_as(bytes, encoding, Errors::Replace)?,
            None => String::from_utf8_lossy(bytes).into_owned(),
        };
        Ok(if options.rstrip { text.trim_end().to_owned() } else { text })
    };
    let (stdout, stderr) = (text(&output.stdout)?, text(&output.stderr)?);
    let accepted = options.success_retcodes.0.contains(&output.code)
        || options.success_stdout.0.iter().any(|sign| stdout.contains(sign))
        || options.success_stderr.0.iter().any(|sign| stderr.contains(sign));
    Ok(Finished {
        retcode: Some(if accepted { 0 } else { output.code }),
        stdout,
        stderr,
        ..started
    })
}

/// A command's arguments and output may hold secrets: the first are never logged, the second only on request.
fn log(line: &CommandLine, finished: &Finished, options: &Options) {
    let level = options.output_loglevel.as_deref().map(str::to_lowercase);
    let level = level.as_deref().or(options.use_vt.then_some("info"));
    if level == Some("quiet") {
        return;
    }
    let line = line.joined();
    let program =
        line.split_whitespace().next().filter(|word| !word.contains('=')).unwrap_or("...");
    if finished.job_retcode() != 0 {
        tracing::error!("the command `{program}` exited with status {}", finished.job_retcode());
    }
    for text in [&finished.stdout, &finished.stderr].into_iter().filter(|text| !text.is_empty()) {
        match level {
            None => {}
            Some("critical" | "error") => tracing::error!("`{program}` wrote: {text}"),
            Some("warning" | "warn") => tracing::warn!("`{program}` wrote: {text}"),
            Some("debug" | "profile") => tracing::debug!("`{program}` wrote: {text}"),
            Some("trace" | "garbage" | "all") => tracing::trace!("`{program}` wrote: {text}"),
            Some(_) => tracing::info!("`{program}` wrote: {text}"),
        }
    }
}

impl Finished {
    pub fn script_not_found() -> Self {
        Self { retcode: Some(1), cache_error: true, ..Self::default() }
    }

    pub fn succeeded(&self) -> bool {
        self.retcode.unwrap_or(0) == 0
    }

    pub fn job_retcode(&self) -> i32 {
        self.retcode.filter(|_| !self.ignore_retcode).unwrap_or(0)
    }

    pub fn reply(&self, value: impl Into<Value>) -> Reply {
        Reply::new(value).with_retcode(self.job_retcode())
    }

    pub fn report(&self) -> Map {
        let mut report = map! {
            "pid" => self.pid,
            "retcode" => self.retcode,
            "stdout" => &self.stdout,
            "stderr" => &self.stderr,
        };
        if self.cache_error {
            report.insert("cache_error", true);
        }
        report
    }
}
