//! Freeing objects: breaking cycles when a render ends, and dropping deep ones without recursion.

use std::cell::{Cell, RefCell};
use std::rc::Weak;

use super::Object;

/// A container that can let go of what it holds.
pub trait Clear {
    fn clear(&self);
}

const DROP_DEPTH: usize = 64;

thread_local! {
    static SESSIONS: Cell<usize> = const { Cell::new(0) };
    static SUSPECTS: RefCell<Vec<Weak<dyn Clear>>> = const { RefCell::new(Vec::new()) };
    static DROPPING: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Vec<Object>>> = const { RefCell::new(Vec::new()) };
}

/// Spans a render. When a thread's outermost one ends, every suspect is emptied.
pub struct Session(());

impl Session {
    pub fn start() -> Self {
        SESSIONS.set(SESSIONS.get() + 1);
        Self(())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        SESSIONS.set(SESSIONS.get().saturating_sub(1));
        if SESSIONS.get() == 0 {
            SUSPECTS.take().iter().filter_map(Weak::upgrade).for_each(|suspect| suspect.clear());
        }
    }
}

/// Notes a container that was given another object after it was made: only that closes a cycle.
pub fn suspect(container: Weak<dyn Clear>) {
    if SESSIONS.get() == 0 {
        return;
    }
    SUSPECTS.with_borrow_mut(|suspects| {
        if suspects.len() == suspects.capacity() {
            suspects.retain(|suspect| suspect.strong_count() > 0);
            suspects.reserve(suspects.len());
        }
        suspects.push(container);
    });
}

/// Drops a container's contents, leaving the deepest for later so that the stack stays shallow.
pub fn release(contents: impl Iterator<Item = Object>) {
    let depth = DROPPING.get();
    if depth >= DROP_DEPTH {
        let contents = contents.collect();
        POSTPONED.with_borrow_mut(|postponed| postponed.push(contents));
        return;
    }
    DROPPING.set(depth + 1);
    drop(contents);
    if depth == 0 {
        while let Ok(Some(contents)) = POSTPONED.try_with(|all| all.borrow_mut().pop()) {
            drop(contents);
        }
    }
    DROPPING.set(depth);
}

impl Object {
    pub(crate) fn can_hold_objects(&self) -> bool {
        matches!(
            self,
            Self::List(_)
                | Self::Tuple(_)
                | Self::Dict(_)
                | Self::Set(_)
                | Self::View(..)
                | Self::Generator(_)
                | Self::Dynamic(_)
        )
    }
}
