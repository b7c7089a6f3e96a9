//! Random strings, numbers and choices.

mod dice;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

use self::dice::Dice;
use crate::hashutil::{self, Octets};

pub const MODULE: Module = Module {
    name: "random",
    doc: "Random strings, numbers and choices. A seed gives the same result as in Salt.",
    functions: &[GET_STR, HASH, RAND_INT, SAMPLE, SEED, SHADOW_HASH, SHUFFLE, STR_ENCODE],
    states: &[],
};

#[derive(Args)]
pub struct Alphabet {
    /// The characters to choose from, instead of the classes below.
    chars: Option<String>,
    /// Whether to use small letters.
    #[arg(default = true)]
    lowercase: bool,
    /// Whether to use capital letters.
    #[arg(default = true)]
    uppercase: bool,
    /// Whether to use digits.
    #[arg(default = true)]
    digits: bool,
    /// Whether to use punctuation.
    #[arg(default = true)]
    punctuation: bool,
    /// Whether to use white space.
    whitespace: bool,
    /// Whether to use all of these, whatever the other arguments say.
    printable: bool,
}

impl Alphabet {
    fn characters(&self) -> Vec<char> {
        if let Some(chars) =
            self.chars.as_ref().filter(|chars| !chars.is_empty() && !self.printable)
        {
            return chars.chars().collect();
        }
        let is_wanted = |c: &char| match c {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '\t'..='\r' | ' ' => self.whitespace,
            _ => self.punctuation,
        };
        ('\t'..='\r').chain(' '..='~').filter(|c| self.printable || is_wanted(c)).collect()
    }
}

/// Returns a random string that is fit for a password.
#[function]
pub fn get_str(
    /// The number of characters.
    #[arg(default = 20)]
    length: u16,
    #[arg(flatten)] alphabet: Alphabet,
) -> Result<String> {
    let characters = alphabet.characters();
    (0..length).map(|_| Ok(characters[Dice::System.index(characters.len())?])).collect()
}

/// Returns a random integer between two others, both included.
#[function]
pub fn rand_int(
    /// The least.
    #[arg(default = 1)]
    start: i64,
    /// The greatest.
    #[arg(default = 10)]
    end: i64,
    /// Text or an integer that makes the result repeatable.
    #[arg(default)]
    seed: Value,
) -> Result<i64> {
    let count = if start <= end { end.abs_diff(start).saturating_add(1) } else { 0 };
    Ok(start.saturating_add_unsigned(Dice::new(&seed)?.below(count)?))
}

/// Returns a number below a limit that is always the same for this minion.
#[function]
pub fn seed(
    cx: &Context,
    /// The limit.
    #[arg(default = 10)]
    range: u64,
    /// A seed to use instead of the minion's id.
    hash: Option<Value>,
) -> Result<u64> {
    Dice::new(&hash.unwrap_or_else(|| cx.grains().text("id").into()))?.below(range)
}

/// Returns some items of a list, drawn at random.
#[function]
pub fn sample(
    /// The list, or a text to draw characters from.
    value: Value,
    /// How many to draw.
    size: usize,
    /// Text that makes the result repeatable.
    seed: Option<Octets>,
) -> Result<List> {
    let seed = seed.map(|seed| Algorithm::Sha512.hex(seed.0));
    Dice::new(&seed.into())?.sample(population(&value)?, size)
}

/// Returns a list in random order.
#[function]
pub fn shuffle(
    /// The list, or a text whose characters to shuffle.
    value: Value,
    /// Text that makes the result repeatable.
    seed: Option<Octets>,
) -> Result<List> {
    let size = population(&value)?.len();
    sample(value, size, seed)
}

fn population(value: &Value) -> Result<Vec<Value>> {
    match value {
        Value::Str(text) => Ok(text.chars().map(|c| c.to_string().into()).collect()),
        other => other.parse().explain(|| "argument `value`"),
    }
}

/// Returns the digest of a text in hexadecimal.
#[function]
pub fn hash(
    /// The text.
    value: Octets,
    /// The hash function.
    #[arg(default = "sha512")]
    algorithm: Str,
) -> Result<String> {
    hashutil::digest(value, algorithm)
}

/// Returns a text in base64.
#[function]
pub fn str_encode(
    /// The text.
    value: Octets,
    /// The encoding, which can only be `base64`.
    #[arg(default = "base64")]
    encoder: Str,
) -> Result<String> {
    if encoder != "base64" {
        bail!("the only encoder is `base64`");
    }
    Ok(hashutil::base64_b64encode(value))
}

/// Returns a password's hash as `/etc/shadow` holds it.
#[function]
pub fn shadow_hash(
    cx: &Context,
    /// The salt; a random one by default.
    crypt_salt: Option<Str>,
    /// The password; a random one by default.
    password: Option<Value>,
    /// `sha512`, `sha256`, `blowfish`, `md5` or `crypt`.
    #[arg(default = "sha512")]
    algorithm: Str,
) -> Result<Value> {
    let password = password.map_or_else(|| cx.call("random.get_str", &Arguments::new()), Ok)?;
    cx.call("shadow.gen_password", &Arguments::new().arg(password).arg(crypt_salt).arg(algorithm))
}
