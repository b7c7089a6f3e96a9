//! Filters that write data as text, and read it back.

use std::fmt::Write;

use brine_diagnostic::{Diagnostic, Result};
use brine_formats::yaml::{Dialect, DumpOptions, Flow, ScalarStyle};
use brine_formats::{SyntaxError, json, text, yaml};
use brine_jinja::{Args, Object, Runtime};
use brine_value::{Map, MapKind, Value, map, pretty};

use super::{expect_count, given, text_or};
use crate::data;
use crate::jinja::live::{deep_copy, flag};

pub fn json(value: Object, args: Args) -> Result<Object> {
    let [sort_keys, indent] = args.optional(["sort_keys", "indent"])?;
    let indent = given(indent).as_ref().map(expect_count).transpose()?;
    let options =
        json::DumpOptions { sort_keys: flag(sort_keys, true)?, indent, ..Default::default() };
    Ok(Object::Markup(json::dump_within_limit(&value.freeze()?, &options)?.into()))
}

/// JSON that is safe inside HTML and inside single quotes.
pub fn tojson(value: Object, args: Args) -> Result<Object> {
    let (positional, named) = args.freeze()?;
    let mut keywords = map! { "ensure_ascii" => true, "indent" => positional.first() };
    keywords.extend(named);
    let text =
        json::dump_within_limit(&value.freeze()?, &json::DumpOptions::from_keywords(&keywords)?)?;
    let escapes = [('<', r"\u003c"), ('>', r"\u003e"), ('&', r"\u0026"), ('\'', r"\u0027")];
    Ok(escapes
        .into_iter()
        .fold(text, |text, (unsafe_one, escape)| text.replace(unsafe_one, escape))
        .into())
}

pub fn yaml(value: Object, args: Args) -> Result<Object> {
    dump_yaml(&value, args, Flow::Inline)
}

pub fn dict_to_sls_yaml_params(value: Object, args: Args) -> Result<Object> {
    let entries =
        value.expect_dict()?.pairs().into_iter().map(|pair| brine_jinja::Dict::from_pairs([pair]));
    dump_yaml(&entries.collect::<Result<Object>>()?, args, Flow::Block)
}

fn dump_yaml(value: &Object, args: Args, default: Flow) -> Result<Object> {
    let [flow_style] = args.optional(["flow_style"])?;
    let flow = flow_style
        .map_or(Ok(default), |style| style.freeze().map(|style| Flow::from_setting(&style)))?;
    // Equal data may share storage; after the copy, only what the template itself aliased gets an anchor.
    let text =
        yaml::dump(&deep_copy(value)?.freeze()?, &DumpOptions { flow, ..DumpOptions::default() });
    let text = text.trim();
    Ok(Object::Markup(text.strip_suffix("\n...").unwrap_or(text).into()))
}

pub fn python(value: Object, args: Args) -> Result<Object> {
    args.none()?;
    Ok(Object::Markup(pretty::pprint(&value.freeze()?, 1).into()))
}

pub fn load_yaml(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    load(rt, &value, |text| {
        let document = data::load_yaml(text, Dialect::Salt(MapKind::Plain))?;
        if let Some(doubt) = brine_formats::yaml::look_alike(text) {
            let place = rt.locate_captured(text, doubt.line);
            let warning = place.into_iter().fold(Diagnostic::new(doubt.message), Diagnostic::at);
            tracing::warn!("{warning}");
        }
        // Only a tag can make bytes.
        Ok(if text.contains('!') { decoded(&document.value) } else { document.value.clone() })
    })
}

/// With text in place of binary data that is UTF-8.
fn decoded(value: &Value) -> Value {
    match value {
        Value::Bytes(bytes) => Value::text_or_bytes(bytes),
        Value::List(items) => items.iter().map(decoded).collect::<Vec<_>>().into(),
        Value::Map(map) => {
            map.iter().map(|(key, item)| (decoded(key), decoded(item))).collect::<Map>().into()
        }
        _ => value.clone(),
    }
}

pub fn load_json(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    load(rt, &value, json::load)
}

/// An imported template stands for its output.
pub fn load_text(value: &Object) -> Result<Object> {
    if let Object::Dynamic(_) = value {
        value.to_text().map(Object::from)
    } else {
        Ok(value.clone())
    }
}

fn load(
    rt: &Runtime,
    value: &Object,
    parse: impl Fn(&str) -> Result<Value, SyntaxError>,
) -> Result<Object> {
    let source = load_text(value)?;
    if source.is_undefined() {
        return Ok(source);
    }
    let source = text::decode(super::expect_bytes(&source)?)?;
    let locate = |line| rt.locate_captured(&source, line);
    parse(&source).map(Object::from).map_err(|error| match locate(error.line) {
        Some(location) => data::located(error, location, locate),
        None => Diagnostic::from(error),
    })
}

pub fn yaml_dquote(value: &Object) -> Result<Object> {
    Ok(double_quoted(&value.to_text()?, false).into())
}

/// A YAML string on one line.
pub fn double_quoted(text: &str, allow_unicode: bool) -> String {
    let options = DumpOptions {
        scalar_style: ScalarStyle::DoubleQuoted,
        width: -1,
        allow_unicode,
        ..Default::default()
    };
    yaml::dump(&text.into(), &options).trim_end().into()
}

/// In single quotes YAML folds a lone line break into a space, so each run of them gets one more.
pub fn yaml_squote(value: &Object) -> Result<Object> {
    let mut out = String::new();
    for line in value.to_text()?.replace('\'', "''").split_inclusive('\n') {
        let starts_run = line.ends_with('\n') && (line != "\n" || out.is_empty());
        write!(out, "{line}{}", if starts_run { "\n" } else { "" })?;
    }
    Ok(format!("'{out}'").into())
}

pub fn yaml_encode(value: &Object) -> Result<Object> {
    Ok(match value.freeze()? {
        Value::Str(text) => double_quoted(&text, false),
        Value::Bytes(bytes) => text::to_base64_lines(&bytes),
        Value::List(_) | Value::Map(_) => return Err(value.unexpected("a scalar")),
        scalar => yaml::dump(&scalar, &DumpOptions::default()).lines().take(1).collect(),
    }
    .into())
}

/// Turns all the text in a list or dict into bytes.
pub fn encode(value: Object, args: Args) -> Result<Object> {
    let [encoding, errors] = args.optional(["encoding", "errors"])?;
    let errors = Value::from(text_or(&errors, "strict")?).parse()?;
    encoded(&value.freeze()?, text_or(&encoding, "utf-8")?, errors).map(Object::from)
}

fn encoded(value: &Value, encoding: &str, errors: text::Errors) -> Result<Value> {
    let inner = |value| encoded(value, encoding, errors);
    Ok(match value {
        Value::Str(content) => Value::Bytes(text::encode_as(content, encoding, errors)?.into()),
        Value::List(items) => items.iter().map(inner).collect::<Result<Vec<_>>>()?.into(),
        Value::Map(map) => map
            .iter()
            .map(|(key, item)| Ok((inner(key)?, inner(item)?)))
            .collect::<Result<Map>>()?
            .into(),
        _ => value.clone(),
    })
}
