//! Filters on text.

use brine_diagnostic::{Result, bail};
use brine_value::{Str, StrExt};

use crate::methods::{self, flag, given};
use crate::syntax::is_space;
use crate::{Args, Dict, Object, Runtime, limits};

pub fn recase<T: Into<Str>>(value: &Object, args: Args, change: fn(&str) -> T) -> Result<Object> {
    args.none()?;
    Ok(value.same_kind(match value.as_str() {
        Some(text) => change(text),
        None => change(&value.to_text()?),
    }))
}

pub fn lowercase(text: &str) -> Str {
    if text.is_ascii() { text.to_ascii_lowercase_smolstr() } else { text.to_lowercase().into() }
}

pub fn uppercase(text: &str) -> Str {
    if text.is_ascii() { text.to_ascii_uppercase_smolstr() } else { text.to_uppercase().into() }
}

/// Unlike `str.title`, starts a word only after white space, a hyphen or an opening bracket.
pub fn title(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    let mut out = String::new();
    for word in value.to_text()?.split_inclusive(|c| is_space(c) || "-({[<".contains(c)) {
        let mut chars = word.chars();
        out.extend(chars.next().into_iter().flat_map(char::to_uppercase));
        out.push_str(&chars.as_str().to_lowercase());
    }
    Ok(out.into())
}

pub fn center(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [width] = args.optional(["width"])?;
    let width = width.map_or(Ok(80), |width| width.expect_count())?;
    Ok(value.same_kind(methods::center(&value.to_text()?, width, " ")?))
}

pub fn format(_: &Runtime, value: Object, Args { positional, named }: Args) -> Result<Object> {
    let values = match (positional.is_empty(), named.is_empty()) {
        (_, true) => Object::tuple(positional),
        (true, _) => {
            Dict::from_pairs(named.into_iter().map(|(name, value)| (name.into(), value)))?.into()
        }
        _ => bail!("positional and named arguments cannot be mixed"),
    };
    crate::format::percent(&value.same_kind(value.to_text()?), &values)
}

pub fn replace(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let ([old, new], [count]) = args.bind(["old", "new"], ["count"])?;
    let escapes =
        rt.autoescapes() && [&value, &old, &new].iter().any(|it| matches!(it, Object::Markup(_)));
    let text_of = if escapes { Object::escaped } else { Object::to_text };
    let text = methods::replace(&text_of(&value)?, &old.to_text()?, &text_of(&new)?, given(count))?;
    Ok(if escapes { Object::Markup(text.into()) } else { text.into() })
}

pub fn indent(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [width, first, blank] = args.optional(["width", "first", "blank"])?;
    let (first, blank) = (flag(first)?, flag(blank)?);
    let margin = match width.unwrap_or(Object::Int(4)) {
        Object::Str(margin) | Object::Markup(margin) => margin.into(),
        width => limits::repeat(" ", width.expect_count()?)?,
    };
    let mut out = String::new();
    for (index, (line, _)) in methods::lines(&[value.expect_str()?, "\n"].concat()).enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.extend([
            if index == 0 { "" } else { "\n" },
            if is_indented { &margin } else { "" },
            line,
        ]);
        limits::check_text(out.len())?;
    }
    Ok(value.same_kind(out))
}

pub fn truncate(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [length, cut_words, end, leeway] =
        args.optional(["length", "killwords", "end", "leeway"])?;
    let length = length.map_or(Ok(255), |length| length.expect_count())?;
    let leeway = given(leeway).map_or(Ok(5), |leeway| leeway.expect_count())?;
    let end = end.unwrap_or_else(|| "...".into());
    let Some(room) = length.checked_sub(end.length()?) else {
        bail!("`length` is shorter than `end`")
    };
    if value.length()? <= length.saturating_add(leeway) {
        return Ok(value);
    }
    let kept = String::from_iter(value.expect_str()?.chars().take(room));
    let whole_words = kept.rsplit_once(' ').map_or(&*kept, |(words, _)| words);
    value.same_kind(if flag(cut_words)? { &kept } else { whole_words }).plus(&end)
}

pub fn wordcount(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    Ok(value.to_text()?.split(|c| !is_word_part(c)).filter(|word| !word.is_empty()).count().into())
}

/// A regular expression's `\w`.
pub fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn pprint(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    Ok(match value {
        Object::Str(_)
        | Object::Bytes(_)
        | Object::List(_)
        | Object::Tuple(_)
        | Object::Dict(_)
            if let Ok(data) = value.freeze() =>
        {
            brine_value::pretty::pprint(&data, 1).into()
        }
        _ => value.repr()?.into(),
    })
}
