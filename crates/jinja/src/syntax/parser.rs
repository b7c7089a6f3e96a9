//! The parser's state, and its view of the tokens.

use std::sync::Arc;

use brine_value::Str;

use super::ast::{Block, Requirement, SpecialNames, Tree};
use super::lexer::Token;
use super::{Mistake, Parsed};
use crate::limits::SYNTAX_DEPTH;

pub(super) fn parse(mut tokens: Vec<(Token, u32)>, lexed: Parsed<()>) -> Parsed<Tree> {
    tokens.reverse();
    let mut parser = Parser { tokens, last_line: 1, ..Parser::default() };
    let parsed = parser.statements(None);
    // An unclosed tag trips the lexer only lines later, so a mistake among its tokens comes first.
    if parser.tokens.is_empty() {
        lexed?;
    }
    let (body, _) = parsed?;
    let mut seen = foldhash::HashSet::default();
    parser.required.retain(|it| seen.insert((it.role as u8, it.name.clone())));
    Ok(Tree { body, blocks: parser.blocks, required: parser.required })
}

#[derive(Default)]
pub(super) struct Parser<'s> {
    /// The next token is the last.
    tokens: Vec<(Token<'s>, u32)>,
    last_line: u32,
    /// How deep the tree is at this point.
    pub depth: usize,
    pub place: Place,
    pub special: SpecialNames,
    /// How often the code so far names `loop`, or hands its variables to other code.
    pub loop_readers: usize,
    pub blocks: Vec<Arc<Block>>,
    pub required: Vec<Requirement>,
}

/// What surrounds the statements being parsed.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// Within something that has a scope of its own.
    pub scoped: bool,
    pub in_loop: bool,
    pub in_condition: bool,
}

impl<'s> Parser<'s> {
    pub fn peek(&self) -> &Token<'s> {
        self.tokens.last().map_or(&Token::End, |(token, _)| token)
    }

    pub fn peek_second(&self) -> &Token<'s> {
        self.tokens.iter().nth_back(1).map_or(&Token::End, |(token, _)| token)
    }

    pub fn line(&self) -> u32 {
        self.tokens.last().map_or(self.last_line, |(_, line)| *line)
    }

    pub fn advance(&mut self) -> Token<'s> {
        self.last_line = self.line();
        self.tokens.pop().map_or(Token::End, |(token, _)| token)
    }

    /// Whether the next token is this symbol or name.
    #[inline]
    pub fn at(&self, text: &str) -> bool {
        matches!(self.peek(), Token::Symbol(found) | Token::Name(found)
            // The first byte mostly decides, and spares a call.
            if found.as_bytes().first() == text.as_bytes().first() && *found == text)
    }

    pub fn at_tag_end(&self) -> bool {
        matches!(self.peek(), Token::TagEnd)
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance();
        }
        found
    }

    pub fn eat_pair(&mut self, first: &str, second: &str) -> bool {
        self.peek_second() == &Token::Name(second) && self.eat(first) && self.eat(second)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expect_end(&mut self, end: &Token) -> Parsed<()> {
        if self.peek() != end {
            return self.expected("the end of the tag");
        }
        self.advance();
        Ok(())
    }

    pub fn name(&mut self) -> Parsed<Str> {
        let Token::Name(name) = *self.peek() else { return self.expected("a name") };
        self.advance();
        Ok(name.into())
    }

    /// Items separated by commas, up to and including `closer`. A last comma is allowed.
    pub fn separated<T>(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closer) {
            items.push(item(self)?);
            if !self.at(closer) && !self.eat(",") {
                return self.expected(&format!("`,` or `{closer}`"));
            }
        }
        Ok(items)
    }

    /// Counts one more level of the tree, until the enclosing [`Parser::nested`] ends.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > SYNTAX_DEPTH {
            return self
                .fail(format!("the template is nested more than {SYNTAX_DEPTH} levels deep"));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    pub fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = match self.peek() {
            Token::Name(text) | Token::Symbol(text) => &format!("`{text}`"),
            Token::String(_) => "a string",
            Token::Number(_) => "a number",
            Token::PrintEnd | Token::TagEnd => "the end of the tag",
            Token::PrintStart | Token::TagStart | Token::Text(_) => "text",
            Token::End => "the end of the template",
        };
        self.fail(format!("expected {wanted}, found {found}"))
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Mistake { line: self.line(), message: message.into() })
    }
}
