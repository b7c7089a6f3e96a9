//! Apple's property lists, in XML.

use std::fmt::Write;

use brine_diagnostic::{Result, bail};
use brine_value::{Value, pretty};

use super::Options;
use crate::text;

const HEADER: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
"#;

pub fn dump(value: &Value, options: &mut Options<'_>) -> Result<String> {
    if options.get::<String>("fmt")?.is_some_and(|format| format != "FMT_XML") {
        bail!("property lists are written only as XML");
    }
    let value = if options.flag("sort_keys", true) {
        pretty::with_sorted_keys(value)
    } else {
        value.clone()
    };
    let mut out = String::from(HEADER);
    element(&mut out, &value, "")?;
    Ok(out + "</plist>\n")
}

fn element(out: &mut String, value: &Value, indent: &str) -> Result<()> {
    let inner = format!("{indent}\t");
    match value {
        Value::Null => bail!("a property list cannot hold null"),
        Value::Bool(flag) => writeln!(out, "{indent}<{flag}/>")?,
        Value::Int(_) | Value::BigInt(_) => writeln!(out, "{indent}<integer>{value}</integer>")?,
        Value::Float(_) => writeln!(out, "{indent}<real>{value}</real>")?,
        Value::Str(content) => {
            writeln!(out, "{indent}<string>{}</string>", text::escape_xml(content))?
        }
        Value::Bytes(bytes) => {
            writeln!(out, "{indent}<data>")?;
            text::to_base64_lines(bytes)
                .lines()
                .try_for_each(|line| writeln!(out, "{indent}{line}"))?;
            writeln!(out, "{indent}</data>")?;
        }
        Value::List(items) if items.is_empty() => writeln!(out, "{indent}<array/>")?,
        Value::List(items) => {
            writeln!(out, "{indent}<array>")?;
            items.iter().try_for_each(|item| element(out, item, &inner))?;
            writeln!(out, "{indent}</array>")?;
        }
        Value::Map(map) if map.is_empty() => writeln!(out, "{indent}<dict/>")?,
        Value::Map(map) => {
            writeln!(out, "{indent}<dict>")?;
            for (key, item) in map {
                writeln!(out, "{inner}<key>{}</key>", text::escape_xml(&key.to_text()))?;
                element(out, item, &inner)?;
            }
            writeln!(out, "{indent}</dict>")?;
        }
    }
    Ok(())
}
