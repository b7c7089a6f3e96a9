//! Python's `json.loads`.

use brine_value::{BigInt, Map, Str, Value};

use crate::{MAX_DEPTH, SyntaxError};

const MAX_DIGITS: usize = 4300;

type Result<T> = std::result::Result<T, SyntaxError>;

/// Of two equal keys the last wins. Half a surrogate pair becomes U+FFFD.
pub fn load(source: &str) -> Result<Value> {
    let (value, rest) = load_prefix(source)?;
    let mut reader = Reader { source, at: source.len() - rest.len() };
    match reader.peek() {
        None => Ok(value),
        Some(_) => Err(reader.error("extra text after the value")),
    }
}

/// The value that `source` starts with, and the text after it.
pub fn load_prefix(source: &str) -> Result<(Value, &str)> {
    let mut reader = Reader { source, at: 0 };
    reader.eat("\u{feff}");
    Ok((reader.value(0)?, reader.rest()))
}

struct Reader<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        self.source.get(self.at..).unwrap_or_default()
    }

    fn error(&self, problem: &str) -> SyntaxError {
        let problem = match self.rest().chars().next() {
            Some('\u{a0}') => "a no-break space (U+00A0); use a plain space",
            Some('“' | '”' | '‘' | '’') => "a curly quote; use straight double quotes",
            _ => problem,
        };
        SyntaxError::at_offset(format!("invalid JSON: {problem}"), self.source.as_bytes(), self.at)
    }

    /// The next byte after any white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.source.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn punctuation(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(self.error(&format!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        match self.peek() {
            Some(b'"') => self.string().map(Value::Str),
            Some(b'[') => {
                let mut items = Vec::new();
                self.each_until(b']', |reader| {
                    reader.value(depth + 1).map(|item| items.push(item))
                })?;
                Ok(Value::List(items.into()))
            }
            Some(b'{') => {
                let mut map = Map::new();
                self.each_until(b'}', |reader| reader.entry(&mut map, depth))?;
                Ok(map.into())
            }
            _ if self.eat("null") => Ok(Value::Null),
            _ if self.eat("true") => Ok(true.into()),
            _ if self.eat("false") => Ok(false.into()),
            _ if self.eat("NaN") => Ok(f64::NAN.into()),
            _ if self.eat("Infinity") => Ok(f64::INFINITY.into()),
            _ if self.eat("-Infinity") => Ok(f64::NEG_INFINITY.into()),
            _ => self.number().ok_or_else(|| self.error("expected a value")),
        }
    }

    fn each_until(
        &mut self,
        close: u8,
        mut read: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.at += 1;
        if self.punctuation(close) {
            return Ok(());
        }
        loop {
            read(self)?;
            if self.punctuation(close) {
                return Ok(());
            }
            if !self.punctuation(b',') {
                return Err(self.error(&format!("expected `,` or `{}`", char::from(close))));
            }
        }
    }

    fn entry(&mut self, map: &mut Map, depth: usize) -> Result<()> {
        if self.peek() != Some(b'"') {
            return Err(self.error("expected a key in double quotes"));
        }
        let key = self.string()?;
        if !self.punctuation(b':') {
            return Err(self.error("expected `:`"));
        }
        map.insert(key, self.value(depth + 1)?);
        Ok(())
    }

    fn digits(&mut self) -> Option<()> {
        let count = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        (count > 0).then_some(())
    }

    fn number(&mut self) -> Option<Value> {
        let start = self.at;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        let whole_end = self.at;
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        let text = self.source.get(start..self.at)?;
        if self.at > whole_end {
            return text.parse().ok().map(Value::Float);
        }
        let big =
            || (text.len() <= MAX_DIGITS).then(|| text.parse::<BigInt>().ok())?.map(Value::from);
        text.parse().ok().map(Value::Int).or_else(big)
    }

    fn string(&mut self) -> Result<Str> {
        self.at += 1;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let length = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
            let run = length.and_then(|length| rest.get(..length));
            let run = run.ok_or_else(|| self.error("unterminated string"))?;
            self.at += run.len();
            if self.eat("\"") {
                return Ok(if text.is_empty() { run.into() } else { (text + run).into() });
            }
            if !self.eat("\\") {
                return Err(self.error("a control character in a string"));
            }
            text.push_str(run);
            text.push(self.escape().ok_or_else(|| self.error("invalid escape in a string"))?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let letter = self.rest().bytes().next()?;
        self.at += 1;
        Some(match letter {
            b'"' | b'\\' | b'/' => letter.into(),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = code_unit(self.rest())?;
                self.at += 4;
                let second = self.rest().strip_prefix("\\u").and_then(code_unit);
                let decoded = char::decode_utf16([first].into_iter().chain(second)).next()?;
                let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
                self.at += (character.len_utf16() - 1) * r"\u0000".len();
                character
            }
            _ => return None,
        })
    }
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.get(..4).filter(|digits| !digits.starts_with('+'))?, 16).ok()
}
