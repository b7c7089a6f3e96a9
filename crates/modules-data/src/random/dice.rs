//! Random numbers. A seed gives the ones that Python gives, so that a splayed cron job keeps its minute.

use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use rand_mt::Mt;

pub enum Dice {
    /// Fit for secrets.
    System,
    Seeded(Box<Mt>),
}

impl Dice {
    /// Null asks for the system's.
    pub fn new(seed: &Value) -> Result<Self> {
        let mut number = match (seed, seed.as_bytes()) {
            (Value::Null, _) => return Ok(Self::System),
            (_, Some(bytes)) => [bytes, &Algorithm::Sha512.raw(bytes)].concat(),
            (Value::BigInt(number), _) => number.magnitude().to_bytes_be(),
            _ => seed.parse::<i64>().explain(|| "the seed")?.unsigned_abs().to_be_bytes().to_vec(),
        };
        let leading_zeros = number.iter().take_while(|byte| **byte == 0).count();
        number.drain(..leading_zeros.min(number.len().saturating_sub(1)));
        let words = number
            .rchunks(4)
            .map(|word| word.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)));
        Ok(Self::Seeded(Box::new(Mt::new_with_key(words.collect::<Vec<_>>()))))
    }

    /// From zero to just under `limit`.
    pub fn below(&mut self, limit: u64) -> Result<u64> {
        let Some(bits) = limit.checked_ilog2().map(|highest| highest + 1) else {
            bail!("there is nothing to choose from");
        };
        loop {
            let low = if bits > 32 { Some(self.word()?) } else { None };
            let high = self.word()? >> (bits.next_multiple_of(32) - bits);
            let drawn = low.map_or(high, |low| high << 32 | low);
            if drawn < limit {
                return Ok(drawn);
            }
        }
    }

    pub fn index(&mut self, length: usize) -> Result<usize> {
        Ok(self.below(length.try_into()?)?.try_into()?)
    }

    /// Draws `size` items from different places.
    pub fn sample(&mut self, mut items: Vec<Value>, size: usize) -> Result<List> {
        if size > items.len() {
            bail!("cannot draw {size} items from {}", items.len());
        }
        // Python draws in one of two ways, by whether a set of that size would be smaller than a copy.
        let table = std::iter::successors(Some(1_usize), |table| table.checked_mul(4));
        let table = table.take_while(|_| size > 5).find(|table| *table >= size * 3).unwrap_or(0);
        if items.len() <= 21 + table {
            return (0..size).map(|_| Ok(items.swap_remove(self.index(items.len())?))).collect();
        }
        let mut places: Vec<_> = items.into_iter().map(Some).collect();
        let mut drawn = List::new();
        while drawn.len() < size {
            let index = self.index(places.len())?;
            drawn.extend(places.get_mut(index).and_then(Option::take));
        }
        Ok(drawn)
    }

    fn word(&mut self) -> Result<u64> {
        Ok(u64::from(match self {
            Self::System => getrandom::u32()
                .map_err(|problem| error!("the system gives no randomness: {problem}"))?,
            Self::Seeded(twister) => twister.next_u32(),
        }))
    }
}
