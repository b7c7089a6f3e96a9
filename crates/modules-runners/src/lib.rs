//! Runners and wheel functions, which run on a master.
//!
//! Their context has the minion functions and the master's own files and grains. The fleet is a service in it.

mod banks;
mod cache;
mod config;
mod doc;
mod error;
mod event;
mod fileserver;
mod git;
mod http;
mod jobs;
mod manage;
mod matching;
mod mine;
mod pillar;
mod salt;
mod survey;
mod test;
mod wheel;

use std::io::Write;
use std::sync::Arc;

use brine_function::services::{Fleet, FleetTarget};
use brine_function::{Args, Context, Explain, Module, Result};
use brine_value::Value;

/// What `salt-run` runs.
pub static RUNNERS: &[Module] = &[
    banks::MODULE,
    cache::MODULE,
    config::MODULE,
    doc::MODULE,
    error::MODULE,
    event::MODULE,
    event::STATE_MODULE,
    fileserver::MODULE,
    git::CACHE_MODULE,
    git::FILESERVER_MODULE,
    http::MODULE,
    jobs::MODULE,
    manage::MODULE,
    matching::MODULE,
    mine::MODULE,
    pillar::MODULE,
    salt::MODULE,
    survey::MODULE,
    test::MODULE,
];

/// What manages the master itself.
pub static WHEEL: &[Module] = &[
    error::MODULE,
    wheel::config::MODULE,
    wheel::key::MODULE,
    wheel::MINIONS,
    wheel::roots::files::MODULE,
    wheel::roots::pillar::MODULE,
];

#[derive(Args)]
pub struct Targeted {
    /// The minions.
    #[arg(default = "*")]
    tgt: Value,
    /// The kind of target.
    #[arg(default = "glob", alias = "expr_form")]
    tgt_type: String,
}

impl Targeted {
    fn target(self) -> FleetTarget {
        FleetTarget::new(if self.tgt.is_null() { "*".into() } else { self.tgt }, &self.tgt_type)
    }
}

fn fleet(cx: &Context) -> Result<Arc<dyn Fleet>> {
    cx.session().services.get().explain(|| "this function runs only on a master")
}

/// For the few runners whose work is what they print. False once no one reads it.
fn print_line(line: &str) -> bool {
    writeln!(std::io::stdout(), "{line}").is_ok()
}
