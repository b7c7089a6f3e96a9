//! Filters that convert and reshape single values.

use brine_diagnostic::{Explain, Result};
use brine_formats::size::{Kilobyte, unit_factor};
use brine_formats::{date, shell, text};
use brine_host::fs::normpath;
use brine_jinja::{Args, Object, Runtime, with_ascii_digits};
use brine_value::{BigInt, Value};

use super::{expect_bytes, text_or};
use crate::jinja::live::flag;

pub fn quote(value: &Object) -> Result<Object> {
    Ok(shell::quote(if value.is_truthy()? { value.expect_str()? } else { "" }).into())
}

pub fn to_bool(value: &Object) -> Result<Object> {
    Ok(match value {
        Object::Str(text) | Object::Markup(text) => {
            ["yes", "1", "true"].iter().any(|word| text.eq_ignore_ascii_case(word))
        }
        Object::Bool(_) | Object::Int(_) | Object::BigInt(_) => value.expect_int()? > 0,
        Object::List(_) | Object::Dict(_) | Object::Set(_) | Object::View(..) => {
            value.is_truthy()?
        }
        _ => false,
    }
    .into())
}

/// Text that is not a number stays as it is.
pub fn to_num(value: &Object) -> Result<Object> {
    let Some(text) = value.as_str() else {
        return value
            .as_bigint()
            .map_or_else(|| whole(value.expect_f64()?), |number| Ok(number.into()));
    };
    let digits = without_separators(&with_ascii_digits(text.trim())).unwrap_or_default();
    let integer = digits.parse::<BigInt>().ok().map(Object::from);
    Ok(integer.or_else(|| digits.parse().ok().map(Object::Float)).unwrap_or_else(|| value.clone()))
}

/// Python allows one `_` between digits.
fn without_separators(text: &str) -> Option<String> {
    let mut neighbours = text.split('_').zip(text.split('_').skip(1));
    let is_digit = |c: char| c.is_ascii_hexdigit();
    neighbours
        .all(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit))
        .then(|| text.replace('_', ""))
}

fn whole(number: f64) -> Result<Object> {
    let digits = format!("{:.0}", number.trunc());
    digits.parse::<BigInt>().ok().map(Object::from).explain(|| "the number is not finite")
}

pub fn to_bytes(value: Object, args: Args) -> Result<Object> {
    let [encoding, errors] = args.optional(["encoding", "errors"])?;
    if let Object::Bytes(_) = value {
        return Ok(value);
    }
    let errors = Value::from(text_or(&errors, "strict")?).parse()?;
    Ok(Object::Bytes(
        text::encode_as(value.expect_str()?, text_or(&encoding, "utf-8")?, errors)?.into(),
    ))
}

/// Of a list or dict: whether an item is nothing but white space.
pub fn contains_whitespace(value: &Object) -> Result<Object> {
    for item in value.iterate()? {
        let item = item?;
        let text = item.expect_str()?;
        if !text.is_empty() && text.trim().is_empty() {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

pub fn is_hex(value: &Object) -> Result<Object> {
    let text = with_ascii_digits(value.as_str().unwrap_or_default().trim()).to_ascii_lowercase();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let digits =
        without_separators(unsigned.strip_prefix("0x").unwrap_or(unsigned)).unwrap_or_default();
    Ok((!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).into())
}

/// What cannot be read is 0.
pub fn human_to_bytes(value: Object, args: Args) -> Result<Object> {
    let [default_unit, handle_metric] = args.optional(["default_unit", "handle_metric"])?;
    let text = value.to_text()?;
    let unit = text.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text.trim().strip_suffix(unit).unwrap_or_default();
    let unit = if unit.is_empty() { text_or(&default_unit, "B")? } else { unit.trim_start() };
    let kilobyte = if flag(handle_metric, false)? { Kilobyte::Decimal } else { Kilobyte::Binary };
    let Some(factor) = unit_factor(unit, kilobyte) else { return Ok(Object::Int(0)) };
    match (number.parse::<BigInt>(), number.parse::<f64>()) {
        (Ok(number), _) => Ok((number * factor).into()),
        (_, Ok(number)) => whole(number * factor as f64),
        _ => Ok(Object::Int(0)),
    }
}

pub fn to_snake_case(value: &Object) -> Result<Object> {
    let mut letters = value.expect_str()?.chars().peekable();
    let (mut out, mut previous) = (String::new(), None::<char>);
    while let Some(letter) = letters.next() {
        let before_lower = letters.peek().is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase()
            && previous.is_some_and(|previous| previous.is_lowercase() || before_lower)
        {
            out.push('_');
        }
        out.extend(letter.to_lowercase());
        previous = Some(letter);
    }
    Ok(out.into())
}

pub fn to_camelcase(value: Object, args: Args) -> Result<Object> {
    let [uppercamel] = args.optional(["uppercamel"])?;
    let mut words = value.expect_str()?.split('_');
    let mut out = String::from_iter(words.by_ref().take((!flag(uppercamel, false)?).into()));
    for mut letters in words.map(str::chars) {
        out.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        out.push_str(&letters.as_str().to_lowercase());
    }
    Ok(out.into())
}

pub fn strftime(value: Object, args: Args) -> Result<Object> {
    let [format] = args.optional(["format"])?;
    Ok(date::strftime(date::parse(&value.freeze()?)?, text_or(&format, "%Y-%m-%d")?)?.into())
}

/// Unlike in Python's `os.path.join`, a later absolute part does not replace what came before.
pub fn path_join(value: Object, mut args: Args) -> Result<Object> {
    args.take("use_posixpath");
    let normal = |part: &Object| {
        Ok::<_, brine_diagnostic::Diagnostic>(normpath(&*String::from_utf8_lossy(expect_bytes(
            part,
        )?)))
    };
    let mut path = normal(&value)?;
    for part in args.only_positional()? {
        path.push(normal(&part)?.to_string_lossy().trim_start_matches('/'));
    }
    Ok(Value::from(normpath(path)).into())
}

/// A method that the value lacks gives `None`.
pub fn method_call(rt: &Runtime, value: Object, mut args: Args) -> Result<Object> {
    let name = args.shift().explain(|| "the name of the method is missing")?;
    let method = rt.builtin_filter("attr", value, [name].into())?;
    if method.is_undefined() { Ok(Object::None) } else { rt.call(&method, args) }
}
