//! Running statements.

use brine_diagnostic::{Result, bail};

use super::macros::Macro;
use super::scope::Frame;
use super::{Output, Runtime};
use crate::Object;
use crate::library::Namespace;
use crate::syntax::ast::{Captured, Expr, Statement, StatementKind as Kind, Target};

/// How a body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Finished,
    Break,
    Continue,
}

impl Runtime<'_> {
    pub(super) fn run(&self, body: &[Statement], frame: &Frame, out: &mut Output) -> Result<Flow> {
        for statement in body {
            match self.execute(statement, frame, out) {
                Ok(Flow::Finished) => {}
                Ok(flow) => return Ok(flow),
                Err(error) => return Err(frame.unit.template.blame(statement.line, error)),
            }
        }
        Ok(Flow::Finished)
    }

    fn execute(&self, statement: &Statement, frame: &Frame, out: &mut Output) -> Result<Flow> {
        let line = statement.line;
        match &statement.kind {
            Kind::Text(_) | Kind::Print(_) | Kind::Block(_) if out.muted => {}
            Kind::Text(text) => out.literal(text, &frame.unit.template, line)?,
            Kind::Print(value) => self.print(value, frame, out)?,
            Kind::Do(value) => drop(self.evaluate(value, frame)?),
            Kind::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.holds(condition, frame)? {
                        return self.run(body, frame, out);
                    }
                }
                return self.run(otherwise, frame, out);
            }
            Kind::For(definition) => {
                let iterable = self.evaluate(&definition.iterable, frame)?;
                return self.run_loop(definition, &iterable, 0, frame, out);
            }
            Kind::Break => return Ok(Flow::Break),
            Kind::Continue => return Ok(Flow::Continue),
            Kind::Set(target, value) => self.assign(target, self.evaluate(value, frame)?, frame)?,
            Kind::SetCaptured(target, captured) => {
                return self
                    .filter_body(captured, frame, |value| self.assign(target, value, frame));
            }
            Kind::Filter(captured) => {
                return self.filter_body(captured, frame, |value| {
                    self.emit(value.expect_str()?, line, frame, out)
                });
            }
            Kind::With(assignments, body) => {
                let inner = frame.inner();
                for (target, value) in assignments {
                    self.assign(target, self.evaluate(value, frame)?, &inner)?;
                }
                return self.run(body, &inner, out);
            }
            Kind::Autoescape(enabled, body) => {
                let escapes = self.holds(enabled, frame)?;
                let inner = Frame { escapes, ..frame.inner() };
                return self.with_autoescape(escapes, || self.run(body, &inner, out));
            }
            Kind::Transparent(body) => return self.run(body, frame, out),
            Kind::Macro(definition) => {
                frame.scope.set(&definition.name, Macro::define(definition, frame))
            }
            Kind::CallBlock { callee, arguments, caller } => {
                let callee = self.evaluate(callee, frame)?;
                let mut args = self.arguments(arguments, frame)?;
                args.named.push(("caller".into(), Macro::define(caller, &frame.inner())));
                let text =
                    self.call(&callee, args).map_err(|error| frame.trace(line, "called", error))?;
                self.emit(text.expect_str()?, line, frame, out)?;
            }
            Kind::Block(block) => self.run_block(block, frame, out)?,
            Kind::Extends(name) => self.extend(name, frame, out)?,
            Kind::Include { source, ignore_missing } => {
                self.include(source, *ignore_missing, frame, out)?
            }
            Kind::Import { source, target, filter } => {
                self.import(source, target, *filter, frame)?
            }
            Kind::FromImport { source, names } => self.import_names(source, names, frame)?,
        }
        Ok(Flow::Finished)
    }

    fn print(&self, expression: &Expr, frame: &Frame, out: &mut Output) -> Result<()> {
        if self.options.source_map {
            self.captured.take();
        }
        let mut value = self.evaluate(expression, frame)?;
        match &value {
            Object::Str(text) if !frame.escapes => {
                return self.emit(text, expression.line, frame, out);
            }
            Object::Int(number) => {
                return self.emit(itoa::Buffer::new().format(*number), expression.line, frame, out);
            }
            _ => {}
        }
        if matches!(value, Object::List(_) | Object::Tuple(_) | Object::Dict(_) | Object::Set(_)) {
            let mut text = String::new();
            self.host.finalize(&value, &mut text)?;
            value = text.into();
        }
        let text = if frame.escapes { value.escaped()? } else { value.to_text()? };
        self.emit(&text, expression.line, frame, out)
    }

    fn emit(&self, text: &str, line: u32, frame: &Frame, out: &mut Output) -> Result<()> {
        if !self.options.source_map {
            return out.value(text, &frame.unit.template, line, None);
        }
        let captured = self.captured.take();
        out.value(text, &frame.unit.template, line, captured.as_ref().map(|(_, map)| map))
    }

    /// Passes a body's filtered text to `receive`, unless `break` or `continue` leaves the body.
    fn filter_body(
        &self,
        captured: &Captured,
        frame: &Frame,
        receive: impl FnOnce(Object) -> Result<()>,
    ) -> Result<Flow> {
        let inner = frame.inner();
        let mut flow = Flow::Finished;
        let mut value =
            self.capture(|out| self.run(&captured.body, &inner, out).map(|it| flow = it))?;
        if flow == Flow::Finished {
            for filter in &captured.filters {
                value =
                    self.filter(&filter.name, value, self.arguments(&filter.arguments, &inner)?)?;
            }
            receive(value)?;
        }
        Ok(flow)
    }

    pub(super) fn assign(&self, target: &Target, value: Object, frame: &Frame) -> Result<()> {
        match target {
            Target::Name(name) => frame.scope.set(name, value),
            Target::Attribute { namespace, name } => {
                match self.variable(namespace, frame)?.defined()?.downcast::<Namespace>() {
                    Some(found) => found.set(name, value)?,
                    None => bail!("`{namespace}` is not a namespace(), so `set` cannot change it"),
                }
            }
            Target::Tuple(targets) => {
                let items = match value {
                    Object::List(items) | Object::Tuple(items) => items,
                    other => other.to_vec()?.into(),
                };
                if items.len() != targets.len() {
                    bail!("{} names cannot be set from {} values", targets.len(), items.len());
                }
                for (index, target) in targets.iter().enumerate() {
                    match (target, items.get(index).unwrap_or_default()) {
                        (Target::Name(name), item) => frame.scope.set(name, item),
                        (_, item) => self.assign(target, item, frame)?,
                    }
                }
            }
        }
        Ok(())
    }
}
