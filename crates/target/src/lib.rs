//! Matchers that decide whether a target names a minion.
