//! The minion that a context belongs to, as matchers see it.

use brine_function::{Arguments, Context};
use brine_target::Candidate;
use brine_value::{Map, Value};

pub struct ThisMinion<'a> {
    cx: &'a Context,
    id: &'a str,
}

impl<'a> ThisMinion<'a> {
    pub fn new(cx: &'a Context) -> Self {
        Self::called(cx, &cx.config().id)
    }

    /// This minion's grains and pillar under another id.
    pub fn called(cx: &'a Context, id: &'a str) -> Self {
        Self { cx, id }
    }
}

impl Candidate for ThisMinion<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.cx.grains().get(name)
    }

    fn grains(&self) -> Map {
        self.cx.grains().all()
    }

    fn pillar(&self) -> Map {
        self.cx.pillar().data.clone()
    }

    fn stored(&self, key: &str) -> Option<Value> {
        self.cx.call("data.get", &Arguments::new().arg(key)).ok()
    }
}
