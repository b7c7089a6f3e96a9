//! Asking stock minions whether they are still running a job.

use std::sync::Arc;

use brine_diagnostic::{Result, error};
use brine_names::{Jid, MinionId};
use brine_value::Map;
use brine_wire::control::{Job, Target};

use super::{Asker, Planned};
use crate::{Master, picked};

/// Every subscriber is sent the whole list, so asking thousands by name would take gigabytes.
const LONGEST_LIST: usize = 256;

pub struct Question {
    jid: Jid,
    /// The job's own target, if it is a pattern of ids. One of grains or pillar may stop matching as the job runs.
    pattern: Option<Map>,
    /// The stock minions that the pattern names.
    stock: Vec<MinionId>,
}

impl Question {
    pub fn about(job: &Planned) -> Self {
        let is_pattern = matches!(job.load.get_str("tgt_type"), Some("glob" | "pcre"));
        let pattern = is_pattern.then(|| picked(&job.load, &["tgt", "tgt_type"]));
        Self { jid: job.jid.clone(), pattern, stock: Vec::new() }
    }

    pub fn may_ask(&mut self, minion: MinionId) {
        self.stock.push(minion);
    }

    /// The question may reach further minions of the job than `silent`.
    pub async fn plan(&self, master: &Arc<Master>, silent: Vec<MinionId>) -> Result<Planned> {
        let pattern = self.pattern.as_ref().filter(|_| silent.len() > LONGEST_LIST);
        let asked = if pattern.is_some() { &self.stock } else { &silent };
        let job = Job {
            target: Target {
                expression: asked.as_slice().into(),
                kind: "list".into(),
                delimiter: None,
            },
            function: "saltutil.find_job".into(),
            arguments: vec![&self.jid].into(),
            jid: None,
            options: Map::new(),
            sudo_user: None,
        };
        let plan = move |master: &Master| {
            master.plan(&job, &Asker::Master).map_err(|refusal| error!("{refusal}"))
        };
        let mut planned = master.offload(plan).await?;
        planned.load.extend(pattern.into_iter().flatten());
        Ok(planned)
    }
}
