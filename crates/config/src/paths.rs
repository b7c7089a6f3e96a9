//! Settings that are paths.

use std::path::{Path, PathBuf};

use brine_diagnostic::Result;
use brine_value::OneOrMany;

use crate::Layers;

/// Moves the paths that a minion writes to below `root_dir`, and below its id where that is asked for.
pub fn place_under_root(layers: &mut Layers, root_dir: &Path, id: &str) -> Result<()> {
    let per_minion: OneOrMany<String> = layers.get("append_minionid_config_dirs")?;
    for name in ["pki_dir", "cachedir", "sock_dir", "extension_modules", "pidfile", "log_file"] {
        let Some(written) = layers.name(name)? else { continue };
        // A log may go to a socket, as in `udp://host:514`.
        if written.contains("://") {
            continue;
        }
        let mut path = PathBuf::from(written.as_str());
        if per_minion.iter().any(|listed| listed == name) {
            path = match (name, path.file_name()) {
                ("pidfile", Some(file)) => path.with_file_name("salt").join(id).join(file),
                _ => path.join(id),
            };
        }
        if !path.starts_with(root_dir) {
            path = root_dir.join(path.strip_prefix("/").unwrap_or(&path));
        }
        layers.set(name, path);
    }
    Ok(())
}

/// What exists and matches a shell pattern, in order of name. Wildcards skip hidden files.
pub fn expand_glob(pattern: &str) -> Vec<PathBuf> {
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    glob::glob_with(pattern, options).into_iter().flatten().flatten().collect()
}
