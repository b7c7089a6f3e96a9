//! Salt's serializers by name, with the options that their Python libraries take.

mod ini;
mod keyvalue;
mod plist;

use brine_diagnostic::{Explain, Result, bail, did_you_mean};
use brine_value::{FromValue, Map, Value, choice, pretty};

use crate::yaml::{Dialect, Document, Flow, ScalarStyle};
use crate::{json, msgpack, text, toml, yaml};

choice! {
    pub enum Serializer {
        Yaml = "yaml",
        Yamlex = "yamlex",
        Json = "json",
        Toml = "toml",
        ConfigParser = "configparser",
        Python = "python",
        Msgpack = "msgpack",
        KeyValue = "keyvalue",
        Plist = "plist",
    }
}

impl Serializer {
    pub fn named(name: &str) -> Result<Self> {
        Value::from(name).parse().explain(|| format!("there is no serializer `{name}`"))
    }

    /// Whether [`Serializer::serialize`] gives text.
    pub fn is_text(self) -> bool {
        self != Self::Msgpack
    }

    /// As the serializer's own `serialize`: YAML and JSON end without a newline. An unknown option is an error.
    pub fn serialize(self, value: &Value, options: &Map) -> Result<Vec<u8>> {
        let options = &mut Options::new(options);
        let bytes = match self {
            Self::Yaml | Self::Yamlex => dump_yaml(value, self == Self::Yaml, options)?.into(),
            Self::Json => json::dump_within_limit(value, &json_options(options)?)?.into(),
            Self::Toml => toml::dump(value)?.into(),
            Self::ConfigParser => ini::dump(value, options)?.into(),
            Self::Python => {
                let plain = json::load(&json::dump(value, &json::DumpOptions::default()))?;
                pretty::pprint(&plain, options.get::<u8>("indent")?.unwrap_or(1).into()).into()
            }
            Self::Msgpack => msgpack::dump(value)?,
            Self::KeyValue => keyvalue::dump(value, options)?.into(),
            Self::Plist => plist::dump(value, options)?.into(),
        };
        options.finish(self).map(|()| bytes)
    }

    /// YAML is read by the standard here, not as in SLS files: `0644` is octal, and a repeated key wins.
    pub fn deserialize(self, bytes: &[u8], options: &Map) -> Result<Value> {
        let options = &mut Options::new(options);
        let source = || text::decode(bytes);
        let value = match self {
            Self::Yaml => Document::parse_dialect(&source()?, Dialect::Standard)?.value,
            Self::Yamlex => Document::parse_dialect(&source()?, Dialect::Yamlex)?.value,
            Self::Json => json::load(&source()?)?,
            Self::Toml => toml::load(&source()?)?,
            Self::ConfigParser => ini::load(&source()?, options)?,
            Self::Msgpack => msgpack::load(bytes, msgpack::Binary::TextIfValid)?,
            Self::KeyValue => keyvalue::load(&source()?, options)?,
            Self::Python | Self::Plist => {
                bail!("the {self} serializer only writes; it cannot read")
            }
        };
        options.finish(self).map(|()| value)
    }
}

/// Keyword options, and which of them were asked for.
struct Options<'a> {
    given: &'a Map,
    known: Vec<&'static str>,
}

impl<'a> Options<'a> {
    fn new(given: &'a Map) -> Self {
        Self { given, known: Vec::new() }
    }

    fn raw(&mut self, name: &'static str) -> Option<&'a Value> {
        self.known.push(name);
        self.given.get(name)
    }

    fn get<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.raw(name).unwrap_or(&Value::Null).parse().explain(|| format!("the option `{name}`"))
    }

    fn flag(&mut self, name: &'static str, default: bool) -> bool {
        self.raw(name).map_or(default, Value::is_truthy)
    }

    fn finish(&self, serializer: Serializer) -> Result<()> {
        let mut names = self.given.keys().map(Value::to_text);
        match names.find(|name| !self.known.contains(&&**name)) {
            Some(name) => bail!(
                "the {serializer} serializer has no option `{name}`{}",
                did_you_mean(&name, &self.known)
            ),
            None => Ok(()),
        }
    }
}

fn dump_yaml(value: &Value, sorts: bool, options: &mut Options<'_>) -> Result<String> {
    let settings = yaml::DumpOptions {
        flow: options.raw("default_flow_style").map_or(Flow::Leaves, Flow::from_setting),
        indent: options.get("indent")?.unwrap_or(2),
        width: options.get::<f64>("width")?.map_or(80, |width| width as i32),
        sort_keys: options.flag("sort_keys", true) && sorts,
        sort_ordered: true,
        allow_unicode: options.flag("allow_unicode", false),
        anchors: true,
        explicit_start: options.flag("explicit_start", false),
        explicit_end: options.flag("explicit_end", false),
        canonical: options.flag("canonical", false),
        scalar_style: match options.get::<String>("default_style")?.as_deref() {
            Some("'") => ScalarStyle::SingleQuoted,
            Some("\"") => ScalarStyle::DoubleQuoted,
            Some("|") => ScalarStyle::Literal,
            Some(">") => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        },
    };
    let text = yaml::dump(value, &settings);
    Ok(text.strip_suffix("\n...\n").or_else(|| text.strip_suffix('\n')).unwrap_or(&text).into())
}

fn json_options(options: &mut Options<'_>) -> Result<json::DumpOptions> {
    let separators = match options.get::<Vec<String>>("separators")?.map(<[String; 2]>::try_from) {
        Some(Ok(pair)) => Some(pair.into()),
        Some(Err(_)) => bail!("the option `separators` takes two texts"),
        None => None,
    };
    // These two only guard against what a value cannot hold.
    options.known.extend(["check_circular", "skipkeys"]);
    Ok(json::DumpOptions {
        indent: options.get("indent")?,
        separators,
        sort_keys: options.flag("sort_keys", false),
        ensure_ascii: options.flag("ensure_ascii", false),
    })
}

impl json::DumpOptions {
    /// From the keyword arguments of Python's `json.dumps`.
    pub fn from_keywords(keywords: &Map) -> Result<Self> {
        let mut options = Options::new(keywords);
        let parsed = json_options(&mut options)?;
        options.finish(Serializer::Json).map(|()| parsed)
    }
}
