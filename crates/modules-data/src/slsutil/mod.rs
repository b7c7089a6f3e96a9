//! Helpers for templates.

mod banner;
mod tree;

use brine_config::MergeStrategy;
use brine_files::fetch::{Request, Source};
use brine_formats::Serializer;
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::Template;
use brine_pillar::Merging;
use brine_value::merge::Lists;

pub const MODULE: Module = Module {
    name: "slsutil",
    doc: "Helpers for templates: merging, rendering, serializing and looking around the state tree.",
    functions: &[
        banner::BANNER,
        BOOLSTR,
        DESERIALIZE,
        tree::DIR_EXISTS,
        tree::FILE_EXISTS,
        tree::FINDUP,
        MERGE,
        MERGE_ALL,
        tree::PATH_EXISTS,
        RENDERER,
        SERIALIZE,
        UPDATE,
    ],
    states: &[],
};

#[derive(Args)]
pub struct Manner {
    /// `smart`, `recurse`, `aggregate`, `overwrite`, `list` or `none`.
    #[arg(default = "smart")]
    strategy: Value,
    /// The renderer by which `smart` chooses.
    #[arg(default = "yaml")]
    renderer: Str,
    /// Whether lists are joined instead of replaced.
    merge_lists: bool,
}

impl Manner {
    fn merging(&self) -> Merging {
        let strategy = self.strategy.parse().unwrap_or_else(|problem| {
            tracing::warn!("the merge strategy `{}` is taken as `none`: {problem}", self.strategy);
            MergeStrategy::None
        });
        Merging::new(strategy, &self.renderer, self.merge_lists)
    }
}

/// Returns one mapping merged over another.
#[function]
pub fn merge(
    /// The mapping to start from.
    obj_a: Map,
    /// The mapping that wins.
    obj_b: Map,
    #[arg(flatten)] manner: Manner,
) -> Map {
    let mut merged = obj_a;
    manner.merging().merge(&mut merged, &obj_b);
    merged
}

/// Returns a list of mappings merged in order.
#[function]
pub fn merge_all(
    /// The mappings, of which later ones win.
    lst: Vec<Map>,
    #[arg(flatten)] manner: Manner,
) -> Map {
    let (mut merged, merging) = (Map::new(), manner.merging());
    lst.iter().for_each(|later| merging.merge(&mut merged, later));
    merged
}

/// Merges one mapping into another, changing a template's own.
#[function]
pub fn update(
    /// The mapping to merge into.
    dest: Map,
    /// The mapping that wins.
    upd: Map,
    /// Whether to merge at every depth.
    #[arg(default = true)]
    recursive_update: bool,
    /// Whether lists are joined instead of replaced.
    merge_lists: bool,
) -> Map {
    let merging = if recursive_update {
        Merging::Recursive(Lists::extend_if(merge_lists))
    } else {
        Merging::TopLevel
    };
    let mut merged = dest;
    merging.merge(&mut merged, &upd);
    merged
}

/// Renders a file or a string, and returns the text or the data.
#[function]
pub fn renderer(
    cx: &Context,
    /// The URL or the absolute path of the file.
    path: Option<Source>,
    /// The text to render instead of a file.
    string: Option<String>,
    /// The renderers to use if there is no `#!` line.
    #[arg(default = "jinja|yaml")]
    default_renderer: Str,
    /// The environment to find the file and its imports in.
    #[arg(keyword, default = "base")]
    saltenv: Str,
    /// Variables for the template.
    #[arg(extra)]
    variables: Map,
) -> Result<Value> {
    let cx = &crate::in_saltenv(cx, Some(saltenv));
    let (name, source) = match (path, string) {
        (Some(path), None) => {
            let file = Request::without_hash(&path).fetch(cx)?;
            (file.to_string_lossy().into_owned(), crate::read(&file)?)
        }
        (None, Some(string)) => ("<string>".to_owned(), string.into_bytes()),
        _ => bail!("give either `path` or `string`"),
    };
    let template = Template { variables, ..Template::new(&name, &source) };
    Ok(cx.renderer().render_data(cx, Some(&default_renderer), &template)?.value)
}

/// Writes a value in a format such as JSON or YAML.
#[function]
pub fn serialize(
    /// The format's name.
    serializer: Str,
    /// The value.
    obj: Value,
    /// The format's options, such as `indent`.
    #[arg(extra)]
    options: Map,
) -> Result<Value> {
    let written = Serializer::named(&serializer)?.serialize(&obj, &public(options))?;
    Ok(Value::text_or_bytes(&written))
}

/// Reads a value from text in a format such as JSON or YAML.
#[function]
pub fn deserialize(
    /// The format's name.
    serializer: Str,
    /// The text.
    stream_or_string: Value,
    /// The format's options.
    #[arg(extra)]
    options: Map,
) -> Result<Value> {
    let bytes = stream_or_string.as_bytes().explain(|| "`stream_or_string` must be text")?;
    Serializer::named(&serializer)?.deserialize(bytes, &public(options))
}

/// Without the names that Salt's callers add to any call.
fn public(mut options: Map) -> Map {
    options.retain(|name, _| !name.to_text().starts_with("__"));
    options
}

/// Returns one of two values, as a value is true or false.
#[function]
pub fn boolstr(
    /// The value to test.
    value: bool,
    /// The result if it is true.
    #[arg(name = "true", default = "true")]
    if_true: Value,
    /// The result if it is false.
    #[arg(name = "false", default = "false")]
    if_false: Value,
) -> Value {
    if value { if_true } else { if_false }
}
