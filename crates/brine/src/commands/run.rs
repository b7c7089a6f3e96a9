//! `salt-run`: runs a runner function on the master.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use brine_client::{Client, Kind};
use brine_diagnostic::{Result, error};
use brine_formats::argument;
use brine_function::services::{Fleet, MasterCall};
use brine_function::{Arguments, Reply};
use brine_names::Jid;
use brine_output::Outputter;
use brine_value::{Map, Value};
use clap::Parser;

use crate::commands::api_login::LoginOptions;
use crate::commands::master::fleets;
use crate::commands::master::shared::{self, seconds};
use crate::exit::{Ending, Status};
use crate::options::{self, CommonOptions, OutputOptions, Overrides};
use crate::printer::{Printer, print_line};

/// Runs a runner function on the master
#[derive(Parser)]
#[command(override_usage = "salt-run [OPTIONS] FUNCTION [ARGUMENT | NAME=VALUE]...")]
struct Options {
    /// The function, such as manage.status
    function: Option<String>,
    /// Its arguments, each read as YAML
    arguments: Vec<OsString>,

    /// How long minions may be silent
    #[arg(short, long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Show the documentation of the runners whose names start with FUNCTION
    #[arg(short, long, visible_alias = "documentation", conflicts_with = "arguments")]
    doc: bool,
    /// Run in the background; the result is stored with the jobs
    #[arg(id = "async", long = "async")]
    is_async: bool,
    /// The id to give this run
    #[arg(long)]
    jid: Option<String>,
    /// Named arguments whose values stay text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// Run with no grains
    #[arg(long)]
    skip_grains: bool,
    /// Do not show the result
    #[arg(long)]
    quiet: bool,
    /// Marks the copy that `--async` starts, and gives it the run's id.
    #[arg(long, hide = true)]
    detached: Option<String>,

    #[command(flatten)]
    login: LoginOptions,
    #[command(flatten)]
    common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Options {
    fn settings(&self) -> Result<Map> {
        let mut settings = Map::new();
        settings.set("timeout", self.timeout.map(|timeout| timeout.as_secs_f64()));
        settings.switch_on("skip_grains", self.skip_grains);
        settings.insert("__cli", "salt-run");
        self.common.apply(&mut settings);
        self.output.apply(&mut settings);
        Ok(settings)
    }
}

pub fn run(words: Vec<OsString>) -> Ending {
    let options: Options = options::parse("salt-run", words.clone())?;
    let config = shared::configure_as_master(&options.common, options.settings())?;
    let client = fleets::client_for_runners(&config, options.settings()?)?;
    let Some(function) = options.function.clone().filter(|_| !options.doc) else {
        return print_manuals(&client, options.function.as_deref().unwrap_or_default());
    };
    if options.is_async && options.detached.is_none() {
        options.login.refuse_for("--async")?;
        client.require_runner(&function)?;
        let jid = shared::detach("salt-run", words, options.jid.as_deref())?;
        eprintln!(
            "Running in the background under the tag salt/run/{jid}; `salt-run jobs.lookup_jid` shows the result"
        );
        return Ok(Status::SUCCESS);
    }

    let mut printer = Printer::new(&config.raw)?;
    let words: Vec<_> =
        options.arguments.iter().map(|word| Value::text_or_bytes(word.as_bytes())).collect();
    let user = options.login.log_in(&config)?;
    if let Some(user) = &user {
        user.require_permission(Kind::Runner, &function, &words)?;
    }
    let (positional, named) = argument::parse_input(words, &options.no_parse);
    let jid = options.detached.or(options.jid).unwrap_or_else(|| Jid::generate().to_string());
    if config.flag("show_jid") {
        print_line(format!("jid: {jid}"))?;
    }
    let call = MasterCall {
        function,
        arguments: Arguments { positional, named },
        jid: Some(jid),
        user: user.map(|user| user.name),
    };
    let reply = client.run_runner(&call)?;
    let retcode = retcode(&reply);
    if !options.quiet {
        let (shown, outputter) = unwrapped(&reply, &printer);
        printer.print(shown, outputter, retcode)?;
    }
    Ok(Status::from_retcode(retcode))
}

/// A runner may also give its code in its result.
fn retcode(reply: &Reply) -> i32 {
    let given = [Some(&reply.value), reply.value.get("data")].into_iter().flatten();
    let given = given.filter_map(|value| value.get("retcode")?.parse().ok());
    [reply.retcode].into_iter().chain(given).find(|code| *code != 0).unwrap_or(0)
}

/// A runner asks for an outputter by returning `{outputter, data}`. With more beside those, only that outputter looks inside.
fn unwrapped<'a>(reply: &'a Reply, printer: &Printer) -> (&'a Value, Outputter) {
    let wrapped = reply
        .value
        .as_map()
        .and_then(|map| Some((map, map.get("data")?, map.get_str("outputter")?)));
    let Some((wrapper, data, name)) = wrapped else {
        return (&reply.value, reply.outputter.map_or(Outputter::Nested, Outputter::named));
    };
    let outputter = Outputter::named(name);
    let looks_inside =
        wrapper.len() == 2 || printer.outputter_for(outputter) == Outputter::Highstate;
    (if looks_inside { data } else { &reply.value }, outputter)
}

fn print_manuals(client: &Client, prefix: &str) -> Ending {
    let mut manuals = client.manuals(Kind::Runner, &format!("{prefix}*"))?;
    if manuals.is_empty() {
        return Err(error!("no runner's name starts with `{prefix}`").into());
    }
    manuals.sort_keys();
    manuals.iter().try_for_each(|(name, manual)| print_line(format!("{name}:\n{manual}")))?;
    Ok(Status::SUCCESS)
}
