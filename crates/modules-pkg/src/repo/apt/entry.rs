//! One entry of apt's sources, in the one-line or the deb822 format of sources.list(5).

use std::collections::BTreeSet;
use std::fmt::Write;

pub const ARCH: &str = "arch";
pub const SIGNED_BY: &str = "signed-by";
pub const TRUSTED: &str = "trusted";

/// The options whose deb822 field is not simply the capitalised name.
const FIELDS: [(&str, &str); 4] = [
    (ARCH, "Architectures"),
    (SIGNED_BY, "Signed-By"),
    ("lang", "Languages"),
    ("target", "Targets"),
];

/// A one-line entry has one type, one address and one suite.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub disabled: bool,
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub comps: Vec<String>,
    /// As the one-line format writes them, in order.
    pub options: Vec<(String, String)>,
    /// What follows the `#`.
    pub comment: Option<String>,
}

impl Entry {
    /// `None` for anything but a source, which may be commented out.
    pub fn from_line(line: &str) -> Option<Self> {
        let line = line.trim();
        let (disabled, line) = line.strip_prefix('#').map_or((false, line), |rest| (true, rest));
        let (line, comment) = line
            .split_once('#')
            .map_or((line, None), |(line, comment)| (line, Some(comment.into())));
        let (kind, rest) = line.trim().split_once(char::is_whitespace)?;
        if !["deb", "deb-src", "rpm", "rpm-src"].contains(&kind) || line.contains('\n') {
            return None;
        }
        let rest = rest.trim_start();
        let (options, rest) =
            rest.strip_prefix('[').map_or(Some(("", rest)), |inner| inner.split_once(']'))?;
        let option =
            |option: &str| option.split_once('=').map(|(name, value)| (name.into(), value.into()));
        let mut words = words(rest);
        Some(Self {
            disabled,
            types: vec![kind.into()],
            uris: vec![words.next()?],
            suites: vec![words.next()?],
            comps: words.collect(),
            options: options.split_whitespace().map(option).collect::<Option<_>>()?,
            comment,
        })
    }

    pub fn to_line(&self) -> String {
        let options: Vec<_> =
            self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut words = Vec::from_iter(self.disabled.then(|| "#".to_owned()));
        words.extend(self.types.first().cloned());
        words.extend((!options.is_empty()).then(|| format!("[{}]", options.join(" "))));
        words.extend(self.uris.first().into_iter().chain(self.suites.first()).cloned());
        words.push(self.comps.join(" "));
        words.extend(self.comment.iter().map(|comment| format!("#{comment}")));
        words.join(" ").trim_end().into()
    }

    /// `None` for a paragraph without types, such as one of comments.
    pub fn from_stanza(stanza: &str) -> Option<Self> {
        let mut entry = Self::default();
        for (field, value) in fields(stanza) {
            match &*field.to_lowercase() {
                "types" => entry.types = words(&value).collect(),
                "uris" => entry.uris = words(&value).collect(),
                "suites" => entry.suites = words(&value).collect(),
                "components" => entry.comps = words(&value).collect(),
                "enabled" => entry.disabled = is_no(&value),
                name => entry.options.push(
                    match FIELDS.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)) {
                        Some((option, _)) if *option != SIGNED_BY => {
                            ((*option).into(), words(&value).collect::<Vec<_>>().join(","))
                        }
                        _ => (name.into(), value),
                    },
                ),
            }
        }
        let header: Vec<_> = stanza.lines().map_while(|line| line.strip_prefix('#')).collect();
        entry.comment = (!header.is_empty()).then(|| header.join(" "));
        Some(entry).filter(|entry| !entry.types.is_empty())
    }

    /// Rewrites only the fields of `old` that differ, so that its comments and layout stay.
    pub fn to_stanza(&self, old: &str) -> String {
        let before = Self::from_stanza(old).unwrap_or_default();
        let (was, wanted) = (before.fields(), self.fields());
        let find = |fields: &[(String, String)], name: &str| {
            fields
                .iter()
                .find(|(field, _)| field.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.clone())
        };
        let is_recommented = before.comment != self.comment;
        let mut text = self
            .comment
            .iter()
            .filter(|_| is_recommented)
            .map(|comment| format!("#{comment}\n"))
            .collect();
        let mut pending: Vec<_> = wanted
            .iter()
            .filter(|(name, value)| find(&was, name).as_ref() != Some(value))
            .collect();
        let write = |text: &mut String, (name, value): &(String, String)| {
            let _ = writeln!(text, "{name}: {value}");
        };
        let mut is_kept = true;
        for line in old.lines().skip_while(|line| is_recommented && line.starts_with('#')) {
            if let Some(name) = field_name(line) {
                is_kept = find(&was, name) == find(&wanted, name);
                let place = pending.iter().position(|(field, _)| field.eq_ignore_ascii_case(name));
                is_kept &= place.is_none();
                place.into_iter().for_each(|place| write(&mut text, pending.remove(place)));
            }
            if is_kept || line.starts_with('#') {
                text.extend([line, "\n"]);
            }
        }
        pending.into_iter().for_each(|field| write(&mut text, field));
        text
    }

    /// The deb822 fields that have a value.
    fn fields(&self) -> Vec<(String, String)> {
        let lists = [
            ("Types", &self.types),
            ("URIs", &self.uris),
            ("Suites", &self.suites),
            ("Components", &self.comps),
        ];
        let mut fields: Vec<_> =
            lists.iter().map(|(name, list)| ((*name).to_owned(), list.join(" "))).collect();
        fields.extend(self.options.iter().map(|(option, value)| {
            match FIELDS.iter().find(|(known, _)| known == option) {
                Some((SIGNED_BY, field)) => ((*field).into(), value.clone()),
                Some((_, field)) => ((*field).into(), value.replace(',', " ")),
                None => (capitalised(option), value.clone()),
            }
        }));
        fields.extend(self.disabled.then(|| ("Enabled".into(), "no".into())));
        fields.retain(|(_, value)| !value.is_empty());
        // The order in which Salt writes a new stanza.
        let last = ["Trusted", "Enabled", "Signed-By", "Architectures"];
        fields.sort_by_key(|(name, _)| last.iter().position(|known| known == name));
        fields
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(option, _)| option == name).map(|(_, value)| &**value)
    }

    /// An empty value removes the option.
    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|(option, _)| option == name) {
            Some((_, old)) => *old = value.into(),
            None => self.options.push((name.into(), value.into())),
        }
        self.options.retain(|(_, value)| !value.is_empty());
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option(ARCH).into_iter().flat_map(|list| list.split(',')).collect()
    }

    /// Whether this entry has the first type, address and suite of another.
    pub fn covers(&self, other: &Self) -> bool {
        let bare = |uri: &String| uri.trim_end_matches('/').to_owned();
        other.types.first().is_some_and(|kind| self.types.contains(kind))
            && other.suites.first().is_some_and(|suite| self.suites.contains(suite))
            && other
                .uris
                .first()
                .is_some_and(|uri| self.uris.iter().any(|own| bare(own) == bare(uri)))
    }

    /// Whether it is the repository that `other` names, with at least one of its components.
    pub fn matches(&self, other: &Self) -> bool {
        self.covers(other)
            && (other.comps.is_empty() || other.comps.iter().any(|comp| self.comps.contains(comp)))
    }

    /// Equality, but for the order of lists and the space around the comment.
    pub fn means_the_same(&self, other: &Self) -> bool {
        let essence = |entry: &Self| {
            let options = entry
                .options
                .iter()
                .flat_map(|(name, list)| list.split(',').map(move |item| format!("{name}={item}")));
            let lists = [&entry.types, &entry.uris, &entry.suites, &entry.comps]
                .map(|list| BTreeSet::from_iter(list.clone()));
            (
                entry.disabled,
                lists,
                options.collect::<BTreeSet<_>>(),
                entry.comment.as_ref().map(|comment| comment.trim().to_owned()),
            )
        };
        essence(self) == essence(other)
    }
}

pub fn is_no(word: &str) -> bool {
    ["no", "false", "without", "off", "disable", "0"].contains(&&*word.to_lowercase())
}

/// Splits at white space, except in brackets, where the name of a CD has some.
fn words(text: &str) -> impl Iterator<Item = String> {
    let mut in_brackets = false;
    let is_gap = move |c: char| {
        in_brackets = (in_brackets || c == '[') && c != ']';
        c.is_whitespace() && !in_brackets
    };
    text.split(is_gap).filter(|word| !word.is_empty()).map(String::from)
}

fn field_name(line: &str) -> Option<&str> {
    line.split_once(':').map(|(name, _)| name).filter(|_| !line.starts_with([' ', '\t', '#']))
}

/// Each field with its continuation lines.
fn fields(stanza: &str) -> Vec<(&str, String)> {
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in stanza.lines().filter(|line| !line.starts_with('#')) {
        match (field_name(line).and(line.split_once(':')), fields.last_mut()) {
            (Some((name, value)), _) => fields.push((name, value.trim().into())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => {}
        }
    }
    fields
}

fn capitalised(option: &str) -> String {
    let starts_word = [true].into_iter().chain(option.chars().map(|c| c == '-'));
    option
        .chars()
        .zip(starts_word)
        .map(|(c, starts)| if starts { c.to_ascii_uppercase() } else { c })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn reads_lines_and_passes_over_prose() {
        let entry = Entry::from_line(
            "#deb [ arch=amd64,i386 trusted=yes ] cdrom:[Disc 1]/ stable main # old",
        )
        .unwrap();
        assert_eq!(
            entry.to_line(),
            "# deb [arch=amd64,i386 trusted=yes] cdrom:[Disc 1]/ stable main # old"
        );
        for line in [
            "",
            "# See the manual",
            "deb http://a",
            "deb [arch=amd64 http://a b",
            "deb a b\ndeb c d",
        ] {
            assert_eq!(Entry::from_line(line), None, "{line}");
        }
    }

    #[test]
    fn editing_a_stanza_keeps_the_rest_of_it() {
        let old = "Types: deb\n# mirror\nuris:  http://a\nSuites: x\n y\nEnabled: no\nSigned-By:\n -----BEGIN\n .\n";
        let mut entry = Entry::from_stanza(old).unwrap();
        assert_eq!(entry.to_stanza(old), old);
        entry.disabled = false;
        entry.suites.pop();
        entry.set_option(ARCH, "amd64,i386");
        let new = "Types: deb\n# mirror\nuris:  http://a\nSuites: x\nSigned-By:\n -----BEGIN\n .\nArchitectures: amd64 i386\n";
        assert_eq!(entry.to_stanza(old), new);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_written_reads_back(line in "#? ?deb (\\[(arch=a,b )?(lang=de )?(x-y=z)?\\] )?[a-z:/é]{1,6}( [a-z./]{1,3}){1,3}( #[a-z]{1,3})?") {
            let entry = Entry::from_line(&line).unwrap();
            prop_assert_eq!(&Entry::from_line(&entry.to_line()).unwrap(), &entry);
            prop_assert!(Entry::from_stanza(&entry.to_stanza("")).unwrap().means_the_same(&entry));
        }
    }
}
