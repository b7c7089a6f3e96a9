//! Functions and states for the schedule and beacons of the running minion.

mod beacons;
mod schedule;

use std::sync::Arc;

use brine_function::Module;
use brine_function::prelude::*;
use brine_schedule::{Edit, Entries, Table, Tables};

pub static MODULES: &[Module] =
    &[beacons::MODULE, beacons::SALTUTIL_MODULE, beacons::STATE_MODULE, schedule::MODULE];

/// What a function that changes a table returns. A refusal is a false `result`, as in Salt.
#[derive(Default)]
struct Done {
    comment: String,
    changes: Option<Map>,
}

impl Done {
    fn saying(comment: impl Into<String>) -> Self {
        Self { comment: comment.into(), changes: None }
    }

    fn with_changes(self, changes: Map) -> Self {
        Self { changes: Some(changes), ..self }
    }

    fn report(attempt: impl FnOnce() -> Result<Self>) -> Map {
        let (result, done) = match attempt() {
            Ok(done) => (true, done),
            Err(problem) => (false, Self::saying(problem.to_string())),
        };
        let mut report = map! { "comment" => done.comment, "result" => result };
        report.extend(done.changes.map(|changes| ("changes", changes)));
        report
    }

    /// For functions whose result always has `changes`.
    fn report_changes(attempt: impl FnOnce() -> Result<Self>) -> Map {
        let mut report = Self::report(attempt);
        report.child("changes");
        report
    }
}

/// A state that runs `act`. Its dry run succeeds rather than being pending, as in Salt.
fn planned(
    comment: String,
    changes: Map,
    act: impl FnOnce(&Context) -> Result<Done> + 'static,
) -> Plan {
    let prediction = Outcome::new(Verdict::Succeeded, comment).with_changes(changes);
    Plan::predicting(prediction, |cx, outcome| {
        let done = act(cx)?;
        outcome.say(done.comment);
        outcome.changes = done.changes.unwrap_or_default();
        Ok(())
    })
}

fn tables(cx: &Context) -> Result<Arc<dyn Tables>> {
    cx.session()
        .services
        .get::<dyn Tables>()
        .explain(|| "only a minion's job or salt-call can do this")
}

/// `None` if the minion's daemon is not running.
fn entries(cx: &Context, table: Table) -> Result<Option<Entries>> {
    tables(cx).map_or(Ok(None), |tables| tables.entries(table))
}

fn edit(cx: &Context, table: Table, changes: Map, save: bool) -> Result<()> {
    tables(cx)?.edit(table, Edit { changes, save })
}

fn refuse_pillar(entries: &Entries, name: &str) -> Result<()> {
    if entries.pillar.contains_key(name) && !entries.own.contains_key(name) {
        bail!("`{name}` comes from the pillar; change it there");
    }
    Ok(())
}

/// Leaves out what callers add to any call, such as `__pub_jid`.
fn given_by_user(mut named: Map) -> Map {
    named.retain(|key, _| !key.to_text().starts_with("__"));
    named
}
