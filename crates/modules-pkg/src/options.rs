//! The arguments that steer a package manager, shared by most states and functions.

use std::time::Duration;

use brine_function::prelude::*;

/// Trees that serve several distributions pass all of these, and each provider reads its own.
#[derive(Args, Clone, Default)]
pub struct Options {
    /// The repository to take packages from; with apt, a release such as `bookworm-backports`.
    #[arg(keyword, alias = "repo")]
    pub fromrepo: OneOrMany<String>,
    /// Accepts packages without checking their signatures.
    #[arg(keyword)]
    pub skip_verify: bool,
    /// Whether recommended packages are installed too, if not as the package manager is configured.
    #[arg(keyword)]
    pub install_recommends: Option<bool>,
    /// Leaves out recommended packages (zypper).
    #[arg(keyword)]
    pub no_recommends: bool,
    /// Upgrades packages that are installed, and installs no others (apt).
    #[arg(keyword)]
    pub only_upgrade: bool,
    /// Only fetches the packages into the cache.
    #[arg(keyword, alias = "download_only")]
    pub downloadonly: bool,
    /// Changes held packages too, and holds them again. With apt this always happens.
    #[arg(keyword)]
    pub update_holds: bool,
    /// Goes on where apt would refuse: downgrades, unsigned or held packages, essential removals.
    #[arg(keyword)]
    pub force_yes: bool,
    /// Lets an upgrade move to older versions (apt).
    #[arg(keyword)]
    pub allow_downgrades: bool,
    /// Replaces edited configuration files with the package's (apt).
    #[arg(keyword)]
    pub force_conf_new: bool,
    /// Lets an upgrade add and remove packages (apt, zypper). With apt, listing upgrades assumes it.
    #[arg(keyword)]
    pub dist_upgrade: Option<bool>,
    /// Skips a refresh if the package lists are younger than this many seconds (apt).
    #[arg(keyword)]
    pub cache_valid_time: Option<Duration>,
    /// A file of debconf answers to load before installing (apt).
    #[arg(keyword)]
    pub debconf: Option<String>,
    /// Repositories to switch on for this call (dnf, yum).
    #[arg(keyword)]
    pub enablerepo: OneOrMany<String>,
    /// Repositories to switch off for this call (dnf, yum).
    #[arg(keyword)]
    pub disablerepo: OneOrMany<String>,
    /// Whose `exclude` setting to overlook: `all`, `main` or a repository's (dnf, yum).
    #[arg(keyword)]
    pub disableexcludes: Option<String>,
    /// Settings as `name=value` (dnf, yum).
    #[arg(keyword)]
    pub setopt: OneOrMany<String>,
    /// Packages that an upgrade leaves alone (dnf, yum).
    #[arg(keyword)]
    pub exclude: OneOrMany<String>,
    /// Upgrades only packages with security fixes (dnf, yum).
    #[arg(keyword)]
    pub security: bool,
    /// Upgrades only as far as the advisories ask (dnf, yum).
    #[arg(keyword)]
    pub minimal: bool,
    /// Whether an upgrade replaces obsolete packages; it does unless this is false (dnf, yum).
    #[arg(keyword)]
    pub obsoletes: Option<bool>,
    /// Keeps each package's vendor in a distribution upgrade (zypper).
    #[arg(keyword)]
    pub novendorchange: bool,
    /// Goes on if a repository cannot be read (zypper).
    #[arg(keyword)]
    pub ignore_repo_failure: bool,
    /// Whether installing also upgrades the system; by default it does after a refresh (pacman).
    #[arg(keyword)]
    pub sysupgrade: Option<bool>,
    /// Lets a name stand for any package that provides it.
    #[arg(keyword)]
    pub resolve_capabilities: bool,
    /// Compares versions without their epochs. By default only exact versions that name none are.
    #[arg(keyword)]
    pub ignore_epoch: Option<bool>,
    /// Whether `name:amd64` on an amd64 machine is read as `name`; it is unless this is false.
    #[arg(keyword)]
    pub normalize: Option<bool>,
    /// Variables for the package manager, as a mapping or a list of mappings.
    #[arg(keyword)]
    pub env: OneOrMany<Map>,
    /// How many seconds the package manager may run.
    #[arg(keyword)]
    pub timeout: Option<Duration>,
    /// For a state, the provider to use in place of the machine's, such as `aptpkg` or `yumpkg`.
    // `provider::current` reads it from the running state.
    #[arg(keyword, name = "provider")]
    pub _provider: Option<String>,
    /// The environment that `salt://` files come from.
    #[arg(keyword)]
    pub saltenv: Option<String>,
    /// Whether the certificate of a server that files come from is checked; it is unless this is false.
    #[arg(keyword)]
    pub verify_ssl: Option<bool>,
}

impl Options {
    pub fn repositories(&self) -> impl Iterator<Item = &str> {
        self.fromrepo.iter().map(String::as_str).filter(|name| !matches!(*name, "" | "False"))
    }
}

/// A flag that may be written as text: only `true`, in any case, and positive numbers switch it on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flag(pub bool);

impl FromValue for Flag {
    const EXPECTED: &'static str = "a boolean";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(Self(match (value.parse::<f64>(), value.as_str()) {
            (Ok(number), _) => number > 0.0,
            (_, Some(text)) => text.eq_ignore_ascii_case("true"),
            _ => value.is_truthy(),
        }))
    }

    fn when_absent() -> Option<Self> {
        Some(Self(false))
    }
}
