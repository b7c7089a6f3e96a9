//! Turning templates into text or data.

use std::sync::Arc;

use brine_diagnostic::{Location, Result};
use brine_value::{Map, Value};

use crate::Context;
use crate::services::FileSource;

pub trait Renderer: Send + Sync {
    /// Renders through one template engine, as `template: jinja` asks.
    fn render_text(&self, cx: &Context, engine: &str, template: &Template<'_>) -> Result<String>;

    /// Renders through the pipe on the template's `#!` line, else `default_pipe`, else the configured one.
    fn render_data(
        &self,
        cx: &Context,
        default_pipe: Option<&str>,
        template: &Template<'_>,
    ) -> Result<Rendered>;
}

#[derive(Clone)]
pub struct Template<'a> {
    pub source: &'a [u8],
    /// What errors call it; for a file, its path on this machine.
    pub name: &'a str,
    /// The dotted name, if it is an SLS file.
    pub sls: Option<&'a str>,
    /// Variables beside Salt's own (`salt`, `grains`, `pillar`, `opts`, `saltenv`, ...), which they may replace.
    pub variables: Map,
    /// Where imports are found, in the context's `saltenv`, if not in the context's files: pillar has its own roots.
    pub imports: Option<Arc<dyn FileSource>>,
    /// Whether errors must not quote it, as for pillar.
    pub secret: bool,
}

impl<'a> Template<'a> {
    pub fn new(name: &'a str, source: &'a [u8]) -> Self {
        Self { source, name, sls: None, variables: Map::new(), imports: None, secret: false }
    }
}

pub struct Rendered {
    pub value: Value,
    pub origins: Arc<dyn Origins>,
}

/// Where the parts of rendered data were written, through loops, macros and includes.
pub trait Origins: Send + Sync {
    /// The line of the entry at `path` (map keys and list indexes), or of the nearest one above it that is known.
    fn locate(&self, path: &[Value]) -> Option<Location>;
}
