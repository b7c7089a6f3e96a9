//! What a program plugs into the engine.

use std::any::Any;
use std::sync::Arc;

use brine_diagnostic::{Result, bail};
use brine_value::{Map, Str, Value};

use crate::{Args, Object, Runtime, Template};

/// Everything that a render needs from outside. Methods may start other renders.
pub trait Host {
    /// Finds the template that `from` imports, includes or extends as `name`.
    ///
    /// Asked once a render for each pair of `name` and `from`. Templates with the same
    /// [`Template::file`] share one module when imported without context.
    fn load(&self, _name: &str, _from: &Template) -> Result<Option<Loaded>> {
        Ok(None)
    }

    /// A variable that every template sees. A found one is kept for the rest of the render.
    fn global(&self, _name: &str) -> Result<Option<Object>> {
        Ok(None)
    }

    /// Whether [`Host::filter`] handles `name`. The host's filters hide Jinja's.
    fn has_filter(&self, _name: &str) -> bool {
        false
    }

    fn filter(&self, _rt: &Runtime, name: &str, _value: Object, _args: Args) -> Result<Object> {
        bail!("there is no filter `{name}`")
    }

    /// Whether [`Host::test`] handles `name`. The host's tests hide Jinja's.
    fn has_test(&self, _name: &str) -> bool {
        false
    }

    fn test(&self, _rt: &Runtime, name: &str, _value: Object, _args: Args) -> Result<bool> {
        bail!("there is no test `{name}`")
    }

    /// Runs what [`Object::host_function`] made.
    fn call(&self, _rt: &Runtime, name: &str, _args: Args) -> Result<Object> {
        bail!("there is no function `{name}`")
    }

    /// Writes a list, tuple, set or dict that `{{ }}` prints. See [`Object::write_with_plain_dicts`].
    fn finalize(&self, container: &Object, out: &mut String) -> Result<()> {
        container.write_str(out)
    }
}

/// A template that the host has found.
#[derive(Clone)]
pub struct Loaded {
    pub template: Arc<Template>,
    /// Variables that hide the host's globals when the template runs without context.
    pub globals: Vec<(Str, Object)>,
}

/// The entries of a dict that are dear to compute. See [`crate::Dict::lazy`].
pub trait LazyMap {
    fn get(&self, key: &str) -> Option<Value>;
    fn all(&self) -> Map;
}

/// An object with behaviour of its own. A method is an attribute that can be called.
///
/// As in Jinja, `a.b` tries the attribute and then the item, and `a['b']` the reverse.
pub trait Dynamic: Any {
    /// The Python class's name.
    fn type_name(&self) -> &'static str;

    fn attribute(&self, _rt: &Runtime, _name: &str) -> Result<Option<Object>> {
        Ok(None)
    }

    fn item(&self, _rt: &Runtime, _key: &Object) -> Result<Option<Object>> {
        Ok(None)
    }

    fn is_callable(&self) -> bool {
        false
    }

    fn call(&self, _rt: &Runtime, _args: Args) -> Result<Object> {
        bail!("a value of type {} cannot be called", self.type_name())
    }

    /// `key in self`.
    fn contains(&self, rt: &Runtime, key: &Object) -> Result<bool> {
        Ok(self.item(rt, key)?.is_some())
    }

    /// What a loop over the object yields, if there can be one.
    fn elements(&self) -> Option<Vec<Object>> {
        None
    }

    fn length(&self) -> Option<usize> {
        self.elements().map(|elements| elements.len())
    }

    fn is_truthy(&self) -> bool {
        true
    }

    /// `self <operator> other`, or the reverse if `reflected`; `None` if it is not supported.
    ///
    /// The operators are `+ - * / // % **`.
    fn operate(
        &self,
        _operator: &str,
        _other: &Object,
        _reflected: bool,
    ) -> Result<Option<Object>> {
        Ok(None)
    }

    /// The order for `==`, `<` and the like; `None` leaves only identity.
    fn compare(&self, _other: &Object) -> Option<std::cmp::Ordering> {
        None
    }

    /// Python's `repr()`.
    fn repr(&self) -> Result<String> {
        Ok(format!("<{}>", self.type_name()))
    }

    /// Python's `str()`.
    fn text(&self) -> Result<String> {
        self.repr()
    }

    /// The object as data, for a function or a serializer.
    fn freeze(&self) -> Result<Value> {
        bail!("a value of type {} cannot be used as data", self.type_name())
    }
}
