//! What a real minion is left holding after many jobs.

use std::time::Duration;

use brine_diagnostic::{Result, bail};
use brine_value::Value;
use brine_wire::crypto::PrivateKey;

use crate::Options;
use crate::process::wait_until;
use crate::report::Report;
use crate::site::Site;

const ID: &str = "real";
const START_LIMIT: Duration = Duration::from_secs(60);
/// A worker is reaped a moment after its return has arrived.
const SETTLING: Duration = Duration::from_secs(10);
const IDLE: Duration = Duration::from_secs(3);

type IsRight = fn(&Value) -> bool;

/// All but the first run in a worker.
const JOBS: [(&[&str], IsRight); 5] = [
    (&["test.ping"], |result| result.as_bool() == Some(true)),
    (&["cmd.run", "echo hello"], |result| result == "hello"),
    (&["grains.get", "id"], |result| result == ID),
    (&["pillar.items"], |result| result.get("users").is_some()),
    (&["state.apply"], has_succeeded),
];

pub fn run(options: &Options, report: &mut Report) -> Result<()> {
    report.heading("One real minion");
    let site = Site::new(options)?;
    let root = site.path("minion");
    site.accept(ID, &PrivateKey::read_or_create(&root.join("pki"), "minion", 2048)?.public_pem()?)?;
    let (root, port) = (root.display(), site.request_port);
    let settings = format!(
        "id: {ID}\nmaster: 127.0.0.1\nmaster_port: {port}\n\
         root_dir: {root}\npki_dir: {root}/pki\nsock_dir: {root}/run\n"
    );
    site.write("etc/minion", &settings)?;
    let (_master, minion) = (site.start_master()?, site.start("salt-minion")?);

    let succeeds = |(words, is_right): &(&[&str], IsRight)| -> Result<bool> {
        Ok(site.salt(&[&["--timeout=60", ID], *words].concat())?.get(ID).is_some_and(is_right))
    };
    let count_right = |jobs: usize| -> Result<usize> {
        JOBS.iter().cycle().take(jobs).map(|job| succeeds(job).map(usize::from)).sum()
    };
    if !wait_until(START_LIMIT, || succeeds(&JOBS[0]))? {
        bail!("the minion does not answer:\n{}", site.log());
    }
    count_right(JOBS.len())?;
    wait_until(SETTLING, || Ok(minion.children()? == 0))?;
    let (descriptors, jobs) = (minion.descriptors()?, options.minion_jobs as usize);
    report.note("resident after one job of each kind", minion.resident_megabytes()?, "MB");

    report.exactly("jobs with the right result", count_right(jobs)?, jobs);
    wait_until(SETTLING, || Ok(minion.children()? == 0 && minion.descriptors()? <= descriptors))?;
    report.note("resident at once", minion.resident_megabytes()?, "MB");
    std::thread::sleep(IDLE);
    report.under("resident when idle", minion.resident_megabytes()?, "MB", 10.0);
    report.exactly("descriptors gained", minion.descriptors()?.saturating_sub(descriptors), 0);
    report.exactly("children and zombies left", minion.children()?, 0);
    Ok(())
}

fn has_succeeded(states: &Value) -> bool {
    let is_good = |state: &Value| state.get("result").and_then(Value::as_bool) == Some(true);
    states.as_map().is_some_and(|states| !states.is_empty() && states.values().all(is_good))
}
