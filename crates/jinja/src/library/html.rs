//! Filters for HTML and URLs.

use std::fmt::Write;

use brine_diagnostic::{Result, bail};
use brine_formats::json::{self, DumpOptions};

use crate::methods::given;
use crate::syntax::is_space;
use crate::{Args, Object, Runtime, View};

/// The entities of U+00A0 to U+00FF, in order.
const LATIN_1: &str = "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg \
    plusmn sup2 sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave \
    Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH \
    Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig \
    agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc \
    iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml";
const OTHER_NAMES: &str =
    "amp lt gt quot apos ndash mdash lsquo rsquo ldquo rdquo bull hellip euro trade larr rarr";
const OTHER_CHARS: &str = "&<>\"'–—‘’“”•…€™←→";

pub fn strip_tags(text: &str) -> String {
    let text = remove_spans(&remove_spans(text, "<!--", "-->"), "<", ">");
    unescape(&Vec::from_iter(text.split(is_space).filter(|word| !word.is_empty())).join(" "))
}

fn remove_spans(mut rest: &str, open: &str, close: &str) -> String {
    let mut out = String::new();
    while let Some((before, inside)) = rest.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
    {
        out.push_str(before);
        rest = after;
    }
    out + rest
}

pub fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let mut out = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let decoded = part.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest)));
        let (c, rest) = decoded.unwrap_or(('&', part));
        out.push(c);
        out.push_str(rest);
    }
    out
}

fn entity(name: &str) -> Option<char> {
    let Some(number) = name.strip_prefix('#') else {
        let others = OTHER_NAMES.split(' ').zip(OTHER_CHARS.chars());
        return others
            .chain(LATIN_1.split(' ').zip('\u{a0}'..))
            .find(|it| it.0 == name)
            .map(|it| it.1);
    };
    let (digits, radix) =
        number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

pub fn tojson(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [indent] = args.optional(["indent"])?;
    let layout = match given(indent).map(|indent| indent.expect_count()).transpose()? {
        Some(spaces) => DumpOptions::indented(spaces),
        None => DumpOptions::default(),
    };
    let mut text = json::dump_within_limit(&value.defined()?.freeze()?, &layout.sorted().ascii())?;
    for special in ['<', '>', '&', '\''] {
        text = text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    Ok(Object::Markup(text.into()))
}

pub fn xmlattr(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [autospace] = args.optional(["autospace"])?;
    let mut out = String::new();
    for (key, value) in value.expect_dict()?.pairs() {
        if value.is_none() || value.is_undefined() {
            continue;
        }
        if key.expect_str()?.contains(|c: char| c.is_ascii_whitespace() || "/>=\x0b".contains(c)) {
            bail!("an attribute's name cannot hold white space, `/`, `>` or `=`");
        }
        write!(out, " {}=\"{}\"", key.escaped()?, value.escaped()?)?;
    }
    let text = if autospace.map_or(Ok(true), |it| it.is_truthy())? {
        &out
    } else {
        out.trim_ascii_start()
    };
    Ok(if rt.autoescapes() { Object::Markup(text.into()) } else { text.into() })
}

pub fn urlencode(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    let pairs = match &value {
        Object::Dict(dict) => Object::View(View::Items, dict.clone()).iterate()?,
        _ if value.as_str().is_none()
            && let Ok(pairs) = value.iterate() =>
        {
            pairs
        }
        _ => return Ok(quote(&value, b"/")?.into()),
    };
    let field = |pair: Result<Object>| {
        let [key, value] = pair?.unpack()?;
        Ok(format!("{}={}", quote(&key, b" ")?, quote(&value, b" ")?).replace(' ', "+"))
    };
    Ok(pairs.map(field).collect::<Result<Vec<_>>>()?.join("&").into())
}

fn quote(value: &Object, also_safe: &[u8]) -> Result<String> {
    let bytes = if let Object::Bytes(bytes) = value {
        bytes.to_vec()
    } else {
        value.to_text()?.as_bytes().to_vec()
    };
    let mut out = String::new();
    for byte in bytes {
        if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) || also_safe.contains(&byte) {
            out.push(byte.into());
        } else {
            write!(out, "%{byte:02X}")?;
        }
    }
    Ok(out)
}
