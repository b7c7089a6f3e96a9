//! The text of a hosts file: reading it, and the edits, laid out as Salt lays them out.

use brine_function::prelude::*;

use crate::text_file::terminate;

/// The file with one row for each address, in order of first appearance.
pub struct Table(Vec<Row>);

enum Row {
    Comment(String),
    Host(Host),
}

#[derive(Default)]
pub struct Host {
    pub address: String,
    pub names: Vec<String>,
    pub comment: Option<String>,
}

impl Host {
    fn parse(line: &str) -> Option<Self> {
        let (fields, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut fields = fields.split_whitespace().map(String::from);
        let comment = Some(comment.trim().to_owned()).filter(|comment| !comment.is_empty());
        Some(Self { address: fields.next()?, names: fields.collect(), comment })
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|other| other == name)
    }

    fn line(&self) -> String {
        let comment =
            self.comment.as_ref().map(|comment| format!("\t\t# {comment}")).unwrap_or_default();
        format!("{}\t\t{}{comment}", self.address, self.names.join(" ")).trim_end().to_owned()
            + "\n"
    }
}

impl Table {
    pub fn parse(text: &str) -> Self {
        let mut rows: Vec<Row> = Vec::new();
        let mut places = std::collections::HashMap::new();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let Some(host) = Host::parse(line) else {
                rows.push(Row::Comment(line.into()));
                continue;
            };
            let place = *places.entry(host.address.clone()).or_insert(rows.len());
            if let Some(Row::Host(first)) = rows.get_mut(place) {
                first.names.extend(host.names);
                first.comment = host.comment.or(first.comment.take());
            } else {
                rows.push(Row::Host(host));
            }
        }
        Self(rows)
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.0.iter().filter_map(|row| if let Row::Host(host) = row { Some(host) } else { None })
    }

    pub fn host(&self, address: &str) -> Option<&Host> {
        self.hosts().find(|host| host.address == address)
    }

    pub fn host_mut(&mut self, address: &str) -> Option<&mut Host> {
        self.0.iter_mut().find_map(|row| match row {
            Row::Host(host) if host.address == address => Some(host),
            _ => None,
        })
    }

    pub fn has_pair(&self, address: &str, name: &str) -> bool {
        self.host(address).is_some_and(|host| host.has(name))
    }

    pub fn add(&mut self, address: &str, name: &str) {
        match self.host_mut(address) {
            Some(host) => host.names.push(name.into()),
            None => self.0.push(Row::Host(Host {
                address: address.into(),
                names: vec![name.into()],
                comment: None,
            })),
        }
    }

    pub fn render(&self) -> String {
        let line = |row: &Row| match row {
            Row::Comment(comment) => format!("{comment}\n"),
            Row::Host(host) => host.line(),
        };
        self.0.iter().map(line).collect()
    }

    pub fn to_map(&self) -> Map {
        let (mut all, mut comments) = (Map::new(), 0..);
        for row in &self.0 {
            match row {
                Row::Comment(text) => {
                    all.insert(format!("comment-{}", comments.next().unwrap_or(0)), list![text]);
                }
                Row::Host(host) => {
                    let entry = all.child(&host.address);
                    entry.insert("aliases", host.names.as_slice());
                    entry.extend(host.comment.as_ref().map(|comment| ("comment", comment)));
                }
            }
        }
        all
    }
}

/// Takes a name from an address, and drops a line that is left without names.
pub fn without_name(text: &str, address: &str, name: &str) -> String {
    edit_lines(text, address, |host| {
        let others = host.names.iter().filter(|other| *other != name);
        let names: String = others.map(|other| format!("{other} ")).collect();
        let comment = host.comment.map(|comment| format!("# {comment}")).unwrap_or_default();
        if names.is_empty() { names } else { format!("{address}\t\t{names}{comment}\n") }
    })
}

/// Puts one line in place of all of an address's lines, or none if it has no names.
pub fn with_only(text: &str, host: &Host) -> String {
    let mut line = (!host.names.is_empty()).then(|| host.line());
    let mut edited = edit_lines(text, &host.address, |_| line.take().unwrap_or_default());
    if let Some(line) = line {
        terminate(&mut edited, "\n");
        edited += &line;
    }
    edited
}

fn edit_lines(text: &str, address: &str, mut edit: impl FnMut(Host) -> String) -> String {
    let edited = |line: &str| match Host::parse(line) {
        Some(host) if host.address == address => edit(host),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(edited).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# top\n10.0.0.1 a b # one # two\n\n10.0.0.1 c";

    #[test]
    fn lines_of_one_address_merge() {
        assert_eq!(Table::parse(TEXT).render(), "# top\n10.0.0.1\t\ta b c\t\t# one # two\n");
    }

    #[test]
    fn removal_drops_a_line_without_names() {
        assert_eq!(without_name(TEXT, "10.0.0.1", "c"), "# top\n10.0.0.1\t\ta b # one # two\n\n");
    }
}
