//! What a package manager must be able to do, and choosing the one for this machine.

mod apk;
pub mod apt;
pub mod dnf;
mod pacman;
pub mod rpm;
pub mod zypper;

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_function::prelude::*;

use crate::inventory::Inventory;
use crate::options::Options;
use crate::repo::Repositories;
use crate::request::Wanted;
use crate::version::Scheme;

/// The provider that the state's `provider` argument or the `providers` setting names, else the distribution's.
pub fn current(cx: &Context) -> Result<&'static dyn Provider> {
    let of_state = cx.scope().state.as_ref().and_then(|state| state.low.get_str("provider"));
    let configured = || cx.config().raw.get("providers")?.get("pkg")?.as_str();
    if let Some(name) = of_state.or_else(configured) {
        return Ok(match name {
            "aptpkg" | "apt" => &apt::Apt,
            "yumpkg" | "yum" | "dnf" => &dnf::Dnf,
            "zypperpkg" | "zypper" => &zypper::Zypper,
            "pacmanpkg" | "pacman" => &pacman::Pacman,
            "apkpkg" | "apk" => &apk::Apk,
            _ => bail!(
                "there is no package provider `{name}`; there are aptpkg, yumpkg, zypperpkg, pacmanpkg and apkpkg"
            ),
        });
    }
    Ok(match &*cx.grains().text("os_family") {
        "Debian" => &apt::Apt,
        "RedHat" => &dnf::Dnf,
        "Suse" => &zypper::Zypper,
        "Arch" => &pacman::Pacman,
        "Alpine" => &apk::Apk,
        family => bail!(
            "no package provider serves the os_family `{family}`; choose one with the `providers` setting"
        ),
    })
}

/// Each package's versions, the newest first.
pub type Available = BTreeMap<String, Vec<String>>;
/// One version for each package.
pub type Versions = BTreeMap<String, String>;
/// Held packages, each with its version where the package manager holds by version.
pub type Holds = BTreeMap<String, Option<String>>;

pub struct Profile {
    pub name: &'static str,
    pub scheme: Scheme,
    /// The files and folders that decide what a refresh fetches.
    pub configuration: &'static [&'static str],
}

pub trait Provider: Sync {
    fn profile(&self) -> Profile;

    fn name(&self) -> &'static str {
        self.profile().name
    }

    fn scheme(&self) -> Scheme {
        self.profile().scheme
    }

    fn inventory(&self, cx: &Context) -> Result<Arc<Inventory>>;

    /// The name as the inventory has it: without an architecture, if that is the machine's own.
    fn normalize<'a>(&self, _cx: &Context, name: &'a str) -> Result<&'a str> {
        Ok(name)
    }

    /// The installed packages that provide a virtual name.
    fn providers_of(&self, cx: &Context, capability: &str) -> Result<Vec<String>>;

    fn refresh(&self, cx: &Context, options: &Options) -> Result<Refreshed>;

    /// What the repositories offer of these packages, or of all if there are no names.
    fn available(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Available>;

    /// The version that installing each package would give.
    fn candidates(&self, cx: &Context, names: &[&str], options: &Options) -> Result<Versions> {
        self.available(cx, names, options).map(newest)
    }

    fn upgrades(&self, cx: &Context, options: &Options) -> Result<Versions>;

    fn install(&self, cx: &Context, steps: &[Step], options: &Options) -> Result<()>;

    fn remove(
        &self,
        cx: &Context,
        packages: &[Wanted],
        how: Removal,
        options: &Options,
    ) -> Result<()>;

    /// Upgrades these packages, or all if there are no names.
    fn upgrade(&self, cx: &Context, names: &[&str], options: &Options) -> Result<()>;

    /// The packages that were installed as dependencies and are no longer needed.
    fn unneeded(&self, _cx: &Context) -> Result<Vec<String>> {
        Err(self.cannot("find packages that are no longer needed"))
    }

    fn inspect(&self, cx: &Context, file: &Path) -> Result<PackageFile>;

    /// The package files in the cache.
    fn downloaded(&self, _cx: &Context) -> Result<Vec<(PathBuf, PackageFile)>> {
        Err(self.cannot("list downloaded packages"))
    }

    fn owner(&self, cx: &Context, path: &str) -> Result<Option<String>>;

    fn files(&self, cx: &Context, package: &str) -> Result<Vec<String>>;

    /// The description and other details of installed packages, by name.
    fn details(&self, _cx: &Context, _names: &[&str]) -> Result<Map> {
        Err(self.cannot("describe packages"))
    }

    /// The files of these packages that differ from what was installed.
    fn verify(&self, _cx: &Context, _names: &[&str], _how: &Verification) -> Result<Map> {
        Err(self.cannot("verify packages"))
    }

    fn group(&self, _cx: &Context, _name: &str, _options: &Options) -> Result<Group> {
        Err(self.cannot("install groups of packages"))
    }

    fn holding(&self) -> Result<&'static dyn Holding> {
        Err(self.cannot("hold packages"))
    }

    fn repositories(&self) -> Result<&'static dyn Repositories> {
        Err(self.cannot("manage repositories"))
    }

    fn cannot(&self, ability: &str) -> Diagnostic {
        error!("the {} provider cannot {ability}", self.name())
    }
}

/// Keeping packages at their version.
pub trait Holding: Sync {
    fn holds(&self, cx: &Context) -> Result<Holds>;

    /// Returns the old and the new status.
    fn hold(&self, cx: &Context, package: &Wanted) -> Result<Map>;

    /// Returns the old and the new status.
    fn release(&self, cx: &Context, name: &str) -> Result<Map>;

    /// Whether a hold names the version that it keeps.
    fn is_by_version(&self) -> bool {
        false
    }

    /// Whether a state that names a held package changes it even without `update_holds`.
    fn yields_to_install(&self) -> bool {
        false
    }
}

pub struct Refreshed {
    /// What `pkg.refresh_db` returns.
    pub report: Value,
    /// The repositories that the package manager passed over without failing.
    pub unreachable: Vec<String>,
}

impl Refreshed {
    fn new(report: impl Into<Value>) -> Self {
        Self { report: report.into(), unreachable: Vec::new() }
    }
}

/// One package of an installation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub name: String,
    /// An exact version, or the package manager's choice.
    pub version: Option<String>,
    pub file: Option<PathBuf>,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Downgrade,
    Reinstall,
}

impl Step {
    /// The file, or the name and version as most package managers take them.
    fn operand(&self) -> String {
        match (&self.file, &self.version) {
            (Some(file), _) => file.to_string_lossy().into_owned(),
            (None, Some(version)) => format!("{}={version}", self.name),
            (None, None) => self.name.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    Remove,
    /// Removes configuration files too.
    Purge,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackageFile {
    pub name: String,
    pub version: String,
    pub arch: String,
}

#[derive(Args, Clone, Default)]
pub struct Verification {
    /// Kinds of file to overlook: `config`, `doc`, `ghost`, `license` or `readme`.
    #[arg(keyword)]
    pub ignore_types: CommaList,
    /// Options of `rpm --verify` without their dashes, such as `nodeps`.
    #[arg(keyword)]
    pub verify_options: CommaList,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub id: Option<String>,
    pub description: String,
    /// Whether it is made of other groups.
    pub is_environment: bool,
    pub mandatory: Vec<String>,
    pub default: Vec<String>,
    pub optional: Vec<String>,
    pub conditional: Vec<String>,
}

impl Group {
    pub fn members(&self) -> [(&'static str, &[String]); 4] {
        [
            ("mandatory", &self.mandatory),
            ("optional", &self.optional),
            ("default", &self.default),
            ("conditional", &self.conditional),
        ]
    }
}

fn collect_available(
    scheme: Scheme,
    found: impl IntoIterator<Item = (String, String)>,
) -> Available {
    let mut available = Available::new();
    for (name, version) in found {
        available.entry(name).or_default().push(version);
    }
    available.values_mut().for_each(|versions| scheme.sort_newest_first(versions));
    available
}

fn newest(available: Available) -> Versions {
    available
        .into_iter()
        .filter_map(|(name, versions)| Some((name, versions.into_iter().next()?)))
        .collect()
}

/// The inventory of names and versions that `list` gives, kept until the machine changes. The key `P` keeps
/// the providers' inventories apart.
fn listed_inventory<P: Send + Sync + 'static>(
    cx: &Context,
    list: impl FnOnce() -> Result<Vec<(String, String)>>,
) -> Result<Arc<Inventory>> {
    struct Kept<P>(Arc<Inventory>, PhantomData<P>);
    let kept = cx.facts().get_or_load(|| {
        let mut inventory = Inventory::default();
        list()?.into_iter().for_each(|(name, version)| inventory.installed.add(name, version));
        Ok(Kept::<P>(Arc::new(inventory), PhantomData))
    })?;
    Ok(Arc::clone(&kept.0))
}
