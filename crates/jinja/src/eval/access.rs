//! Reaching into an object: attributes, items, calls and membership.
//!
//! Python's own attributes, such as `__class__`, do not exist here, which is all the sandbox needs.

use brine_diagnostic::{Result, bail};

use super::Runtime;
use crate::object::Missing;
use crate::{Args, Object, methods};

impl Runtime<'_> {
    /// `owner.name`: the attribute, else the item, else an undefined value.
    pub fn attribute(&self, owner: &Object, name: &str) -> Result<Object> {
        let found = match (self.find_attribute(owner, name)?, owner) {
            (None, Object::Dict(dict)) => dict.get_str(name),
            (None, Object::Dynamic(object)) => object.item(self, &name.into())?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| self.missing_member(owner, name)))
    }

    /// `owner[key]`: the item, else the attribute, else an undefined value.
    pub fn item(&self, owner: &Object, key: &Object) -> Result<Object> {
        match self.find_item(owner, key)? {
            Some(found) => Ok(found),
            None => Ok(self.missing_member(owner, &key.to_text()?)),
        }
    }

    pub fn call(&self, function: &Object, args: Args) -> Result<Object> {
        match function.defined()? {
            Object::Dynamic(object) => object.call(self, args),
            _ => bail!("a value of type {} cannot be called", function.type_name()),
        }
    }

    /// `item in container`.
    pub fn contains(&self, container: &Object, item: &Object) -> Result<bool> {
        match container {
            Object::Dynamic(object) => object.contains(self, item),
            _ => container.holds(item),
        }
    }

    pub(crate) fn find_attribute(&self, owner: &Object, name: &str) -> Result<Option<Object>> {
        match owner.defined()? {
            _ if name.starts_with('_') => Ok(None),
            Object::Dynamic(object) => object.attribute(self, name),
            _ => Ok(methods::attribute(owner, name)),
        }
    }

    pub(crate) fn find_item(&self, owner: &Object, key: &Object) -> Result<Option<Object>> {
        if let Object::Undefined(undefined) = key {
            // Only a mapping looks at the key. A sequence leaves the complaint to whoever uses the item.
            if !matches!(owner.defined()?, Object::Dict(_) | Object::Dynamic(_)) {
                return Ok(Some(key.clone()));
            }
            undefined.tolerate(())?;
        }
        let found = match owner.defined()? {
            Object::Dict(dict) => dict.get(key).unwrap_or(None),
            Object::Dynamic(object) => object.item(self, key)?,
            _ => key.as_i64().and_then(|index| owner.at(index)),
        };
        match (found, key.as_str()) {
            (None, Some(name)) => self.find_attribute(owner, name),
            (found, _) => Ok(found),
        }
    }

    pub(crate) fn missing_member(&self, owner: &Object, key: &str) -> Object {
        if key.starts_with("__") && key.ends_with("__") {
            return self.undefined(&format!("the sandbox does not allow `{key}`"));
        }
        self.missing(Missing::Member { owner: owner.type_name(), key: key.into() })
    }
}
