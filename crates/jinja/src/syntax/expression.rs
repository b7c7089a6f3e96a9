//! Parses expressions, from the loosest operator to the tightest.

use brine_value::{Str, Value};

use super::Parsed;
use super::ast::{Application, Arguments, Expr, ExprKind, Relation, Requirement, Role};
use super::lexer::Token;
use super::parser::Parser;
use crate::object::{Comparison, Operator};

type Rule<'s> = fn(&mut Parser<'s>) -> Parsed<Expr>;

fn node(line: u32, kind: ExprKind) -> Expr {
    Expr { line, kind: Box::new(kind) }
}

impl<'s> Parser<'s> {
    /// An expression, or a tuple of them without brackets.
    pub fn expressions(&mut self) -> Parsed<Expr> {
        self.tuple_of(Self::expression)
    }

    /// The same, but leaving an `if` for the caller.
    pub fn unconditional_expressions(&mut self) -> Parsed<Expr> {
        self.tuple_of(Self::or)
    }

    fn tuple_of(&mut self, item: Rule<'s>) -> Parsed<Expr> {
        let first = item(self)?;
        if !self.at(",") {
            return Ok(first);
        }
        let line = first.line;
        let mut items = vec![first];
        while self.eat(",")
            && !matches!(self.peek(), Token::TagEnd | Token::PrintEnd | Token::Symbol(")"))
        {
            items.push(item(self)?);
        }
        Ok(node(line, ExprKind::Tuple(items)))
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|this| {
            let required = this.required.len();
            let mut then = this.or()?;
            while this.eat("if") {
                this.deepen()?;
                let condition = this.or()?;
                let otherwise = this.eat("else").then(|| this.expression()).transpose()?;
                then = node(then.line, ExprKind::Conditional { condition, then, otherwise });
                this.required.truncate(required);
            }
            Ok(then)
        })
    }

    fn or(&mut self) -> Parsed<Expr> {
        self.chain(Self::and, &[("or", ())], |left, (), right| ExprKind::Or(left, right))
    }

    fn and(&mut self) -> Parsed<Expr> {
        self.chain(Self::not, &[("and", ())], |left, (), right| ExprKind::And(left, right))
    }

    /// Operators that group from the left, as all of Jinja's do.
    fn chain<T: Copy>(
        &mut self,
        operand: Rule<'s>,
        operators: &[(&str, T)],
        join: fn(Expr, T, Expr) -> ExprKind,
    ) -> Parsed<Expr> {
        let depth = self.depth;
        let mut left = operand(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| self.at(symbol)) {
            let line = self.line();
            self.advance();
            self.deepen()?;
            left = node(line, join(left, operator, operand(self)?));
        }
        self.depth = depth;
        Ok(left)
    }

    fn not(&mut self) -> Parsed<Expr> {
        let line = self.line();
        if self.eat("not") {
            Ok(node(line, ExprKind::Not(self.nested(Self::not)?)))
        } else {
            self.comparison()
        }
    }

    fn comparison(&mut self) -> Parsed<Expr> {
        let first = self.sum()?;
        let mut rest = Vec::new();
        while let Some(relation) = self.relation() {
            rest.push((relation, self.sum()?));
        }
        Ok(if rest.is_empty() { first } else { node(first.line, ExprKind::Compare(first, rest)) })
    }

    fn relation(&mut self) -> Option<Relation> {
        let relation = match self.peek() {
            Token::Symbol("==") => Relation::Equal,
            Token::Symbol("!=") => Relation::NotEqual,
            Token::Symbol("<") => Relation::Order(Comparison::Less),
            Token::Symbol("<=") => Relation::Order(Comparison::LessOrEqual),
            Token::Symbol(">") => Relation::Order(Comparison::Greater),
            Token::Symbol(">=") => Relation::Order(Comparison::GreaterOrEqual),
            Token::Name("in") => Relation::In,
            _ => return self.eat_pair("not", "in").then_some(Relation::NotIn),
        };
        self.advance();
        Some(relation)
    }

    fn sum(&mut self) -> Parsed<Expr> {
        self.chain(
            Self::concat,
            &[("+", Operator::Add), ("-", Operator::Subtract)],
            ExprKind::Binary,
        )
    }

    fn concat(&mut self) -> Parsed<Expr> {
        let first = self.product()?;
        if !self.at("~") {
            return Ok(first);
        }
        let line = first.line;
        let mut parts = vec![first];
        while self.eat("~") {
            parts.push(self.product()?);
        }
        Ok(node(line, ExprKind::Concat(parts)))
    }

    fn product(&mut self) -> Parsed<Expr> {
        use Operator::{Divide, FloorDivide, Multiply, Remainder};
        let operators = [("*", Multiply), ("/", Divide), ("//", FloorDivide), ("%", Remainder)];
        self.chain(Self::power, &operators, ExprKind::Binary)
    }

    fn power(&mut self) -> Parsed<Expr> {
        self.chain(Self::filtered, &[("**", Operator::Power)], ExprKind::Binary)
    }

    fn filtered(&mut self) -> Parsed<Expr> {
        let depth = self.depth;
        let mut value = self.unary()?;
        loop {
            let line = self.line();
            value = if self.eat("|") {
                node(line, ExprKind::Filter(value, self.filter()?))
            } else if self.eat("is") {
                let negated = self.eat("not");
                let test = node(line, ExprKind::Test(value, self.test()?));
                if negated { node(line, ExprKind::Not(test)) } else { test }
            } else if self.at("(") {
                node(line, ExprKind::Call(value, self.arguments()?))
            } else {
                self.depth = depth;
                return Ok(value);
            };
            self.deepen()?;
        }
    }

    pub fn filter(&mut self) -> Parsed<Application> {
        let name = self.dotted_name(Role::Filter)?;
        let arguments = if self.at("(") { self.arguments()? } else { Arguments::default() };
        Ok(Application { name, arguments })
    }

    fn test(&mut self) -> Parsed<Application> {
        let name = self.dotted_name(Role::Test)?;
        let arguments = match self.peek() {
            Token::Symbol("(") => self.arguments()?,
            Token::Name("is") => return self.fail("tests cannot be chained with `is`"),
            Token::Name("else" | "or" | "and") => Arguments::default(),
            Token::Name(_) | Token::String(_) | Token::Number(_) | Token::Symbol("[" | "{") => {
                Arguments {
                    positional: vec![self.nested(Self::postfixed)?],
                    ..Arguments::default()
                }
            }
            _ => Arguments::default(),
        };
        Ok(Application { name, arguments })
    }

    fn dotted_name(&mut self, role: Role) -> Parsed<Str> {
        let line = self.line();
        let mut name = self.name()?;
        while self.eat(".") {
            name = format!("{name}.{}", self.name()?).into();
        }
        if !self.place.in_condition {
            self.required.push(Requirement { role, name: name.clone(), line });
        }
        Ok(name)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let line = self.line();
        if self.eat("-") {
            Ok(node(line, ExprKind::Negate(self.nested(Self::unary)?)))
        } else if self.eat("+") {
            Ok(node(line, ExprKind::Positive(self.nested(Self::unary)?)))
        } else {
            self.postfixed()
        }
    }

    fn postfixed(&mut self) -> Parsed<Expr> {
        let mut value = self.primary()?;
        loop {
            let line = self.line();
            let kind = if self.eat(".") {
                match self.peek() {
                    Token::Number(_) => ExprKind::Item(value, self.primary()?),
                    _ => ExprKind::Attribute(value, self.name()?),
                }
            } else if self.eat("[") {
                self.subscript(value)?
            } else if self.at("(") {
                ExprKind::Call(value, self.arguments()?)
            } else {
                return Ok(value);
            };
            value = node(line, kind);
            self.deepen()?;
        }
    }

    /// Parses from after the `[`.
    fn subscript(&mut self, value: Expr) -> Parsed<ExprKind> {
        let line = self.line();
        let first = self.bound()?;
        let kind = match first {
            _ if self.eat(":") => {
                let stop = self.bound()?;
                let step = if self.eat(":") { self.bound()? } else { None };
                ExprKind::Slice(value, [first, stop, step])
            }
            Some(key) if !self.at(",") => ExprKind::Item(value, key),
            _ => {
                let mut keys = Vec::from_iter(first);
                while self.eat(",") {
                    keys.push(self.expression()?);
                }
                ExprKind::Item(value, node(line, ExprKind::Tuple(keys)))
            }
        };
        self.expect("]")?;
        Ok(kind)
    }

    fn bound(&mut self) -> Parsed<Option<Expr>> {
        (!self.at(":") && !self.at("]")).then(|| self.expression()).transpose()
    }

    fn arguments(&mut self) -> Parsed<Arguments> {
        self.expect("(")?;
        let mut arguments = Arguments::default();
        self.separated(")", |this| this.argument(&mut arguments))?;
        Ok(arguments)
    }

    fn argument(&mut self, all: &mut Arguments) -> Parsed<()> {
        if all.double_star.is_some() {
            return self.fail("no argument can follow one with `**`");
        } else if self.eat("**") {
            all.double_star = Some(self.expression()?);
        } else if all.star.is_none() && self.eat("*") {
            all.star = Some(self.expression()?);
        } else if self.peek_second() == &Token::Symbol("=") {
            let name = self.name()?;
            if all.named.iter().any(|(given, _)| *given == name) {
                return self.fail(format!("the argument `{name}` is given twice"));
            }
            self.advance();
            all.named.push((name, self.expression()?));
        } else if all.named.is_empty() && all.star.is_none() {
            all.positional.push(self.expression()?);
        } else {
            return self.fail("a positional argument cannot follow a named one or one with `*`");
        }
        Ok(())
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let line = self.line();
        if !matches!(
            self.peek(),
            Token::Name(_) | Token::String(_) | Token::Number(_) | Token::Symbol("(" | "[" | "{")
        ) {
            return self.expected("an expression");
        }
        let kind = match self.advance() {
            Token::Name("true" | "True") => ExprKind::Constant(Value::Bool(true)),
            Token::Name("false" | "False") => ExprKind::Constant(Value::Bool(false)),
            Token::Name("none" | "None") => ExprKind::Constant(Value::Null),
            Token::Name(name) => {
                self.special.caller |= name == "caller";
                self.special.varargs |= name == "varargs";
                self.special.kwargs |= name == "kwargs";
                self.loop_readers += usize::from(name == "loop");
                ExprKind::Name(name.into())
            }
            Token::String(mut text) => {
                while let Token::String(more) = self.peek() {
                    text.push_str(more);
                    self.advance();
                }
                ExprKind::Constant(text.into())
            }
            Token::Number(number) => ExprKind::Constant(number),
            Token::Symbol("[") => ExprKind::List(self.separated("]", Self::expression)?),
            Token::Symbol("{") => ExprKind::Dict(self.separated("}", |this| {
                let key = this.expression()?;
                this.expect(":")?;
                Ok((key, this.expression()?))
            })?),
            _ if self.eat(")") => ExprKind::Tuple(Vec::new()),
            _ => {
                let inner = self.expressions()?;
                self.expect(")")?;
                return Ok(inner);
            }
        };
        Ok(node(line, kind))
    }
}
