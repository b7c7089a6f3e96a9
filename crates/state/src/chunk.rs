//! One call of one state function: Salt's "low data".

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Result, error};
use brine_function::{Context, Parameter, Role};
use brine_value::{Map, Str, Value};

use crate::high::{Block, Declaration, Item};
use crate::place::Place;

#[derive(Clone)]
pub struct Chunk {
    pub(crate) id: Str,
    pub(crate) module: Str,
    pub(crate) function: Str,
    pub(crate) name: Str,
    /// All of the above, with the arguments, under Salt's keys.
    pub(crate) low: Map,
    /// The position in `names`, from 1; otherwise 0.
    pub(crate) name_order: u32,
    pub(crate) place: Place,
    items: Arc<Vec<Item>>,
}

impl Chunk {
    /// Reads low data, which must have `state`, `fun` and `name`.
    pub fn from_low(mut low: Map) -> Result<Self> {
        let text = |key: &str| {
            let value = low.get(key).ok_or_else(|| error!("the low data has no `{key}`"))?;
            Ok::<Str, Diagnostic>(value.to_text().into())
        };
        let (module, function, name) = (text("state")?, text("fun")?, text("name")?);
        let id = low.entry("__id__").or_insert_with(|| (&name).into()).to_text().into();
        Ok(Self {
            id,
            module,
            function,
            name,
            low,
            name_order: 0,
            place: Place::default(),
            items: Arc::default(),
        })
    }

    /// One chunk for a block, or one for each of its `names`.
    pub(crate) fn expand(
        declaration: &Declaration,
        block: Block,
        errors: &mut Vec<Diagnostic>,
    ) -> Vec<Self> {
        let id = &declaration.id;
        let mut low = Map::with_capacity(block.items.len() + 6);
        low.extend([("state", &block.module), ("name", id)]);
        declaration.describe_source(&mut low);
        low.insert("__id__", id);
        let (mut function, mut names) = (Str::default(), Vec::new());
        for item in &block.items {
            if let Value::Str(text) = &item.value {
                function = text.clone();
            }
            for (key, value) in item.value.as_map().into_iter().flatten() {
                match (key.as_str(), value) {
                    (Some("names"), Value::List(more)) => names.extend(more.iter().cloned()),
                    (Some("state"), _) => {}
                    (Some("name"), _) if value.as_str().is_none() => {
                        if !value.is_null() {
                            item.place.warn(format!(
                                "`name` is {}, so the ID `{id}` is used; put it in quotes",
                                value.kind()
                            ));
                        }
                        low.insert(key, id);
                    }
                    _ => drop(low.insert(key, value)),
                }
            }
        }
        low.insert("fun", &function);
        let name = low.get_str("name").unwrap_or(id).into();
        let Block { module, items, place } = block;
        let chunk = Self {
            id: id.clone(),
            module,
            function,
            name,
            low,
            name_order: 0,
            place,
            items: items.into(),
        };
        if names.is_empty() {
            return vec![chunk];
        }
        let mut seen = foldhash::HashSet::default();
        let numbered = names.iter().filter(|name| seen.insert(*name)).zip(1..);
        numbered
            .filter_map(|(name, order)| {
                chunk.named(name, order).map_err(|error| errors.push(error)).ok()
            })
            .collect()
    }

    /// An entry of `names` is a name, or a name with a list of arguments of its own.
    fn named(&self, entry: &Value, name_order: u32) -> Result<Self> {
        let mut chunk = Self { name_order, ..self.clone() };
        let (name, overrides) =
            entry.as_map().and_then(|map| map.get_index(0)).unwrap_or((entry, &Value::Null));
        chunk.low.insert("name", name);
        let overrides: Option<Vec<Map>> = overrides.parse().map_err(|_| {
            let message = format!(
                "ID `{}`: in `names`, the arguments of `{name}` must be a list of maps",
                self.id
            );
            self.place_of("names").error(message)
        })?;
        chunk.low.extend(
            overrides
                .into_iter()
                .flatten()
                .flatten()
                .filter(|(key, _)| key != "fun" && key != "state"),
        );
        chunk.name = chunk.low.get("name").unwrap_or(name).to_text().into();
        Ok(chunk)
    }

    /// The state's key in a run's return.
    pub fn key(&self) -> String {
        [&self.module, &self.id, &self.name, &self.function].map(Str::as_str).join("_|-")
    }

    /// Fails if there is no such state function, or if an argument that it needs is missing.
    pub fn check(&self, cx: &Context) -> Result<()> {
        let parameters =
            cx.registry().state(&self.module, &self.function)?.signature.parameters.to_vec();
        let is_given = |parameter: &Parameter| {
            parameter
                .aliases
                .iter()
                .chain([&parameter.name])
                .any(|name| self.low.contains_key(*name))
        };
        match parameters.into_iter().find(|parameter| {
            parameter.default.is_none()
                && parameter.role == Role::Positional
                && (parameter.required)()
                && !is_given(parameter)
        }) {
            Some(missing) => Err(error!(
                "{}.{}: argument `{}` is missing",
                self.module, self.function, missing.name
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn sls(&self) -> Option<&str> {
        self.low.get_str("__sls__")
    }

    #[inline]
    pub(crate) fn is_set(&self, argument: &str) -> bool {
        self.low.get(argument).is_some_and(Value::is_truthy)
    }

    pub(crate) fn entries(&self, requisite: &str) -> &[Value] {
        self.low.get(requisite).and_then(Value::as_list).map_or(&[], |list| list)
    }

    /// Where an argument was written, or else where the state was.
    pub(crate) fn place_of(&self, argument: &str) -> Place {
        let item = self.items.iter().rev().find(|item| item.value.get(argument).is_some());
        item.map_or_else(|| self.place.clone(), |item| item.place.below(argument))
    }
}
