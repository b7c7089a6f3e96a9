//! The `xml` filter: a dict's scalars become attributes, and its dicts and lists become elements.

use std::fmt::Write;

use brine_diagnostic::{Explain, Result};
use brine_formats::text::escape_xml;
use brine_jinja::{Args, Object};
use brine_value::Value;

pub fn xml(value: Object, args: Args) -> Result<Object> {
    args.none()?;
    let value = value.freeze()?;
    let root = value.as_map().and_then(|map| map.iter().next_back());
    let (name, content) = root.explain(|| "expected a dict whose key names the root element")?;
    let mut out = String::from("<?xml version=\"1.0\" ?>\n");
    element(&mut out, name, content, 0)?;
    Ok(Object::Markup(out.into()))
}

fn element(out: &mut String, name: &Value, content: &Value, depth: usize) -> Result<()> {
    let escaped = |value: &Value| escape_xml(&value.to_text()).replace('"', "&quot;");
    let indent = " ".repeat(depth);
    match content {
        Value::List(items) => items.iter().try_for_each(|item| element(out, name, item, depth))?,
        Value::Map(map) => {
            let (mut attributes, mut children) = (String::new(), String::new());
            for (key, item) in map {
                match item {
                    Value::List(_) | Value::Map(_) => element(&mut children, key, item, depth + 1)?,
                    _ => write!(attributes, " {key}=\"{}\"", escaped(item))?,
                }
            }
            if children.is_empty() {
                writeln!(out, "{indent}<{name}{attributes}/>")?;
            } else {
                writeln!(out, "{indent}<{name}{attributes}>\n{children}{indent}</{name}>")?;
            }
        }
        _ if *content == "" || content.is_null() => writeln!(out, "{indent}<{name}/>")?,
        _ => writeln!(out, "{indent}<{name}>{}</{name}>", escaped(content))?,
    }
    Ok(())
}
