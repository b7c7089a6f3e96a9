//! Runners and wheel functions, which run on a master.
