//! The settings that shape output.

use brine_function::{Args, Result};
use brine_value::{FromValue, Map, TypeError, Value};

use crate::{Palette, highstate, table};

pub struct Settings {
    pub palette: Palette,
    /// Whether the call failed, which turns nested output red.
    pub failed: bool,
    pub(crate) indent: Indent,
    pub(crate) nested_indent: usize,
    strip_colors: bool,
    pub(crate) highstate: highstate::Style,
    pub(crate) table: table::Style,
}

#[derive(Args)]
struct General {
    /// The indent of JSON, YAML and pprint.
    #[arg(default)]
    output_indent: Indent,
    /// The margin of nested output.
    #[arg(default)]
    nested_indent: usize,
    /// Whether escape sequences in data are defused.
    #[arg(default = true)]
    strip_colors: bool,
}

impl Settings {
    /// `options` is the configuration, with the command line laid over it.
    pub fn new(options: &Map, palette: Palette) -> Result<Self> {
        let General { output_indent, nested_indent, strip_colors } = General::from_map(options)?;
        Ok(Self {
            palette,
            failed: false,
            indent: output_indent,
            nested_indent,
            strip_colors,
            highstate: Args::from_map(options)?,
            table: Args::from_map(options)?,
        })
    }

    /// Keeps what a minion returned from steering the terminal.
    pub(crate) fn defused<'a>(&self, text: &'a str) -> std::borrow::Cow<'a, str> {
        if self.strip_colors && text.contains('\x1b') {
            text.replace('\x1b', "?").into()
        } else {
            text.into()
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Indent {
    #[default]
    Usual,
    Spaces(usize),
    OneLine,
    /// Four spaces, and sorted keys.
    Pretty,
}

impl Indent {
    pub(crate) fn spaces(self) -> Option<usize> {
        if let Self::Spaces(spaces) = self { Some(spaces) } else { None }
    }
}

impl FromValue for Indent {
    const EXPECTED: &'static str = "an integer up to 255, or `pretty`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        match value.parse::<Option<i64>>() {
            _ if value == "pretty" => Ok(Self::Pretty),
            Ok(None | Some(..0)) => Ok(Self::OneLine),
            _ => value
                .parse::<u8>()
                .map(|spaces| Self::Spaces(spaces.into()))
                .map_err(|_| TypeError::expected::<Self>(value)),
        }
    }
}
