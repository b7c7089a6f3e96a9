//! Filters that take a regular expression.

use brine_diagnostic::Result;
use brine_formats::glob;
use brine_formats::regex::{self, Flags, Match, Regex};
use brine_jinja::{Args, Object};
use brine_value::Value;

use crate::jinja::live::flag;

const FLAGS: [&str; 2] = ["ignorecase", "multiline"];

pub fn escape(value: &Object) -> Result<Object> {
    Ok(match value {
        Object::Bytes(bytes) => Object::Bytes(regex::escape_bytes(bytes).into()),
        _ => regex::escape(value.expect_str()?).into(),
    })
}

pub fn search(value: Object, args: Args) -> Result<Object> {
    let ([pattern], flags) = args.bind(["rgx"], FLAGS)?;
    Ok(groups(compile(&pattern, flags)?.search(value.expect_str()?)?))
}

pub fn match_start(value: Object, args: Args) -> Result<Object> {
    let ([pattern], flags) = args.bind(["rgx"], FLAGS)?;
    Ok(groups(compile(&pattern, flags)?.match_start(value.expect_str()?)?))
}

pub fn replace(value: Object, args: Args) -> Result<Object> {
    let ([pattern, replacement], flags) = args.bind(["rgx", "val"], FLAGS)?;
    Ok(compile(&pattern, flags)?.sub(replacement.expect_str()?, value.expect_str()?)?.into())
}

fn compile(pattern: &Object, [ignorecase, multiline]: [Option<Object>; 2]) -> Result<Regex> {
    let flags = Flags::NONE.with(Flags::IGNORECASE, flag(ignorecase, false)?);
    Regex::new(pattern.expect_str()?, flags.with(Flags::MULTILINE, flag(multiline, false)?))
}

/// A tuple of the groups, or of the whole match if the pattern has none.
fn groups(found: Option<Match<'_>>) -> Object {
    found.map_or(Object::None, |found| {
        let mut groups: Vec<_> = found.groups().collect();
        if groups.is_empty() {
            groups.push(found.group(0));
        }
        Object::tuple(Vec::from_iter(groups.into_iter().map(|group| Value::from(group).into())))
    })
}

pub fn check_whitelist_blacklist(value: Object, args: Args) -> Result<Object> {
    let [allowed, forbidden] = args.optional(["whitelist", "blacklist"])?;
    let value = value.to_text()?;
    Ok((listed(&value, allowed)?.unwrap_or(true) && !listed(&value, forbidden)?.unwrap_or(false))
        .into())
}

/// Whether any pattern matches as a glob or as a regular expression; `None` if there are none.
fn listed(text: &str, patterns: Option<Object>) -> Result<Option<bool>> {
    let patterns = patterns.unwrap_or_default();
    if !patterns.is_truthy()? {
        return Ok(None);
    }
    for pattern in if patterns.as_str().is_some() { vec![patterns] } else { patterns.to_vec()? } {
        let pattern = pattern.to_text()?;
        let as_regex = || {
            Regex::new(&format!(r"\A{pattern}\Z"), Flags::NONE)
                .map_or(Ok(None), |regex| regex.match_start(text))
        };
        if glob::matches(&pattern, text) || as_regex()?.is_some() {
            return Ok(Some(true));
        }
    }
    Ok(Some(false))
}
