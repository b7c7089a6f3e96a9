//! The `service` functions that every init system has.

use std::path::PathBuf;

use brine_formats::glob;
use brine_function::prelude::*;

use crate::provider::{Kind, Manner, Verb, is_offline, is_running, kind, provider};

#[derive(Args)]
pub struct Order {
    /// The service.
    name: String,
    #[arg(flatten)]
    manner: Manner,
}

#[derive(Args)]
pub struct Root {
    /// With systemd, the folder whose unit files are meant, if not this machine's own.
    pub root: Option<PathBuf>,
}

impl From<Root> for Manner {
    fn from(Root { root }: Root) -> Self {
        Self { root, ..Self::default() }
    }
}

impl Order {
    fn give(&self, cx: &Context, verb: Verb) -> Result<Reply> {
        if matches!(verb, Verb::Restart | Verb::ForceReload) {
            cx.check_before_restart(&self.name)?;
        }
        Ok(provider(cx)?.control(verb, &self.name, &self.manner)?.reply())
    }
}

/// Starts a service.
#[function]
pub fn start(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    order.give(cx, Verb::Start)
}

/// Stops a service.
#[function]
pub fn stop(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    order.give(cx, Verb::Stop)
}

/// Stops a service and starts it again.
#[function(alias = "full_restart")]
pub fn restart(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    order.give(cx, Verb::Restart)
}

/// Has a service read its configuration again.
#[function]
pub fn reload(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    order.give(cx, Verb::Reload)
}

/// Reloads a service if it can do that, and else restarts it.
#[function]
pub fn force_reload(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    order.give(cx, Verb::ForceReload)
}

/// Has OpenRC forget that a crashed service was started.
#[function]
pub fn zap(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    if kind(cx)? != Kind::OpenRc {
        bail!("only OpenRC can zap a service");
    }
    order.give(cx, Verb::Zap)
}

/// Makes a service start at boot.
#[function(lenient)]
pub fn enable(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    Ok(provider(cx)?.enable(&order.name, &order.manner)?.reply())
}

/// Keeps a service from starting at boot.
#[function(lenient)]
pub fn disable(cx: &Context, #[arg(flatten)] order: Order) -> Result<Reply> {
    Ok(provider(cx)?.disable(&order.name, &order.manner)?.reply())
}

/// Tells whether a service is running; for a glob, tells that of each service that matches.
#[function]
pub fn status(
    cx: &Context,
    /// The service, or a glob.
    name: String,
    /// Except with systemd, a pattern to look for in the process list instead.
    sig: Option<String>,
) -> Result<Value> {
    if !glob::has_wildcards(&name) {
        return is_running(cx, &name, sig.as_deref()).map(Value::from);
    }
    let provider = provider(cx)?;
    let all = provider.all(&Manner::default())?;
    let matching = all.iter().filter(|service| glob::matches(&name, service));
    let statuses = matching.map(|service| Ok((service, provider.is_running(service)?)));
    statuses.collect::<Result<Map>>().map(Value::from)
}

/// Tells whether a service starts at boot.
#[function(lenient)]
pub fn enabled(
    cx: &Context,
    /// The service.
    name: String,
    #[arg(flatten)] root: Root,
    /// With OpenRC, the runlevels that it must be in.
    #[arg(keyword)]
    runlevels: OneOrMany<String>,
) -> Result<bool> {
    provider(cx)?.is_enabled(&name, &Manner { runlevels, ..root.into() })
}

/// Tells whether a service does not start at boot.
#[function]
pub fn disabled(
    cx: &Context,
    /// The service.
    name: String,
    #[arg(flatten)] root: Root,
) -> Result<bool> {
    Ok(!provider(cx)?.is_enabled(&name, &root.into())?)
}

/// Tells whether a service exists.
#[function]
pub fn available(
    cx: &Context,
    /// The service.
    name: String,
) -> Result<bool> {
    provider(cx)?.exists(&name)
}

/// Tells whether a service does not exist.
#[function]
pub fn missing(
    cx: &Context,
    /// The service.
    name: String,
) -> Result<bool> {
    Ok(!available(cx, name)?)
}

/// Lists every service.
#[function]
pub fn get_all(cx: &Context, #[arg(flatten)] root: Root) -> Result<Value> {
    let provider = provider(cx)?;
    Ok(provider.listing(provider.all(&root.into())?))
}

/// Lists the services that start at boot.
#[function]
pub fn get_enabled(cx: &Context, #[arg(flatten)] root: Root) -> Result<Value> {
    let provider = provider(cx)?;
    Ok(provider.listing(provider.all_enabled(&root.into())?))
}

/// Lists the services that could start at boot, but do not.
#[function]
pub fn get_disabled(cx: &Context, #[arg(flatten)] root: Root) -> Result<Value> {
    provider(cx)?.all_disabled(&root.into()).map(Value::from)
}

/// Lists the services that are running.
#[function]
pub fn get_running(cx: &Context) -> Result<Value> {
    provider(cx)?.all_running().map(Value::from)
}

/// Tells whether systemd is installed but has not booted this machine, as in a container.
#[function]
pub fn offline(cx: &Context) -> Result<bool> {
    is_offline(cx)
}
