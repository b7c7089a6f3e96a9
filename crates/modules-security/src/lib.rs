//! Firewalls and certificates.

mod firewalld;
mod iptables;
mod nftables;
mod x509;

use brine_function::Module;
use brine_function::prelude::*;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] =
    &[firewalld::MODULE, iptables::MODULE, nftables::MODULE, x509::MODULE];

/// A change to a packet filter, which Salt reports under the key `locale`, and not in a dry run.
fn filter_change(
    name: String,
    task: String,
    action: impl FnOnce(&Context) -> Result<()> + 'static,
    save: impl FnOnce(&Context) -> Result<()> + 'static,
) -> Plan {
    Plan::change(format!("Would {task}"), Map::new(), move |cx, outcome| {
        action(cx).map_err(|problem| problem.context(format!("cannot {task}")))?;
        outcome.changes.insert("locale", name);
        outcome.say(format!("Done: {task}"));
        save(cx)
    })
}

fn no_saving(_: &Context) -> Result<()> {
    Ok(())
}
