//! A quick reader for the YAML that most files keep to.
//!
//! It knows block and flow collections, scalars on one line, and `|` blocks. At anything else, and
//! at any mistake, it gives up, and the full loader starts afresh. So it never words an error, and
//! the only demand on it is that what it does read is what the full loader would.

mod cursor;
#[cfg(test)]
mod tests;

use brine_value::{List, Map, MapKind, Value};
use cursor::{Context, Cursor};

use super::{Document, Place};

/// Well within the limit of the full loader, which reports that.
const MAX_DEPTH: usize = 64;
/// Room for the unfinished children of an ordinary file.
const USUALLY_OPEN: usize = 64;

type Node = (Value, Place);

pub fn document(source: &str, maps: MapKind) -> Option<Document> {
    let mut reader = Reader {
        cursor: Cursor::at_content(source)?,
        maps,
        depth: 0,
        places: Vec::new(),
        open_places: Vec::with_capacity(USUALLY_OPEN),
        open_values: Vec::with_capacity(USUALLY_OPEN),
    };
    let (value, root) = reader.block(None)?;
    let document = Document { value, root, places: reader.places };
    reader.cursor.column().is_none().then_some(document)
}

/// After a block node, the cursor is at the next line that has content.
struct Reader<'a> {
    cursor: Cursor<'a>,
    maps: MapKind,
    depth: usize,
    places: Vec<Place>,
    /// The places of the children of every unfinished list and map.
    open_places: Vec<Place>,
    /// Those children; for a map, keys and values in turn.
    open_values: Vec<Value>,
}

/// Where an unfinished collection starts.
struct Start {
    line: u32,
    places: usize,
    values: usize,
}

impl Reader<'_> {
    /// A node where a block collection may start. `outer` is the column of the one around it.
    fn block(&mut self, outer: Option<usize>) -> Option<Node> {
        let (column, line) = (self.cursor.column()?, self.cursor.line());
        if self.cursor.is_at_dash() {
            return self.block_list(column);
        }
        if matches!(self.cursor.peek(), b'[' | b'{' | b'|') {
            return self.inline(outer);
        }
        let scalar = self.cursor.scalar(Context::Block)?;
        if self.cursor.eat_colon(Context::Block) {
            return self.block_map(column, scalar);
        }
        self.cursor.end_line()?;
        Some(self.leaf(scalar, line))
    }

    /// A node that may follow a key on its line.
    fn inline(&mut self, outer: Option<usize>) -> Option<Node> {
        let line = self.cursor.line();
        if self.cursor.peek() == b'|' {
            let text = self.cursor.literal(outer?)?;
            return Some(self.leaf(text, line));
        }
        let node = self.flow(Context::Block)?;
        self.cursor.end_line().map(|()| node)
    }

    fn block_list(&mut self, column: usize) -> Option<Node> {
        let start = self.open()?;
        while self.cursor.column() == Some(column) && self.cursor.is_at_dash() {
            let line = self.cursor.line();
            self.cursor.eat(b'-');
            self.cursor.skip_blanks();
            let item = if self.cursor.column() > Some(column) {
                self.block(Some(column))?
            } else {
                self.leaf(Value::Null, line)
            };
            self.add(item);
        }
        // A line that is indented further continues a scalar, or is a mistake.
        (self.cursor.column() <= Some(column)).then(|| self.close_list(&start))
    }

    /// The cursor is after the first key's colon.
    fn block_map(&mut self, column: usize, mut key: Value) -> Option<Node> {
        let start = self.open()?;
        loop {
            let line = self.cursor.line();
            self.cursor.skip_blanks();
            let (value, place) = match self.cursor.column() {
                Some(_) if self.cursor.line() == line => self.inline(Some(column))?,
                Some(next) if next > column => self.block(Some(column))?,
                Some(next) if next == column && self.cursor.is_at_dash() => {
                    self.block_list(next)?
                }
                _ => self.leaf(Value::Null, line),
            };
            self.open_values.push(key);
            self.add((value, Place { line, ..place }));
            if self.cursor.column() < Some(column) {
                return self.close_map(&start);
            }
            if self.cursor.column() > Some(column) {
                return None;
            }
            key = self.key(Context::Block)?;
        }
    }

    fn key(&mut self, context: Context) -> Option<Value> {
        let key = self.cursor.scalar(context)?;
        self.cursor.eat_colon(context).then_some(key)
    }

    /// A flow collection or a scalar.
    fn flow(&mut self, context: Context) -> Option<Node> {
        let line = self.cursor.line();
        if self.cursor.eat(b'[') {
            let start = self.flow_items(b']', Self::flow_item)?;
            Some(self.close_list(&start))
        } else if self.cursor.eat(b'{') {
            let start = self.flow_items(b'}', Self::flow_entry)?;
            self.close_map(&start)
        } else {
            let scalar = self.cursor.scalar(context)?;
            Some(self.leaf(scalar, line))
        }
    }

    /// In a flow list, `key: value` is a map of one entry.
    fn flow_item(&mut self) -> Option<Node> {
        if matches!(self.cursor.peek(), b'[' | b'{') {
            return self.flow(Context::Flow);
        }
        let (line, scalar) = (self.cursor.line(), self.cursor.scalar(Context::Flow)?);
        if !self.cursor.eat_colon(Context::Flow) {
            return Some(self.leaf(scalar, line));
        }
        let start = self.open()?;
        let entry = self.flow_value(scalar, line)?;
        self.add(entry);
        self.close_map(&start)
    }

    fn flow_entry(&mut self) -> Option<Node> {
        let (line, key) = (self.cursor.line(), self.key(Context::Flow)?);
        self.flow_value(key, line)
    }

    /// The cursor is after the colon of `key`, which is on `line`.
    fn flow_value(&mut self, key: Value, line: u32) -> Option<Node> {
        self.cursor.skip_blanks();
        let (value, place) = self.flow(Context::Flow)?;
        self.open_values.push(key);
        Some((value, Place { line, ..place }))
    }

    fn flow_items(&mut self, closer: u8, item: fn(&mut Self) -> Option<Node>) -> Option<Start> {
        let start = self.open()?;
        loop {
            self.cursor.skip_blanks();
            if self.cursor.eat(closer) {
                return Some(start);
            }
            let item = item(self)?;
            self.add(item);
            self.cursor.skip_blanks();
            if !self.cursor.eat(b',') {
                return self.cursor.eat(closer).then_some(start);
            }
        }
    }

    fn leaf(&self, value: Value, line: u32) -> Node {
        (value, Place { line, first_child: self.places.len() })
    }

    fn open(&mut self) -> Option<Start> {
        self.depth += 1;
        let (places, values) = (self.open_places.len(), self.open_values.len());
        (self.depth < MAX_DEPTH).then_some(Start { line: self.cursor.line(), places, values })
    }

    fn add(&mut self, (value, place): Node) {
        self.open_values.push(value);
        self.open_places.push(place);
    }

    fn close_list(&mut self, start: &Start) -> Node {
        let items: Vec<_> = self.open_values.drain(start.values..).collect();
        self.close(List::from(items).into(), start)
    }

    fn close_map(&mut self, start: &Start) -> Option<Node> {
        let mut parts = self.open_values.drain(start.values..);
        let count = parts.len() / 2;
        let mut next = || parts.next().unwrap_or_default();
        let map = (0..count).map(|_| (next(), next())).collect::<Map>().with_kind(self.maps);
        drop(parts);
        // Fewer entries mean that a key is repeated.
        (map.len() == count).then(|| self.close(map.into(), start))
    }

    fn close(&mut self, value: Value, start: &Start) -> Node {
        self.depth -= 1;
        let node = self.leaf(value, start.line);
        self.places.extend(self.open_places.drain(start.places..));
        node
    }
}
