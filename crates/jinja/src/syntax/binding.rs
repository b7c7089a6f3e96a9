//! Parses the names that a tag binds: what is assigned to, a macro's parameters, and what is imported.

use brine_value::Str;

use super::Parsed;
use super::ast::{Expr, Source, StatementKind as Kind, Target};
use super::lexer::Token;
use super::parser::Parser;

impl Parser<'_> {
    pub(super) fn targets(&mut self) -> Parsed<Target> {
        let first = self.target()?;
        if !self.at(",") {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.eat(",") && !self.at(")") && !self.at_tag_end() {
            targets.push(self.target()?);
        }
        Ok(Target::Tuple(targets))
    }

    fn target(&mut self) -> Parsed<Target> {
        if self.eat("(") {
            let inner = self.nested(Self::targets)?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.at("loop") && self.place.in_loop {
            return self.fail("`loop` cannot be assigned to inside a loop");
        }
        let name = self.variable()?;
        Ok(if self.eat(".") {
            Target::Attribute { namespace: name, name: self.name()? }
        } else {
            Target::Name(name)
        })
    }

    pub(super) fn variable(&mut self) -> Parsed<Str> {
        if matches!(self.peek(), Token::Name("true" | "false" | "none" | "True" | "False" | "None"))
        {
            return self.expected("a name that can be assigned to");
        }
        self.name()
    }

    pub(super) fn parameters(&mut self) -> Parsed<Vec<(Str, Option<Expr>)>> {
        self.expect("(")?;
        let mut has_defaults = false;
        self.separated(")", |this| {
            let name = this.variable()?;
            let default = this.eat("=").then(|| this.expression()).transpose()?;
            if has_defaults && default.is_none() {
                return this
                    .fail(format!("`{name}` needs a default, as an earlier parameter has one"));
            }
            has_defaults = default.is_some();
            Ok((name, default))
        })
    }

    pub(super) fn import(&mut self, filter: Option<&'static str>) -> Parsed<Kind> {
        let name = self.expression()?;
        self.expect("as")?;
        let target = self.variable()?;
        let with_context = self.context().unwrap_or(false);
        Ok(Kind::Import { source: Source { name, with_context }, target, filter })
    }

    pub(super) fn selective_import(&mut self) -> Parsed<Kind> {
        let name = self.expression()?;
        self.expect("import")?;
        let mut names = Vec::new();
        let with_context = loop {
            if let Some(with_context) = self.context() {
                break with_context;
            }
            let export = self.variable()?;
            if export.starts_with('_') {
                return self.fail(format!("`{export}` starts with `_`, so it cannot be imported"));
            }
            let alias = if self.eat("as") { self.variable()? } else { export.clone() };
            names.push((export, alias));
            if !self.eat(",") {
                break self.context().unwrap_or(false);
            }
        };
        Ok(Kind::FromImport { source: Source { name, with_context }, names })
    }

    pub(super) fn context(&mut self) -> Option<bool> {
        let with = self.eat_pair("with", "context");
        (with || self.eat_pair("without", "context")).then_some(with)
    }
}
