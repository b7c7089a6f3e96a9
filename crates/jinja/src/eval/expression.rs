//! Evaluating expressions.

use brine_diagnostic::{Result, bail};
use brine_value::Str;

use super::Runtime;
use super::blocks::Blocks;
use super::scope::Frame;
use crate::object::Missing;
use crate::syntax::ast::{Application, Arguments, Expr, ExprKind as Kind, Relation};
use crate::{Args, Dict, Object, Undefined, limits, methods};

impl Runtime<'_> {
    pub(super) fn evaluate(&self, expression: &Expr, frame: &Frame) -> Result<Object> {
        self.compute(expression, frame)
            .map_err(|error| frame.unit.template.blame(expression.line, error))
    }

    pub(super) fn holds(&self, condition: &Expr, frame: &Frame) -> Result<bool> {
        let value = self.evaluate(condition, frame)?;
        value.is_truthy().map_err(|error| frame.unit.template.blame(condition.line, error))
    }

    fn compute(&self, expression: &Expr, frame: &Frame) -> Result<Object> {
        let value = |expression| self.evaluate(expression, frame);
        match &*expression.kind {
            Kind::Constant(constant) => Ok(constant.into()),
            Kind::Name(name) => self.variable(name, frame),
            Kind::List(items) => self.evaluate_all(items, frame).map(Object::from),
            Kind::Tuple(items) => self.evaluate_all(items, frame).map(Object::tuple),
            Kind::Dict(pairs) => self.dict(pairs, frame),
            Kind::Attribute(owner, name) => self.attribute(&value(owner)?, name),
            Kind::Item(owner, key) => self.written_item(owner, key, frame),
            Kind::Slice(sequence, bounds) => self.slice(sequence, bounds, frame),
            Kind::Call(callee, arguments) => {
                self.call_expression(callee, arguments, expression.line, frame)
            }
            Kind::Filter(input, filter) => self.filtered(input, filter, frame),
            Kind::Test(input, test) => self.tested(input, test, frame),
            Kind::Not(operand) => self.holds(operand, frame).map(|holds| Object::Bool(!holds)),
            Kind::Negate(operand) => value(operand)?.negate(),
            Kind::Positive(operand) => value(operand)?.positive(),
            Kind::Binary(left, operator, right) => value(left)?.operate(*operator, &value(right)?),
            Kind::And(left, right) => self.short_circuit(left, false, right, frame),
            Kind::Or(left, right) => self.short_circuit(left, true, right, frame),
            Kind::Concat(parts) => concatenate(&self.evaluate_all(parts, frame)?, frame.escapes),
            Kind::Compare(first, rest) => self.compare(first, rest, frame).map(Object::Bool),
            Kind::Conditional { condition, then, .. } if self.holds(condition, frame)? => {
                value(then)
            }
            Kind::Conditional { otherwise: Some(otherwise), .. } => value(otherwise),
            Kind::Conditional { .. } => {
                let reason = Str::new_static("the condition is false and has no `else`");
                Ok(Object::Undefined(Undefined::new(false, Missing::Because(reason))))
            }
        }
    }

    pub(super) fn variable(&self, name: &Str, frame: &Frame) -> Result<Object> {
        if let Some(found) = frame.scope.get(name) {
            return Ok(found);
        }
        if name == "self" {
            return Ok(Blocks::of(frame));
        }
        Ok(self.global(name)?.unwrap_or_else(|| self.missing(Missing::Variable(name.clone()))))
    }

    fn evaluate_all(&self, expressions: &[Expr], frame: &Frame) -> Result<Vec<Object>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            values.push(self.evaluate(expression, frame)?);
        }
        Ok(values)
    }

    fn dict(&self, pairs: &[(Expr, Expr)], frame: &Frame) -> Result<Object> {
        let mut entries = Vec::with_capacity(pairs.len());
        for (key, value) in pairs {
            entries.push((self.evaluate(key, frame)?, self.evaluate(value, frame)?));
        }
        Dict::from_pairs(entries).map(Object::Dict)
    }

    fn written_item(&self, owner: &Expr, key: &Expr, frame: &Frame) -> Result<Object> {
        let (owner, value) = (self.evaluate(owner, frame)?, self.evaluate(key, frame)?);
        // A computed key may be a secret, so an error names only what the template itself shows.
        Ok(self.find_item(&owner, &value)?.unwrap_or_else(|| match &*key.kind {
            Kind::Constant(key) => self.missing_member(&owner, &key.to_text()),
            Kind::Name(name) => self.missing_member(&owner, &format!("[{name}]")),
            _ => self.missing_member(&owner, "[...]"),
        }))
    }

    fn slice(&self, sequence: &Expr, bounds: &[Option<Expr>; 3], frame: &Frame) -> Result<Object> {
        let sequence = self.evaluate(sequence, frame)?;
        let [start, stop, step] = bounds
            .each_ref()
            .map(|bound| bound.as_ref().map_or(Ok(Object::None), |it| self.evaluate(it, frame)));
        sequence.slice([start?, stop?, step?])
    }

    fn call_expression(
        &self,
        callee: &Expr,
        arguments: &Arguments,
        line: u32,
        frame: &Frame,
    ) -> Result<Object> {
        let function = match &*callee.kind {
            Kind::Attribute(owner, name) => {
                let owner = self.evaluate(owner, frame)?;
                if let Some(method) = methods::find(&owner, name) {
                    return methods::call(
                        self,
                        method,
                        name,
                        &owner,
                        self.arguments(arguments, frame)?,
                    );
                }
                self.attribute(&owner, name)?
            }
            _ => self.evaluate(callee, frame)?,
        };
        let args = self.arguments(arguments, frame)?;
        self.call(&function, args).map_err(|error| frame.trace(line, "called", error))
    }

    fn filtered(&self, input: &Expr, filter: &Application, frame: &Frame) -> Result<Object> {
        let input = self.evaluate(input, frame)?;
        self.filter(&filter.name, input, self.arguments(&filter.arguments, frame)?)
    }

    fn tested(&self, input: &Expr, test: &Application, frame: &Frame) -> Result<Object> {
        let input = self.evaluate(input, frame)?;
        self.test(&test.name, input, self.arguments(&test.arguments, frame)?).map(Object::Bool)
    }

    #[inline]
    pub(super) fn arguments(&self, arguments: &Arguments, frame: &Frame) -> Result<Args> {
        if arguments.is_empty() { Ok(Args::default()) } else { self.given(arguments, frame) }
    }

    fn given(&self, arguments: &Arguments, frame: &Frame) -> Result<Args> {
        let mut positional = self.evaluate_all(&arguments.positional, frame)?;
        if let Some(star) = &arguments.star {
            positional.extend(self.evaluate(star, frame)?.to_vec()?);
        }
        let mut named = Vec::with_capacity(arguments.named.len());
        for (name, value) in &arguments.named {
            named.push((name.clone(), self.evaluate(value, frame)?));
        }
        if let Some(double_star) = &arguments.double_star {
            for (name, value) in self.evaluate(double_star, frame)?.expect_dict()?.pairs() {
                let name = name.expect_str()?;
                if arguments.named.iter().any(|(given, _)| given == name) {
                    bail!("the argument `{name}` is given twice");
                }
                named.push((name.into(), value));
            }
        }
        Ok(Args { positional, named })
    }

    fn short_circuit(
        &self,
        left: &Expr,
        decisive: bool,
        right: &Expr,
        frame: &Frame,
    ) -> Result<Object> {
        let left = self.evaluate(left, frame)?;
        if left.is_truthy()? == decisive { Ok(left) } else { self.evaluate(right, frame) }
    }

    fn compare(&self, first: &Expr, rest: &[(Relation, Expr)], frame: &Frame) -> Result<bool> {
        let mut left = self.evaluate(first, frame)?;
        for (relation, right) in rest {
            let right = self.evaluate(right, frame)?;
            let holds = match relation {
                Relation::Equal => left.equals(&right)?,
                Relation::NotEqual => !left.equals(&right)?,
                Relation::In => self.contains(&right, &left)?,
                Relation::NotIn => !self.contains(&right, &left)?,
                Relation::Order(comparison) => left.compare(*comparison, &right)?,
            };
            if !holds {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }
}

fn concatenate(parts: &[Object], escapes: bool) -> Result<Object> {
    let is_markup = escapes && parts.iter().any(|part| matches!(part, Object::Markup(_)));
    let mut text = String::with_capacity(64);
    for part in parts {
        if is_markup {
            text.push_str(&part.escaped()?);
        } else {
            part.write_str(&mut text)?;
        }
        limits::check_text(text.len())?;
    }
    Ok(if is_markup { Object::Markup(text.into()) } else { text.into() })
}
