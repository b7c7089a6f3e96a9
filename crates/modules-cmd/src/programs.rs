//! Which programs and shells this machine has.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use brine_function::prelude::*;

/// Gives the path of a program, or nothing if it is not installed.
#[function]
pub fn which(
    cx: &Context,
    /// The program's name.
    cmd: PathBuf,
) -> Option<PathBuf> {
    cx.which(cmd)
}

/// Gives the path of the first of these programs that is installed.
#[function]
pub fn which_bin(
    cx: &Context,
    /// The programs' names.
    cmds: OneOrMany<PathBuf>,
) -> Option<PathBuf> {
    cmds.iter().find_map(|cmd| cx.which(cmd))
}

/// Tells whether a program is installed.
#[function]
pub fn has_exec(
    cx: &Context,
    /// The program's name.
    cmd: PathBuf,
) -> bool {
    cx.which(cmd).is_some()
}

/// Lists the login shells in `/etc/shells`.
#[function]
pub fn shells() -> Vec<String> {
    let text = fs::read_to_string("/etc/shells").unwrap_or_default();
    let lines = text.lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
}

/// Tells whether a shell or interpreter is installed, and its path and version.
#[function]
pub fn shell_info(
    cx: &Context,
    /// One of `bash`, `zsh`, `tcsh`, `perl`, `python`, `ruby` and `php`.
    shell: String,
    /// Only PowerShell has modules to list.
    #[arg(name = "list_modules")]
    _list_modules: bool,
) -> Map {
    let arguments: &[&str] = match shell.as_str() {
        "bash" | "zsh" | "tcsh" | "python" | "ruby" | "php" => &["--version"],
        "perl" => &["-e", "printf '%vd', $^V"],
        _ => {
            return map! { "error" => format!("`{shell}` is not a known shell"), "installed" => () };
        }
    };
    let probe = cx.command(&shell).args(arguments).merge_stderr().timeout(Duration::from_secs(10));
    let text = match probe.succeed() {
        Ok(output) => output.text(),
        Err(problem) => return map! { "error" => problem.to_string(), "installed" => false },
    };
    let mut words = text.split_whitespace();
    let Some(raw) = words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()))
    else {
        return map! { "error" => "found no version", "installed" => (), "stdout" => &text };
    };
    let numeric = raw.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or(raw);
    let mut parts: Vec<_> = numeric.split('.').take(3).collect();
    parts.resize(parts.len().max(2), "0");
    map! {
        "installed" => true,
        "path" => cx.which(&shell),
        "version_raw" => raw,
        "version" => parts.join("."),
    }
}

/// Writes a message to a terminal.
#[function]
pub fn tty(
    /// The terminal, such as `tty1` or `pts3`.
    device: String,
    /// The message.
    #[arg(default)]
    echo: String,
) -> Map {
    let path = match device.strip_prefix("pts") {
        _ if device.contains("..") => None,
        Some(number) => Some(format!("/dev/pts/{}", number.trim_start_matches('/'))),
        None => device.starts_with("tty").then(|| format!("/dev/{device}")),
    };
    let Some(path) = path else { return map! { "Error" => format!("`{device}` is no terminal") } };
    let terminal = OpenOptions::new().write(true).open(&path);
    match terminal.and_then(|mut terminal| terminal.write_all(echo.as_bytes())) {
        Ok(()) => map! { "Success" => format!("Wrote the message to {path}") },
        Err(problem) => map! { "Error" => format!("cannot write to {path}: {problem}") },
    }
}
