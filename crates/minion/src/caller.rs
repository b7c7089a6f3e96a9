//! A job that `salt-call` runs in its own process, with or without a master.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_diagnostic::{Result, error};
use brine_function::services::Grains;
use brine_function::{Context, Reply, Shelf};
use brine_value::Map;

use crate::control::LocalDaemon;
use crate::remote::{self, Link};
use crate::settings::Settings;
use crate::spool::{Spool, Ticket};
use crate::workbench::Workbench;
use crate::{Failure, Job, Library, Origin};

const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub struct Caller {
    bench: Workbench,
    link: Option<Link>,
    job: Job,
    /// Lets `saltutil.running` see the call. One with neither master nor daemon writes nothing that it need not.
    ticket: Option<Ticket>,
}

impl Caller {
    /// Signs in to the first master that answers, unless the machine is masterless.
    pub fn start(
        library: Library,
        config: Arc<Config>,
        grains: Arc<dyn Grains>,
        job: Job,
    ) -> Result<Self, Failure> {
        let link = link_if_needed(&config, &*grains)?;
        let is_watched = link.is_some() || LocalDaemon(Arc::clone(&config)).is_running();
        let ticket =
            is_watched.then(|| Spool::in_cache(&config.cachedir).admit(&job).ok()).flatten();
        if let Some(ticket) = &ticket {
            ticket.note(&job, std::process::id());
        }
        Ok(Self { bench: Workbench::new(library, config, grains, link.clone()), link, job, ticket })
    }

    /// Runs a job inside a process that has other work too, and gives its return load.
    pub fn run_inside(
        library: Library,
        config: Arc<Config>,
        job: &Job,
        memory: Option<Arc<Shelf>>,
    ) -> Result<Map> {
        let grains = (library.grains)(&config)?;
        let link = link_if_needed(&config, &*grains).map_err(|failure| error!("{failure}"))?;
        let mut bench = Workbench::new(library, config, grains, link.clone());
        bench.memory = memory;
        let returned = job.run(&bench, None);
        Self { bench, link, job: job.clone(), ticket: None }.file(returned.clone());
        Ok(returned)
    }

    pub fn context(&self) -> Result<Context> {
        self.bench.context(&self.job, self.job.function().unwrap_or_default(), None)
    }

    /// Files the result in the master's job cache, or leaves that to the daemon if the master has gone.
    pub fn report(&self, reply: &Reply) {
        self.file(self.job.single_return(reply.clone()));
    }

    fn file(&self, returned: Map) {
        let config = &self.bench.config;
        self.bench.finish(&self.job, &returned);
        let is_wanted = !config.masterless && !config.flag("no_return_event");
        let Some(link) = self.link.as_ref().filter(|_| is_wanted) else { return };
        if let Err(failure) = remote::deliver(link.channel(), Origin::Local, returned.clone()) {
            tracing::warn!("The master does not have the result yet: {failure}");
            let master = Some(link.name().to_owned());
            let job = Job { origin: Origin::Local, master, ..self.job.clone() };
            let spool = Spool::in_cache(&config.cachedir);
            match spool.require_room().and_then(|()| spool.leave_return(&job, &returned)) {
                Ok(()) => spool.make_durable(&job.jid),
                Err(problem) => tracing::warn!("Job {} will not be reported: {problem}", job.jid),
            }
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        if self.ticket.is_some() {
            Spool::in_cache(&self.bench.config.cachedir).close(&self.job);
        }
    }
}

fn link_if_needed(config: &Config, grains: &dyn Grains) -> Result<Option<Link>, Failure> {
    let needs_master = !config.masterless || config.flag("use_master_when_local");
    needs_master.then(|| sign_in(config, grains)).transpose()
}

/// A master that is just starting is waited for as long as `auth_timeout`.
fn sign_in(config: &Config, grains: &dyn Grains) -> Result<Link, Failure> {
    let groups = Settings::read(config)?.groups();
    let started = Instant::now();
    let mut failure = Failure::Failed(error!(
        "`master_type` is `disable`; give --local, or set `file_client: local`"
    ));
    loop {
        let mut patience = Duration::ZERO;
        for (group, master) in
            groups.iter().flat_map(|group| group.iter().map(move |one| (group, one)))
        {
            let others = groups.iter().filter(|other| *other != group).flatten();
            let masters = [master].into_iter().chain(others).map(|name| (name.clone(), None));
            let stand_ins = group.iter().filter(|other| *other != master);
            let stand_ins = stand_ins.map(|name| (name.clone(), None)).collect();
            let Some(link) = Link::to(config, grains, masters.collect(), stand_ins)? else {
                continue;
            };
            match link.channel().sign_in() {
                Ok(_) => return Ok(link),
                Err(refusal) => failure = refusal,
            }
            patience = link.channel().settings().auth_timeout;
        }
        if !matches!(failure, Failure::Unreachable(_)) || started.elapsed() >= patience {
            return Err(failure);
        }
        std::thread::sleep(RETRY_PAUSE);
    }
}
