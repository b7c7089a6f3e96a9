//! How each package manager orders versions, and the conditions that users put on them.

mod apk;
mod constraint;
mod dpkg;
mod rpm;

use std::cmp::Ordering;

pub use constraint::Constraint;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Dpkg,
    Rpm,
    Pacman,
    Apk,
}

impl Scheme {
    /// `None` if the package manager would reject either version.
    pub fn compare(self, left: &str, right: &str) -> Option<Ordering> {
        match self {
            Self::Dpkg => dpkg::compare(left, right),
            Self::Rpm => Some(rpm::compare(left, right, rpm::compare_rpm_part)),
            Self::Pacman => Some(rpm::compare(left, right, rpm::compare_pacman_part)),
            Self::Apk => apk::compare(left, right),
        }
    }

    pub fn is_newer(self, version: &str, than: &str) -> bool {
        self.compare(version, than) == Some(Ordering::Greater)
    }

    /// Puts the newest version first, and drops repeats.
    pub fn sort_newest_first(self, versions: &mut Vec<String>) {
        // An insertion sort, because rpm's order is not total: a version without a release equals any with one.
        for version in std::mem::take(versions) {
            if !versions.contains(&version) {
                let newer = versions.iter().take_while(|other| !self.is_newer(&version, other));
                versions.insert(newer.count(), version);
            }
        }
    }
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

/// Takes the longest prefix whose characters all pass `test`.
fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

fn take_digits<'a>(text: &mut &'a str) -> &'a str {
    take_while(text, |c| c.is_ascii_digit())
}

/// Compares runs of digits of any length.
fn compare_numbers(left: &str, right: &str) -> Ordering {
    let (left, right) = (left.trim_start_matches('0'), right.trim_start_matches('0'));
    (left.len(), left).cmp(&(right.len(), right))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn assert_ascending(scheme: Scheme, versions: &str) {
        let versions: Vec<_> = versions.split_whitespace().collect();
        for (i, left) in versions.iter().enumerate() {
            for (j, right) in versions.iter().enumerate() {
                assert_eq!(scheme.compare(left, right), Some(i.cmp(&j)), "{left} and {right}");
            }
        }
    }

    #[test]
    fn each_scheme_has_its_own_order() {
        assert_ascending(
            Scheme::Dpkg,
            "1.0~~ 1.0~rc1 1.0 1.0-1~bpo1 1.0-1 1.0-1+b1 1.0a 1.0+x 1.0.1 1.9 1.10 99999999999999999999 1:0.1",
        );
        assert_ascending(Scheme::Rpm, "1.0~rc1 1.0 1.0^git1 1.0a 1.0.1 1.9-2 1.9-10 1.10 1:0.1");
        assert_ascending(Scheme::Pacman, "1.0a 1.0beta 1.0rc 1.0 1.0.a 1.0.1 1.1-1 1.1-2 1:0.1");
        assert_ascending(
            Scheme::Apk,
            "1.0_alpha 1.0_rc1 1.0_rc2 1.0 1.0-r1 1.0-r10 1.0_p1 1.0a 1.0.1 1.9 1.10",
        );
    }

    #[test]
    fn versions_that_are_written_differently_may_be_equal() {
        assert_eq!(Scheme::Dpkg.compare("0:1.01-0", "1.1"), Some(Ordering::Equal));
        assert_eq!(Scheme::Rpm.compare("1.0-3.el9", "1_0"), Some(Ordering::Equal));
        assert_eq!(Scheme::Dpkg.compare("1 0", "1"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn swapping_reverses_the_order(left in "[0-2ap.~^:_é+-]{0,8}", right in "[0-2ap.~^:_é+-]{0,8}") {
            for scheme in [Scheme::Dpkg, Scheme::Rpm, Scheme::Pacman, Scheme::Apk] {
                let reversed = scheme.compare(&right, &left).map(Ordering::reverse);
                prop_assert_eq!(scheme.compare(&left, &right), reversed);
            }
        }
    }
}
