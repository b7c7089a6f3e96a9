//! `salt-call`: runs one function on this machine.

mod options;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use brine_config::Config;
use brine_diagnostic::{Diagnostic, error};
use brine_formats::argument;
use brine_function::services::Progress;
use brine_function::{Arguments, Context, Reply};
use brine_names::Jid;
use brine_output::Outputter;
use brine_output::progress::StateMeters;
use brine_value::{Map, Value, map};
use clap::CommandFactory;

use crate::exit::{Ending, Status, Stop};
use crate::printer::{Printer, print_line};
use crate::{identity, logging, session};
use options::Options;

pub fn run(words: Vec<OsString>) -> Ending {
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
    let mut printer = Printer::new(&config.raw)?;
    let cx = context(config, &options)?;

    match &options.function {
        _ if options.doc => print_docs(&cx, options.function.as_deref().unwrap_or_default()),
        Some(function) => call(&cx, function, &options, &mut printer),
        None => {
            printer.print(&under_local(cx.grains().all()), Outputter::Nested, 0)?;
            Ok(Status::SUCCESS)
        }
    }
}

fn context(config: Config, options: &Options) -> Result<Context, Stop> {
    if !config.masterless && !options.doc && !options.grains_run {
        return Err(
            error!("Brine cannot use a master; give --local, or set `file_client: local`").into()
        );
    }
    let session =
        session::masterless(Arc::new(config)).map_err(|problem| Status::USAGE.because(problem))?;
    if io::stdout().is_terminal() && io::stderr().is_terminal() {
        session.services.put::<dyn Progress>(Arc::new(StateMeters::default()));
    }
    Ok(Context::new(session))
}

fn call(cx: &Context, function: &str, options: &Options, printer: &mut Printer) -> Ending {
    if let Err(unknown) = cx.registry().function(function) {
        return offer_similar(cx, function, unknown, printer);
    }
    let jid = Jid::generate();
    let words: Vec<Value> =
        options.arguments.iter().map(|word| Value::text_or_bytes(word.as_bytes())).collect();
    let (positional, mut named) = argument::parse_input(words.iter().cloned(), &options.no_parse);
    let metadata = options.metadata.as_deref().map(argument::yamlify);
    named.extend(map! { "__pub_fun" => function, "__pub_pid" => std::process::id(), "__pub_jid" => &jid, "__pub_tgt" => "salt-call" });
    named.extend(metadata.clone().map(|metadata| ("__pub_metadata", metadata)));

    let reply = cx.invoke(function, &Arguments { positional, named })?;
    let retcode = job_retcode(&reply);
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

/// A mapping whose `result` or `success` is false counts as a failure, whatever the function's own code.
fn job_retcode(reply: &Reply) -> i32 {
    let reports_failure = ["result", "success"]
        .iter()
        .any(|key| reply.value.get(*key).is_some_and(|flag| !flag.is_truthy()));
    if reply.retcode == 0 { reports_failure.into() } else { reply.retcode }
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
