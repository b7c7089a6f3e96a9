//! The steps of `file.managed` as functions of their own, which users' own states build on.

use std::path::{Path, PathBuf};

use brine_files::fetch::{self, Checksum, Source, Wanted};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, WholeFile};

use super::{carry_out, in_environment, pair};
use crate::content::Content;
use crate::paths::{UserPath, require_parent};
use crate::permissions::owned_folders;
use crate::source::Verification;
use crate::states::MANAGED;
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
    let chosen = fetch::choose(&in_environment(cx, saltenv), &source, None, true)?;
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
    let found = verification.checksum(
        &in_environment(cx, saltenv),
        &source,
        hash.as_deref(),
        &file_name,
    )?;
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
        &in_environment(cx, saltenv),
        "contents",
        contents.as_bytes(),
        Map::new(),
    )?;
    Ok(Value::text_or_bytes(&rendered))
}

/// The arguments that these functions share, in their usual order.
#[derive(Args)]
pub struct Metadata {
    /// The user who should own the file.
    user: Option<Value>,
    /// The group that should own the file.
    group: Option<Value>,
    /// The file's mode.
    mode: Option<Value>,
    /// The flags that `lsattr` should show.
    attrs: Option<Value>,
}

impl Metadata {
    fn arguments(&self, name: &Path) -> Map {
        let attrs = self.attrs.clone().filter(Value::is_truthy);
        map! { "name" => name, "user" => self.user.clone(), "group" => self.group.clone(), "mode" => self.mode.clone(), "attrs" => attrs }
    }
}

#[derive(Args)]
pub struct Inquiry {
    /// The file's path.
    name: UserPath,
    /// Where the content comes from.
    source: Option<Value>,
    /// The source's hash.
    source_hash: Option<Value>,
    /// The name to look for in a file of hashes.
    source_hash_name: Option<Value>,
    #[arg(flatten)]
    metadata: Metadata,
    #[arg(flatten)]
    templating: Templating,
    /// The environment of `salt://` files.
    saltenv: Option<Str>,
    /// The exact content, instead of a source.
    contents: Option<Value>,
    /// Whether to download without a hash.
    skip_verify: bool,
    /// Further arguments, as for the state `file.managed`.
    #[arg(extra)]
    others: Map,
}

/// Returns the changes that `file.managed` would make.
#[function]
pub fn check_managed_changes(cx: &Context, #[arg(flatten)] file: Inquiry) -> Result<Map> {
    let Templating { template, context, defaults } = file.templating;
    let mut arguments = file.others;
    arguments.extend(file.metadata.arguments(&file.name));
    arguments.extend(map! { "source" => file.source, "source_hash" => file.source_hash, "skip_verify" => file.skip_verify });
    arguments.extend(map! { "source_hash_name" => file.source_hash_name, "template" => template, "context" => context, "defaults" => defaults });
    Ok(plan(&in_environment(cx, file.saltenv), arguments, file.contents)?.predict().changes)
}

/// Returns the result that a dry run of `file.managed` would have, paired with a comment.
#[function]
pub fn check_managed(cx: &Context, #[arg(flatten)] file: Inquiry) -> Value {
    let name = file.name.display().to_string();
    match check_managed_changes(cx, file) {
        Ok(changes) if changes.is_empty() => {
            pair(true, format!("The file {name} is in the correct state"))
        }
        Ok(changes) => {
            let lines: String =
                changes.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
            pair((), format!("These would change:\n{lines}"))
        }
        Err(problem) => pair(false, problem.to_string()),
    }
}

#[derive(Args)]
pub struct Fetched {
    /// Where the content comes from.
    source: Option<Value>,
    /// The `hash_type` and `hsum` of the content.
    source_sum: Option<Map>,
    #[arg(flatten)]
    metadata: Metadata,
    /// The environment of `salt://` files.
    saltenv: Option<Str>,
}

impl Fetched {
    fn arguments(&self, name: &Path, copy: Option<Value>, mut arguments: Map) -> Map {
        let sum = self
            .source_sum
            .as_ref()
            .and_then(|sum| Some(format!("{}={}", sum.get("hash_type")?, sum.get("hsum")?)));
        arguments.extend(self.metadata.arguments(name));
        arguments.extend(map! { "source" => copy.filter(Value::is_truthy).or(self.source.clone()), "source_hash" => sum });
        arguments
    }
}

/// Returns the changes that would give a file this content and metadata.
#[function]
pub fn check_file_meta(
    cx: &Context,
    /// The file's path.
    name: UserPath,
    /// A copy of the content on this machine, as from `file.get_managed`.
    sfn: Option<Value>,
    #[arg(flatten)] file: Fetched,
    /// The exact content, instead of a source.
    contents: Option<Value>,
    /// Further arguments, as for the state `file.managed`.
    #[arg(extra)]
    others: Map,
) -> Result<Map> {
    let arguments = file.arguments(&name, sfn, others);
    Ok(plan(&in_environment(cx, file.saltenv), arguments, contents)?.predict().changes)
}

#[derive(Args)]
pub struct Order {
    /// The file's path.
    name: UserPath,
    /// A copy of the content on this machine, as from `file.get_managed`.
    sfn: Option<Value>,
    /// A state's return to add to.
    ret: Option<Value>,
    #[arg(flatten)]
    file: Fetched,
    /// `minion` keeps the replaced version in the cache folder.
    backup: Option<Value>,
    /// Whether to create missing parent folders.
    makedirs: bool,
    /// Has no effect: the content must be rendered already.
    #[arg(name = "template")]
    _template: Option<Value>,
    /// Whether `changes` shows the diff.
    #[arg(default = true)]
    show_changes: bool,
    /// The exact content, instead of a source.
    contents: Option<Value>,
    /// The mode of new parent folders.
    dir_mode: Option<Value>,
    /// Further arguments, as for the state `file.managed`.
    #[arg(extra)]
    others: Map,
}

/// Gives a file its content and metadata, and returns a state's return.
#[function]
pub fn manage_file(cx: &Context, #[arg(flatten)] order: Order) -> Map {
    let mut arguments = order.file.arguments(&order.name, order.sfn, order.others);
    arguments.extend(map! { "backup" => order.backup, "makedirs" => order.makedirs, "show_changes" => order.show_changes, "dir_mode" => order.dir_mode });
    let cx = &in_environment(cx, order.file.saltenv);
    let plan = plan(cx, arguments, order.contents)
        .unwrap_or_else(|problem| Plan::failed(problem.to_string()));
    carry_out(cx, plan, &order.name, order.ret.and_then(|ret| ret.parse().ok()))
}

/// These functions spell `selinux` and `mode: keep` in their own way, and take `contents` as it is.
fn plan(cx: &Context, mut arguments: Map, contents: Option<Value>) -> Result<Plan> {
    let label: Map = ["seuser", "serole", "setype", "serange"]
        .into_iter()
        .filter_map(|part| Some((part, arguments.remove(part)?)))
        .collect();
    arguments.insert("selinux", label);
    if arguments.remove("keep_mode").is_some_and(|keep| keep.is_truthy()) {
        arguments.insert("mode", "keep");
    }
    match contents {
        Some(contents) => crate::states::managed_exactly(cx, &arguments, &contents),
        None => MANAGED.plan(cx, &arguments),
    }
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
        let cx = &in_environment(cx, self.saltenv);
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
