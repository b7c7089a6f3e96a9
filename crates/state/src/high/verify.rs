//! Finding declarations of the wrong shape.

use brine_diagnostic::Diagnostic;
use brine_value::Value;

use super::{Block, Declaration, High, Item};
use crate::place::Place;
use crate::requisite::{self, Target};

impl High {
    pub(crate) fn mistakes(&self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for declaration in self.declarations.values() {
            let mut check = Check { declaration, errors: &mut errors };
            declaration.blocks.iter().for_each(|block| check.block(block));
        }
        errors
    }
}

struct Check<'a> {
    declaration: &'a Declaration,
    errors: &'a mut Vec<Diagnostic>,
}

impl Check<'_> {
    fn block(&mut self, block: &Block) {
        let mut functions = Vec::new();
        for item in &block.items {
            match item.value.as_str() {
                // The text is not shown: it is likely an argument, whose value may be a secret.
                Some(text) if text.trim().contains(' ') => {
                    let word = text.split_whitespace().next().unwrap_or_default();
                    self.report(
                        &item.place,
                        format!("`{word} ...` is no argument; is a colon missing?"),
                    );
                }
                Some(function) => functions.push(function),
                None => self.argument(item),
            }
        }
        let module = &block.module;
        match functions.len() {
            0 => self.report(&block.place, format!("`{module}` is given no function")),
            1 => {}
            _ => {
                let message =
                    format!("`{module}` is given several functions: {}", functions.join(", "));
                self.report(&block.place, message);
            }
        }
    }

    fn argument(&mut self, item: &Item) {
        let Some((key, value)) = item.entry() else { return };
        let is_requisite = requisite::is_direct(key);
        if key != "names" && !is_requisite {
            return;
        }
        let Some(entries) = value.as_list() else {
            return self
                .report(&item.place, format!("`{key}` must be a list, not {}", value.kind()));
        };
        if !is_requisite {
            return;
        }
        if !item.is_single() {
            self.report(
                &item.place,
                format!("`{key}` shares its list item with other keys; check the indentation"),
            );
        }
        for (index, entry) in entries.iter().enumerate() {
            if let Some(problem) = target_problem(entry) {
                self.report(&item.place.below(key).below(index), format!("in `{key}`, {problem}"));
            }
        }
    }

    fn report(&mut self, place: &Place, problem: String) {
        let Declaration { id, source, .. } = self.declaration;
        self.errors.push(place.error(format!("ID `{id}` in {source}: {problem}")));
    }
}

fn target_problem(entry: &Value) -> Option<String> {
    let has_one_key = entry.as_map().is_none_or(|map| map.len() == 1);
    let Some(Target { module, name }) = Target::parse(entry).filter(|_| has_one_key) else {
        return Some("each entry must be an ID or one `module: ID` pair".into());
    };
    if let Some((bare, _)) = module.split_once('.') {
        return Some(format!("write `{bare}` without a function, not `{module}`"));
    }
    matches!(name, Value::List(_) | Value::Map(_))
        .then(|| format!("`{module}` must name one state, not {}", name.kind()))
}
