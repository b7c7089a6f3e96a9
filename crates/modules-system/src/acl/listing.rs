//! Access control lists as `getfacl` prints them.

use std::fmt::{self, Display};

use brine_function::prelude::*;

choice! { pub enum Class { User = "user" | "u", Group = "group" | "g", Mask = "mask" | "m", Other = "other" | "o" } }

/// Which entries are meant: `user`, `default:group`, `d:u` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Whether they are those that a folder hands to new files.
    pub is_default: bool,
    pub class: Class,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub path: String,
    /// `file`, `owner`, `group` and perhaps `flags`.
    header: Map,
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    /// Empty for the owner, the owning group, the mask and others.
    name: String,
    /// What is left after the mask.
    bits: u8,
}

impl Kind {
    fn parse(text: &str) -> Option<Self> {
        let class = text.strip_prefix("default:").or_else(|| text.strip_prefix("d:"));
        Some(Self {
            is_default: class.is_some(),
            class: Value::from(class.unwrap_or(text)).parse().ok()?,
        })
    }
}

impl FromValue for Kind {
    const EXPECTED: &'static str = "`user`, `group`, `mask` or `other`, perhaps after `default:`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        value
            .as_str()
            .and_then(Self::parse)
            .ok_or_else(|| TypeError::new(format!("expected {}", Self::EXPECTED)))
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_default { "default:" } else { "" }, self.class)
    }
}

/// The bits of `rwx` letters or an octal digit. `X` counts as `x`.
pub fn bits_of(permissions: &str) -> Option<u8> {
    permissions.chars().try_fold(0, |bits, letter| match letter {
        'r' => Some(bits | 4),
        'w' => Some(bits | 2),
        'x' | 'X' => Some(bits | 1),
        '-' => Some(bits),
        digit => Some(bits | u8::try_from(digit.to_digit(8)?).ok()?),
    })
}

pub fn letters_of(bits: u8) -> String {
    [(4, 'r'), (2, 'w'), (1, 'x')]
        .iter()
        .map(|(bit, letter)| if bits & bit == 0 { '-' } else { *letter })
        .collect()
}

impl Listing {
    pub fn parse_all(text: &str) -> Vec<Self> {
        text.split("\n\n").filter_map(Self::parse).collect()
    }

    fn parse(block: &str) -> Option<Self> {
        let mut listing = Self::default();
        for line in block.lines() {
            match line.strip_prefix("# ").and_then(|line| line.split_once(": ")) {
                Some((key, value)) => listing.header.extend([(key, unquote(value))]),
                None => listing.entries.extend(Entry::parse(line)),
            }
        }
        listing.path = listing.header.get_str("file")?.into();
        Some(listing)
    }

    /// The bits of the entry with exactly this name.
    pub fn bits(&self, kind: Kind, name: &str) -> Option<u8> {
        self.entries
            .iter()
            .find(|entry| entry.kind == kind && entry.name == name)
            .map(|entry| entry.bits)
    }

    /// As in Salt, the owner's name also stands for the owner's own entry.
    pub fn bits_for(&self, kind: Kind, name: &str) -> Option<u8> {
        self.bits(kind, name)
            .or_else(|| self.bits(kind, "").filter(|_| self.owner(kind.class) == name))
    }

    pub fn describe(&self) -> Map {
        let mut listing =
            map! { "comment" => &self.header, "user" => List::new(), "group" => List::new() };
        let flags = self.header.get_str("flags").unwrap_or_default().chars();
        listing.extend(
            ["suid", "sgid", "sticky"]
                .into_iter()
                .zip(flags)
                .filter(|(_, flag)| *flag != '-')
                .map(|(name, _)| (name, true)),
        );
        for Entry { kind, name, bits } in &self.entries {
            let permissions = map! { "read" => bits & 4 != 0, "write" => bits & 2 != 0, "execute" => bits & 1 != 0 };
            let name = if name.is_empty() { self.owner(kind.class) } else { name };
            let place = if kind.is_default { listing.child("defaults") } else { &mut listing };
            if let Some(list) =
                place.entry(kind.class.as_str()).or_insert_with(|| List::new().into()).as_list_mut()
            {
                list.push(map! { name => map! { "permissions" => permissions, "octal" => *bits } });
            }
        }
        listing
    }

    fn owner(&self, class: Class) -> &str {
        self.header
            .get_str(if class == Class::User { "owner" } else { class.as_str() })
            .unwrap_or_default()
    }
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let (entry, effective) = line.split_once("#effective:").unwrap_or((line, ""));
        let (subject, granted) = entry.trim().rsplit_once(':')?;
        let (kind, name) = subject.rsplit_once(':')?;
        let bits = bits_of(if effective.is_empty() { granted } else { effective.trim() })?;
        Some(Self { kind: Kind::parse(kind)?, name: unquote(name), bits })
    }
}

fn unquote(text: &str) -> String {
    let pieces = text.split("\\\\").map(|piece| piece.replace("\\040", " ").replace("\\012", "\n"));
    pieces.collect::<Vec<_>>().join("\\")
}
