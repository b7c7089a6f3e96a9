//! Renderer pipes, and Salt's tags, filters and context for Jinja.

mod data;
pub mod gpg;
mod jinja;
mod pipe;

use brine_diagnostic::{Diagnostic, Result, bail};
use brine_formats::text;
use brine_function::Context;
use brine_function::services::{Rendered, Renderer, Template};
use brine_value::Value;

/// Every renderer that Brine has. Parses are cached for the whole process, so this holds nothing.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Renderers;

impl Renderer for Renderers {
    fn render_text(&self, cx: &Context, engine: &str, template: &Template<'_>) -> Result<String> {
        if engine == "py" {
            return match cx.registry().render_python(template)? {
                Value::Str(text) => Ok(text.into()),
                other => bail!("{}: `run` must return text, not {}", template.name, other.kind()),
            };
        }
        if engine != "jinja" {
            return Err(pipe::unavailable("template engine", engine, &["jinja", "py"]));
        }
        // Unlike in an SLS file, a byte order mark is part of the content here.
        let Ok(source) = str::from_utf8(template.source) else {
            text::decode(template.source).map_err(|error| error.in_file(template.name))?;
            bail!("{}: a template cannot be UTF-16 or UTF-32; save it as UTF-8", template.name);
        };
        let rendered = jinja::render(cx, template, source, jinja::Purpose::Text);
        rendered.map(|rendered| rendered.text).map_err(|error| discreet(error, template))
    }

    fn render_data(
        &self,
        cx: &Context,
        default_pipe: Option<&str>,
        template: &Template<'_>,
    ) -> Result<Rendered> {
        let default_pipe = default_pipe.unwrap_or(&cx.config().renderer);
        pipe::render(cx, default_pipe, template).map_err(|error| discreet(error, template))
    }
}

fn discreet(error: Diagnostic, template: &Template<'_>) -> Diagnostic {
    if template.secret { error.without_excerpt() } else { error }
}
