//! The command line of `salt`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::argument;
use brine_function::Arguments;
use brine_function::services::{BatchSize, Batching, FleetJob};
use brine_value::{List, Map, Value};
use clap::Parser;

use crate::commands::api_login::LoginOptions;
use crate::commands::master::shared::{TargetOptions, seconds};
use crate::options::{CommonOptions, OutputOptions, Overrides};

/// Runs a function on the minions that a target names
#[derive(Parser)]
#[command(override_usage = "salt [OPTIONS] TARGET FUNCTION [ARGUMENT | NAME=VALUE]...")]
pub struct Options {
    /// The target, the function, and its arguments, each read as YAML
    #[arg(value_name = "WORD")]
    words: Vec<OsString>,

    /// How long a minion may be silent; one that is working is waited for
    #[arg(short, long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Print all returns as one document, at the end
    #[arg(id = "static", short, long = "static")]
    pub is_static: bool,
    /// Show only progress and a summary
    #[arg(short, long)]
    pub progress: bool,
    /// Print the job's id, and do not wait
    #[arg(id = "async", long = "async")]
    pub is_async: bool,
    /// Run on so many of the targeted minions, picked at random
    #[arg(long, value_name = "COUNT")]
    subset: Option<usize>,
    /// Show the job's id, and name minions in the summary
    #[arg(short, long)]
    pub verbose: bool,
    /// Show the job's id
    #[arg(long)]
    show_jid: bool,
    /// Leave out the minions that do not return
    #[arg(long)]
    pub hide_timeout: bool,
    /// End with counts of returns and failures
    #[arg(long = "summary")]
    cli_summary: bool,
    /// Named arguments whose values stay text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// What separates the arguments of each function in FUNCTION,FUNCTION
    #[arg(long, value_name = "TEXT", default_value = ",", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    args_separator: String,
    /// Show the documentation of a module or function, as the minions have it
    #[arg(short, long, visible_alias = "documentation")]
    doc: bool,
    /// List the minions that the target names, and run nothing
    #[arg(long)]
    pub preview_target: bool,
    /// Print the master's settings
    #[arg(long)]
    pub config_dump: bool,
    /// YAML data to store with the job
    #[arg(long, value_name = "YAML")]
    metadata: Option<String>,
    /// Have each minion fire an event as it starts the job
    #[arg(long)]
    start_event: bool,
    /// Returners that the minions also give the result to
    #[arg(id = "return", long = "return", value_name = "RETURNER")]
    returner: Option<String>,
    /// The returners' section of the minions' settings
    #[arg(long = "return_config", value_name = "NAME")]
    return_config: Option<String>,
    /// Settings for the returners
    #[arg(long = "return_kwargs", value_name = "YAML")]
    return_kwargs: Option<String>,

    /// Run on so many minions at a time, or on such a percentage
    #[arg(short, long, visible_alias = "batch-size", value_name = "SIZE", value_parser = batch_size, help_heading = "Batches")]
    batch: Option<BatchSize>,
    /// Wait so long before a finished minion's place is taken
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Batches")]
    batch_wait: Option<Duration>,
    /// Start no more minions once one has failed
    #[arg(long, help_heading = "Batches")]
    failhard: bool,
    /// Run in batches if at least so many minions are targeted
    #[arg(long, value_name = "COUNT", help_heading = "Batches")]
    batch_safe_limit: Option<usize>,
    /// The size of those batches [default: 8]
    #[arg(long, value_name = "SIZE", value_parser = batch_size, help_heading = "Batches")]
    batch_safe_size: Option<BatchSize>,

    /// Marks the copy that runs the batches of `--async`, and gives it the job's id.
    #[arg(long, hide = true)]
    pub detached: Option<String>,
    #[arg(long, hide = true)]
    module_executors: Option<String>,
    #[arg(long, hide = true)]
    executor_opts: Option<String>,
    /// The compound target: other kinds with and, or, not and brackets
    #[arg(short = 'C', long, group = "kind", help_heading = "Targets")]
    compound: bool,
    /// Pillar, as KEY:GLOB
    #[arg(short = 'I', long, group = "kind", help_heading = "Targets")]
    pillar: bool,
    /// Pillar, as KEY:REGEX
    #[arg(short = 'J', long, group = "kind", help_heading = "Targets")]
    pillar_pcre: bool,
    /// An address or a network
    #[arg(short = 'S', long, group = "kind", help_heading = "Targets")]
    ipcidr: bool,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    pub login: LoginOptions,
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

fn batch_size(word: &str) -> Result<BatchSize, brine_value::TypeError> {
    Value::from(word).parse()
}

impl Options {
    /// The settings that these options override.
    pub fn settings(&self) -> Result<Map> {
        if self.module_executors.is_some() || self.executor_opts.is_some() {
            bail!("Brine does not support the options --module-executors and --executor-opts");
        }
        let mut settings = Map::new();
        settings.switch_on("show_jid", self.show_jid);
        settings.switch_on("cli_summary", self.cli_summary);
        settings.switch_on("failhard", self.failhard);
        settings.set("batch_safe_limit", self.batch_safe_limit);
        settings.insert("__cli", "salt");
        self.common.apply(&mut settings);
        self.output.apply(&mut settings);
        Ok(settings)
    }

    /// The job, as yet in no batches.
    pub fn job(&self) -> Result<FleetJob> {
        let mut words: Vec<_> =
            self.words.iter().map(|word| Value::text_or_bytes(word.as_bytes())).collect();
        if self.doc && words.is_empty() {
            words.push("*".into());
        }
        if self.doc && words.get(1).is_none_or(|function| function != "sys.doc") {
            words.insert(1, "sys.doc".into());
        }
        if self.preview_target && words.len() == 1 {
            words.push("test.ping".into());
        }
        let [target, function, arguments @ ..] = words.as_slice() else {
            bail!("name a target and a function, as in: salt '*' test.ping")
        };
        let kinds = [
            (self.compound, "compound"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
        ];
        let mut target = self.target.target(&target.to_text())?;
        if let Some((_, kind)) = kinds.into_iter().find(|(is_given, _)| *is_given) {
            target.kind = kind.into();
        }

        let function = function.to_text();
        let mut job = FleetJob::new(target, &function, self.typed(arguments.to_vec()));
        if function.contains(',') {
            let functions: List = function.split(',').collect();
            let lists = self.argument_lists(arguments, functions.len())?;
            let lists: List = lists
                .into_iter()
                .map(|words| FleetJob::published_form(self.typed(words)))
                .collect();
            (job.function, job.arguments) = (functions.into(), lists.into());
        }
        job.options.set("metadata", self.metadata.as_deref().map(argument::yamlify));
        job.options.set("ret", self.returner.as_ref());
        job.options.set("ret_config", self.return_config.as_ref());
        job.options.set("ret_kwargs", self.return_kwargs.as_deref().map(argument::yamlify));
        job.options.switch_on("start_event", self.start_event);
        let subset = self.subset.filter(|count| *count > 0);
        Ok(FleetJob { timeout: self.timeout, subset, jid: self.detached.clone(), ..job })
    }

    /// The batches that were asked for.
    pub fn batching(&self, settings: &Map) -> Option<Batching> {
        self.batch.map(|size| self.batches_of(size, settings))
    }

    /// The batches for a target that is larger than `batch_safe_limit`.
    pub fn safe_batching(&self, settings: &Map) -> Result<Batching> {
        let configured = settings.get("batch_safe_size").map(Value::parse).transpose();
        let configured = configured.explain(|| "the setting `batch_safe_size`")?;
        Ok(self.batches_of(
            self.batch_safe_size.or(configured).unwrap_or(BatchSize::Count(8)),
            settings,
        ))
    }

    fn batches_of(&self, size: BatchSize, settings: &Map) -> Batching {
        let failhard = settings.get("failhard").is_some_and(Value::is_truthy);
        Batching { size, wait: self.batch_wait.unwrap_or_default(), failhard }
    }

    fn typed(&self, words: Vec<Value>) -> Arguments {
        let (positional, named) = argument::parse_input(words, &self.no_parse);
        Arguments { positional, named }
    }

    /// Separators that are words of their own decide, if there are just enough; else those inside words count too.
    fn argument_lists(&self, words: &[Value], functions: usize) -> Result<Vec<Vec<Value>>> {
        let separator = self.args_separator.as_str();
        let mut lists: Vec<_> =
            words.split(|word| word == separator).map(<[Value]>::to_vec).collect();
        if lists.len() != functions {
            let (mut finished, mut current) = (Vec::new(), Vec::new());
            for word in words {
                for (index, part) in word.to_text().split(separator).enumerate() {
                    if index > 0 {
                        finished.push(std::mem::take(&mut current));
                    }
                    current.extend((!part.is_empty()).then(|| Value::from(part)));
                }
            }
            finished.push(current);
            lists = finished;
        }
        if lists.len() != functions {
            bail!(
                "{functions} functions need {functions} lists of arguments with `{separator}` between them, and there are {}",
                lists.len()
            );
        }
        Ok(lists)
    }
}
