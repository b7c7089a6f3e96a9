//! `salt`: runs a function on the minions that a target names.

mod options;
mod report;

use std::ffi::OsString;

use brine_client::Client;
use brine_config::Config;
use brine_diagnostic::error;
use brine_formats::yaml;
use brine_function::services::{Fleet, FleetJob};
use brine_output::Outputter;

use crate::commands::master::shared::{self, NO_MINIONS, NO_MINIONS_MATCHED};
use crate::exit::{Ending, Status, Stop};
use crate::printer::{Printer, print_line};
use options::Options;
use report::Report;

pub fn run(words: Vec<OsString>) -> Ending {
    let options: Options = crate::options::parse("salt", words.clone())?;
    let config = shared::configure(&options.common, options.settings())?;
    if options.config_dump {
        print_line(
            yaml::dump(&(&config.raw).into(), &yaml::DumpOptions::block()).trim_end().into(),
        )?;
        return Ok(Status::SUCCESS);
    }
    let mut job = options.job().map_err(|problem| Status::USAGE.because(problem))?;
    shared::refuse_malformed(&job.target, &config)?;
    let mut client = shared::client(&config)?;
    if let Some(user) = options.login.log_in(&config)? {
        client = client.acting_for(user.login());
    }
    let mut printer = Printer::new(&config.raw)?;
    if options.preview_target {
        let minions = client.matching(&job.target)?;
        printer.print(&minions.as_slice().into(), Outputter::Nested, 0)?;
        return if minions.is_empty() { Err(no_return()) } else { Ok(Status::SUCCESS) };
    }

    job.batch = options.batching(&config.raw);
    if job.batch.is_none() && is_too_large(&client, &config, &job)? {
        eprintln!("The target reaches `batch_safe_limit`, so the job runs in batches");
        job.batch = Some(options.safe_batching(&config.raw)?);
    }
    if options.is_async && options.detached.is_none() {
        if job.batch.is_some() {
            options.login.refuse_for("batches in the background")?;
        }
        return start(&client, &job, words);
    }

    let mut report = Report::new(&options, &config, &job, printer);
    job.wants_progress = report.shows_progress();
    let followed = client.follow(&job, &mut |update| report.hear(update));
    report.finish(followed)
}

fn is_too_large(client: &Client, config: &Config, job: &FleetJob) -> Result<bool, Stop> {
    Ok(match config.setting::<usize>("batch_safe_limit")? {
        Some(limit) if limit > 1 => client.matching(&job.target)?.len() >= limit,
        _ => false,
    })
}

fn start(client: &Client, job: &FleetJob, words: Vec<OsString>) -> Ending {
    let started = match job.batch {
        None => client.publish(job)?.jid.map(|jid| format!("Executed command with job ID: {jid}")),
        Some(_) if client.matching(&job.target)?.is_empty() => None,
        Some(_) => Some(format!(
            "Executed batch command with job ID: {}",
            shared::detach("salt", words, None)?
        )),
    };
    print_line(started.clone().unwrap_or(NO_MINIONS_MATCHED.into()))?;
    if started.is_some() { Ok(Status::SUCCESS) } else { Err(no_return()) }
}

fn no_return() -> Stop {
    Status::from_retcode(NO_MINIONS).because(error!("ERROR: No return received"))
}
