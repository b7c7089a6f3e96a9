//! The methods of `str` and `Markup`.

use brine_diagnostic::{Result, bail, error};
use brine_value::repr::is_printable;

use super::{Method, TextMethod, bytes, case, given, int_or, limit, split, text_or};
use crate::syntax::{is_name_part, is_space};
use crate::{Args, Dict, Object, Runtime, format, library, limits};

pub fn find(name: &str) -> Option<Method> {
    Some(Method::Object(match name {
        "format" => |rt, pattern, Args { positional, named }| {
            let named =
                Dict::from_pairs(named.into_iter().map(|(name, value)| (name.into(), value)))?;
            format::braces(rt, pattern, &positional, &named)
        },
        "format_map" => |rt, pattern, args| {
            format::braces(rt, pattern, &[], args.one("mapping")?.expect_dict()?)
        },
        "encode" => |_, text, args| bytes::encode(text.expect_str()?, args),
        _ => return shared_method(name).or_else(|| unicode_method(name)).map(Method::Text),
    }))
}

/// The methods that `bytes` has too.
pub fn shared_method(name: &str) -> Option<TextMethod> {
    Some(match name {
        "split" => |_, text, args| split::split(text, args),
        "rsplit" => |_, text, args| split::rsplit(text, args),
        "splitlines" => |_, text, args| split::splitlines(text, args),
        "partition" => |_, text, args| split::partition(text, args),
        "rpartition" => |_, text, args| split::rpartition(text, args),
        "strip" => |_, text, args| Ok(strip(text, args, true, true)?.into()),
        "lstrip" => |_, text, args| Ok(strip(text, args, true, false)?.into()),
        "rstrip" => |_, text, args| Ok(strip(text, args, false, true)?.into()),
        "startswith" => {
            |_, text, args| has_affix(text, args, |text, affix| text.starts_with(affix))
        }
        "endswith" => |_, text, args| has_affix(text, args, |text, affix| text.ends_with(affix)),
        "removeprefix" => |_, text, args| {
            Ok(text.strip_prefix(args.one("prefix")?.expect_str()?).unwrap_or(text).into())
        },
        "removesuffix" => |_, text, args| {
            Ok(text.strip_suffix(args.one("suffix")?.expect_str()?).unwrap_or(text).into())
        },
        "find" => |_, text, args| Ok(search(text, args, first)?.unwrap_or(Object::Int(-1))),
        "rfind" => |_, text, args| Ok(search(text, args, last)?.unwrap_or(Object::Int(-1))),
        "index" => |_, text, args| {
            search(text, args, first)?.ok_or_else(|| error!("the text was not found"))
        },
        "rindex" => |_, text, args| {
            search(text, args, last)?.ok_or_else(|| error!("the text was not found"))
        },
        "count" => |_, text, args| {
            let (part, window) = window(text, args)?;
            let part = part.expect_str()?;
            Ok(window.map_or(0, |(_, window)| window.matches(part).count()).into())
        },
        "replace" => |_, text, args| {
            let ([old, new], [count]) = args.bind(["old", "new"], ["count"])?;
            Ok(replace(text, old.expect_str()?, new.expect_str()?, count)?.into())
        },
        "join" => |_, separator, args| {
            Ok(join(&args.one("iterable")?.to_vec()?, separator, |item| {
                Ok(item.expect_str()?.into())
            })?
            .into())
        },
        "center" => |_, text, args| justify(text, args, center),
        "ljust" => {
            |_, text, args| justify(text, args, |text, width, fill| pad(text, width, fill, |_| 0))
        }
        "rjust" => |_, text, args| {
            justify(text, args, |text, width, fill| pad(text, width, fill, |room| room))
        },
        "zfill" => |_, text, args| {
            let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
            let width = args.one("width")?.expect_count()?.saturating_sub(sign.len());
            Ok([sign, &pad(digits, width, "0", |room| room)?].concat().into())
        },
        "expandtabs" => |_, text, args| expand_tabs(text, args),
        "lower" => |_, text, args| args.none().map(|()| text.to_lowercase().into()),
        "upper" => |_, text, args| args.none().map(|()| text.to_uppercase().into()),
        "capitalize" => |_, text, args| args.none().map(|()| case::capitalize(text).into()),
        "title" => |_, text, args| args.none().map(|()| case::title(text).into()),
        "swapcase" => |_, text, args| args.none().map(|()| case::swap(text).into()),
        "islower" => |_, text, args| args.none().map(|()| case::is_lower(text).into()),
        "isupper" => |_, text, args| args.none().map(|()| case::is_upper(text).into()),
        "istitle" => |_, text, args| args.none().map(|()| case::is_title(text).into()),
        "isascii" => |_, text, args| args.none().map(|()| text.is_ascii().into()),
        "isalnum" => |_, text, args| consists_of(text, args, char::is_alphanumeric),
        "isalpha" => {
            |_, text, args| consists_of(text, args, |c| c.is_alphabetic() && !c.is_numeric())
        }
        "isdigit" => |_, text, args| consists_of(text, args, case::is_digit),
        "isspace" => |_, text, args| consists_of(text, args, is_space),
        _ => return None,
    })
}

fn unicode_method(name: &str) -> Option<TextMethod> {
    Some(match name {
        "casefold" => |_, text, args| args.none().map(|()| case::fold(text).into()),
        "isdecimal" => |_, text, args| consists_of(text, args, case::is_decimal),
        "isnumeric" => |_, text, args| consists_of(text, args, char::is_numeric),
        "isprintable" => {
            |_, text, args| args.none().map(|()| text.chars().all(is_printable).into())
        }
        "isidentifier" => |_, text, args| {
            consists_of(
                if text.starts_with(char::is_numeric) { "" } else { text },
                args,
                is_name_part,
            )
        },
        "maketrans" => |_, _, args| translation_table(args),
        "translate" => |_, text, args| translate(text, args.one("table")?.expect_dict()?),
        _ => return None,
    })
}

pub fn markup_method(name: &str) -> Option<TextMethod> {
    Some(match name {
        "striptags" => |_, text, args| args.none().map(|()| library::strip_tags(text).into()),
        "unescape" => |_, text, args| args.none().map(|()| library::unescape(text).into()),
        "escape" => |_, _, args| Ok(args.one("s")?.escaped()?.into()),
        _ => return None,
    })
}

/// Markup escapes the text that a method would add to it, and its results are markup again.
pub fn call_on_markup(
    rt: &Runtime,
    method: TextMethod,
    name: &str,
    text: &str,
    mut args: Args,
) -> Result<Object> {
    match (name, args.positional.as_mut_slice()) {
        ("striptags" | "unescape", _) => return method(rt, text, args),
        ("replace" | "center" | "ljust" | "rjust", [_, added, ..]) => {
            *added = added.escaped()?.into()
        }
        ("join", [items]) => {
            *items = items.to_vec()?.iter().map(Object::escaped).collect::<Result<_>>()?
        }
        _ => {}
    }
    map_texts(method(rt, text, args)?, &|part| Object::Markup(part.into()))
}

/// Converts a method's result, if it is text or a sequence of texts.
pub fn map_texts(result: Object, convert: &dyn Fn(&str) -> Object) -> Result<Object> {
    let each = |parts: Vec<Object>| {
        parts.into_iter().map(|it| map_texts(it, convert)).collect::<Result<Vec<_>>>()
    };
    Ok(match result {
        Object::Str(text) => convert(&text),
        Object::List(parts) => each(parts.to_vec())?.into(),
        Object::Tuple(parts) => Object::tuple(each(parts.to_vec())?),
        other => other,
    })
}

pub fn strip(mut text: &str, args: Args, start: bool, end: bool) -> Result<&str> {
    let [chars] = args.optional(["chars"])?.map(given);
    let chars = chars.as_ref().map(Object::expect_str).transpose()?;
    let unwanted = |c| chars.map_or_else(|| is_space(c), |chars| chars.contains(c));
    if start {
        text = text.trim_start_matches(unwanted);
    }
    Ok(if end { text.trim_end_matches(unwanted) } else { text })
}

pub fn replace(text: &str, old: &str, new: &str, count: Option<Object>) -> Result<String> {
    let count = limit(count)?;
    if new.len() > old.len() {
        let growth = text.matches(old).take(count).count().saturating_mul(new.len() - old.len());
        limits::check_text(text.len().saturating_add(growth))?;
    }
    // Searching for text has a set-up that costs more than a short search.
    Ok(match old.parse::<char>() {
        Ok(old) => text.replacen(old, new, count),
        Err(_) => text.replacen(old, new, count),
    })
}

pub fn join(
    items: &[Object],
    separator: &str,
    text_of: fn(&Object) -> Result<brine_value::Str>,
) -> Result<String> {
    let mut out = String::new();
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index > 0 { separator } else { "" });
        out.push_str(&text_of(item)?);
        limits::check_text(out.len())?;
    }
    Ok(out)
}

pub fn center(text: &str, width: usize, fill: &str) -> Result<String> {
    pad(text, width, fill, |room| room / 2 + (room & width & 1))
}

/// `on_left` says how much of the room goes before the text.
fn pad(text: &str, width: usize, fill: &str, on_left: impl Fn(usize) -> usize) -> Result<String> {
    let room = width.saturating_sub(text.chars().count());
    let left = on_left(room);
    Ok([&limits::repeat(fill, left)?, text, &limits::repeat(fill, room - left)?].concat())
}

fn justify(
    text: &str,
    args: Args,
    lay_out: fn(&str, usize, &str) -> Result<String>,
) -> Result<Object> {
    let ([width], [fill]) = args.bind(["width"], ["fillchar"])?;
    let fill = text_or(&fill, " ")?;
    if fill.chars().count() != 1 {
        bail!("the fill must be one character");
    }
    Ok(lay_out(text, width.expect_count()?, fill)?.into())
}

/// The first argument, and the part of `text` between the optional bounds with its position.
fn window(text: &str, args: Args) -> Result<(Object, Option<(usize, &str)>)> {
    let ([wanted], [start, end]) = args.bind(["sub"], ["start", "end"])?;
    if start.is_none() && end.is_none() {
        return Ok((wanted, Some((0, text))));
    }
    let length = i64::try_from(text.chars().count())?;
    let resolve =
        |index: i64| usize::try_from(if index < 0 { index + length } else { index }).unwrap_or(0);
    let start = resolve(int_or(given(start), 0)?);
    let end = resolve(int_or(given(end), length)?.min(length));
    let offset = |index| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
    Ok((wanted, (start <= end).then(|| (start, &text[offset(start)..offset(end)]))))
}

fn first(text: &str, part: &str) -> Option<usize> {
    text.find(part)
}

fn last(text: &str, part: &str) -> Option<usize> {
    text.rfind(part)
}

fn search(text: &str, args: Args, find: fn(&str, &str) -> Option<usize>) -> Result<Option<Object>> {
    let (part, window) = window(text, args)?;
    let part = part.expect_str()?;
    Ok(window.and_then(|(start, window)| {
        Some((start + window[..find(window, part)?].chars().count()).into())
    }))
}

fn has_affix(text: &str, args: Args, has: fn(&str, &str) -> bool) -> Result<Object> {
    let (affixes, window) = window(text, args)?;
    let affixes = if let Object::Tuple(all) = &affixes { all.to_vec() } else { vec![affixes] };
    for affix in &affixes {
        let affix = affix.expect_str()?;
        if window.is_some_and(|(_, window)| has(window, affix)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn consists_of(text: &str, args: Args, is_wanted: fn(char) -> bool) -> Result<Object> {
    args.none().map(|()| (!text.is_empty() && text.chars().all(is_wanted)).into())
}

fn expand_tabs(text: &str, args: Args) -> Result<Object> {
    let [size] = args.optional(["tabsize"])?;
    let size = size.map_or(Ok(8), |size| size.expect_count())?;
    let (mut out, mut column) = (String::new(), 0usize);
    for c in text.chars() {
        if c == '\t' {
            out.push_str(&limits::repeat(
                " ",
                column.checked_rem(size).map_or(0, |used| size - used),
            )?);
            limits::check_text(out.len())?;
        } else {
            out.push(c);
        }
        column = if matches!(c, '\t' | '\n' | '\r') { 0 } else { column + 1 };
    }
    Ok(out.into())
}

fn code(c: char) -> Object {
    Object::Int(u32::from(c).into())
}

fn translation_table(args: Args) -> Result<Object> {
    let ([from], [to, deleted]) = args.bind(["x"], ["y", "z"])?;
    let Some(to) = to else {
        let by_code = |(key, value): (Object, Object)| match key.as_str().map(str::parse) {
            Some(Ok(c)) => Ok((code(c), value)),
            Some(Err(_)) => Err(error!("each key must be one character")),
            None => Ok((key, value)),
        };
        let pairs =
            from.expect_dict()?.pairs().into_iter().map(by_code).collect::<Result<Vec<_>>>()?;
        return Dict::from_pairs(pairs).map(Object::Dict);
    };
    if from.length()? != to.length()? {
        bail!("the first two arguments must be equally long");
    }
    let replaced = from.expect_str()?.chars().map(code).zip(to.expect_str()?.chars().map(code));
    let deleted = text_or(&deleted, "")?.chars().map(|c| (code(c), Object::None));
    Dict::from_pairs(replaced.chain(deleted)).map(Object::Dict)
}

fn translate(text: &str, table: &Dict) -> Result<Object> {
    let mut out = String::new();
    for c in text.chars() {
        match table.get(&code(c))? {
            None => out.push(c),
            Some(Object::None) => {}
            Some(Object::Int(code)) => out.push(char::try_from(u32::try_from(code)?)?),
            Some(other) => out.push_str(other.expect_str()?),
        }
        limits::check_text(out.len())?;
    }
    Ok(out.into())
}
