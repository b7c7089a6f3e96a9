//! Variables, and the place in a template at which code runs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use brine_diagnostic::Diagnostic;
use brine_value::Str;

use super::blocks::Inheritance;
use crate::object::{Clear, release, suspect};
use crate::{Object, Template};

/// The steps of an import or call chain that an error lists.
const CHAIN_LENGTH: usize = 16;

#[derive(Clone)]
pub struct Frame {
    pub unit: Rc<Unit>,
    pub scope: Rc<Scope>,
    /// Whether the code stands inside an `autoescape` tag that is on.
    pub escapes: bool,
}

/// A running template.
pub struct Unit {
    pub template: Arc<Template>,
    /// The top-level variables, shared with the templates that this one extends.
    pub root: Rc<Scope>,
    pub inheritance: Rc<Inheritance>,
}

impl Frame {
    /// A frame whose assignments do not show outside it.
    pub fn inner(&self) -> Self {
        Self {
            scope: Scope::new(Some(self.scope.clone())),
            unit: self.unit.clone(),
            escapes: self.escapes,
        }
    }

    /// Forgets this frame's own variables, as between two passes of a loop.
    pub fn start_over(&mut self) {
        match Rc::get_mut(&mut self.scope) {
            Some(unshared) => unshared.variables.get_mut().clear(),
            // A macro or a loop still refers to the variables.
            None => self.scope = Scope::new(self.scope.parent.clone()),
        }
    }

    /// Places an error on `line`, or if it has a place, notes that `line` led there.
    pub fn trace(&self, line: u32, step: &str, error: Diagnostic) -> Diagnostic {
        if error.location().is_none() || error.notes().len() >= CHAIN_LENGTH {
            return self.unit.template.blame(line, error);
        }
        let note = format!("{step} at {}", self.unit.template.location(line));
        if error.notes().last() == Some(&note) { error } else { error.note(note) }
    }
}

pub struct Scope {
    variables: RefCell<Vec<Variable>>,
    parent: Option<Rc<Scope>>,
    enclosed: Cell<bool>,
}

#[derive(Clone)]
struct Variable {
    name: Str,
    value: Object,
    exported: bool,
}

impl Scope {
    pub fn new(parent: Option<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self { variables: <_>::default(), parent, enclosed: false.into() })
    }

    pub fn get(&self, name: &Str) -> Option<Object> {
        self.chain().find_map(|scope| scope.find(|variable| variable.name == *name))
    }

    /// What a template that imports this scope's template finds under `name`.
    pub fn export(&self, name: &str) -> Option<Object> {
        self.find(|variable| variable.name == name && variable.exported && !name.starts_with('_'))
    }

    pub fn set(&self, name: &Str, value: Object) {
        self.store(name, value, true);
    }

    /// Jinja does not pass an imported name on to the next importer.
    pub fn set_imported(&self, name: &Str, value: Object) {
        self.store(name, value, false);
    }

    /// All that is visible now, unaffected by later assignments.
    pub fn snapshot(&self) -> Rc<Self> {
        let copy = Self::new(None);
        for scope in self.chain() {
            copy.variables.borrow_mut().extend_from_slice(&scope.variables.borrow());
        }
        copy
    }

    /// Notes that an object refers to this scope, which may come to hold that object.
    pub fn enclose(self: &Rc<Self>) {
        if !self.enclosed.replace(true) {
            suspect(Rc::<Self>::downgrade(self));
        }
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    fn find(&self, wanted: impl Fn(&Variable) -> bool) -> Option<Object> {
        self.variables.borrow().iter().find(|it| wanted(it)).map(|it| it.value.clone())
    }

    #[inline]
    fn store(&self, name: &Str, value: Object, exported: bool) {
        let mut variables = self.variables.borrow_mut();
        match variables.iter_mut().find(|known| known.name == *name) {
            Some(known) => (known.value, known.exported) = (value, exported),
            None => variables.push(Variable { name: name.clone(), value, exported }),
        }
    }
}

impl Clear for Scope {
    fn clear(&self) {
        release(self.variables.take().into_iter().map(|variable| variable.value));
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        if self.variables.get_mut().iter().any(|variable| variable.value.can_hold_objects()) {
            self.clear();
        }
    }
}
