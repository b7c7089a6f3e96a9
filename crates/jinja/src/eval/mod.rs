//! Running a template.

mod access;
mod blocks;
mod expression;
mod loops;
mod macros;
mod modules;
mod output;
mod scope;
mod statement;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Location, Result, did_you_mean, error};
use brine_value::Str;
pub(crate) use modules::Module;
use output::Output;
pub use output::SourceMap;
use scope::Scope;

use crate::object::{Missing, Session};
use crate::syntax::ast::Role;
use crate::{Args, Host, Object, Template, Undefined, library};

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether printing, testing or looping over an undefined value is an error.
    pub strict_undefined: bool,
    /// Whether to record where each line of output comes from.
    pub source_map: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { strict_undefined: true, source_map: false }
    }
}

pub struct Rendered {
    pub text: String,
    /// Empty unless [`Options::source_map`] is set.
    pub source_map: SourceMap,
}

/// The state of one render. Making one allocates nothing.
pub struct Runtime<'h> {
    host: &'h dyn Host,
    options: Options,
    globals: RefCell<Vec<(Str, Object)>>,
    templates: modules::Cache,
    /// The latest text that a macro, module or tag body gave as a value.
    captured: RefCell<Option<(Str, SourceMap)>>,
    autoescape: Cell<bool>,
    _session: Session,
}

impl<'h> Runtime<'h> {
    pub fn new(host: &'h dyn Host, options: Options) -> Self {
        Self {
            host,
            options,
            globals: <_>::default(),
            templates: <_>::default(),
            captured: <_>::default(),
            autoescape: <_>::default(),
            _session: Session::start(),
        }
    }

    pub fn render(&self, template: &Arc<Template>) -> Result<Rendered> {
        let mut out = self.output();
        self.run_template(template, Scope::new(None), &mut out)?;
        Ok(out.finish())
    }

    pub fn host(&self) -> &'h dyn Host {
        self.host
    }

    /// An undefined value whose use fails with `reason`.
    pub fn undefined(&self, reason: &str) -> Object {
        self.missing(Missing::Because(reason.into()))
    }

    /// Applies the host's filter of this name, or else Jinja's.
    pub fn filter(&self, name: &str, value: Object, args: Args) -> Result<Object> {
        let result = if self.host.has_filter(name) {
            self.host.filter(self, name, value, args)
        } else {
            self.builtin_filter(name, value, args)
        };
        crate::limits::check_result(&result)?;
        result
    }

    pub fn builtin_filter(&self, name: &str, value: Object, args: Args) -> Result<Object> {
        let filter = library::filter(name).ok_or_else(|| unknown(Role::Filter, name))?;
        let _call = crate::limits::Call::enter()?;
        filter(self, value, args).map_err(|error| error.context(format_args!("filter `{name}`")))
    }

    /// Applies the host's test of this name, or else Jinja's.
    pub fn test(&self, name: &str, value: Object, args: Args) -> Result<bool> {
        if self.host.has_test(name) {
            return self.host.test(self, name, value, args);
        }
        let test = library::test(name).ok_or_else(|| unknown(Role::Test, name))?;
        test.run(self, &value, args).map_err(|error| error.context(format_args!("test `{name}`")))
    }

    /// Where a line of `text` was written, if a macro, an import or a tag's body has just given it.
    pub fn locate_captured(&self, text: &str, line: u32) -> Option<Location> {
        let captured = self.captured.borrow();
        captured.as_ref().filter(|(latest, _)| latest == text)?.1.locate(line)
    }

    pub(crate) fn has(&self, role: Role, name: &str) -> bool {
        match role {
            Role::Filter => library::filter(name).is_some() || self.host.has_filter(name),
            Role::Test => library::test(name).is_some() || self.host.has_test(name),
        }
    }

    pub(crate) fn autoescapes(&self) -> bool {
        self.autoescape.get()
    }

    fn missing(&self, missing: Missing) -> Object {
        Object::Undefined(Undefined::new(self.options.strict_undefined, missing))
    }

    fn global(&self, name: &Str) -> Result<Option<Object>> {
        if let Some((_, known)) = self.globals.borrow().iter().find(|(known, _)| known == name) {
            return Ok(Some(known.clone()));
        }
        let found = self.host.global(name)?.or_else(|| library::global(name));
        self.globals.borrow_mut().extend(found.clone().map(|found| (name.clone(), found)));
        Ok(found)
    }

    fn output(&self) -> Output {
        Output::new(self.options.source_map)
    }

    /// The text that `write` produces, as markup while escaping is on.
    fn capture(&self, write: impl FnOnce(&mut Output) -> Result<()>) -> Result<Object> {
        let mut out = self.output();
        write(&mut out)?;
        let Rendered { text, source_map } = out.finish();
        let text = Str::from(text);
        if self.options.source_map {
            self.captured.replace(Some((text.clone(), source_map)));
        }
        Ok(if self.autoescapes() { Object::Markup(text) } else { Object::Str(text) })
    }

    fn with_autoescape<T>(&self, enabled: bool, run: impl FnOnce() -> T) -> T {
        let outer = self.autoescape.replace(enabled);
        let result = run();
        self.autoescape.set(outer);
        result
    }
}

fn unknown(role: Role, name: &str) -> Diagnostic {
    let (noun, names) = match role {
        Role::Filter => ("filter", library::FILTER_NAMES),
        Role::Test => ("test", library::TEST_NAMES),
    };
    error!("there is no {noun} `{name}`{}", did_you_mean(name, names))
}
