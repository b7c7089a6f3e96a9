//! Renderer pipes, and Salt's tags, filters and context for Jinja.
