//! Virtual environments, made by `virtualenv` or by Python's own `venv`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::remove_tree;
use brine_host::process::{Command, Output};

use super::install::{ExistsAction, Install};
use super::pip::{Pip, Runner, interpreter_in};
use super::requirement::with_commas;
use super::staging::stage;
use crate::arguments::{Commas, given, refuse_option};
use crate::report::{checked, old_and_new, whole_output};

#[derive(Args)]
pub struct Creation {
    /// The program that makes it: a `virtualenv`, a `python`, or `venv`. By default the pillar or
    /// setting `venv_bin`, else `virtualenv` if it is installed, else `venv`.
    venv_bin: Option<String>,
    /// Lets it see the system's packages.
    system_site_packages: bool,
    /// Has no effect: setuptools has replaced distribute.
    #[arg(name = "distribute")]
    _distribute: bool,
    /// Empties it first.
    clear: bool,
    /// The interpreter.
    python: Option<String>,
    /// Folders where `virtualenv` looks for pip and setuptools.
    extra_search_dir: Commas,
    /// Keeps `virtualenv` from downloading those, or with false makes it.
    never_download: Option<bool>,
    /// The shell's prompt while it is active.
    prompt: Option<String>,
    /// Has no effect: pip is always included.
    #[arg(name = "pip")]
    _pip: bool,
    /// Makes `venv` link to the interpreter, not copy it.
    symlinks: bool,
}

impl Creation {
    fn run(&self, cx: &Context, path: &Path, runner: &Runner, upgrade: bool) -> Result<Output> {
        refuse_option("path", &path.to_string_lossy())?;
        let command = (self.command(cx, runner)?)
            .flag("--upgrade", upgrade)
            .flag("--clear", self.clear)
            .flag("--system-site-packages", self.system_site_packages)
            .option("--prompt", given(&self.prompt));
        let existed = path.symlink_metadata().is_ok();
        let output = command.cwd("/").arg(std::path::absolute(path)?).run()?;
        if !output.success() && !existed {
            // Half an environment would pass for a whole one next time.
            remove_tree(path)?;
        }
        Ok(output)
    }

    fn command(&self, cx: &Context, runner: &Runner) -> Result<Command> {
        let program = (given(&self.venv_bin).map(String::from))
            .or_else(|| cx.pillar().data.get_str("venv_bin").map(String::from))
            .or_else(|| cx.config().raw.get_str("venv_bin").map(String::from))
            .or_else(|| cx.which("virtualenv").map(|path| path.display().to_string()))
            .unwrap_or_else(|| "venv".to_owned());
        let python = given(&self.python);
        let file_name = program.rsplit('/').next().unwrap_or_default();
        let is_python = file_name.starts_with("python") || file_name.starts_with("pypy");
        if !is_python && !file_name.contains("venv") {
            let folders = self.extra_search_dir.iter();
            let download = |never| if never { "--never-download" } else { "--download" };
            return Ok((runner.command(cx, &program).option("--python", python))
                .args(folders.map(|folder| format!("--extra-search-dir={folder}")))
                .args(self.never_download.map(download))
                .flag("--symlinks", self.symlinks));
        }
        if !self.extra_search_dir.is_empty() || self.never_download.is_some() {
            bail!("`extra_search_dir` and `never_download` need virtualenv, not venv");
        }
        let command = match python {
            _ if program == "venv" => runner.command(cx, python.unwrap_or("python3")),
            Some(_) => bail!("`python` cannot be combined with `venv_bin: {program}`"),
            None => runner.command(cx, &program),
        };
        let is_module = is_python || program == "venv";
        Ok(command.flag("-m", is_module).flag("venv", is_module).flag("--symlinks", self.symlinks))
    }
}

/// Makes a virtual environment, and gives the output and exit status.
#[function(lenient)]
pub fn create(
    cx: &Context,
    /// Where it goes.
    path: PathBuf,
    #[arg(flatten)] creation: Creation,
    /// Makes `venv` update an environment whose Python was upgraded.
    upgrade: bool,
    #[arg(flatten)] runner: Runner,
) -> Result<Reply> {
    Ok(whole_output(&creation.run(cx, &path, &runner, upgrade)?))
}

/// Gives the folder that an environment's packages are in.
#[function]
pub fn get_site_packages(
    cx: &Context,
    /// The environment.
    venv: PathBuf,
) -> Result<String> {
    let code = "import sysconfig; print(sysconfig.get_path('purelib'))";
    Ok(cx.command(interpreter_in(&venv)?).args(["-c", code]).cwd("/").succeed()?.text())
}

/// The options of `pip.installed` that this state has under other names.
#[derive(Args)]
pub struct Renamed {
    /// Packages to install.
    pip_pkgs: Commas,
    /// Upgrades them, and those of `requirements`.
    pip_upgrade: bool,
    /// Installs over what is there.
    pip_ignore_installed: bool,
    /// What to do when a path exists: switch, ignore, wipe or back up.
    pip_exists_action: Option<ExistsAction>,
    /// The folder of pip's cache.
    #[arg(alias = "pip_download_cache")]
    pip_cache_dir: Option<String>,
    /// Uses no cache.
    pip_no_cache_dir: bool,
}

/// Makes sure that a virtual environment exists, and installs packages into it.
#[state(
    alias = "manage",
    unsupported = "use_wheel no_use_wheel pip_download process_dependency_links"
)]
pub fn managed(
    cx: &Context,
    /// The environment.
    name: String,
    #[arg(flatten)] creation: Creation,
    #[arg(flatten)] runner: Runner,
    #[arg(flatten)] renamed: Renamed,
    #[arg(flatten)] install: Install,
) -> Result<Plan> {
    let install = renamed.applied_to(install);
    // Finds a missing `salt://` file before anything is made.
    stage(&cx.scoped(|scope| scope.runas = None), &install.requirements, None)?;
    let python = Path::new(&name).join("bin/python");
    let pip = Pip { bin_env: Some(name.clone()), runner };
    let exists = python.exists();
    let version = move |cx: &Context, runner: &Runner| {
        // Salt reports standard error, where only Python 2 wrote its version.
        runner.command(cx, &python).cwd("/").arg("-V").run().map(|output| output.error_text())
    };
    let prediction = match (exists, creation.clear) {
        (false, _) => Outcome::new(Verdict::Pending, "The environment would be made"),
        (true, false) => Outcome::new(Verdict::Succeeded, "The environment exists"),
        (true, true) => Outcome::new(Verdict::Pending, "The environment would be cleared")
            .with_changes(
                map! { "cleared_packages" => pip.frozen(cx)?, "old" => version(cx, &pip.runner)? },
            ),
    };
    let cleared = prediction.changes.clone();
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        if exists && !creation.clear {
            outcome.say("The environment exists");
        } else {
            checked(creation.run(cx, Path::new(&name), &pip.runner, false)?)?;
            outcome.changes = cleared;
            outcome.changes.insert("new", version(cx, &pip.runner)?);
            outcome.say("Made the environment");
        }
        let packages: Vec<_> = renamed.pip_pkgs.iter().map(|text| with_commas(text)).collect();
        fill(cx, &pip, &install, &packages, outcome)
    }))
}

impl Renamed {
    fn applied_to(&self, mut install: Install) -> Install {
        install.upgrade |= self.pip_upgrade;
        install.ignore_installed |= self.pip_ignore_installed;
        install.no_cache_dir |= self.pip_no_cache_dir;
        install.exists_action = self.pip_exists_action.or(install.exists_action);
        install.cache_dir = self.pip_cache_dir.clone().or(install.cache_dir);
        install
    }
}

fn fill(
    cx: &Context,
    pip: &Pip,
    install: &Install,
    packages: &[String],
    outcome: &mut Outcome,
) -> Result<()> {
    if packages.is_empty() && install.requirements.is_empty() && install.editable.is_empty() {
        return Ok(());
    }
    let before = BTreeSet::from_iter(pip.frozen(cx)?);
    let output = install.run(cx, pip, packages)?;
    let after = BTreeSet::from_iter(pip.frozen(cx)?);
    if before != after {
        let listed =
            |lines: BTreeSet<String>| if lines.is_empty() { Value::from("") } else { lines.into() };
        outcome
            .changes
            .insert("packages", old_and_new(listed(&before - &after), listed(&after - &before)));
    }
    checked(output).map(drop)
}
