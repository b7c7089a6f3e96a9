//! Distinguished names.

use std::fmt;

use brine_function::prelude::*;

use super::der::{self, Element, oid, sequence, tagged};

/// In the order that a subject lists them: the argument, its OID, and its name in RFC 4514 if it has one.
pub const ATTRIBUTES: [(&str, &str, bool); 13] = [
    ("C", "2.5.4.6", true),
    ("ST", "2.5.4.8", true),
    ("L", "2.5.4.7", true),
    ("STREET", "2.5.4.9", true),
    ("O", "2.5.4.10", true),
    ("OU", "2.5.4.11", true),
    ("CN", "2.5.4.3", true),
    ("MAIL", "1.2.840.113549.1.9.1", false),
    ("SN", "2.5.4.4", false),
    ("GN", "2.5.4.42", false),
    ("UID", "0.9.2342.19200300.100.1.1", true),
    ("SERIALNUMBER", "2.5.4.5", false),
    ("DC", "0.9.2342.19200300.100.1.25", true),
];

/// As it is encoded. Two names are equal if they say the same, in whatever string types.
#[derive(Clone)]
pub struct Name(pub Vec<u8>);

/// OIDs with their values.
type Component = Vec<(String, String)>;

impl Name {
    /// From RFC 4514 text, a list of its components, or a mapping such as `{CN: example.com}`.
    pub fn parse(value: &Value) -> Result<Self> {
        let components = match value {
            Value::Str(text) => {
                split(text, ',').iter().rev().map(|part| component(part)).collect::<Result<_>>()?
            }
            Value::List(parts) => {
                parts.iter().map(|part| component(&part.to_text())).collect::<Result<_>>()?
            }
            Value::Map(fields) => (ATTRIBUTES.iter())
                .filter_map(|(key, oid, _)| {
                    Some(vec![(
                        oid.to_string(),
                        fields.get(*key).filter(|value| !value.is_null())?.to_string(),
                    )])
                })
                .collect::<Vec<Component>>(),
            _ => bail!("a subject cannot be {}", value.kind()),
        };
        let mut content = Vec::new();
        for component in components {
            let mut attributes = component
                .iter()
                .map(|(id, text)| attribute(id, text))
                .collect::<Result<Vec<_>>>()?;
            attributes.sort();
            content.extend(tagged(der::SET, attributes.concat()));
        }
        Ok(Self(sequence(&[&content])))
    }

    fn components(&self) -> Vec<Component> {
        let attribute = |pair: Element<'_>| {
            Some((
                pair.child(0)?.dotted(),
                String::from_utf8_lossy(pair.child(1)?.content).into_owned(),
            ))
        };
        let sets = Element::parse(&self.0).map(Element::children).unwrap_or_default();
        sets.into_iter()
            .map(|set| set.children().into_iter().filter_map(attribute).collect())
            .collect()
    }

    pub fn fields(&self) -> Map {
        let all = self.components().concat();
        ATTRIBUTES
            .iter()
            .filter_map(|(key, oid, _)| Some((key, &all.iter().find(|(id, _)| id == oid)?.1)))
            .collect()
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.components() == other.components()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |(id, text): &(String, String)| {
            let key = ATTRIBUTES
                .iter()
                .find(|(_, oid, is_named)| oid == id && *is_named)
                .map_or(id.as_str(), |(key, ..)| key);
            let escaped = "\\\"+,;<>"
                .chars()
                .fold(text.clone(), |text, special| text.replace(special, &format!("\\{special}")));
            format!("{key}={escaped}")
        };
        let parts: Vec<_> = self
            .components()
            .iter()
            .rev()
            .map(|set| set.iter().map(written).collect::<Vec<_>>().join("+"))
            .collect();
        f.write_str(&parts.join(","))
    }
}

fn attribute(id: &str, text: &str) -> Result<Vec<u8>> {
    const UTF8: u8 = 0x0c;
    const PRINTABLE: u8 = 0x13;
    const IA5: u8 = 0x16;
    let tag = match ATTRIBUTES.iter().find(|(_, oid, _)| *oid == id).map(|(key, ..)| *key) {
        Some("C") if text.len() != 2 || !text.is_ascii() => {
            bail!("`C` must be a country's two letters, not `{text}`")
        }
        Some("C" | "SERIALNUMBER") => PRINTABLE,
        Some("MAIL" | "DC") => IA5,
        _ => UTF8,
    };
    Ok(sequence(&[&oid(id)?, &tagged(tag, text)]))
}

fn component(text: &str) -> Result<Component> {
    let pair = |part: &&str| {
        let Some((key, value)) = part.split_once('=') else {
            bail!("`{part}` in a subject is not like `CN=name`")
        };
        let id = ATTRIBUTES
            .iter()
            .find(|(name, ..)| *name == key.trim())
            .map_or(key.trim(), |(_, oid, _)| oid);
        Ok((
            id.to_owned(),
            value.split("\\\\").map(|piece| piece.replace('\\', "")).collect::<Vec<_>>().join("\\"),
        ))
    };
    split(text, '+').iter().map(pair).collect()
}

/// Splits where the separator has no backslash before it.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut escaped = false;
    let separates = |character| {
        let was_escaped = escaped;
        escaped = character == '\\' && !was_escaped;
        character == separator && !was_escaped
    };
    text.split(separates).collect()
}
