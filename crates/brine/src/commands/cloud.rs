//! `salt-cloud`: makes machines, and puts a minion on each.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use brine_cloud::{Cloud, Detail, Listing, Machine, Report, Selection};
use brine_diagnostic::{Explain, Result, bail, error};
use brine_function::Context;
use brine_output::Outputter;
use brine_value::{Map, map};
use clap::Parser;

use crate::commands::master::shared;
use crate::exit::{Ending, Status, Stop};
use crate::options::{self, CommonOptions, OutputOptions, Overrides};
use crate::printer::Printer;
use crate::session;

/// Makes machines, and puts a minion on each
#[derive(Parser)]
#[command(override_usage = "salt-cloud [OPTIONS] <-p PROFILE | -m MAP | -d | -a ACTION> [NAME]...")]
struct Options {
    /// The machines, and NAME=VALUE for an action or a function
    names: Vec<String>,

    /// Make machines from this profile
    #[arg(short, long, conflicts_with = "map")]
    profile: Option<String>,
    /// Make the machines of this map, or choose them for -d, -a or a query
    #[arg(short, long, value_name = "FILE")]
    map: Option<String>,
    /// Destroy machines, and delete their keys
    #[arg(short, long, group = "task")]
    destroy: bool,
    /// Run an action, such as stop, on machines
    #[arg(short, long, group = "task")]
    action: Option<String>,
    /// Run a function of a provider
    #[arg(short, long, group = "task", num_args = 2, value_names = ["FUNCTION", "PROVIDER"])]
    function: Vec<String>,
    /// Download Salt's bootstrap script to cloud.deploy.d
    #[arg(short, long, group = "task")]
    update_bootstrap: bool,

    /// Work on several machines at once
    #[arg(short = 'P', long)]
    parallel: bool,
    /// Do not ask
    #[arg(short = 'y', long)]
    assume_yes: bool,
    /// The region to work in
    #[arg(short = 'L', long)]
    location: Option<String>,
    /// Make the machines, and install nothing
    #[arg(long)]
    no_deploy: bool,
    /// Arguments for the deploy script
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    script_args: Option<String>,
    /// Leave the uploaded files on the machine
    #[arg(short, long)]
    keep_tmp: bool,
    /// The file of profiles [default: cloud.profiles]
    #[arg(long = "profiles", value_name = "FILE")]
    profiles_config: Option<PathBuf>,
    /// The file of providers [default: cloud.providers]
    #[arg(long = "providers-config", value_name = "FILE")]
    providers_config: Option<PathBuf>,

    /// List the machines
    #[arg(short = 'Q', long, group = "task", help_heading = "Listing")]
    query: bool,
    /// List the machines with all that is known of them
    #[arg(short = 'F', long, group = "task", help_heading = "Listing")]
    full_query: bool,
    /// List the machines with the fields in `query.selection`
    #[arg(short = 'S', long, group = "task", help_heading = "Listing")]
    select_query: bool,
    /// List the providers
    #[arg(long, group = "task", help_heading = "Listing")]
    list_providers: bool,
    /// List the profiles of a provider, or of `all`
    #[arg(long, group = "task", value_name = "PROVIDER", help_heading = "Listing")]
    list_profiles: Option<String>,
    /// List the locations of a provider, or of `all`
    #[arg(long, group = "task", value_name = "PROVIDER", help_heading = "Listing")]
    list_locations: Option<String>,
    /// List the images of a provider, or of `all`
    #[arg(long, group = "task", value_name = "PROVIDER", help_heading = "Listing")]
    list_images: Option<String>,
    /// List the sizes of a provider, or of `all`
    #[arg(long, group = "task", value_name = "PROVIDER", help_heading = "Listing")]
    list_sizes: Option<String>,

    #[arg(short = 'H', long, hide = true)]
    hard: bool,
    #[arg(short, long, hide = true)]
    bootstrap: Option<String>,
    #[arg(long, hide = true)]
    show_deploy_args: bool,

    #[command(flatten)]
    common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let options: Options = options::parse("salt-cloud", words)?;
    let config = shared::configure_as_master(&options.common, options.master_settings())?;
    let mut printer = Printer::new(&config.raw)?;
    let session = shared::client(&config)?.plug_into(session::masterless(Arc::clone(&config))?);
    let cloud = Cloud::load(&Context::new(session), options.cloud_settings()?, |name, step| {
        tell(&format!("{name}: {step}\n"));
    })?;
    let Some(Report { data, has_failed }) = options.carry_out(&cloud)? else {
        return Ok(Status::SUCCESS);
    };
    printer.print(&data.into(), Outputter::Nested, has_failed.into())?;
    Ok(if has_failed { Status::FAILURE } else { Status::SUCCESS })
}

impl Options {
    fn master_settings(&self) -> Result<Map> {
        if self.hard || self.bootstrap.is_some() || self.show_deploy_args {
            bail!("Brine does not support the options --hard, --bootstrap and --show-deploy-args");
        }
        let mut settings = map! { "__cli" => "salt-cloud", "log_file" => "/var/log/salt/cloud" };
        self.common.apply(&mut settings);
        self.output.apply(&mut settings);
        Ok(settings)
    }

    fn cloud_settings(&self) -> Result<Map> {
        let absolute = |path: &Option<PathBuf>| path.as_ref().map(std::path::absolute).transpose();
        let mut settings = Map::new();
        settings.switch_on("parallel", self.parallel);
        settings.switch_on("keep_tmp", self.keep_tmp);
        settings.set("deploy", self.no_deploy.then_some(false));
        settings.set("location", self.location.as_ref());
        settings.set("script_args", self.script_args.as_ref());
        settings.set("profiles_config", absolute(&self.profiles_config)?);
        settings.set("providers_config", absolute(&self.providers_config)?);
        Ok(settings)
    }

    /// `None` if there is nothing to show.
    fn carry_out(&self, cloud: &Cloud) -> Result<Option<Report>, Stop> {
        let takes_arguments = self.action.is_some() || !self.function.is_empty();
        let (arguments, names): (Vec<_>, Vec<_>) =
            self.names.iter().cloned().partition(|word| takes_arguments && word.contains('='));
        let arguments: Map = arguments.iter().filter_map(|word| word.split_once('=')).collect();
        if let Some(report) = self.look(cloud, &arguments)? {
            return Ok(Some(report));
        }
        if self.destroy {
            let selection = self.select(cloud, &names)?;
            if selection.is_empty() {
                tell("No machines were found to be destroyed\n");
                return Ok(None);
            }
            return Ok(self
                .is_agreed(&listed("be destroyed", &selection))?
                .then(|| cloud.destroy(selection)));
        }
        if let Some(action) = &self.action {
            let selection = self.select(cloud, &names)?;
            let is_agreed =
                self.is_agreed(&listed(&format!("be actioned with \"{action}\""), &selection))?;
            return Ok(is_agreed.then(|| cloud.act(action, selection, &arguments)));
        }
        match (&self.profile, &self.map) {
            (Some(profile), _) if !names.is_empty() => {
                let machines: Vec<_> = names
                    .iter()
                    .map(|name| Machine::of_profile(name, profile, Map::new()))
                    .collect();
                Ok(Some(cloud.create(cloud.plan(&machines, &[])?)))
            }
            (_, Some(path)) => Ok(self.apply_map(cloud, path)?),
            _ => Err(Status::USAGE
                .because(error!("Nothing was done: give -p PROFILE NAME, -m MAP, or see --help"))),
        }
    }

    /// The tasks that take no machines' names.
    fn look(&self, cloud: &Cloud, arguments: &Map) -> Result<Option<Report>> {
        let queries = [
            (self.query, Detail::Summary),
            (self.full_query, Detail::Full),
            (self.select_query, Detail::Selected),
        ];
        if let Some((_, detail)) = queries.into_iter().find(|(is_given, _)| *is_given) {
            return Ok(Some(match &self.map {
                Some(path) => cloud.query_map(detail, &self.chosen(&cloud.read_map(path)?)?)?,
                None => cloud.query(detail, "all")?,
            }));
        }
        let listings = [
            (&self.list_images, Listing::Images),
            (&self.list_locations, Listing::Locations),
            (&self.list_sizes, Listing::Sizes),
        ];
        let listing = listings
            .into_iter()
            .find_map(|(provider, listing)| Some((provider.as_ref()?, listing)));
        Ok(Some(match (listing, &self.list_profiles, self.function.as_slice()) {
            (Some((provider, listing)), ..) => cloud.list(listing, provider, arguments)?,
            (_, Some(provider), _) => cloud.list_profiles(provider)?,
            (.., [_, _]) if arguments.len() < self.names.len() => {
                bail!("a function's arguments are NAME=VALUE")
            }
            (.., [function, provider]) => cloud.function(function, provider, arguments)?,
            _ if self.list_providers => cloud.list_providers(),
            _ if self.update_bootstrap => {
                Report { data: cloud.update_bootstrap()?, has_failed: false }
            }
            _ => return Ok(None),
        }))
    }

    fn select(&self, cloud: &Cloud, names: &[String]) -> Result<Selection, Stop> {
        Ok(match (&self.map, &self.profile, names) {
            (Some(path), _, []) => cloud.select_map(&cloud.read_map(path)?)?,
            (None, Some(profile), [_, ..]) => cloud.select(names, &cloud.provider_of(profile)?)?,
            (None, None, [_, ..]) => cloud.select(names, "all")?,
            _ => {
                return Err(
                    Status::USAGE.because(error!("give either the machines' names or a map"))
                );
            }
        })
    }

    fn apply_map(&self, cloud: &Cloud, path: &str) -> Result<Option<Report>> {
        let all = cloud.read_map(path)?;
        if all.is_empty() {
            bail!("the map {path} has no machines");
        }
        let plan = cloud.plan(&self.chosen(&all)?, &all)?;
        let refused: Vec<_> =
            plan.refused().iter().map(|(name, problem)| format!("{name}: {problem}")).collect();
        let question = [
            paragraph("already exist", &plan.existing()),
            paragraph("cannot be created", &refused),
            paragraph("are set to be created", &plan.to_make()),
        ];
        let goes_on = plan.to_make().is_empty() || self.is_agreed(&question.concat())?;
        Ok(goes_on.then(|| cloud.converge(plan)))
    }

    /// The machines of a map that the command line names, or all of them.
    fn chosen(&self, all: &[Machine]) -> Result<Vec<Machine>> {
        let find = |name: &String| {
            all.iter()
                .find(|machine| machine.name == *name)
                .cloned()
                .explain(|| format!("`{name}` is not in the map"))
        };
        if self.names.is_empty() { Ok(all.to_vec()) } else { self.names.iter().map(find).collect() }
    }

    fn is_agreed(&self, question: &str) -> Result<bool> {
        if self.assume_yes || question.is_empty() {
            return Ok(true);
        }
        writeln!(io::stdout(), "{question}")?;
        crate::terminal::agrees_to_proceed(false, "-y")
    }
}

fn listed(fate: &str, selection: &Selection) -> String {
    let lines: Vec<_> = selection
        .places()
        .map(|[alias, driver, name]| format!("{name} ({alias}:{driver})"))
        .collect();
    paragraph(&format!("are set to {fate}"), &lines)
}

fn paragraph(predicate: &str, lines: &[impl AsRef<str>]) -> String {
    let list: String = lines.iter().map(|line| format!("  {}\n", line.as_ref())).collect();
    if lines.is_empty() {
        list
    } else {
        format!("The following virtual machines {predicate}:\n{list}")
    }
}

/// On standard error. Losing the terminal must not leave a machine half made.
fn tell(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}
