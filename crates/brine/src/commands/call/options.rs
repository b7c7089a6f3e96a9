//! The command line of `salt-call`.

use std::ffi::OsString;
use std::path::PathBuf;

use brine_diagnostic::{Result, bail};
use brine_value::{Map, map};
use clap::Parser;

use crate::options::{CommonOptions, OutputOptions, Overrides};

/// Runs a function on this machine
#[derive(Parser)]
#[command(override_usage = "salt-call [OPTIONS] FUNCTION [ARGUMENT | NAME=VALUE]...")]
pub struct Options {
    /// The function, such as state.apply
    pub function: Option<String>,
    /// Its arguments, each read as YAML
    pub arguments: Vec<OsString>,

    /// Take files and pillar from this machine, and contact no master
    #[arg(long)]
    local: bool,
    /// A folder of states for the base environment; may be repeated
    #[arg(long, value_name = "FOLDER")]
    file_root: Vec<PathBuf>,
    /// A folder of pillar for the base environment; may be repeated
    #[arg(long, value_name = "FOLDER")]
    pillar_root: Vec<PathBuf>,
    /// The minion's id
    #[arg(long)]
    id: Option<String>,
    /// The folder for cached files and locks
    #[arg(long, value_name = "FOLDER")]
    cachedir: Option<PathBuf>,
    /// Run as this user
    #[arg(long = "priv", value_name = "USER")]
    user: Option<String>,
    /// Exit with the function's own return code
    #[arg(long)]
    retcode_passthrough: bool,
    /// Named arguments whose values stay text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub no_parse: Vec<String>,
    /// Show the grains
    #[arg(short = 'g', long = "grains", conflicts_with_all = ["function", "doc"])]
    pub grains_run: bool,
    /// Show the documentation of the functions whose names start with FUNCTION
    #[arg(short, long, visible_alias = "documentation", conflicts_with = "arguments")]
    pub doc: bool,
    /// Run with no grains
    #[arg(long)]
    skip_grains: bool,
    /// Gather grains afresh, as Brine always does
    #[arg(long)]
    refresh_grains_cache: bool,
    /// Show the job's details along with its result
    #[arg(long = "metadata")]
    pub print_metadata: bool,
    /// YAML data to store with the job
    #[arg(long = "set-metadata", value_name = "YAML")]
    pub metadata: Option<String>,
    /// The master to use
    #[arg(long, value_name = "HOST")]
    master: Option<String>,
    /// How long to wait for the master
    #[arg(short = 't', long = "timeout", value_name = "SECONDS")]
    auth_timeout: Option<u32>,
    /// Keep the result from the master
    #[arg(long)]
    no_return_event: bool,
    /// Also give the result to these modules of `_returners`
    #[arg(long = "return", value_name = "NAMES")]
    pub returner: Option<String>,
    /// Further folders of Python modules
    #[arg(short, long, value_name = "FOLDER", value_delimiter = ',')]
    module_dirs: Vec<PathBuf>,
    /// A further folder of Python states
    #[arg(long, value_name = "FOLDER")]
    states_dir: Vec<PathBuf>,

    #[command(flatten)]
    unsupported: Unsupported,
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

/// Options of Salt's that are parsed only to say plainly that Brine lacks them.
#[derive(clap::Args)]
struct Unsupported {
    #[arg(long, hide = true)]
    proxyid: Option<String>,
    #[arg(long, hide = true)]
    module_executors: Option<String>,
    #[arg(long, hide = true)]
    executor_opts: Option<String>,
    #[arg(short, long, hide = true)]
    resources: bool,
    #[arg(long, hide = true)]
    enable_profiling: bool,
}

impl Options {
    /// The settings that these options override.
    pub fn settings(&self) -> Result<Map> {
        self.unsupported.refuse()?;
        let mut settings = Map::new();
        settings.switch_on("local", self.local);
        settings.set("file_client", self.local.then_some("local"));
        for (setting, roots) in
            [("file_roots", &self.file_root), ("pillar_roots", &self.pillar_root)]
        {
            let roots = roots.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
            settings.set(setting, (!roots.is_empty()).then(|| map! { "base" => roots }));
        }
        for (setting, folders) in
            [("module_dirs", &self.module_dirs), ("states_dirs", &self.states_dir)]
        {
            let folders = folders.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
            settings.set(setting, (!folders.is_empty()).then_some(folders));
        }
        settings.set("id", self.id.as_ref().filter(|id| !id.is_empty()));
        settings.set("cachedir", self.cachedir.as_ref().map(std::path::absolute).transpose()?);
        settings.set("user", self.user.as_ref());
        settings.switch_on("retcode_passthrough", self.retcode_passthrough);
        settings.switch_on("skip_grains", self.skip_grains);
        settings.switch_on("refresh_grains_cache", self.refresh_grains_cache);
        settings.set("master", self.master.as_ref());
        settings.set("auth_timeout", self.auth_timeout);
        settings.switch_on("no_return_event", self.no_return_event);
        settings.set("fun", self.function.as_ref());
        settings.insert(
            "arg",
            self.arguments.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>(),
        );
        settings.insert("__cli", "salt-call");
        self.common.apply(&mut settings);
        self.output.apply(&mut settings);
        Ok(settings)
    }
}

impl Unsupported {
    fn refuse(&self) -> Result<()> {
        let given = |value: &Option<String>| value.as_ref().is_some_and(|value| !value.is_empty());
        let options = [
            ("--proxyid", given(&self.proxyid)),
            ("--module-executors", given(&self.module_executors)),
            ("--executor-opts", given(&self.executor_opts)),
            ("--resources", self.resources),
            ("--enable-profiling", self.enable_profiling),
        ];
        match options.iter().find(|(_, given)| *given) {
            Some((option, _)) => bail!("Brine does not support the option {option}"),
            None => Ok(()),
        }
    }
}
