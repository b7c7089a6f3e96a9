//! Python's `str()` and `repr()`, and HTML escaping.

use std::fmt::Write;

use brine_diagnostic::{Result, bail};
use brine_value::{MapKind, Str, repr};

use super::{Dict, Object, Range};
use crate::limits::{self, Level};

/// Writes a dict's text value, quotes and all.
type QuoteValue<'a> = &'a dyn Fn(&str, &mut String) -> Result<()>;

impl Object {
    /// Python's `str()`.
    pub fn to_text(&self) -> Result<Str> {
        if let Self::Str(text) | Self::Markup(text) = self {
            return Ok(text.clone());
        }
        let mut out = String::new();
        self.write_str(&mut out)?;
        Ok(out.into())
    }

    /// Python's `repr()`.
    pub fn repr(&self) -> Result<String> {
        let mut out = String::new();
        Printer::new(&mut out, None).write(self)?;
        Ok(out)
    }

    /// Appends Python's `str()`.
    pub fn write_str(&self, out: &mut String) -> Result<()> {
        match self {
            Self::Str(text) | Self::Markup(text) => out.push_str(text),
            Self::Undefined(undefined) => undefined.tolerate(())?,
            Self::Dynamic(object) => {
                let _level = Level::enter()?;
                out.push_str(&object.text()?);
            }
            _ => Printer::new(out, None).write(self)?,
        }
        limits::check_text(out.len())
    }

    /// Appends `repr()`, except that ordered dicts look like plain ones, `quote` writes the text
    /// that is a dict's value, and an outermost dict's other values are written with `str()`.
    pub fn write_with_plain_dicts(&self, out: &mut String, quote: QuoteValue) -> Result<()> {
        Printer::new(out, Some(quote)).write(self)
    }

    /// The text with HTML's special characters escaped, unless it is markup already.
    pub(crate) fn escaped(&self) -> Result<Str> {
        match self {
            Self::Markup(text) => Ok(text.clone()),
            _ if self.downcast::<crate::eval::Module>().is_some() => self.to_text(),
            _ => Ok(escape_html(&self.to_text()?).into()),
        }
    }
}

pub fn escape_html(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&#34;"),
            '\'' => out.push_str("&#39;"),
            _ => out.push(c),
        }
    }
    out
}

struct Printer<'a> {
    out: &'a mut String,
    quote_value: Option<QuoteValue<'a>>,
    /// The containers being written, outermost first.
    open: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(out: &'a mut String, quote_value: Option<QuoteValue<'a>>) -> Self {
        Self { out, quote_value, open: Vec::new() }
    }

    fn write(&mut self, object: &Object) -> Result<()> {
        limits::check_text(self.out.len())?;
        match object {
            Object::None => self.out.push_str("None"),
            Object::Undefined(_) => self.out.push_str("Undefined"),
            Object::Bool(flag) => self.out.push_str(if *flag { "True" } else { "False" }),
            Object::Int(number) => self.out.push_str(itoa::Buffer::new().format(*number)),
            // Each digit takes 3.32 bits.
            Object::BigInt(number)
                if number.bits() > limits::INTEGER_DIGITS as u64 * 3322 / 1000 =>
            {
                bail!("an integer of more than {} digits cannot be printed", limits::INTEGER_DIGITS)
            }
            Object::BigInt(number) => write!(self.out, "{number}")?,
            Object::Float(number) => repr::write_float(self.out, *number)?,
            Object::Str(text) => repr::write_str(self.out, text)?,
            Object::Markup(text) => self.items("Markup(", [text.clone().into()], ")")?,
            Object::Bytes(bytes) => repr::write_bytes(self.out, bytes)?,
            Object::List(list) => {
                self.container(list.identity(), "[...]", |it| it.items("[", list.to_vec(), "]"))?;
            }
            Object::Tuple(tuple) => self.container(tuple.identity(), "(...)", |it| {
                it.items("(", tuple.to_vec(), if tuple.len() == 1 { ",)" } else { ")" })
            })?,
            Object::Dict(dict) => self.container(dict.identity(), "{...}", |it| it.dict(dict))?,
            Object::Set(set) if set.is_empty() => self.out.push_str("set()"),
            Object::Set(_) => self.items("{", object.to_vec()?, "}")?,
            Object::View(_, dict) => {
                let prefix = if dict.kind() == MapKind::Ordered { "o" } else { "" };
                let open = format!("{prefix}{}([", object.type_name());
                let quote_value = self.quote_value.take();
                self.items(&open, object.to_vec()?, "])")?;
                self.quote_value = quote_value;
            }
            Object::Range(range) => match **range {
                Range { start, stop, step: 1 } => write!(self.out, "range({start}, {stop})")?,
                Range { start, stop, step } => write!(self.out, "range({start}, {stop}, {step})")?,
            },
            Object::Generator(_) => self.out.push_str("<generator object>"),
            Object::Dynamic(dynamic) => {
                let _level = Level::enter()?;
                self.out.push_str(&dynamic.repr()?);
            }
        }
        Ok(())
    }

    fn container(
        &mut self,
        identity: usize,
        again: &str,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.open.contains(&identity) {
            self.open.push(identity);
            write(self)?;
            self.open.pop();
        } else if self.quote_value.is_some() {
            bail!("a value that contains itself cannot be printed");
        } else {
            self.out.push_str(again);
        }
        Ok(())
    }

    fn items(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = Object>,
        close: &str,
    ) -> Result<()> {
        let level = Level::enter()?;
        self.out.push_str(open);
        for (index, item) in items.into_iter().enumerate() {
            self.out.push_str(if index > 0 { ", " } else { "" });
            level.visit(&item)?;
            self.write(&item)?;
        }
        self.out.push_str(close);
        Ok(())
    }

    fn dict(&mut self, dict: &Dict) -> Result<()> {
        if dict.kind() == MapKind::Ordered && self.quote_value.is_none() {
            let (open, close) =
                if dict.is_empty() { ("OrderedDict(", ")") } else { ("OrderedDict([", "])") };
            return self.items(
                open,
                Object::View(super::View::Items, dict.clone()).to_vec()?,
                close,
            );
        }
        let level = Level::enter()?;
        self.out.push('{');
        for (index, (key, value)) in dict.pairs().into_iter().enumerate() {
            self.out.push_str(if index > 0 { ", " } else { "" });
            level.visit(&value)?;
            self.write(&key)?;
            self.out.push_str(": ");
            match (self.quote_value, &value) {
                (Some(quote), Object::Str(text)) => quote(text, self.out)?,
                (Some(_), Object::Undefined(_) | Object::Dynamic(_)) if self.open.len() == 1 => {
                    value.write_str(self.out)?;
                }
                _ => self.write(&value)?,
            }
        }
        self.out.push('}');
        Ok(())
    }
}
