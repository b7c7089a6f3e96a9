//! Compares the engine with what Jinja2 gave. `tests/recorded/record.py` explains the format.

use brine_formats::json;
use brine_jinja::Syntax;
use brine_value::{Str, Value};

use crate::support::{Memory, with_large_stack};

pub const FILES: [&str; 5] = [
    include_str!("../recorded/expressions.txt"),
    include_str!("../recorded/library.txt"),
    include_str!("../recorded/methods.txt"),
    include_str!("../recorded/statements.txt"),
    include_str!("../recorded/whitespace.txt"),
];

#[test]
fn gives_what_jinja2_gives() {
    with_large_stack(|| {
        let differences: Vec<_> = FILES.into_iter().flat_map(differences).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    });
}

fn differences(file: &str) -> Vec<String> {
    let data = json::load(include_str!("../recorded/data.json")).unwrap();
    let mut host = Memory::default();
    host.globals.insert("data", Box::new(move || data.clone().into()));
    let mut found = Vec::new();
    let mut lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    while let Some(line) = lines.next() {
        let text = line.replace('⏎', "\n").replace('␍', "\r").replace('␉', "\t");
        if let Some(options) = line.strip_prefix("@ ") {
            configure(&mut host, &json::load(options).unwrap());
        } else if let Some((name, text)) = text.strip_prefix("+ ").and_then(|it| it.split_once(' '))
        {
            host.files.insert(name.into(), text.into());
        } else {
            let expected = json::load(lines.next().unwrap().strip_prefix("  = ").unwrap()).unwrap();
            let actual = host.render(&text).map(|rendered| rendered.text);
            if actual.as_deref().ok() != expected.as_str() {
                found.push(format!(
                    "{line}\n  Jinja2: {:?}\n  Brine:  {actual:?}",
                    expected.as_str()
                ));
            }
        }
    }
    found
}

fn configure(host: &mut Memory, options: &Value) {
    let flag = |name: &str| options.get(name).is_some_and(Value::is_truthy);
    let text = |name: &str| options.get(name).and_then(Value::as_str).map(Str::new);
    let usual = Syntax::default();
    host.lenient = flag("lenient");
    host.syntax = Syntax {
        block_start_string: text("block_start_string").unwrap_or(usual.block_start_string),
        block_end_string: text("block_end_string").unwrap_or(usual.block_end_string),
        variable_start_string: text("variable_start_string").unwrap_or(usual.variable_start_string),
        variable_end_string: text("variable_end_string").unwrap_or(usual.variable_end_string),
        comment_start_string: text("comment_start_string").unwrap_or(usual.comment_start_string),
        comment_end_string: text("comment_end_string").unwrap_or(usual.comment_end_string),
        newline_sequence: text("newline_sequence").unwrap_or(usual.newline_sequence),
        line_statement_prefix: text("line_statement_prefix"),
        line_comment_prefix: text("line_comment_prefix"),
        trim_blocks: flag("trim_blocks"),
        lstrip_blocks: flag("lstrip_blocks"),
        keep_trailing_newline: flag("keep_trailing_newline"),
    };
}
