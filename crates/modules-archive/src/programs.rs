//! Functions that run the machine's own archivers.

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_function::services::Template;
use brine_host::accounts;
use brine_host::fs::{glob, has_wildcards};
use brine_host::process::Output;

/// A list, or text with commas between the items.
#[derive(Default)]
pub struct Names(pub Vec<String>);

impl FromValue for Names {
    const EXPECTED: &'static str = "a list, or text with commas";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::List(_) => value.parse().map(Self),
            _ => Ok(Self(
                value.parse::<String>()?.split(',').map(|name| name.trim().to_owned()).collect(),
            )),
        }
    }
}

impl Names {
    /// With wildcards replaced by the paths that match, in `cwd` if there is one.
    pub fn expanded(self, cwd: Option<&Path>) -> Vec<String> {
        let cwd = cwd.unwrap_or(Path::new(""));
        let expand = |name: String| match has_wildcards(&name) {
            true => {
                let base = if name.starts_with('/') { Path::new("") } else { cwd };
                glob(cwd.join(&name))
                    .iter()
                    .map(|path| path.strip_prefix(base).unwrap_or(path).display().to_string())
                    .collect()
            }
            false => vec![name],
        };
        self.0.into_iter().flat_map(expand).collect()
    }
}

/// How many names to return at most.
#[derive(Clone, Copy, Default)]
pub struct Trim(pub Option<usize>);

impl FromValue for Trim {
    const EXPECTED: &'static str = "a number, or `True` for 100";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value {
            Value::Bool(wanted) => Ok(Self(wanted.then_some(100))),
            _ => Ok(Self(Some(value.parse()?).filter(|limit| *limit > 0))),
        }
    }
}

impl Trim {
    pub fn cut(self, names: Vec<impl Into<Value>>) -> List {
        names.into_iter().take(self.0.unwrap_or(usize::MAX)).collect()
    }

    /// Like [`Trim::cut`], with a last line that says so.
    pub fn cut_openly(self, names: Vec<impl Into<Value>>) -> List {
        let note = self
            .0
            .filter(|limit| names.len() > *limit)
            .map(|limit| format!("List trimmed after {limit} files."));
        let mut kept = self.cut(names);
        kept.extend(note);
        kept
    }
}

#[derive(Args, Default)]
pub struct Running {
    /// A template engine to render the paths and options through.
    #[arg(keyword)]
    template: Option<String>,
    /// The folder to run in; by default the user's home.
    #[arg(keyword)]
    cwd: Option<PathBuf>,
    /// The user to run as.
    #[arg(keyword)]
    runas: Option<String>,
}

impl Running {
    fn run(
        &self,
        cx: &Context,
        program: &str,
        words: impl IntoIterator<Item = String>,
    ) -> Result<Output> {
        let words = words
            .into_iter()
            .map(|word| render(cx, self.template.as_deref(), word))
            .collect::<Result<Vec<_>>>()?;
        let user =
            self.runas.as_deref().map_or_else(accounts::current_user, accounts::user_by_name);
        let home = user.map(|user| user.home.clone()).filter(|home| home.is_dir());
        let command = cx
            .command(program)
            .args(words)
            .cwd(self.cwd.clone().or(home).unwrap_or("/".into()))
            .merge_stderr();
        if let Some(user) = &self.runas {
            command.runas(user.as_str()).run()
        } else {
            command.run()
        }
    }

    fn lines(
        &self,
        cx: &Context,
        program: &str,
        words: impl IntoIterator<Item = String>,
    ) -> Result<Reply> {
        self.run(cx, program, words)
            .map(|output| Reply::new(output.lines()).with_retcode(output.code))
    }

    fn pack(
        &self,
        cx: &Context,
        program: &str,
        words: Vec<String>,
        sources: Names,
    ) -> Result<Reply> {
        self.lines(cx, program, words.into_iter().chain(sources.expanded(self.cwd.as_deref())))
    }
}

pub fn render(cx: &Context, engine: Option<&str>, text: String) -> Result<String> {
    match engine {
        Some(engine) => {
            cx.renderer().render_text(cx, engine, &Template::new("argument", text.as_bytes()))
        }
        None => Ok(text),
    }
}

pub fn split_options(options: &str) -> Result<Vec<String>> {
    shlex::split(options).explain(|| "the options have a quote that is not closed")
}

pub fn rar_program(cx: &Context) -> &'static str {
    if cx.which("unrar").is_none() && cx.which("rar").is_some() { "rar" } else { "unrar" }
}

/// Runs `tar`, and returns the lines that it prints.
#[function]
pub fn tar(
    cx: &Context,
    /// Its options, ending in the one that takes the archive, such as `czf`.
    options: String,
    /// The archive.
    tarfile: String,
    /// The paths to pack or extract; wildcards are expanded.
    #[arg(default)]
    sources: Names,
    /// The folder to extract into.
    dest: Option<String>,
    #[arg(flatten)] running: Running,
) -> Result<Reply> {
    let mut words: Vec<_> = options.split_whitespace().map(String::from).collect();
    if words.is_empty() {
        bail!("`options` is empty");
    }
    words.push(tarfile);
    words.extend(dest.into_iter().flat_map(|dest| ["-C".into(), dest]));
    running.pack(cx, "tar", words, sources)
}

/// Compresses a file with `gzip`.
#[function]
pub fn gzip(
    cx: &Context,
    /// The file.
    sourcefile: String,
    #[arg(flatten)] running: Running,
    /// One further argument for the program.
    #[arg(keyword)]
    options: Option<String>,
) -> Result<Reply> {
    running.lines(cx, "gzip", options.into_iter().chain(["--".into(), sourcefile]))
}

/// Decompresses a file with `gunzip`.
#[function]
pub fn gunzip(
    cx: &Context,
    /// The file.
    gzipfile: String,
    #[arg(flatten)] running: Running,
    /// One further argument for the program.
    #[arg(keyword)]
    options: Option<String>,
) -> Result<Reply> {
    running.lines(cx, "gunzip", options.into_iter().chain(["--".into(), gzipfile]))
}

/// Makes a zip archive with the `zip` program.
#[function]
pub fn cmd_zip(
    cx: &Context,
    /// The archive.
    zip_file: String,
    /// The paths to pack; wildcards are expanded.
    sources: Names,
    #[arg(flatten)] running: Running,
) -> Result<Reply> {
    running.pack(cx, "zip", vec!["-r".into(), zip_file, "--".into()], sources)
}

/// Makes a rar archive with the `rar` program.
#[function]
pub fn rar(
    cx: &Context,
    /// The archive.
    rarfile: String,
    /// The paths to pack; wildcards are expanded.
    sources: Names,
    #[arg(flatten)] running: Running,
) -> Result<Reply> {
    running.pack(cx, "rar", vec!["a".into(), "-idp".into(), "--".into(), rarfile], sources)
}

#[derive(Args, Default)]
pub struct Extraction {
    /// The folder to extract into.
    pub dest: String,
    /// Members to leave out.
    #[arg(default)]
    pub excludes: Names,
    #[arg(flatten)]
    pub running: Running,
    /// How many lines to return at most; `True` is 100.
    #[arg(keyword, default)]
    pub trim_output: Trim,
}

/// Extracts a zip archive with the `unzip` program.
#[function]
pub fn cmd_unzip(
    cx: &Context,
    /// The archive.
    zip_file: String,
    #[arg(flatten)] to: Extraction,
    /// Options for the program.
    options: Option<String>,
    /// The password, which other users can see in the list of processes.
    #[arg(keyword)]
    password: Option<String>,
) -> Result<List> {
    let mut words: Vec<_> =
        password.into_iter().flat_map(|password| ["-P".into(), password]).collect();
    words.extend(split_options(&options.unwrap_or_default())?);
    words.extend([zip_file, "-d".into(), to.dest]);
    words.extend((!to.excludes.0.is_empty()).then(|| "-x".into()).into_iter().chain(to.excludes.0));
    Ok(to.trim_output.cut_openly(to.running.run(cx, "unzip", words)?.checked()?.lines()))
}

/// Extracts a rar archive with the `unrar` or `rar` program.
#[function]
pub fn unrar(
    cx: &Context,
    /// The archive.
    rarfile: String,
    #[arg(flatten)] to: Extraction,
) -> Result<List> {
    let mut words: Vec<_> = ["x", "-idp", "-o+"].map(String::from).into();
    words.extend(to.excludes.0.iter().map(|name| format!("-x{name}")));
    words.extend(["--".into(), rarfile, format!("{}/", to.dest.trim_end_matches('/'))]);
    Ok(to.trim_output.cut_openly(to.running.run(cx, rar_program(cx), words)?.checked()?.lines()))
}
