//! Ruby gems, in the system's Ruby or in one of RVM or rbenv.

mod states;

use std::path::PathBuf;

use brine_formats::regex::escape;
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::accounts::user_by_name;
use brine_host::process::{Command, is_executable};

use crate::arguments::{Words, given, refuse_option};
use crate::report::checked;

pub const MODULE: Module = Module {
    name: "gem",
    doc: "Ruby gems.",
    functions: &[
        ADD_SOURCE,
        INSTALL,
        LIST_GEMS,
        LIST_UPGRADES,
        REMOVE_SOURCE,
        SOURCES_LIST,
        UNINSTALL,
        UPDATE,
        UPDATE_SYSTEM,
        VERSION,
    ],
    states: &[states::INSTALLED, states::REMOVED, states::SOURCES_ADD, states::SOURCES_REMOVE],
};

#[derive(Args)]
pub struct Gem {
    /// The Ruby to use, if RVM or rbenv is installed.
    ruby: Option<String>,
    /// The user who runs `gem`.
    #[arg(keyword, alias = "runas")]
    user: Option<String>,
    /// The `gem` program.
    #[arg(keyword)]
    gem_bin: Option<String>,
}

impl Gem {
    fn command(&self, cx: &Context) -> Command {
        let (user, ruby) = (given(&self.user), given(&self.ruby));
        let home = user.filter(|user| *user != "root").and_then(user_by_name);
        let root_of = |manager: &str| match &home {
            Some(user) => user.home.join(format!(".{manager}")),
            None => PathBuf::from("/usr/local").join(manager),
        };
        let rvm = root_of("rvm").join("bin/rvm");
        let rbenv =
            cx.config().raw.get_str("rbenv.root").map_or_else(|| root_of("rbenv"), PathBuf::from);
        let command = if let Some(program) = given(&self.gem_bin) {
            cx.command(program)
        } else if is_executable(&rvm) {
            cx.command(rvm).args([ruby.unwrap_or("default"), "do", "gem"])
        } else if is_executable(&rbenv.join("bin/rbenv")) {
            (cx.command(rbenv.join("bin/rbenv")).args(["exec", "gem"]))
                .env("RBENV_ROOT", &rbenv)
                .envs(ruby.map(|ruby| ("RBENV_VERSION", ruby)))
        } else {
            if ruby.is_some() {
                tracing::warn!("`ruby` has no effect, since neither RVM nor rbenv is installed");
            }
            cx.command("gem")
        };
        // `gem install` prefers a gem file in the current folder to the sources.
        command.runas(user).env("LC_ALL", "C.UTF-8").cwd("/")
    }

    fn text<'a>(&self, cx: &Context, words: impl IntoIterator<Item = &'a str>) -> Result<String> {
        Ok(checked(self.command(cx).args(words).run()?)?.text())
    }

    /// `version` is any requirement that RubyGems knows.
    fn has(&self, cx: &Context, name: &str, version: Option<&str>) -> Result<bool> {
        let pattern = format!("^{}$", escape(name));
        let command = self.command(cx).args(["list", "--installed", &pattern]);
        let output = command.option("--version", version).run()?;
        match output.lines().last().map(String::as_str) {
            Some("true") => Ok(true),
            Some("false") => Ok(false),
            _ => Err(output.failure()),
        }
    }

    fn sources(&self, cx: &Context) -> Result<Vec<String>> {
        Ok(self.text(cx, ["sources"])?.lines().skip(2).map(String::from).collect())
    }

    fn add(&self, cx: &Context, gems: &[String], how: &Installation) -> Result<String> {
        gems.iter().try_for_each(|gem| refuse_option("gem", gem))?;
        let documents = [("rdoc", how.rdoc), ("ri", how.ri)];
        let documents: Vec<_> = documents.iter().filter(|kind| kind.1).map(|kind| kind.0).collect();
        // The proxy's address may hold a login.
        let proxies =
            given(&how.proxy).map(|proxy| [("http_proxy", proxy), ("https_proxy", proxy)]);
        let command = (self.command(cx).arg("install").args(gems).arg("--no-document"))
            .args((!documents.is_empty()).then(|| format!("--document={}", documents.join(","))))
            .flag("--prerelease", how.pre_releases)
            .option("--version", given(&how.version))
            .option("--source", given(&how.source))
            .envs(proxies.into_iter().flatten());
        Ok(checked(command.run()?)?.text())
    }

    fn remove(&self, cx: &Context, gems: &[String]) -> Result<String> {
        gems.iter().try_for_each(|gem| refuse_option("gem", gem))?;
        let words = ["uninstall", "--all", "--executables"];
        self.text(cx, words.into_iter().chain(gems.iter().map(String::as_str)))
    }
}

#[derive(Args)]
pub struct Installation {
    /// The version, or a requirement such as `>= 2.0` or `~> 2.1`.
    #[arg(keyword)]
    version: Option<String>,
    /// Generates HTML documentation.
    #[arg(keyword)]
    rdoc: bool,
    /// Generates documentation for `ri`.
    #[arg(keyword)]
    ri: bool,
    /// Allows pre-releases.
    #[arg(keyword)]
    pre_releases: bool,
    /// A proxy's address.
    #[arg(keyword)]
    proxy: Option<String>,
    /// A further source of gems.
    #[arg(keyword)]
    source: Option<String>,
}

/// Installs gems.
#[function]
pub fn install(
    cx: &Context,
    /// The gems.
    gems: Words,
    #[arg(flatten)] gem: Gem,
    #[arg(flatten)] how: Installation,
) -> Result<String> {
    gem.add(cx, &gems, &how)
}

/// Removes every version of gems.
#[function]
pub fn uninstall(
    cx: &Context,
    /// The gems.
    gems: Words,
    #[arg(flatten)] gem: Gem,
) -> Result<String> {
    if gems.is_empty() {
        bail!("name the gems to remove");
    }
    gem.remove(cx, &gems)
}

/// Updates gems.
#[function]
pub fn update(
    cx: &Context,
    /// The gems.
    gems: Words,
    #[arg(flatten)] gem: Gem,
) -> Result<String> {
    if gems.is_empty() {
        bail!("name the gems to update");
    }
    gem.text(cx, ["update"].into_iter().chain(gems.iter().map(String::as_str)))
}

/// Updates RubyGems itself.
#[function]
pub fn update_system(
    cx: &Context,
    /// The version, by default the newest.
    version: Option<String>,
    #[arg(flatten)] gem: Gem,
) -> Result<String> {
    gem.text(cx, ["update", "--system"].into_iter().chain(given(&version)))
}

/// Gives the version of RubyGems.
#[function]
pub fn version(cx: &Context, #[arg(flatten)] gem: Gem) -> Result<String> {
    gem.text(cx, ["--version"])
}

/// Gives the installed versions of each gem.
#[function(name = "list")]
pub fn list_gems(
    cx: &Context,
    /// A regular expression for the names.
    prefix: Option<String>,
    #[arg(flatten)] gem: Gem,
) -> Result<Map> {
    let listing = gem.text(cx, ["list"].into_iter().chain(given(&prefix)))?;
    Ok(entries(&listing)
        .map(|(name, versions)| (name, versions.split(", ").collect::<List>()))
        .collect())
}

/// Gives the newest version of each outdated gem.
#[function]
pub fn list_upgrades(cx: &Context, #[arg(flatten)] gem: Gem) -> Result<Map> {
    let listing = gem.text(cx, ["outdated"])?;
    Ok(entries(&listing)
        .filter_map(|(name, versions)| Some((name, versions.split_once(" < ")?.1)))
        .collect())
}

/// Reads lines such as `rake (13.0.6, 12.3.3)`.
fn entries(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| line.strip_suffix(')')?.split_once(" ("))
}

/// Lists the sources of gems.
#[function]
pub fn sources_list(cx: &Context, #[arg(flatten)] gem: Gem) -> Result<Vec<String>> {
    gem.sources(cx)
}

/// Adds a source of gems.
#[function(name = "sources_add")]
pub fn add_source(
    cx: &Context,
    /// Its address.
    source_uri: String,
    #[arg(flatten)] gem: Gem,
) -> Result<String> {
    gem.text(cx, ["sources", "--add", &source_uri])
}

/// Removes a source of gems.
#[function(name = "sources_remove")]
pub fn remove_source(
    cx: &Context,
    /// Its address.
    source_uri: String,
    #[arg(flatten)] gem: Gem,
) -> Result<String> {
    gem.text(cx, ["sources", "--remove", &source_uri])
}
