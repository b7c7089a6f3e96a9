//! The steps of `file.managed` that compare and write, which users' own states build on.

use std::path::Path;

use brine_function::prelude::*;

use super::{carry_out, pair};
use crate::paths::UserPath;
use crate::states::MANAGED;
use crate::template::Templating;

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
    pub fn arguments(&self, name: &Path) -> Map {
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
    Ok(plan(&cx.in_environment(file.saltenv), arguments, file.contents)?.predict().changes)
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
    Ok(plan(&cx.in_environment(file.saltenv), arguments, contents)?.predict().changes)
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
    let cx = &cx.in_environment(order.file.saltenv);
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
