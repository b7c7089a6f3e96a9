//! Which tree is looked at, with which configuration, and for which minions.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_config::Config;
use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_formats::text;
use brine_function::Context;
use brine_top::{Assigned, Entry, StateTop};
use brine_value::{Map, Str, map};

use crate::{Finding, Kind, Minion, minions};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub config_dir: PathBuf,
    /// Use the minion's configuration even where there is a master's.
    pub local: bool,
    /// A file root, or a folder that holds `salt` and `pillar`.
    pub tree: Option<PathBuf>,
    /// Searched after the tree.
    pub file_roots: Vec<PathBuf>,
    pub pillar_roots: Vec<PathBuf>,
    /// Ids, or globs of them.
    pub minions: Vec<Str>,
    /// A file of one minion's grains, or of several minions' by id.
    pub grains: Option<PathBuf>,
    pub pillar: Map,
    pub saltenv: Option<Str>,
    /// In place of what the top file gives.
    pub sls: Vec<Str>,
    /// Also look at each SLS that the top file does not give.
    pub every_sls: bool,
}

pub struct Setup {
    pub request: Request,
    /// Serves the files and the pillar.
    config: Config,
    /// Gives this machine's static grains.
    own_config: Config,
    pub minions: Vec<Minion>,
    /// What is wrong with the configuration.
    pub findings: Vec<Finding>,
}

type Loader = fn(&Path, Map) -> Result<Config>;

impl Setup {
    pub fn read(request: Request) -> Result<Self> {
        let (folder, mut findings) = (&request.config_dir, Vec::new());
        let mut overrides = request.roots()?;
        overrides.extend(request.saltenv.iter().map(|saltenv| ("saltenv", saltenv)));
        let has_master = !request.local
            && ["master", "master.d"].iter().any(|name| is_filled(&folder.join(name)));
        let master =
            has_master.then(|| load(Config::load_master, folder, overrides.clone(), &mut findings));
        let master = master.transpose()?;
        overrides.extend((!has_master).then_some(("local", true)));
        let own_config = load(load_minion, folder, overrides, &mut findings)?;
        let minions = minions::chosen(&request, &own_config.id, master.as_ref())?;
        let config = master.unwrap_or_else(|| own_config.clone());
        Ok(Self { request, config, own_config, minions, findings })
    }

    pub fn config_for(&self, minion: &Minion) -> Config {
        self.config.on_behalf_of(&minion.id)
    }

    /// What this machine's grains are read with, when it stands in for `minion`.
    pub fn own_config_for(&self, minion: &Minion) -> Arc<Config> {
        Arc::new(self.own_config.on_behalf_of(&minion.id))
    }

    /// The SLS files that were asked for, or else those that the top file gives the context's minion.
    pub(crate) fn assigned(&self, cx: &Context) -> Result<Vec<Assigned>> {
        if self.request.sls.is_empty() {
            let saltenv = cx.config().saltenv.as_deref();
            return brine_top::state_top(cx, StateTop { saltenv, ..StateTop::default() });
        }
        Ok(vec![selecting(cx.saltenv(), &self.request.sls)])
    }
}

pub(crate) fn selecting(saltenv: &str, names: &[Str]) -> Assigned {
    let entry = |sls: &Str| Entry { sls: sls.clone(), location: None, ignore_missing: false };
    Assigned { saltenv: saltenv.into(), entries: names.iter().map(entry).collect() }
}

impl Request {
    /// The settings that point at the given folders.
    fn roots(&self) -> Result<Map> {
        let (mut files, mut pillar) = (self.file_roots.clone(), self.pillar_roots.clone());
        if let Some(tree) = &self.tree {
            let has_top = |folder: &Path| folder.join("top.sls").is_file();
            let is_nested = !has_top(tree) && has_top(&tree.join("salt"));
            files.insert(0, if is_nested { tree.join("salt") } else { tree.clone() });
            if pillar.is_empty() && has_top(&tree.join("pillar")) {
                pillar.push(tree.join("pillar"));
            }
        }
        let mut settings = Map::new();
        settings.extend((!files.is_empty()).then_some(("fileserver_backend", vec!["roots"])));
        for (setting, folders) in [("file_roots", files), ("pillar_roots", pillar)] {
            let folders =
                folders.iter().map(|folder| existing_folder(folder)).collect::<Result<Vec<_>>>()?;
            if !folders.is_empty() {
                settings
                    .insert(setting, map! { self.saltenv.as_deref().unwrap_or("base") => folders });
            }
        }
        Ok(settings)
    }
}

fn existing_folder(folder: &Path) -> Result<PathBuf> {
    let real = fs::canonicalize(folder).explain(|| format!("cannot read {}", folder.display()))?;
    if !real.is_dir() {
        bail!("{} is not a folder", folder.display());
    }
    Ok(real)
}

/// Packages leave empty folders, and files of nothing but comments.
fn is_filled(path: &Path) -> bool {
    let is_setting = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => text::lines(&read_text(path)).any(is_setting),
    }
}

/// Empty if the file cannot be read.
fn read_text(path: &Path) -> String {
    text::decode_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// Uses a remembered id, but does not write one down.
fn load_minion(folder: &Path, overrides: Map) -> Result<Config> {
    let mut forgetful = overrides.clone();
    forgetful.insert("minion_id_caching", false);
    let config = Config::load(folder, forgetful)?;
    let remembered = read_text(&config.root_dir.join("etc/salt/minion_id"));
    let id = text::lines(&remembered).next().unwrap_or_default().trim();
    if matches!(id, "" | "localhost") { Ok(config) } else { Config::load(folder, overrides) }
}

/// Loading stops at the first bad setting, so each one is put back to its default to reach the next.
fn load(
    loader: Loader,
    folder: &Path,
    mut overrides: Map,
    findings: &mut Vec<Finding>,
) -> Result<Config> {
    loop {
        let problem = match loader(folder, overrides.clone()) {
            Ok(config) => {
                let warn =
                    |warning| Finding::warning(Kind::Configuration, Diagnostic::new(warning));
                findings.extend(config.warnings.iter().map(warn));
                return Ok(config);
            }
            Err(problem) => problem,
        };
        let Some(setting) =
            blamed_setting(&problem).filter(|name| !overrides.contains_key(name.as_str()))
        else {
            return Err(problem);
        };
        let no_files = Path::new("/nonexistent");
        let defaults = loader(no_files, map! { "id" => "unset" })?.raw;
        overrides.insert(setting.as_str(), defaults.get(setting.as_str()).cloned());
        findings.push(Finding::error(Kind::Configuration, problem));
    }
}

fn blamed_setting(problem: &Diagnostic) -> Option<String> {
    let location = problem.location()?;
    let written = read_text(Path::new(&*location.file));
    let above = text::lines(&written).take(usize::try_from(location.line).ok()?);
    let line =
        above.filter(|line| line.starts_with(|first: char| first.is_ascii_alphabetic())).last()?;
    Some(line.split_once(':')?.0.trim().to_owned())
}
