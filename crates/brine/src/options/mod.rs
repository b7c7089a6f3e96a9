//! Reading a command line as Salt's commands do: options anywhere, abbreviated, or from a Saltfile.
//!
//! An option's field has the name of the setting that it overrides, which is also its name in a Saltfile.

pub mod generate;
mod output;
mod saltfile;

use std::ffi::OsString;
use std::io::BufRead;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use brine_diagnostic::Explain;
use brine_value::{Map, Value};
use clap::{ArgMatches, Args, Command, Parser};

use crate::exit::{Status, Stop};
use crate::logging::Verbosity;
use crate::printer::print_line;
use crate::version;
pub use output::OutputOptions;

/// Parses the words after the command's name. `T` must flatten [`CommonOptions`].
pub fn parse<T: Parser>(name: &'static str, mut words: Vec<OsString>) -> Result<T, Stop> {
    let mut command = T::command()
        .name(name)
        .bin_name(name)
        .no_binary_name(true)
        .infer_long_args(true)
        .args_override_self(true);
    generate::if_asked(&command, &words)?;
    let mut matches = matches_of(&mut command, &words)?;
    if matches.get_flag("version") {
        print_line(version::line(name))?;
        return Err(Status::SUCCESS.into());
    }
    if matches.get_flag("versions_report") {
        print_line(version::report())?;
        return Err(Status::SUCCESS.into());
    }
    let given = words.len();
    if matches.get_flag("args_stdin") {
        for line in std::io::stdin().lock().split(b'\n') {
            words.push(OsString::from_vec(
                line.explain(|| "cannot read arguments from standard input")?,
            ));
        }
    }
    let defaults =
        saltfile::words(&command, &matches).map_err(|problem| Status::USAGE.because(problem))?;
    words.splice(..0, defaults);
    if words.len() > given {
        matches = matches_of(&mut command, &words)?;
    }
    T::from_arg_matches_mut(&mut matches).map_err(usage)
}

fn matches_of(command: &mut Command, words: &[OsString]) -> Result<ArgMatches, Stop> {
    command.try_get_matches_from_mut(words).map_err(usage)
}

/// Prints a mistake in a command line, or the help that was asked for.
pub fn usage(error: clap::Error) -> Stop {
    let _ = error.print();
    if error.use_stderr() { Status::USAGE } else { Status::SUCCESS }.into()
}

/// Lays the options that were given over a configuration.
pub trait Overrides {
    fn set(&mut self, setting: &str, given: Option<impl Into<Value>>);

    fn switch_on(&mut self, setting: &str, given: bool) {
        self.set(setting, given.then_some(true));
    }
}

impl Overrides for Map {
    fn set(&mut self, setting: &str, given: Option<impl Into<Value>>) {
        if let Some(value) = given {
            self.insert(setting, value);
        }
    }
}

#[derive(Args)]
pub struct CommonOptions {
    /// Print the version
    #[arg(long)]
    version: bool,
    /// Print the versions of Brine and the system
    #[arg(short = 'V', long)]
    versions_report: bool,
    /// Take default options from this file [default: ./Saltfile, then ~/.salt/Saltfile]
    #[arg(long, value_name = "FILE")]
    saltfile: Option<PathBuf>,
    /// The folder of configuration files [default: $SALT_CONFIG_DIR, then /etc/salt]
    #[arg(short, long, value_name = "FOLDER")]
    config_dir: Option<PathBuf>,
    /// Read further options and arguments from standard input, one a line
    #[arg(long)]
    args_stdin: bool,
    /// Show a backtrace if Brine itself fails
    #[arg(long)]
    hard_crash: bool,
    /// What to log on standard error: trace, debug, info, warning, error or quiet
    #[arg(short, long, value_name = "LEVEL", value_parser = verbosity, help_heading = "Logging")]
    log_level: Option<Verbosity>,
    /// The file to log to
    #[arg(long, value_name = "FILE", help_heading = "Logging")]
    log_file: Option<PathBuf>,
    /// What to log in the file
    #[arg(long = "log-file-level", value_name = "LEVEL", value_parser = verbosity, help_heading = "Logging")]
    log_level_logfile: Option<Verbosity>,
}

fn verbosity(word: &str) -> Result<Verbosity, brine_value::TypeError> {
    Value::from(word).parse()
}

impl CommonOptions {
    pub fn config_dir(&self) -> PathBuf {
        let from_environment = || {
            std::env::var_os("SALT_CONFIG_DIR")
                .filter(|folder| !folder.is_empty())
                .map(PathBuf::from)
        };
        self.config_dir.clone().or_else(from_environment).unwrap_or_else(|| "/etc/salt".into())
    }

    /// Adds these options to a command's overrides, and acts on those that concern the process.
    pub fn apply(&self, settings: &mut Map) {
        settings.set("log_level", self.log_level.map(Verbosity::as_str));
        settings.set("log_level_logfile", self.log_level_logfile.map(Verbosity::as_str));
        settings.set(
            "log_file",
            self.log_file
                .as_ref()
                .map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone())),
        );
        if self.hard_crash {
            std::panic::set_hook(Box::new(|panic| {
                eprintln!("{panic}\n{}", std::backtrace::Backtrace::force_capture())
            }));
        }
    }
}
