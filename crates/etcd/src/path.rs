//! Keys as paths with `/` between their segments.

use brine_diagnostic::{Result, bail};
use brine_value::{Map, Value};

/// Deeper trees would exhaust the stack of whatever walks them.
const MAX_DEPTH: usize = 100;

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

pub fn last_segment(path: &str) -> &str {
    segments(path).last().unwrap_or_default()
}

/// Whether `key` is `root` or is below it.
pub fn is_within(key: &str, root: &str) -> bool {
    let mut key = segments(key);
    segments(root).all(|segment| key.next() == Some(segment))
}

/// Puts a value into `tree` at a relative path. An empty value may stand for a directory.
pub fn insert(mut tree: &mut Map, path: &str, value: Value) -> Result<()> {
    let names: Vec<_> = segments(path).collect();
    if names.len() > MAX_DEPTH {
        bail!("it is more than {MAX_DEPTH} levels deep");
    }
    let Some((last, parents)) = names.split_last() else {
        if value != "" {
            bail!("it has a value and no name");
        }
        return Ok(());
    };
    for parent in parents {
        if tree.get(*parent).is_some_and(|above| above.as_map().is_none() && *above != "") {
            bail!("`{parent}` above it has a value of its own");
        }
        if tree.get(*parent).is_some_and(|above| *above == "") {
            tree.insert(*parent, Map::new());
        }
        tree = tree.child(*parent);
    }
    match tree.get(*last) {
        Some(_) if value == "" => {}
        Some(earlier) if *earlier != "" => bail!("another key has the same place in the tree"),
        _ => drop(tree.insert(*last, value)),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_match_whole_segments() {
        assert!(is_within("/p/node1/secret", "/p/node1/") && is_within("/p/node1", "/p/node1"));
        assert!(!is_within("/p/node10/secret", "/p/node1") && !is_within("/p", "/p/node1"));
    }

    #[test]
    fn only_an_empty_key_may_also_be_a_parent() {
        let mut tree = Map::new();
        for (path, value) in [("a", ""), ("a/", ""), ("a/b", "1"), ("c", "2")] {
            insert(&mut tree, path, value.into()).unwrap();
        }
        assert_eq!(format!("{tree:?}"), "{'a': {'b': '1'}, 'c': '2'}");
        assert!(insert(&mut tree, "c/d", "3".into()).is_err());
    }
}
