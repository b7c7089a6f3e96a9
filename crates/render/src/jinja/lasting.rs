//! `pillar` and `grains`. Formulas change them in one file for the files after it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Result};
use brine_function::services::{Grains, Pillar};
use brine_jinja::{Dict, LazyMap, Object};
use brine_value::{Map, Str, Value};

use super::{Purpose, Salt};

impl Salt<'_> {
    /// What functions see.
    pub fn pillar(&self) -> &Dict {
        let thaw = || {
            let original = self.cx.pillar();
            (original.data.clone().into(), original)
        };
        &self.pillar.get_or_init(thaw).0
    }

    /// SLS files share a copy that functions do not see.
    pub fn pillar_variable(&self) -> &Dict {
        match self.purpose {
            Purpose::Text => self.pillar(),
            Purpose::Data => self.pillar_copy.get_or_init(|| self.shared_pillar().into()),
        }
    }

    fn shared_pillar(&self) -> Map {
        let left = self.cx.scope().pillar.left_by_templates().pillar.clone();
        left.unwrap_or_else(|| self.cx.pillar().data.clone())
    }

    /// The functions' pillar as this template has left it, if it changed anything.
    pub fn changed_pillar(&self) -> Result<Option<Pillar>> {
        let Some((seen, original)) = self.pillar.get() else { return Ok(None) };
        Ok(match Object::from(seen.clone()).freeze_changed(&original.data.clone().into())? {
            Value::Map(data) if data != original.data => {
                Some(Pillar { data, errors: original.errors.clone() })
            }
            _ => None,
        })
    }

    pub fn grains(&self) -> &Dict {
        let thaw = || {
            let reads = Rc::<RefCell<Reads>>::default();
            let lazy = LazyGrains {
                real: self.cx.session().grains.clone(),
                changed: self.changed_grains(),
                reads: Rc::clone(&reads),
            };
            (Dict::lazy(lazy), reads)
        };
        &self.grains.get_or_init(thaw).0
    }

    /// A template's change gives way once the grain itself has changed, as by a state.
    fn changed_grains(&self) -> Map {
        let cell = &self.cx.scope().pillar;
        let before = cell.left_by_templates().real_grains.clone();
        for (name, _) in before.iter().filter(|(name, value)| self.real_grain(name) != **value) {
            cell.left_by_templates().grains.remove(name);
        }
        cell.left_by_templates().grains.clone()
    }

    fn real_grain(&self, name: &Value) -> Value {
        self.cx.grains().get(&name.to_text()).unwrap_or_default()
    }

    /// What is not data, such as a macro, or is past the limits, does not outlast the render.
    pub fn leave_changes(&self) {
        let cell = &self.cx.scope().pillar;
        let warn = |problem: &Diagnostic| {
            tracing::warn!("A template's changes to `pillar` end with its file: {problem}");
        };
        let frozen = |copy: &Dict| {
            Object::from(copy.clone())
                .freeze_changed(&self.shared_pillar().into())
                .inspect_err(warn)
        };
        if let Some(Ok(Value::Map(copy))) = self.pillar_copy.get().map(frozen) {
            cell.left_by_templates().pillar = Some(copy);
        }
        if let Ok(Some(changed)) = self.changed_pillar().inspect_err(warn) {
            let before = self.cx.pillar().data.clone();
            cell.left_by_templates().pillar.get_or_insert(before);
            cell.replace(changed);
        }
        if let Some((seen, reads)) = self.grains.get() {
            let changes = reads.take().changes_in(seen);
            for (name, value) in &changes {
                let real = self.real_grain(name);
                let mut left = cell.left_by_templates();
                left.real_grains.insert(name, real);
                left.grains.insert(name, value);
            }
        }
    }
}

/// The grains that a template could have changed, as it got them. Asking for the others would compute them.
#[derive(Default)]
pub struct Reads {
    containers: Vec<(Str, Value)>,
    /// Adding to a dict reads all of it.
    all: Option<Map>,
}

impl Reads {
    fn changes_in(self, seen: &Dict) -> Map {
        let (before, names): (Map, Vec<Str>) = match self.all {
            Some(all) => {
                (all, seen.keys().iter().filter_map(Object::as_str).map(Str::from).collect())
            }
            None => {
                let names = self.containers.iter().map(|(name, _)| name.clone()).collect();
                (self.containers.into_iter().collect(), names)
            }
        };
        let now =
            names.into_iter().filter_map(|name| Some((seen.get_str(&name)?.freeze().ok()?, name)));
        now.filter(|(value, name)| before.get(name.as_str()) != Some(value))
            .map(|(value, name)| (name, value))
            .collect()
    }
}

struct LazyGrains {
    real: Arc<dyn Grains>,
    changed: Map,
    reads: Rc<RefCell<Reads>>,
}

impl LazyMap for LazyGrains {
    fn get(&self, key: &str) -> Option<Value> {
        let value = self.changed.get(key).cloned().or_else(|| self.real.get(key))?;
        if matches!(value, Value::List(_) | Value::Map(_)) {
            self.reads.borrow_mut().containers.push((key.into(), value.clone()));
        }
        Some(value)
    }

    fn all(&self) -> Map {
        let mut all = self.real.all();
        all.extend(&self.changed);
        self.reads.borrow_mut().all = Some(all.clone());
        all
    }
}
