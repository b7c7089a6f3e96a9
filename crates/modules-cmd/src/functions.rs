//! The functions that run one command. They differ in what they give back.

use brine_function::prelude::*;

use crate::execute::execute;
use crate::options::{CommandLine, Options};

/// Runs a command and gives its output.
#[function(lenient)]
pub fn run(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] mut options: Options,
    /// Makes an exit status other than zero an error.
    #[arg(keyword)]
    raise_err: bool,
) -> Result<Reply> {
    options.redirect_stderr.get_or_insert(true);
    let finished = execute(cx, cmd, options)?;
    if raise_err && finished.job_retcode() != 0 {
        bail!("the command exited with status {}: {}", finished.job_retcode(), finished.stdout);
    }
    Ok(finished.reply(&finished.stdout))
}

/// Runs a command through a shell, even from a template, and gives its output.
#[function(lenient)]
pub fn shell(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] mut options: Options,
    /// Makes an exit status other than zero an error.
    #[arg(keyword)]
    raise_err: bool,
) -> Result<Reply> {
    options.python_shell.get_or_insert(true);
    run(cx, cmd, options, raise_err)
}

/// Runs a command and gives its process id, exit status, standard output and standard error.
#[function(lenient)]
pub fn run_all(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] options: Options,
) -> Result<Reply> {
    execute(cx, cmd, options).map(|finished| finished.reply(finished.report()))
}

/// Runs a command and gives only its standard output.
#[function(lenient)]
pub fn run_stdout(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] options: Options,
) -> Result<Reply> {
    execute(cx, cmd, options).map(|finished| finished.reply(&finished.stdout))
}

/// Runs a command and gives only its standard error.
#[function(lenient)]
pub fn run_stderr(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] options: Options,
) -> Result<Reply> {
    execute(cx, cmd, options).map(|finished| finished.reply(&finished.stderr))
}

/// Runs a command and gives its exit status.
#[function(lenient)]
pub fn retcode(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] mut options: Options,
    /// Has no effect: the conditions of a state run outside its `root`, as in Salt.
    #[arg(keyword, name = "root")]
    _root: Option<Value>,
) -> Result<Reply> {
    options.redirect_stderr = Some(true);
    execute(cx, cmd, options).map(|finished| finished.reply(finished.retcode))
}

/// Starts a command in the background and gives its process id.
#[function(lenient)]
pub fn run_bg(
    cx: &Context,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] mut options: Options,
) -> Result<Map> {
    if options.stdin.is_some() {
        bail!("a command in the background takes no `stdin`; give `runas` by name");
    }
    options.bg = true;
    Ok(map! { "pid" => execute(cx, cmd, options)?.pid })
}
