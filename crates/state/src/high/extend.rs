//! Merging `extend` blocks into the declarations that they name.

use std::cell::OnceCell;

use brine_diagnostic::{Diagnostic, did_you_mean};
use brine_value::{Str, Value};
use foldhash::HashMap;

use super::{Block, Declaration, High, Item};
use crate::requisite;

impl High {
    pub(super) fn apply_extensions(&mut self) -> Vec<Diagnostic> {
        let finder = Finder::default();
        let mut errors = Vec::new();
        for extension in std::mem::take(&mut self.extensions) {
            let Some(first) = extension.blocks.first() else { continue };
            let by_id = self.declarations.get_index_of(&extension.id);
            match by_id.map_or_else(|| finder.only(self, &first.module, &extension.id), Ok) {
                Ok(_) if self.is_silenced(&extension.source) => {}
                Ok(target) => {
                    for block in extension.blocks {
                        self.declarations[target].merge(block);
                    }
                }
                Err(problem) => errors.push(extension.place.error(format!(
                    "{} cannot extend `{}`: {problem}",
                    extension.source, extension.id
                ))),
            }
        }
        errors
    }
}

impl Declaration {
    pub(super) fn merge(&mut self, extension: Block) {
        match self.blocks.iter_mut().find(|block| block.module == extension.module) {
            Some(block) => extension.items.into_iter().for_each(|item| block.merge(item)),
            None => self.blocks.push(extension),
        }
    }
}

impl Block {
    /// Requisites add up; a function or any other argument replaces the old one.
    fn merge(&mut self, new: Item) {
        let mut merged = false;
        for old in &mut self.items {
            match (new.entry(), old.key()) {
                (None, None) if new.value.as_str().is_some() && old.value.as_str().is_some() => {
                    *old = new.clone()
                }
                (Some(("name", _)), Some("names")) => *old = new.clone(),
                (Some((key, value)), Some(old_key)) if key == old_key => {
                    if !(requisite::is_direct(key) && append(old, key, value)) {
                        *old = new.clone();
                    }
                }
                _ => continue,
            }
            merged = true;
        }
        if !merged {
            self.items.push(new);
        }
    }
}

fn append(item: &mut Item, key: &str, more: &Value) -> bool {
    let list = item.value.as_map_mut().and_then(|map| map.get_mut(key)?.as_list_mut());
    list.zip(more.as_list()).map(|(list, more)| list.extend(more)).is_some()
}

/// Finds declarations by something other than their ID, through an index that is built on first use.
#[derive(Default)]
pub(super) struct Finder {
    by_value: OnceCell<HashMap<Str, Vec<Mention>>>,
}

/// An argument whose value is some text.
struct Mention {
    declaration: usize,
    module: Str,
    is_name: bool,
}

impl Finder {
    /// The declarations with a `module` state that has `name` as its ID or, as in Salt, as any argument's value.
    pub fn all(&self, high: &High, module: &str, name: &str) -> Vec<usize> {
        match high.declarations.get_full(name) {
            Some((index, _, declaration)) if declaration.block(module).is_some() => vec![index],
            _ => {
                let mentions =
                    self.mentions(high, name).iter().filter(|mention| mention.module == module);
                let mut found: Vec<usize> = mentions.map(|mention| mention.declaration).collect();
                found.dedup();
                found
            }
        }
    }

    pub fn only(&self, high: &High, module: &str, name: &str) -> Result<usize, String> {
        match *self.all(high, module, name) {
            [only] => Ok(only),
            [] if high.has_id(name) => Err(format!("that ID has no `{module}` state")),
            [] => {
                let hint = did_you_mean(name, high.declarations.keys());
                let hint = if hint.is_empty() { "; is an include missing?" } else { &hint };
                Err(format!("no `{module}` state of this run has that ID or name{hint}"))
            }
            ref several => {
                let ids: Vec<&str> =
                    several.iter().map(|&index| high.declarations[index].id.as_str()).collect();
                Err(format!("it fits several states, so use one of their IDs: {}", ids.join(", ")))
            }
        }
    }

    /// The ID and module of the first state with this ID, or else this name.
    pub fn bare(&self, high: &High, name: &str) -> Option<(Str, Str)> {
        if let Some(declaration) = high.declarations.get(name) {
            return Some((declaration.id.clone(), declaration.blocks.first()?.module.clone()));
        }
        let mention = self.mentions(high, name).iter().find(|mention| mention.is_name)?;
        Some((high.declarations[mention.declaration].id.clone(), mention.module.clone()))
    }

    fn mentions(&self, high: &High, text: &str) -> &[Mention] {
        self.by_value.get_or_init(|| index(high)).get(text).map_or(&[], Vec::as_slice)
    }
}

fn index(high: &High) -> HashMap<Str, Vec<Mention>> {
    let mut index: HashMap<Str, Vec<Mention>> = HashMap::default();
    for (declaration, body) in high.declarations.values().enumerate() {
        for block in &body.blocks {
            for (key, value) in block.items.iter().filter_map(Item::entry) {
                if let Value::Str(text) = value {
                    let mention = Mention {
                        declaration,
                        module: block.module.clone(),
                        is_name: key == "name",
                    };
                    index.entry(text.clone()).or_default().push(mention);
                }
            }
        }
    }
    index
}
