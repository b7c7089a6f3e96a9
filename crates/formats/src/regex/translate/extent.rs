//! How much text a part of a pattern takes, and how long it can run while taking none.
//!
//! The engine limits only backtracking, so a count that would keep it turning on the spot is refused here.

use super::Result;

/// How often a part that may match nothing can be repeated, nested counts multiplied.
const MAX_IDLE_TURNS: u64 = 100_000;
/// The engine adds and multiplies lengths without checking.
const MAX_SHORTEST: u64 = u32::MAX as u64;
/// For a look-behind the engine builds an automaton of any size.
const MAX_UNROLLED_BEHIND: u64 = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// The length of the shortest match.
    shortest: u64,
    /// Whether any match has a length.
    pub has_width: bool,
    /// The most turns that its repeats can make at one place in the text.
    idle_turns: u64,
    /// Its characters and classes, with every count written out.
    unrolled: u64,
}

impl Extent {
    pub const CHARACTER: Self = Self { shortest: 1, has_width: true, idle_turns: 0, unrolled: 1 };

    fn then(self, next: Self) -> Self {
        Self { shortest: self.shortest.saturating_add(next.shortest), ..self.or(next) }
    }

    fn or(self, other: Self) -> Self {
        Self {
            shortest: self.shortest.min(other.shortest),
            has_width: self.has_width || other.has_width,
            idle_turns: self.idle_turns.max(other.idle_turns),
            unrolled: self.unrolled.saturating_add(other.unrolled),
        }
    }

    pub fn optional(self) -> Self {
        Self { shortest: 0, ..self }
    }

    pub fn looked_at(self) -> Self {
        Self { has_width: false, ..self.optional() }
    }

    pub fn looked_back_at(self) -> Result<Self> {
        if self.unrolled > MAX_UNROLLED_BEHIND {
            return Err(format!(
                "a look-behind is longer than the limit of {MAX_UNROLLED_BEHIND} characters"
            ));
        }
        Ok(self.looked_at())
    }

    /// The same text again, which takes no repeats to find.
    pub fn referred_to(self) -> Self {
        Self { idle_turns: 0, ..self }
    }

    pub fn repeated(self, least: u64, most: Option<u64>) -> Result<Self> {
        // Without an upper count, the engine stops at the first empty turn after the lower one.
        let turns = if self.shortest == 0 { most.unwrap_or(least).max(1) } else { 1 };
        Self {
            shortest: self.shortest.saturating_mul(least),
            has_width: self.has_width && most != Some(0),
            idle_turns: self.idle_turns.max(1).saturating_mul(turns),
            unrolled: self.unrolled.saturating_mul(most.unwrap_or(least).max(1)),
        }
        .checked()
    }

    pub fn checked(self) -> Result<Self> {
        if self.idle_turns > MAX_IDLE_TURNS {
            return Err(format!(
                "a part that can match nothing is repeated more than the limit of {MAX_IDLE_TURNS} times"
            ));
        }
        if self.shortest > MAX_SHORTEST {
            return Err(format!(
                "a match would be longer than the limit of {MAX_SHORTEST} characters"
            ));
        }
        Ok(self)
    }
}

/// Something that a quantifier may follow.
pub struct Piece {
    /// Where it starts in the output.
    pub start: usize,
    pub extent: Extent,
}

/// The alternatives of a group, as far as they have been read.
#[derive(Default)]
pub struct Branches {
    earlier: Option<Extent>,
    /// The current alternative, without `last`.
    settled: Extent,
    last: Option<Piece>,
}

impl Branches {
    pub fn push(&mut self, piece: Piece) {
        self.settle();
        self.last = Some(piece);
    }

    /// Takes back the last piece, if a quantifier may come next.
    pub fn pop(&mut self) -> Option<Piece> {
        self.last.take()
    }

    /// After this, no quantifier may come next.
    pub fn settle(&mut self) {
        if let Some(last) = self.last.take() {
            self.settled = self.settled.then(last.extent);
        }
    }

    pub fn start_another(&mut self) {
        let earlier = Some(std::mem::take(self).extent());
        *self = Self { earlier, ..Self::default() };
    }

    pub fn extent(mut self) -> Extent {
        self.settle();
        self.earlier.map_or(self.settled, |earlier| earlier.or(self.settled))
    }
}
