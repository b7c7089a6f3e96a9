//! Parses tags.

use std::mem;
use std::sync::Arc;

use brine_diagnostic::did_you_mean;
use brine_value::Str;

use super::ast::{
    Application, Block, Body, Captured, Expr, ExprKind, For, Macro, Source, Statement,
    StatementKind as Kind, Target,
};
use super::lexer::Token;
use super::parser::{Parser, Place};
use super::{Mistake, Parsed, is_space};

const TAGS: &str = "autoescape block break call continue do extends filter for from if import \
    import_json import_text import_yaml include load_json load_text load_yaml macro print profile raw set with";

/// A tag that is waiting for its end.
#[derive(Clone, Copy)]
pub(super) struct Open {
    line: u32,
    /// The last one closes it for good.
    ends: &'static [&'static str],
}

impl Parser<'_> {
    /// The statements up to one of `open`'s ends, whose name is consumed and returned.
    pub fn statements(&mut self, open: Option<Open>) -> Parsed<(Body, Str)> {
        let ends = open.map_or(&[][..], |open| open.ends);
        let mut body = Vec::new();
        loop {
            let line = self.line();
            let kind = match self.advance() {
                Token::Text(text) => Kind::Text(text.into()),
                Token::PrintStart => {
                    let value = self.expressions()?;
                    self.expect_end(&Token::PrintEnd)?;
                    Kind::Print(value)
                }
                Token::TagStart => {
                    let name = self.name()?;
                    if ends.contains(&&*name) {
                        return Ok((body, name));
                    }
                    let Some(kind) = self.nested(|this| this.tag(&name, line))? else {
                        return Err(Mistake { line, message: unknown_tag(&name, open) });
                    };
                    self.expect_end(&Token::TagEnd)?;
                    kind
                }
                _ => match (open, ends.last()) {
                    (Some(Open { line, .. }), Some(end)) => {
                        return Err(Mistake { line, message: format!("this tag has no `{end}`") });
                    }
                    _ => return Ok((body, Str::default())),
                },
            };
            body.push(Statement { line, kind });
        }
    }

    /// Parses from after a tag's name to before the last closing delimiter.
    fn tag(&mut self, name: &str, line: u32) -> Parsed<Option<Kind>> {
        let until = |ends| Open { line, ends };
        let may_share_variables =
            matches!(name, "block" | "include" | "from") || name.starts_with("import");
        self.loop_readers += usize::from(may_share_variables);
        Ok(Some(match name {
            "if" => {
                self.within(Place { in_condition: true, ..self.place }, |it| it.branches(line))?
            }
            "for" => self.for_loop(line)?,
            "set" => self.set(line)?,
            "do" => Kind::Do(self.expressions()?),
            "print" => self.print(line)?,
            "break" | "continue" if !self.place.in_loop => {
                return self.fail(format!("`{name}` is not inside a loop"));
            }
            "break" => Kind::Break,
            "continue" => Kind::Continue,
            "macro" => {
                let name = self.variable()?;
                let parameters = self.parameters()?;
                Kind::Macro(self.macro_body(name, parameters, until(&["endmacro"]))?)
            }
            "call" => self.call_block(line)?,
            "filter" => {
                let first = self.filter()?;
                Kind::Filter(self.captured(vec![first], until(&["endfilter"]))?)
            }
            "with" => Kind::With(self.assignments()?, self.scoped_body(until(&["endwith"]))?),
            "autoescape" => {
                Kind::Autoescape(self.expression()?, self.scoped_body(until(&["endautoescape"]))?)
            }
            "block" => self.block(line)?,
            "extends" if self.place.scoped => {
                return self.fail("`extends` must be at the top level");
            }
            "extends" => Kind::Extends(self.expression()?),
            "include" => {
                let name = self.expression()?;
                let ignore_missing = self.eat_pair("ignore", "missing");
                let with_context = self.context().unwrap_or(true);
                Kind::Include { source: Source { name, with_context }, ignore_missing }
            }
            "from" => self.selective_import()?,
            "import" => self.import(None)?,
            "import_yaml" => self.import(Some("load_yaml"))?,
            "import_json" => self.import(Some("load_json"))?,
            "import_text" => self.import(Some("load_text"))?,
            "load_yaml" | "load_json" | "load_text" => {
                self.expect("as")?;
                let target = self.targets()?;
                let filters = vec![Application { name: name.into(), arguments: <_>::default() }];
                let body = self.function_body(until(&["endload"]))?;
                Kind::SetCaptured(target, Captured { body, filters })
            }
            "profile" => {
                self.expect("as")?;
                let mut body = vec![Statement { line, kind: Kind::Do(self.expression()?) }];
                body.extend(self.body(until(&["endprofile"]))?.0);
                Kind::Transparent(body)
            }
            _ => return Ok(None),
        }))
    }

    fn body(&mut self, open: Open) -> Parsed<(Body, Str)> {
        self.eat(":");
        self.expect_end(&Token::TagEnd)?;
        self.statements(Some(open))
    }

    fn within<T>(&mut self, place: Place, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = mem::replace(&mut self.place, place);
        let parsed = parse(self);
        self.place = outer;
        parsed
    }

    fn scoped_body(&mut self, open: Open) -> Parsed<Body> {
        let place = Place { scoped: true, in_condition: false, ..self.place };
        Ok(self.within(place, |this| this.body(open))?.0)
    }

    /// A body that `break` and `continue` cannot leave.
    fn function_body(&mut self, open: Open) -> Parsed<Body> {
        self.within(Place::default(), |this| this.scoped_body(open))
    }

    fn branches(&mut self, line: u32) -> Parsed<Kind> {
        let mut branches = Vec::new();
        loop {
            let condition = self.unconditional_expressions()?;
            let (body, end) = self.body(Open { line, ends: &["elif", "else", "endif"] })?;
            branches.push((condition, body));
            let otherwise = match &*end {
                "elif" => continue,
                "else" => self.body(Open { line, ends: &["endif"] })?.0,
                _ => Vec::new(),
            };
            return Ok(Kind::If { branches, otherwise });
        }
    }

    fn for_loop(&mut self, line: u32) -> Parsed<Kind> {
        let target = self.targets()?;
        self.expect("in")?;
        let iterable = self.unconditional_expressions()?;
        let condition = self.eat("if").then(|| self.expression()).transpose()?;
        let recursive = self.eat("recursive");
        let place = Place { scoped: true, in_loop: true, in_condition: false };
        let readers_before = self.loop_readers;
        let (body, end) =
            self.within(place, |it| it.body(Open { line, ends: &["else", "endfor"] }))?;
        let shows_loop = self.loop_readers > readers_before;
        let otherwise = match &*end {
            "else" => self.scoped_body(Open { line, ends: &["endfor"] })?,
            _ => Vec::new(),
        };
        Ok(Kind::For(Arc::new(For {
            target,
            iterable,
            condition,
            recursive,
            shows_loop,
            body,
            otherwise,
        })))
    }

    fn set(&mut self, line: u32) -> Parsed<Kind> {
        let target = self.targets()?;
        Ok(if self.eat("=") {
            Kind::Set(target, self.expressions()?)
        } else {
            Kind::SetCaptured(target, self.captured(Vec::new(), Open { line, ends: &["endset"] })?)
        })
    }

    fn captured(&mut self, mut filters: Vec<Application>, open: Open) -> Parsed<Captured> {
        while self.eat("|") {
            filters.push(self.filter()?);
        }
        Ok(Captured { filters, body: self.scoped_body(open)? })
    }

    /// Items separated by commas, up to the end of the tag.
    fn listed<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.at_tag_end() {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn print(&mut self, line: u32) -> Parsed<Kind> {
        self.listed(|this| Ok(Statement { line, kind: Kind::Print(this.expression()?) }))
            .map(Kind::Transparent)
    }

    fn assignments(&mut self) -> Parsed<Vec<(Target, Expr)>> {
        self.listed(|this| {
            let target = this.targets()?;
            this.expect("=")?;
            Ok((target, this.expression()?))
        })
    }

    fn macro_body(
        &mut self,
        name: Str,
        parameters: Vec<(Str, Option<Expr>)>,
        open: Open,
    ) -> Parsed<Arc<Macro>> {
        let outer = mem::take(&mut self.special);
        let body = self.function_body(open)?;
        let mut uses = self.special;
        self.special.caller |= outer.caller;
        self.special.varargs |= outer.varargs;
        self.special.kwargs |= outer.kwargs;
        let is_free = |special| parameters.iter().all(|(name, _)| name != special);
        uses.caller &= is_free("caller");
        uses.varargs &= is_free("varargs");
        uses.kwargs &= is_free("kwargs");
        Ok(Arc::new(Macro { name, parameters, uses, body }))
    }

    fn call_block(&mut self, line: u32) -> Parsed<Kind> {
        let parameters = if self.at("(") { self.parameters()? } else { Vec::new() };
        let ExprKind::Call(callee, arguments) = *self.expression()?.kind else {
            return self.fail("`call` must be followed by a call of a macro");
        };
        let caller =
            self.macro_body("caller".into(), parameters, Open { line, ends: &["endcall"] })?;
        Ok(Kind::CallBlock { callee, arguments, caller })
    }

    fn block(&mut self, line: u32) -> Parsed<Kind> {
        let name = self.name()?;
        let (scoped, required) = (self.eat("scoped"), self.eat("required"));
        let body = self.function_body(Open { line, ends: &["endblock"] })?;
        self.eat(&name);
        let is_blank =
            |it: &Statement| matches!(&it.kind, Kind::Text(text) if text.chars().all(is_space));
        if required && !body.iter().all(is_blank) {
            return self.fail("a required block can hold only comments and white space");
        }
        if self.blocks.iter().any(|block| block.name == name) {
            return Err(Mistake { line, message: format!("the block `{name}` is defined twice") });
        }
        let block = Arc::new(Block { name, scoped, required, body });
        self.blocks.push(block.clone());
        Ok(Kind::Block(block))
    }
}

fn unknown_tag(name: &str, open: Option<Open>) -> String {
    let is_ending = name.starts_with("end") || matches!(name, "else" | "elif");
    match open {
        Some(Open { line, ends: [.., end] }) if is_ending => {
            format!("unexpected `{name}`: the tag on line {line} needs `{end}` first")
        }
        _ if is_ending => format!("unexpected `{name}`: no tag is open"),
        _ => {
            let ends = open.iter().flat_map(|open| open.ends).copied();
            format!("there is no tag `{name}`{}", did_you_mean(name, TAGS.split(' ').chain(ends)))
        }
    }
}
