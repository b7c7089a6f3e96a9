//! Carrying out one state: its scope, guards, planner, action, `check_cmd`, retries and reaction to `watch`.

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Result, bail};
use brine_function::{Arguments, Context, Outcome, RunningState, State, Verdict};
use brine_value::{Map, OneOrMany, Str, Value};

use super::report::Finished;
use super::retry::Retry;
use super::{CHANGED_REQUISITES, arguments, guards, slots};
use crate::{Chunk, Graph};

pub(super) struct Executor<'a> {
    cx: &'a Context,
    lowstate: Arc<Vec<Map>>,
    /// The `global_state_conditions` setting: compound targets by `*`, module or function.
    conditions: Map,
    mock: bool,
}

pub(super) struct Task<'a> {
    pub chunk: &'a Chunk,
    /// The watched states that changed, if the watch planner is to be asked.
    pub watched_changes: Option<Vec<String>>,
}

impl<'a> Executor<'a> {
    pub fn new(cx: &'a Context, graph: &Graph, mock: bool) -> Self {
        const SETTING: &str = "global_state_conditions";
        let configured = cx.config().raw.get(SETTING).filter(|value| value.is_truthy()).cloned();
        let conditions = configured
            .or_else(|| cx.grains().get(SETTING))
            .or_else(|| cx.pillar().data.get(SETTING).cloned());
        let conditions = conditions.and_then(|value| value.parse().ok()).unwrap_or_default();
        Self { cx, lowstate: Arc::new(graph.lowstate()), conditions, mock }
    }

    pub fn execute(&self, task: &Task<'_>) -> Finished {
        let finished = Finished::timing(|calls| self.converge(task, calls).unwrap_or_else(failure));
        if task.chunk.is_set("reload_grains") {
            self.cx.grains().refresh();
        }
        if task.chunk.is_set("reload_pillar") {
            self.cx.scope().pillar.forget();
        }
        if task.chunk.is_set("force_reload_modules")
            || !finished.outcome.changes.is_empty() && task.chunk.may_change_modules()
        {
            self.cx.registry().reload();
        }
        finished
    }

    /// What the state would do, for a `prereq`.
    pub fn probe(&self, chunk: &Chunk) -> Finished {
        let prepared = self.prepare(&self.cx.scoped(|scope| scope.dry_run = true), chunk);
        Finished::timing(|_| {
            prepared.map_or_else(failure, |(cx, state)| self.attempt(&cx, chunk, state))
        })
    }

    /// Asks only the watch planner, for `listen`. `reacting` comes from [`Chunk::reacting`].
    pub fn react(&self, chunk: &Chunk, reacting: &Chunk) -> Finished {
        Finished::timing(|calls| {
            let outcome = self.prepare(self.cx, chunk).and_then(|(cx, state)| {
                let cannot = || {
                    chunk.place.error(format!(
                        "`{}.{}` cannot react to `listen`",
                        chunk.module, chunk.function
                    ))
                };
                Ok(self.persevere(
                    &self.running(&cx, reacting),
                    reacting,
                    state.watch.ok_or_else(cannot)?,
                    calls,
                ))
            });
            outcome.unwrap_or_else(failure)
        })
    }

    fn converge(
        &self,
        Task { chunk, watched_changes }: &Task<'_>,
        calls: &mut usize,
    ) -> Result<Outcome> {
        let (cx, state) = self.prepare(self.cx, chunk)?;
        let warnings = arguments::warnings(chunk, state);
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let mut outcome = self.persevere(&cx, chunk, state, calls);
        let declines = outcome.extra.get("skip_watch").is_some_and(Value::is_truthy);
        if let Some(changed) =
            watched_changes.as_ref().filter(|_| outcome.changes.is_empty() && !declines)
        {
            match state.watch {
                Some(watch) => {
                    let mut reacting = chunk.reacting();
                    reacting.low.insert(CHANGED_REQUISITES, changed.clone());
                    outcome =
                        self.persevere(&self.running(&cx, &reacting), &reacting, watch, calls);
                }
                // Others of its module can react, so Salt would ask this one too.
                None => *calls += 1,
            }
        }
        outcome.warnings.extend(warnings);
        Ok(outcome)
    }

    /// Finds the state function, checks the arguments' names, and sets the scope.
    fn prepare(&self, cx: &Context, chunk: &Chunk) -> Result<(Context, &'static State)> {
        let state = cx
            .registry()
            .state(&chunk.module, &chunk.function)
            .map_err(|problem| chunk.place.blame(problem))?;
        arguments::check(chunk, state)?;
        let umask = chunk.low.get("umask").filter(|umask| !umask.is_null()).map(|umask| {
            let bits = u32::from_str_radix(umask.to_text().trim_start_matches("0o"), 8).ok();
            bits.ok_or_else(|| {
                chunk.place_of("umask").error("`umask` must be an octal number, such as '022'")
            })
        });
        let umask = umask.transpose()?;
        let text = |key: &str| {
            chunk
                .low
                .get(key)
                .filter(|value| !value.is_null())
                .map(|value| Str::from(value.to_text()))
        };
        let chosen = text("saltenv").filter(|_| !cx.config().flag("lock_saltenv"));
        let cx = cx.scoped(|scope| {
            scope.saltenv = chosen.or_else(|| text("__env__")).or(scope.saltenv.take());
            scope.umask = umask.map(|bits| bits & 0o777).or(scope.umask);
            scope.runas = text("runas");
            scope.state = Some(self.describe(chunk));
        });
        Ok((cx, state))
    }

    fn running(&self, cx: &Context, chunk: &Chunk) -> Context {
        cx.scoped(|scope| scope.state = Some(self.describe(chunk)))
    }

    fn describe(&self, chunk: &Chunk) -> Arc<RunningState> {
        Arc::new(RunningState {
            low: chunk.low.clone(),
            lowstate: Arc::clone(&self.lowstate),
            ..RunningState::default()
        })
    }

    fn persevere(&self, cx: &Context, chunk: &Chunk, state: &State, calls: &mut usize) -> Outcome {
        let mut attempt = || {
            *calls += 1;
            self.attempt(cx, chunk, state)
        };
        match Retry::of(chunk) {
            Some(retry) if cx.scope().dry_run => retry.foretell(attempt()),
            Some(retry) => retry.run(attempt),
            None => attempt(),
        }
    }

    fn attempt(&self, cx: &Context, chunk: &Chunk, state: &State) -> Outcome {
        let outcome = guards::skip(cx, chunk)
            .and_then(|skip| skip.map_or_else(|| self.call(cx, chunk, state), Ok));
        match outcome {
            Ok(mut outcome) => {
                if chunk.is_set("check_cmd") && !state.signature.declares("check_cmd") {
                    guards::confirm(cx, chunk, &mut outcome);
                }
                outcome
            }
            Err(problem) => failure(chunk.place.blame(problem)),
        }
    }

    fn call(&self, cx: &Context, chunk: &Chunk, state: &State) -> Result<Outcome> {
        if self.mock {
            return Ok(Outcome::new(Verdict::Succeeded, "Not called, mocked"));
        }
        if !self.meets_conditions(cx, chunk)? {
            return Ok(Outcome::new(
                Verdict::Pending,
                "Not run, because no `global_state_conditions` target matches",
            ));
        }
        let mut arguments = arguments::of(chunk, state);
        arguments.iter_mut().try_for_each(|(_, value)| slots::fill(cx, value))?;
        let plan = state.plan(cx, &arguments)?;
        let mut outcome = if cx.scope().dry_run { plan.predict() } else { plan.apply(cx) };
        if let Some(name) = arguments.get("name").filter(|name| **name != *chunk.name) {
            outcome.extra.entry("name").or_insert_with(|| name.clone());
        }
        Ok(outcome)
    }

    fn meets_conditions(&self, cx: &Context, chunk: &Chunk) -> Result<bool> {
        let mut met = true;
        for (subject, targets) in &self.conditions {
            let subject = subject.to_text();
            let whole = Some((chunk.module.as_str(), chunk.function.as_str()));
            if subject == "*"
                || subject == chunk.module.as_str()
                || subject.split_once('.') == whole
            {
                let Ok(targets) = targets.parse::<OneOrMany<Str>>() else {
                    bail!("`global_state_conditions` must give compound targets for `{subject}`");
                };
                for target in targets.iter() {
                    if cx.call("match.compound", &Arguments::new().arg(target))?.is_truthy() {
                        return Ok(true);
                    }
                    met = false;
                }
            }
        }
        Ok(met)
    }
}

impl Chunk {
    /// Whether a change by this state may let users' modules load, or load differently.
    fn may_change_modules(&self) -> bool {
        ["reload_modules", "reload_grains", "reload_pillar"].iter().any(|key| self.is_set(key))
            || match (self.module.as_str(), self.function.as_str()) {
                ("pkg" | "pip", _) | ("file", "recurse") => true,
                ("file", _) => self.name.ends_with(".py") || self.name.ends_with(".so"),
                _ => false,
            }
    }

    /// The call of the watch planner, which Salt names `mod_watch`.
    pub(super) fn reacting(&self) -> Self {
        let mut chunk = Self::clone(self);
        chunk.function = "mod_watch".into();
        chunk.low.extend([("fun", &chunk.function), ("sfun", &self.function)]);
        chunk
    }
}

fn failure(problem: Diagnostic) -> Outcome {
    Outcome::new(Verdict::Failed, problem.to_string())
}
