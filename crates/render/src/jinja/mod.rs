//! Jinja as Salt sets it up.

mod filters;
mod functions;
mod globals;
mod lasting;
mod live;
mod loader;
mod settings;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use brine_diagnostic::{Explain, Result, bail};
use brine_function::Context;
use brine_function::services::{Pillar, Template};
use brine_jinja::{Args, Dict, Host, Loaded, Object, Options, Rendered, Runtime};
use brine_value::{Map, Value};
use loader::Loader;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The content of a file, or a command.
    Text,
    /// Input for another renderer, whose errors need the way back to the template.
    Data,
}

pub fn render(
    cx: &Context,
    template: &Template<'_>,
    source: &str,
    purpose: Purpose,
) -> Result<Rendered> {
    let sls = template.sls.or_else(|| template.variables.get_str("sls"));
    let mut syntax = settings::configured(cx.config(), sls.is_some_and(|sls| !sls.is_empty()))?;
    let body = settings::apply_header(&mut syntax, source).explain(|| template.name)?;
    let sls = sls.or((purpose == Purpose::Data).then_some(""));
    let mut variables = template.variables.clone();
    if let Some(sls) = sls {
        variables = globals::sls_variables(template.name, sls);
        variables.extend(&template.variables);
    }

    let loader = Loader::new(cx, template, &variables, syntax, purpose);
    let parsed = loader.parse_main(template.name, &body)?;
    let is_lenient = cx.config().flag("allow_undefined") || variables.contains_key(globals::STACK);
    let salt = Salt {
        cx,
        purpose,
        variables,
        loader,
        grains: OnceCell::new(),
        pillar_copy: OnceCell::new(),
        pillar: OnceCell::new(),
    };
    let options = Options { strict_undefined: !is_lenient, source_map: purpose == Purpose::Data };
    let mut rendered = Runtime::new(&salt, options).render(&parsed)?;
    salt.leave_changes();
    // Jinja drops a template's last newline, and Salt puts one back.
    if body.ends_with('\n') {
        rendered.text.push('\n');
    }
    Ok(rendered)
}

/// What one render sees of Salt.
struct Salt<'a> {
    cx: &'a Context,
    purpose: Purpose,
    variables: Map,
    loader: Loader<'a>,
    /// Made when first used. A template may change them, for the rest of the run.
    grains: OnceCell<(Dict, Rc<RefCell<lasting::Reads>>)>,
    pillar_copy: OnceCell<Dict>,
    /// Likewise, with what it was made from.
    pillar: OnceCell<(Dict, Arc<Pillar>)>,
}

impl Host for Salt<'_> {
    fn load(&self, name: &str, from: &brine_jinja::Template) -> Result<Option<Loaded>> {
        self.loader.load(name, from)
    }

    fn global(&self, name: &str) -> Result<Option<Object>> {
        if self.variables.contains_key(globals::STACK)
            && let Some(found) = globals::for_stack(self, name)?
        {
            return Ok(Some(found));
        }
        Ok(self.variables.get(name).map(Object::from).or_else(|| globals::get(self, name)))
    }

    fn has_filter(&self, name: &str) -> bool {
        filters::named(name).is_some()
    }

    fn filter(&self, rt: &Runtime, name: &str, value: Object, args: Args) -> Result<Object> {
        let filter = filters::named(name).explain(|| format!("there is no filter `{name}`"))?;
        filter.apply(self.cx, rt, value, args).explain(|| format!("filter `{name}`"))
    }

    fn has_test(&self, name: &str) -> bool {
        matches!(name, "match" | "list")
    }

    fn test(&self, _rt: &Runtime, name: &str, value: Object, args: Args) -> Result<bool> {
        match name {
            "match" => filters::regex::match_start(value, args)?.is_truthy(),
            "list" => args.none().map(|()| value.as_list().is_some()),
            _ => bail!("there is no test `{name}`"),
        }
    }

    fn call(&self, _rt: &Runtime, name: &str, args: Args) -> Result<Object> {
        match name {
            "ifelse" => globals::ifelse(self.cx, args).explain(|| name),
            "show_full_context" => args.none().map(|()| globals::full_context(self)),
            _ => functions::call(self, name, args),
        }
    }

    /// A dict's text with a line break or tab is printed so that YAML reads it back.
    fn finalize(&self, container: &Object, out: &mut String) -> Result<()> {
        container.write_with_plain_dicts(out, &|text, out| {
            if text.contains(['\n', '\r', '\t']) {
                out.push_str(&filters::serialize::double_quoted(text, true));
            } else {
                out.push_str(&Value::from(text).repr());
            }
            Ok(())
        })
    }
}
