//! The `salt` variable: `salt['pillar.get'](...)` and `salt.pillar.get(...)`.

use brine_diagnostic::{Explain, Result};
use brine_function::services::PillarCell;
use brine_function::{Arguments, Context};
use brine_jinja::{Args, Dynamic, Object, Runtime};
use brine_value::{Map, Str, Value};

use super::{Salt, live};

pub fn call(salt: &Salt<'_>, name: &str, args: Args) -> Result<Object> {
    let result = match name {
        _ if salt.cx.registry().is_replaced(name) => return call_with_data(salt, name, args),
        "defaults.merge" => live::defaults_merge(args),
        "defaults.update" => live::defaults_update(args),
        "slsutil.update" => live::slsutil_update(args),
        "grains.filter_by" => live::filter_by(salt.grains(), args),
        "grains.get" => live::get(salt.grains(), args),
        "pillar.get"
            if is_plain_lookup(&args) && !salt.cx.config().flag("pillar_raise_on_missing") =>
        {
            live::get(salt.pillar(), args)
        }
        _ => return call_with_data(salt, name, args),
    };
    result.explain(|| name)
}

/// Whether there is only a key, a default and a delimiter.
fn is_plain_lookup(args: &Args) -> bool {
    args.positional.len() <= 2
        && args
            .named
            .iter()
            .all(|(name, _)| matches!(name.as_str(), "key" | "default" | "delimiter"))
}

fn call_with_data(salt: &Salt<'_>, name: &str, args: Args) -> Result<Object> {
    let (positional, named) = args.freeze().explain(|| name)?;
    let arguments = Arguments { positional, named };
    let changed = with_changed_pillar(salt, name)?;
    let result = changed.as_ref().unwrap_or(salt.cx).call(name, &arguments)?;
    match name {
        "slsutil.merge" => live::overwrite_first_argument(args)?,
        "grains.set" | "grains.setval" | "grains.setvals" | "grains.append" | "grains.remove"
        | "grains.delkey" | "grains.delval" => reload_grains(salt)?,
        // These give back the caller's own default, which the template may go on to change.
        "pillar.get" | "config.get" | "config.option" | "defaults.get" => {
            let frozen = arguments.positional.iter().chain(arguments.named.values());
            let given = args.positional.iter().chain(args.named.iter().map(|(_, object)| object));
            if let Some((_, default)) =
                frozen.zip(given).find(|(frozen, _)| is_same_container(frozen, &result))
            {
                return Ok(default.clone());
            }
        }
        _ => {}
    }
    Ok(result.into())
}

/// A context whose pillar has what the template did to `pillar`, for the functions that read it.
fn with_changed_pillar(salt: &Salt<'_>, function: &str) -> Result<Option<Context>> {
    let reads_pillar = matches!(
        function,
        "pillar.get" | "pillar.raw" | "pillar.item" | "pillar.keys" | "config.get"
    );
    let changed = if reads_pillar { salt.changed_pillar()? } else { None };
    Ok(changed.map(|changed| salt.cx.scoped(|scope| scope.pillar = PillarCell::holding(changed))))
}

fn reload_grains(salt: &Salt<'_>) -> Result<()> {
    salt.cx.scope().pillar.left_by_templates().grains = Map::new();
    let Some((seen, reads)) = salt.grains.get() else { return Ok(()) };
    reads.take();
    seen.clear();
    salt.cx
        .grains()
        .all()
        .iter()
        .try_for_each(|(name, value)| seen.insert(name.into(), value.into()))
}

fn is_same_container(left: &Value, right: &Value) -> bool {
    let identity = |value: &Value| {
        value.as_map().map(|map| map.identity()).or(value.as_list().map(|list| list.identity()))
    };
    identity(left).is_some_and(|left| Some(left) == identity(right))
}

pub struct Functions(pub Context);

impl Functions {
    fn find(&self, name: &str) -> Option<Object> {
        self.0.registry().find_function(name).map(|_| Object::host_function(name))
    }

    /// A missing function is undefined, so that templates can test for it; using it says what is wrong.
    fn find_or_explain(&self, rt: &Runtime, name: &str) -> Object {
        match self.0.registry().function(name) {
            Ok(_) => Object::host_function(name),
            Err(error) => rt.undefined(error.message()),
        }
    }
}

impl Dynamic for Functions {
    fn type_name(&self) -> &'static str {
        "salt"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        let functions = Self(self.0.clone());
        Ok(match name {
            "get" => Some(Object::function(move |_, args| {
                let ([name], [default]) = args.bind(["key"], ["default"])?;
                Ok(functions.find(name.expect_str()?).or(default).unwrap_or_default())
            })),
            "keys" => Some(Object::function(move |_, _| {
                Ok(functions.elements().unwrap_or_default().into())
            })),
            _ if self.0.registry().has_module(name) => {
                Some(Object::dynamic(Module { functions, name: name.into() }))
            }
            _ => None,
        })
    }

    fn item(&self, rt: &Runtime, key: &Object) -> Result<Option<Object>> {
        Ok(key
            .as_str()
            .filter(|name| name.contains('.'))
            .map(|name| self.find_or_explain(rt, name)))
    }

    fn contains(&self, _rt: &Runtime, key: &Object) -> Result<bool> {
        Ok(key.as_str().is_some_and(|name| self.0.registry().find_function(name).is_some()))
    }

    fn elements(&self) -> Option<Vec<Object>> {
        Some(self.0.registry().functions().map(|(name, _)| name.into()).collect())
    }
}

struct Module {
    functions: Functions,
    name: Str,
}

impl Dynamic for Module {
    fn type_name(&self) -> &'static str {
        "module"
    }

    fn attribute(&self, rt: &Runtime, name: &str) -> Result<Option<Object>> {
        Ok(Some(self.functions.find_or_explain(rt, &format!("{}.{name}", self.name))))
    }
}
