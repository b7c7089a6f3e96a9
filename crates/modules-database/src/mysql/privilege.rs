//! Privileges and their objects, as users write them and as `SHOW GRANTS` does.

use std::collections::BTreeSet;
use std::fmt;

use brine_function::prelude::*;

use super::identifier;

const ALL: &str = "ALL PRIVILEGES";

/// MySQL 8 spells a global `ALL` out; nobody holds all of these by chance.
const SIGNS_OF_ALL: [&str; 12] = [
    "SELECT",
    "INSERT",
    "UPDATE",
    "DELETE",
    "CREATE",
    "DROP",
    "RELOAD",
    "SHUTDOWN",
    "FILE",
    "SUPER",
    "CREATE TABLESPACE",
    "CREATE ROLE",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Privilege {
    name: String,
    column: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Privileges(pub BTreeSet<Privilege>);

impl Privileges {
    /// Reads `select, update (a, b)`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut all = BTreeSet::new();
        let mut inside = false;
        let ends_item = |character| {
            inside = character == '(' || inside && character != ')';
            character == ',' && !inside
        };
        for item in text.split(ends_item) {
            let (name, columns) =
                item.split_once('(').map_or((item, None), |(name, columns)| (name, Some(columns)));
            let name = name.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase();
            let is_word = |word: &str| {
                !["", "ON", "TO", "FROM"].contains(&word)
                    && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            };
            if !name.split(' ').all(is_word) {
                bail!("`{}` is not a privilege", item.trim());
            }
            let name = if name == "ALL" { ALL.into() } else { name };
            match columns {
                None => all.extend([Privilege { name, column: None }]),
                Some(columns) => {
                    all.extend(columns.trim().trim_end_matches(')').split(',').map(|column| {
                        Privilege {
                            name: name.clone(),
                            column: Some(column.trim().trim_matches('`').to_lowercase()),
                        }
                    }))
                }
            }
        }
        Ok(Self(all))
    }

    pub fn covers(&self, wanted: &Privilege) -> bool {
        let has = |name: &str| self.0.iter().any(|held| held.name == name && held.column.is_none());
        wanted.name == "USAGE" && !self.0.is_empty()
            || has(ALL)
            || self.lists(wanted)
            || wanted.name == ALL && SIGNS_OF_ALL.into_iter().all(has)
    }

    /// Whether the privilege is held in its own right, under any of MariaDB's names for it.
    pub fn lists(&self, wanted: &Privilege) -> bool {
        fn canonical(name: &str) -> &str {
            match name {
                "REPLICATION REPLICA" => "REPLICATION SLAVE",
                "BINLOG MONITOR" => "REPLICATION CLIENT",
                "REPLICA MONITOR" => "SLAVE MONITOR",
                other => other,
            }
        }
        self.0.iter().any(|held| {
            canonical(&held.name) == canonical(&wanted.name) && held.column == wanted.column
        })
    }
}

impl Privilege {
    /// Whether it gives nothing, and so cannot be revoked.
    pub fn is_usage(&self) -> bool {
        self.name == "USAGE"
    }
}

impl fmt::Display for Privileges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |privilege: &Privilege| match &privilege.column {
            Some(column) => format!("{} ({})", privilege.name, identifier(column)),
            None => privilege.name.clone(),
        };
        f.write_str(&self.0.iter().map(written).collect::<Vec<_>>().join(", "))
    }
}

/// Quotes `database.table`. With `escape`, an underscore in the database's name is no wildcard.
pub fn quote_object(text: &str, escape: bool) -> Result<String> {
    let Some((database, table)) = text.rsplit_once('.') else {
        bail!("`database` must be like `name.*` or `name.table`, not `{text}`");
    };
    let quote = |part: &str| match part.strip_prefix('`').and_then(|part| part.strip_suffix('`')) {
        _ if part == "*" => part.to_owned(),
        Some(inner) if !escape => identifier(&inner.replace("``", "`")),
        _ => identifier(part),
    };
    let pattern =
        if escape && table == "*" { database.replace('_', "\\_") } else { database.to_owned() };
    Ok(format!("{}.{}", quote(&pattern), quote(table)))
}

/// One line of `SHOW GRANTS`.
pub struct Held {
    pub privileges: Privileges,
    /// As the server quotes it.
    pub object: String,
    pub grantable: bool,
}

impl Held {
    /// Grants of roles have no object, and give `None`.
    pub fn parse(line: &str) -> Option<Self> {
        let (privileges, rest) = line.strip_prefix("GRANT ")?.split_once(" ON ")?;
        let is_unquoted = |(index, _): &(usize, &str)| rest[..*index].matches('`').count() % 2 == 0;
        let (object, rest) = rest.split_at(rest.match_indices(" TO ").find(is_unquoted)?.0);
        Some(Self {
            privileges: Privileges::parse(privileges).ok()?,
            object: object.to_owned(),
            grantable: rest.contains(" WITH GRANT OPTION"),
        })
    }

    /// Like Salt, takes an escaped and a wild underscore for the same.
    pub fn is_on(&self, object: &str) -> bool {
        self.object.replace('\\', "") == object.replace('\\', "")
    }
}
