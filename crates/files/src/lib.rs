//! File sources, and fetching files by URL.
