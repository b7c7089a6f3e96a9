//! Values that are kept elsewhere and named by `sdb://PROFILE/KEY`.

use std::path::PathBuf;
use std::sync::PoisonError;

use brine_formats::{text, yaml};
use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "sdb",
    doc: "Small values that are kept outside the configuration, in the environment or in YAML files.",
    functions: &[GET, GET_OR_SET_HASH, SET],
    states: &[],
};

/// Returns the value that an `sdb://` URI names. Anything else comes back as it is.
#[function]
pub fn get(
    cx: &Context,
    /// The URI.
    uri: Value,
    /// Whether something that is no URI is an error.
    strict: bool,
) -> Result<Value> {
    let Some((name, key)) = uri.as_str().and_then(split) else {
        return if strict { Err(not_a_uri()) } else { Ok(uri) };
    };
    match Profile::named(cx, name)? {
        Some(profile) => profile.get(cx, key).explain(|| format!("sdb profile `{name}`")),
        None if strict => Err(no_profile(name)),
        None => Ok(uri),
    }
}

/// Stores a value under an `sdb://` URI. The `env` driver keeps one that is there already.
#[function]
pub fn set(
    cx: &Context,
    /// The URI.
    uri: Str,
    /// The value.
    value: String,
) -> Result<Value> {
    let (name, key) = split(&uri).ok_or_else(not_a_uri)?;
    let Profile::Env = Profile::named(cx, name)?.ok_or_else(|| no_profile(name))? else {
        bail!("the `yaml` driver only reads");
    };
    let mut environment = cx.session().environment.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = std::sync::Arc::make_mut(&mut environment).entry(key.into()).or_insert(value.into());
    Ok(kept.to_string_lossy().into())
}

/// Returns the value under an `sdb://` URI, storing a random one if there is none.
#[function]
pub fn get_or_set_hash(
    cx: &Context,
    /// The URI.
    uri: Str,
    /// The number of characters.
    #[arg(default = 8)]
    length: u16,
    /// The characters to choose from.
    #[arg(default = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)")]
    chars: Str,
) -> Result<Value> {
    match get(cx, uri.clone().into(), true)? {
        Value::Null => {
            let random = cx.call("random.get_str", &Arguments::new().arg(length).arg(chars))?;
            set(cx, uri, random.to_string())
        }
        found => Ok(found),
    }
}

fn split(uri: &str) -> Option<(&str, &str)> {
    uri.strip_prefix("sdb://")?.split_once('/').filter(|(_, key)| !key.is_empty())
}

fn not_a_uri() -> Diagnostic {
    error!("expected a URI such as sdb://PROFILE/KEY")
}

fn no_profile(name: &str) -> Diagnostic {
    error!("neither the configuration nor the pillar has an sdb profile `{name}` with a `driver`")
}

enum Profile {
    Env,
    Yaml(YamlFiles),
}

#[derive(Args)]
struct YamlFiles {
    /// The files, of which later ones win.
    files: OneOrMany<PathBuf>,
    /// How they merge: `strategy` and `merge_list`.
    #[arg(default)]
    merge: Map,
    /// Whether to decrypt the values with GnuPG.
    gpg: bool,
}

impl Profile {
    fn named(cx: &Context, name: &str) -> Result<Option<Self>> {
        let settings =
            cx.config().raw.get(name).cloned().or_else(|| cx.pillar().data.get(name).cloned());
        let Some(Value::Map(settings)) = settings else { return Ok(None) };
        match settings.get_str("driver") {
            None => Ok(None),
            Some("env") => Ok(Some(Self::Env)),
            Some("yaml") => YamlFiles::from_map(&settings).map(Self::Yaml).map(Some),
            Some(other) => {
                bail!("Brine does not support the sdb driver `{other}` of the profile `{name}`")
            }
        }
    }

    fn get(&self, cx: &Context, key: &str) -> Result<Value> {
        let Self::Yaml(profile) = self else {
            let environment = cx.surroundings().environment;
            return Ok(environment
                .get(std::ffi::OsStr::new(key))
                .map(|value| value.to_string_lossy())
                .into());
        };
        let strategy =
            profile.merge.get("strategy").map(Value::parse).transpose()?.unwrap_or_default();
        let merge_lists = profile.merge.get("merge_list").is_some_and(Value::is_truthy);
        let merging = brine_pillar::Merging::new(strategy, "yaml", merge_lists);
        let mut data = Map::new();
        for path in profile.files.iter() {
            let bytes = crate::read(path)?;
            let parsed = text::decode(&bytes).and_then(|text| yaml::load(&text));
            let parsed = parsed.map_err(|problem| problem.in_file(&path.to_string_lossy()))?;
            merging.merge(
                &mut data,
                &parsed.parse::<Option<Map>>().explain(|| path.display())?.unwrap_or_default(),
            );
        }
        let found = data.traverse(key, ":").cloned().unwrap_or_default();
        if profile.gpg { brine_pillar::decrypt(cx, &found, "gpg") } else { Ok(found) }
    }
}
