//! Rewriting a Python pattern in fancy-regex's syntax, and refusing what Python refuses.

use std::fmt::Write;

use super::{Flags, Mode};

type Result<T> = std::result::Result<T, String>;

#[derive(Default)]
pub struct Translated {
    pub pattern: String,
    pub group_count: usize,
    pub names: Vec<(String, usize)>,
}

pub fn translate(pattern: &str, flags: Flags, mode: Mode) -> Result<Translated> {
    let mut translator = Translator {
        rest: pattern,
        mode,
        flags,
        open_groups: Vec::new(),
        repeatable: false,
        out: Translated::default(),
    };
    if flags.contains(Flags::IGNORECASE) {
        translator.emit("(?i)");
    }
    while let Some(c) = translator.next() {
        translator.element(c)?;
    }
    if !translator.open_groups.is_empty() {
        return Err("a `(` is never closed".into());
    }
    Ok(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    mode: Mode,
    flags: Flags,
    open_groups: Vec<Group>,
    /// Whether a quantifier may come next.
    repeatable: bool,
    out: Translated,
}

struct Group {
    flags_around: Flags,
    /// Where it starts in the output.
    start: usize,
    /// If it captures.
    number: Option<usize>,
}

/// What an escape or a member of a class stands for.
enum Atom {
    Char(char),
    /// Written by its number, which in a pattern for bytes is one byte.
    Code(char),
    Class(&'static str),
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let c = characters.next()?;
        self.rest = characters.as_str();
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| format!("missing `{end}`"))?;
        self.rest = rest;
        Ok(taken)
    }

    fn emit(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn either(&mut self, flag: Flags, with: &str, without: &str) {
        self.emit(if self.flags.contains(flag) { with } else { without });
    }

    fn element(&mut self, c: char) -> Result<()> {
        let verbose = self.flags.contains(Flags::VERBOSE);
        match c {
            ' ' | '\t'..='\r' if verbose => return Ok(()),
            '#' if verbose => {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                return Ok(());
            }
            '*' => return self.repeat("*"),
            '+' => return self.repeat("+"),
            '?' => return self.repeat("?"),
            '{' => match self.counts()? {
                Some(counts) => return self.repeat(&counts),
                None => self.atom(Atom::Char(c)),
            },
            '(' => return self.group(),
            '\\' => return self.escape(),
            ')' => self.close_group()?,
            '[' => self.class()?,
            '|' => self.emit("|"),
            '.' => self.either(Flags::DOTALL, "(?s:.)", "."),
            '^' => self.either(Flags::MULTILINE, "(?m:^)", r"\A"),
            '$' => self.either(Flags::MULTILINE, "(?m:$)", r"(?=\n?\z)"),
            _ => self.atom(Atom::Char(c)),
        }
        self.repeatable = !matches!(c, '|' | '^' | '$');
        Ok(())
    }

    fn repeat(&mut self, quantifier: &str) -> Result<()> {
        if !std::mem::take(&mut self.repeatable) {
            return Err(format!("`{quantifier}` has nothing to repeat"));
        }
        self.emit(quantifier);
        if let Some(manner) = ["?", "+"].into_iter().find(|manner| self.eat(manner)) {
            self.emit(manner);
        }
        Ok(())
    }

    /// `{m,n}` after its brace; `None` where the brace is an ordinary character.
    fn counts(&mut self) -> Result<Option<String>> {
        let Some((inside, rest)) = self.rest.split_once('}') else { return Ok(None) };
        let (least, most) = inside.split_once(',').unwrap_or((inside, inside));
        if inside.is_empty() || !least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
        {
            return Ok(None);
        }
        let least = if least.is_empty() { "0" } else { least };
        if most.parse::<u64>().is_ok_and(|most| least.parse().is_ok_and(|least| most < least)) {
            return Err(format!("the counts in `{{{inside}}}` are the wrong way round"));
        }
        self.rest = rest;
        Ok(Some(format!("{{{least},{most}}}")))
    }

    fn group(&mut self) -> Result<()> {
        if self.eat("?#") {
            return self.until(')').map(drop);
        }
        if self.eat("?P=") {
            let name = self.until(')')?;
            return self.back_reference(self.group_named(name)?);
        }
        self.repeatable = false;
        let start = self.out.pattern.len();
        self.open_groups.push(Group { flags_around: self.flags, start, number: None });
        if let Some(kind) =
            ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind))
        {
            self.emit(&format!("({kind}"));
        } else if self.eat("?(") {
            let name = self.until(')')?;
            let index = name.parse().or_else(|_| self.group_named(name))?;
            self.emit(&format!("(?({index})"));
        } else if self.eat("?P<") {
            let name = self.until('>')?;
            let is_name = name.starts_with(|c: char| !c.is_numeric())
                && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            if !is_name || self.group_named(name).is_ok() {
                return Err(format!("the group name `{name}` is invalid or used twice"));
            }
            self.capture();
            self.out.names.push((name.into(), self.out.group_count));
        } else if self.eat("?") {
            self.inline_flags()?;
        } else {
            self.capture();
        }
        Ok(())
    }

    fn close_group(&mut self) -> Result<()> {
        let Group { flags_around, start, .. } =
            self.open_groups.pop().ok_or("a `)` closes nothing")?;
        self.flags = flags_around;
        self.emit(")");
        // The engine repeats a group that has no width only with something beside it.
        if (self.flags.contains(Flags::VERBOSE) || self.rest.starts_with(['*', '+', '?', '{']))
            && may_have_no_width(self.out.pattern.get(start..).unwrap_or_default())
        {
            self.out.pattern.insert_str(start, "(?:");
            self.emit("a{0})");
        }
        Ok(())
    }

    fn capture(&mut self) {
        self.out.group_count += 1;
        if let Some(group) = self.open_groups.last_mut() {
            group.number = Some(self.out.group_count);
        }
        self.emit("(");
    }

    fn group_named(&self, name: &str) -> Result<usize> {
        let known = self.out.names.iter().find(|(known, _)| known == name);
        known.map(|(_, index)| *index).ok_or_else(|| format!("there is no group named `{name}`"))
    }

    fn back_reference(&mut self, index: usize) -> Result<()> {
        if index > self.out.group_count {
            return Err(format!("there is no group {index}"));
        }
        if self.open_groups.iter().any(|group| group.number == Some(index)) {
            return Err(format!("group {index} refers to itself"));
        }
        self.emit(&format!(r"(?:\{index})"));
        self.repeatable = true;
        Ok(())
    }

    /// Only case is left to the engine; the other flags change what is emitted.
    fn inline_flags(&mut self) -> Result<()> {
        let mut on = true;
        loop {
            match self.next().ok_or("a `(` is never closed")? {
                '-' if on => on = false,
                ':' => break self.either(Flags::IGNORECASE, "(?i:", "(?-i:"),
                ')' => {
                    self.open_groups.pop();
                    break self.either(Flags::IGNORECASE, "(?i)", "");
                }
                letter => {
                    let flag = Flags::from_name(&letter.to_string())
                        .filter(|_| "aiLmsux".contains(letter));
                    self.flags = self
                        .flags
                        .with(flag.ok_or_else(|| format!("unknown extension `(?{letter}`"))?, on);
                }
            }
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<()> {
        let c = self.next().ok_or("it ends in a backslash")?;
        let ascii_text = self.mode == Mode::Text && self.flags.contains(Flags::ASCII);
        let ascii_edge = r"(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z])";
        match c {
            'A' => self.emit(r"\A"),
            'Z' => self.emit(r"\z"),
            'b' if ascii_text => self.emit(&format!("(?:{ascii_edge})")),
            'B' if ascii_text => self.emit(&format!("(?!{ascii_edge})")),
            'b' => self.emit(r"\b"),
            'B' => self.emit(r"\B"),
            '0'..='9' => match numeric_escape(c, &mut self.rest)? {
                Numeric::Group(index) => self.back_reference(index)?,
                Numeric::Byte(byte) => self.atom(Atom::Code(byte.into())),
            },
            _ => {
                let atom = self.escaped_atom(c)?;
                self.atom(atom);
            }
        }
        self.repeatable = !matches!(c, 'A' | 'Z' | 'b' | 'B');
        Ok(())
    }

    /// The escapes that mean the same inside a class and outside.
    fn escaped_atom(&mut self, c: char) -> Result<Atom> {
        let ascii = self.mode == Mode::Bytes || self.flags.contains(Flags::ASCII);
        let class = |narrow, wide| Atom::Class(if ascii { narrow } else { wide });
        Ok(match c {
            'd' => class("[0-9]", r"\d"),
            'D' => class("[^0-9]", r"\D"),
            'w' => class("[0-9A-Z_a-z]", r"\w"),
            'W' => class("[^0-9A-Z_a-z]", r"\W"),
            's' => class(r"[\x09-\x0D\x20]", r"[\s\x1C-\x1F]"),
            'S' => class(r"[^\x09-\x0D\x20]", r"[^\s\x1C-\x1F]"),
            'x' => self.code(2)?,
            'u' if self.mode == Mode::Text => self.code(4)?,
            'U' if self.mode == Mode::Text => self.code(8)?,
            _ => match control_escape(c) {
                Some(control) => Atom::Char(control),
                None if c.is_ascii_alphanumeric() => return Err(format!(r"bad escape `\{c}`")),
                None => Atom::Char(c),
            },
        })
    }

    fn code(&mut self, length: usize) -> Result<Atom> {
        let (digits, rest) = self.rest.split_at_checked(length).unwrap_or_default();
        self.rest = rest;
        let code = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
        code.map(Atom::Code).ok_or_else(|| format!("an escape needs {length} hexadecimal digits"))
    }

    fn atom(&mut self, atom: Atom) {
        match atom {
            Atom::Code(c) if self.mode == Mode::Bytes && !c.is_ascii() => {
                self.emit(&format!(r"[\x{:02X}]", u32::from(c)));
            }
            Atom::Char(c) if self.mode == Mode::Bytes && !c.is_ascii() => {
                c.to_string().bytes().for_each(|byte| self.atom(Atom::Code(byte.into())));
            }
            _ => self.member(&atom),
        }
    }

    fn member(&mut self, atom: &Atom) {
        match *atom {
            Atom::Class(class) => self.emit(class),
            Atom::Char(c) if self.mode == Mode::Bytes && !c.is_ascii() => {
                c.to_string().bytes().for_each(|byte| self.member(&Atom::Code(byte.into())));
            }
            Atom::Char(c) | Atom::Code(c) => {
                if c.is_ascii_alphanumeric() || (self.mode == Mode::Text && !c.is_ascii()) {
                    self.out.pattern.push(c);
                } else {
                    let _ = write!(self.out.pattern, r"\x{:02X}", u32::from(c));
                }
            }
        }
    }

    fn class(&mut self) -> Result<()> {
        let negated = self.eat("^");
        self.emit(if negated { "[^" } else { "[" });
        loop {
            let low = self.class_member()?;
            self.member(&low);
            if !self.rest.starts_with("-]") && self.eat("-") {
                let high = self.class_member()?;
                match (&low, &high) {
                    (Atom::Char(low) | Atom::Code(low), Atom::Char(high) | Atom::Code(high))
                        if low <= high => {}
                    _ => return Err("bad character range".into()),
                }
                self.emit("-");
                self.member(&high);
            }
            if self.eat("]") {
                self.emit("]");
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<Atom> {
        let unclosed = "a `[` is never closed";
        match self.next().ok_or(unclosed)? {
            '\\' => match self.next().ok_or(unclosed)? {
                first @ '0'..='7' => {
                    octal(first, &mut self.rest).map(|byte| Atom::Code(byte.into()))
                }
                c => self.escaped_atom(c),
            },
            c => Ok(Atom::Char(c)),
        }
    }
}

/// Whether a translated group is empty or starts by looking around, within any groups that do not capture.
fn may_have_no_width(mut group: &str) -> bool {
    while let Some(inner) =
        ["(?:", "(?i:", "(?-i:"].iter().find_map(|kind| group.strip_prefix(kind))
    {
        group = inner;
    }
    [")", "(?=", "(?!", "(?<"].iter().any(|kind| group.starts_with(kind))
}

pub fn control_escape(letter: char) -> Option<char> {
    Some(match letter {
        'a' => '\u{7}',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\u{b}',
        _ => return None,
    })
}

pub enum Numeric {
    Group(usize),
    Byte(u8),
}

/// Reads the escape that starts with the digit `first`: octal if that is 0 or it has three digits.
pub fn numeric_escape(first: char, rest: &mut &str) -> Result<Numeric> {
    if first == '0' || (first < '8' && matches!(rest.as_bytes(), [b'0'..=b'7', b'0'..=b'7', ..])) {
        return octal(first, rest).map(Numeric::Byte);
    }
    Ok(Numeric::Group(digits(first, rest, 10, 1) as usize))
}

fn octal(first: char, rest: &mut &str) -> Result<u8> {
    u8::try_from(digits(first, rest, 8, 2)).map_err(|_| r"an octal escape is above `\377`".into())
}

fn digits(first: char, rest: &mut &str, radix: u32, most_further: usize) -> u32 {
    let further: Vec<_> =
        rest.chars().take(most_further).map_while(|c| c.to_digit(radix)).collect();
    *rest = rest.get(further.len()..).unwrap_or_default();
    further.into_iter().fold(first.to_digit(radix).unwrap_or(0), |sum, digit| sum * radix + digit)
}
