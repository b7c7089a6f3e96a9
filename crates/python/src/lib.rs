//! Users' own Python, run in a child interpreter that starts when some of it is first needed.
//!
//! Brine finds the files and decides which function a name means. The interpreter, whose side is
//! in `guest/`, imports and calls them, and asks Brine for everything else.

mod answers;
mod catalog;
mod codec;
mod declare;
mod folders;
mod guest;
mod interpreter;
mod pool;
mod states;
mod sync;

use brine_config::Config;
use brine_formats::text;
use brine_function::services::Template;
use brine_function::{Context, Extensions, Function, Module, Result, Search, Sort, bail};
use brine_value::merge::{self, Lists};
use brine_value::{Map, Value, map};

use catalog::Catalog;
use folders::Kind;
use pool::Patience;

/// A minion's `_modules` and `_states`, for [`brine_function::Registry::extended_by`].
pub static MINION: Python = Python { functions: Kind::Modules };
/// A master's `_runners`, with `_states` for orchestration.
pub static RUNNERS: Python = Python { functions: Kind::Runners };

/// A minion's `saltutil.sync_*`.
pub static MODULES: &[Module] = &[sync::minion::MODULE];
/// A master's `saltutil.sync_*`.
pub static RUNNER_MODULES: &[Module] = &[sync::master::MODULE];

pub struct Python {
    functions: Kind,
}

impl Python {
    fn kind(&self, sort: Sort) -> Kind {
        match sort {
            Sort::Functions => self.functions,
            Sort::States => Kind::States,
        }
    }
}

impl Extensions for Python {
    fn search(
        &self,
        cx: &Context,
        search: Search<'_>,
        is_enough: &mut dyn FnMut(&'static Module) -> bool,
    ) {
        let kind = self.kind(search.sort);
        Catalog::of(cx).search(cx, kind, search.module, search.namesakes_only, is_enough);
    }

    fn failures(&self, cx: &Context, sort: Sort, module: &str) -> Vec<String> {
        Catalog::of(cx).failures(self.kind(sort), module)
    }

    fn render(&self, cx: &Context, template: &Template<'_>) -> Result<Value> {
        let source = text::decode(template.source).map_err(|error| error.in_file(template.name))?;
        let request = map! {
            "do" => "render",
            "path" => template.name,
            "source" => &*source,
            "sls" => template.sls,
            "variables" => &template.variables,
            "secret" => template.secret,
        };
        pool::request(cx, template.name, Patience::Call, request)
    }

    fn plugin(
        &self,
        cx: &Context,
        folder: &str,
        module: &str,
        function: &str,
    ) -> Result<Option<&'static Function>> {
        let Some(kind) = Kind::named(folder) else { return Ok(None) };
        let catalog = Catalog::of(cx);
        if let Some(found) = catalog.function(cx, kind, module, function) {
            return Ok(Some(found));
        }
        match catalog.failures(kind, module).as_slice() {
            [] => Ok(None),
            failures => bail!("{}", failures.join("\n")),
        }
    }

    fn reload(&self, cx: &Context) {
        Catalog::of(cx).forget();
    }
}

/// Whether there are any modules for [`grains`] to run.
pub fn has_grains(config: &Config) -> bool {
    !Kind::Grains.sources(config).is_empty()
}

/// What the functions in `_grains` give. `cx` has the built-in grains. One that fails is logged and left out.
pub fn grains(cx: &Context) -> Map {
    let mut modules = Vec::new();
    Catalog::of(cx).search(cx, Kind::Grains, None, false, &mut |module| {
        modules.push(module);
        false
    });
    let mut all = Map::new();
    for function in modules.iter().flat_map(|module| module.functions) {
        let (path, name) = (function.signature.source.unwrap_or_default(), function.signature.name);
        let request =
            map! { "do" => "grains", "path" => path, "function" => name, "known" => &all };
        match pool::request(cx, path, Patience::Load, request) {
            Ok(Value::Map(found)) if cx.config().flag("grains_deep_merge") => {
                merge::recursive(&mut all, &found, Lists::Replace);
            }
            Ok(Value::Map(found)) => all.extend(found),
            Ok(_) => {}
            Err(problem) => tracing::error!("The grains of `{name}` are left out: {problem}"),
        }
    }
    all
}
