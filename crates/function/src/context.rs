//! Everything that a call may use, and everything that a process would otherwise hold.

use std::sync::{Arc, Mutex, PoisonError};

use brine_config::Config;
use brine_diagnostic::{Location, Result, bail};
use brine_host::process::{Environment, Surroundings};
use brine_value::{Map, Str, Value};

use crate::services::{
    FileSource, Grains, Pillar, PillarCell, PillarRequest, PillarSource, Renderer,
};
use crate::{Arguments, Function, Library, Registry, Reply, Shelf};

/// How deeply functions may call functions, through templates and nested state runs.
const MAX_CALL_DEPTH: u32 = 64;

/// Cheap to clone, and safe to send to another thread.
#[derive(Clone)]
pub struct Context {
    session: Arc<Session>,
    scope: Arc<Scope>,
    depth: u32,
}

/// What one job shares among all its calls.
pub struct Session {
    pub config: Arc<Config>,
    pub registry: Registry,
    pub files: Arc<dyn FileSource>,
    pub grains: Arc<dyn Grains>,
    pub pillar: Arc<dyn PillarSource>,
    pub renderer: Arc<dyn Renderer>,
    /// Services that only some commands have, by their trait: `services.get::<dyn Progress>()`.
    pub services: Shelf,
    /// Starts as the process's own; `environ.setenv` changes it for the rest of the job.
    pub environment: Mutex<Environment>,
    /// What was read from the machine. Dropped whenever a command or an action has run.
    pub facts: Shelf,
}

/// What a call may set for the calls below it.
#[derive(Clone, Default)]
pub struct Scope {
    /// The environment that `salt://` paths are found in: a state's own, or the one being rendered.
    pub saltenv: Option<Str>,
    /// Only for states that delegate, and for `opts` in templates: the engine decides whether actions run.
    pub dry_run: bool,
    pub umask: Option<u32>,
    pub runas: Option<Str>,
    pub state: Option<Arc<RunningState>>,
    pub pillar: Arc<PillarCell>,
    /// What states remember until their run ends, such as accumulators, or that apt's lists are fresh.
    pub memory: Arc<Shelf>,
}

/// The state that a planner or an action is working for.
#[derive(Clone, Debug, Default)]
pub struct RunningState {
    /// Salt's low data: `state`, `fun`, `name`, `__id__`, `__sls__`, `__env__`, requisites and arguments.
    pub low: Map,
    /// The low data of every state of the run.
    pub lowstate: Arc<Vec<Map>>,
    pub location: Option<Location>,
}

impl Context {
    pub fn new(session: Session) -> Self {
        Self { session: Arc::new(session), scope: Arc::default(), depth: 0 }
    }

    /// A context for calls below this one, with part of the scope changed.
    #[must_use]
    pub fn scoped(&self, change: impl FnOnce(&mut Scope)) -> Self {
        let mut inner = self.clone();
        change(Arc::make_mut(&mut inner.scope));
        inner
    }

    /// A context in this environment, or in the same one as before.
    #[must_use]
    pub fn in_environment(&self, saltenv: Option<Str>) -> Self {
        self.scoped(|scope| scope.saltenv = saltenv.or(scope.saltenv.take()))
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn config(&self) -> &Config {
        &self.session.config
    }

    pub fn registry(&self) -> Library<'_> {
        Library(self)
    }

    pub fn files(&self) -> &dyn FileSource {
        &*self.session.files
    }

    pub fn grains(&self) -> &dyn Grains {
        &*self.session.grains
    }

    pub fn renderer(&self) -> &dyn Renderer {
        &*self.session.renderer
    }

    pub fn facts(&self) -> &Shelf {
        &self.session.facts
    }

    pub fn memory(&self) -> &Shelf {
        &self.scope.memory
    }

    /// The scope's environment, else the configured one, else `base`.
    pub fn saltenv(&self) -> &str {
        self.scope.saltenv.as_deref().or(self.config().saltenv.as_deref()).unwrap_or("base")
    }

    /// The pillar in force, compiled when first asked for.
    pub fn pillar(&self) -> Arc<Pillar> {
        self.scope.pillar.get_or_compile(|request| self.compile_pillar(request))
    }

    /// Compiles a pillar afresh, leaving the one in force alone.
    pub fn compile_pillar(&self, request: &PillarRequest) -> Pillar {
        // Pillar files that read the pillar must not start compiling it again.
        let inner = self.scoped(|scope| scope.pillar = PillarCell::holding(Pillar::default()));
        self.session.pillar.compile(&inner, request)
    }

    /// What a program started from here inherits.
    pub fn surroundings(&self) -> Surroundings {
        Surroundings {
            environment: self
                .session
                .environment
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .clone(),
            umask: self.scope.umask,
            runas: self.scope.runas.as_deref().map(String::from),
        }
    }

    /// Forgets all facts. [`Plan::apply`](crate::Plan::apply) and [`Context::call`] see to this for
    /// actions and for functions that may change the machine.
    pub fn machine_changed(&self) {
        self.session.facts.clear();
    }

    /// Whether the running function was called by another, and not by a command line or a job.
    pub fn is_nested_call(&self) -> bool {
        self.depth > 1
    }

    /// Calls a function by its dotted name.
    pub fn call(&self, name: &str, arguments: &Arguments) -> Result<Value> {
        self.invoke(name, arguments).map(|reply| reply.value)
    }

    /// Like [`Context::call`], keeping the return code.
    pub fn invoke(&self, name: &str, arguments: &Arguments) -> Result<Reply> {
        self.invoke_as(name, self.registry().function(name)?, arguments)
    }

    /// Like [`Context::invoke`], for a function that was found already.
    pub fn invoke_as(
        &self,
        name: &str,
        function: &Function,
        arguments: &Arguments,
    ) -> Result<Reply> {
        if self.depth >= MAX_CALL_DEPTH {
            bail!("{name}: functions call each other more than {MAX_CALL_DEPTH} deep");
        }
        let reply = function.call(&Self { depth: self.depth + 1, ..self.clone() }, arguments);
        if !only_reads(name) || function.signature.source.is_some() {
            self.machine_changed();
        }
        reply.map_err(
            |problem| if problem.location().is_some() { problem } else { problem.context(name) },
        )
    }
}

/// Whether a function is one of those that templates call by the thousand, and that leave facts true.
/// Any other is assumed to change the machine, which can cost time but never a wrong result.
fn only_reads(function: &str) -> bool {
    const MODULES: [&str; 7] =
        ["config", "defaults", "hashutil", "log", "match", "pillar", "slsutil"];
    const FUNCTIONS: [&str; 15] = [
        "cp.list_states",
        "file.basename",
        "file.directory_exists",
        "file.dirname",
        "file.file_exists",
        "file.join",
        "grains.filter_by",
        "grains.get",
        "grains.has_value",
        "grains.item",
        "group.info",
        "pkg.version",
        "pkg.version_cmp",
        // Every highstate calls it. It writes only to the folder of synced modules, which no fact describes.
        "saltutil.sync_all",
        "user.info",
    ];
    function.split_once('.').is_some_and(|(module, _)| MODULES.contains(&module))
        || FUNCTIONS.contains(&function)
}
