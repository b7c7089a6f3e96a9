//! The arguments that every way of running a command shares.

use std::path::PathBuf;
use std::time::Duration;

use brine_function::prelude::*;
use brine_function::services::{PillarCell, PillarRequest};
use brine_function::{Binder, Parameters};

use crate::split_words;

#[derive(Args)]
pub struct Options {
    /// The folder to run in, by default the user's home.
    pub cwd: Option<String>,
    /// Text for standard input, in which `\n` stands for a new line.
    pub stdin: Option<Value>,
    /// The user to run as, with their groups and their login environment.
    pub runas: Option<String>,
    /// The primary group to run as.
    pub group: Option<String>,
    /// The shell to use, by default the one in `$SHELL`.
    pub shell: Option<PathBuf>,
    /// Whether a shell reads the command: by default it does in a state and on the command line, but not in a template.
    #[arg(keyword)]
    pub python_shell: Option<bool>,
    /// Environment variables, as a mapping or a list of mappings.
    #[arg(keyword, default)]
    pub env: Variables,
    /// Inherits no environment variables.
    #[arg(keyword)]
    pub clean_env: bool,
    /// Folders to put first in `PATH`, separated by colons.
    #[arg(keyword)]
    pub prepend_path: Option<String>,
    /// Sets the `LC_*` variables to `C`, except those in `env`.
    #[arg(keyword, default = true)]
    pub reset_system_locale: bool,
    /// The umask, in octal.
    #[arg(keyword)]
    pub umask: Option<Umask>,
    /// Seconds after which the command, and whatever it started, is ended.
    #[arg(keyword)]
    pub timeout: Option<Duration>,
    /// Starts the command and does not wait for it.
    #[arg(keyword)]
    pub bg: bool,
    /// Leaves `\n` in `stdin` as it is written.
    #[arg(keyword)]
    pub stdin_raw_newlines: bool,
    /// Counts standard error as standard output, which `cmd.run` and `cmd.shell` do by default.
    #[arg(keyword)]
    pub redirect_stderr: Option<bool>,
    /// Removes white space from the end of the output.
    #[arg(keyword, default = true)]
    pub rstrip: bool,
    /// The encoding of the output, if it is not UTF-8.
    #[arg(keyword)]
    pub output_encoding: Option<String>,
    /// The level at which to log the output; `quiet` also keeps a failure out of the log.
    #[arg(keyword)]
    pub output_loglevel: Option<String>,
    /// Leaves the output out of the return.
    #[arg(keyword)]
    pub hide_output: bool,
    /// Neither logs a failure nor fails the job for it.
    #[arg(keyword)]
    pub ignore_retcode: bool,
    /// Exit statuses that count as success, beside zero.
    #[arg(keyword, default)]
    pub success_retcodes: Separated<i32>,
    /// Texts that mean success when standard output contains one.
    #[arg(keyword, default)]
    pub success_stdout: Separated<String>,
    /// Texts that mean success when standard error contains one.
    #[arg(keyword, default)]
    pub success_stderr: Separated<String>,
    /// Logs the output at level `info` once the command has ended; the command gets no terminal.
    #[arg(keyword)]
    pub use_vt: bool,
    /// Only Windows needs the password of `runas`.
    #[arg(keyword, name = "password")]
    _password: Option<Value>,
    /// The template engine that renders the command, or the script.
    #[arg(keyword)]
    pub template: Option<Engine>,
    /// The environment that `salt://` paths are found in.
    #[arg(keyword)]
    saltenv: Option<Str>,
    /// The pillar environment that the template sees.
    #[arg(keyword)]
    pillarenv: Option<Str>,
    /// Pillar values that the template sees on top of the others.
    #[arg(keyword, alias = "pillar_override")]
    pillar: Option<Map>,
    #[arg(flatten)]
    pub caller: Caller,
}

impl Options {
    /// The user that the command runs as, if not this process's.
    pub fn user<'a>(&'a self, cx: &'a Context) -> Option<&'a str> {
        self.runas.as_deref().or(cx.scope().runas.as_deref()).filter(|name| !name.is_empty())
    }

    pub fn engine(&self) -> Option<&str> {
        self.template.as_ref()?.0.as_deref()
    }

    /// The context in which sources are found and templates rendered.
    pub fn source_context(&self, cx: &Context) -> Context {
        cx.scoped(|scope| {
            scope.saltenv = self.saltenv.clone().or(scope.saltenv.take());
            if self.pillarenv.is_some() || self.pillar.is_some() {
                let mut request: PillarRequest = scope.pillar.request().clone();
                request.pillarenv = self.pillarenv.clone().or(request.pillarenv);
                request.overrides.extend(self.pillar.clone().unwrap_or_default());
                scope.pillar = PillarCell::requesting(request);
            }
        })
    }
}

/// Whether the call is a job of its own, from a command line or a master, as Salt marks with `__pub_jid`.
pub struct Caller {
    pub is_job: bool,
}

impl Args for Caller {
    const PARAMETERS: Parameters = Parameters(&[]);

    fn bind(binder: &mut Binder<'_>) -> Result<Self> {
        Ok(Self { is_job: binder.keyword("__pub_jid", &[]).optional()?.unwrap_or(false) })
    }
}

/// A command as one line, or as its words.
#[derive(Clone)]
pub enum CommandLine {
    Text(String),
    Words(Vec<String>),
}

impl CommandLine {
    pub fn words(&self) -> Result<Vec<String>> {
        match self {
            Self::Text(text) => split_words(text),
            Self::Words(words) => Ok(words.clone()),
        }
    }

    pub fn joined(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Words(words) => words.join(" "),
        }
    }
}

impl FromValue for CommandLine {
    const EXPECTED: &'static str = "text or a list of words";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::List(_) => value.parse().map(Self::Words),
            _ => value.parse().map(Self::Text),
        }
    }
}

#[derive(Default)]
pub struct Variables(pub Vec<(String, String)>);

impl FromValue for Variables {
    const EXPECTED: &'static str = "a mapping or a list of mappings";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let items = match value {
            Value::List(items) => items,
            Value::Map(_) => std::slice::from_ref(value),
            _ if !value.is_truthy() => &[],
            _ => return Err(TypeError::expected::<Self>(value)),
        };
        let mut variables = Vec::new();
        for item in items {
            match item {
                Value::Map(entries) => {
                    for (name, value) in entries {
                        let value = if value.is_null() { "".into() } else { value.to_text() };
                        variables.push((name.parse::<String>()?, value.into_owned()));
                    }
                }
                name => variables.push((name.parse()?, String::new())),
            }
        }
        if variables.iter().any(|(name, _)| name.contains('=')) {
            return Err(TypeError::new("write each variable as `NAME: value`, without `=`"));
        }
        Ok(Self(variables))
    }
}

/// Its digits are octal whether YAML took them for a number or not.
#[derive(Clone, Copy)]
pub struct Umask(pub u32);

impl FromValue for Umask {
    const EXPECTED: &'static str = "an octal umask other than zero";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let umask = u32::from_str_radix(value.to_text().trim_start_matches("0o"), 8).ok();
        let valid = umask.filter(|umask| (1..=0o7777).contains(umask));
        valid.map(Self).ok_or_else(|| TypeError::new(format!("expected {}", Self::EXPECTED)))
    }
}

/// A list, which may be written as one text with commas.
#[derive(Default)]
pub struct Separated<T>(pub Vec<T>);

impl<T: FromValue> FromValue for Separated<T> {
    const EXPECTED: &'static str = "a list, or text with commas";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::List(_) => value.parse().map(Self),
            _ => {
                let text: String = value.parse()?;
                let items = text.split(',').map(|item| Value::from(item.trim()).parse());
                items.collect::<Result<_, _>>().map(Self)
            }
        }
    }
}

/// A template engine's name. `False` and empty text mean none.
pub struct Engine(Option<String>);

impl Engine {
    pub fn jinja() -> Self {
        Self(Some("jinja".into()))
    }
}

impl FromValue for Engine {
    const EXPECTED: &'static str = "the name of a template engine";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        value.is_truthy().then(|| value.parse()).transpose().map(Self)
    }
}
