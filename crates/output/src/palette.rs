//! Salt's colours.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use brine_value::choice;

choice! {
    /// Named as in a `color_theme` file.
    pub enum Colour {
        DarkGray = "DARK_GRAY",
        Red = "RED",
        LightRed = "LIGHT_RED",
        Green = "GREEN",
        LightGreen = "LIGHT_GREEN",
        LightYellow = "LIGHT_YELLOW",
        Blue = "BLUE",
        LightBlue = "LIGHT_BLUE",
        Magenta = "MAGENTA",
        LightMagenta = "LIGHT_MAGENTA",
        Cyan = "CYAN",
        LightGray = "LIGHT_GRAY",
        White = "WHITE",
    }
}

impl Colour {
    fn code(self) -> &'static str {
        match self {
            Self::DarkGray => "0;1;30",
            Self::Red => "0;31",
            Self::LightRed => "0;1;31",
            Self::Green => "0;32",
            Self::LightGreen => "0;1;32",
            Self::LightYellow => "0;1;33",
            Self::Blue => "0;34",
            Self::LightBlue => "0;1;34",
            Self::Magenta => "0;35",
            Self::LightMagenta => "0;1;35",
            Self::Cyan => "0;36",
            Self::LightGray => "0;37",
            Self::White => "0;1;37",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Palette {
    #[default]
    Plain,
    /// With the escape codes that a theme replaces, by colour name.
    Coloured(BTreeMap<String, String>),
}

impl Palette {
    pub fn paint(&self, colour: Colour, text: impl Display) -> impl Display {
        fmt::from_fn(move |f| write!(f, "{}{text}{}", self.start(colour), self.end()))
    }

    pub(crate) fn start(&self, colour: Colour) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Plain => Ok(()),
            Self::Coloured(theme) => {
                write!(f, "\x1b[{}m", theme.get(colour.as_str()).map_or(colour.code(), |code| code))
            }
        })
    }

    pub(crate) fn end(&self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Coloured(_) => "\x1b[0;0m",
        }
    }
}

/// Appends a formatted line to a `String`, which cannot fail.
macro_rules! line {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        let _ = writeln!($out, $($format)*);
    }};
}

pub(crate) use line as push_line;
