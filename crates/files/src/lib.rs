//! File sources, and fetching files by URL.

mod contents;
pub mod fetch;
mod ftp;
pub mod git;
pub mod http;
mod layered;
mod proxy;
mod roots;
mod url;

pub use layered::{Layered, backends, configured};
pub use roots::Roots;
pub use url::{Url, redact};

/// `path` without `.` and `..`, or `None` if it is absolute or climbs out of where it starts.
pub fn contained(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn paths_stay_inside() {
        assert_eq!(contained("a/./b//../c").as_deref(), Some("a/c"));
        assert_eq!(contained("a/../../c"), None);
        assert_eq!(contained("/etc/passwd"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_contained_path_has_a_parent_step(path in "[a./]{0,12}") {
            let inside = contained(&path).unwrap_or_default();
            prop_assert!(!inside.starts_with('/') && inside.split('/').all(|part| part != ".."));
        }
    }
}
