//! The variables and functions that every template sees.

use brine_diagnostic::{Result, bail};
use brine_function::{Arguments, Context};
use brine_jinja::{Args, Dict, LazyMap, Object};
use brine_value::merge::Lists;
use brine_value::{Map, MapKind, Value, map};

use super::functions::Functions;
use super::{Salt, live};

/// The variable that marks a template of the `stack` pillar, which has names of its own.
pub const STACK: &str = "__stack__";

pub fn get(salt: &Salt<'_>, name: &str) -> Option<Object> {
    Some(match name {
        "salt" => Object::dynamic(Functions(salt.cx.clone())),
        "grains" => salt.grains().clone().into(),
        "pillar" => salt.pillar_variable().clone().into(),
        "opts" => Dict::lazy(Opts(salt.cx.clone())).into(),
        "saltenv" => salt.cx.saltenv().into(),
        "proxy" => Dict::new().into(),
        "ifelse" | "show_full_context" => Object::host_function(name),
        "raise" => Object::function(|_, args| bail!("{}", args.one("msg")?.to_text()?)),
        "odict" => Object::function(|_, args| {
            let dict = Dict::new().with_kind(MapKind::Ordered);
            dict.update(args).map(|()| dict.into())
        }),
        _ => return None,
    })
}

pub fn for_stack(salt: &Salt<'_>, name: &str) -> Result<Option<Object>> {
    Ok(match name {
        "__salt__" | "__grains__" | "__opts__" => get(salt, name.trim_matches('_')),
        STACK => {
            let stack = Dict::from(
                salt.variables.get(STACK).and_then(Value::as_map).cloned().unwrap_or_default(),
            );
            let traverse = Object::function(|rt, mut args| {
                rt.filter("traverse", args.shift().unwrap_or_default(), args)
            });
            stack.insert("traverse".into(), traverse)?;
            Some(stack.into())
        }
        _ => None,
    })
}

/// The configuration, with what the running call has changed.
struct Opts(Context);

impl LazyMap for Opts {
    fn get(&self, key: &str) -> Option<Value> {
        let cx = &self.0;
        let request = cx.scope().pillar.request();
        let changed = match key {
            "test" => Some(cx.scope().dry_run.into()),
            "saltenv" => request.saltenv.as_ref().map(Value::from),
            "pillarenv" => request.pillarenv.as_ref().map(Value::from),
            "grains" => Some(cx.grains().all().into()),
            "pillar" => Some(cx.pillar().data.clone().into()),
            _ => None,
        };
        changed.or_else(|| cx.config().raw.get(key).cloned())
    }

    fn all(&self) -> Map {
        let mut all = self.0.config().raw.clone();
        all.extend(
            ["test", "saltenv", "pillarenv", "grains", "pillar"].map(|key| (key, self.get(key))),
        );
        all
    }
}

/// `sls`, `tpldir`, `slspath` and their relatives, for the SLS of this name in this file.
pub fn sls_variables(file: &str, sls: &str) -> Map {
    let dotless = sls.replace('.', "/");
    let stems = [dotless.trim_end_matches('/'), sls].into_iter().filter(|stem| !stem.is_empty());
    let mut candidates = stems.flat_map(|stem| [format!("{stem}.sls"), format!("{stem}/init.sls")]);
    let base_name = || file.rsplit('/').next().unwrap_or(file).to_owned();
    let path = candidates.find(|path| file.ends_with(path)).unwrap_or_else(base_name);
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    map! {
        "sls" => sls,
        "tplpath" => file,
        "tplfile" => &path,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => folder.replace('/', "."),
        "slspath" => folder,
        "slsdotpath" => folder.replace('/', "."),
        "slscolonpath" => folder.replace('/', ":"),
        "sls_path" => folder.replace('/', "_"),
    }
}

pub fn full_context(salt: &Salt<'_>) -> Object {
    let cx = salt.cx;
    let mut all = map! {
        "grains" => cx.grains().all(),
        "pillar" => &cx.pillar().data,
        "opts" => Opts(cx.clone()).all(),
        "saltenv" => cx.saltenv(),
    };
    all.extend(&salt.variables);
    Value::from(all).into()
}

/// `ifelse(target, value, ..., default)`: the value after the first target that matches the minion.
pub fn ifelse(cx: &Context, mut args: Args) -> Result<Object> {
    let choices = std::mem::take(&mut args.positional);
    let [kind, minion, merge, merge_lists] =
        args.optional(["tgt_type", "minion_id", "merge", "merge_lists"])?;
    let (pairs, [default]) = choices.as_chunks() else {
        bail!("it takes pairs of a target and a value, then a default")
    };
    let matcher = format!("match.{}", kind.as_ref().map_or(Ok("compound"), Object::expect_str)?);
    for [target, value] in pairs {
        let mut arguments = Arguments::new().arg(target.freeze()?);
        if let Some(minion) = minion.as_ref().and_then(Object::as_str) {
            arguments = arguments.named("minion_id", minion);
        }
        let matches = match target {
            Object::Bool(decided) => *decided,
            _ => cx.call(&matcher, &arguments)?.is_truthy(),
        };
        if matches {
            return live::merged_choice(
                value.clone(),
                merge,
                Lists::extend_if(live::flag(merge_lists, false)?),
            );
        }
    }
    Ok(default.clone())
}
