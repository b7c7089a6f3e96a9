//! Bounds that keep a template from overflowing the stack or exhausting memory.

use std::cell::Cell;

use brine_diagnostic::{Result, bail};
use brine_value::Value;

use crate::Object;

/// Nested tags, brackets and chained operators in one template.
pub const SYNTAX_DEPTH: usize = 400;
/// Macros, includes, imports and recursive loops that are running at once.
const CALL_DEPTH: usize = 500;
/// Half of a rendering thread's stack.
const STACK_BYTES: usize = 32 << 20;
/// Containers within containers.
const DATA_DEPTH: usize = 500;
/// The length of one piece of text, the output included.
const TEXT_BYTES: usize = 256 << 20;
/// The length of one list.
const ITEMS: usize = 10_000_000;
/// The items of a value at all depths. A part that it holds twice takes no more memory, but counts twice.
const WEIGHT: usize = 10_000_000;
const BYTES_PER_WEIGHT: usize = 32;
/// The size of an integer.
const INTEGER_BITS: u64 = 1 << 20;
/// The digits that Python converts between an integer and text.
pub const INTEGER_DIGITS: usize = 4300;
/// The length of a `range`, as in Jinja's sandbox.
pub const RANGE_ITEMS: usize = 100_000;

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
    static LEVELS: Cell<usize> = const { Cell::new(0) };
    static VISITED: Cell<Tally> = const { Cell::new(Tally(0)) };
}

/// Counts a running call. The count is per thread, since a function may start another render.
pub struct Call(());

impl Call {
    pub fn enter() -> Result<Self> {
        let depth = CALLS.get();
        let here = std::ptr::from_ref(&depth).addr();
        if depth == 0 {
            STACK_BASE.set(here);
        }
        if depth >= CALL_DEPTH || STACK_BASE.get().abs_diff(here) > STACK_BYTES {
            bail!("macros or templates call each other too deeply (the limit is {CALL_DEPTH})");
        }
        CALLS.set(depth + 1);
        Ok(Self(()))
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        CALLS.set(CALLS.get() - 1);
    }
}

/// The weight of what one walk through a value has met.
#[derive(Clone, Copy, Default)]
pub struct Tally(usize);

impl Tally {
    /// Counts an item, but not what it contains.
    #[inline]
    pub fn count(&mut self, item: &Object) -> Result<()> {
        self.add(match item {
            Object::Str(text) | Object::Markup(text) => text.len(),
            Object::Bytes(bytes) => bytes.len(),
            Object::BigInt(number) => number.bits() as usize / 8,
            _ => 0,
        })
    }

    /// Counts an item of data, but not what it contains.
    #[inline]
    pub(crate) fn count_data(&mut self, item: &Value) -> Result<()> {
        self.add(match item {
            Value::BigInt(number) => number.bits() as usize / 8,
            _ => item.as_bytes().map_or(0, <[u8]>::len),
        })
    }

    #[inline]
    fn add(&mut self, bytes: usize) -> Result<()> {
        self.0 += 1 + bytes / BYTES_PER_WEIGHT;
        if self.0 > WEIGHT { too_heavy() } else { Ok(()) }
    }
}

#[cold]
fn too_heavy() -> Result<()> {
    bail!(
        "the value is larger than the limit of {WEIGHT} items, counting a part each time it appears"
    )
}

/// Counts a step into a container. A walk lasts from the outermost step until that ends.
pub struct Level(());

impl Level {
    pub fn enter() -> Result<Self> {
        if LEVELS.get() == 0 {
            VISITED.set(Tally::default());
        } else if LEVELS.get() >= DATA_DEPTH {
            bail!("a value contains itself, or is nested more than {DATA_DEPTH} levels deep");
        }
        LEVELS.set(LEVELS.get() + 1);
        Ok(Self(()))
    }

    /// Counts one of the container's items for the walk.
    #[inline]
    pub fn visit(&self, item: &Object) -> Result<()> {
        let mut tally = VISITED.get();
        tally.count(item).map(|()| VISITED.set(tally))
    }
}

/// Runs `walk` without counting it for the walk that is under way.
pub fn apart<T>(walk: impl FnOnce() -> T) -> T {
    let outer = VISITED.take();
    let result = walk();
    VISITED.set(outer);
    result
}

impl Drop for Level {
    fn drop(&mut self) {
        LEVELS.set(LEVELS.get() - 1);
    }
}

#[inline]
pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > TEXT_BYTES {
        bail!("the text would be longer than the limit of {} MiB", TEXT_BYTES >> 20);
    }
    Ok(())
}

/// Escaping or encoding a text over and over makes it grow as doubling does.
#[inline]
pub fn check_result(result: &Result<Object>) -> Result<()> {
    match result {
        Ok(Object::Str(text) | Object::Markup(text)) => check_text(text.len()),
        Ok(Object::Bytes(bytes)) => check_text(bytes.len()),
        _ => Ok(()),
    }
}

#[inline]
pub fn check_items(count: usize) -> Result<()> {
    if count > ITEMS {
        bail!("the list would be longer than the limit of {ITEMS} items");
    }
    Ok(())
}

pub fn check_integer(bits: u64) -> Result<()> {
    if bits > INTEGER_BITS {
        bail!("the integer would be larger than the limit of {INTEGER_BITS} bits");
    }
    Ok(())
}

/// `text` repeated, if the result is within the limit.
pub fn repeat(text: &str, times: usize) -> Result<String> {
    check_text(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}
