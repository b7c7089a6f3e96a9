//! Looking for a setting in the configuration, the grains and the pillar.

use brine_formats::glob;
use brine_function::Module;
use brine_function::prelude::*;
use brine_value::merge::{self, Lists};

pub const MODULE: Module = Module {
    name: "config",
    doc: "Settings, wherever they are made: in the configuration, the grains or the pillar.",
    functions: &[BACKUP_MODE, DOT_VALS, GET, ITEMS, MANAGE_MODE, MERGE, OPTION, VALID_FILEPROTO],
    states: &[],
};

#[derive(Clone, Copy)]
enum Place {
    Opts,
    Grains,
    Pillar,
    /// The master's settings, where `pillar_opts` puts them.
    Master,
    BuiltIn,
}

impl Place {
    /// In order of precedence. `omitted` is for the first four.
    fn except(omitted: [bool; 4]) -> impl DoubleEndedIterator<Item = Self> {
        let places =
            [Self::Opts, Self::Grains, Self::Pillar, Self::Master].into_iter().zip(omitted);
        places.filter(|(_, omitted)| !omitted).map(|(place, _)| place).chain([Self::BuiltIn])
    }

    /// One top-level entry, gathering no more than it needs.
    fn get(self, cx: &Context, name: &str) -> Option<Value> {
        match (self, name) {
            (Self::Opts, "grains") => Some(cx.grains().all().into()),
            (Self::Opts, "pillar") => Some(cx.pillar().data.clone().into()),
            (Self::Opts, "test") if cx.scope().dry_run => Some(true.into()),
            (Self::Grains, _) => cx.grains().get(name),
            _ => self.all(cx).step(name).cloned(),
        }
    }

    fn all(self, cx: &Context) -> Map {
        match self {
            Self::Opts => cx.config().raw.clone(),
            Self::Grains => cx.grains().all(),
            Self::Pillar => cx.pillar().data.clone(),
            Self::Master => {
                cx.pillar().data.get("master").and_then(Value::as_map).cloned().unwrap_or_default()
            }
            Self::BuiltIn => map! {
                "aliases.file" => "/etc/aliases",
                "ca.cert_base_path" => "/etc/pki",
                "hosts.file" => "/etc/hosts",
                "test.foo" => "unconfigured",
            },
        }
    }
}

/// Returns the value at a path from the first of the configuration, the grains and the pillar that has it.
#[function]
pub fn get(
    cx: &Context,
    /// The path, such as `app:port`.
    key: Str,
    /// What a missing key gives.
    #[arg(default = "")]
    default: Value,
    /// What separates the keys of the path.
    #[arg(default = ":")]
    delimiter: Str,
    /// `recurse` or `overwrite`, to merge all the places before looking.
    merge: Option<Str>,
    #[arg(flatten)] omit: Omissions,
) -> Result<Value> {
    let (name, rest) =
        key.split_once(&*delimiter).map_or((&*key, None), |(name, rest)| (name, Some(rest)));
    let follow = |top: Value| match rest {
        Some(rest) => top.traverse(rest, &delimiter).cloned(),
        None => Some(top),
    };
    let places =
        Place::except([omit.omit_opts, omit.omit_grains, omit.omit_pillar, omit.omit_master]);
    let mut tops = places.filter_map(|place| place.get(cx, name));
    let found = match merge.as_deref() {
        None => tops.find_map(follow),
        Some("overwrite") => tops.next().and_then(follow),
        Some(strategy) => {
            if strategy != "recurse" {
                tracing::warn!(
                    "config.get knows no merge strategy `{strategy}`, and uses `recurse`"
                );
            }
            let lists = Lists::extend_if(cx.config().pillar.merge_lists);
            let mut merged = Map::new();
            tops.rev().for_each(|top| merge::recursive(&mut merged, &map! { name => top }, lists));
            merged.remove(name).and_then(follow)
        }
    };
    match found {
        Some(Value::Str(uri)) if uri.starts_with("sdb://") => {
            cx.call("sdb.get", &Arguments::new().arg(uri))
        }
        Some(value) => Ok(value),
        None => Ok(default),
    }
}

#[derive(Args)]
pub struct Omissions {
    /// Whether to skip the configuration.
    omit_opts: bool,
    /// Whether to skip the pillar.
    omit_pillar: bool,
    /// Whether to skip the master's settings.
    omit_master: bool,
    /// Whether to skip the grains.
    omit_grains: bool,
}

#[derive(Args)]
pub struct OptionPlaces {
    /// Whether to skip the configuration.
    omit_opts: bool,
    /// Whether to skip the grains.
    omit_grains: bool,
    /// Whether to skip the pillar.
    omit_pillar: bool,
    /// Whether to skip the master's settings.
    omit_master: bool,
    /// Whether to skip all four, leaving the built-in defaults.
    omit_all: bool,
}

/// Returns a top-level setting from the first of the configuration, the grains and the pillar that has it.
#[function]
pub fn option(
    cx: &Context,
    /// The setting's name.
    value: Str,
    /// What a missing setting gives; empty by default.
    default: Option<Value>,
    #[arg(flatten)] omit: OptionPlaces,
    /// Whether the name is a glob, and the result a mapping of all that match.
    wildcard: bool,
) -> Value {
    let omitted = [omit.omit_opts, omit.omit_grains, omit.omit_pillar, omit.omit_master];
    let mut places = Place::except(omitted.map(|one| one || omit.omit_all));
    if !wildcard {
        return places.find_map(|place| place.get(cx, &value)).or(default).unwrap_or("".into());
    }
    let settings = places.rev().flat_map(|place| place.all(cx));
    let found: Map = settings.filter(|(name, _)| glob::matches(&value, &name.to_text())).collect();
    default.filter(|_| found.is_empty()).unwrap_or(found.into())
}

/// Returns a top-level setting, joining the lists or mappings of the configuration, the master and the pillar.
#[function]
pub fn merge(
    cx: &Context,
    /// The setting's name.
    value: Str,
    /// What a missing setting gives.
    #[arg(default = "")]
    default: Value,
    /// Whether to skip the configuration.
    omit_opts: bool,
    /// Whether to skip the master's settings.
    omit_master: bool,
    /// Whether to skip the pillar.
    omit_pillar: bool,
) -> Value {
    let places =
        [(Place::Opts, omit_opts), (Place::Master, omit_master), (Place::Pillar, omit_pillar)];
    let found = places
        .into_iter()
        .filter(|(_, omitted)| !omitted)
        .filter_map(|(place, _)| place.get(cx, &value));
    let joined =
        found.filter(|value| !value.is_null()).reduce(|first, later| match (first, later) {
            (Value::Map(first), Value::Map(later)) => {
                later.into_iter().chain(first).collect::<Map>().into()
            }
            (Value::List(first), Value::List(later)) => {
                first.into_iter().chain(later).collect::<List>().into()
            }
            (first, _) => first,
        });
    joined.or_else(|| Place::BuiltIn.get(cx, &value)).unwrap_or(default)
}

/// Returns the settings whose names start with a word and a dot.
#[function]
pub fn dot_vals(
    cx: &Context,
    /// The word.
    value: Str,
) -> Map {
    let prefix = format!("{value}.");
    let settings = [Place::Master, Place::Opts].into_iter().flat_map(|place| place.all(cx));
    settings.filter(|(name, _)| name.to_text().starts_with(&prefix)).collect()
}

/// Returns the whole configuration, with the grains.
#[function]
pub fn items(cx: &Context) -> Map {
    let mut settings = Place::Opts.all(cx);
    settings.insert("grains", cx.grains().all());
    settings
}

/// Returns how replaced files are backed up.
#[function]
pub fn backup_mode(
    cx: &Context,
    /// A choice that wins over the `backup_mode` setting.
    #[arg(default = "")]
    backup: Value,
) -> Value {
    if backup.is_truthy() { backup } else { Place::Opts.get(cx, "backup_mode").unwrap_or(backup) }
}

/// Returns a file mode as four octal digits.
#[function]
pub fn manage_mode(
    /// The mode.
    mode: Option<Str>,
) -> Option<String> {
    mode.map(|mode| {
        format!("{:0>4}", mode.trim_matches(['"', '\'']).trim_start_matches(['0', 'o', 'O']))
    })
}

/// Tells whether a URL has a scheme that Salt fetches files by.
#[function]
pub fn valid_fileproto(
    /// The URL.
    uri: Str,
) -> bool {
    let schemes = ["salt", "file", "http", "https", "ftp", "swift", "s3"];
    uri.split_once(':').is_some_and(|(scheme, _)| schemes.contains(&&*scheme.to_lowercase()))
}
