//! The options of `pip install` and `pip uninstall`.

use brine_function::prelude::*;
use brine_host::process::{Command, Output};

use super::pip::Pip;
use super::staging::stage;
use crate::arguments::{Commas, given};

#[derive(Args, Clone)]
pub struct Sources {
    /// The package index, in place of PyPI.
    #[arg(keyword)]
    index_url: Option<String>,
    /// Further indexes.
    #[arg(keyword)]
    extra_index_url: OneOrMany<String>,
    /// Uses no index, only `find_links`.
    #[arg(keyword)]
    no_index: bool,
    /// Folders or pages that hold packages.
    #[arg(keyword)]
    find_links: Commas,
    /// Hosts whose certificates are not checked.
    #[arg(keyword)]
    trusted_host: OneOrMany<String>,
    /// A file of certificate authorities.
    #[arg(keyword)]
    cert: Option<String>,
    #[arg(flatten)]
    connection: Connection,
}

#[derive(Args, Clone)]
pub struct Connection {
    /// A proxy's address, by default from `proxy_host` and `proxy_port`. False ignores those.
    #[arg(keyword)]
    proxy: Option<Value>,
    /// How many seconds to wait for a server.
    #[arg(keyword)]
    timeout: Option<u32>,
    /// A file for pip's detailed log.
    #[arg(keyword)]
    log: Option<String>,
}

impl Sources {
    pub fn add_to(&self, cx: &Context, command: Command) -> Result<Command> {
        let index = given(&self.index_url);
        if self.no_index && (index.is_some() || !self.extra_index_url.is_empty()) {
            bail!("`no_index` cannot be combined with `index_url` or `extra_index_url`");
        }
        let command = addresses(command, "--index-url", index.as_slice());
        let command = addresses(command, "--extra-index-url", &self.extra_index_url);
        let command = addresses(command, "--find-links", &self.find_links);
        let command = each(command, "--trusted-host", &self.trusted_host)
            .flag("--no-index", self.no_index)
            .option("--cert", given(&self.cert));
        Ok(self.connection.add_to(cx, command))
    }
}

impl Connection {
    fn add_to(&self, cx: &Context, command: Command) -> Command {
        let proxy = match &self.proxy {
            Some(Value::Bool(false)) => None,
            Some(proxy) if proxy.is_truthy() => Some(proxy.to_string()),
            _ => configured_proxy(cx),
        };
        let timeout =
            self.timeout.filter(|&seconds| seconds > 0).map(|seconds| seconds.to_string());
        addresses(command, "--proxy", proxy.as_slice())
            .option("--timeout", timeout)
            .option("--log", given(&self.log))
    }
}

fn configured_proxy(cx: &Context) -> Option<String> {
    let setting = |name: &str| cx.config().raw.get(name).filter(|value| value.is_truthy());
    let login = setting("proxy_username").zip(setting("proxy_password"));
    let login = login.map(|(user, password)| format!("{user}:{password}@")).unwrap_or_default();
    Some(format!("http://{login}{}:{}", setting("proxy_host")?, setting("proxy_port")?))
}

fn each(command: Command, option: &str, values: &[impl AsRef<str>]) -> Command {
    let values = values.iter().map(AsRef::as_ref).filter(|value| !value.is_empty());
    command.args(values.flat_map(|value| [option, value]))
}

/// Addresses with a login go by the environment, which other users cannot read.
fn addresses(command: Command, option: &str, values: &[impl AsRef<str>]) -> Command {
    let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
    if !values.iter().any(|value| value.contains('@')) {
        return each(command, option, &values);
    }
    let variable = option.replace("--", "PIP_").replace('-', "_").to_uppercase();
    command.env(variable, values.join(" "))
}

choice! { pub enum ExistsAction { Switch = "s", Ignore = "i", Wipe = "w", Backup = "b" } }

/// Words, or mappings of an option to its value.
#[derive(Clone, Default)]
pub struct ExtraArgs(Vec<String>);

impl FromValue for ExtraArgs {
    const EXPECTED: &'static str = "a list of words, or of mappings from an option to its value";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let mut words = Vec::new();
        for item in value.parse::<OneOrMany<Value>>()?.iter() {
            match item.as_map() {
                None => words.push(item.parse()?),
                Some(options) => {
                    for (option, value) in options {
                        words.extend([option.parse::<String>()?, value.parse()?]);
                    }
                }
            }
        }
        Ok(Self(words))
    }

    fn when_absent() -> Option<Self> {
        Some(Self::default())
    }
}

#[derive(Args, Clone)]
pub struct Install {
    /// Requirements files: paths, addresses or `salt://` files.
    pub requirements: Commas,
    /// Folders or repositories to install in editable mode.
    #[arg(keyword)]
    pub editable: Commas,
    /// Upgrades to the newest allowed version.
    #[arg(keyword)]
    pub upgrade: bool,
    /// Installs again what is installed.
    #[arg(keyword)]
    pub force_reinstall: bool,
    /// Installs over what is there, without removing it.
    #[arg(keyword)]
    pub ignore_installed: bool,
    /// What to do when a path exists: switch, ignore, wipe or back up.
    #[arg(keyword)]
    pub exists_action: Option<ExistsAction>,
    /// Leaves dependencies out.
    #[arg(keyword)]
    no_deps: bool,
    /// Allows pre-releases.
    #[arg(keyword)]
    pub pre_releases: bool,
    /// Packages to build from source, or `:all:`.
    #[arg(keyword)]
    no_binary: Commas,
    /// A folder to install into.
    #[arg(keyword)]
    pub target: Option<String>,
    /// The folder that editable repositories are checked out in.
    #[arg(keyword)]
    source: Option<String>,
    /// The folder of pip's cache.
    #[arg(keyword, alias = "download_cache")]
    pub cache_dir: Option<String>,
    /// Uses no cache.
    #[arg(keyword)]
    pub no_cache_dir: bool,
    /// Options for `setup.py`, before its command.
    #[arg(keyword)]
    global_options: Commas,
    /// Options for `setup.py install`.
    #[arg(keyword)]
    install_options: Commas,
    /// Further arguments for pip.
    #[arg(keyword)]
    extra_args: ExtraArgs,
    #[arg(flatten)]
    pub sources: Sources,
}

impl Install {
    pub fn run(&self, cx: &Context, pip: &Pip, packages: &[String]) -> Result<Output> {
        let staged = stage(cx, &self.requirements, given(&pip.runner.user))?;
        let command = self.sources.add_to(cx, pip.command(cx, "install")?)?;
        let command = each(command, "--editable", &self.editable);
        let command = each(command, "--no-binary", &self.no_binary);
        let command = each(command, "--global-option", &self.global_options);
        each(command, "--install-option", &self.install_options)
            .args(staged.files.iter().flat_map(|file| ["--requirement".as_ref(), file.as_os_str()]))
            .flag("--upgrade", self.upgrade)
            .flag("--force-reinstall", self.force_reinstall)
            .flag("--ignore-installed", self.ignore_installed)
            .flag("--no-deps", self.no_deps)
            .flag("--pre", self.pre_releases)
            .flag("--no-cache-dir", self.no_cache_dir)
            .option("--exists-action", self.exists_action.map(ExistsAction::as_str))
            .option("--target", given(&self.target))
            .option("--src", given(&self.source))
            .option("--cache-dir", given(&self.cache_dir))
            .args(packages)
            .args(&self.extra_args.0)
            .run()
    }
}

#[derive(Args)]
pub struct Uninstall {
    /// Requirements files whose packages are removed too.
    requirements: Commas,
    #[arg(flatten)]
    pub pip: Pip,
    #[arg(flatten)]
    connection: Connection,
    /// Further arguments for pip.
    #[arg(keyword)]
    extra_args: ExtraArgs,
}

impl Uninstall {
    pub fn run(&self, cx: &Context, packages: &[String]) -> Result<Output> {
        let staged = stage(cx, &self.requirements, given(&self.pip.runner.user))?;
        (self.connection.add_to(cx, self.pip.command(cx, "uninstall")?).arg("--yes"))
            .args(staged.files.iter().flat_map(|file| ["--requirement".as_ref(), file.as_os_str()]))
            .args(packages)
            .args(&self.extra_args.0)
            .run()
    }
}
