//! Where each kind of module is looked for.

use std::fs;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_function::Result;
use brine_value::OneOrMany;

/// The kinds of module that Brine runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Beacons,
    Grains,
    Modules,
    Pillar,
    Renderers,
    Returners,
    Roster,
    Runners,
    States,
    Utils,
}

/// A file, or a package's folder.
#[derive(Clone, Debug)]
pub struct Source {
    pub stem: String,
    pub path: String,
}

impl Kind {
    const ALL: [Self; 10] = [
        Self::Beacons,
        Self::Grains,
        Self::Modules,
        Self::Pillar,
        Self::Renderers,
        Self::Returners,
        Self::Roster,
        Self::Runners,
        Self::States,
        Self::Utils,
    ];

    pub fn named(folder: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.folder() == folder)
    }

    pub fn folder(self) -> &'static str {
        self.names().0
    }

    /// The folder's name, and the setting that lists further folders.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Beacons => ("beacons", "beacons_dirs"),
            Self::Grains => ("grains", "grains_dirs"),
            Self::Modules => ("modules", "module_dirs"),
            Self::Pillar => ("pillar", "pillar_dirs"),
            Self::Renderers => ("renderers", "render_dirs"),
            Self::Roster => ("roster", "roster_dirs"),
            Self::Returners => ("returners", "returner_dirs"),
            Self::Runners => ("runners", "runner_dirs"),
            Self::States => ("states", "states_dirs"),
            Self::Utils => ("utils", "utils_dirs"),
        }
    }

    /// In Salt's order: the first file of a name wins.
    pub fn folders(self, config: &Config) -> Result<Vec<PathBuf>> {
        let (folder, setting) = self.names();
        let listed = |name| -> Result<Vec<PathBuf>> {
            Ok(config.setting::<OneOrMany<PathBuf>>(name)?.unwrap_or_default().0)
        };
        let within = |parent: &PathBuf| {
            let choices = [parent.join(folder), parent.join(format!("_{folder}"))];
            choices.into_iter().find(|choice| choice.is_dir())
        };
        let mut folders: Vec<_> = listed("module_dirs")?.iter().rev().filter_map(within).collect();
        folders.push(synced(config)?.join(folder));
        folders.extend(listed(setting)?);
        Ok(folders)
    }

    /// What cannot be read is logged, so that built-in functions go on working.
    pub fn sources(self, config: &Config) -> Vec<Source> {
        let folders = self.folders(config).inspect_err(|problem| tracing::error!("{problem}"));
        let mut sources: Vec<Source> = Vec::new();
        for source in folders.iter().flatten().flat_map(|folder| sources_in(folder)) {
            if sources.iter().all(|known| known.stem != source.stem) {
                sources.push(source);
            }
        }
        sources
    }
}

/// The folder that `saltutil.sync_*` fills, with one below it for each kind.
pub fn synced(config: &Config) -> Result<PathBuf> {
    let configured: Option<PathBuf> = config.setting("extension_modules")?;
    let configured = configured.filter(|path| !path.as_os_str().is_empty());
    Ok(configured.unwrap_or_else(|| config.cachedir.join("extmods")))
}

fn sources_in(folder: &Path) -> Vec<Source> {
    let entries = fs::read_dir(folder).inspect_err(|problem| {
        if folder.is_dir() {
            tracing::warn!("cannot read the modules in {}: {problem}", folder.display());
        }
    });
    let source = |entry: fs::DirEntry| {
        let (name, path) = (entry.file_name().into_string().ok()?, entry.path());
        let stem = match name.strip_suffix(".py") {
            Some(stem) => stem,
            None => path.join("__init__.py").is_file().then_some(name.as_str())?,
        };
        let path = std::path::absolute(path).ok()?.into_os_string().into_string().ok()?;
        (!stem.starts_with(['_', '.'])).then(|| Source { stem: stem.into(), path })
    };
    let mut sources: Vec<_> = entries.into_iter().flatten().flatten().filter_map(source).collect();
    sources.sort_by(|left, right| left.path.cmp(&right.path));
    sources
}
