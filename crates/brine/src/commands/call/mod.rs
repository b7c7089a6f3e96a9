//! `salt-call`: runs one function on this machine.

mod options;

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;

use brine_config::Config;
use brine_diagnostic::{Diagnostic, error};
use brine_formats::argument;
use brine_function::services::Progress;
use brine_function::{Arguments, Context};
use brine_minion::{Caller, Failure, Job, Origin};
use brine_output::Outputter;
use brine_output::progress::StateMeters;
use brine_value::{Map, Value, map};
use clap::CommandFactory;

use crate::exit::{Ending, Status, Stop};
use crate::printer::{Printer, print_line};
use crate::{heap, identity, logging, session};
use options::Options;

/// Salt's exit status for a key that the master has not accepted yet.
const KEY_PENDING: i32 = 2;

pub fn run(words: Vec<OsString>) -> Ending {
    // Parsing the words would already touch the pages in question.
    if words.iter().any(|word| word.as_bytes().starts_with(b"state.")) {
        heap::grow_quickly();
    }
    let options: Options = crate::options::parse("salt-call", words)?;
    if options.function.is_none() && !options.grains_run && !options.doc {
        let help = Options::command().name("salt-call").render_help();
        return Err(
            Status::USAGE.because(error!("{help}\nName a function, or give --grains or --doc."))
        );
    }
    let usage = |problem: Diagnostic| Status::USAGE.because(problem);
    let config = Config::load(&options.common.config_dir(), options.settings().map_err(usage)?)
        .map_err(usage)?;
    identity::assume(&config.raw)?;
    logging::start(&config.raw, &config.warnings).map_err(usage)?;
    make_own_folders(&config);
    let mut printer = Printer::new(&config.raw)?;
    let config = Arc::new(config);
    if let Some(function) = options.function.as_ref().filter(|_| !options.doc) {
        return call(config, function, &options, &mut printer);
    }
    let cx = Context::new(session::masterless(config).map_err(usage)?);
    if options.doc {
        return print_docs(&cx, options.function.as_deref().unwrap_or_default());
    }
    printer.print(&under_local(cx.grains().all()), Outputter::Nested, 0)?;
    Ok(Status::SUCCESS)
}

/// Trees count on these folders being there. Whatever needs one that cannot be made says so itself.
fn make_own_folders(config: &Config) {
    if !config.flag("verify_env") {
        return;
    }
    for (setting, mode) in [("pki_dir", 0o700), ("cachedir", 0o755), ("extension_modules", 0o755)] {
        let Ok(Some(folder)) = config.setting::<PathBuf>(setting) else { continue };
        if folder.is_dir() {
            continue;
        }
        let above = folder.parent().unwrap_or(&folder);
        let made = (DirBuilder::new().recursive(true).mode(0o755).create(above))
            .and_then(|()| DirBuilder::new().mode(mode).create(&folder));
        if let Err(problem) = made {
            tracing::debug!("cannot make {}: {problem}", folder.display());
        }
    }
}

fn start(config: Arc<Config>, job: Job) -> Result<(Caller, Context), Stop> {
    let grains = session::grains(&config).map_err(|problem| Status::USAGE.because(problem))?;
    let caller = Caller::start(session::FOR_MINION, config, grains, job).map_err(|failure| {
        let is_pending = matches!(failure, Failure::Pending);
        if is_pending { Status::from_retcode(KEY_PENDING) } else { Status::FAILURE }
            .because(failure)
    })?;
    let cx = caller.context()?;
    let services = &cx.session().services;
    let is_watched = io::stdout().is_terminal() && io::stderr().is_terminal();
    if is_watched && services.get::<dyn Progress>().is_none() {
        services.put::<dyn Progress>(Arc::new(StateMeters::default()));
    }
    Ok((caller, cx))
}

fn call(config: Arc<Config>, function: &str, options: &Options, printer: &mut Printer) -> Ending {
    let words: Vec<Value> =
        options.arguments.iter().map(|word| Value::text_or_bytes(word.as_bytes())).collect();
    let (positional, mut named) = argument::parse_input(words.iter().cloned(), &options.no_parse);
    let metadata = options.metadata.as_deref().map(argument::yamlify);
    let mut job = Job::local(function, words.clone().into(), Origin::Unreported);
    let jid = job.jid.clone();
    job.load.insert("tgt", "salt-call");
    job.load.extend(metadata.clone().map(|metadata| ("metadata", metadata)));
    named.extend(job.details());
    named.remove("__pub_arg");
    job.load.extend(options.returner.as_ref().map(|names| ("ret", names)));

    let (caller, cx) = start(config, job.clone())?;
    job.check_returners(&cx)?;
    if let Err(unknown) = cx.registry().function(function) {
        return offer_similar(&cx, function, unknown, printer);
    }
    let reply = cx.invoke(function, &Arguments { positional, named })?;
    caller.report(&reply);
    job.give_to_returners(&cx, &job.single_return(reply.clone()));
    let retcode = brine_minion::retcode(&reply);
    let (shown, outputter) = if options.print_metadata {
        let mut job = map! { "jid" => jid, "return" => reply.value, "retcode" => retcode };
        job.extend(reply.outputter.map(|outputter| ("out", outputter)));
        job.extend(map! { "id" => &cx.config().id, "fun" => function, "fun_args" => words });
        job.extend(metadata.map(|metadata| ("metadata", metadata)));
        (under_local(job), Outputter::Nested)
    } else {
        (under_local(reply.value), reply.outputter.map_or(Outputter::Nested, Outputter::named))
    };
    printer.print(&shown, outputter, retcode)?;
    // The process is about to end, and freeing a large run piece by piece takes a measurable time.
    std::mem::forget((shown, cx.clone()));
    Ok(if retcode == 0 || cx.config().flag("retcode_passthrough") {
        Status::from_retcode(retcode)
    } else {
        Status::FAILURE
    })
}

/// `salt-call pkg.list` shows the functions whose names start that way.
fn offer_similar(
    cx: &Context,
    function: &str,
    unknown: Diagnostic,
    printer: &mut Printer,
) -> Ending {
    let mut docs = docs(cx, function)?;
    if docs.is_empty() {
        return Err(Status::NO_SUCH_FUNCTION.because(unknown));
    }
    docs.insert(function, unknown.to_string());
    printer.print(&under_local(docs), Outputter::Nested, 0)?;
    Ok(Status::FAILURE)
}

fn print_docs(cx: &Context, prefix: &str) -> Ending {
    print_line(
        docs(cx, prefix)?
            .iter()
            .map(|(name, doc)| format!("{name}:\n{doc}\n"))
            .collect::<Vec<_>>()
            .join("\n"),
    )?;
    Ok(Status::SUCCESS)
}

fn docs(cx: &Context, prefix: &str) -> Result<Map, Diagnostic> {
    let mut docs: Map = cx.call("sys.doc", &Arguments::new().arg(format!("{prefix}*")))?.parse()?;
    docs.sort_keys();
    Ok(docs)
}

fn under_local(value: impl Into<Value>) -> Value {
    map! { "local" => value.into() }.into()
}
