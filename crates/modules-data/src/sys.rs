//! What the library holds, from the declarations themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use brine_formats::{argument, glob};
use brine_function::prelude::*;
use brine_function::{Module, Parameter, Role, Signature};

pub const MODULE: Module = Module {
    name: "sys",
    doc: "The functions and states that exist, and their manuals.",
    functions: &[
        ARGSPEC,
        DOC,
        LIST_FUNCTIONS,
        LIST_MODULES,
        LIST_STATE_FUNCTIONS,
        LIST_STATE_MODULES,
        RELOAD_MODULES,
        STATE_ARGSPEC,
        STATE_DOC,
    ],
    states: &[],
};

type Selection = BTreeMap<String, &'static Signature>;

/// Returns the manual of each function.
#[function]
pub fn doc(
    cx: &Context,
    /// Modules, dotted names or globs; all by default.
    #[arg(rest)]
    names: Vec<Str>,
) -> Map {
    manuals(&select(cx.registry().functions(), &names))
}

/// Returns the manual of each state, and of its module.
#[function]
pub fn state_doc(
    cx: &Context,
    /// Modules, dotted names or globs; all by default.
    #[arg(rest)]
    names: Vec<Str>,
) -> Map {
    let states = select(cx.registry().states(), &names);
    let wanted = modules(&states);
    let parts = cx
        .registry()
        .modules()
        .filter(|part| !part.states.is_empty() && wanted.iter().any(|name| name == part.name));
    let mut docs: Map = parts.map(|part| (part.name, part.doc)).collect();
    docs.extend(manuals(&states));
    docs.sort_keys();
    docs
}

/// Returns the dotted names of functions, sorted.
#[function(lenient)]
pub fn list_functions(
    cx: &Context,
    /// Modules, dotted names or globs; all by default.
    #[arg(rest)]
    names: Vec<Str>,
) -> Vec<String> {
    select(cx.registry().functions(), &names).into_keys().collect()
}

/// Returns the dotted names of states, sorted.
#[function(lenient)]
pub fn list_state_functions(
    cx: &Context,
    /// Modules, dotted names or globs; all by default.
    #[arg(rest)]
    names: Vec<Str>,
) -> Vec<String> {
    select(cx.registry().states(), &names).into_keys().collect()
}

/// Returns the names of the modules that have functions, sorted.
#[function]
pub fn list_modules(
    cx: &Context,
    /// Modules, dotted names or globs; all by default.
    #[arg(rest)]
    names: Vec<Str>,
) -> Vec<String> {
    modules(&select(cx.registry().functions(), &names))
}

/// Returns the names of the modules that have states, sorted.
#[function]
pub fn list_state_modules(
    cx: &Context,
    /// Modules, dotted names or globs; all by default.
    #[arg(rest)]
    names: Vec<Str>,
) -> Vec<String> {
    modules(&select(cx.registry().states(), &names))
}

/// Returns the parameters of each function.
#[function]
pub fn argspec(
    cx: &Context,
    /// A module, a dotted name or a glob; all by default.
    module: Option<Str>,
) -> Map {
    argspecs(select(cx.registry().functions(), module.as_slice()))
}

/// Returns the parameters of each state.
#[function]
pub fn state_argspec(
    cx: &Context,
    /// A module, a dotted name or a glob; all by default.
    module: Option<Str>,
) -> Map {
    argspecs(select(cx.registry().states(), module.as_slice()))
}

/// Forgets what was read from the machine, and reads users' Python modules again.
#[function]
pub fn reload_modules(cx: &Context) -> bool {
    cx.machine_changed();
    cx.registry().reload();
    true
}

fn select(all: impl Iterator<Item = (String, &'static Signature)>, names: &[Str]) -> Selection {
    let is_named = |dotted: &str, name: &str| {
        let module = dotted.split('.').next();
        name.is_empty() || module == Some(name.trim_end_matches('.')) || glob::matches(name, dotted)
    };
    all.filter(|(dotted, _)| names.is_empty() || names.iter().any(|name| is_named(dotted, name)))
        .collect()
}

fn modules(selection: &Selection) -> Vec<String> {
    let names: BTreeSet<_> =
        selection.keys().filter_map(|dotted| dotted.split('.').next()).collect();
    names.into_iter().map(String::from).collect()
}

fn manuals(selection: &Selection) -> Map {
    selection.iter().map(|(name, signature)| (name, manual(signature))).collect()
}

/// Indented like a Python docstring, which is how programs and people expect it.
fn manual(signature: &Signature) -> String {
    if signature.source.is_some() {
        return signature.doc.to_owned();
    }
    let mut text = format!("{}\n", signature.doc);
    for parameter in signature.parameters.to_vec() {
        let stars = match parameter.role {
            Role::Rest => "*",
            Role::Extra => "**",
            Role::Positional | Role::Keyword => "",
        };
        let need = match parameter.default {
            Some(default) => format!(", default {}", shown_default(default)),
            None if (parameter.required)() => ", required".to_owned(),
            None => String::new(),
        };
        let doc = parameter.doc.replace('\n', "\n    ");
        writeln!(text, "\n{stars}{} ({}{need})\n    {doc}", parameter.name, parameter.expects).ok();
    }
    if !signature.unsupported.is_empty() {
        writeln!(text, "\nNot supported: {}.", signature.unsupported.join(", ")).ok();
    }
    let indented = text
        .lines()
        .map(|line| if line.is_empty() { "\n".into() } else { format!("\n    {line}") });
    indented.chain(["\n    ".into()]).collect()
}

fn argspecs(selection: Selection) -> Map {
    let argspec = |signature: &Signature| {
        let parameters = signature.parameters.to_vec();
        let has = |role| parameters.iter().any(|parameter| parameter.role == role).then_some(true);
        let named = parameters
            .iter()
            .filter(|parameter| matches!(parameter.role, Role::Positional | Role::Keyword));
        // Python's defaults belong to the last parameters, so the required ones go first.
        let (required, optional): (Vec<&Parameter>, Vec<_>) =
            named.copied().partition(|parameter| (parameter.required)());
        let names: List =
            required.iter().chain(&optional).map(|parameter| parameter.name).collect();
        let defaults: List =
            optional.iter().map(|parameter| parameter.default.map(shown_default)).collect();
        map! {
            "args" => Some(names).filter(|names| !names.is_empty()),
            "defaults" => Some(defaults).filter(|defaults| !defaults.is_empty()),
            "varargs" => has(Role::Rest),
            "kwargs" => has(Role::Extra).or((!signature.strict).then_some(true)),
        }
    };
    selection.into_iter().map(|(name, signature)| (name, argspec(signature))).collect()
}

/// A default as Rust source: a literal, or a choice such as `Kind::Compound`. Anything else is null.
fn shown_default(source: &str) -> Value {
    if source.starts_with('"') {
        return brine_formats::json::load(source).unwrap_or_default();
    }
    match source.rsplit_once("::") {
        _ if source.contains(['(', '!']) => Value::Null,
        Some((_, choice)) => choice.to_lowercase().into(),
        None => argument::yamlify(source),
    }
}
