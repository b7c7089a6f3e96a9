//! `salt.function`: running a function on minions.

use brine_function::prelude::*;
use brine_function::services::MinionReturn;

use super::minions::Minions;

#[derive(Args)]
pub struct Step {
    /// The function.
    name: String,
    #[arg(flatten)]
    minions: Minions,
    /// Whether a minion that does not return fails the step. It always fails if none returns.
    expect_minions: bool,
    /// A function that is given each minion's result, and returns whether that is a success.
    fail_function: Option<String>,
    /// Its arguments. Text is split at spaces.
    arg: Option<Value>,
    /// Its named arguments.
    #[arg(default)]
    kwarg: Map,
}

/// Runs a function on minions. The changes hold each one's result.
#[state(name = "function")]
pub fn run_function(cx: &Context, #[arg(flatten)] step: Step) -> Result<Plan> {
    if let Some(judge) = &step.fail_function {
        cx.registry().function(judge).explain(|| "argument `fail_function`")?;
    }
    let prediction = format!("`{}` would run on `{}`", step.name, step.minions.tgt);
    Ok(Plan::change(prediction, Map::new(), move |cx, outcome| step.run(cx, outcome)))
}

impl Step {
    fn run(&self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        let positional = match &self.arg {
            None => Vec::new(),
            Some(Value::List(values)) => values.to_vec(),
            Some(Value::Str(words)) => {
                outcome
                    .warnings
                    .push("`arg` is text and was split at spaces; make it a list".into());
                words.split_whitespace().map(Value::from).collect()
            }
            Some(other) => bail!("argument `arg`: expected a list, found {}", other.kind()),
        };
        let (fleet, arguments) = (cx.fleet()?, Arguments { positional, named: self.kwarg.clone() });
        super::announce(cx, &*fleet, self.minions.describe("function", &self.name, &arguments));
        let results = self.minions.run(cx, &*fleet, &self.name, arguments, self.expect_minions)?;
        if results.minions.is_empty() {
            outcome.fail(format!("No minion that matches `{}` returned", self.minions.tgt));
            return Ok(());
        }
        let values = results.minions.iter().map(|(id, result)| {
            (id, result.as_ref().map_or(Value::Bool(false), |returned| returned.value.clone()))
        });
        outcome.changes.insert("ret", values.collect::<Map>());
        let (mut failed, mut others) = (Vec::new(), Vec::new());
        for (id, result) in &results.minions {
            let has_failed = self.has_failed(cx, id, result.as_ref().ok())?;
            if has_failed { &mut failed } else { &mut others }.push(id.as_str());
        }
        if !failed.is_empty() {
            outcome.fail(format!("`{}` failed on {}", self.name, failed.join(", ")));
        }
        if !others.is_empty() {
            outcome.say(format!("`{}` ran on {}", self.name, others.join(", ")));
        }
        results.annotate(outcome);
        Ok(())
    }

    /// As in Salt, `fail_minions` excuses a false result or none, but not a return code.
    fn has_failed(&self, cx: &Context, id: &str, returned: Option<&MinionReturn>) -> Result<bool> {
        let is_sound = match (returned, &self.fail_function) {
            (Some(returned), _) if returned.retcode != 0 => return Ok(true),
            (None | Some(MinionReturn { value: Value::Bool(false), .. }), _) => false,
            (Some(returned), Some(judge)) => {
                cx.call(judge, &Arguments::new().arg(&returned.value))?.is_truthy()
            }
            (Some(_), None) => true,
        };
        Ok(!is_sound && !self.minions.may_fail(id))
    }
}
