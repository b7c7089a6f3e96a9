//! What a minion does with its master and its own daemon.

mod commanding;
mod event;
mod jobs;
mod keys;
mod mine;
mod publish;
mod status;
mod transfer;

use std::sync::Arc;

use brine_function::services::{Daemon, MasterLink};
use brine_function::{Context, Explain, Module, Result};

pub static MODULES: &[Module] = &[
    event::MODULE,
    jobs::MODULE,
    keys::MODULE,
    keys::SALTUTIL_MODULE,
    mine::MODULE,
    publish::MODULE,
    status::MODULE,
    transfer::MODULE,
    commanding::MODULE,
];

/// `None` on a masterless machine.
fn master(cx: &Context) -> Option<Arc<dyn MasterLink>> {
    cx.session().services.get::<dyn MasterLink>()
}

fn required_master(cx: &Context) -> Result<Arc<dyn MasterLink>> {
    master(cx).explain(|| "this needs a master, and this call has none")
}

fn daemon(cx: &Context) -> Result<Arc<dyn Daemon>> {
    cx.session()
        .services
        .get::<dyn Daemon>()
        .explain(|| "only a minion's job or salt-call can do this")
}
