//! Arguments such as `__slot__:salt:file.read(/etc/token)`, which are computed just before their state runs.

use brine_diagnostic::Result;
use brine_function::{Arguments, Context};
use brine_value::Value;

const MARK: &str = "__slot__:";

/// Fills slots where Salt looks for them: the argument itself, its items or values, and the values of its items.
pub(super) fn fill(cx: &Context, argument: &mut Value) -> Result<()> {
    if !has_slot(argument) {
        return Ok(());
    }
    match argument {
        Value::List(list) => list
            .items_mut()
            .iter_mut()
            .filter(|item| item.as_list().is_none())
            .try_for_each(|item| fill(cx, item)),
        Value::Map(map) => map
            .iter_mut()
            .map(|(_, value)| value)
            .filter(|value| is_slot(value))
            .try_for_each(|value| fill(cx, value)),
        _ => {
            let text = argument.to_text();
            match Slot::parse(&text)
                .filter(|slot| cx.registry().find_function(&slot.function).is_some())
            {
                Some(slot) => *argument = slot.evaluate(cx)?,
                None => tracing::warn!(
                    "a slot stays text: it is not `{MARK}salt:module.function(...)` with a known function"
                ),
            }
            Ok(())
        }
    }
}

fn is_slot(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(MARK))
}

fn has_slot(argument: &Value) -> bool {
    let shallow = |value: &Value| {
        is_slot(value) || value.as_map().is_some_and(|map| map.values().any(is_slot))
    };
    argument.as_list().map_or_else(|| shallow(argument), |list| list.iter().any(shallow))
}

#[derive(Debug, PartialEq)]
struct Slot {
    function: String,
    arguments: Arguments,
    /// From `.key.key` after the call.
    path: Option<String>,
    /// From `~ text` at the end.
    suffix: Option<String>,
}

impl Slot {
    fn parse(text: &str) -> Option<Self> {
        let (function, rest) = text.strip_prefix(MARK)?.strip_prefix("salt:")?.split_once('(')?;
        let (arguments, rest) = parse_arguments(rest)?;
        let (path, suffix) =
            rest.split_once('~').map_or((rest, None), |(path, suffix)| (path, Some(suffix.trim())));
        let unquoted = |text: &str| {
            let inner = ['"', '\'']
                .into_iter()
                .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
            inner.unwrap_or(text).to_owned()
        };
        Some(Self {
            function: function.trim().into(),
            arguments,
            path: path.split_once('.').map(|(_, path)| path.trim().into()),
            suffix: suffix.map(unquoted),
        })
    }

    fn evaluate(self, cx: &Context) -> Result<Value> {
        let mut value = cx.call(&self.function, &self.arguments)?;
        if let Some(path) = &self.path {
            value = value.traverse(path, ".").into();
        }
        match (value.as_str(), self.suffix) {
            (Some(text), Some(suffix)) => return Ok(format!("{text}{suffix}").into()),
            (None, Some(_)) => {
                tracing::warn!("a slot's `~` is ignored: `{}` gave {}", self.function, value.kind())
            }
            (_, None) => {}
        }
        Ok(value)
    }
}

/// Reads up to the closing bracket. Every argument is text, and spaces count only inside quotes.
fn parse_arguments(text: &str) -> Option<(Arguments, &str)> {
    let mut arguments = Arguments::new();
    let (mut key, mut word, mut quoted) = (None::<String>, String::new(), false);
    let (mut quote, mut depth) = (None, 0usize);
    let mut chars = text.chars();
    loop {
        match (chars.next()?, quote) {
            ('\\', _) => {
                let escaped = chars.next()?;
                if quote.is_some_and(|quote| escaped != quote && escaped != '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            (c, Some(open)) if c == open => quote = None,
            (c, Some(_)) => word.push(c),
            (c @ ('"' | '\''), None) => (quote, quoted) = (Some(c), true),
            (c, None) if c.is_whitespace() => {}
            ('=', None) if depth == 0 && key.is_none() => key = Some(std::mem::take(&mut word)),
            (c @ (',' | ')'), None) if depth == 0 => {
                let (word, quoted) = (std::mem::take(&mut word), std::mem::take(&mut quoted));
                arguments = match key.take() {
                    Some(key) => arguments.named(&key, word),
                    None if word.is_empty() && !quoted => arguments,
                    None => arguments.arg(word),
                };
                if c == ')' {
                    return Some((arguments, chars.as_str()));
                }
            }
            (c, None) => {
                depth = (depth + usize::from("([{".contains(c)))
                    .checked_sub(usize::from(")]}".contains(c)))?;
                word.push(c);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn reads_arguments_path_and_suffix() {
        let slot = Slot::parse(r#"__slot__:salt:a.b('x, y', [1, 2], k="~)").p.q ~ "/z""#).unwrap();
        let arguments = Arguments::new().arg("x, y").arg("[1,2]").named("k", "~)");
        assert_eq!(
            slot,
            Slot {
                function: "a.b".into(),
                arguments,
                path: Some("p.q".into()),
                suffix: Some("/z".into())
            }
        );
        assert_eq!(Slot::parse("__slot__:salt:a.b(x"), None);
        assert_eq!(Slot::parse("__slot__:other:a.b()"), None);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

        #[test]
        fn quoted_text_comes_through_whole(text in r#"[a-z ,=()\[\]'"\\é~]{0,12}"#) {
            let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
            let slot = Slot::parse(&format!("__slot__:salt:a.b(\"{escaped}\")")).unwrap();
            prop_assert_eq!(slot.arguments, Arguments::new().arg(text));
        }
    }
}
