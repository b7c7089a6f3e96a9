//! The functions and states that a call can reach: the built-in ones, and users' own.

use brine_diagnostic::{Diagnostic, Result, did_you_mean, error};
use brine_value::Value;

use crate::registry::{functions_of, states_of};
use crate::services::Template;
use crate::{Arguments, Context, Function, Module, Registry, Signature, State};

/// Runs users' own code. A [`Registry`] may have one.
pub trait Extensions: Sync {
    /// Offers users' modules to `is_enough`, likeliest first, loading no more than it asks for.
    fn search(
        &self,
        cx: &Context,
        search: Search<'_>,
        is_enough: &mut dyn FnMut(&'static Module) -> bool,
    );

    /// Why files that may have held `module` did not load.
    fn failures(&self, cx: &Context, sort: Sort, module: &str) -> Vec<String>;

    /// Runs a template that is a program, and gives what it returns.
    fn render(&self, cx: &Context, template: &Template<'_>) -> Result<Value>;

    /// See [`Library::plugin`].
    fn plugin(
        &self,
        cx: &Context,
        folder: &str,
        module: &str,
        function: &str,
    ) -> Result<Option<&'static Function>>;

    /// Reads users' modules again when they are next needed.
    fn reload(&self, cx: &Context);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Functions,
    States,
}

#[derive(Clone, Copy, Debug)]
pub struct Search<'a> {
    pub sort: Sort,
    /// The module wanted; `None` is all of them.
    pub module: Option<&'a str>,
    /// Looks only in files whose name contains the module's. As in Salt, only those replace
    /// built-in functions, so using a built-in one loads no other file.
    pub namesakes_only: bool,
}

/// From [`Context::registry`].
#[derive(Clone, Copy)]
pub struct Library<'a>(pub(crate) &'a Context);

impl Library<'_> {
    pub fn built_in(self) -> Registry {
        self.0.session().registry
    }

    /// Every module, with users' last. This loads all of theirs.
    pub fn modules(self) -> impl Iterator<Item = &'static Module> + use<> {
        let custom = [Sort::Functions, Sort::States].map(|sort| self.custom_modules(sort));
        self.built_in().modules().chain(custom.into_iter().flatten())
    }

    pub fn has_module(self, name: &str) -> bool {
        self.built_in().modules().any(|module| module.name == name)
            || self.find_custom(Sort::Functions, name, false, Some).is_some()
    }

    /// Whether any state of this module has a watch planner.
    pub fn can_react(self, module: &str) -> bool {
        let reacts = |part: &Module| part.states.iter().any(|state| state.watch.is_some());
        let mut parts = self.built_in().parts_of(module).peekable();
        let is_built_in = parts.peek().is_some();
        parts.any(reacts)
            || self
                .find_custom(Sort::States, module, is_built_in, |part| reacts(part).then_some(()))
                .is_some()
    }

    pub fn find_function(self, name: &str) -> Option<&'static Function> {
        let built_in = self.built_in().find_function(name);
        self.custom_function(name, built_in.is_some()).or(built_in)
    }

    /// Whether a user's function stands in for this built-in one.
    pub fn is_replaced(self, name: &str) -> bool {
        self.custom_function(name, true).is_some()
    }

    pub fn find_state(self, module: &str, name: &str) -> Option<&'static State> {
        let built_in = self.built_in().find_state(module, name);
        let pick = |part: &'static Module| part.state(name);
        self.find_custom(Sort::States, module, built_in.is_some(), pick).or(built_in)
    }

    pub fn function(self, name: &str) -> Result<&'static Function> {
        self.find_function(name)
            .ok_or_else(|| self.unavailable(Sort::Functions, name, self.functions()))
    }

    pub fn state(self, module: &str, name: &str) -> Result<&'static State> {
        self.find_state(module, name).ok_or_else(|| {
            self.unavailable(Sort::States, &format!("{module}.{name}"), self.states())
        })
    }

    /// Every function under each of its dotted names.
    pub fn functions(self) -> impl Iterator<Item = (String, &'static Signature)> + use<> {
        let custom = self.custom_modules(Sort::Functions).into_iter().flat_map(functions_of);
        in_force(self.built_in().functions(), custom, |name| {
            self.find_function(name).map(|function| &function.signature)
        })
    }

    /// Every state under each of its dotted names.
    pub fn states(self) -> impl Iterator<Item = (String, &'static Signature)> + use<> {
        let custom = self.custom_modules(Sort::States).into_iter().flat_map(states_of);
        in_force(self.built_in().states(), custom, |name| {
            let (module, name) = name.split_once('.')?;
            self.find_state(module, name).map(|state| &state.signature)
        })
    }

    /// What a template that is written in Python returns.
    pub fn render_python(self, template: &Template<'_>) -> Result<Value> {
        match self.built_in().extensions() {
            Some(extensions) => extensions.render(self.0, template),
            None => Err(error!("{}: this command runs no Python", template.name)),
        }
    }

    /// A user's function that Brine calls by convention, such as `returner` in a module of the
    /// folder `returners`. It is an error if the module is there, but did not load.
    pub fn plugin(
        self,
        folder: &str,
        module: &str,
        function: &str,
    ) -> Result<Option<&'static Function>> {
        let extensions = self.built_in().extensions();
        extensions.map_or(Ok(None), |found| found.plugin(self.0, folder, module, function))
    }

    /// The data of a user's external pillar, which sees the context's pillar as what came before it.
    pub fn external_pillar(self, module: &str, settings: &Value) -> Result<Option<Value>> {
        let Some(source) = self.plugin("pillar", module, "ext_pillar")? else { return Ok(None) };
        let mut arguments = Arguments::new().arg(&self.0.config().id).arg(&self.0.pillar().data);
        match settings {
            Value::Map(named) => arguments.named = named.clone(),
            Value::List(values) => arguments.positional.extend(values.iter().cloned()),
            value => arguments.positional.push(value.clone()),
        }
        source.call(self.0, &arguments).map(|reply| Some(reply.value))
    }

    /// Reads users' modules again when they are next needed.
    pub fn reload(self) {
        if let Some(extensions) = self.built_in().extensions() {
            extensions.reload(self.0);
        }
    }

    fn custom_function(self, name: &str, namesakes_only: bool) -> Option<&'static Function> {
        let (module, name) = name.split_once('.')?;
        self.find_custom(Sort::Functions, module, namesakes_only, |part| part.function(name))
    }

    fn find_custom<T>(
        self,
        sort: Sort,
        module: &str,
        namesakes_only: bool,
        pick: impl Fn(&'static Module) -> Option<T>,
    ) -> Option<T> {
        let search = Search { sort, module: Some(module), namesakes_only };
        let mut found = None;
        self.built_in().extensions()?.search(self.0, search, &mut |part| {
            found = pick(part);
            found.is_some()
        });
        found
    }

    fn custom_modules(self, sort: Sort) -> Vec<&'static Module> {
        let mut all = Vec::new();
        if let Some(extensions) = self.built_in().extensions() {
            let search = Search { sort, module: None, namesakes_only: false };
            extensions.search(self.0, search, &mut |part| {
                all.push(part);
                false
            });
        }
        all
    }

    /// Scripts look for the first sentence, which is Salt's.
    fn unavailable(
        self,
        sort: Sort,
        name: &str,
        known: impl Iterator<Item = (String, &'static Signature)>,
    ) -> Diagnostic {
        let module = name.split('.').next().unwrap_or(name);
        let failures = self.built_in().extensions().map(|all| all.failures(self.0, sort, module));
        if let Some(failures) = failures.filter(|failures| !failures.is_empty()) {
            return error!("'{name}' is not available. {}", failures.join("\n"));
        }
        match did_you_mean(name, known.map(|(name, _)| name)).strip_prefix("; did") {
            Some(suggestion) => error!("'{name}' is not available. Did{suggestion}"),
            None => error!("'{name}' is not available."),
        }
    }
}

type Named = (String, &'static Signature);

/// Each name once, with the signature that a call would get.
fn in_force<B: Iterator<Item = Named>, C: Iterator<Item = Named>, F>(
    built_in: B,
    custom: C,
    find: F,
) -> std::vec::IntoIter<Named>
where
    F: Fn(&str) -> Option<&'static Signature>,
{
    let wins = |(name, own): &Named| find(name).is_some_and(|found| std::ptr::eq(found, *own));
    let custom: Vec<_> = custom.filter(wins).collect();
    let mut all: Vec<_> =
        built_in.filter(|(name, _)| custom.iter().all(|(other, _)| other != name)).collect();
    all.extend(custom);
    all.into_iter()
}
