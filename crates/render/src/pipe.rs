//! Choosing renderers from a `#!` line, and passing a template through them.

use std::borrow::Cow;
use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Explain, Location, Result, bail, did_you_mean, error};
use brine_formats::yaml::{self, Dialect};
use brine_formats::{json, msgpack, text, toml};
use brine_function::services::{Rendered, Template};
use brine_function::{Arguments, Context, Function};
use brine_value::{Map, MapKind, OneOrMany, Value};

use crate::data::{self, Places};
use crate::{gpg, jinja};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Jinja,
    Yaml(Dialect),
    Json,
    Toml,
    Msgpack,
    Gpg,
    Python,
    Text,
}

const STAGES: [(&str, Stage); 9] = [
    ("jinja", Stage::Jinja),
    ("yaml", Stage::Yaml(Dialect::Salt(MapKind::Ordered))),
    ("yamlex", Stage::Yaml(Dialect::Yamlex)),
    ("json", Stage::Json),
    ("toml", Stage::Toml),
    ("msgpack", Stage::Msgpack),
    ("gpg", Stage::Gpg),
    ("py", Stage::Python),
    ("text", Stage::Text),
];

const NEED_PYTHON: [&str; 9] =
    ["pydsl", "pyobjects", "mako", "genshi", "cheetah", "wempy", "stateconf", "nacl", "dson"];

/// A built-in renderer, or a user's own with the words after its name.
enum Step {
    BuiltIn(Stage),
    Own(&'static Function, String),
}

/// What one stage hands to the next.
enum Flow<'a> {
    Text(Cow<'a, str>),
    Data(Value),
}

pub fn render(cx: &Context, default_pipe: &str, template: &Template<'_>) -> Result<Rendered> {
    let mut places = Places::new(template.name);
    let value = match packed(default_pipe, template.source) {
        Some(bytes) => {
            msgpack::load(bytes, msgpack::Binary::TextIfValid).explain(|| template.name)?
        }
        None => run(cx, default_pipe, template, &mut places)?,
    };
    Ok(Rendered { value, origins: Arc::new(places) })
}

/// The content of a file for the msgpack renderer, which alone is not text.
fn packed<'a>(default_pipe: &str, source: &'a [u8]) -> Option<&'a [u8]> {
    let unmarked = default_pipe.trim() == "msgpack" && !source.starts_with(b"#!");
    source
        .strip_prefix(b"#!msgpack\n")
        .or(unmarked.then_some(source))
        .filter(|bytes| !bytes.is_empty())
}

fn run(
    cx: &Context,
    default_pipe: &str,
    template: &Template<'_>,
    places: &mut Places,
) -> Result<Value> {
    let source = text::decode(template.source).map_err(|error| error.in_file(template.name))?;
    if source.trim().is_empty() {
        return Ok(Map::new().into());
    }
    let stages = match shebang(&source) {
        Some(pipe) => parse(cx, pipe).map_err(|error| error.at(Location::new(template.name, 1)))?,
        None => parse(cx, default_pipe).explain(|| template.name)?,
    };
    let mut flow = Flow::Text(Cow::Borrowed(&source));
    for step in stages {
        let stage = match step {
            Step::BuiltIn(stage) => stage,
            Step::Own(renderer, words) => {
                let arguments = Arguments::new().arg(flow.into_value()).arg(cx.saltenv());
                let arguments = arguments.arg(template.sls.unwrap_or_default());
                let arguments = arguments.named("argline", words).named("tmplpath", template.name);
                flow = Flow::Data(renderer.call(cx, &arguments).explain(|| template.name)?.value);
                continue;
            }
        };
        let text = match (stage, flow) {
            (Stage::Gpg, Flow::Data(value)) => {
                flow = Flow::Data(gpg::decrypt(cx, &value).explain(|| template.name)?);
                continue;
            }
            (_, Flow::Text(text)) => text,
            (_, Flow::Data(Value::Str(text))) => Cow::Owned(text.into()),
            (_, Flow::Data(value)) => {
                bail!("{}: a renderer that reads text was given {}", template.name, value.kind())
            }
        };
        let located = |error| places.explain(error, &source);
        flow = match stage {
            Stage::Text => Flow::Text(text),
            Stage::Gpg => Flow::Data(gpg::decrypt(cx, &text.into()).explain(|| template.name)?),
            Stage::Python => {
                let program = Template { source: text.as_bytes(), ..template.clone() };
                Flow::Data(cx.registry().render_python(&program)?)
            }
            Stage::Jinja => {
                let rendered = jinja::render(cx, template, &text, jinja::Purpose::Data)?;
                places.source_maps.push(rendered.source_map);
                Flow::Text(rendered.text.into())
            }
            Stage::Yaml(dialect) => {
                let document = data::load_yaml(&text, dialect).map_err(located)?;
                if let Some(doubt) = yaml::look_alike(&text) {
                    tracing::warn!("{}", located(doubt).without_excerpt());
                }
                let value = if document.value.is_truthy() {
                    document.value.clone()
                } else {
                    Map::new().into()
                };
                places.document = Some(document);
                Flow::Data(value)
            }
            Stage::Json => Flow::Data(match after_shebang(&text) {
                blank if blank.trim().is_empty() => Map::new().into(),
                text => json::load(text).map_err(located)?,
            }),
            Stage::Toml => Flow::Data(toml::load(&text).map_err(located)?),
            Stage::Msgpack => {
                bail!("{}: the msgpack renderer must be the only one in its pipe", template.name)
            }
        };
    }
    Ok(flow.into_value())
}

impl Flow<'_> {
    fn into_value(self) -> Value {
        match self {
            Self::Text(text) => text.into(),
            Self::Data(value) => value,
        }
    }
}

/// The pipe on the first line. `#!/bin/sh` is not one.
pub fn shebang(source: &str) -> Option<&str> {
    text::lines(source).next()?.strip_prefix("#!").filter(|pipe| !pipe.starts_with('/'))
}

/// Keeps the line's end, so that later lines keep their numbers.
fn after_shebang(text: &str) -> &str {
    if text.starts_with("#!") { text.trim_start_matches(|c| c != '\n' && c != '\r') } else { text }
}

fn parse(cx: &Context, pipe: &str) -> Result<Vec<Step>> {
    let parts: Vec<_> = match pipe.trim().split_once('_') {
        Some((format @ ("yaml" | "yamlex" | "json"), engine)) if !engine.contains('|') => {
            vec![engine, format]
        }
        _ => pipe.split('|').map(str::trim).collect(),
    };
    let listed = |setting| {
        Ok::<_, Diagnostic>(cx.config().setting::<OneOrMany<String>>(setting)?.unwrap_or_default())
    };
    let (allowed, forbidden) = (listed("renderer_whitelist")?, listed("renderer_blacklist")?);
    let mut stages = Vec::new();
    for part in parts {
        let (name, option) =
            part.split_once(' ').map_or((part, ""), |(name, option)| (name, option.trim()));
        let is_named = |names: &[String]| names.iter().any(|listed| listed == name);
        if is_named(&forbidden) || !(allowed.is_empty() || is_named(&allowed)) {
            tracing::warn!(
                "Skipping the renderer `{name}`, which the configuration does not allow"
            );
            continue;
        }
        let known = STAGES.iter().find(|(known, _)| *known == name);
        let Some((_, stage)) = known else {
            let own = cx.registry().plugin("renderers", name, "render")?;
            let own =
                own.ok_or_else(|| unavailable("renderer", name, &STAGES.map(|(name, _)| name)))?;
            stages.push(Step::Own(own, option.into()));
            continue;
        };
        if *stage == Stage::Jinja && !matches!(option, "" | "-s") {
            bail!("the jinja renderer has no option `{option}`");
        }
        stages.push(Step::BuiltIn(*stage));
    }
    Ok(stages)
}

pub fn unavailable(role: &str, name: &str, known: &[&str]) -> Diagnostic {
    if NEED_PYTHON.contains(&name) {
        error!("the {role} `{name}` is not supported; Brine has {}", known.join(", "))
    } else {
        error!("there is no {role} `{name}`{}", did_you_mean(name, known))
    }
}
