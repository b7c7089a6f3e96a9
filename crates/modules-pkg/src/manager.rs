//! Installing, removing and upgrading with any provider, and reporting what changed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use brine_function::prelude::*;

use crate::inventory::{Inventory, change};
use crate::machine::download;
use crate::options::Options;
use crate::provider::{self, Direction, PackageFile, Provider, Removal, Step, Versions};
use crate::refresh::Refresh;
use crate::request::{Wanted, listed, names};
use crate::version::Constraint;

/// A provider with one call's options. Each change fills in `changes` even if it then fails.
pub struct Manager {
    pub provider: &'static dyn Provider,
    pub options: Options,
    /// The package files that were fetched, by source, so that a call fetches each once.
    opened: RefCell<BTreeMap<String, (PathBuf, PackageFile)>>,
}

impl Manager {
    pub fn new(cx: &Context, options: Options) -> Result<Self> {
        Ok(Self { provider: provider::current(cx)?, options, opened: RefCell::default() })
    }

    pub fn inventory(&self, cx: &Context) -> Result<Arc<Inventory>> {
        self.provider.inventory(cx)
    }

    pub fn refresh(&self, cx: &Context, when: impl Into<Refresh>) -> Result<bool> {
        when.into().run(cx, self.provider, &self.options)
    }

    pub fn constraint<'a>(&self, version: &'a str) -> Constraint<'a> {
        Constraint::new(version, self.provider.scheme(), self.options.ignore_epoch)
    }

    pub fn normalized(&self, cx: &Context, mut packages: Vec<Wanted>) -> Result<Vec<Wanted>> {
        if self.options.normalize != Some(false) {
            for package in &mut packages {
                package.name = self.provider.normalize(cx, &package.name)?.to_owned();
            }
        }
        Ok(packages)
    }

    /// The installed versions of a package, or with `resolve_capabilities` of one that provides it.
    pub fn installed_versions(&self, cx: &Context, name: &str) -> Result<Vec<Str>> {
        let inventory = self.inventory(cx)?;
        let versions = inventory.installed.versions(self.provider.normalize(cx, name)?);
        if versions.is_empty()
            && self.options.resolve_capabilities
            && let Some(provider) = self.provider.providers_of(cx, name)?.first()
        {
            return Ok(inventory.installed.versions(provider).to_vec());
        }
        Ok(versions.to_vec())
    }

    /// The version that installing would give, under each name as it was asked for.
    pub fn candidates(&self, cx: &Context, names: &[&str]) -> Result<Versions> {
        let mut candidates = Versions::new();
        if !names.is_empty() {
            let found = self.provider.candidates(cx, names, &self.options)?;
            for name in names {
                let version = found.get(self.provider.normalize(cx, name)?);
                candidates.extend(version.map(|version| ((*name).into(), version.clone())));
            }
        }
        Ok(candidates)
    }

    /// The candidates that are newer than what is installed.
    pub fn newer_versions(&self, cx: &Context, names: &[&str]) -> Result<Versions> {
        let mut newer = Versions::new();
        for (name, candidate) in self.candidates(cx, names)? {
            let installed = self.installed_versions(cx, &name)?;
            if installed.iter().all(|version| self.provider.scheme().is_newer(&candidate, version))
            {
                newer.insert(name, candidate);
            }
        }
        Ok(newer)
    }

    /// Fetches a package file and reads which package it holds.
    pub fn open(&self, cx: &Context, source: &str) -> Result<(PathBuf, PackageFile)> {
        if let Some(opened) = self.opened.borrow().get(source) {
            return Ok(opened.clone());
        }
        let path = download(cx, source, &self.options)?;
        let package = self.provider.inspect(cx, &path)?;
        self.opened.borrow_mut().insert(source.into(), (path.clone(), package.clone()));
        Ok((path, package))
    }

    /// The newest version on offer that meets a package's constraint, or the versions that do not.
    pub fn best_offer(
        &self,
        cx: &Context,
        name: &str,
        version: &str,
    ) -> Result<Result<String, Vec<String>>> {
        let mut available = self.provider.available(cx, &[name], &self.options)?;
        let offers = available.remove(self.provider.normalize(cx, name)?).unwrap_or_default();
        let constraint = self.constraint(version);
        Ok(offers.iter().find(|offer| constraint.allows(offer)).cloned().ok_or(offers))
    }

    /// `again` are packages to reinstall if they are there in the wanted version.
    pub fn install(
        &self,
        cx: &Context,
        packages: &[Wanted],
        again: &[Wanted],
        refresh: Refresh,
        changes: &mut Map,
    ) -> Result<()> {
        if packages.is_empty() && again.is_empty() {
            return Ok(());
        }
        let refreshed =
            !self.are_candidates(cx, packages.iter().chain(again))? && self.refresh(cx, refresh)?;
        let sysupgrade = self.options.sysupgrade.or(Some(refreshed));
        let options = Options { sysupgrade, ..self.options.clone() };

        let mut steps = Vec::new();
        for package in packages {
            steps.push(self.step(cx, package, Direction::Forward)?);
        }
        for package in again {
            steps.push(self.step(cx, package, Direction::Reinstall)?);
        }
        self.track(cx, changes, || {
            self.with_holds_lifted(cx, &steps, || self.provider.install(cx, &steps, &options))
        })?;
        let inventory = self.inventory(cx)?;
        for step in steps.iter().filter(|step| step.direction == Direction::Reinstall) {
            let name = self.provider.normalize(cx, &step.name)?;
            let version = inventory.installed.version_text(name);
            changes.entry(name).or_insert_with(|| change(&version, &version).into());
        }
        Ok(())
    }

    /// What there is to remove. A constraint gives way to the versions that it matches.
    pub fn present(&self, cx: &Context, unwanted: &[Wanted], how: Removal) -> Result<Vec<Wanted>> {
        let inventory = self.inventory(cx)?;
        let mut present = Vec::new();
        for Wanted { name, version, .. } in unwanted {
            let installed = inventory.installed.versions(name);
            let left_behind = how == Removal::Purge && inventory.removed.contains(name);
            match version {
                Some(version) if !left_behind => {
                    let constraint = self.constraint(version);
                    let exactly = |found: &Str| Wanted {
                        version: Some(found.to_string()),
                        ..Wanted::named(name)
                    };
                    present.extend(
                        installed.iter().filter(|found| constraint.allows(found)).map(exactly),
                    );
                }
                _ if left_behind || !installed.is_empty() => present.push(Wanted::named(name)),
                _ => {}
            }
        }
        Ok(present)
    }

    pub fn remove(
        &self,
        cx: &Context,
        packages: &[Wanted],
        how: Removal,
        changes: &mut Map,
    ) -> Result<()> {
        if packages.is_empty() {
            return Ok(());
        }
        let before = self.inventory(cx)?;
        let result =
            self.track(cx, changes, || self.provider.remove(cx, packages, how, &self.options));
        if how == Removal::Purge && provider::apt::require(cx, "purge").is_ok() {
            let removed = self.inventory(cx)?.removed.changes_since(&before.removed);
            *changes = map! { "removed" => removed, "installed" => &*changes };
        }
        result
    }

    pub fn upgrade(&self, cx: &Context, packages: &[Wanted], changes: &mut Map) -> Result<()> {
        self.track(cx, changes, || self.provider.upgrade(cx, &names(packages), &self.options))
    }

    pub fn track(
        &self,
        cx: &Context,
        changes: &mut Map,
        action: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let before = self.inventory(cx)?;
        let result = action();
        changes.extend(self.inventory(cx)?.installed.changes_since(&before.installed));
        result
    }

    /// Whether every package is pinned to what the lists offer already, so that a refresh has nothing to add.
    fn are_candidates<'a>(
        &self,
        cx: &Context,
        packages: impl Iterator<Item = &'a Wanted>,
    ) -> Result<bool> {
        let pinned: Option<Versions> = packages
            .map(|package| Some((package.name.clone(), package.version.clone()?)))
            .collect();
        let Some(pinned) = pinned else { return Ok(false) };
        let names: Vec<_> = pinned.keys().map(String::as_str).collect();
        // Lists that cannot be read are a reason to refresh, not to fail.
        Ok(self.candidates(cx, &names).is_ok_and(|candidates| candidates == pinned))
    }

    /// `if_current` is the direction for a package that has the wanted version already.
    fn step(&self, cx: &Context, package: &Wanted, if_current: Direction) -> Result<Step> {
        let (name, version, file) = match (&package.source, &package.version) {
            (Some(source), _) => {
                let (path, found) = self.open(cx, source)?;
                (found.name, Some(found.version), Some(path))
            }
            (None, Some(version)) => {
                (package.name.clone(), self.resolve(cx, &package.name, version)?, None)
            }
            (None, None) => (package.name.clone(), None, None),
        };
        let installed = self.installed_versions(cx, &name)?;
        let is_newer = |version: &str, than: &str| self.provider.scheme().is_newer(version, than);
        let direction = match &version {
            _ if installed.is_empty() => Direction::Forward,
            Some(version) if installed.iter().all(|old| is_newer(version, old)) => {
                Direction::Forward
            }
            Some(version) if installed.iter().all(|old| is_newer(old, version)) => {
                Direction::Downgrade
            }
            _ => if_current,
        };
        Ok(Step { name, version, file, direction })
    }

    /// The exact version to ask the package manager for.
    fn resolve(&self, cx: &Context, name: &str, version: &str) -> Result<Option<String>> {
        if version == "latest" {
            return Ok(None);
        }
        if let Some(exact) = self.constraint(version).single().filter(|exact| !exact.contains('*'))
        {
            return Ok(Some(exact.into()));
        }
        match self.best_offer(cx, name, version)? {
            Ok(offer) => Ok(Some(offer)),
            Err(offers) if offers.is_empty() => bail!("no repository offers `{name}`"),
            Err(offers) => {
                bail!("no version of `{name}` matches `{version}`; there are {}", listed(offers))
            }
        }
    }

    fn with_holds_lifted(
        &self,
        cx: &Context,
        steps: &[Step],
        action: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let holding = self.provider.holding().ok();
        let Some(holding) =
            holding.filter(|holding| self.options.update_holds || holding.yields_to_install())
        else {
            return action();
        };
        let holds = holding.holds(cx)?;
        let mut lifted = Vec::new();
        let lift = |step: &Step| {
            let name = self.provider.normalize(cx, &step.name)?;
            if holds.contains_key(name) {
                holding.release(cx, name)?;
                lifted.push(Wanted::named(name));
            }
            Ok(())
        };
        let mut result = steps.iter().try_for_each(lift).and_then(|()| action());
        for package in &lifted {
            result = result.and(holding.hold(cx, package).map(drop));
        }
        result
    }
}
