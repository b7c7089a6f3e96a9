//! Finding the right pip, and asking it things.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brine_formats::json;
use brine_function::prelude::*;
use brine_host::process::{Command, is_executable};
use pep440_rs::Version;

use super::install::Sources;
use super::requirement::normalized;
use crate::arguments::{Variables, given};
use crate::report::{checked, old_and_new, without_logins};

#[derive(Args, Clone)]
pub struct Pip {
    /// A virtual environment, or the path of a `pip` or a `python`. By default `python3` is used.
    #[arg(alias = "pip_bin")]
    pub bin_env: Option<String>,
    #[arg(flatten)]
    pub runner: Runner,
}

#[derive(Args, Clone)]
pub struct Runner {
    /// The user who runs the command.
    pub user: Option<String>,
    /// The folder to run it in.
    pub cwd: Option<String>,
    /// Environment variables for it.
    #[arg(keyword)]
    env_vars: Variables,
    /// More of them.
    #[arg(keyword)]
    env: Variables,
    /// Has no effect on the result: output is always collected.
    #[arg(keyword, name = "use_vt")]
    _use_vt: bool,
}

impl Runner {
    pub fn command(&self, cx: &Context, program: impl AsRef<Path>) -> Command {
        // Builds may read text in the locale's encoding.
        (cx.command(program.as_ref()).env("LC_ALL", "C.UTF-8"))
            .runas(given(&self.user))
            .envs(self.env.0.iter().chain(&self.env_vars.0).cloned())
    }
}

impl Pip {
    pub fn command(&self, cx: &Context, subcommand: &str) -> Result<Command> {
        let environment = given(&self.bin_env).map(Path::new).filter(|path| path.is_dir());
        let program = match (environment, given(&self.bin_env)) {
            (Some(folder), _) => interpreter_in(folder)?,
            (None, program) => {
                let program = program.unwrap_or("python3");
                cx.which(program).explain(|| format!("cannot run pip: there is no {program}"))?
            }
        };
        let mut command = self.runner.command(cx, &program).env("PIP_NO_INPUT", "1");
        if program.file_name().is_some_and(|name| name.to_string_lossy().contains("python")) {
            command = command.args(["-m", "pip"]);
        }
        if let Some(folder) = environment {
            command = command.env("VIRTUAL_ENV", folder);
        }
        // `python -m` imports from the current folder, so that must not be just any folder.
        let command = command.cwd(given(&self.runner.cwd).unwrap_or("/"));
        Ok(command.args(["--disable-pip-version-check", subcommand]))
    }

    /// Each package's version, in the environment or else in the folder `target`.
    pub fn packages(&self, cx: &Context, target: Option<&str>) -> Result<BTreeMap<String, String>> {
        let packages = listing(self.command(cx, "list")?.option("--path", target))?;
        Ok(packages
            .iter()
            .map(|item| (normalized(&field(item, "name")), field(item, "version")))
            .collect())
    }

    pub fn frozen(&self, cx: &Context) -> Result<Vec<String>> {
        Ok(checked(self.command(cx, "freeze")?.arg("--all").run()?)?.lines())
    }

    pub fn outdated(&self, cx: &Context) -> Result<BTreeMap<String, String>> {
        let describe = |item: &Value| {
            let (version, kind) = (field(item, "latest_version"), field(item, "latest_filetype"));
            (field(item, "name"), format!("{version} [{kind}]"))
        };
        Ok(listing(self.command(cx, "list")?.arg("--outdated"))?.iter().map(describe).collect())
    }

    /// The versions that the sources offer, oldest first, with pre-releases.
    pub fn available(&self, cx: &Context, name: &str, sources: &Sources) -> Result<Vec<Version>> {
        let ask = |subcommand, words: &[&str]| -> Result<String> {
            let command = sources.add_to(cx, self.command(cx, subcommand)?)?;
            Ok(command.arg("--pre").args(words).merge_stderr().run()?.text())
        };
        let mut answer = ask("index", &["versions", name])?;
        if answer.contains("unknown command") {
            // Before 21.2, pip lists versions only when it refuses one.
            answer = ask("install", &[&format!("{name}==0.dev0+none")])?;
        }
        let list = answer.lines().find_map(|line| {
            line.split_once("Available versions: ").or_else(|| line.split_once("(from versions: "))
        });
        let list = list.unwrap_or_default().1.trim_end_matches(')');
        let mut versions: Vec<Version> = list.split(", ").filter_map(|v| v.parse().ok()).collect();
        versions.sort();
        Ok(versions)
    }

    /// Upgrades what it can, and gives `changes`, `result` and `comment`.
    pub fn upgrade(&self, cx: &Context, names: impl Iterator<Item = String>) -> Result<Map> {
        let old = self.packages(cx, None)?;
        let mut problems = Vec::new();
        for name in names {
            let output = self.command(cx, "install")?.args(["--upgrade", &name]).run()?;
            problems
                .extend(output.checked().err().map(|problem| without_logins(problem.message())));
        }
        let changes: Map = (self.packages(cx, None)?.into_iter())
            .filter(|(name, version)| old.get(name) != Some(version))
            .map(|(name, new)| (name.clone(), old_and_new(old.get(&name).map_or("", |v| v), new)))
            .collect();
        let result = problems.is_empty();
        Ok(map! { "changes" => changes, "result" => result, "comment" => problems.join("\n") })
    }
}

pub fn interpreter_in(environment: &Path) -> Result<PathBuf> {
    let candidates = ["python", "bin/python", "bin/python3"].map(|name| environment.join(name));
    (candidates.into_iter().find(|path| is_executable(path)))
        .explain(|| format!("{} is not a Python environment", environment.display()))
}

fn listing(command: Command) -> Result<Vec<Value>> {
    let text = checked(command.arg("--format=json").run()?)?.text();
    let line = text.lines().find(|line| line.starts_with('[')).explain(|| "pip gave no list")?;
    Ok(json::load(line).explain(|| "cannot read pip's list")?.parse()?)
}

fn field(item: &Value, name: &str) -> String {
    item.get(name).map(Value::to_string).unwrap_or_default()
}
