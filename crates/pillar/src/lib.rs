//! Compiling a minion's pillar.
