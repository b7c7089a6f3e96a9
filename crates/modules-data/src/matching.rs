//! Trying targets on this minion.

use brine_function::Module;
use brine_function::prelude::*;
use brine_target::{Kind, Target};
use brine_top::ThisMinion;
use brine_value::merge::Lists;

use crate::lookup::merged;

pub const MODULE: Module = Module {
    name: "match",
    doc: "Whether a target names this minion.",
    functions: &[
        COMPOUND,
        DATA,
        FILTER_BY,
        GLOB,
        GRAIN,
        GRAIN_PCRE,
        IFELSE,
        IPCIDR,
        LIST,
        PCRE,
        PILLAR,
        PILLAR_PCRE,
        SEARCH_BY,
    ],
    states: &[],
};

#[derive(Args)]
pub struct ById {
    /// The target.
    tgt: Value,
    /// An id to try instead of this minion's.
    minion_id: Option<Str>,
}

impl ById {
    fn matches(self, cx: &Context, tgt_type: Kind) -> bool {
        Matcher { tgt_type, minion_id: self.minion_id }.matches(cx, &self.tgt, ":")
    }
}

#[derive(Args)]
pub struct ByData {
    /// A path and a pattern, such as `roles:web*`.
    tgt: Value,
    /// What separates the keys of the path, and the pattern.
    #[arg(default = ":")]
    delimiter: Str,
}

impl ByData {
    fn matches(self, cx: &Context, kind: Kind) -> bool {
        Matcher::of(kind).matches(cx, &self.tgt, &self.delimiter)
    }
}

/// Declares a function for each kind of target, with the arguments that it takes.
macro_rules! matchers {
    ($($(#[doc = $doc:literal])+ $name:ident($arguments:ident): $kind:ident,)*) => {$(
        $(#[doc = $doc])+
        #[function]
        pub fn $name(cx: &Context, #[arg(flatten)] target: $arguments) -> bool {
            target.matches(cx, Kind::$kind)
        }
    )*};
}

matchers! {
    /// Tells whether a compound target, such as `web* and G@os:Debian`, matches.
    compound(ById): Compound,
    /// Tells whether a glob matches the minion's id.
    glob(ById): Glob,
    /// Tells whether the minion's id is in a list, which may be text with commas.
    list(ById): List,
    /// Tells whether a regular expression matches the start of the minion's id.
    pcre(ById): Pcre,
    /// Tells whether a grain matches a glob.
    grain(ByData): Grain,
    /// Tells whether a grain matches a regular expression.
    grain_pcre(ByData): GrainPcre,
    /// Tells whether a pillar value matches a glob.
    pillar(ByData): Pillar,
    /// Tells whether a pillar value matches a regular expression.
    pillar_pcre(ByData): PillarPcre,
}

/// Tells whether the minion has an address, or one in a network.
#[function]
pub fn ipcidr(
    cx: &Context,
    /// The address or the network.
    tgt: Value,
) -> bool {
    Matcher::of(Kind::Ipcidr).matches(cx, &tgt, ":")
}

/// Tells whether an entry of the `data` store matches a glob.
#[function]
pub fn data(
    cx: &Context,
    /// A key and a glob, with a colon between them.
    tgt: Value,
) -> bool {
    Matcher::of(Kind::Data).matches(cx, &tgt, ":")
}

/// Returns the first entry of a table whose key is a target that matches.
#[function]
pub fn filter_by(
    cx: &Context,
    /// The table.
    lookup: Map,
    #[arg(flatten)] matcher: Matcher,
    /// A mapping to merge over the entry that matched.
    #[arg(default)]
    merge: Value,
    /// Whether merging joins lists.
    merge_lists: bool,
    /// The entry to use when none matches.
    #[arg(default = "default")]
    default: Value,
) -> Result<Value> {
    match lookup.iter().find(|(target, _)| matcher.matches(cx, target, ":")) {
        Some((_, entry)) if merge.is_truthy() => {
            merged(entry.clone(), &merge, Lists::extend_if(merge_lists))
        }
        Some((_, entry)) => Ok(entry.clone()),
        None => Ok(lookup.get(&default).cloned().unwrap_or_default()),
    }
}

/// Returns a table's key once for each of its targets that matches, or null if none does.
#[function]
pub fn search_by(
    cx: &Context,
    /// A mapping from names to lists of targets.
    lookup: Map,
    #[arg(flatten)] matcher: Matcher,
) -> Result<Option<List>> {
    let mut names = List::new();
    for (name, targets) in &lookup {
        let targets: OneOrMany<Value> = targets.parse()?;
        names
            .extend(targets.iter().filter(|target| matcher.matches(cx, target, ":")).map(|_| name));
    }
    Ok(Some(names).filter(|names| !names.is_empty()))
}

/// Returns the value after the first target that matches, or else the last argument.
#[function]
pub fn ifelse(
    cx: &Context,
    /// Pairs of a target and a value, and then the default.
    #[arg(rest)]
    args: Vec<Value>,
    #[arg(flatten)] matcher: Matcher,
    /// A mapping to merge over the value that matched.
    #[arg(default)]
    merge: Value,
    /// Whether merging joins lists.
    merge_lists: bool,
) -> Result<Value> {
    let (pairs, [default]) = args.as_chunks() else {
        bail!("expected pairs of a target and a value, and then a default");
    };
    let mut table: Map = pairs.iter().map(|[target, value]| (target, value)).collect();
    let fallback = Value::from("__default__");
    table.insert(&fallback, default);
    filter_by(cx, table, matcher, merge, merge_lists, fallback)
}

#[derive(Args)]
pub struct Matcher {
    /// The kind of the targets.
    #[arg(default = Kind::Compound)]
    tgt_type: Kind,
    /// An id to try instead of this minion's.
    minion_id: Option<Str>,
}

impl Matcher {
    fn of(tgt_type: Kind) -> Self {
        Self { tgt_type, minion_id: None }
    }

    /// As in Salt, a malformed target is logged and matches nothing.
    fn matches(&self, cx: &Context, target: &Value, delimiter: &str) -> bool {
        let minion = ThisMinion::called(cx, self.minion_id.as_ref().unwrap_or(&cx.config().id));
        Target::parse(self.tgt_type, target, delimiter, &cx.config().nodegroups)
            .inspect_err(|problem| {
                tracing::warn!("the target `{target}` matches nothing: {problem}")
            })
            .is_ok_and(|target| target.matches(&minion))
    }
}
