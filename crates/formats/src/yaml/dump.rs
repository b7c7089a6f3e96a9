//! Writing values byte for byte as Salt's dumpers do.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::fmt::Write;

use brine_value::{ListKind, Map, MapKind, Value};
use foldhash::HashMap;

use super::libyaml::{Emitter, Implied, Output, ScalarStyle};
use super::scalar::{self, Kind};

/// Python's `default_flow_style`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// `False`: one entry a line.
    Block,
    /// `True`: braces and brackets throughout.
    Inline,
    /// `None`: braces and brackets where there are only scalars inside.
    #[default]
    Leaves,
}

impl Flow {
    pub fn from_setting(default_flow_style: &Value) -> Self {
        match default_flow_style {
            Value::Null => Self::Leaves,
            flag if flag.is_truthy() => Self::Inline,
            _ => Self::Block,
        }
    }
}

/// The default is `salt.utils.yaml.safe_dump`.
#[derive(Clone, Debug)]
pub struct DumpOptions {
    pub flow: Flow,
    /// From 2 to 9.
    pub indent: i32,
    /// Where lines fold; negative for never.
    pub width: i32,
    /// Sort plain maps.
    pub sort_keys: bool,
    /// Sort ordered maps too.
    pub sort_ordered: bool,
    pub allow_unicode: bool,
    /// Write a list or map that appears twice as `&id001` and `*id001`.
    pub anchors: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
    pub scalar_style: ScalarStyle,
}

impl Default for DumpOptions {
    fn default() -> Self {
        Self {
            flow: Flow::Leaves,
            indent: 2,
            width: 80,
            sort_keys: true,
            sort_ordered: false,
            allow_unicode: true,
            anchors: true,
            explicit_start: false,
            explicit_end: false,
            canonical: false,
            scalar_style: ScalarStyle::Plain,
        }
    }
}

impl DumpOptions {
    /// `safe_dump(default_flow_style=False)`.
    pub fn block() -> Self {
        Self { flow: Flow::Block, ..Self::default() }
    }

    /// `safe_dump(default_flow_style=True)`.
    pub fn inline() -> Self {
        Self { flow: Flow::Inline, ..Self::default() }
    }
}

/// Salt's libyaml escapes characters above U+FFFF and ours does not. This pair, which both escape,
/// has the same length before and after, so lines fold alike; the real escape then replaces it.
const STAND_IN: &str = "\u{fffe}\u{1}";
const ESCAPED_STAND_IN: &str = r"\uFFFE\x01";

/// The document, ending in a newline.
pub fn dump(value: &Value, options: &DumpOptions) -> String {
    let mut survey = Survey::default();
    survey.visit(value, options);
    let mut out = Vec::new();
    let mut dumper =
        Dumper { emitter: Emitter::new(&mut out, options), options, survey, replaced: Vec::new() };
    dumper.emitter.emit(&Output::StreamStart);
    dumper.emitter.emit(&Output::DocumentStart { explicit: options.explicit_start });
    dumper.value(value);
    dumper.emitter.emit(&Output::DocumentEnd { explicit: options.explicit_end });
    dumper.emitter.emit(&Output::StreamEnd);
    let replaced = std::mem::take(&mut dumper.replaced);
    drop(dumper);
    let text = String::from_utf8_lossy(&out);
    let mut pieces = text.splitn(replaced.len() + 1, ESCAPED_STAND_IN);
    let mut restored = pieces.next().unwrap_or_default().to_owned();
    for (character, piece) in replaced.into_iter().zip(pieces) {
        let _ = write!(restored, "\\U{:08X}{piece}", u32::from(character));
    }
    restored
}

/// What must be known before the first byte is written.
#[derive(Default)]
struct Survey {
    /// By identity; `Some` for those that appear again.
    containers: HashMap<usize, Option<Anchor>>,
    anchor_count: usize,
    /// Some text could be mistaken for the stand-in.
    stand_in_taken: bool,
}

struct Anchor {
    name: CString,
    written: bool,
}

impl Survey {
    fn visit(&mut self, value: &Value, options: &DumpOptions) {
        if let Some(identity) = identity(value).filter(|_| options.anchors) {
            if let Some(anchor) = self.containers.get_mut(&identity) {
                if anchor.is_none() {
                    self.anchor_count += 1;
                    let name =
                        CString::new(format!("id{:03}", self.anchor_count)).unwrap_or_default();
                    *anchor = Some(Anchor { name, written: false });
                }
                return;
            }
            self.containers.insert(identity, None);
        }
        match value {
            Value::Str(text) => {
                self.stand_in_taken |= text.contains('\u{fffe}') || text.contains("uFFFE")
            }
            Value::List(list) => list.iter().for_each(|item| self.visit(item, options)),
            Value::Map(map) => {
                for (key, item) in entries(map, options) {
                    self.visit(key, options);
                    self.visit(item, options);
                }
            }
            _ => {}
        }
    }
}

pub(super) fn identity(value: &Value) -> Option<usize> {
    match value {
        Value::List(list) if list.is_empty() && list.kind() == ListKind::Tuple => None,
        Value::List(list) => Some(list.identity()),
        Value::Map(map) => Some(map.identity()),
        _ => None,
    }
}

/// Keys that Python cannot compare stay as they are.
fn entries<'a>(map: &'a Map, options: &DumpOptions) -> Vec<(&'a Value, &'a Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    let wanted = options.sort_keys && (map.kind() == MapKind::Plain || options.sort_ordered);
    if wanted
        && map.keys().zip(map.keys().skip(1)).all(|(left, right)| left.python_cmp(right).is_some())
    {
        entries.sort_by(|left, right| left.0.total_cmp(right.0));
    }
    entries
}

struct Dumper<'a> {
    emitter: Emitter<'a>,
    options: &'a DumpOptions,
    survey: Survey,
    /// The characters that the stand-in replaced, in order.
    replaced: Vec<char>,
}

impl Dumper<'_> {
    fn value(&mut self, value: &Value) {
        let mut anchor = None;
        if let Some(Some(known)) =
            identity(value).and_then(|identity| self.survey.containers.get_mut(&identity))
        {
            if std::mem::replace(&mut known.written, true) {
                self.emitter.emit(&Output::Alias(&known.name));
                return;
            }
            anchor = Some(known.name.clone());
        }
        let anchor = anchor.as_ref();
        match value {
            Value::Null => self.typed(c"tag:yaml.org,2002:null", "null"),
            Value::Bool(flag) => {
                self.typed(c"tag:yaml.org,2002:bool", if *flag { "true" } else { "false" })
            }
            Value::Int(_) | Value::BigInt(_) => {
                self.typed(c"tag:yaml.org,2002:int", &value.to_string())
            }
            Value::Float(number) => self.typed(c"tag:yaml.org,2002:float", &float_text(*number)),
            Value::Str(text) => self.text(text),
            Value::Bytes(bytes) => {
                self.emitter.emit(&Output::Scalar {
                    tag: c"tag:yaml.org,2002:binary",
                    text: &crate::text::to_base64_lines(bytes),
                    style: ScalarStyle::Literal,
                    implied: Implied { when_plain: false, when_quoted: false },
                });
            }
            Value::List(list) => {
                self.emitter.emit(&Output::ListStart { anchor, flow: self.is_flow(list.iter()) });
                list.iter().for_each(|item| self.value(item));
                self.emitter.emit(&Output::ListEnd);
            }
            Value::Map(map) => {
                let flow = self.is_flow(map.keys().chain(map.values()));
                self.emitter.emit(&Output::MapStart { anchor, flow });
                for (key, item) in entries(map, self.options) {
                    self.value(key);
                    self.value(item);
                }
                self.emitter.emit(&Output::MapEnd);
            }
        }
    }

    fn is_flow<'v>(&self, mut children: impl Iterator<Item = &'v Value>) -> bool {
        match self.options.flow {
            Flow::Block => false,
            Flow::Inline => true,
            Flow::Leaves => {
                self.options.scalar_style == ScalarStyle::Plain
                    && !children.any(|child| {
                        matches!(child, Value::Bytes(_) | Value::List(_) | Value::Map(_))
                    })
            }
        }
    }

    fn typed(&mut self, tag: &'static CStr, text: &str) {
        let implied = Implied { when_plain: true, when_quoted: false };
        self.emitter.emit(&Output::Scalar { tag, text, style: self.options.scalar_style, implied });
    }

    fn text(&mut self, text: &str) {
        let implied =
            Implied { when_plain: scalar::kind_of(text) == Kind::Text, when_quoted: true };
        let is_high = |c: char| c > '\u{ffff}';
        let mut text = Cow::Borrowed(text);
        if !self.survey.stand_in_taken && text.contains(is_high) {
            self.replaced.extend(text.chars().filter(|c| is_high(*c)));
            text = text.replace(is_high, STAND_IN).into();
        }
        let (tag, style) = (c"tag:yaml.org,2002:str", self.options.scalar_style);
        self.emitter.emit(&Output::Scalar { tag, text: &text, style, implied });
    }
}

fn float_text(number: f64) -> String {
    match Value::Float(number).to_string() {
        text if !number.is_finite() => text.replace("nan", ".nan").replace("inf", ".inf"),
        text if text.contains('.') => text,
        text => text.replace('e', ".0e"),
    }
}
