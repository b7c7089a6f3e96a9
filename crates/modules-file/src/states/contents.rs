//! Content that is written in the state, or held in the pillar or the grains.

use brine_formats::text::{self, Errors};
use brine_function::prelude::*;
use brine_function::services::Template;
use brine_value::split_lines;

use crate::template::Templating;

#[derive(Args)]
pub struct Contents {
    /// The content itself: text, or a list of lines.
    contents: Option<Value>,
    /// The pillar key that holds the content, or a list of keys to join.
    contents_pillar: Option<OneOrMany<String>>,
    /// The grain that holds the content, or a list of grains to join.
    contents_grains: Option<OneOrMany<String>>,
    /// What separates the levels of those keys.
    #[arg(default = ":")]
    contents_delimiter: String,
    /// Whether such content ends in a newline.
    #[arg(default = true)]
    contents_newline: bool,
    /// Whether such content may be empty.
    #[arg(default = true)]
    allow_empty: bool,
    #[arg(flatten)]
    pub encoding: Encoding,
}

#[derive(Args)]
pub struct Encoding {
    /// The encoding that text is written in; UTF-8 by default.
    pub encoding: Option<String>,
    /// What to do with a character that the encoding lacks.
    #[arg(default = Errors::Strict)]
    encoding_errors: Errors,
}

impl Encoding {
    pub fn encode(&self, text: String) -> Result<Vec<u8>> {
        match self.encoding.as_deref() {
            None | Some("") => Ok(text.into_bytes()),
            Some(encoding) => text::encode_as(&text, encoding, self.encoding_errors),
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        text::decode_as(bytes, self.encoding.as_deref().unwrap_or("utf-8"), Errors::Strict).ok()
    }
}

impl Contents {
    pub fn is_given(&self) -> bool {
        self.contents.is_some() || self.contents_pillar.is_some() || self.contents_grains.is_some()
    }

    /// The bytes to write, if any are given.
    pub fn resolve(&self, cx: &Context, templating: &Templating) -> Result<Option<Vec<u8>>> {
        let Some(value) = self.value(cx)?.filter(|value| !value.is_null()) else { return Ok(None) };
        if !self.allow_empty && !value.is_truthy() {
            bail!("The content is empty, and `allow_empty` is off");
        }
        let parts = match &value {
            Value::Bytes(bytes) => match self.encoding.decode(bytes) {
                Some(text) => vec![text.into()],
                None if templating.is_used() => bail!("Binary content cannot be a template"),
                None => return Ok(Some(bytes.to_vec())),
            },
            Value::List(items) if items.is_empty() => {
                bail!("The content is an empty list, not text or a list of lines")
            }
            Value::List(items) => items.iter().map(Value::to_text).collect(),
            other => vec![other.to_text()],
        };
        let mut text: String =
            parts.iter().flat_map(|part| split_lines(part)).flat_map(|line| [line, "\n"]).collect();
        if !self.contents_newline {
            text.truncate(text.trim_end_matches('\n').len());
        }
        if templating.is_used() {
            // Inline content may have been built from the pillar too.
            let template = Template { secret: true, ..Template::new("contents", text.as_bytes()) };
            text = String::from_utf8(templating.render_template(cx, template)?)?;
        }
        self.encoding.encode(text).map(Some)
    }

    fn value(&self, cx: &Context) -> Result<Option<Value>> {
        let delimiter = &self.contents_delimiter;
        match (&self.contents, &self.contents_pillar, &self.contents_grains) {
            (contents, None, None) => Ok(contents.clone()),
            (None, Some(keys), None) => look_up("pillar key", keys, |key| {
                cx.pillar().data.traverse(key, delimiter).cloned()
            }),
            (None, None, Some(keys)) => {
                look_up("grain", keys, |key| cx.grains().traverse(key, delimiter))
            }
            _ => bail!(
                "Only one of `contents`, `contents_pillar` and `contents_grains` may be given"
            ),
        }
    }
}

fn look_up(
    kind: &str,
    keys: &[String],
    get: impl Fn(&str) -> Option<Value>,
) -> Result<Option<Value>> {
    let found =
        keys.iter().map(|key| get(key).explain(|| format!("The {kind} `{key}` does not exist")));
    let mut values = found.collect::<Result<Vec<_>>>()?;
    if values.len() == 1 {
        return Ok(values.pop());
    }
    let texts: Vec<String> = Value::from(values)
        .parse()
        .explain(|| format!("cannot join the values of these {kind}s"))?;
    Ok(Some(texts.join("\n").into()))
}
