//! Building values from parser events, with Salt's rules for duplicate and merged keys.

use brine_value::{List, Map, MapKind, Str, Value};
use foldhash::HashMap;

use super::aggregate::Aggregates;
use super::explain::explain;
use super::libyaml::{Event, Parser};
use super::{Dialect, Document, Place, scalar, tags};
use crate::{MAX_DEPTH, SyntaxError};

pub const MAX_SOURCE_BYTES: usize = 256 << 20;
/// How much aliases may add to a document, counting a node as one and text by its length.
const MAX_ALIAS_WEIGHT: usize = 5_000_000;
const TEXT_BYTES_PER_WEIGHT: usize = 32;

type Result<T> = std::result::Result<T, SyntaxError>;

pub fn document(source: &str, dialect: Dialect) -> Result<Document> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(SyntaxError::new("the YAML is larger than the limit of 256 MiB", 1));
    }
    let mut loader = Loader {
        parser: Parser::new(source.strip_prefix('\u{feff}').unwrap_or(source)),
        dialect,
        maps: match dialect {
            Dialect::Salt(maps) => maps,
            Dialect::Standard => MapKind::Plain,
            Dialect::Yamlex => MapKind::Ordered,
        },
        aggregates: Aggregates::default(),
        anchors: HashMap::default(),
        places: Vec::new(),
        open_places: Vec::new(),
        weight: 0,
        alias_weight: 0,
        deepest: 0,
    };
    loader.document().map_err(|error| explain(error, source))
}

struct Loader<'a> {
    parser: Parser<'a>,
    dialect: Dialect,
    maps: MapKind,
    aggregates: Aggregates,
    /// `None` while the anchored node is still being read.
    anchors: HashMap<Str, Option<Anchored>>,
    places: Vec<Place>,
    /// The places of the children of every unfinished list and map.
    open_places: Vec<Place>,
    weight: usize,
    alias_weight: usize,
    deepest: usize,
}

struct Anchored {
    value: Value,
    place: Place,
    weight: usize,
    height: usize,
}

impl Loader<'_> {
    fn document(&mut self) -> Result<Document> {
        if !matches!(self.parser.next()?, (Event::DocumentStart, _)) {
            return Ok(Document::default());
        }
        let (event, line) = self.parser.next()?;
        let (value, root) = self.node(event, line, 0)?;
        self.parser.next()?;
        if let (Event::DocumentStart, line) = self.parser.next()? {
            return Err(SyntaxError::new(
                "a second YAML document starts here; only one is allowed",
                line,
            ));
        }
        Ok(Document { value, root, places: std::mem::take(&mut self.places) })
    }

    fn node(&mut self, mut event: Event, line: u32, depth: usize) -> Result<(Value, Place)> {
        let anchor = event.properties().and_then(|properties| properties.anchor.take());
        let Some(anchor) = anchor else { return self.content(event, line, depth) };
        if self.anchors.insert(anchor.clone(), None).is_some() {
            return Err(SyntaxError::new(format!("the anchor `&{anchor}` is defined twice"), line));
        }
        let (weight_before, deepest_before) =
            (self.weight, std::mem::replace(&mut self.deepest, depth));
        let (value, place) = self.content(event, line, depth)?;
        let (weight, height) = (self.weight - weight_before, self.deepest - depth);
        self.deepest = self.deepest.max(deepest_before);
        self.anchors.insert(anchor, Some(Anchored { value: value.clone(), place, weight, height }));
        Ok((value, place))
    }

    fn content(&mut self, mut event: Event, line: u32, depth: usize) -> Result<(Value, Place)> {
        if self.take_yamlex_tag(&mut event, "!aggregate") {
            let (value, place) = self.content(event, line, depth)?;
            return Ok((self.aggregates.mark(value), place));
        }
        self.take_yamlex_tag(&mut event, "!reset");
        self.reach(depth, line)?;
        self.weight += 1;
        let first_open = self.open_places.len();
        let value = match event {
            Event::Alias(anchor) => return self.alias(&anchor, line, depth),
            Event::Scalar { properties, text, plain } => {
                self.weight += text.len() / TEXT_BYTES_PER_WEIGHT;
                let octal =
                    (plain && self.dialect == Dialect::Standard).then(|| scalar::octal(&text));
                octal.flatten().map_or_else(|| tags::typed(text, plain, &properties, line), Ok)?
            }
            Event::ListStart(properties) => {
                tags::typed_list(self.list(depth)?, self.maps, &properties, line)?
            }
            Event::MapStart(properties) => tags::typed_map(self.map(depth)?, &properties, line)?,
            Event::DocumentStart | Event::End => Value::Null,
        };
        let place = Place { line, first_child: self.places.len() };
        if self.open_places.len() > first_open {
            self.places.extend(self.open_places.drain(first_open..));
        }
        Ok((value, place))
    }

    fn take_yamlex_tag(&self, event: &mut Event, wanted: &str) -> bool {
        let taken = self.dialect == Dialect::Yamlex
            && event
                .properties()
                .and_then(|properties| properties.tag.take_if(|tag| tag == wanted))
                .is_some();
        if let (true, Event::Scalar { plain, .. }) = (taken, event) {
            *plain = true;
        }
        taken
    }

    fn reach(&mut self, depth: usize, line: u32) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(SyntaxError::new(
                format!("the YAML is nested deeper than the limit of {MAX_DEPTH} levels"),
                line,
            ));
        }
        Ok(())
    }

    fn alias(&mut self, anchor: &str, line: u32, depth: usize) -> Result<(Value, Place)> {
        let fail =
            |problem: &str| Err(SyntaxError::new(format!("the alias `*{anchor}` {problem}"), line));
        let target = match self.anchors.get(anchor) {
            Some(Some(target)) => target,
            Some(None) => return fail("is inside the value that it refers to"),
            None => return fail("is undefined; quote text that starts with `*`"),
        };
        self.weight += target.weight;
        self.alias_weight += target.weight;
        if self.alias_weight > MAX_ALIAS_WEIGHT {
            return fail(&format!("expands the YAML past the limit of {MAX_ALIAS_WEIGHT} values"));
        }
        let found = (target.value.clone(), Place { line, ..target.place });
        self.reach(depth + target.height, line)?;
        Ok(found)
    }

    fn list(&mut self, depth: usize) -> Result<List> {
        let mut items = Vec::new();
        loop {
            let (event, line) = self.parser.next()?;
            if matches!(event, Event::End) {
                return Ok(items.into());
            }
            let (item, place) = self.node(event, line, depth + 1)?;
            items.push(item);
            self.open_places.push(place);
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map> {
        let first_open = self.open_places.len();
        let mut map = Map::with_capacity(1).with_kind(self.maps);
        let mut merges = Vec::new();
        loop {
            let (mut event, line) = self.parser.next()?;
            let resets = self.take_yamlex_tag(&mut event, "!reset");
            let key = match event {
                Event::End if merges.is_empty() => return Ok(map),
                Event::End => return self.merge(map, &merges, first_open),
                Event::Scalar { text, plain: true, .. } if text == "<<" => None,
                Event::Scalar { text, plain: true, .. } if text == "=" => Some(text.into()),
                event => Some(self.node(event, line, depth + 1)?.0),
            };
            let (event, value_line) = self.parser.next()?;
            let (value, place) = self.node(event, value_line, depth + 1)?;
            let place = Place { line, ..place };
            match key {
                Some(key) if resets && map.contains_key(&key) => drop(map.insert(key, value)),
                Some(key) => self.insert(&mut map, first_open, key, value, place)?,
                None => merges.push((value, place)),
            }
        }
    }

    fn insert(
        &mut self,
        map: &mut Map,
        first_open: usize,
        key: Value,
        value: Value,
        place: Place,
    ) -> Result<()> {
        if matches!(key, Value::List(_) | Value::Map(_)) {
            let hint = "quote it if it is text, such as an unrendered `{{ name }}`";
            return Err(SyntaxError::new(
                format!("{} cannot be a key; {hint}", key.kind()),
                place.line,
            ));
        }
        let count = map.len();
        let slot = map.entry(key);
        if slot.index() < count && !matches!(self.dialect, Dialect::Salt(_)) {
            let old = slot.or_default();
            *old = self.aggregates.merge(old, &value);
            return Ok(());
        }
        if slot.index() < count {
            let first = self.open_places.get(first_open + slot.index());
            return Err(SyntaxError {
                message: format!(
                    "conflicting ID '{}': the key appears twice in one mapping",
                    slot.key()
                ),
                line: place.line,
                related: first.map(|first| ("the first one is".into(), first.line)),
            });
        }
        slot.or_insert(value);
        self.open_places.push(place);
        Ok(())
    }

    /// Puts the entries that `<<` brings in before the map's own, which win.
    fn merge(&mut self, own: Map, merges: &[(Value, Place)], first_open: usize) -> Result<Map> {
        let own_places = self.open_places.split_off(first_open);
        let own_names: foldhash::HashSet<_> = own.keys().map(Value::to_text).collect();
        let mut sources = Vec::new();
        for (value, place) in merges {
            match value {
                Value::List(list) => {
                    let placed = list
                        .iter()
                        .enumerate()
                        .map(|(index, item)| (item, self.child_place(*place, index)));
                    sources.extend(placed.rev());
                }
                _ => sources.push((value, *place)),
            }
        }
        let mut map = Map::new().with_kind(self.maps);
        for (source, place) in sources {
            let message = || format!("`<<` merges mappings, not {}", source.kind());
            let source = source.as_map().ok_or_else(|| SyntaxError::new(message(), place.line))?;
            for (index, (key, value)) in source.iter().enumerate() {
                if !own_names.contains(&key.to_text()) {
                    let place = self.child_place(place, index);
                    self.insert(&mut map, first_open, key.clone(), value.clone(), place)?;
                }
            }
        }
        for ((key, value), place) in own.iter().zip(own_places) {
            self.insert(&mut map, first_open, key.clone(), value.clone(), place)?;
        }
        Ok(map)
    }

    fn child_place(&self, parent: Place, index: usize) -> Place {
        self.places.get(parent.first_child + index).copied().unwrap_or(parent)
    }
}
