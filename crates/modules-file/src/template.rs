//! Rendering a source or inline contents through a template engine.

use brine_function::prelude::*;
use brine_function::services::Template;
use brine_function::{Binder, Parameters};

use crate::diff::is_binary;

#[derive(Args, Clone, Debug, Default)]
pub struct Templating {
    /// The template engine to render through, such as `jinja`.
    pub template: Option<Value>,
    /// Variables for the template; they win over `defaults`.
    pub context: Option<Map>,
    /// Default variables for the template.
    pub defaults: Option<Value>,
}

impl Templating {
    pub fn is_used(&self) -> bool {
        self.template.as_ref().is_some_and(Value::is_truthy)
    }

    /// `defaults` and `context` are laid over `variables`. Binary content, or any without an engine, stays as it is.
    pub fn render(
        &self,
        cx: &Context,
        name: &str,
        source: &[u8],
        variables: Map,
    ) -> Result<Vec<u8>> {
        self.render_template(cx, Template { variables, ..Template::new(name, source) })
    }

    pub fn render_template(&self, cx: &Context, mut template: Template<'_>) -> Result<Vec<u8>> {
        let source = template.source;
        let is_data =
            || str::from_utf8(source).is_err() && is_binary(source.get(..2048).unwrap_or(source));
        let Some(engine) = self.template.as_ref().filter(|engine| engine.is_truthy() && !is_data())
        else {
            if self.is_used() && matches!(source, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
                let name = template.name;
                tracing::warn!("{name}: a UTF-16 template is not rendered; save it as UTF-8");
            }
            return Ok(source.to_vec());
        };
        let mut context = Map::new();
        if let Some(defaults) = self.defaults.as_ref().filter(|defaults| defaults.is_truthy()) {
            context.extend(defaults.parse::<Map>().explain(|| "argument `defaults`")?);
        }
        context.extend(self.context.iter().flatten());
        if engine.as_str() == Some("py") {
            template.variables.insert("context", context);
        } else {
            template.variables.extend(context);
        }
        cx.renderer().render_text(cx, &engine.to_text(), &template).map(String::into_bytes)
    }
}

/// The arguments that a state does not know. Salt hands them to the template, so Brine does too; since
/// this declares no parameter, each is still reported as a likely mistake. It must be bound last.
#[derive(Clone, Debug, Default)]
pub struct Undeclared(pub Map);

impl Args for Undeclared {
    const PARAMETERS: Parameters = Parameters(&[]);

    fn bind(binder: &mut Binder<'_>) -> Result<Self> {
        Ok(Self(binder.extra()))
    }
}
