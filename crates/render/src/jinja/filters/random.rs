//! Filters that draw at random.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_diagnostic::{Result, bail, error};
use brine_host::digest::Algorithm;
use brine_jinja::{Args, Object};
use rand_mt::Mt;

use super::{expect_count, given, text_or};

const MAX_TEXT_LENGTH: usize = 1 << 24;

/// From the operating system, since people make passwords of these.
fn bytes(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(|cause| error!("cannot get random bytes: {cause}"))?;
    Ok(bytes)
}

pub fn text(length: &Object) -> Result<Object> {
    let length = expect_count(length)?;
    if length > MAX_TEXT_LENGTH {
        bail!("the length is over the limit of {MAX_TEXT_LENGTH}");
    }
    let mut text = STANDARD.encode(bytes(length)?);
    text.truncate(length);
    Ok(text.into())
}

/// The digest of a number from 0 to `largest`.
pub fn hash(largest: Object, args: Args) -> Result<Object> {
    let [algorithm] = args.optional(["hash_type"])?;
    let drawn = bytes(16)?.into_iter().fold(0, |drawn, byte| drawn << 8 | u128::from(byte));
    let number = drawn % (expect_count(&largest)? as u128 + 1);
    Ok(Algorithm::named(text_or(&algorithm, "md5")?)?.hex(number.to_string()).into())
}

pub fn mac_address(prefix: &Object) -> Result<Object> {
    let start = prefix.to_text()?.to_string();
    Ok(bytes(3)?.iter().fold(start, |address, byte| format!("{address}:{byte:02X}")).into())
}

pub fn sample(value: Object, args: Args) -> Result<Object> {
    let ([size], [seed]) = args.bind(["size"], ["seed"])?;
    Draws::seeded(seed)?.sample(value.to_vec()?, expect_count(&size)?)
}

pub fn shuffle(value: Object, args: Args) -> Result<Object> {
    let [seed] = args.optional(["seed"])?;
    Draws::seeded(seed)?.sample(value.to_vec()?, value.length()?)
}

/// Draws in the order that Python does, so that a seed gives Salt's result.
struct Draws(Mt);

impl Draws {
    fn seeded(seed: Option<Object>) -> Result<Self> {
        let key = match given(seed) {
            None => bytes(32)?,
            Some(seed) => {
                // Salt seeds with a digest in hexadecimal, which Python extends with its own digest.
                let digest = Algorithm::Sha512.hex(seed.to_text()?.as_bytes());
                digest.bytes().chain(Algorithm::Sha512.raw(&digest)).rev().collect()
            }
        };
        Ok(Self(Mt::new_with_key(key.as_chunks().0.iter().copied().map(u32::from_le_bytes))))
    }

    /// `limit` is above 0.
    fn below(&mut self, limit: usize) -> usize {
        let unused_bits = u32::try_from(limit).map_or(0, u32::leading_zeros);
        std::iter::repeat_with(|| (self.0.next_u32() >> unused_bits) as usize)
            .find(|drawn| *drawn < limit)
            .unwrap_or(0)
    }

    fn sample(&mut self, mut items: Vec<Object>, size: usize) -> Result<Object> {
        if size > items.len() {
            bail!("the sample is larger than the list");
        }
        // Python removes what it draws from a short list, and draws again on a repeat from a long one.
        let table = std::iter::successors(Some(1), |slots| Some(slots * 4))
            .find(|slots| *slots >= size * 3);
        if items.len() <= 21 + table.filter(|_| size > 5).unwrap_or(0) {
            return Ok((0..size).map(|_| items.swap_remove(self.below(items.len()))).collect());
        }
        let mut seen = HashSet::new();
        let indexes =
            std::iter::repeat_with(|| self.below(items.len())).filter(|index| seen.insert(*index));
        Ok(indexes.take(size).filter_map(|index| items.get(index).cloned()).collect())
    }
}
