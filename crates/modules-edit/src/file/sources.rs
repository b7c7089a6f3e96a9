//! Text that a state takes from source files, rendered as templates.

use brine_files::fetch::{self, Request};
use brine_function::prelude::*;
use brine_modules_file::template::Templating;

use crate::codec::Codec;

#[derive(Args)]
pub struct Sources {
    /// A file to take the text from.
    #[arg(default)]
    source: Value,
    /// The hash that a downloaded `source` must have.
    source_hash: Option<String>,
    /// The engine that renders the sources, or null for none.
    #[arg(default = Some("jinja".into()))]
    template: Option<Value>,
    /// Several files to take text from, in order.
    sources: OneOrMany<Value>,
    /// The hash of each of `sources`.
    source_hashes: OneOrMany<Option<String>>,
    /// Variables for the template.
    defaults: Option<Value>,
    /// Variables for the template that replace those in `defaults`.
    context: Option<Map>,
}

impl Sources {
    /// Each source's text; none if there is no source.
    pub fn texts(&self, cx: &Context) -> Result<Vec<String>> {
        if self.source_hash.is_some() && !self.source_hashes.is_empty() {
            bail!("set only one of `source_hash` and `source_hashes`");
        }
        match (self.source.is_truthy(), self.sources.is_empty()) {
            (true, false) => bail!("set only one of `source` and `sources`"),
            (true, true) => Ok(vec![self.text(cx, &self.source, self.source_hash.as_deref())?]),
            (false, _) => {
                let hashes =
                    self.source_hashes.iter().map(Option::as_deref).chain(std::iter::repeat(None));
                self.sources
                    .iter()
                    .zip(hashes)
                    .map(|(source, hash)| self.text(cx, source, hash))
                    .collect()
            }
        }
    }

    fn text(&self, cx: &Context, source: &Value, hash: Option<&str>) -> Result<String> {
        let chosen = fetch::choose(cx, source, hash, true)?;
        let request = Request {
            source_hash: chosen.source_hash.as_deref(),
            ..Request::without_hash(&chosen.source)
        };
        let templating = Templating {
            template: self.template.clone(),
            context: self.context.clone(),
            defaults: self.defaults.clone(),
        };
        let content = rendered(cx, &request, &templating)?;
        if content.is_empty() {
            bail!("the source {} gives no text", chosen.source);
        }
        Ok(Codec::Utf8.decode(&content)?.0)
    }
}

pub fn rendered(cx: &Context, request: &Request<'_>, templating: &Templating) -> Result<Vec<u8>> {
    let path = request.fetch(cx)?;
    let content = std::fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
    templating.render(cx, &path.to_string_lossy(), &content, Map::new())
}
