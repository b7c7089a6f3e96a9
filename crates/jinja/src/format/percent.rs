//! `'%s' % value`.

use brine_diagnostic::{Result, bail, error};

use super::spec::Spec;
use super::{take_number, take_one_of, to_ascii};
use crate::object::{escape_html, float_to_integer};
use crate::{Object, limits};

pub fn percent(pattern: &Object, values: &Object) -> Result<Object> {
    Ok(match pattern {
        Object::Bytes(bytes) => as_bytes(&fill(pattern, &as_characters(bytes), values)?),
        _ => pattern.same_kind(fill(pattern, pattern.expect_str()?, values)?),
    })
}

/// Bytes are formatted as text that has one character for each.
fn as_characters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn as_bytes(characters: &str) -> Object {
    Object::Bytes(characters.chars().map(|c| c as u8).collect())
}

/// `rest` is the text of `pattern`.
fn fill(pattern: &Object, mut rest: &str, values: &Object) -> Result<String> {
    let (escapes, is_bytes) =
        (matches!(pattern, Object::Markup(_)), matches!(pattern, Object::Bytes(_)));
    let mut unused =
        if let Object::Tuple(all) = values { all.to_vec() } else { vec![values.clone()] }
            .into_iter();
    let mut out = String::new();
    while let Some((text, after)) = rest.split_once('%') {
        out.push_str(text);
        rest = after;
        if take_one_of(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        if take_one_of(&mut rest, "(").is_some() {
            let (key, after) =
                rest.split_once(')').ok_or_else(|| error!("`%(` is never closed"))?;
            let value =
                values.expect_dict()?.get(&if is_bytes { as_bytes(key) } else { key.into() })?;
            unused =
                vec![value.ok_or_else(|| error!("there is no value for `%({key})`"))?].into_iter();
            rest = after;
        }
        let mut next =
            || unused.next().ok_or_else(|| error!("the format needs more values than it got"));
        let spec = parse_spec(&mut rest, &mut next)?;
        out.push_str(&match is_bytes {
            true => convert_to_bytes(spec, &next()?)?,
            false => convert(spec, &next()?, escapes)?,
        });
        limits::check_text(out.len())?;
    }
    // Python lets anything with items go unused, since it might be a mapping.
    let has_items = match values {
        Object::Dict(_) | Object::List(_) | Object::Undefined(_) | Object::Range(_) => true,
        Object::Bytes(_) => !is_bytes,
        _ => false,
    };
    if unused.next().is_some() && !has_items {
        bail!("the format got more values than it needs");
    }
    Ok(out + rest)
}

fn parse_spec(rest: &mut &str, next: &mut impl FnMut() -> Result<Object>) -> Result<Spec> {
    let mut spec = Spec::default();
    while let Some(flag) = take_one_of(rest, "-+ #0") {
        match flag {
            '-' => spec.align = Some('<'),
            '#' => spec.alternate = true,
            '0' => spec.zero = true,
            _ => spec.sign = spec.sign.max(Some(flag)),
        }
    }
    spec.width = if take_one_of(rest, "*").is_some() {
        let width = next()?.expect_int()?;
        spec.align = spec.align.or((width < 0).then_some('<'));
        usize::try_from(width.unsigned_abs())?
    } else {
        take_number(rest).unwrap_or(0)
    };
    if take_one_of(rest, ".").is_some() {
        spec.precision = Some(match take_one_of(rest, "*") {
            Some(_) => next()?.expect_count()?,
            None => take_number(rest).unwrap_or(0),
        });
    }
    take_one_of(rest, "hlL");
    spec.zero &= spec.align.is_none();
    spec.kind = take_one_of(rest, "sbradiuoxXeEfFgGc");
    Ok(spec)
}

fn convert_to_bytes(spec: Spec, value: &Object) -> Result<String> {
    let (kind, value) = match (spec.kind, value) {
        (Some('s' | 'b'), Object::Bytes(bytes)) => (Some('s'), as_characters(bytes).into()),
        (Some('s' | 'b'), _) => return Err(value.unexpected("bytes")),
        (Some('c'), Object::Bytes(bytes)) => (spec.kind, as_characters(bytes).into()),
        (Some('c'), _) if !matches!(value.as_i64(), Some(0..=255)) => {
            return Err(value.unexpected("one byte, or a number from 0 to 255"));
        }
        (Some('r'), _) => (Some('a'), value.clone()),
        (kind, _) => (kind, value.clone()),
    };
    convert(Spec { kind, ..spec }, &value, false)
}

fn convert(spec: Spec, value: &Object, escapes: bool) -> Result<String> {
    let as_text = Spec { zero: false, align: spec.align.or(Some('>')), ..spec };
    let escape = |text: String| if escapes { escape_html(&text) } else { text };
    let integer = |value: &Object| value.as_bigint().ok_or_else(|| value.unexpected("an integer"));
    match (spec.kind, value) {
        (None | Some('b'), _) => bail!(
            "a `%` in the format lacks a conversion such as `s`; write `%%` for the sign itself"
        ),
        (Some('s'), _) => {
            as_text.text(&if escapes { value.escaped()? } else { value.to_text()? })
        }
        (Some('r'), _) => as_text.text(&escape(value.repr()?)),
        (Some('a'), _) => as_text.text(&escape(to_ascii(&value.repr()?))),
        (Some('c'), Object::Str(text)) if text.chars().count() == 1 => as_text.text(text),
        (Some('c'), _) => as_text.integer(&integer(value)?),
        (Some('d' | 'i' | 'u'), Object::Float(number)) => {
            spec.integer(&integer(&float_to_integer(*number)?)?)
        }
        (Some('d' | 'i' | 'u' | 'o' | 'x' | 'X'), _) => spec.integer(&integer(value)?),
        _ => spec.float(value.expect_f64()?),
    }
}
