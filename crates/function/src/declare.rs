//! Functions, states and the modules that list them.

use brine_diagnostic::{Result, bail};
use brine_value::{Map, Value};

use crate::{Arguments, Binder, Context, Plan, Reply, Signature};

/// Several crates may each add functions under one module name.
pub struct Module {
    pub name: &'static str,
    pub doc: &'static str,
    pub functions: &'static [Function],
    pub states: &'static [State],
}

pub struct Function {
    pub signature: Signature,
    pub body: Body<Reply>,
}

pub struct State {
    pub signature: Signature,
    pub planner: Body<Plan>,
    /// Asked for a second plan when a watched state changed and this one changed nothing.
    pub watch: Option<&'static State>,
}

pub type Body<T> = &'static (dyn Fn(&Context, &mut Binder<'_>) -> Result<T> + Sync);

impl Module {
    pub fn function(&self, name: &str) -> Option<&'static Function> {
        self.functions.iter().find(|function| function.signature.is_called(name))
    }

    pub fn state(&self, name: &str) -> Option<&'static State> {
        self.states.iter().find(|state| state.signature.is_called(name))
    }
}

impl Function {
    pub fn call(&self, cx: &Context, arguments: &Arguments) -> Result<Reply> {
        refuse_unsupported(&self.signature, &arguments.named)?;
        (self.body)(
            cx,
            &mut Binder::new(&arguments.positional, &arguments.named).checking(&self.signature),
        )
    }
}

impl State {
    /// Observes the machine. Arguments that the state does not know are the caller's to report.
    pub fn plan(&self, cx: &Context, arguments: &Map) -> Result<Plan> {
        refuse_unsupported(&self.signature, arguments)?;
        (self.planner)(cx, &mut Binder::new(&[], arguments))
    }
}

fn refuse_unsupported(signature: &Signature, named: &Map) -> Result<()> {
    match signature.unsupported.iter().find(|name| named.get(**name).is_some_and(Value::is_truthy))
    {
        Some(name) => bail!("Brine does not support the argument `{name}`"),
        None => Ok(()),
    }
}

/// What a declared Rust function may return.
pub trait Returned<T> {
    fn into_result(self) -> Result<T>;
}

impl Returned<Plan> for Plan {
    fn into_result(self) -> Result<Plan> {
        Ok(self)
    }
}

impl Returned<Plan> for Result<Plan> {
    fn into_result(self) -> Result<Plan> {
        self
    }
}

/// Keeps the two implementations below apart: no result is ever one of these.
pub trait Plain: Into<Reply> {}

impl Plain for Reply {}
impl Plain for Value {}
impl Plain for Map {}
impl Plain for brine_value::List {}
impl Plain for brine_value::Str {}
impl Plain for () {}
impl Plain for bool {}
impl Plain for i32 {}
impl Plain for i64 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for usize {}
impl Plain for f64 {}
impl Plain for String {}
impl Plain for &str {}
impl Plain for std::path::PathBuf {}
impl<T: Into<Value>> Plain for Option<T> {}
impl<T: Into<Value>> Plain for Vec<T> {}

impl<T: Plain> Returned<Reply> for T {
    fn into_result(self) -> Result<Reply> {
        Ok(self.into())
    }
}

impl<T: Into<Reply>> Returned<Reply> for Result<T> {
    fn into_result(self) -> Result<Reply> {
        self.map(Into::into)
    }
}
