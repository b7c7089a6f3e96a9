//! Turning one file's rendered data into declarations.

use std::ops::Range;
use std::sync::Arc;

use brine_diagnostic::Diagnostic;
use brine_value::{Map, Str, Value};
use indexmap::map::Entry;

use super::{Block, Declaration, High, Item, Source};
use crate::place::Place;

impl High {
    /// Returns the positions of the declarations that were added.
    pub(crate) fn read(
        &mut self,
        data: &Map,
        source: &Source,
        included_from: &Arc<[Str]>,
        place: &Place,
        errors: &mut Vec<Diagnostic>,
    ) -> Range<usize> {
        let first = self.declarations.len();
        let mut reader = Reader { source, errors };
        for (id, body) in data {
            let place = place.below(id);
            match (id.as_str(), body) {
                (Some("extend"), _) => self.extensions.extend(reader.extensions(body, &place)),
                (Some("__extend__"), Value::List(groups)) => {
                    self.extensions
                        .extend(groups.iter().flat_map(|group| reader.extensions(group, &place)));
                }
                (Some("exclude" | "__exclude__"), Value::List(list)) => self.exclude(list.clone()),
                (Some("exclude"), _) => reader.expected("`exclude`", "a list", body, &place),
                (Some(internal), _) if internal.starts_with("__") => {}
                _ => {
                    if let Some(mut declaration) = reader.declaration(id, body, place) {
                        if !included_from.is_empty() {
                            declaration.included_from = Arc::clone(included_from);
                        }
                        reader.errors.extend(self.declare(declaration));
                    }
                }
            }
        }
        first..self.declarations.len()
    }

    fn declare(&mut self, declaration: Declaration) -> Option<Diagnostic> {
        match self.declarations.entry(declaration.id.clone()) {
            Entry::Vacant(free) => {
                free.insert(declaration);
                None
            }
            Entry::Occupied(taken) => {
                let (Declaration { id, source, place, .. }, first) = (declaration, taken.get());
                let error = place.error(format!(
                    "ID `{id}` is declared in both {} and {source}; an ID must be unique in a run",
                    first.source
                ));
                Some(match first.place.locate() {
                    Some(location) => error.note(format!("first declared at {location}")),
                    None => error,
                })
            }
        }
    }
}

struct Reader<'a> {
    source: &'a Source,
    errors: &'a mut Vec<Diagnostic>,
}

impl Reader<'_> {
    fn extensions(&mut self, extend: &Value, place: &Place) -> Vec<Declaration> {
        let Some(extend) = extend.as_map() else {
            self.expected("`extend`", "a map of IDs", extend, place);
            return Vec::new();
        };
        extend.iter().filter_map(|(id, body)| self.declaration(id, body, place.below(id))).collect()
    }

    fn declaration(&mut self, id: &Value, body: &Value, place: Place) -> Option<Declaration> {
        let Value::Str(id) = id else {
            let message =
                format!("ID `{id}` in {} is {}; put it in quotes", self.source, id.kind());
            self.errors.push(place.error(message));
            return None;
        };
        let mut declaration = Declaration {
            id: id.clone(),
            source: self.source.clone(),
            included_from: Arc::default(),
            blocks: Vec::with_capacity(1),
            place,
        };
        match body {
            Value::Str(dotted) if dotted.contains('.') => {
                declaration.blocks.push(block(dotted, &[], declaration.place.clone()));
            }
            Value::Map(body) => self.fill(&mut declaration, body),
            _ => {
                let wanted = "a map of states, or one `module.function`";
                self.expected(&format!("ID `{id}`"), wanted, body, &declaration.place);
                return None;
            }
        }
        Some(declaration)
    }

    /// As in Salt, blocks written as `module.function` come after those written as `module`.
    fn fill(&mut self, declaration: &mut Declaration, body: &Map) {
        let id = declaration.id.clone();
        let mut dotted: Vec<Block> = Vec::new();
        for (key, value) in body {
            let place = declaration.place.below(key);
            match (&*key.to_text(), value) {
                ("__sls__", _) => declaration.source.sls = value.parse().ok(),
                ("__env__", _) => declaration.source.saltenv = value.parse().ok(),
                ("__sls_included_from__", _) => {
                    declaration.included_from = value.parse::<Vec<Str>>().unwrap_or_default().into();
                }
                (internal, _) if internal.starts_with("__") => {}
                (key, Value::List(items)) => {
                    let block = block(key, items, place);
                    let is_repeat = |other: &Block| other.module == block.module;
                    let repeats_dotted = dotted.iter().any(is_repeat);
                    if repeats_dotted && !key.contains('.') {
                        block.place.warn(format!("ID `{id}` has `{key}` twice; this one is ignored"));
                    } else if repeats_dotted || declaration.blocks.iter().any(is_repeat) {
                        self.errors.push(block.place.error(format!(
                            "ID `{id}` in {} has two `{}` states; give each its own ID",
                            self.source, block.module
                        )));
                    } else if key.contains('.') {
                        dotted.push(block);
                    } else {
                        declaration.blocks.push(block);
                    }
                }
                (key, Value::Null) => self.errors.push(place.error(format!(
                    "`{key}:` of ID `{id}` in {} has no arguments; drop the colon, or write `{key}: []`",
                    self.source
                ))),
                (key, _) => self.expected(&format!("`{key}` of ID `{id}`"), "a list", value, &place),
            }
        }
        declaration.blocks.append(&mut dotted);
    }

    fn expected(&mut self, what: &str, wanted: &str, found: &Value, place: &Place) {
        let message = format!("{what} in {} must be {wanted}, not {}", self.source, found.kind());
        self.errors.push(place.error(message));
    }
}

fn block(key: &str, values: &[Value], place: Place) -> Block {
    let mut parts = key.split('.');
    let module = parts.next().unwrap_or_default().into();
    // Leaves room for the function and the automatic order.
    let mut items = Vec::with_capacity(values.len() + 2);
    let numbered = values.iter().enumerate();
    items.extend(
        numbered.map(|(index, value)| Item { value: value.clone(), place: place.item(index) }),
    );
    items
        .extend(parts.next().map(|function| Item { value: function.into(), place: place.clone() }));
    Block { module, items, place }
}
