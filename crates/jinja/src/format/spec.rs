//! Laying out one value: width, alignment, sign, digits and precision.

use brine_diagnostic::{Result, bail, error};
use brine_value::{BigInt, repr};
use num_traits::{Signed, ToPrimitive};

use super::{take_number, take_one_of};
use crate::{Object, limits};

/// More digits than any float has, and few enough for Rust's formatter.
const MAX_PRECISION: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    pub unsigned_zero: bool,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

impl Spec {
    /// Python's `format(value, spec)`.
    pub fn format(value: &Object, spec: &str) -> Result<String> {
        if spec.is_empty() {
            return Ok(value.to_text()?.into());
        }
        let spec = Self::parse(spec)?;
        let plain = spec.sign.is_none()
            && spec.grouping.is_none()
            && !spec.alternate
            && spec.align != Some('=');
        match (value.defined()?, spec.kind) {
            (Object::Str(text) | Object::Markup(text), None | Some('s')) if plain => {
                spec.text(text)
            }
            (_, None | Some('d' | 'n' | 'b' | 'o' | 'x' | 'X' | 'c'))
                if spec.precision.is_none()
                    && let Some(number) = value.as_bigint() =>
            {
                spec.integer(&number)
            }
            (Object::Float(number), None | Some('n')) => spec.float(*number),
            (_, Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => spec.float(value.expect_f64()?),
            _ => bail!("this format does not suit a value of type {}", value.type_name()),
        }
    }

    fn parse(mut text: &str) -> Result<Self> {
        let mut chars = text.chars();
        let fill = chars.next().filter(|_| chars.as_str().starts_with(['<', '>', '=', '^']));
        if fill.is_some() {
            text = chars.as_str();
        }
        let text = &mut text;
        let spec = Self {
            fill,
            align: take_one_of(text, "<>=^"),
            sign: take_one_of(text, "+- "),
            unsigned_zero: take_one_of(text, "z").is_some(),
            alternate: take_one_of(text, "#").is_some(),
            zero: fill.is_none() && take_one_of(text, "0").is_some(),
            width: take_number(text).unwrap_or(0),
            grouping: take_one_of(text, ",_"),
            precision: take_one_of(text, ".")
                .map(|_| {
                    take_number(text).ok_or_else(|| error!("the format's `.` lacks a precision"))
                })
                .transpose()?,
            kind: take_one_of(text, "bcdeEfFgGnosxX%"),
        };
        if !text.is_empty() {
            bail!("the format after `:` is not valid");
        }
        Ok(spec)
    }

    pub fn text(&self, text: &str) -> Result<String> {
        let text: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.pad("", &text, '<')
    }

    /// The precision is the least number of digits, as for `%`.
    pub fn integer(&self, number: &BigInt) -> Result<String> {
        let (radix, prefix) = match self.kind {
            Some('c') => {
                let c = number.to_u32().and_then(char::from_u32);
                let c = c.ok_or_else(|| error!("no character has this code"))?;
                return self.pad("", &c.to_string(), '>');
            }
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x') => (16, "0x"),
            Some('X') => (16, "0X"),
            _ => (10, ""),
        };
        let mut digits = number.magnitude().to_str_radix(radix);
        if self.kind == Some('X') {
            digits.make_ascii_uppercase();
        }
        digits.insert_str(
            0,
            &limits::repeat("0", self.precision.unwrap_or(0).saturating_sub(digits.len()))?,
        );
        let prefix =
            [self.sign(number.is_negative()), if self.alternate { prefix } else { "" }].concat();
        self.number(&prefix, &digits, "", if radix == 10 { 3 } else { 4 })
    }

    pub fn float(&self, number: f64) -> Result<String> {
        let precision = self.precision.unwrap_or(6);
        if precision > MAX_PRECISION {
            bail!("the precision is above the limit of {MAX_PRECISION}");
        }
        let size = if self.kind == Some('%') { number.abs() * 100.0 } else { number.abs() };
        let mut body = String::new();
        match self.kind {
            _ if !size.is_finite() => repr::write_float(&mut body, size)?,
            None if self.precision.is_none() => repr::write_float(&mut body, size)?,
            Some('f' | 'F' | '%') => body = self.with_point(format!("{size:.precision$}")),
            Some('e' | 'E') => {
                let (digits, exponent) = scientific(size, precision);
                body = format!("{}e{exponent:+03}", self.with_point(digits));
            }
            _ => body = self.general(size, precision.max(1)),
        }
        match self.kind {
            Some('%') => body.push('%'),
            Some('E' | 'F' | 'G') => body.make_ascii_uppercase(),
            _ => {}
        }
        let hides_sign = number.is_nan() || (self.unsigned_zero && body.parse() == Ok(0.0));
        let (whole, rest) = body.split_at(body.bytes().take_while(u8::is_ascii_digit).count());
        self.number(self.sign(number.is_sign_negative() && !hides_sign), whole, rest, 3)
    }

    /// Fixed or scientific notation, whichever suits `significant` digits.
    fn general(&self, size: f64, significant: usize) -> String {
        let tidy = |digits: String| match digits.contains('.') && !self.alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => self.with_point(digits),
        };
        let (digits, exponent) = scientific(size, significant - 1);
        let decimals = (significant - 1).checked_add_signed(-exponent);
        match decimals.filter(|decimals| exponent >= -4 && (self.kind.is_some() || *decimals > 0)) {
            Some(decimals) => {
                let fixed = tidy(format!("{size:.decimals$}"));
                if self.kind.is_none() && !fixed.contains('.') { fixed + ".0" } else { fixed }
            }
            None => format!("{}e{exponent:+03}", tidy(digits)),
        }
    }

    fn with_point(&self, digits: String) -> String {
        if self.alternate && !digits.contains('.') { digits + "." } else { digits }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match self.sign {
            _ if negative => "-",
            Some('+') => "+",
            Some(' ') => " ",
            _ => "",
        }
    }

    fn number(&self, prefix: &str, digits: &str, suffix: &str, group: usize) -> Result<String> {
        let default_align = if self.zero { '=' } else { '>' };
        let Some(separator) = self.grouping else {
            return self.pad(prefix, &[digits, suffix].concat(), default_align);
        };
        limits::check_text(self.width)?;
        // Leading zeros are grouped too.
        let zero_filled = self.fill() == '0' && self.align.unwrap_or(default_align) == '=';
        let least =
            if zero_filled { self.width.saturating_sub(prefix.len() + suffix.len()) } else { 0 };
        let mut reversed = String::new();
        for (index, digit) in digits.chars().rev().chain(std::iter::repeat('0')).enumerate() {
            if index >= digits.len() && reversed.len() >= least {
                break;
            }
            reversed.extend((index > 0 && index % group == 0).then_some(separator));
            reversed.push(digit);
        }
        self.pad(
            prefix,
            &String::from_iter(reversed.chars().rev().chain(suffix.chars())),
            default_align,
        )
    }

    fn fill(&self) -> char {
        self.fill.unwrap_or(if self.zero { '0' } else { ' ' })
    }

    fn pad(&self, prefix: &str, body: &str, default_align: char) -> Result<String> {
        let room = self.width.saturating_sub(prefix.len() + body.chars().count());
        let fill = |count| limits::repeat(self.fill().encode_utf8(&mut [0; 4]), count);
        Ok(match self.align.unwrap_or(default_align) {
            '<' => [prefix, body, &fill(room)?].concat(),
            '^' => [&fill(room / 2)?, prefix, body, &fill(room.div_ceil(2))?].concat(),
            '=' => [prefix, &fill(room)?, body].concat(),
            _ => [&fill(room)?, prefix, body].concat(),
        })
    }
}

fn scientific(size: f64, decimals: usize) -> (String, isize) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}
