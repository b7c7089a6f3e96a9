//! Compiling a minion's pillar.

mod decrypt;
mod external;
mod merging;
mod sls;
mod trace;
mod watch;

use std::sync::Arc;

use brine_config::{Config, MergeStrategy, RootFolders};
use brine_files::Roots;
use brine_function::services::{FileSource, Pillar, PillarCell, PillarRequest, PillarSource};
use brine_function::{Context, Diagnostic, Shelf, error};
use brine_top::{PillarTop, Tree};
use brine_value::{List, Map, Str, Value};

pub use decrypt::{decrypt, decrypt_overrides};
pub use merging::Merging;
pub use trace::{Explanation, Origin, Step};
pub use watch::{EtcdWatcher, PillarChange};

use crate::sls::SlsFiles;
use crate::trace::{Layer, Source};

/// Compiles from this machine's `pillar_roots` and external pillars, for whichever minion the context is.
pub struct LocalPillar {
    config: Arc<Config>,
    files: Arc<dyn FileSource>,
}

impl LocalPillar {
    pub fn new(config: Arc<Config>) -> Self {
        Self { files: Arc::new(Roots::new(config.pillar_roots.clone())), config }
    }

    /// Compiles the context's pillar, and tells how `key` came by its value.
    pub fn explain(
        &self,
        cx: &Context,
        request: &PillarRequest,
        key: &str,
        delimiter: &str,
    ) -> Explanation {
        let cx = seeing(cx, &Map::new());
        let mut compiler = self.compiler(&cx, request);
        let compiled = compiler.compile();
        Explanation {
            value: compiled.data.traverse(key, delimiter).cloned(),
            steps: compiled.history(compiler.merging, key, delimiter),
            pillar: Pillar { data: compiled.data, errors: compiler.errors },
        }
    }

    fn compiler<'a>(&'a self, cx: &'a Context, request: &'a PillarRequest) -> Compiler<'a> {
        let config = &*self.config;
        let saltenv = request.saltenv.as_deref().or(config.saltenv.as_deref());
        let inherited = saltenv.filter(|_| config.flag("pillarenv_from_saltenv"));
        Compiler {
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
        }
    }
}

impl PillarSource for LocalPillar {
    fn compile(&self, cx: &Context, request: &PillarRequest) -> Pillar {
        let mut compiler = self.compiler(cx, request);
        let mut data = compiler.compile().data;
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
    fn compile(&mut self) -> Layer {
        let configured = self.config.raw.get("pillar").and_then(Value::as_map).cloned();
        let mut all = Layer::untraced(configured.clone().unwrap_or_default());
        let top = self.read_top(&all.data);
        if self.config.pillar.external_first {
            all.merge(
                Merging::TopLevel,
                self.add_external(Layer::untraced(self.overrides.clone())),
            );
            let from_files = self.render_files(top, &all.data);
            all.merge(self.merging, from_files);
        } else {
            let from_files = self.render_files(top, &all.data);
            all.merge(Merging::TopLevel, from_files);
            all = self.add_external(all);
        }
        if self.config.flag("pillar_opts") {
            all.data.insert("master", &self.config.raw);
        }
        if let Some(configured) = configured {
            let mut below = Layer::new(configured, Source::Whole(Origin::Configuration));
            below.merge(self.merging, all);
            all = below;
        }
        all.merge(
            self.merging,
            Layer::new(self.overrides.clone(), Source::Whole(Origin::CommandLine)),
        );
        if let Err(problem) = decrypt::configured_keys(self.cx, self.config, &mut all.data) {
            self.errors.push(problem);
        }
        all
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
    fn render_files(&mut self, top: PillarTop, known: &Map) -> Layer {
        let cx = seeing(self.cx, known);
        let mut assigned = top.assign(&cx, self.pillarenv).unwrap_or_else(|problem| {
            self.errors.push(problem);
            Vec::new()
        });
        let order = &self.config.top.env_order;
        assigned.sort_by_key(|each| {
            order.iter().position(|name| *name == each.saltenv).unwrap_or(order.len())
        });

        let mut all = Layer::untraced(self.overrides.clone());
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
            self.errors.extend(files.merge_into(&mut all));
        }
        all
    }

    /// Each source sees what came before it.
    fn add_external(&mut self, mut all: Layer) -> Layer {
        if !self.config.pillar.external.is_empty() {
            self.merging.merge(&mut all.data, self.overrides);
        }
        let memory = Shelf::default();
        for (name, settings) in &self.config.pillar.external {
            let call = external::Call {
                cx: &seeing(self.cx, &all.data),
                config: self.config,
                pillarenv: self.pillarenv,
                environment: self.default_environment(),
                settings,
                merging: self.merging,
                memory: &memory,
            };
            match external::load(name, &call) {
                Ok(found) => all.merge(self.merging, found),
                Err(problem) => {
                    self.errors.push(problem.context(format!("external pillar `{name}`")))
                }
            }
        }
        all
    }
}

/// A context whose pillar is `data`.
fn seeing(cx: &Context, data: &Map) -> Context {
    cx.scoped(|scope| {
        scope.pillar = PillarCell::holding(Pillar { data: data.clone(), errors: Vec::new() })
    })
}
