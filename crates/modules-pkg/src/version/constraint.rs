//! A wanted version: `1.2-3`, `1.2*`, `>=1.2` or `>=1.2,<2,!=1.5`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::{Scheme, without_epoch};
use crate::request::wildcard_matches;

/// Longer signs come first.
const OPERATORS: [(&str, &[Ordering]); 10] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    ("<>", &[Less, Greater]),
    ("==", &[Equal]),
    (">>", &[Greater]),
    ("<<", &[Less]),
    (">", &[Greater]),
    ("<", &[Less]),
    ("=", &[Equal]),
];

pub struct Constraint<'a> {
    conditions: Vec<Condition<'a>>,
    scheme: Scheme,
    ignore_epoch: Option<bool>,
}

struct Condition<'a> {
    accepted: &'static [Ordering],
    version: &'a str,
}

impl<'a> Constraint<'a> {
    /// Without `ignore_epoch`, the epoch is ignored by `=` and `!=` when they name none.
    pub fn new(text: &'a str, scheme: Scheme, ignore_epoch: Option<bool>) -> Self {
        let condition = |text: &'a str| {
            let text = text.trim();
            let signed = OPERATORS.iter().find_map(|(sign, accepted)| {
                Some(Condition { accepted, version: text.strip_prefix(sign)?.trim_start() })
            });
            signed.unwrap_or(Condition { accepted: &[Equal], version: text })
        };
        Self { conditions: text.split(',').map(condition).collect(), scheme, ignore_epoch }
    }

    /// Lets a single version stand for anything newer too.
    #[must_use]
    pub fn or_newer(mut self) -> Self {
        if let [only] = &mut *self.conditions
            && only.accepted == [Equal]
        {
            only.accepted = &[Greater, Equal];
        }
        self
    }

    /// The version or wildcard, if this is not a range.
    pub fn single(&self) -> Option<&'a str> {
        match &*self.conditions {
            [only] if only.accepted == [Equal] => Some(only.version),
            _ => None,
        }
    }

    pub fn allows(&self, version: &str) -> bool {
        self.conditions.iter().all(|condition| self.holds(condition, version))
    }

    pub fn allows_any(&self, versions: &[impl AsRef<str>]) -> bool {
        versions.iter().any(|version| self.allows(version.as_ref()))
    }

    fn holds(&self, Condition { accepted, version: wanted }: &Condition<'_>, found: &str) -> bool {
        if accepted.contains(&Equal) && wildcard_matches(wanted, found) {
            return true;
        }
        let is_equality = accepted.contains(&Less) == accepted.contains(&Greater);
        let order = if self.ignore_epoch.unwrap_or(is_equality && !wanted.contains(':')) {
            self.scheme.compare(without_epoch(found), without_epoch(wanted))
        } else {
            self.scheme.compare(found, wanted)
        };
        order.is_some_and(|order| accepted.contains(&order))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(constraint: &str, version: &str) -> bool {
        Constraint::new(constraint, Scheme::Dpkg, None).allows(version)
    }

    #[test]
    fn ranges_and_wildcards() {
        assert!(allows(">= 1.2, <2,!=1.5", "1.10"));
        assert!(!allows(">=1.2,<2,!=1.5", "1.5"));
        assert!(allows("1.2*", "1.2.3-1"));
        assert!(!allows("1.2*", "1.3"));
        assert!(Constraint::new("1.2", Scheme::Dpkg, None).or_newer().allows("1.3"));
    }

    #[test]
    fn only_equality_overlooks_the_epoch_unasked() {
        assert!(allows("1.0", "2:1.0"));
        assert!(!allows("1:1.0", "2:1.0"));
        assert!(!allows("<2.0", "2:1.0"));
        assert!(Constraint::new("<2.0", Scheme::Dpkg, Some(true)).allows("2:1.0"));
    }
}
