//! The arguments that the engine reads itself, which any state may carry.

/// Defines the list, and a test that is much quicker than searching it.
macro_rules! keywords {
    ($($keyword:literal,)*) => {
        pub(crate) const KEYWORDS: &[&str] = &[$($keyword),*];

        fn is_listed(name: &str) -> bool {
            matches!(name, $($keyword)|*)
        }
    };
}

keywords![
    "aggregate",
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "force_reload_modules",
    "fun",
    "listen",
    "listen_in",
    "names",
    "no_log",
    "onchanges",
    "onchanges_any",
    "onchanges_in",
    "onfail",
    "onfail_all",
    "onfail_any",
    "onfail_in",
    "onfail_stop",
    "onlyif",
    "order",
    "parallel",
    "prereq",
    "prereq_in",
    "prerequired",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "require",
    "require_any",
    "require_in",
    "retry",
    "runas",
    "runas_password",
    "saltenv",
    "state",
    "umask",
    "unless",
    "use",
    "use_in",
    "watch",
    "watch_any",
    "watch_in",
];

/// What a state passes on to the commands of its `onlyif` and `unless`.
pub(crate) const GUARD_OPTIONS: [&str; 9] = [
    "cwd",
    "root",
    "runas",
    "env",
    "prepend_path",
    "umask",
    "timeout",
    "success_retcodes",
    "shell",
];

pub(crate) fn is_keyword(name: &str) -> bool {
    name.starts_with("__") || is_listed(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::requisite::Kind;

    #[test]
    fn every_keyword_is_found() {
        assert!(Kind::ALL.iter().all(|kind| is_keyword(kind.keyword())));
    }
}
