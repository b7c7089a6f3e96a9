//! Merging one map into another.

use crate::{Map, Value};

/// What happens where both sides hold a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lists {
    #[default]
    Replace,
    /// Append the new items that the old list lacks.
    Extend,
}

impl Lists {
    /// From Salt's `merge_lists` flags.
    pub fn extend_if(merge_lists: bool) -> Self {
        if merge_lists { Self::Extend } else { Self::Replace }
    }
}

/// Merges maps at every depth; anything else in `update` wins.
pub fn recursive(base: &mut Map, update: &Map, lists: Lists) {
    for (key, new) in update {
        match (base.entry(key).or_default(), new) {
            (Value::Map(old), Value::Map(new)) => recursive(old, new, lists),
            (Value::List(old), Value::List(new)) if lists == Lists::Extend => {
                let missing: Vec<_> =
                    new.iter().filter(|item| !old.contains(item)).cloned().collect();
                old.extend(missing);
            }
            (old, _) => *old = new.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    #[test]
    fn merges_deeply_without_touching_clones() {
        let original = map! { "a" => map! { "x" => list![1, 2], "y" => 1 } };
        let mut merged = original.clone();
        recursive(
            &mut merged,
            &map! { "a" => map! { "x" => list![2, 3] }, "b" => () },
            Lists::Extend,
        );
        assert_eq!(format!("{merged:?}"), "{'a': {'x': [1, 2, 3], 'y': 1}, 'b': None}");
        assert_eq!(format!("{original:?}"), "{'a': {'x': [1, 2], 'y': 1}}");
    }
}
