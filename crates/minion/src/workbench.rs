//! Makes the context that a job's functions run in, wherever the job runs.

use std::sync::Arc;

use brine_config::Config;
use brine_diagnostic::Result;
use brine_function::services::{
    Daemon, Grains, JobDetails, MasterLink, Pillar, PillarCell, Progress,
};
use brine_function::{Context, Shelf};
use brine_schedule::Tables;
use brine_value::{Map, Value};

use crate::control::LocalDaemon;
use crate::remote::{Link, RemoteFiles, RemotePillar, Reporter};
use crate::{Job, Library, settings};

/// The settings of a state run that the master decides.
const DECIDED_BY_MASTER: [&str; 13] = [
    "default_top",
    "env_order",
    "file_roots",
    "jinja_env",
    "jinja_lstrip_blocks",
    "jinja_sls_env",
    "jinja_trim_blocks",
    "nodegroups",
    "renderer",
    "state_auto_order",
    "state_top",
    "state_top_saltenv",
    "top_file_merging_strategy",
];
/// Those that either side can switch on.
const SWITCHED_ON_BY_EITHER: [&str; 3] = ["failhard", "state_aggregate", "state_events"];

pub struct Workbench {
    library: Library,
    pub config: Arc<Config>,
    pub grains: Arc<dyn Grains>,
    /// That of a state run in this process, whose lock jobs share.
    pub memory: Option<Arc<Shelf>>,
    link: Option<Link>,
    files: Option<Arc<RemoteFiles>>,
}

impl Workbench {
    pub fn new(
        library: Library,
        config: Arc<Config>,
        grains: Arc<dyn Grains>,
        link: Option<Link>,
    ) -> Self {
        let link = link.filter(|_| !config.masterless || config.flag("use_master_when_local"));
        let files = link.clone().filter(|_| !config.masterless);
        let files = files.map(|link| Arc::new(RemoteFiles::new(link, &config.cachedir)));
        Self { library, config, grains, memory: None, link, files }
    }

    /// A state run gets a fresh pillar; any other function gets the `held` one, if there is one.
    pub fn context(&self, job: &Job, function: &str, held: Option<&Pillar>) -> Result<Context> {
        let is_state_run = function.starts_with("state.");
        let serving = self.link.as_ref().zip(self.files.as_ref());
        let config = match serving {
            Some((link, _)) if is_state_run => Arc::new(self.config_for_states(link)?),
            _ => Arc::clone(&self.config),
        };
        let mut session = (self.library.session)(Arc::clone(&config), Arc::clone(&self.grains));
        if let Some((link, files)) = serving {
            session.files = Arc::<RemoteFiles>::clone(files);
            session.pillar = Arc::new(RemotePillar(link.clone()));
        }
        let services = &session.services;
        let daemon = Arc::new(LocalDaemon(Arc::clone(&self.config)));
        services.put::<dyn Daemon>(daemon.clone());
        services.put::<dyn Tables>(daemon);
        services.put(Arc::new(JobDetails(job.details())));
        if let Some(link) = &self.link {
            services.put::<dyn MasterLink>(Arc::new(link.clone()));
            if is_state_run && let Some(reporter) = Reporter::if_wanted(link, job, &config) {
                services.put::<dyn Progress>(Arc::new(reporter));
            }
        }
        let mut cx = Context::new(session);
        if let Some(memory) = &self.memory {
            cx = cx.scoped(|scope| scope.memory = Arc::clone(memory));
        }
        Ok(match held.filter(|_| !is_state_run) {
            Some(pillar) => cx.scoped(|scope| scope.pillar = PillarCell::holding(pillar.clone())),
            None => cx,
        })
    }

    /// Keeps what makes the next job faster, and the return if `cache_jobs` asks for that.
    pub fn finish(&self, job: &Job, returned: &Map) {
        LocalDaemon(Arc::clone(&self.config)).announce_end(job);
        if let Some(files) = &self.files {
            files.finish();
        }
        if self.config.flag("cache_jobs")
            && let Err(problem) = self.cache_return(job, returned)
        {
            tracing::warn!("Cannot cache job {}: {problem}", job.jid);
        }
    }

    fn cache_return(&self, job: &Job, returned: &Map) -> Result<()> {
        let jobs = self.config.cachedir.join("minion_jobs");
        crate::spool::make_private_folder(&jobs)?;
        let folder = jobs.join(job.jid.as_str());
        brine_host::fs::makedirs(&folder)?;
        brine_host::fs::write(folder.join("return.p"), brine_wire::pack(&returned.into())?)
    }

    fn config_for_states(&self, link: &Link) -> Result<Config> {
        let masters = link.query("_master_opts", Map::new())?;
        let given = |name: &'static str| Some((name, masters.get(name)?));
        let is_on = |(_, value): &(&str, &Value)| value.is_truthy();
        let mut raw = self.config.raw.clone();
        raw.extend(DECIDED_BY_MASTER.into_iter().filter_map(given));
        raw.extend(SWITCHED_ON_BY_EITHER.into_iter().filter_map(given).filter(is_on));
        settings::resolve_again(raw)
    }
}
