//! `pkg.installed`.

use brine_function::prelude::*;

use crate::holds::Hold;
use crate::inventory::change;
use crate::manager::Manager;
use crate::options::{Flag, Options};
use crate::provider::{Verification, apt};
use crate::refresh::Refresh;
use crate::request::{Selection, Wanted, listed, names};

/// Makes sure that packages are installed, in the wanted versions.
#[state(unsupported = "root advisory_ids")]
pub fn installed(
    cx: &Context,
    /// The package, unless `pkgs` or `sources` is given.
    name: String,
    #[arg(flatten)] selection: Selection,
    #[arg(flatten)] goal: Goal,
    #[arg(flatten)] options: Options,
) -> Result<Plan> {
    if selection.is_empty_list() {
        return Ok(Plan::unchanged("No packages are listed"));
    }
    let wanted = match selection.files(goal.sources.as_ref())? {
        Some(files) => files,
        None => selection.for_state(&name)?,
    };
    let mut work = Work::new(Manager::new(cx, options)?, wanted, goal)?;
    work.resolve_latest(cx)?;
    work.observe(cx)?;
    if work.install.is_empty() && work.reinstall.is_empty() && work.unpurge.is_empty() {
        return work.plan_holds(cx);
    }
    let (comment, changes) = work.predict(cx)?;
    Ok(Plan::change(comment, changes, move |cx, outcome| work.apply(cx, outcome)))
}

#[derive(Args)]
pub struct Goal {
    /// Package files in place of `name`, each a `name: source` pair with a URL or an absolute path.
    sources: Option<Value>,
    /// Whether to refresh the package lists before installing. By default that happens once in a run.
    refresh: Option<Flag>,
    /// Holds the packages at their version, or if false releases them.
    hold: Option<bool>,
    /// Accepts a version that is newer than the wanted one.
    allow_updates: bool,
    /// Installs the packages again even if they are there.
    reinstall: bool,
    /// Reinstalls packages whose files were altered: true, or a list of `ignore_types` and `verify_options` (rpm).
    pkg_verify: Option<Value>,
    /// Has no effect: Brine makes no search for similar names.
    #[arg(name = "skip_suggestions")]
    _skip_suggestions: bool,
}

struct Work {
    manager: Manager,
    goal: Goal,
    refresh: Refresh,
    verification: Option<Verification>,
    wanted: Vec<Wanted>,
    install: Vec<Wanted>,
    reinstall: Vec<Wanted>,
    /// Installed, but selected for purging.
    unpurge: Vec<String>,
}

impl Work {
    fn new(manager: Manager, wanted: Vec<Wanted>, goal: Goal) -> Result<Self> {
        let verification = match &goal.pkg_verify {
            Some(Value::Bool(true)) => Some(Verification::default()),
            Some(Value::List(items)) => {
                let settings = items.iter().filter_map(Value::as_map).flatten().collect();
                Some(Verification::from_map(&settings)?)
            }
            _ => None,
        };
        if verification.is_some() && manager.provider.scheme() != crate::version::Scheme::Rpm {
            return Err(manager.provider.cannot("verify packages, as `pkg_verify` asks"));
        }
        let refresh = Refresh::of_state(goal.refresh);
        let (install, reinstall, unpurge) = Default::default();
        Ok(Self { manager, goal, refresh, verification, wanted, install, reinstall, unpurge })
    }

    /// Replaces the version `latest` with a newer version on offer, or with no demand if there is none.
    fn resolve_latest(&mut self, cx: &Context) -> Result<()> {
        let is_latest = |package: &Wanted| package.version.as_deref() == Some("latest");
        let latest: Vec<_> =
            self.wanted.iter().filter(|package| is_latest(package)).cloned().collect();
        if latest.is_empty() {
            return Ok(());
        }
        self.manager.refresh(cx, std::mem::replace(&mut self.refresh, Refresh::Never))?;
        let mut newer = self.manager.newer_versions(cx, &names(&latest))?;
        for package in self.wanted.iter_mut().filter(|package| is_latest(package)) {
            package.version = newer.remove(&package.name);
        }
        Ok(())
    }

    fn observe(&mut self, cx: &Context) -> Result<()> {
        let inventory = self.manager.inventory(cx)?;
        for package in &self.wanted {
            if inventory.purge_desired.contains(&package.name) {
                self.unpurge.push(package.name.clone());
            }
            let installed = self.manager.installed_versions(cx, &package.name)?;
            if !installed.is_empty() && self.goal.reinstall {
                self.reinstall.push(package.clone());
            } else if !self.is_met(cx, package, &installed)? {
                self.install.push(package.clone());
            } else if self.is_altered(cx, package)? {
                self.reinstall.push(package.clone());
            }
        }
        Ok(())
    }

    fn is_met(&self, cx: &Context, package: &Wanted, installed: &[Str]) -> Result<bool> {
        Ok(match (&package.source, &package.version) {
            _ if installed.is_empty() => false,
            (Some(source), _) => {
                let (_, file) = self.manager.open(cx, source)?;
                self.manager.constraint(&file.version).allows_any(installed)
            }
            (None, Some(version)) if self.goal.allow_updates => {
                self.manager.constraint(version).or_newer().allows_any(installed)
            }
            (None, Some(version)) => self.manager.constraint(version).allows_any(installed),
            (None, None) => true,
        })
    }

    fn is_altered(&self, cx: &Context, package: &Wanted) -> Result<bool> {
        let Some(how) = &self.verification else { return Ok(false) };
        Ok(!self.manager.provider.verify(cx, &[&package.name], how)?.is_empty())
    }

    /// The packages whose hold must change; none where the provider has no holds to release.
    fn pending_holds(&self, cx: &Context) -> Result<Vec<Wanted>> {
        let provider = self.manager.provider;
        let Some(hold) = self.goal.hold.filter(|held| *held || provider.holding().is_ok()) else {
            return Ok(Vec::new());
        };
        let packages: Vec<_> = names(&self.wanted).into_iter().map(Wanted::named).collect();
        Hold::from(hold).pending(cx, provider, &packages)
    }

    /// The plan when every package is as wanted.
    fn plan_holds(self, cx: &Context) -> Result<Plan> {
        let pending = self.pending_holds(cx)?;
        if pending.is_empty() {
            return Ok(Plan::unchanged(format!("Already installed: {}", listed(&self.wanted))));
        }
        let hold = Hold::from(self.goal.hold == Some(true));
        let comment = format!("Would be {}: {}", hold.adjective(), listed(&pending));
        Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
            for package in &pending {
                let status = hold.set(cx, self.manager.provider.holding()?, package)?;
                outcome.say(hold.done(&package.name, &status));
                outcome.changes.insert(&package.name, status);
            }
            Ok(())
        }))
    }

    fn predict(&self, cx: &Context) -> Result<(String, Map)> {
        // Finding the versions takes a refresh and a query, which a real run would waste.
        let mut changes = if cx.scope().dry_run { self.forecast(cx)? } else { Map::new() };
        let others = self.reinstall.iter().map(Wanted::to_string).chain(self.unpurge.clone());
        for name in self.install.iter().map(|package| package.name.clone()).chain(others) {
            changes.entry(name).or_insert_with(|| change("", "installed").into());
        }
        let lists = [
            ("installed or updated", listed(&self.install)),
            ("reinstalled", listed(&self.reinstall)),
            ("no longer selected for purging", listed(&self.unpurge)),
        ];
        let lines = lists.iter().filter(|(_, list)| !list.is_empty());
        let lines: Vec<_> = lines.map(|(what, list)| format!("Would be {what}: {list}")).collect();
        Ok((lines.join("\n"), changes))
    }

    /// The versions that would be installed, where the repositories tell.
    fn forecast(&self, cx: &Context) -> Result<Map> {
        let from_repositories = || self.install.iter().filter(|package| package.source.is_none());
        let free: Vec<_> =
            from_repositories().filter(|package| package.version.is_none()).cloned().collect();
        if !free.is_empty() {
            self.manager.refresh(cx, self.refresh)?;
        }
        let candidates = self.manager.candidates(cx, &names(&free))?;
        let mut changes = Map::new();
        for package in from_repositories() {
            let version = match &package.version {
                None => candidates.get(&package.name).cloned(),
                Some(range) if self.manager.constraint(range).single().is_none() => None,
                Some(version) => self.manager.best_offer(cx, &package.name, version)?.ok(),
            };
            changes.insert(&package.name, change("", version.as_deref().unwrap_or("installed")));
        }
        Ok(changes)
    }

    fn apply(self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        self.manager.install(
            cx,
            &self.install,
            &self.reinstall,
            self.refresh,
            &mut outcome.changes,
        )?;
        self.cancel_purges(cx, outcome)?;
        let mut done = Vec::new();
        for package in self.install.iter().chain(&self.reinstall) {
            match self.shortfall(cx, package)? {
                Some(reason) => outcome.fail(reason),
                None => done.push(package),
            }
        }
        if !done.is_empty() {
            outcome.say(format!("Installed or updated: {}", listed(done)));
        }
        self.apply_holds(cx, outcome)
    }

    fn cancel_purges(&self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        if !self.unpurge.is_empty() {
            let changes = apt::dpkg::unpurge(cx, &self.unpurge)?;
            outcome.changes.insert("purge_desired", changes);
            outcome.say(format!("No longer selected for purging: {}", listed(&self.unpurge)));
        }
        Ok(())
    }

    /// Why a package is still not as wanted, although the package manager succeeded.
    fn shortfall(&self, cx: &Context, package: &Wanted) -> Result<Option<String>> {
        // apt also takes the version as part of the name.
        let name = package.name.split('=').next().unwrap_or_default();
        let installed = self.manager.installed_versions(cx, name)?;
        Ok(if installed.is_empty() {
            Some(match &*self.manager.provider.providers_of(cx, name)? {
                [] => format!(
                    "No package named {name} is installed, although the package manager succeeded"
                ),
                providers => format!(
                    "{name} is a virtual package: name {}, or set `resolve_capabilities: True`",
                    listed(providers)
                ),
            })
        } else if !self.is_met(cx, package, &installed)? {
            Some(format!("{package} is wanted, but version {} is installed", listed(installed)))
        } else if self.is_altered(cx, package)? {
            Some(format!("Files of {name} are still altered"))
        } else {
            None
        })
    }

    /// As in Salt, a hold's status goes on a second line under the version.
    fn apply_holds(&self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        let hold = Hold::from(self.goal.hold == Some(true));
        for package in self.pending_holds(cx)? {
            let status = hold.set(cx, self.manager.provider.holding()?, &package)?;
            let entry = outcome.changes.child(&package.name);
            let sides: &[&str] = if entry.is_empty() { &["new"] } else { &["old", "new"] };
            for side in sides {
                let lines = [entry.get_str(*side), status.get_str(*side)].into_iter().flatten();
                let text = lines.collect::<Vec<_>>().join("\n");
                entry.insert(side, text.trim_start());
            }
            outcome.say(hold.done(&package.name, &status));
        }
        Ok(())
    }
}
