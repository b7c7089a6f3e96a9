//! Which accepted minions a target names, judged by their ids and by the data that they last reported.

use std::cell::OnceCell;
use std::collections::HashSet;

use brine_diagnostic::{Explain, Result};
use brine_names::MinionId;
use brine_target::{Candidate, Kind, Target, without_nodegroups};
use brine_value::{Map, Value};

use crate::{Keys, Standing, Store};

pub struct Fleet<'a> {
    pub keys: &'a Keys,
    pub store: &'a Store,
    pub nodegroups: &'a Map,
}

/// A parsed target, with the form in which minions are told it.
pub struct Selector {
    pub target: Target,
    pub kind: Kind,
    pub expression: Value,
}

pub struct Selection {
    pub matched: Vec<MinionId>,
    /// Minions that could match, but whose data the master does not have.
    pub unknown: Vec<MinionId>,
    /// Listed ids without an accepted key.
    pub missing: Vec<String>,
    pub accepted: Vec<MinionId>,
}

impl Fleet<'_> {
    /// `kind` is Salt's `tgt_type`.
    pub fn parse(
        &self,
        kind: &str,
        expression: &Value,
        delimiter: Option<&str>,
    ) -> Result<Selector> {
        let kind: Kind = Value::from(kind).parse().explain(|| "the kind of target")?;
        let spelt_out = |expression| {
            Ok::<_, brine_target::TargetError>((
                Kind::Compound,
                spelling(without_nodegroups(expression, self.nodegroups)?),
            ))
        };
        let (kind, expression) = match kind {
            Kind::Nodegroup => spelt_out(&vec![format!("N@{expression}")].into())?,
            Kind::Compound => spelt_out(expression)?,
            _ => (kind, expression.clone()),
        };
        let delimiter = delimiter.unwrap_or(":");
        Ok(Selector {
            target: Target::parse(kind, &expression, delimiter, self.nodegroups)?,
            kind,
            expression,
        })
    }

    pub fn select(&self, target: &Target) -> Result<Selection> {
        let accepted = self.keys.list(Standing::Accepted)?;
        let is_accepted =
            |id: &str| accepted.binary_search_by(|known| known.as_str().cmp(id)).is_ok();
        let missing = target
            .listed_ids()
            .into_iter()
            .filter(|id| !is_accepted(id))
            .map(String::from)
            .collect();
        // Asking the target about each minion would walk the whole list each time.
        if let Target::List(listed) = target {
            let listed: HashSet<_> = listed.iter().map(|id| id.as_str()).collect();
            let matched =
                accepted.iter().filter(|id| listed.contains(id.as_str())).cloned().collect();
            return Ok(Selection { matched, unknown: Vec::new(), missing, accepted });
        }
        let (mut matched, mut unknown) = (Vec::new(), Vec::new());
        for id in &accepted {
            match self.judge(target, id)? {
                Some(true) => matched.push(id.clone()),
                Some(false) => {}
                None => unknown.push(id.clone()),
            }
        }
        Ok(Selection { matched, unknown, missing, accepted })
    }

    /// `None` if the answer depends on data that the master does not have.
    pub fn judge(&self, target: &Target, id: &MinionId) -> Result<Option<bool>> {
        let minion = Cached {
            id,
            store: self.store,
            grains: OnceCell::new(),
            pillar: OnceCell::new(),
            asked_for_stored: OnceCell::new(),
        };
        let matches = target.matches(&minion);
        let mut is_sure = minion.asked_for_stored.get().is_none();
        for consulted in [minion.grains, minion.pillar].into_iter().filter_map(OnceCell::into_inner)
        {
            is_sure &= consulted?.is_some();
        }
        Ok(is_sure.then_some(matches))
    }
}

/// Text where that keeps the words apart, as Salt's own clients send it.
fn spelling(words: Vec<String>) -> Value {
    if words.iter().any(|word| word.contains(char::is_whitespace)) {
        words.into()
    } else {
        words.join(" ").into()
    }
}

/// Reads only what the target asks for, and remembers what that was.
struct Cached<'a> {
    id: &'a MinionId,
    store: &'a Store,
    grains: OnceCell<Result<Option<Map>>>,
    pillar: OnceCell<Result<Option<Map>>>,
    asked_for_stored: OnceCell<()>,
}

impl Candidate for Cached<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grain(&self, name: &str) -> Option<Value> {
        self.grains().step(name).cloned()
    }

    fn grains(&self) -> Map {
        self.grains
            .get_or_init(|| self.store.grains(self.id))
            .clone()
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    fn pillar(&self) -> Map {
        self.pillar
            .get_or_init(|| self.store.pillar(self.id))
            .clone()
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    fn stored(&self, _key: &str) -> Option<Value> {
        self.asked_for_stored.get_or_init(|| ());
        None
    }
}
