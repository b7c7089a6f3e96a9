//! Users' Python, read for the names that it defines and never run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_function::prelude::*;
use brine_function::services::Template;
use brine_function::{
    Binder, Extensions, Function, Location, Module, Parameters, Search, Signature, Sort, State,
};

use super::{Ledger, functions, renderer};
use crate::{Finding, Kind};

/// Folders whose code Salt loads and Brine does not.
const NEVER_LOADED: [&str; 11] = [
    "_auth",
    "_clouds",
    "_engines",
    "_executors",
    "_log_handlers",
    "_matchers",
    "_output",
    "_proxy",
    "_sdb",
    "_serializers",
    "_tops",
];

/// Offers stand-ins for what [`survey`] found.
pub struct Unrun;

#[derive(Default)]
struct Found(Vec<(Sort, Outline, &'static Module)>);

#[derive(Clone, Debug, PartialEq)]
struct Outline {
    /// The file's name without `.py`, then those that it may load under.
    module_names: Vec<String>,
    function_names: Vec<String>,
}

pub fn survey(cx: &Context, grains_are_given: bool) -> Result<()> {
    let (ledger, mut found) = (Ledger::of(cx), Found::default());
    for (sort, folder, setting) in
        [(Sort::Functions, "_modules", "module_dirs"), (Sort::States, "_states", "states_dirs")]
    {
        for (stem, path) in modules_in(cx, folder, setting)? {
            let source = fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
            let outline = Outline::of(&stem, &String::from_utf8_lossy(&source));
            for name in &outline.module_names {
                found.0.push((sort, outline.clone(), stand_in(sort, name, &outline, &path)));
            }
        }
    }
    cx.session().services.put(Arc::new(found));
    let start = |path: &Path| Location::new(&*path.to_string_lossy(), 1);
    if !grains_are_given {
        for (_, path) in modules_in(cx, "_grains", "grains_dirs")? {
            let problem = error!("these grains are Python, which is not run; --grains gives them");
            ledger.add(Finding::skipped(problem.at(start(&path))));
            ledger.unknown(|unknown| unknown.grains = true);
        }
    }
    for folder in NEVER_LOADED {
        for (_, path) in modules_in(cx, folder, "")? {
            let problem = error!("Brine does not load Python from `{folder}`");
            ledger.add(Finding::warning(Kind::Unsupported, problem.at(start(&path))));
        }
    }
    Ok(())
}

/// Whether `name` may be an external pillar of the user's own.
pub fn has_pillar(cx: &Context, name: &str) -> bool {
    has_module(cx, "pillar", "pillar_dirs", name)
}

fn has_module(cx: &Context, folder: &str, setting: &str, name: &str) -> bool {
    let defines = |(stem, path): (String, PathBuf)| {
        let source = fs::read_to_string(path).unwrap_or_default();
        Outline::of(&stem, &source).module_names.iter().any(|known| known == name)
    };
    let synced =
        cx.config().raw.get_str("extension_modules").map(|synced| Path::new(synced).join(folder));
    let in_tree = modules_in(cx, &format!("_{folder}"), setting).unwrap_or_default();
    in_tree.into_iter().chain(synced.iter().flat_map(|folder| modules_at(folder))).any(defines)
}

/// Those in a folder of any file root, and in the folders that a setting lists.
fn modules_in(cx: &Context, folder: &str, setting: &str) -> Result<Vec<(String, PathBuf)>> {
    let roots = cx.config().file_roots.0.iter().flat_map(|(_, roots)| roots);
    let listed = cx.config().setting::<OneOrMany<PathBuf>>(setting)?.unwrap_or_default();
    let folders = roots.map(|root| root.join(folder)).chain(listed.0);
    Ok(folders.flat_map(|folder| modules_at(&folder)).collect())
}

fn modules_at(folder: &Path) -> Vec<(String, PathBuf)> {
    let module = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (stem, path) = match name.strip_suffix(".py") {
            Some(stem) => (stem, entry.path()),
            None => (name.as_str(), entry.path().join("__init__.py")),
        };
        (path.is_file() && !stem.starts_with('_')).then(|| (stem.to_owned(), path))
    };
    let mut modules: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(module).collect();
    modules.sort();
    modules
}

impl Outline {
    /// Errs towards too many names, since a missing one would be a false error.
    fn of(stem: &str, source: &str) -> Self {
        let mut outline = Self { module_names: vec![stem.to_owned()], function_names: Vec::new() };
        let mut statement = "";
        for line in source.lines() {
            let is_top = line.starts_with(is_in_name);
            let defined = line.trim_start().strip_prefix("def ");
            if is_top {
                statement = first_name(defined.unwrap_or(line));
            }
            let is_assignment = is_top
                && line
                    .get(statement.len()..)
                    .is_some_and(|rest| rest.trim_start().starts_with('='));
            outline.function_names.extend(
                defined.map(first_name).or(is_assignment.then_some(statement)).map(String::from),
            );
            let quoted =
                line.split(['\'', '"']).skip(1).step_by(2).filter(|word| first_name(word) == *word);
            match statement {
                "__virtual__" if !line.trim_start().starts_with("return") => {}
                "__virtualname__" | "__virtual_aliases__" | "__virtual__" => {
                    outline.module_names.extend(quoted.map(String::from))
                }
                "__func_alias__" => outline.function_names.extend(quoted.map(String::from)),
                _ => {}
            }
        }
        outline.module_names.dedup();
        outline.function_names.retain(|name| !name.is_empty() && !name.starts_with('_'));
        outline
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn first_name(text: &str) -> &str {
    text.split(|letter| !is_in_name(letter)).next().unwrap_or_default()
}

fn stand_in(sort: Sort, module: &str, outline: &Outline, path: &Path) -> &'static Module {
    let (module, path): (&'static str, &'static str) =
        (module.to_owned().leak(), path.display().to_string().leak());
    let signatures = outline.function_names.iter().map(|name| Signature {
        name: name.clone().leak(),
        aliases: &[],
        doc: "",
        parameters: Parameters(&[]),
        unsupported: &[],
        strict: false,
        source: Some(path),
    });
    let function = |signature: Signature| {
        let name = signature.name;
        let body = move |cx: &Context, _: &mut Binder<'_>| {
            Ledger::of(cx).guess(format!(
                "`{module}.{name}` is Python, which is not run; its result is guessed"
            ))?;
            Ok(Reply::new(functions::guess(module, name)))
        };
        Function { signature, body: Box::leak(Box::new(body)) }
    };
    let state =
        |signature| State { signature, planner: &|_, _| bail!("Python is not run"), watch: None };
    let mut all = Module { name: module, doc: "", functions: &[], states: &[] };
    match sort {
        Sort::Functions => all.functions = signatures.map(function).collect::<Vec<_>>().leak(),
        Sort::States => all.states = signatures.map(state).collect::<Vec<_>>().leak(),
    }
    Box::leak(Box::new(all))
}

impl Extensions for Unrun {
    fn search(
        &self,
        cx: &Context,
        search: Search<'_>,
        is_enough: &mut dyn FnMut(&'static Module) -> bool,
    ) {
        for (sort, outline, module) in &cx.session().services.get_or_default::<Found>().0 {
            let is_namesake =
                || outline.module_names.first().is_some_and(|stem| stem.contains(module.name));
            let is_wanted = *sort == search.sort
                && search.module.is_none_or(|wanted| wanted == module.name)
                && (!search.namesakes_only || is_namesake());
            if is_wanted && is_enough(module) {
                return;
            }
        }
    }

    fn failures(&self, _: &Context, _: Sort, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn render(&self, cx: &Context, _: &Template<'_>) -> Result<Value> {
        not_run(cx)
    }

    fn plugin(
        &self,
        cx: &Context,
        folder: &str,
        module: &str,
        _: &str,
    ) -> Result<Option<&'static Function>> {
        if folder == "renderers" && has_module(cx, folder, "render_dirs", module) {
            not_run(cx)
        } else {
            Ok(None)
        }
    }

    fn reload(&self, _: &Context) {}
}

fn not_run<T>(cx: &Context) -> Result<T> {
    Ledger::of(cx).guess(renderer::PYTHON_NOT_RUN.into())?;
    Err(Diagnostic::new(renderer::PYTHON_NOT_RUN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_name_that_a_module_may_have() {
        let source = "__virtualname__ = 'app'\n__func_alias__ = {\n    'list_': 'list',\n}\n\
                      def __virtual__():\n    if x('no'):\n        return \"other\"\n\
                      def list_():\n    return 'text'\ndef _private(): pass\nls = list_\n";
        let outline = Outline::of("app_mod", source);
        assert_eq!(outline.module_names, ["app_mod", "app", "other"]);
        assert_eq!(outline.function_names, ["list_", "list", "list_", "ls"]);
    }
}
