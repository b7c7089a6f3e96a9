//! Parsing and rendering.

use brine_diagnostic::Result;
use brine_jinja::{Host, Loaded, Object, Options, Runtime, Syntax, Template};
use brine_value::{Value, list, map};

/// The input is a template and, after a zero byte, the one that it may include, import or extend.
pub fn render(input: &str) {
    let (source, other) = input.split_once('\0').unwrap_or((input, ""));
    let is_usual = !source.starts_with('%');
    let syntax = if is_usual { Syntax::default() } else { line_syntax() };
    let Ok(template) = Template::parse("main", source, &syntax) else { return };
    let options = Options { strict_undefined: is_usual, source_map: true };
    let _ = Runtime::new(&Files { other, syntax }, options).render(&template);
}

fn line_syntax() -> Syntax {
    Syntax {
        line_statement_prefix: Some("%".into()),
        line_comment_prefix: Some("##".into()),
        trim_blocks: true,
        lstrip_blocks: true,
        ..Syntax::default()
    }
}

struct Files<'a> {
    other: &'a str,
    syntax: Syntax,
}

impl Host for Files<'_> {
    fn load(&self, name: &str, _from: &Template) -> Result<Option<Loaded>> {
        let template = Template::parse(name, self.other, &self.syntax)?;
        Ok(Some(Loaded { template, globals: Vec::new() }))
    }

    /// Short names for values that mutation would take long to spell.
    fn global(&self, name: &str) -> Result<Option<Object>> {
        let value: Value = match name {
            "b" => Value::Bytes(b"a %s\xff\n".as_slice().into()),
            "d" => map! { "a" => 1, "b" => map! { "c" => list![2, "x"] } }.into(),
            "f" => f64::NAN.into(),
            "l" => list![3, 1, 2].into(),
            "m" => i64::MIN.into(),
            "n" => i64::MAX.into(),
            "s" => "Éa ß,İ\t<b>\n𝄞 www.a.org".into(),
            _ => return Ok(None),
        };
        Ok(Some(value.into()))
    }
}
