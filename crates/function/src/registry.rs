//! Finding a function or a state by its dotted name.

use brine_diagnostic::{Diagnostic, Result, did_you_mean, error};

use crate::{Function, Module, Signature, State};

/// The tables are static and searched in place, so a start costs nothing however many functions there are.
#[derive(Clone, Copy)]
pub struct Registry(&'static [&'static [Module]]);

impl Registry {
    pub const fn new(tables: &'static [&'static [Module]]) -> Self {
        Self(tables)
    }

    pub fn modules(self) -> impl Iterator<Item = &'static Module> {
        self.0.iter().copied().flatten()
    }

    pub fn find_function(self, name: &str) -> Option<&'static Function> {
        let (module, name) = name.split_once('.')?;
        self.parts_of(module)
            .flat_map(|part| part.functions)
            .find(|function| function.signature.is_called(name))
    }

    pub fn find_state(self, module: &str, name: &str) -> Option<&'static State> {
        self.parts_of(module)
            .flat_map(|part| part.states)
            .find(|state| state.signature.is_called(name))
    }

    pub fn function(self, name: &str) -> Result<&'static Function> {
        self.find_function(name).ok_or_else(|| unavailable(name, self.functions()))
    }

    pub fn state(self, module: &str, name: &str) -> Result<&'static State> {
        self.find_state(module, name)
            .ok_or_else(|| unavailable(&format!("{module}.{name}"), self.states()))
    }

    /// Every function under each of its dotted names.
    pub fn functions(self) -> impl Iterator<Item = (String, &'static Signature)> {
        self.modules().flat_map(|module| {
            module.functions.iter().flat_map(move |function| dotted(module, &function.signature))
        })
    }

    /// Every state under each of its dotted names.
    pub fn states(self) -> impl Iterator<Item = (String, &'static Signature)> {
        self.modules().flat_map(|module| {
            module.states.iter().flat_map(move |state| dotted(module, &state.signature))
        })
    }

    fn parts_of(self, name: &str) -> impl Iterator<Item = &'static Module> {
        self.modules().filter(move |module| module.name == name)
    }
}

fn dotted(
    module: &'static Module,
    signature: &'static Signature,
) -> impl Iterator<Item = (String, &'static Signature)> {
    signature.names().map(move |name| (format!("{}.{name}", module.name), signature))
}

/// Scripts look for the first sentence, which is Salt's.
fn unavailable(
    name: &str,
    known: impl Iterator<Item = (String, &'static Signature)>,
) -> Diagnostic {
    match did_you_mean(name, known.map(|(name, _)| name)).strip_prefix("; did") {
        Some(suggestion) => error!("'{name}' is not available. Did{suggestion}"),
        None => error!("'{name}' is not available."),
    }
}
