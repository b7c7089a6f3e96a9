//! Macros, and binding their arguments.

use std::sync::Arc;

use brine_diagnostic::{Result, bail, did_you_mean};

use super::Runtime;
use super::scope::Frame;
use crate::limits::Call;
use crate::object::Missing;
use crate::syntax::ast;
use crate::{Args, Dict, Dynamic, Object};

pub struct Macro {
    definition: Arc<ast::Macro>,
    /// Where it was defined.
    frame: Frame,
}

impl Macro {
    pub fn define(definition: &Arc<ast::Macro>, frame: &Frame) -> Object {
        frame.scope.enclose();
        Object::dynamic(Self { definition: definition.clone(), frame: frame.clone() })
    }

    fn bind(&self, rt: &Runtime, mut args: Args) -> Result<Frame> {
        let ast::Macro { name, parameters, uses, .. } = &*self.definition;
        let frame = self.frame.inner();
        let mut positional = std::mem::take(&mut args.positional).into_iter();
        let mut defaults = Vec::new();
        for (parameter, default) in parameters {
            let value = positional.next().or_else(|| args.take(parameter)).unwrap_or_else(|| {
                defaults.extend(default.as_ref().map(|default| (parameter, default)));
                rt.missing(Missing::Variable(parameter.clone()))
            });
            frame.scope.set(parameter, value);
        }
        if uses.caller {
            let caller = args.take("caller").filter(|caller| !caller.is_none());
            let absent =
                || rt.undefined("`caller` is undefined: the macro was not used with `call`");
            frame.scope.set(&"caller".into(), caller.unwrap_or_else(absent));
        }
        if uses.kwargs {
            let rest = args.named.into_iter().map(|(name, value)| (name.into(), value));
            frame.scope.set(&"kwargs".into(), Dict::from_pairs(rest)?.into());
        } else if let Some((extra, _)) = args.named.first() {
            let names = || parameters.iter().map(|(name, _)| name);
            if names().any(|name| name == extra) {
                bail!("the macro `{name}` is given `{extra}` twice");
            }
            bail!("the macro `{name}` has no parameter `{extra}`{}", did_you_mean(extra, names()));
        }
        if uses.varargs {
            frame.scope.set(&"varargs".into(), Object::tuple(Vec::from_iter(positional)));
        } else if positional.next().is_some() {
            bail!("too many arguments: the macro `{name}` takes at most {}", parameters.len());
        }
        for (parameter, default) in defaults {
            frame.scope.set(parameter, rt.evaluate(default, &frame)?);
        }
        Ok(frame)
    }
}

impl Dynamic for Macro {
    fn type_name(&self) -> &'static str {
        "Macro"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        let definition = &self.definition;
        let parameters = definition.parameters.iter().map(|(name, _)| name.clone().into());
        Ok(Some(match name {
            "name" => definition.name.clone().into(),
            "arguments" => Object::tuple(Vec::from_iter(parameters)),
            "catch_kwargs" => definition.uses.kwargs.into(),
            "catch_varargs" => definition.uses.varargs.into(),
            "caller" => definition.uses.caller.into(),
            _ => return Ok(None),
        }))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, rt: &Runtime, args: Args) -> Result<Object> {
        let _call = Call::enter()?;
        let frame = self.bind(rt, args)?;
        rt.capture(|out| rt.run(&self.definition.body, &frame, out).map(drop))
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("<Macro '{}'>", self.definition.name))
    }
}
