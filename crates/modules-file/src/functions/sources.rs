//! The steps of `file.managed` that find, fetch and render a source, which users' own states build on.

use std::path::PathBuf;

use brine_files::fetch::{self, Checksum, Source, Wanted};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, WholeFile};

use super::managing::Metadata;
use super::pair;
use crate::content::Content;
use crate::paths::{UserPath, require_parent};
use crate::permissions::owned_folders;
use crate::source::Verification;
use crate::template::Templating;

/// Returns the first of a list of sources that exists, paired with its hash.
#[function]
pub fn source_list(
    cx: &Context,
    /// A source, or a list of them.
    source: Value,
    /// The hash for a source that has none of its own.
    source_hash: Value,
    /// The environment of `salt://` files.
    saltenv: Option<Str>,
) -> Result<Value> {
    if source.as_list().is_none() {
        return Ok(pair(source, source_hash));
    }
    let chosen = fetch::choose(&cx.in_environment(saltenv), &source, None, true)?;
    Ok(pair(chosen.written, chosen.source_hash.map_or(source_hash, Value::from)))
}

/// Returns the `hash_type` and `hsum` that a `source_hash` stands for.
#[function]
pub fn get_source_sum(
    cx: &Context,
    /// The destination, whose name is looked for in a file of hashes.
    #[arg(default)]
    file_name: PathBuf,
    /// The source, whose name is looked for too.
    #[arg(default)]
    source: String,
    #[arg(flatten)] verification: Verification,
    /// The environment of `salt://` files.
    saltenv: Option<Str>,
) -> Result<Map> {
    let source = Source::parse(&source).unwrap_or_else(|_| Source::Local(source.into()));
    let hash = verification.source_hash.as_ref().map(Value::to_text);
    let found =
        verification.checksum(&cx.in_environment(saltenv), &source, hash.as_deref(), &file_name)?;
    found.map(described).explain(|| "`source_hash` is missing")
}

/// Finds the hash for a file in a file of hashes, and returns its `hash_type` and `hsum`.
#[function]
pub fn extract_hash(
    /// The file of hashes.
    hash_fn: PathBuf,
    /// The hash function; any, if it is not one that Brine knows.
    #[arg(default = "sha256")]
    hash_type: String,
    /// The destination, whose name is looked for.
    file_name: Option<String>,
    /// The source, whose name is looked for too.
    source: Option<String>,
    /// The name to look for first.
    source_hash_name: Option<String>,
) -> Result<Option<Map>> {
    let [file_name, source, source_hash_name] = [&file_name, &source, &source_hash_name]
        .map(|name| name.as_deref().filter(|name| !name.is_empty()));
    let wanted = Wanted {
        file_name,
        source,
        source_hash_name,
        algorithm: Algorithm::named(&hash_type).ok(),
    };
    Ok(Checksum::extract(&String::from_utf8_lossy(&Content::File(hash_fn).read()?), wanted)
        .map(described))
}

fn described(checksum: Checksum) -> Map {
    map! { "hash_type" => checksum.algorithm.as_str(), "hsum" => checksum.hex }
}

/// Renders text as a template.
#[function]
pub fn apply_template_on_contents(
    cx: &Context,
    /// The template.
    contents: String,
    #[arg(flatten)] templating: Templating,
    /// The environment that imports are found in.
    saltenv: Option<Str>,
) -> Result<Value> {
    let rendered = templating.render(
        &cx.in_environment(saltenv),
        "contents",
        contents.as_bytes(),
        Map::new(),
    )?;
    Ok(Value::text_or_bytes(&rendered))
}

#[derive(Args)]
pub struct Retrieval {
    /// The destination.
    name: UserPath,
    /// The template engine to render through.
    template: Option<Value>,
    /// Where the content comes from.
    source: Option<Value>,
    #[arg(flatten)]
    verification: Verification,
    #[arg(flatten)]
    metadata: Metadata,
    /// The environment of `salt://` files.
    saltenv: Option<Str>,
    /// Variables for the template; they win over `defaults`.
    context: Option<Map>,
    /// Default variables for the template.
    defaults: Option<Value>,
    /// Further variables for the template.
    #[arg(extra)]
    others: Map,
}

/// Fetches and renders a source, and returns the copy's path, its hash, and an error message or empty text.
#[function]
pub fn get_managed(cx: &Context, #[arg(flatten)] wanted: Retrieval) -> Value {
    let (copy, sum, problem) = match wanted.retrieve(cx) {
        Ok(Some((copy, checksum))) => (copy, described(checksum), String::new()),
        Ok(None) => Default::default(),
        Err(problem) => (PathBuf::new(), Map::new(), problem.to_string()),
    };
    list![copy, sum, problem].with_kind(brine_value::ListKind::Tuple).into()
}

impl Retrieval {
    fn retrieve(self, cx: &Context) -> Result<Option<(PathBuf, Checksum)>> {
        let Some(source) = self.source.filter(Value::is_truthy) else { return Ok(None) };
        let cx = &cx.in_environment(self.saltenv);
        let located = self.verification.locate(cx, &source, &self.name)?;
        let mut copy = self.verification.fetch(cx, &located)?;
        let templating =
            Templating { template: self.template, context: self.context, defaults: self.defaults };
        if !templating.is_used() {
            let checksum =
                located.checksum.map_or_else(|| Checksum::of_file(Algorithm::Sha256, &copy), Ok)?;
            return Ok(Some((copy, checksum)));
        }
        let mut variables = self.metadata.arguments(&self.name);
        variables.insert("source", located.written);
        variables.extend(self.others);
        let rendered = templating.render(
            cx,
            &copy.to_string_lossy(),
            &Content::File(copy.clone()).read()?,
            variables,
        )?;
        // One copy for each destination, so that they do not pile up.
        copy = cx
            .config()
            .cachedir
            .join("rendered")
            .join(Algorithm::Sha256.hex(self.name.as_os_str().as_encoded_bytes()));
        require_parent(
            &copy,
            Some(owned_folders(cx, &Default::default(), Some(Mode::new(0o700)))?),
        )?;
        WholeFile::at(&copy).mode(Mode::new(0o600)).write(&rendered)?;
        Ok(Some((
            copy,
            Checksum { algorithm: Algorithm::Sha256, hex: Algorithm::Sha256.hex(rendered) },
        )))
    }
}
