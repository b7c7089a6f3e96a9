//! Splits a template into text and the tokens inside its tags, applying whitespace control.

use std::borrow::Cow;

use brine_value::Value;

use super::{Mistake, Parsed, Syntax, count_line_breaks, is_space, literal};

#[derive(Clone, PartialEq)]
pub enum Token<'s> {
    Text(Cow<'s, str>),
    PrintStart,
    PrintEnd,
    TagStart,
    TagEnd,
    Name(&'s str),
    String(String),
    Number(Value),
    Symbol(&'static str),
    End,
}

/// Longer ones come first.
const SYMBOLS: [&str; 26] = [
    "//", "**", "==", "!=", ">=", "<=", ".", "(", ")", ",", "|", "[", "]", "=", ":", "{", "}", "~",
    "+", "-", "*", "/", "%", ">", "<", ";",
];

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Print,
    Tag,
    Comment,
    LineTag,
    LineComment,
}

/// The tokens with their lines, up to the first mistake. Lines must end with a bare `\n`.
pub fn tokenize<'s>(source: &'s str, syntax: &Syntax) -> (Vec<(Token<'s>, u32)>, Parsed<()>) {
    let source =
        source.strip_suffix('\n').filter(|_| !syntax.keep_trailing_newline).unwrap_or(source);
    let tokens = Vec::with_capacity((source.len() / 4).min(1024));
    let mut lexer = Lexer { source, rest: source, line: 1, syntax, tokens };
    let outcome = lexer.run();
    (lexer.tokens, outcome)
}

struct Lexer<'s, 'o> {
    source: &'s str,
    rest: &'s str,
    line: u32,
    syntax: &'o Syntax,
    tokens: Vec<(Token<'s>, u32)>,
}

impl<'s, 'o> Lexer<'s, 'o> {
    fn run(&mut self) -> Parsed<()> {
        let openers = self.openers()?;
        while let Some((text_length, opener, after)) = self.find_opener(&openers) {
            self.open(text_length, opener, after)?;
        }
        self.push_text(self.rest);
        Ok(())
    }

    /// The opening delimiters, longest first.
    fn openers(&self) -> Parsed<Vec<(&'o str, Opener)>> {
        let syntax = self.syntax;
        let (tag, print, comment) = (
            &syntax.block_start_string,
            &syntax.variable_start_string,
            &syntax.comment_start_string,
        );
        let mut openers =
            vec![(&**print, Opener::Print), (tag, Opener::Tag), (comment, Opener::Comment)];
        openers.extend(syntax.line_statement_prefix.as_deref().map(|it| (it, Opener::LineTag)));
        openers.extend(syntax.line_comment_prefix.as_deref().map(|it| (it, Opener::LineComment)));
        openers.sort_by_key(|(delimiter, _)| std::cmp::Reverse(delimiter.len()));
        if tag == print
            || tag == comment
            || print == comment
            || openers.iter().any(|it| it.0.is_empty())
        {
            return self.fail("Jinja's opening delimiters must differ, and cannot be empty");
        }
        if !matches!(&*syntax.newline_sequence, "\n" | "\r\n" | "\r") {
            return self.fail("newline_sequence must be \\n, \\r\\n or \\r");
        }
        Ok(openers)
    }

    /// The length of the text before the next opener, its kind, and what follows it.
    fn find_opener(&self, openers: &[(&str, Opener)]) -> Option<(usize, Opener, &'s str)> {
        let first_byte = |(delimiter, _): &(&str, _)| delimiter.bytes().next();
        let usual = first_byte(openers.first()?)?;
        let all_alike = openers.iter().all(|opener| first_byte(opener) == Some(usual));
        let mut from = 0;
        let mut candidates = std::iter::from_fn(|| {
            let ahead = self.rest.as_bytes().get(from..)?;
            from += 1 + if all_alike { memchr::memchr(usual, ahead)? } else { 0 };
            Some(from - 1)
        });
        candidates.find_map(|offset| {
            let (before, here) = self.rest.split_at_checked(offset)?;
            openers.iter().find_map(|&(delimiter, opener)| {
                let after = here.strip_prefix(delimiter)?;
                let text = match opener {
                    Opener::LineTag => Some(before.trim_end_matches([' ', '\t', '\x0b']))
                        .filter(|text| self.ends_a_line(text))?,
                    Opener::LineComment => before.trim_end_matches(|c| c != '\n' && is_space(c)),
                    _ => before,
                };
                Some((text.len(), opener, after))
            })
        })
    }

    /// Whether a new line starts after `text`, which is the start of what remains.
    fn ends_a_line(&self, text: &str) -> bool {
        let before = &self.source[..self.source.len() - self.rest.len() + text.len()];
        before.is_empty() || before.ends_with('\n')
    }

    fn open(&mut self, text_length: usize, opener: Opener, after: &'s str) -> Parsed<()> {
        self.text_before_tag(text_length, after, opener != Opener::Print);
        match opener {
            Opener::Comment => return self.comment(),
            Opener::LineComment => self.rest = self.rest.trim_start_matches(|c| c != '\n'),
            Opener::Tag if let Some(body) = self.after_raw() => return self.raw(body),
            Opener::Print => return self.inside(opener, Token::PrintStart, Token::PrintEnd),
            Opener::Tag | Opener::LineTag => {
                return self.inside(opener, Token::TagStart, Token::TagEnd);
            }
        }
        Ok(())
    }

    /// Emits the text before a delimiter, and moves past the delimiter's `-` or `+`.
    fn text_before_tag(&mut self, length: usize, after: &'s str, is_block: bool) {
        let text = &self.rest[..length];
        let unindented = || text.trim_end_matches(|c| c != '\n' && is_space(c));
        let lstrips = is_block && self.syntax.lstrip_blocks && !after.starts_with('+');
        self.push_text(if after.starts_with('-') {
            text.trim_end_matches(is_space)
        } else if lstrips && self.ends_a_line(unindented()) {
            unindented()
        } else {
            text
        });
        self.advance_to(after.strip_prefix(['-', '+']).unwrap_or(after));
    }

    fn comment(&mut self) -> Parsed<()> {
        let closer = &*self.syntax.comment_end_string;
        let Some((comment, after)) = self.rest.split_once(closer) else {
            // Jinja accepts an opener that is the last thing in the file.
            return if self.rest.is_empty() {
                Ok(())
            } else {
                self.fail("this comment is never closed")
            };
        };
        self.advance_to(self.trim_after(comment.chars().next_back(), after));
        Ok(())
    }

    fn after_raw(&self) -> Option<&'s str> {
        let rest = self
            .rest
            .trim_start_matches(is_space)
            .strip_prefix("raw")?
            .trim_start_matches(is_space);
        let closer = &*self.syntax.block_end_string;
        match rest.strip_prefix('-') {
            Some(rest) => Some(rest.strip_prefix(closer)?.trim_start_matches(is_space)),
            None => rest.strip_prefix(closer),
        }
    }

    fn raw(&mut self, body: &'s str) -> Parsed<()> {
        let opener = &*self.syntax.block_start_string;
        let end = body.char_indices().find_map(|(offset, _)| {
            let after = body[offset..].strip_prefix(opener)?;
            let inside =
                after.strip_prefix(['-', '+']).unwrap_or(after).trim_start_matches(is_space);
            let rest =
                self.after_tag_end(inside.strip_prefix("endraw")?.trim_start_matches(is_space))?;
            Some((offset, after, rest))
        });
        let Some((length, after, rest)) = end else {
            return self.fail("this `raw` has no `endraw`");
        };
        self.advance_to(body);
        self.text_before_tag(length, after, true);
        self.advance_to(rest);
        Ok(())
    }

    /// What remains after a block's or comment's closer that came after `sign`.
    fn trim_after(&self, sign: Option<char>, rest: &'s str) -> &'s str {
        match sign {
            Some('-') => rest.trim_start_matches(is_space),
            Some('+') => rest,
            _ => rest.strip_prefix('\n').filter(|_| self.syntax.trim_blocks).unwrap_or(rest),
        }
    }

    fn after_tag_end(&self, text: &'s str) -> Option<&'s str> {
        let closer = &*self.syntax.block_end_string;
        match text.strip_prefix(['-', '+']).and_then(|rest| rest.strip_prefix(closer)) {
            Some(rest) => Some(self.trim_after(text.chars().next(), rest)),
            None => Some(self.trim_after(None, text.strip_prefix(closer)?)),
        }
    }

    /// What remains after the tag, if it ends here.
    fn after_closer(&self, opener: Opener) -> Option<&'s str> {
        let text = self.rest.trim_start_matches(is_space);
        match opener {
            Opener::Print => {
                let closer = &*self.syntax.variable_end_string;
                let trimming = text.strip_prefix('-').and_then(|rest| rest.strip_prefix(closer));
                trimming.map(|rest| rest.trim_start_matches(is_space)).or(text.strip_prefix(closer))
            }
            Opener::LineTag if text.is_empty() => Some(text),
            Opener::LineTag => {
                let newline = self.rest[..self.rest.len() - text.len()].rfind('\n')?;
                self.rest.get(newline + 1..)
            }
            _ => self.after_tag_end(text),
        }
    }

    fn inside(&mut self, opener: Opener, start: Token<'s>, end: Token<'s>) -> Parsed<()> {
        let opened_at = self.line;
        self.tokens.push((start, opened_at));
        let mut closers = Vec::new();
        loop {
            if closers.is_empty()
                && let Some(rest) = self.after_closer(opener)
            {
                self.tokens.push((end, self.line));
                self.advance_to(rest);
                return Ok(());
            }
            self.advance_to(self.rest.trim_start_matches(is_space));
            let Some(first) = self.rest.chars().next() else {
                return Err(Mistake {
                    line: opened_at,
                    message: "this tag is never closed".into(),
                });
            };
            let (token, rest) = self.token(first).or_else(|message| self.fail(message))?;
            match token {
                Token::Symbol("(") => closers.push(")"),
                Token::Symbol("[") => closers.push("]"),
                Token::Symbol("{") => closers.push("}"),
                Token::Symbol(found @ (")" | "]" | "}")) => match closers.pop() {
                    Some(wanted) if wanted == found => {}
                    Some(wanted) => {
                        return self.fail(format!("expected `{wanted}`, found `{found}`"));
                    }
                    None => return self.fail(format!("unexpected `{found}`")),
                },
                _ => {}
            }
            self.tokens.push((token, self.line));
            self.advance_to(rest);
        }
    }

    fn token(&self, first: char) -> Result<(Token<'s>, &'s str), String> {
        Ok(match first {
            '0'..='9' => {
                let after_dot = matches!(self.tokens.last(), Some((Token::Symbol("."), _)));
                let (number, rest) = literal::number(self.rest, after_dot)?;
                (Token::Number(number), rest)
            }
            '\'' | '"' => {
                let (text, rest) =
                    literal::string(&self.rest[1..], first, &self.syntax.newline_sequence)?;
                (Token::String(text), rest)
            }
            _ if literal::is_name_part(first) => {
                let (name, rest) = literal::name(self.rest);
                (Token::Name(name), rest)
            }
            _ => SYMBOLS
                .iter()
                .filter(|symbol| symbol.as_bytes().first() == self.rest.as_bytes().first())
                .find_map(|symbol| Some((Token::Symbol(symbol), self.rest.strip_prefix(symbol)?)))
                .ok_or_else(|| format!("unexpected character {first:?}"))?,
        })
    }

    fn push_text(&mut self, text: &'s str) {
        let text = match &*self.syntax.newline_sequence {
            _ if text.is_empty() => return,
            "\n" => text.into(),
            newline => text.replace('\n', newline).into(),
        };
        self.tokens.push((Token::Text(text), self.line));
    }

    fn advance_to(&mut self, rest: &'s str) {
        let passed = &self.rest[..self.rest.len() - rest.len()];
        self.line = self.line.saturating_add(count_line_breaks(passed));
        self.rest = rest;
    }

    fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Mistake { line: self.line, message: message.into() })
    }
}
