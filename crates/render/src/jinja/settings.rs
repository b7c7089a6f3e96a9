//! Jinja's options, from the configuration and from a template's `#jinja2:` line.

use std::borrow::Cow;

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_formats::json;
use brine_jinja::Syntax;
use brine_value::{Map, Value};

use crate::pipe;

pub fn configured(config: &Config, is_sls: bool) -> Result<Syntax> {
    let mut syntax = Syntax::default();
    let setting = if is_sls { "jinja_sls_env" } else { "jinja_env" };
    if let Some(options) = config.raw.get(setting).and_then(Value::as_map) {
        apply(&mut syntax, options).explain(|| format!("the setting `{setting}`"))?;
    }
    syntax.trim_blocks |= config.flag("jinja_trim_blocks");
    syntax.lstrip_blocks |= config.flag("jinja_lstrip_blocks");
    Ok(syntax)
}

/// Applies a `#jinja2: {...}` line at the top, or under a `#!` line, and gives the source without it.
pub fn apply_header<'a>(syntax: &mut Syntax, source: &'a str) -> Result<Cow<'a, str>> {
    let mut lines = source.split_inclusive('\n');
    let shebang = pipe::shebang(source).and_then(|_| lines.next()).unwrap_or_default();
    let Some(header) = lines.next().and_then(|line| line.strip_prefix("#jinja2:")) else {
        return Ok(source.into());
    };
    let Ok(Value::Map(options)) = json::load(header) else {
        tracing::warn!("Ignoring a `#jinja2:` line that does not hold a JSON object");
        return Ok(source.into());
    };
    apply(syntax, &options).explain(|| "the `#jinja2:` line")?;
    // A comment in its place keeps the line numbers, where it leaves the next line's meaning alone.
    let (open, close) = (&syntax.comment_start_string, &syntax.comment_end_string);
    let minds_line_starts = syntax.lstrip_blocks || syntax.line_statement_prefix.is_some();
    let stand_in = match (syntax.trim_blocks, minds_line_starts) {
        (true, _) => format!("{open} {close}\n"),
        (false, false) => format!("{open}\n{close}"),
        (false, true) => String::new(),
    };
    Ok([shebang, &stand_in].into_iter().chain(lines).collect())
}

fn apply(syntax: &mut Syntax, options: &Map) -> Result<()> {
    for (name, value) in options {
        match name.to_text().to_lowercase().as_str() {
            "block_start_string" => syntax.block_start_string = value.parse()?,
            "block_end_string" => syntax.block_end_string = value.parse()?,
            "variable_start_string" => syntax.variable_start_string = value.parse()?,
            "variable_end_string" => syntax.variable_end_string = value.parse()?,
            "comment_start_string" => syntax.comment_start_string = value.parse()?,
            "comment_end_string" => syntax.comment_end_string = value.parse()?,
            "line_statement_prefix" => syntax.line_statement_prefix = value.parse()?,
            "line_comment_prefix" => syntax.line_comment_prefix = value.parse()?,
            "newline_sequence" => syntax.newline_sequence = value.parse()?,
            "trim_blocks" => syntax.trim_blocks = value.is_truthy(),
            "lstrip_blocks" => syntax.lstrip_blocks = value.is_truthy(),
            "keep_trailing_newline" => syntax.keep_trailing_newline = value.is_truthy(),
            _ => tracing::warn!("Ignoring the unknown Jinja option `{name}`"),
        }
    }
    Ok(())
}
