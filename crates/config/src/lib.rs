//! Configuration files and their defaults, resolved once into types.

mod defaults;
mod identity;
mod layers;
mod links;
mod master;
mod paths;
mod sections;
mod support;

use std::path::{Path, PathBuf};

use brine_diagnostic::Result;
use brine_value::{FromValue, Map, Str, Value};

pub use layers::Layers;
pub use links::{LinkFollower, follow_links_in, follow_links_with};
pub use paths::expand_glob;
pub use sections::{
    FileServing, HttpSettings, MergeStrategy, PillarSettings, Proxy, RootFolders, TopMerging,
    TopSettings,
};

/// A minion's settings.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub id: Str,
    /// The folder that holds `minion`, `minion.d` and `grains`.
    pub config_dir: PathBuf,
    pub root_dir: PathBuf,
    pub cachedir: PathBuf,
    /// Whether files and pillar come from this machine: `--local`, or `file_client: local`.
    pub masterless: bool,
    pub saltenv: Option<Str>,
    pub pillarenv: Option<Str>,
    pub renderer: Str,
    /// In lower case.
    pub hash_type: Str,
    pub nodegroups: Map,
    pub file_roots: RootFolders,
    pub pillar_roots: RootFolders,
    pub serving: FileServing,
    pub top: TopSettings,
    pub pillar: PillarSettings,
    pub http: HttpSettings,
    /// Every setting with its default, as `opts` and `config.get` show them.
    pub raw: Map,
    /// A master's settings that no template, pillar or function may show, and that `raw` therefore lacks.
    pub private: Map,
    /// For the caller to log, once it has set up logging from these settings.
    pub warnings: Vec<String>,
}

impl Config {
    /// Reads `minion` and what it includes. `overrides` come from the command line, and win.
    pub fn load(config_dir: &Path, overrides: Map) -> Result<Self> {
        let file = std::path::absolute(config_dir)?.join("minion");
        let mut layers = Layers::read(&file, defaults::minion())?;
        layers.override_with(overrides);
        Self::resolve(layers)
    }

    /// The defaults with `settings` over them, reading no configuration file.
    pub fn from_settings(settings: Map) -> Result<Self> {
        let mut layers = Layers::new(defaults::minion());
        layers.override_with(settings);
        Self::resolve(layers)
    }

    /// A setting that has no field here. Null and missing are both `None`.
    pub fn setting<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        layers::typed(name, self.raw.get(name).unwrap_or(&Value::Null))
    }

    /// Whether a setting is there and true.
    pub fn flag(&self, name: &str) -> bool {
        self.raw.get(name).is_some_and(Value::is_truthy)
    }

    fn resolve(mut layers: Layers) -> Result<Self> {
        links::follow_all(&mut layers)?;
        if layers.name("saltenv")?.is_none()
            && let Some(environment) = layers.name("environment")?
        {
            layers.warn("the setting `environment` is now called `saltenv`");
            layers.set("saltenv", environment);
        }
        let masterless = layers.flag("local") || layers.get::<Str>("file_client")? == "local";
        support::check(&mut layers, masterless)?;

        let root_dir = std::path::absolute(layers.get::<PathBuf>("root_dir")?)?;
        let id = identity::minion_id(&layers, &root_dir)?;
        layers.set("id", &id);
        paths::place_under_root(&mut layers, &root_dir, &id)?;
        let hash_type = Str::from(layers.get::<Str>("hash_type")?.to_lowercase());
        layers.set("hash_type", &hash_type);

        let saltenv = layers.name("saltenv")?;
        let inherited = saltenv.clone().filter(|_| layers.flag("pillarenv_from_saltenv"));
        let conf_file: PathBuf = layers.get("conf_file")?;
        Ok(Self {
            id,
            private: Map::new(),
            config_dir: conf_file.parent().map(Path::to_owned).unwrap_or_default(),
            root_dir,
            cachedir: layers.get("cachedir")?,
            masterless,
            saltenv,
            pillarenv: layers.name("pillarenv")?.or(inherited),
            renderer: layers.get("renderer")?,
            hash_type,
            nodegroups: layers.get_or_default("nodegroups")?,
            file_roots: RootFolders::resolve(&mut layers, "file_roots")?,
            pillar_roots: RootFolders::resolve(&mut layers, "pillar_roots")?,
            serving: FileServing::resolve(&layers)?,
            top: TopSettings::resolve(&layers)?,
            pillar: PillarSettings::resolve(&layers)?,
            http: HttpSettings::resolve(&layers)?,
            raw: layers.settings,
            warnings: layers.warnings,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use brine_value::map;

    use super::*;

    fn load(files: &[(&str, &str)]) -> Result<Config> {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        Config::load(folder.path(), map! { "id" => "box", "local" => true })
    }

    #[test]
    fn included_files_merge_with_each_other_and_replace_the_main_file() {
        let config = load(&[
            ("minion", "tree: {main: 1}\nroot_dir: /scratch"),
            ("minion.d/a.conf", "tree: {list: [1]}"),
            ("minion.d/b.conf", "tree: {list: [2]}"),
        ])
        .unwrap();
        assert_eq!(config.raw.get("tree").unwrap().repr(), "{'list': [1, 2]}");
        assert_eq!(config.cachedir, Path::new("/scratch/var/cache/salt/minion"));
    }

    #[test]
    fn a_mistake_is_located_and_never_quoted() {
        let problem = |content| load(&[("minion.d/a.conf", content)]).unwrap_err().to_string();
        assert!(problem("a: 1\nfile_roots: [x]").contains("a.conf:2: setting `file_roots`"));
        assert!(problem("\n\nsudo_user: ops").contains("a.conf:3: Brine does not support"));
        assert!(problem("include: a.conf").contains("include each other"));
        let broken = problem("password: [swordfish\n");
        assert!(broken.contains("a.conf:") && !broken.contains("swordfish"), "{broken}");
    }
}
