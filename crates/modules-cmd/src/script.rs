//! Running a script or a piece of code from a temporary file.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_function::services::Template;
use brine_host::accounts;
use tempfile::TempPath;

use crate::execute::{Finished, chosen_folder, execute, execute_as_written, shell};
use crate::options::{CommandLine, Engine, Options};

/// Fetches a script, runs it, and gives its process id, exit status and output.
#[function]
pub fn script(
    cx: &Context,
    /// Where the script is: a `salt://` path, a URL or a local file.
    source: String,
    /// The script's arguments.
    args: Option<CommandLine>,
    #[arg(flatten)] options: Options,
    /// Variables for the template, also within a mapping called `context`.
    #[arg(extra)]
    mut variables: Map,
) -> Result<Reply> {
    if let Some(Value::Map(context)) = variables.remove("context") {
        variables.extend(context);
    }
    let finished = run_script(cx, &source, args, options, variables)?;
    Ok(finished.reply(finished.report()))
}

/// Fetches a script, renders it with Jinja unless `template` says otherwise, runs it, and gives its exit status.
#[function]
pub fn script_retcode(
    cx: &Context,
    /// Where the script is: a `salt://` path, a URL or a local file.
    source: String,
    /// The script's arguments.
    args: Option<CommandLine>,
    #[arg(flatten)] mut options: Options,
    /// Variables for the template, also within a mapping called `context`.
    #[arg(extra)]
    variables: Map,
) -> Result<Reply> {
    options.template.get_or_insert_with(Engine::jinja);
    let reply = script(cx, source, args, options, variables)?;
    Ok(Reply { value: reply.value.get("retcode").into(), ..reply })
}

/// Runs code in an interpreter and gives its standard output.
#[function(lenient)]
pub fn exec_code(
    cx: &Context,
    /// The interpreter, such as `python3`.
    lang: String,
    /// The program's text.
    code: String,
    #[arg(flatten)] options: Options,
    /// The program's arguments.
    #[arg(keyword)]
    args: OneOrMany<String>,
) -> Result<Reply> {
    let reply = exec_code_all(cx, lang, code, options, args)?;
    Ok(Reply { value: reply.value.get("stdout").into(), ..reply })
}

/// Runs code in an interpreter and gives its process id, exit status and output.
#[function(lenient)]
pub fn exec_code_all(
    cx: &Context,
    /// The interpreter, such as `python3`.
    lang: String,
    /// The program's text.
    code: String,
    #[arg(flatten)] mut options: Options,
    /// The program's arguments.
    #[arg(keyword)]
    args: OneOrMany<String>,
) -> Result<Reply> {
    let file = private_copy(code.as_bytes(), &std::env::temp_dir(), "", options.user(cx))?;
    let words = command_words(vec![lang], file.to_string_lossy().into(), args.0, options.bg);
    options.python_shell = Some(false);
    let finished = leaving_if_running(file, execute(cx, words, options)?);
    Ok(finished.reply(finished.report()))
}

pub fn run_script(
    cx: &Context,
    source: &str,
    args: Option<CommandLine>,
    mut options: Options,
    variables: Map,
) -> Result<Finished> {
    let args = args.map(|args| args.words()).transpose()?.unwrap_or_default();
    let folder = chosen_folder(&options)?.map_or_else(std::env::temp_dir, PathBuf::from);
    let Some(content) = fetch(&options.source_context(cx), source, options.engine(), variables)?
    else {
        return Ok(Finished::script_not_found());
    };
    let extension = Path::new(source.split('?').next().unwrap_or(source)).extension();
    let suffix = extension.map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let file = private_copy(&content, &folder, &suffix, options.user(cx))?;
    let interpreter = if content.starts_with(b"#!") || content.starts_with(b"\x7fELF") {
        Vec::new()
    } else {
        vec![shell(cx, &options)?.to_string_lossy().into()]
    };
    let words = command_words(interpreter, file.to_string_lossy().into(), args, options.bg);
    options.python_shell = Some(false);
    Ok(leaving_if_running(file, execute_as_written(cx, &words, &options)?))
}

fn fetch(
    cx: &Context,
    source: &str,
    engine: Option<&str>,
    variables: Map,
) -> Result<Option<Vec<u8>>> {
    let Some(path) = Request::without_hash(&Source::parse(source)?).find(cx)? else {
        return Ok(None);
    };
    let name = path.to_string_lossy();
    let content = fs::read(&path).explain(|| format!("cannot read {name}"))?;
    let Some(engine) = engine else { return Ok(Some(content)) };
    let template = Template { variables, ..Template::new(&name, &content) };
    Ok(Some(cx.renderer().render_text(cx, engine, &template)?.into_bytes()))
}

/// A closed file that only the user who runs it can read.
fn private_copy(
    content: &[u8],
    folder: &Path,
    suffix: &str,
    user: Option<&str>,
) -> Result<TempPath> {
    let owner = user.map(accounts::require_user).transpose()?.map(|user| user.uid);
    let write = || {
        let mut file =
            tempfile::Builder::new().prefix("brine-").suffix(suffix).tempfile_in(folder)?;
        file.write_all(content)?;
        file.as_file().set_permissions(Permissions::from_mode(0o500))?;
        fchown(file.as_file(), owner, None).map(|()| file.into_temp_path())
    };
    write().explain(|| format!("cannot write the script to {}", folder.display()))
}

/// In the background the file must outlast this call, so a shell removes it afterwards.
fn command_words(
    interpreter: Vec<String>,
    file: String,
    args: Vec<String>,
    background: bool,
) -> CommandLine {
    let mut words = Vec::new();
    if background {
        words.extend(["/bin/sh", "-c", r#""$@"; rm -f -- "$0""#, &file].map(String::from));
    }
    words.extend(interpreter.into_iter().chain([file]).chain(args));
    CommandLine::Words(words)
}

fn leaving_if_running(mut file: TempPath, finished: Finished) -> Finished {
    file.disable_cleanup(finished.retcode.is_none());
    finished
}
