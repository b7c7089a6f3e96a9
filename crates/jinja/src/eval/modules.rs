//! Loading other templates: `include`, `import` and `from`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Result, error};
use brine_value::{Str, Value};

use super::scope::{Frame, Scope};
use super::{Output, Rendered, Runtime, SourceMap};
use crate::syntax::ast::Source;
use crate::{Args, Dynamic, Loaded, Object, Template};

/// What one render has loaded.
#[derive(Default)]
pub struct Cache {
    /// By the template that asked, and the name that it used.
    found: RefCell<Vec<(Arc<Template>, Str, Loaded)>>,
    /// The templates that have run without context.
    modules: RefCell<Vec<Rc<Module>>>,
}

/// A template that has run: its exported names and its output.
pub struct Module {
    template: Arc<Template>,
    scope: Rc<Scope>,
    text: Str,
    source_map: SourceMap,
}

impl Runtime<'_> {
    pub(super) fn include(
        &self,
        source: &Source,
        ignore_missing: bool,
        frame: &Frame,
        out: &mut Output,
    ) -> Result<()> {
        let names = self.evaluate(&source.name, frame)?;
        let line = source.name.line;
        let mut include = || match self.select(&names, frame)? {
            None if ignore_missing => Ok(()),
            None => Err(not_found(&names)),
            Some(Loaded { template, .. }) if source.with_context => {
                self.run_template(&template, Scope::new(Some(frame.scope.clone())), out)
            }
            Some(loaded) => {
                let module = self.shared_module(loaded)?;
                out.value(&module.text, &frame.unit.template, line, Some(&module.source_map))
            }
        };
        include().map_err(|error| frame.trace(line, "included", error))
    }

    pub(super) fn import(
        &self,
        source: &Source,
        target: &Str,
        filter: Option<&str>,
        frame: &Frame,
    ) -> Result<()> {
        let module = self.module(source, frame)?;
        let Some(filter) = filter else {
            frame.scope.set_imported(target, Object::Dynamic(module));
            return Ok(());
        };
        self.captured.replace(Some((module.text.clone(), module.source_map.clone())));
        let data = self.filter(filter, module.text.clone().into(), Args::default());
        frame
            .scope
            .set(target, data.map_err(|error| frame.trace(source.name.line, "imported", error))?);
        Ok(())
    }

    pub(super) fn import_names(
        &self,
        source: &Source,
        names: &[(Str, Str)],
        frame: &Frame,
    ) -> Result<()> {
        let module = self.module(source, frame)?;
        for (name, alias) in names {
            let value = module.scope.export(name).unwrap_or_else(|| {
                let file = module.template.file();
                self.undefined(&format!("`{name}` is undefined: {file} does not export it"))
            });
            frame.scope.set_imported(alias, value);
        }
        Ok(())
    }

    /// The template of this name, or the first that exists of a list of names.
    fn select(&self, names: &Object, frame: &Frame) -> Result<Option<Loaded>> {
        if names.defined()?.as_str().is_some() {
            return self.load(names, frame);
        }
        let names = if names.is_none() { Vec::new() } else { names.to_vec()? };
        let mut defined = names.iter().filter(|name| !name.is_undefined());
        defined.find_map(|name| self.load(name, frame).transpose()).transpose()
    }

    pub(super) fn load(&self, name: &Object, frame: &Frame) -> Result<Option<Loaded>> {
        let (name, from) = (name.expect_str()?, &frame.unit.template);
        let found = &self.templates.found;
        if let Some((.., loaded)) =
            found.borrow().iter().find(|it| Arc::ptr_eq(&it.0, from) && it.1 == name)
        {
            return Ok(Some(loaded.clone()));
        }
        let loaded = self.host.load(name, from)?;
        found.borrow_mut().extend(loaded.clone().map(|loaded| (from.clone(), name.into(), loaded)));
        Ok(loaded)
    }

    fn module(&self, source: &Source, frame: &Frame) -> Result<Rc<Module>> {
        let name = self.evaluate(&source.name, frame)?;
        let module = self.load(&name, frame).and_then(|loaded| match loaded {
            None => Err(not_found(&name)),
            Some(loaded) if source.with_context => {
                self.run_module(loaded.template, frame.scope.snapshot())
            }
            Some(loaded) => self.shared_module(loaded),
        });
        module.map_err(|error| frame.trace(source.name.line, "imported", error))
    }

    fn shared_module(&self, Loaded { template, globals }: Loaded) -> Result<Rc<Module>> {
        let modules = &self.templates.modules;
        if let Some(known) =
            modules.borrow().iter().find(|it| it.template.file() == template.file())
        {
            return Ok(known.clone());
        }
        let outer = Scope::new(None);
        globals.into_iter().for_each(|(name, value)| outer.set(&name, value));
        let module = self.run_module(template, outer)?;
        modules.borrow_mut().push(module.clone());
        Ok(module)
    }

    fn run_module(&self, template: Arc<Template>, outer: Rc<Scope>) -> Result<Rc<Module>> {
        let scope = Scope::new(Some(outer));
        let mut out = self.output();
        self.run_template(&template, scope.clone(), &mut out)?;
        let Rendered { text, source_map } = out.finish();
        Ok(Rc::new(Module { template, scope, text: text.into(), source_map }))
    }
}

pub fn not_found(name: &Object) -> Diagnostic {
    error!("the template `{}` was not found", name.to_text().unwrap_or_default())
}

impl Dynamic for Module {
    fn type_name(&self) -> &'static str {
        "TemplateModule"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        Ok(self.scope.export(name))
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("<TemplateModule '{}'>", self.template.name()))
    }

    fn text(&self) -> Result<String> {
        Ok(self.text.to_string())
    }

    fn freeze(&self) -> Result<Value> {
        Ok(self.text.clone().into())
    }
}
