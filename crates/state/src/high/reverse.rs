//! Rewriting `use`, `use_in` and the `_in` requisites as plain arguments of the states that they affect.

use brine_diagnostic::Diagnostic;
use brine_value::{Str, Value, list, map};
use foldhash::HashMap;
use indexmap::IndexMap;

use super::extend::Finder;
use super::{Block, Declaration, High, Item};
use crate::place::Place;
use crate::requisite::Target;

/// `listen_in` is missing because listeners are found after the run.
const REVERSED: [&str; 7] =
    ["require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in", "use", "use_in"];
const NEVER_INHERITED: [&str; 8] =
    ["name", "names", "require", "watch", "prereq", "onfail", "onfail_stop", "onchanges"];

/// A state's ID or name, and its module.
type Address = (Str, Str);

impl High {
    pub(super) fn apply_reversed(&mut self, disabled: &[Str]) -> Vec<Diagnostic> {
        let mut pass = Pass {
            high: self,
            finder: Finder::default(),
            by_sls: None,
            additions: IndexMap::new(),
            errors: Vec::new(),
        };
        for declaration in self.declarations.values() {
            for block in &declaration.blocks {
                for item in &block.items {
                    match item.entry() {
                        Some((key, _)) if !REVERSED.contains(&key) => {}
                        Some((key, _)) if disabled.iter().any(|off| off == key) => {
                            item.place.warn(format!(
                                "`{key}` is ignored: `disabled_requisites` lists it"
                            ));
                        }
                        Some((key, value)) => {
                            pass.reverse(declaration, block, key, value, &item.place)
                        }
                        None => {}
                    }
                }
            }
        }
        let Pass { finder, additions, mut errors, .. } = pass;
        for ((name, module), addition) in additions {
            match finder.only(self, &module, &name) {
                Ok(target) => self.declarations[target].merge(addition),
                Err(problem) => {
                    errors.push(
                        addition
                            .place
                            .error(format!("a requisite names `{module}: {name}`, but {problem}")),
                    );
                }
            }
        }
        errors
    }
}

struct Pass<'a> {
    high: &'a High,
    finder: Finder,
    by_sls: Option<HashMap<&'a str, Vec<Address>>>,
    additions: IndexMap<Address, Block>,
    errors: Vec<Diagnostic>,
}

impl<'a> Pass<'a> {
    fn reverse(
        &mut self,
        declaration: &Declaration,
        block: &Block,
        key: &str,
        value: &Value,
        place: &Place,
    ) {
        let own = (declaration.id.clone(), block.module.clone());
        let entries: Vec<Value> = match value {
            Value::List(entries) => entries.to_vec(),
            Value::Map(pairs) => {
                pairs.iter().map(|(module, name)| map! { module => name }.into()).collect()
            }
            Value::Null => return,
            _ => {
                return place
                    .warn(format!("`{key}` of ID `{}` is ignored: it is not a list", own.0));
            }
        };
        for (index, entry) in entries.iter().enumerate() {
            let place = place.below(key).below(index);
            for other in self.addresses(entry, key, &place) {
                match key.strip_suffix("_in") {
                    None => self
                        .found(&other, &place)
                        .into_iter()
                        .for_each(|(_, giver)| self.inherit(&own, block, giver)),
                    Some("use") => {
                        self.found(&other, &place)
                            .into_iter()
                            .for_each(|(heir, has)| self.inherit(&heir, has, block));
                    }
                    Some(_) if self.high.is_silenced(&declaration.source) => {}
                    Some(direct) => self.point(&other, direct, &own, &place),
                }
            }
        }
    }

    fn addresses(&mut self, entry: &Value, key: &str, place: &Place) -> Vec<Address> {
        let Some(Target { module, name }) = Target::parse(entry) else { return Vec::new() };
        let name = name.to_text();
        if let Some((bare, _)) = module.split_once('.') {
            self.errors.push(
                place.error(format!(
                    "in `{key}`, write `{bare}` without a function, not `{module}`"
                )),
            );
            return Vec::new();
        }
        match module {
            "sls" => self.states_by_sls().get(&*name).cloned().unwrap_or_default(),
            Target::ANY_MODULE => {
                let found = self.finder.bare(self.high, &name);
                if found.is_none() {
                    let problem = format!("`{key}` names `{name}`, which is not in this run");
                    match entry {
                        Value::Str(_) => place.warn(problem),
                        _ => self.errors.push(place.error(problem)),
                    }
                }
                found.into_iter().collect()
            }
            _ => vec![(name.into(), module.into())],
        }
    }

    fn states_by_sls(&mut self) -> &HashMap<&'a str, Vec<Address>> {
        self.by_sls.get_or_insert_with(|| {
            let mut index: HashMap<&str, Vec<Address>> = HashMap::default();
            for (id, declaration) in &self.high.declarations {
                let addresses =
                    declaration.blocks.iter().map(|block| (id.clone(), block.module.clone()));
                index
                    .entry(declaration.source.sls.as_deref().unwrap_or_default())
                    .or_default()
                    .extend(addresses);
            }
            index
        })
    }

    fn found(&self, (name, module): &Address, place: &Place) -> Vec<(Address, &'a Block)> {
        let found = self.finder.all(self.high, module, name);
        if found.is_empty() {
            place.warn(format!(
                "there is no `{module}: {name}` in this run to share arguments with"
            ));
        }
        let declarations = found.into_iter().map(|index| &self.high.declarations[index]);
        declarations
            .filter_map(|found| Some(((found.id.clone(), module.clone()), found.block(module)?)))
            .collect()
    }

    /// Gives `heir`, which `has` some arguments, the others of `giver`.
    fn inherit(&mut self, heir: &Address, has: &Block, giver: &Block) {
        let passes = |key: &str| {
            !REVERSED.contains(&key)
                && !NEVER_INHERITED.contains(&key)
                && has.argument(key).is_none()
        };
        let inherited =
            giver.items.iter().filter(|item| item.is_single() && item.key().is_some_and(passes));
        self.addition(heir, &has.place).items.extend(inherited.cloned());
    }

    fn point(&mut self, from: &Address, requisite: &str, (id, module): &Address, place: &Place) {
        let item = Item::argument(requisite, list![map! { module => id }], place.clone());
        self.addition(from, place).items.push(item);
    }

    fn addition(&mut self, address: &Address, place: &Place) -> &mut Block {
        let empty = || Block { module: address.1.clone(), items: Vec::new(), place: place.clone() };
        self.additions.entry(address.clone()).or_insert_with(empty)
    }
}
