//! From a reaction file to the calls that it asks for.

use std::path::PathBuf;

use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::{FleetJob, FleetTarget, Template};
use brine_function::{Arguments, Context};
use brine_value::{Map, OneOrMany, Value, choice, map};

use crate::Trigger;

/// The keys of a `local` reaction that go into the job as they are.
const JOB_OPTIONS: [&str; 5] = ["ret", "ret_config", "ret_kwargs", "metadata", "start_event"];
const REQUISITES: [&str; 6] = ["require", "require_in", "watch", "watch_in", "onchanges", "onfail"];

choice! {
    enum Kind {
        Local = "local" | "cmd",
        Runner = "runner",
        Wheel = "wheel",
        Caller = "caller",
    }
}

pub struct Reaction {
    pub id: String,
    pub function: String,
    pub action: Action,
    pub order: i64,
    /// The keys that have no effect, in Salt either.
    pub ignored: Vec<String>,
}

pub enum Action {
    Local(Box<FleetJob>),
    Runner(Arguments),
    Wheel(Arguments),
    Caller(Arguments),
}

/// A path, a glob of paths, or a `salt://` address.
pub fn locate(cx: &Context, written: &str) -> Result<Vec<PathBuf>> {
    let found = match written.strip_prefix("salt://") {
        Some(address) => {
            let (path, saltenv) = address.split_once("?saltenv=").unwrap_or((address, "base"));
            cx.files().locate(cx, saltenv, path)?.into_iter().collect()
        }
        None => brine_config::expand_glob(written),
    };
    if found.is_empty() {
        bail!("there is no such file");
    }
    Ok(found)
}

/// One mistake keeps all of a file's reactions from running.
pub fn render(cx: &Context, path: &str, trigger: &Trigger) -> Result<Vec<Reaction>> {
    let source = std::fs::read(path).explain(|| format!("cannot read {path}"))?;
    let variables = map! { "tag" => &trigger.tag, "data" => &trigger.data };
    // Errors go to the log, where an excerpt could show what the event or the pillar held.
    let template = Template { variables, secret: true, ..Template::new(path, &source) };
    let rendered = cx.renderer().render_data(cx, None, &template)?;
    let declarations =
        rendered.value.parse::<Option<Map>>().explain(|| "a reaction file holds IDs")?;
    let mut reactions = Vec::new();
    for (id, body) in declarations.iter().flatten() {
        reactions.extend(declared(&id.to_text(), body).map_err(|problem| {
            let problem = problem.context(format!("ID `{id}`"));
            match rendered.origins.locate(std::slice::from_ref(id)) {
                Some(location) => problem.at(location),
                None => problem,
            }
        })?);
    }
    Ok(reactions)
}

fn declared(id: &str, body: &Value) -> Result<Vec<Reaction>> {
    match body {
        Value::Str(name) => Ok(vec![Reaction::read(id, name, &Value::Null)?]),
        Value::Map(calls) => {
            calls.iter().map(|(name, items)| Reaction::read(id, &name.to_text(), items)).collect()
        }
        other => bail!("expected a function such as `local.state.apply`, found {}", other.kind()),
    }
}

impl Reaction {
    /// `name` is `KIND.MODULE.FUNCTION`, or the kind alone with the function among the items.
    fn read(id: &str, name: &str, items: &Value) -> Result<Self> {
        let (kind, mut function) = name.split_once('.').unwrap_or((name, ""));
        let kind: Kind = Value::from(kind).parse().explain(|| format!("the start of `{name}`"))?;
        let mut keys = Map::new();
        for item in items_of(items) {
            match item {
                Value::Map(named) => keys.extend(named),
                Value::Str(named) if function.is_empty() => function = named,
                other => bail!("expected `- key: value` below `{name}`, found {}", other.kind()),
            }
        }
        if function.is_empty() {
            bail!("`{name}` names no function");
        }
        let order = match keys.remove("order") {
            Some(order) if order.as_str() == Some("first") => i64::MIN,
            None => i64::MAX - 1,
            Some(order) if order.as_str() == Some("last") => i64::MAX,
            Some(order) => order.parse().explain(|| "`order`")?,
        };
        let arguments = take_arguments(kind, &mut keys)?;
        let action = match kind {
            Kind::Local => Action::Local(Box::new(take_job(function, arguments, &mut keys)?)),
            Kind::Runner => Action::Runner(arguments),
            Kind::Wheel => Action::Wheel(arguments),
            Kind::Caller => Action::Caller(arguments),
        };
        let ignored = keys.keys().map(Value::to_string).collect();
        Ok(Self { id: id.into(), function: function.into(), action, order, ignored })
    }

    /// As it is written in a file.
    pub fn full_name(&self) -> String {
        let kind = match self.action {
            Action::Local(_) => Kind::Local,
            Action::Runner(_) => Kind::Runner,
            Action::Wheel(_) => Kind::Wheel,
            Action::Caller(_) => Kind::Caller,
        };
        format!("{kind}.{}", self.function)
    }
}

fn items_of(value: &Value) -> &[Value] {
    if value.is_null() { &[] } else { value.as_items() }
}

/// The newer form is `args`. The older has `arg` and `kwarg`, and on the master the function's own keys.
fn take_arguments(kind: Kind, keys: &mut Map) -> Result<Arguments> {
    let mut arguments = Arguments::new();
    if let Some(args) = keys.remove("args") {
        let items = items_of(&args);
        let is_positional =
            kind == Kind::Caller && items.iter().any(|item| item.as_map().is_none());
        for item in items {
            match item {
                Value::Map(named) if !is_positional => arguments.named.extend(named),
                value => arguments.positional.push(value.clone()),
            }
        }
        return Ok(arguments);
    }
    arguments.positional = items_of(&keys.remove("arg").unwrap_or_default()).to_vec();
    let named = keys.remove("kwarg").unwrap_or_default().parse::<Option<OneOrMany<Map>>>();
    arguments
        .named
        .extend(named.explain(|| "`kwarg`")?.unwrap_or_default().0.into_iter().flatten());
    if matches!(kind, Kind::Runner | Kind::Wheel) {
        let is_requisite = |key: &Value| key.as_str().is_some_and(|key| REQUISITES.contains(&key));
        arguments.named.extend(keys.iter().filter(|(key, _)| !is_requisite(key)));
        keys.retain(|key, _| is_requisite(key));
    }
    Ok(arguments)
}

fn take_job(function: &str, arguments: Arguments, keys: &mut Map) -> Result<FleetJob> {
    let mut text = |key: &str| {
        keys.remove(key)
            .unwrap_or_default()
            .parse::<Option<String>>()
            .explain(|| format!("`{key}`"))
    };
    let kind = text("tgt_type")?.or(text("expr_form")?).unwrap_or_else(|| "glob".into());
    let (delimiter, jid) = (text("delimiter")?, text("jid")?);
    let expression =
        keys.remove("tgt").filter(|tgt| !tgt.is_null()).explain(|| "`tgt` is missing")?;
    // The reactor waits for no return.
    keys.remove("timeout");
    Ok(FleetJob {
        jid,
        options: JOB_OPTIONS.into_iter().filter_map(|key| Some((key, keys.remove(key)?))).collect(),
        ..FleetJob::new(FleetTarget { expression, kind, delimiter }, function, arguments)
    })
}
