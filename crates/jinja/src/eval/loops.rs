//! `for` loops and their `loop` variable.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use brine_diagnostic::{Result, bail, error};
use brine_value::Str;

use super::scope::Frame;
use super::statement::Flow;
use super::{Output, Runtime};
use crate::limits::Call;
use crate::syntax::ast::{Expr, For};
use crate::{Args, Dynamic, Iter, List, Object};

const LOOP: Str = Str::new_inline("loop");

impl Runtime<'_> {
    pub(super) fn run_loop(
        &self,
        definition: &Arc<For>,
        iterable: &Object,
        depth: usize,
        frame: &Frame,
        out: &mut Output,
    ) -> Result<Flow> {
        let mut source = iterable.iterate()?;
        let completed_once = if definition.shows_loop {
            let state = Rc::new(Loop {
                definition: definition.clone(),
                frame: frame.clone(),
                depth,
                source: source.into(),
                taken: List::default(),
                index: 0.into(),
                last_seen: List::default(),
            });
            let around = frame.inner();
            around.scope.set(&LOOP, Object::Dynamic(state.clone()));
            let mut indexes = 0..;
            self.run_passes(definition, None, &around, out, || {
                state.index.set(indexes.next().unwrap_or_default());
                state.item_at(self, state.index.get())
            })?
        } else {
            let condition = definition.condition.as_ref();
            self.run_passes(definition, condition, frame, out, || source.next().transpose())?
        };
        // As in Jinja, `else` also runs if every pass ended in `break` or `continue`.
        if completed_once || definition.otherwise.is_empty() {
            return Ok(Flow::Finished);
        }
        self.run(&definition.otherwise, &frame.inner(), out)
    }

    /// Runs the body for each item that meets `condition`, and tells whether any pass reached its end.
    fn run_passes(
        &self,
        definition: &For,
        condition: Option<&Expr>,
        around: &Frame,
        out: &mut Output,
        mut next: impl FnMut() -> Result<Option<Object>>,
    ) -> Result<bool> {
        let (mut inner, mut completed_once) = (around.inner(), false);
        while let Some(item) = next()? {
            inner.start_over();
            self.assign(&definition.target, item, &inner)?;
            if let Some(condition) = condition
                && !self.holds(condition, &inner)?
            {
                continue;
            }
            match self.run(&definition.body, &inner, out)? {
                Flow::Break => break,
                Flow::Continue => {}
                Flow::Finished => completed_once = true,
            }
        }
        Ok(completed_once)
    }
}

struct Loop {
    definition: Arc<For>,
    /// The frame around the loop.
    frame: Frame,
    depth: usize,
    source: RefCell<Iter>,
    /// The items so far. They are taken only as needed, since the body can change what comes next.
    taken: List,
    index: Cell<usize>,
    /// Holds the arguments of the last call of `changed`.
    last_seen: List,
}

impl Loop {
    fn item_at(&self, rt: &Runtime, index: usize) -> Result<Option<Object>> {
        while self.taken.len() <= index {
            let Some(item) = self.source.borrow_mut().next().transpose()? else { break };
            if let Some(condition) = &self.definition.condition {
                let _call = Call::enter()?;
                let inner = self.frame.inner();
                rt.assign(&self.definition.target, item.clone(), &inner)?;
                if !rt.holds(condition, &inner)? {
                    continue;
                }
            }
            if self.taken.len() == index {
                return self.taken.push(item.clone()).map(|()| Some(item));
            }
            self.taken.push(item)?;
        }
        Ok(self.taken.get(index))
    }

    fn total(&self, rt: &Runtime) -> Result<usize> {
        self.item_at(rt, usize::MAX).map(|_| self.taken.len())
    }
}

impl Dynamic for Loop {
    fn type_name(&self) -> &'static str {
        "loop"
    }

    fn attribute(&self, rt: &Runtime, name: &str) -> Result<Option<Object>> {
        let index = self.index.get();
        let or_undefined = |item: Option<Object>, which| {
            item.unwrap_or_else(|| rt.undefined(&format!("the loop has no {which} item")))
        };
        Ok(Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "first" => (index == 0).into(),
            "last" => self.item_at(rt, index + 1)?.is_none().into(),
            "length" => self.total(rt)?.into(),
            "revindex" => self.total(rt)?.saturating_sub(index).into(),
            "revindex0" => self.total(rt)?.saturating_sub(index + 1).into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => {
                or_undefined(index.checked_sub(1).and_then(|it| self.taken.get(it)), "previous")
            }
            "nextitem" => or_undefined(self.item_at(rt, index + 1)?, "next"),
            "cycle" => Object::function(move |_, args| {
                let choices = args.only_positional()?;
                let choice = index.checked_rem(choices.len()).and_then(|at| choices.get(at));
                choice
                    .cloned()
                    .ok_or_else(|| error!("`loop.cycle` needs something to cycle through"))
            }),
            "changed" => {
                let last_seen = self.last_seen.clone();
                Object::function(move |_, args| {
                    let now = Object::tuple(args.only_positional()?);
                    let same = last_seen.get(0).map_or(Ok(false), |last| last.equals(&now))?;
                    last_seen.replace(vec![now]);
                    Ok((!same).into())
                })
            }
            _ => return Ok(None),
        }))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, rt: &Runtime, args: Args) -> Result<Object> {
        if !self.definition.recursive {
            bail!("`loop` can be called only if its `for` is marked `recursive`");
        }
        let _call = Call::enter()?;
        let iterable = args.one("iterable")?;
        rt.capture(|out| {
            rt.run_loop(&self.definition, &iterable, self.depth + 1, &self.frame, out).map(drop)
        })
    }
}
