//! Node.js packages.

use brine_formats::json;
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::process::Command;

use crate::arguments::{Variables, given, refuse_option};
use crate::report::{checked, old_and_new};

pub const MODULE: Module = Module {
    name: "npm",
    doc: "Node.js packages.",
    functions: &[CACHE_CLEAN, CACHE_LIST, CACHE_PATH, INSTALL, LIST_PACKAGES, UNINSTALL],
    states: &[BOOTSTRAP, INSTALLED, REMOVED],
};

#[derive(Args)]
pub struct Npm {
    /// The user who runs npm.
    #[arg(alias = "runas")]
    user: Option<String>,
    /// Environment variables for it.
    #[arg(keyword)]
    env: Variables,
}

#[derive(Args)]
pub struct Project {
    /// The project's folder. Without it, packages are global.
    dir: Option<String>,
    #[arg(flatten)]
    npm: Npm,
}

impl Npm {
    fn command(&self, cx: &Context) -> Command {
        cx.command("npm").runas(given(&self.user)).envs(self.env.0.iter().cloned()).cwd("/")
    }
}

impl Project {
    fn command(&self, cx: &Context, subcommand: &str) -> Command {
        let command = self.npm.command(cx).arg(subcommand);
        match given(&self.dir) {
            Some(folder) => command.cwd(folder),
            None => command.arg("--global"),
        }
    }

    fn packages(&self, cx: &Context, only: Option<&str>, depth: Option<u32>) -> Result<Map> {
        let depth = depth.map(|depth| format!("--depth={depth}"));
        let command = self.command(cx, "list").args(["--json", "--silent"]).args(depth);
        // npm also fails for a missing or superfluous package, and still lists the rest.
        let output = command.args(only).run()?;
        let tree = json::load(&output.text()).map_err(|_| output.failure())?;
        Ok(tree.get("dependencies").and_then(Value::as_map).cloned().unwrap_or_default())
    }

    /// Installs the packages or, given none, what `package.json` lists.
    fn add(&self, cx: &Context, packages: &[String], how: &Installation) -> Result<Value> {
        packages.iter().try_for_each(|package| refuse_option("package", package))?;
        let command = (self.command(cx, "install").arg("--json"))
            .flag("--loglevel=error", how.silent)
            .flag("--dry-run", how.dry_run)
            // The address may hold a login.
            .envs(given(&how.registry).map(|registry| ("npm_config_registry", registry)));
        let text = checked(command.args(packages).run()?)?.text();
        let starts = text.match_indices('{').map(|(start, _)| start);
        let report = starts.filter_map(|start| json::load(&text[start..]).ok()).next();
        Ok(report.unwrap_or_else(|| text.into()))
    }

    fn remove(&self, cx: &Context, package: &str) -> Result<()> {
        refuse_option("package", package)?;
        checked(self.command(cx, "uninstall").arg(package).run()?).map(drop)
    }
}

#[derive(Args)]
pub struct Installation {
    /// The registry, in place of the configured one.
    registry: Option<String>,
    /// Only reports what would be installed.
    #[arg(keyword)]
    dry_run: bool,
    /// Has npm report only errors.
    #[arg(keyword, default = true)]
    silent: bool,
}

/// Installs packages or, given none, what `package.json` lists. Gives npm's report.
#[function]
pub fn install(
    cx: &Context,
    /// The package.
    pkg: Option<String>,
    /// Several packages, in place of `pkg`.
    pkgs: OneOrMany<String>,
    #[arg(flatten)] project: Project,
    #[arg(flatten)] how: Installation,
) -> Result<Value> {
    project.add(cx, &pkg.map_or(pkgs.0, |package| vec![package]), &how)
}

/// Removes a package, and tells whether that worked.
#[function]
pub fn uninstall(
    cx: &Context,
    /// The package.
    pkg: String,
    #[arg(flatten)] project: Project,
) -> Reply {
    Reply::true_or_false(project.remove(cx, &pkg))
}

/// Describes each installed package.
#[function(name = "list")]
pub fn list_packages(
    cx: &Context,
    /// Only this package.
    pkg: Option<String>,
    #[arg(flatten)] project: Project,
    /// How many levels of dependencies to include.
    #[arg(keyword)]
    depth: Option<u32>,
) -> Result<Map> {
    project.packages(cx, given(&pkg), depth)
}

/// Empties the cache, and tells whether that worked.
#[function]
pub fn cache_clean(
    cx: &Context,
    /// Only this entry.
    path: Option<String>,
    #[arg(flatten)] npm: Npm,
    /// Confirms, which npm asks for before it removes everything.
    #[arg(keyword)]
    force: bool,
) -> Reply {
    let command = npm.command(cx).args(["cache", "clean"]).args(path).flag("--force", force);
    Reply::true_or_false(command.succeed().map(drop))
}

/// Lists the cache.
#[function]
pub fn cache_list(
    cx: &Context,
    /// Only this package.
    path: Option<String>,
    #[arg(flatten)] npm: Npm,
) -> Result<String> {
    Ok(npm.command(cx).args(["cache", "ls"]).args(path).succeed()?.text())
}

/// Gives the folder of the cache.
#[function]
pub fn cache_path(cx: &Context, #[arg(flatten)] npm: Npm) -> Result<String> {
    Ok(npm.command(cx).args(["config", "get", "cache"]).succeed()?.text())
}

/// Makes sure that Node.js packages are installed.
#[state(strict)]
pub fn installed(
    cx: &Context,
    /// The package, with a version if wanted: `less@4.2.0`.
    name: String,
    /// Several packages, in place of `name`.
    pkgs: OneOrMany<String>,
    #[arg(flatten)] project: Project,
    /// Installs them even if they are there.
    force_reinstall: bool,
    /// The registry, in place of the configured one.
    registry: Option<String>,
) -> Result<Plan> {
    let wanted = if pkgs.is_empty() { vec![name] } else { pkgs.0 };
    let present = project.packages(cx, None, Some(0))?;
    let is_missing = |package: &&String| force_reinstall || !is_met(package, &present);
    let missing: Vec<_> = wanted.iter().filter(is_missing).cloned().collect();
    if missing.is_empty() {
        return Ok(Plan::unchanged("All the packages are installed already"));
    }
    let changes = old_and_new(List::new(), missing.clone());
    Ok(Plan::change("The packages would be installed", changes.clone(), move |cx, outcome| {
        project.add(cx, &missing, &Installation { registry, dry_run: false, silent: true })?;
        outcome.changes = changes;
        outcome.say("Installed the packages");
        Ok(())
    }))
}

/// A range, a tag, a path or an address is never known to be met.
fn is_met(package: &str, present: &Map) -> bool {
    let split = package.rsplit_once('@').filter(|(name, _)| !name.is_empty());
    let (name, wanted) = split.unwrap_or((package, ""));
    let version = present.get(name).and_then(|details| details.get("version"));
    version.is_some_and(|version| wanted.is_empty() || version.as_str() == Some(wanted))
}

/// Makes sure that a Node.js package is not installed.
#[state(strict)]
pub fn removed(
    cx: &Context,
    /// The package.
    name: String,
    #[arg(flatten)] project: Project,
) -> Result<Plan> {
    if !project.packages(cx, None, Some(0))?.contains_key(&name) {
        return Ok(Plan::unchanged(format!("{name} is not installed")));
    }
    Ok(Plan::change(format!("{name} would be removed"), Map::new(), move |cx, outcome| {
        project.remove(cx, &name)?;
        outcome.say(format!("Removed {name}"));
        outcome.changes.insert(name, "Removed");
        Ok(())
    }))
}

/// Makes sure that what a project's `package.json` lists is installed.
#[state(strict)]
pub fn bootstrap(
    cx: &Context,
    /// The project's folder.
    name: String,
    #[arg(flatten)] npm: Npm,
    /// Has npm report only errors.
    #[arg(default = true)]
    silent: bool,
) -> Result<Plan> {
    const DONE: &str = "The project's packages are installed already";
    let project = Project { dir: Some(name.clone()), npm };
    let how = move |dry_run| Installation { registry: None, dry_run, silent };
    let is_idle = |report: &Value| {
        let counts = ["added", "removed", "changed", "updated"].map(|count| report.get(count));
        report.as_map().is_some() && !counts.into_iter().flatten().any(Value::is_truthy)
    };
    let report = project.add(cx, &[], &how(true))?;
    let prediction = if is_idle(&report) {
        Outcome::new(Verdict::Succeeded, DONE)
    } else {
        Outcome::new(Verdict::Pending, "The project's packages would be installed")
            .with_changes(old_and_new(List::new(), report))
    };
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        if is_idle(&project.add(cx, &[], &how(false))?) {
            outcome.say(DONE);
        } else {
            outcome.changes.insert(name, "Bootstrapped");
            outcome.say("Installed the project's packages");
        }
        Ok(())
    }))
}
