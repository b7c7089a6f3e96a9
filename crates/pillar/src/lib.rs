//! Compiling a minion's pillar.

mod decrypt;
mod external;
mod merging;
mod sls;

use std::sync::Arc;

use brine_config::{Config, MergeStrategy, RootFolders};
use brine_files::Roots;
use brine_function::services::{FileSource, Pillar, PillarCell, PillarRequest, PillarSource};
use brine_function::{Context, Diagnostic, error};
use brine_top::{PillarTop, Tree};
use brine_value::{List, Map, Str, Value};

pub use decrypt::{decrypt, decrypt_overrides};
pub use merging::Merging;

use crate::sls::SlsFiles;

/// Compiles from this machine's `pillar_roots` and external pillars, for whichever minion the context is.
pub struct LocalPillar {
    config: Arc<Config>,
    files: Arc<dyn FileSource>,
}

impl LocalPillar {
    pub fn new(config: Arc<Config>) -> Self {
        Self { files: Arc::new(Roots::new(config.pillar_roots.clone())), config }
    }
}

impl PillarSource for LocalPillar {
    fn compile(&self, cx: &Context, request: &PillarRequest) -> Pillar {
        let config = &*self.config;
        let saltenv = request.saltenv.as_deref().or(config.saltenv.as_deref());
        let inherited = saltenv.filter(|_| config.flag("pillarenv_from_saltenv"));
        let mut compiler = Compiler {
            cx,
            config,
            files: &self.files,
            saltenv,
            pillarenv: request.pillarenv.as_deref().or(inherited).or(config.pillarenv.as_deref()),
            overrides: &request.overrides,
            merging: Merging::new(
                config.pillar.strategy,
                &config.renderer,
                config.pillar.merge_lists,
            ),
            errors: Vec::new(),
        };
        let mut data = compiler.compile();
        let errors = compiler.errors;
        if !errors.is_empty() {
            errors
                .iter()
                .for_each(|problem| tracing::error!("The pillar is incomplete: {problem}"));
            data.insert("_errors", errors.iter().map(ToString::to_string).collect::<List>());
        }
        Pillar { data, errors }
    }
}

/// One compilation. It goes on after an error, to report them all.
struct Compiler<'a> {
    cx: &'a Context,
    config: &'a Config,
    files: &'a Arc<dyn FileSource>,
    saltenv: Option<&'a str>,
    pillarenv: Option<&'a str>,
    overrides: &'a Map,
    merging: Merging,
    errors: Vec<Diagnostic>,
}

impl Compiler<'_> {
    fn compile(&mut self) -> Map {
        let configured = self.config.raw.get("pillar").and_then(Value::as_map).cloned();
        let mut data = configured.clone().unwrap_or_default();
        let top = self.read_top(&data);
        if self.config.pillar.external_first {
            data.extend(self.add_external(self.overrides.clone()));
            let from_files = self.render_files(top, &data);
            self.merging.merge(&mut data, &from_files);
        } else {
            data.extend(self.render_files(top, &data));
            data = self.add_external(data);
        }
        if self.config.flag("pillar_opts") {
            data.insert("master", &self.config.raw);
        }
        if let Some(mut configured) = configured {
            self.merging.merge(&mut configured, &data);
            data = configured;
        }
        self.merging.merge(&mut data, self.overrides);
        if let Err(problem) = decrypt::configured_keys(self.cx, self.config, &mut data) {
            self.errors.push(problem);
        }
        data
    }

    fn read_top(&mut self, known: &Map) -> PillarTop {
        let cx = seeing(self.cx, known);
        let mut top = PillarTop::default();
        for saltenv in self.top_environments() {
            let tree = Tree::of_pillar(&cx, self.files, &saltenv);
            self.errors.extend(top.read(&tree, &self.config.top.path).err());
        }
        top
    }

    fn top_environments(&self) -> Vec<Str> {
        match self.pillarenv {
            Some(only) => vec![only.into()],
            None if self.config.pillar.strategy == MergeStrategy::None => {
                vec![self.default_environment().into()]
            }
            None => self.environments(),
        }
    }

    /// `base` first. `__env__` stands for the one that this compilation is about.
    fn environments(&self) -> Vec<Str> {
        let roots: &RootFolders = &self.config.pillar_roots;
        let mut names = vec![Str::from("base")];
        for name in roots.environments() {
            let name = if name == "__env__" { self.default_environment() } else { name };
            if names.iter().all(|known| known != name) {
                names.push(name.into());
            }
        }
        names
    }

    fn default_environment(&self) -> &str {
        self.pillarenv.or(self.saltenv).unwrap_or("base")
    }

    /// Templates and matchers see `known` as the pillar, and never each other's data.
    fn render_files(&mut self, top: PillarTop, known: &Map) -> Map {
        let cx = seeing(self.cx, known);
        let mut assigned = top.assign(&cx, self.pillarenv).unwrap_or_else(|problem| {
            self.errors.push(problem);
            Vec::new()
        });
        let order = &self.config.top.env_order;
        assigned.sort_by_key(|each| {
            order.iter().position(|name| *name == each.saltenv).unwrap_or(order.len())
        });

        let mut data = self.overrides.clone();
        for each in assigned.iter().filter(|each| !each.entries.is_empty()) {
            if !self.environments().contains(&each.saltenv) {
                let problem = error!("`pillar_roots` has no environment `{}`", each.saltenv);
                self.errors.push(sls::located(
                    problem,
                    each.entries.first().and_then(|entry| entry.location.clone()),
                ));
                continue;
            }
            let tree = Tree::of_pillar(&cx, self.files, &each.saltenv);
            let files = SlsFiles::new(&tree, &self.config.pillar, self.merging, &each.entries);
            self.errors.extend(files.merge_into(&mut data));
        }
        data
    }

    /// Each source sees what came before it.
    fn add_external(&mut self, mut data: Map) -> Map {
        if !self.config.pillar.external.is_empty() {
            self.merging.merge(&mut data, self.overrides);
        }
        for (name, settings) in &self.config.pillar.external {
            let call = external::Call {
                cx: &seeing(self.cx, &data),
                config: self.config,
                pillarenv: self.pillarenv,
                environment: self.default_environment(),
                settings,
            };
            match external::load(name, &call) {
                Ok(found) => self.merging.merge(&mut data, &found),
                Err(problem) => {
                    self.errors.push(problem.context(format!("external pillar `{name}`")))
                }
            }
        }
        data
    }
}

/// A context whose pillar is `data`.
fn seeing(cx: &Context, data: &Map) -> Context {
    cx.scoped(|scope| {
        scope.pillar = PillarCell::holding(Pillar { data: data.clone(), errors: Vec::new() })
    })
}
