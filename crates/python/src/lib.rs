//! The host process for users' own Python.
