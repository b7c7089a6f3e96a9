//! Turning the interpreter's description of a file into declarations like the built-in ones.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use brine_formats::json::{self, DumpOptions};
use brine_function::prelude::*;
use brine_function::{
    Binder, Entry, Function, Module, Parameter, Parameters, Role, Signature, State,
};

use crate::folders::Kind;
use crate::pool::{self, Patience};
use crate::states;

/// Declarations are never freed, so equal descriptions share them: a daemon holds one for each version of a file.
static DECLARED: Mutex<BTreeMap<Version, &'static [Module]>> = Mutex::new(BTreeMap::new());

/// A file's kind, path and description.
type Version = (Kind, String, String);

/// One function of a user's file.
#[derive(Clone, Copy)]
pub struct Callee {
    pub kind: Kind,
    pub path: &'static str,
    pub name: &'static str,
}

#[derive(Args)]
struct ModuleDescription {
    /// Its name, then its `__virtual_aliases__`.
    names: Vec<String>,
    /// Its docstring.
    doc: String,
    /// Its public functions.
    functions: Vec<Map>,
}

#[derive(Args)]
struct FunctionDescription {
    /// The name after `__func_alias__`.
    name: String,
    /// Its docstring.
    doc: String,
    /// Each has a `name`, a `role`, and perhaps a `default`.
    parameters: Vec<Map>,
    /// Its entry in `__outputter__`.
    outputter: Option<String>,
}

pub fn modules(kind: Kind, path: &str, description: &Map) -> Result<&'static [Module]> {
    let key = (kind, path.to_owned(), format!("{description:?}"));
    let mut declared = DECLARED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(modules) = declared.get(&key) {
        return Ok(modules);
    }
    let ModuleDescription { names, doc, functions } = ModuleDescription::from_map(description)?;
    let described: Vec<_> =
        functions.iter().map(FunctionDescription::from_map).collect::<Result<_>>()?;
    let (path, doc) = (keep(path), keep(&doc));
    let (functions, states): (&[Function], &[State]) = if kind == Kind::States {
        let watch = described.iter().find(|each| each.name == "mod_watch");
        let watch = watch.map(|each| &*Box::leak(Box::new(each.state(path, None))));
        (&[], described.iter().map(|each| each.state(path, watch)).collect::<Vec<_>>().leak())
    } else {
        (described.iter().map(|each| each.function(kind, path)).collect::<Vec<_>>().leak(), &[])
    };
    let modules = names.iter().map(|name| Module { name: keep(name), doc, functions, states });
    Ok(declared.entry(key).or_insert(modules.collect::<Vec<_>>().leak()))
}

impl Callee {
    pub fn request(self, cx: &Context, action: &str, mut fields: Map) -> Result<Value> {
        fields.extend(map! {
            "do" => action, "kind" => self.kind.folder(), "path" => self.path, "function" => self.name,
        });
        pool::request(cx, self.path, Patience::Call, fields)
    }
}

impl FunctionDescription {
    fn function(&self, kind: Kind, path: &'static str) -> Function {
        let signature = self.signature(path);
        let callee = Callee { kind, path, name: signature.name };
        let outputter = self.outputter.as_deref().map(keep);
        let body = move |cx: &Context, binder: &mut Binder<'_>| {
            let Arguments { positional, named } = binder.unbound();
            let answer =
                callee.request(cx, "call", map! { "args" => positional, "kwargs" => named })?;
            let field = |name: &str| answer.get(name).cloned().unwrap_or_default();
            Ok(Reply { value: field("value"), retcode: field("retcode").parse()?, outputter })
        };
        Function { signature, body: Box::leak(Box::new(body)) }
    }

    fn state(&self, path: &'static str, watch: Option<&'static State>) -> State {
        let signature = self.signature(path);
        let callee = Callee { kind: Kind::States, path, name: signature.name };
        let planner = move |cx: &Context, binder: &mut Binder<'_>| {
            states::plan(cx, callee, binder.unbound().named)
        };
        State { signature, planner: Box::leak(Box::new(planner)), watch }
    }

    fn signature(&self, path: &'static str) -> Signature {
        let entries: Vec<_> = self.parameters.iter().map(parameter).map(Entry::One).collect();
        Signature {
            name: keep(&self.name),
            aliases: &[],
            doc: keep(&self.doc),
            parameters: Parameters(entries.leak()),
            unsupported: &[],
            strict: true,
            source: Some(path),
        }
    }
}

fn parameter(described: &Map) -> Parameter {
    let role = match described.get_str("role") {
        Some("VAR_POSITIONAL") => Role::Rest,
        Some("VAR_KEYWORD") => Role::Extra,
        Some("KEYWORD_ONLY") => Role::Keyword,
        _ => Role::Positional,
    };
    let default = described.get("default");
    let is_required = default.is_none() && matches!(role, Role::Positional | Role::Keyword);
    Parameter {
        name: keep(described.get_str("name").unwrap_or_default()),
        aliases: &[],
        doc: "",
        expects: "any value",
        default: default.map(|value| keep(&json::dump(value, &DumpOptions::compact()))),
        required: if is_required { || true } else { || false },
        accepts: |_| Ok(()),
        role,
    }
}

fn keep(text: &str) -> &'static str {
    text.to_owned().leak()
}
