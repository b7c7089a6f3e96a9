//! Finding a built-in function or state by its dotted name.

use crate::{Extensions, Function, Module, Signature, State};

/// The tables are static and searched in place, so a start costs nothing however many functions there are.
/// Calls go through [`Context::registry`](crate::Context::registry), which adds users' own modules.
#[derive(Clone, Copy)]
pub struct Registry {
    tables: &'static [&'static [Module]],
    extensions: Option<&'static dyn Extensions>,
}

impl Registry {
    pub const fn new(tables: &'static [&'static [Module]]) -> Self {
        Self { tables, extensions: None }
    }

    #[must_use]
    pub const fn extended_by(self, extensions: &'static dyn Extensions) -> Self {
        Self { extensions: Some(extensions), ..self }
    }

    pub fn modules(self) -> impl Iterator<Item = &'static Module> {
        self.tables.iter().copied().flatten()
    }

    pub fn find_function(self, name: &str) -> Option<&'static Function> {
        let (module, name) = name.split_once('.')?;
        self.parts_of(module).find_map(|part| part.function(name))
    }

    pub fn find_state(self, module: &str, name: &str) -> Option<&'static State> {
        self.parts_of(module).find_map(|part| part.state(name))
    }

    /// Every function under each of its dotted names.
    pub fn functions(self) -> impl Iterator<Item = (String, &'static Signature)> {
        self.modules().flat_map(functions_of)
    }

    /// Every state under each of its dotted names.
    pub fn states(self) -> impl Iterator<Item = (String, &'static Signature)> {
        self.modules().flat_map(states_of)
    }

    pub(crate) fn extensions(self) -> Option<&'static dyn Extensions> {
        self.extensions
    }

    pub(crate) fn parts_of(self, name: &str) -> impl Iterator<Item = &'static Module> {
        self.modules().filter(move |module| module.name == name)
    }
}

pub(crate) fn functions_of(
    module: &'static Module,
) -> impl Iterator<Item = (String, &'static Signature)> {
    module.functions.iter().flat_map(move |function| dotted(module, &function.signature))
}

pub(crate) fn states_of(
    module: &'static Module,
) -> impl Iterator<Item = (String, &'static Signature)> {
    module.states.iter().flat_map(move |state| dotted(module, &state.signature))
}

fn dotted(
    module: &'static Module,
    signature: &'static Signature,
) -> impl Iterator<Item = (String, &'static Signature)> {
    signature.names().map(move |name| (format!("{}.{name}", module.name), signature))
}
