//! Looking up paths such as `users:0:name`.

use crate::{List, Map, Value};

impl Value {
    /// Follows `path`, split at `delimiter`, through maps and lists.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<&Value> {
        path.split(delimiter).try_fold(self, Value::step)
    }

    /// One step of a path. In a list it is a key of one of the maps there, or else an index.
    pub fn step(&self, name: &str) -> Option<&Value> {
        match self {
            Self::Map(map) => map.step(name),
            Self::List(list) => step_into_list(list, name),
            _ => None,
        }
    }
}

impl Map {
    /// See [`Value::traverse`].
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<&Value> {
        let mut names = path.split(delimiter);
        let first = self.step(names.next()?)?;
        names.try_fold(first, Value::step)
    }

    /// The entry called `name`, also when YAML made that key a number, a boolean or null.
    pub fn step(&self, name: &str) -> Option<&Value> {
        self.get(name).or_else(|| self.get(&typed_key(name)?))
    }
}

fn step_into_list<'a>(list: &'a List, name: &str) -> Option<&'a Value> {
    let Ok(index) = name.trim().parse::<i64>() else {
        return list.iter().find_map(|item| item.get(name));
    };
    list.iter().find_map(|item| item.get(&Value::Int(index))).or_else(|| {
        let distance = usize::try_from(index.unsigned_abs()).ok()?;
        list.get(if index < 0 { list.len().checked_sub(distance)? } else { distance })
    })
}

fn typed_key(name: &str) -> Option<Value> {
    match name {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        "None" | "null" | "Null" | "NULL" | "~" => Some(Value::Null),
        _ if name.contains('.') => name.parse().ok().map(Value::Float),
        _ => name.parse().ok().map(Value::Int),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Value, list, map};

    #[test]
    fn paths_cross_lists_and_typed_keys() {
        let data = map! { "ports" => map! { 80 => "http" }, "users" => list!["root", map! { "name" => "ops" }] };
        let found = |path| data.traverse(path, ":").map(Value::to_string);
        assert_eq!(found("ports:80").as_deref(), Some("http"));
        assert_eq!(found("users:name").as_deref(), Some("ops"));
        assert_eq!(found("users:-2").as_deref(), Some("root"));
        assert_eq!(found("users:2"), None);
    }
}
