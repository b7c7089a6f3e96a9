//! A session's interpreters: one, and another for each parallel state that finds it busy.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use brine_function::prelude::*;

use crate::catalog::Catalog;
use crate::interpreter::Interpreter;

/// How long Python may work without a word to Brine.
#[derive(Clone, Copy)]
pub enum Patience {
    /// Importing a file, or gathering grains.
    Load,
    Call,
}

#[derive(Default)]
struct Pool(Mutex<Vec<Slot>>);

struct Slot {
    interpreter: Arc<Interpreter>,
    /// A nested call goes to the interpreter that is waiting for it, and so shares `__context__`.
    user: Option<ThreadId>,
}

/// Has an interpreter carry out a request. `subject` is the file to blame if it dies.
pub fn request(cx: &Context, subject: &str, patience: Patience, mut request: Map) -> Result<Value> {
    let (scope, pillar) = (cx.scope(), cx.scope().pillar.request());
    request.extend(map! {
        "generation" => Catalog::of(cx).generation(),
        "test" => scope.dry_run || scope.state.is_none() && cx.config().flag("test"),
        "env" => cx.saltenv(),
        "saltenv" => pillar.saltenv.as_ref(),
        "pillarenv" => pillar.pillarenv.as_ref(),
        "umask" => scope.umask,
        "low" => scope.state.as_ref().map(|state| &state.low),
    });
    let limit = patience.limit(cx)?;
    let pool = cx.session().services.get_or_default::<Pool>();
    let (interpreter, is_nested) = pool.take(cx).explain(|| subject)?;
    let answer = interpreter.exchange(cx, subject, limit, request);
    if !is_nested {
        pool.give_back(&interpreter);
    }
    answer
}

/// A setting, and its value unless that is zero.
#[derive(Clone, Copy)]
pub struct Limit {
    pub setting: &'static str,
    pub time: Option<Duration>,
}

impl Patience {
    fn limit(self, cx: &Context) -> Result<Limit> {
        let (setting, default) = match self {
            Self::Load => ("python_load_timeout", 60.0),
            Self::Call => ("python_timeout", 3600.0),
        };
        let time = Duration::try_from_secs_f64(cx.config().setting(setting)?.unwrap_or(default))
            .explain(|| format!("the setting `{setting}`"))?;
        Ok(Limit { setting, time: (!time.is_zero()).then_some(time) })
    }
}

impl Pool {
    /// Also tells whether this thread was using the interpreter already.
    fn take(&self, cx: &Context) -> Result<(Arc<Interpreter>, bool)> {
        let user = Some(thread::current().id());
        let mut slots = self.slots();
        slots.retain(|slot| slot.interpreter.is_usable());
        if let Some(slot) = slots.iter().find(|slot| slot.user == user) {
            return Ok((slot.interpreter.clone(), true));
        }
        if let Some(slot) = slots.iter_mut().find(|slot| slot.user.is_none()) {
            slot.user = user;
            return Ok((slot.interpreter.clone(), false));
        }
        let interpreter = Arc::new(Interpreter::start(cx)?);
        slots.push(Slot { interpreter: interpreter.clone(), user });
        Ok((interpreter, false))
    }

    fn give_back(&self, interpreter: &Arc<Interpreter>) {
        let mut slots = self.slots();
        let own = slots.iter_mut().filter(|slot| Arc::ptr_eq(&slot.interpreter, interpreter));
        own.for_each(|slot| slot.user = None);
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
