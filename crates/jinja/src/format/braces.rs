//! `'{0}'.format(value)`.

use brine_diagnostic::{Result, bail, error};

use super::spec::Spec;
use super::to_ascii;
use crate::object::escape_html;
use crate::{Dict, Object, Runtime, limits};

/// Formats within formats, as in `{:{width}}`.
const NESTING: usize = 2;

pub fn braces(
    rt: &Runtime,
    pattern: &Object,
    positional: &[Object],
    named: &Dict,
) -> Result<Object> {
    let escapes = matches!(pattern, Object::Markup(_));
    let mut formatter =
        Formatter { rt, positional, named, escapes, numbering: Numbering::Counted(0) };
    Ok(pattern.same_kind(formatter.expand(pattern.expect_str()?, 0)?))
}

struct Formatter<'a> {
    rt: &'a Runtime<'a>,
    positional: &'a [Object],
    named: &'a Dict,
    escapes: bool,
    numbering: Numbering,
}

#[derive(Clone, Copy)]
enum Numbering {
    Counted(usize),
    Written,
}

impl Formatter<'_> {
    fn expand(&mut self, mut rest: &str, depth: usize) -> Result<String> {
        let mut out = String::new();
        while let Some(start) = rest.find(['{', '}']) {
            out.push_str(&rest[..start]);
            let (brace, after) = rest[start..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                out.push_str(brace);
                rest = after;
                continue;
            }
            let Some(end) = closing_brace(after).filter(|_| brace == "{" && depth <= NESTING)
            else {
                bail!("the format has an unmatched `{brace}`; write it twice for the brace itself");
            };
            out.push_str(&self.field(&after[..end], depth)?);
            limits::check_text(out.len())?;
            rest = &after[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str, depth: usize) -> Result<String> {
        let mut in_brackets = false;
        let name_end = field.find(|c| {
            in_brackets = c == '[' || (in_brackets && c != ']');
            !in_brackets && matches!(c, '!' | ':')
        });
        let (name, rest) = field.split_at(name_end.unwrap_or(field.len()));
        let (conversion, spec) = rest.split_once(':').unwrap_or((rest, ""));
        let value = self.look_up(name)?;
        let value = match conversion {
            "" => value,
            "!s" => value.to_text()?.into(),
            "!r" => value.repr()?.into(),
            "!a" => to_ascii(&value.repr()?).into(),
            _ => bail!("the format's conversion must be `!s`, `!r` or `!a`"),
        };
        let text = Spec::format(&value, &self.expand(spec, depth + 1)?)?;
        Ok(if self.escapes && !matches!(value, Object::Markup(_)) {
            escape_html(&text)
        } else {
            text
        })
    }

    fn look_up(&mut self, name: &str) -> Result<Object> {
        let (first, mut path) = split_step(name);
        let found = match (first.parse::<usize>(), self.numbering) {
            (_, Numbering::Counted(next)) if name.is_empty() => {
                self.numbering = Numbering::Counted(next + 1);
                self.positional.get(next).cloned()
            }
            (Ok(index), _) if !path.is_empty() => self.positional.get(index).cloned(),
            (Ok(index), Numbering::Counted(0) | Numbering::Written) => {
                self.numbering = Numbering::Written;
                self.positional.get(index).cloned()
            }
            (Err(_), _) if !name.is_empty() => self.named.get_str(first),
            _ => bail!("the format mixes `{{}}` with numbered fields"),
        };
        let mut value = found.ok_or_else(|| error!("the format has no value for `{{{first}}}`"))?;
        while !path.is_empty() {
            (value, path) = if let Some(rest) = path.strip_prefix('.') {
                let (attribute, rest) = split_step(rest);
                (self.rt.attribute(&value, attribute)?, rest)
            } else if let Some((key, rest)) =
                path.strip_prefix('[').and_then(|it| it.split_once(']'))
            {
                let key = key.parse::<usize>().map_or_else(|_| key.into(), Object::from);
                (self.rt.item(&value, &key)?, rest)
            } else {
                bail!("the format's field `{name}` is not valid");
            };
        }
        Ok(value)
    }
}

fn split_step(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1usize;
    text.find(|c| {
        open = open + usize::from(c == '{') - usize::from(c == '}');
        open == 0
    })
}
