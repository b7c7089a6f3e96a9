//! The methods that cut text into parts.

use brine_diagnostic::{Result, bail};

use super::{flag, given, limit};
use crate::syntax::is_space;
use crate::{Args, Object, limits};

pub fn split(text: &str, args: Args) -> Result<Object> {
    let [separator, cuts] = args.optional(["sep", "maxsplit"])?;
    let mut cuts = limit(cuts)?;
    if let Some(separator) = given(separator) {
        return collect(text.splitn(cuts.saturating_add(1), non_empty(&separator)?))
            .map(Object::from);
    }
    let mut rest = text;
    let words = std::iter::from_fn(|| {
        let text = rest.trim_start_matches(is_space);
        let word;
        (word, rest) = text.split_once(is_space).filter(|_| cuts > 0).unwrap_or((text, ""));
        cuts = cuts.saturating_sub(1);
        Some(word).filter(|word| !word.is_empty())
    });
    collect(words).map(Object::from)
}

pub fn rsplit(text: &str, args: Args) -> Result<Object> {
    let [separator, cuts] = args.optional(["sep", "maxsplit"])?;
    let mut cuts = limit(cuts)?;
    let mut rest = text;
    let words = std::iter::from_fn(|| {
        let text = rest.trim_end_matches(is_space);
        let word;
        (rest, word) = text.rsplit_once(is_space).filter(|_| cuts > 0).unwrap_or(("", text));
        cuts = cuts.saturating_sub(1);
        Some(word).filter(|word| !word.is_empty())
    });
    let parts = match given(separator) {
        Some(separator) => collect(text.rsplitn(cuts.saturating_add(1), non_empty(&separator)?))?,
        None => collect(words)?,
    };
    Ok(parts.into_iter().rev().collect())
}

pub fn splitlines(text: &str, args: Args) -> Result<Object> {
    let [keep_ends] = args.optional(["keepends"])?;
    let keep_ends = flag(keep_ends)?;
    collect(lines(text).map(|(line, whole)| if keep_ends { whole } else { line })).map(Object::from)
}

/// Each line without and with its ending.
pub fn lines(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends_line =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (line, ending) = rest.split_at(rest.find(ends_line).unwrap_or(rest.len()));
        let after =
            ending.strip_prefix("\r\n").or(ending.strip_prefix(ends_line)).unwrap_or(ending);
        let whole = &rest[..rest.len() - after.len()];
        rest = after;
        (!whole.is_empty()).then_some((line, whole))
    })
}

pub fn partition(text: &str, args: Args) -> Result<Object> {
    let separator = args.one("sep")?;
    let separator = non_empty(&separator)?;
    let parts = text.split_once(separator).map(|(before, after)| [before, separator, after]);
    Ok(Object::tuple(parts.unwrap_or([text, "", ""]).map(Object::from)))
}

pub fn rpartition(text: &str, args: Args) -> Result<Object> {
    let separator = args.one("sep")?;
    let separator = non_empty(&separator)?;
    let parts = text.rsplit_once(separator).map(|(before, after)| [before, separator, after]);
    Ok(Object::tuple(parts.unwrap_or(["", "", text]).map(Object::from)))
}

fn non_empty(separator: &Object) -> Result<&str> {
    match separator.expect_str()? {
        "" => bail!("the separator is empty"),
        separator => Ok(separator),
    }
}

fn collect<'a>(parts: impl Iterator<Item = &'a str>) -> Result<Vec<Object>> {
    parts
        .enumerate()
        .map(|(count, part)| limits::check_items(count).map(|()| part.into()))
        .collect()
}
