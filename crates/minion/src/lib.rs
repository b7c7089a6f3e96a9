//! The minion daemon, its workers and its spool.
