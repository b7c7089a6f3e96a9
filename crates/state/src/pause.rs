//! Holding up or ending a run between two states, from another process.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use brine_diagnostic::{Result, bail};
use brine_function::Context;
use brine_value::{Map, Value};

use crate::stored;

const EVERY_STATE: &str = "__all__";
/// Quick states share one look at the file.
const FRESH_FOR: Duration = Duration::from_millis(5);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The requests for one job, by state ID. An ID of `None` means every state.
pub struct Pauses {
    path: PathBuf,
}

impl Pauses {
    pub fn of(cx: &Context, jid: &str) -> Result<Self> {
        if jid.is_empty() || !jid.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            bail!("`{jid}` is not a job ID");
        }
        Ok(Self { path: cx.config().cachedir.join("state_pause").join(jid) })
    }

    pub fn requests(&self) -> Result<Map> {
        stored::read(&self.path)
    }

    pub fn pause(&self, id: Option<&str>, seconds: Option<u64>) -> Result<()> {
        self.edit(|requests| {
            requests
                .child(id.unwrap_or(EVERY_STATE))
                .extend(seconds.map(|seconds| ("duration", seconds)))
        })
    }

    pub fn kill(&self, id: Option<&str>) -> Result<()> {
        self.edit(|requests| drop(requests.child(id.unwrap_or(EVERY_STATE)).insert("kill", true)))
    }

    pub fn resume(&self, id: Option<&str>) -> Result<()> {
        self.edit(|requests| requests.retain(|paused, _| id.is_some_and(|id| paused != id)))
    }

    fn edit(&self, change: impl FnOnce(&mut Map)) -> Result<()> {
        let mut requests = self.requests()?;
        change(&mut requests);
        stored::write(&self.path, requests)
    }
}

/// A run's view of its requests, which are removed when it ends.
pub(crate) struct Watcher {
    pauses: Pauses,
    requests: Map,
    read_at: Option<Instant>,
}

impl Watcher {
    pub fn new(pauses: Pauses) -> Self {
        Self { pauses, requests: Map::new(), read_at: None }
    }

    /// Returns once the state may start, or false if the run is to end here.
    pub fn wait_before(&mut self, id: &str) -> bool {
        let since = Instant::now();
        loop {
            if self.read_at.is_none_or(|read_at| read_at.elapsed() > FRESH_FOR) {
                self.requests = self
                    .pauses
                    .requests()
                    .inspect_err(|problem| tracing::warn!("{problem}"))
                    .unwrap_or_default();
                self.read_at = Some(Instant::now());
            }
            let Some(request) = self.requests.get(id).or(self.requests.get(EVERY_STATE)) else {
                return true;
            };
            if request.get("kill").is_some() {
                return false;
            }
            if request
                .get("duration")
                .and_then(Value::as_f64)
                .is_some_and(|seconds| since.elapsed().as_secs_f64() > seconds)
            {
                return true;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Err(problem) = stored::write(&self.pauses.path, Map::new()) {
            tracing::warn!("{problem}");
        }
    }
}
