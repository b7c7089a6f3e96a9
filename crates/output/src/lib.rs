//! Outputters, live progress and log lines.

pub mod fleet;
mod highstate;
mod key;
pub mod log;
mod nested;
mod palette;
mod plain;
pub mod progress;
mod settings;
mod table;

use brine_formats::{json, yaml};
use brine_function::did_you_mean;
use brine_value::pretty::pprint;
use brine_value::{Value, choice};

pub use palette::{Colour, Palette};
pub use settings::{Indent, Settings};

choice! {
    pub enum Outputter {
        Nested = "nested" | "grains",
        Highstate = "highstate",
        Json = "json",
        Yaml = "yaml",
        Txt = "txt" | "text",
        Raw = "raw",
        Pprint = "pprint",
        Table = "table",
        Key = "key",
        NoReturn = "no_return",
        NewlineValuesOnly = "newline_values_only",
        Quiet = "quiet",
    }
}

impl Outputter {
    /// An unknown name is logged and gives the default, since the result must still be shown.
    pub fn named(name: &str) -> Self {
        Value::from(name).parse().unwrap_or_else(|_| {
            let known = [
                "nested",
                "highstate",
                "json",
                "yaml",
                "txt",
                "raw",
                "pprint",
                "table",
                "key",
                "quiet",
            ];
            tracing::error!(
                "There is no outputter `{name}`, so `nested` is used{}",
                did_you_mean(name, known)
            );
            Self::Nested
        })
    }

    /// The text to print, without a final line end. Data that does not suit the outputter is shown nested.
    pub fn format(self, data: &Value, settings: &Settings) -> String {
        let suited = match self {
            Self::Nested => None,
            Self::Highstate => highstate::format(data, settings),
            Self::Json => Some(json::dump(data, &json_options(settings.indent))),
            Self::Yaml => Some(format_yaml(data, settings.indent)),
            Self::Txt => Some(plain::txt(data)),
            Self::Raw => Some(plain::without_ordered_maps(data).to_string()),
            Self::Pprint => Some(pprint(data, settings.indent.spaces().unwrap_or(1))),
            Self::Table => Some(table::format(data, settings)),
            Self::Key => key::format(data, settings),
            Self::NoReturn => Some(plain::no_return(data, settings)),
            Self::NewlineValuesOnly => Some(plain::values_only(data)),
            Self::Quiet => Some(String::new()),
        };
        let mut text = suited.unwrap_or_else(|| {
            nested::format(data, settings.nested_indent, settings.failed, settings)
        });
        text.truncate(text.trim_end().len());
        text
    }

    /// Like [`Self::format`], but the start of a long text may go to `take` while the rest is being made.
    pub fn format_in_pieces(
        self,
        data: &Value,
        settings: &Settings,
        take: &mut dyn FnMut(&str),
    ) -> String {
        match self {
            Self::Json => json::dump_in_pieces(data, &json_options(settings.indent), take),
            _ => self.format(data, settings),
        }
    }
}

fn json_options(indent: Indent) -> json::DumpOptions {
    match indent {
        Indent::Usual => json::DumpOptions::indented(4),
        Indent::Spaces(spaces) => json::DumpOptions::indented(spaces),
        Indent::OneLine => json::DumpOptions::default(),
        Indent::Pretty => json::DumpOptions::indented(4).sorted(),
    }
}

fn format_yaml(data: &Value, indent: Indent) -> String {
    let layout = match indent {
        Indent::Usual | Indent::Pretty => yaml::DumpOptions::block(),
        Indent::Spaces(spaces) => yaml::DumpOptions {
            indent: spaces.try_into().unwrap_or(2),
            ..yaml::DumpOptions::block()
        },
        Indent::OneLine => yaml::DumpOptions::inline(),
    };
    yaml::dump(data, &yaml::DumpOptions { sort_ordered: true, anchors: false, ..layout })
}
