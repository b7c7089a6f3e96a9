//! The arguments that `state.*` functions share, and the ways that such a call stops early.

use brine_function::prelude::*;
use brine_function::services::{PillarCell, PillarRequest};
use brine_state::{High, Queue};
use brine_top::{Assigned, Entry, StateTop};

pub const COMPILE_FAILED: i32 = 1;
pub const STATE_FAILED: i32 = 2;
const PILLAR_FAILED: i32 = 5;

/// Why a call gave no results.
pub enum Stop {
    /// Returned as a list of messages, with this return code.
    Listed(i32, Vec<String>),
    /// The call itself is wrong.
    Failed(Diagnostic),
}

impl From<Vec<Diagnostic>> for Stop {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Self::Listed(COMPILE_FAILED, errors.iter().map(ToString::to_string).collect())
    }
}

impl From<Diagnostic> for Stop {
    fn from(problem: Diagnostic) -> Self {
        Self::Failed(problem)
    }
}

pub fn reply<T: Into<Reply>>(work: impl FnOnce() -> Result<T, Stop>) -> Result<Reply> {
    match work() {
        Ok(value) => Ok(value.into()),
        Err(Stop::Listed(retcode, messages)) => Ok(Reply::new(messages).with_retcode(retcode)),
        Err(Stop::Failed(problem)) => Err(problem),
    }
}

/// What SLS files are rendered with.
#[derive(Args, Clone)]
pub struct Rendering {
    /// The environment to take SLS files from.
    #[arg(keyword)]
    pub saltenv: Option<Str>,
    /// The environment to take pillar from.
    #[arg(keyword)]
    pillarenv: Option<Str>,
    /// Pillar values that override the compiled ones.
    #[arg(keyword)]
    pillar: Option<Map>,
    /// Go on even if the pillar failed to compile.
    #[arg(keyword)]
    force: bool,
    /// Run beside another state run instead of being refused.
    #[arg(keyword)]
    pub concurrent: bool,
}

impl Rendering {
    /// The context to render and run in. A broken pillar stops the call here, before anything changes.
    pub fn enter(&self, cx: &Context, test: Option<bool>) -> Result<Context, Stop> {
        let config = cx.config();
        if config.flag("lock_saltenv") && self.saltenv.is_some() && self.saltenv != config.saltenv {
            return Err(error!("`saltenv` cannot be chosen, because `lock_saltenv` is set").into());
        }
        let following = self.saltenv.clone().filter(|_| config.flag("pillarenv_from_saltenv"));
        let pillarenv = self.pillarenv.clone().or(following);
        let cx = cx.scoped(|scope| {
            scope.saltenv.clone_from(&self.saltenv);
            scope.state = None;
            if self.pillar.is_some() || pillarenv.is_some() {
                let overrides = self.pillar.clone().unwrap_or_default();
                scope.pillar = PillarCell::requesting(PillarRequest {
                    saltenv: self.saltenv.clone(),
                    pillarenv,
                    overrides,
                });
            }
        });
        let pillar = cx.pillar();
        if !pillar.errors.is_empty() && !self.force {
            let heading = "The pillar failed to compile, so no state ran:".to_owned();
            let messages =
                [heading].into_iter().chain(pillar.errors.iter().map(ToString::to_string));
            return Err(Stop::Listed(PILLAR_FAILED, messages.collect()));
        }
        let is_on = |value: Option<&Value>| value.and_then(Value::as_bool) == Some(true);
        let dry_run = test.unwrap_or_else(|| {
            cx.scope().dry_run
                || config.flag("test")
                || is_on(cx.grains().get("test").as_ref())
                || is_on(pillar.data.get("test"))
        });
        Ok(cx.scoped(|scope| scope.dry_run = dry_run))
    }

    /// What the top files give this minion; `path` names another top file than the configured one.
    pub fn assigned(&self, cx: &Context, path: Option<&str>) -> Result<Vec<Assigned>> {
        let saltenv = self.saltenv.as_deref().or(cx.config().saltenv.as_deref());
        brine_top::state_top(cx, StateTop { saltenv, path, top_saltenv: None })
    }
}

/// A list, or text with commas between the names.
#[derive(Clone, Default)]
pub struct Names(pub Vec<Str>);

impl FromValue for Names {
    const EXPECTED: &'static str = "a list, or names with commas between them";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(Self(match value {
            Value::List(_) => value.parse()?,
            _ => value
                .parse::<Str>()?
                .split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .map(Str::from)
                .collect(),
        }))
    }
}

impl Names {
    /// Renders these SLS files of the context's environment.
    pub fn load(&self, cx: &Context) -> Result<High, Stop> {
        let entries = self.0.iter().map(|sls| Entry {
            sls: sls.clone(),
            location: None,
            ignore_missing: false,
        });
        Ok(brine_state::load(
            cx,
            &[Assigned { saltenv: cx.saltenv().into(), entries: entries.collect() }],
        )?)
    }
}

/// The `queue` argument.
#[derive(Clone, Copy)]
pub struct Queueing(pub Queue);

impl FromValue for Queueing {
    const EXPECTED: &'static str = "true, false or a number of runs";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Ok(Self(match value {
            Value::Int(0) => Queue::Wait,
            Value::Int(_) => Queue::WaitIfFewer(value.parse()?),
            _ if value.parse()? => Queue::Wait,
            _ => Queue::Refuse,
        }))
    }
}

/// The two arguments that most functions take by position, in this order.
#[derive(Args, Clone, Default)]
pub struct Mode {
    /// Only report what would change.
    pub test: Option<bool>,
    /// Wait for a run that is going; a number waits only if fewer runs than that are going or waiting.
    pub queue: Option<Queueing>,
}
