//! `etcd.watch`: refreshing the pillar of the minions that a change in etcd affects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use brine_client::Client;
use brine_diagnostic::{Explain, Result};
use brine_function::Arguments;
use brine_function::services::{Fleet, FleetJob, FleetTarget};
use brine_pillar::{EtcdWatcher, PillarChange};
use brine_value::map;

use crate::pool::STACK_BYTES;
use crate::turns;

/// Changes that come this close together cost one refresh.
const SETTLE: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_mins(1);
/// Beyond this, watchers wait, and etcd holds the changes.
const BACKLOG: usize = 10_000;

/// With the name of its profile.
type Change = (String, PillarChange);

pub fn follow(watchers: Vec<EtcdWatcher>, client: Client) -> Result<()> {
    let (sender, changes) = mpsc::sync_channel(BACKLOG);
    for watcher in watchers {
        let sender = sender.clone();
        spawn(move || watch(watcher, &sender))?;
    }
    spawn(move || serve(&client, &changes))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = thread::Builder::new().name("etcd".into()).stack_size(STACK_BYTES);
    thread.spawn(work).map(drop).explain(|| "cannot start a thread")
}

/// An outage is logged once.
fn watch(mut watcher: EtcdWatcher, changes: &SyncSender<Change>) {
    let mut is_down = false;
    loop {
        let found = watcher.wait(PATIENCE);
        let was_down = std::mem::replace(&mut is_down, found.is_err());
        match found {
            Ok(None) => {}
            Ok(Some(change)) => {
                if changes.send((watcher.profile().into(), change)).is_err() {
                    return;
                }
            }
            Err(problem) => {
                if !was_down {
                    tracing::error!("Pillar is not refreshed until etcd is back: {problem}");
                }
                thread::sleep(RETRY);
            }
        }
    }
}

fn serve(client: &Client, changes: &Receiver<Change>) {
    while let Ok(first) = changes.recv() {
        thread::sleep(SETTLE);
        let mut by_profile = BTreeMap::<_, Vec<_>>::new();
        for (profile, change) in [first].into_iter().chain(changes.try_iter().take(BACKLOG)) {
            let keys: Vec<_> = change.keys().collect();
            if turns::refresh_falls_to_us(client, format!("{profile} {} {keys:?}", change.revision))
            {
                by_profile.entry(profile).or_default().push(change);
            }
        }
        for (profile, changes) in &by_profile {
            if let Err(problem) = refresh(client, profile, changes) {
                tracing::error!("Cannot refresh pillar after a change in etcd: {problem}");
            }
        }
    }
}

/// The event comes last, so that its reactions find the new pillar.
fn refresh(client: &Client, profile: &str, changes: &[PillarChange]) -> Result<()> {
    let mut minions = client.matching(&FleetTarget::new("*", "glob"))?;
    minions.retain(|minion| changes.iter().any(|change| change.affects(minion)));
    let mut refreshed = Vec::new();
    if !minions.is_empty() {
        let (target, arguments) =
            (FleetTarget::new(minions.clone(), "list"), Arguments::new().named("wait", true));
        let returns =
            client.gather(&FleetJob::new(target, "saltutil.refresh_pillar", arguments))?.returns;
        let succeeded = returns
            .into_iter()
            .filter(|(_, returned)| returned.retcode == 0 && returned.value.is_truthy());
        refreshed.extend(succeeded.map(|(minion, _)| minion));
    }
    tracing::info!(
        "etcd has changed; {} of {} affected minions have the new pillar",
        refreshed.len(),
        minions.len()
    );
    let event = map! {
        "profile" => profile,
        "keys" => changes.iter().flat_map(PillarChange::keys).collect::<BTreeSet<_>>(),
        "revision" => changes.iter().map(|change| change.revision).max(),
        "minions" => minions,
        "refreshed" => refreshed,
    };
    client.fire(&format!("salt/etcd/{profile}/changed"), event)
}
