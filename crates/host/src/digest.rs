//! Hashes of content.
