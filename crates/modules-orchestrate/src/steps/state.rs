//! `salt.state`: applying states on minions.

use brine_function::prelude::*;

use super::minions::{Minions, Results};

#[derive(Args)]
pub struct Step {
    /// A label.
    name: String,
    #[arg(flatten)]
    minions: Minions,
    /// Applies all that the top file gives each minion.
    highstate: bool,
    /// The SLS files to apply.
    sls: OneOrMany<String>,
    /// Applies all that this top file gives each minion.
    top: Option<String>,
    /// The environment to take SLS files from.
    saltenv: Option<Str>,
    /// Makes this step a dry run; false overrides a minion's own `test` setting.
    test: Option<bool>,
    /// Pillar values that override the minions' own.
    pillar: Option<Map>,
    /// The environment to take pillar from.
    pillarenv: Option<Str>,
    /// Whether the step fails if no minion matches, or one does not return.
    #[arg(default = true)]
    expect_minions: bool,
    /// SLS files to leave out, or a list of `id:` and `sls:` entries.
    exclude: Option<Value>,
    /// How many minions may fail, beside `fail_minions`.
    #[arg(default)]
    allow_fail: usize,
    /// Runs beside a state run that is going on a minion.
    concurrent: bool,
    /// Waits for a state run that is going on a minion.
    queue: Option<Value>,
}

/// Applies states on minions. The changes hold the results of each minion that changed or failed.
#[state(name = "state")]
pub fn run_states(cx: &Context, #[arg(flatten)] mut step: Step) -> Result<Plan> {
    if cx.scope().dry_run {
        step.test = Some(true);
    }
    let (function, arguments) = step.call()?;
    if step.test == Some(true) {
        return step.run(cx, function, arguments).map(Plan::Settled);
    }
    Ok(Plan::change("The states would be applied", Map::new(), move |cx, outcome| {
        *outcome = step.run(cx, function, arguments)?;
        Ok(())
    }))
}

impl Step {
    fn call(&self) -> Result<(&'static str, Arguments)> {
        let (function, positional) = match self.top.as_ref().filter(|top| !top.is_empty()) {
            _ if self.highstate => ("state.highstate", Vec::new()),
            Some(top) => ("state.top", vec![top.into()]),
            None if !self.sls.is_empty() => ("state.sls", vec![self.sls.join(",").into()]),
            None => bail!("give `sls`, `highstate` or `top`"),
        };
        let mut named = map! {
            "test" => self.test,
            "pillar" => self.pillar.as_ref().filter(|pillar| !pillar.is_empty()),
            "pillarenv" => self.pillarenv.as_ref(),
            "saltenv" => self.saltenv.as_ref(),
            "exclude" => self.exclude.as_ref(),
            "queue" => self.queue.clone().unwrap_or(Value::Bool(false)),
            "concurrent" => self.concurrent,
        };
        named.retain(|_, value| !value.is_null());
        Ok((function, Arguments { positional, named }))
    }

    fn run(&self, cx: &Context, function: &str, arguments: Arguments) -> Result<Outcome> {
        // As in Salt, a masterless call keeps its states to this machine, even if a master runs there too.
        let fleet = cx.loopback().unwrap_or_else(|| cx.fleet())?;
        super::announce(cx, &*fleet, self.minions.describe("state", &self.name, &arguments));
        let results = self.minions.run(cx, &*fleet, function, arguments, self.expect_minions)?;
        let mut outcome = self.judge(&results);
        results.annotate(&mut outcome);
        Ok(outcome)
    }

    fn judge(&self, results: &Results) -> Outcome {
        let mut outcome = Outcome::default();
        if results.minions.is_empty() {
            outcome.say(format!("No minion that matches `{}` returned", self.minions.tgt));
            if self.expect_minions {
                outcome.verdict = Verdict::Failed;
            }
            return outcome;
        }
        let mut reported = Map::new();
        let [mut failed, mut tolerated, mut changed, mut unchanged]: [Vec<&str>; 4] =
            Default::default();
        for (id, result) in &results.minions {
            let run = result.as_ref().map_or(Value::Bool(false), |returned| returned.value.clone());
            match (has_succeeded(&run), has_changes(&run)) {
                (true, false) => {
                    unchanged.push(id);
                    continue;
                }
                (true, true) => changed.push(id),
                (false, _) if self.minions.may_fail(id) => tolerated.push(id),
                (false, _) => failed.push(id),
            }
            reported.insert(id, run);
        }
        if failed.len() <= self.allow_fail {
            tolerated.append(&mut failed);
        }
        if !failed.is_empty() {
            outcome.verdict = Verdict::Failed;
        } else if self.test == Some(true) && !reported.is_empty() {
            outcome.verdict = Verdict::Pending;
        }
        let changing = if self.test == Some(true) { "Would change" } else { "Changed" };
        let groups = [
            ("Failed", failed),
            ("Failed, as is allowed", tolerated),
            (changing, changed),
            ("Unchanged", unchanged),
        ];
        for (label, ids) in groups.iter().filter(|(_, ids)| !ids.is_empty()) {
            outcome.say(format!("{label}: {}", ids.join(", ")));
        }
        if !reported.is_empty() {
            outcome.changes = map! { "out" => "highstate", "ret" => reported };
        }
        outcome
    }
}

/// Errors come as a list or as text. A run of no states has succeeded, whatever code a Salt minion gives it.
fn has_succeeded(run: &Value) -> bool {
    let is_sound =
        |state: &Value| state.get("result").is_some_and(|result| result.as_bool() != Some(false));
    run.as_map().is_some_and(|states| states.values().all(is_sound))
}

fn has_changes(run: &Value) -> bool {
    let has_changed = |state: &Value| state.get("changes").is_some_and(Value::is_truthy);
    run.as_map().is_some_and(|states| states.values().any(has_changed))
}
