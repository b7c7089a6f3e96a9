//! YAML, JSON, TOML and msgpack to and from values, and Python's regular expressions.
