//! EC2's answers as values, in the shape that Salt shows them.

use brine_diagnostic::{Result, bail};
use brine_formats::MAX_DEPTH;
use brine_value::{Map, Value, list};
use roxmltree::{Document, Node};

/// The content of the root element. A repeated element is a list, and an empty one is null.
pub fn parse(text: &str) -> Result<Value> {
    content(Document::parse(text)?.root_element(), 0)
}

fn content(element: Node<'_, '_>, depth: usize) -> Result<Value> {
    if depth > MAX_DEPTH {
        bail!("it is nested too deeply");
    }
    let mut fields = Map::new();
    for child in element.children().filter(Node::is_element) {
        let (name, value) = (child.tag_name().name(), content(child, depth + 1)?);
        match fields.get_mut(name) {
            Some(Value::List(earlier)) => earlier.push(value),
            Some(first) => *first = list![first.clone(), value].into(),
            None => drop(fields.insert(name, value)),
        }
    }
    Ok(if fields.is_empty() {
        element.text().filter(|text| !text.trim().is_empty()).into()
    } else {
        fields.into()
    })
}

/// The items of a set, however many there are.
pub fn items<'a>(parent: &'a Value, set: &str) -> &'a [Value] {
    parent.get(set).and_then(|set| set.get("item")).map_or(&[], Value::as_items)
}

/// The text at a path such as `instanceState:name`.
pub fn text<'a>(parent: &'a Value, path: &str) -> Option<&'a str> {
    parent.traverse(path, ":")?.as_str()
}
