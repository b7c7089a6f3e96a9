//! The process that runs one job, and goes on if the daemon stops.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::Grains;
use brine_value::{Map, Value};
use serde::{Deserialize, Serialize};

use crate::control::LocalDaemon;
use crate::remote::{self, Contact, Link};
use crate::spool::Spool;
use crate::workbench::Workbench;
use crate::{Job, Library, Origin, launch, locked, settings};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Everything that a worker starts from. It comes through a socket, since it holds secrets.
#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub job: Job,
    /// The daemon's configuration, whatever the files say by now.
    pub settings: Map,
    pub grains: Map,
    pub pillar: Option<Map>,
    /// The masters in use, the job's own first.
    pub masters: Vec<Contact>,
    /// Those that take over if the job's own fails.
    pub stand_ins: Vec<Contact>,
}

pub struct Worker {
    pub config: Arc<Config>,
    orders: Orders,
    _lock: OwnedFd,
}

impl Worker {
    /// Takes the orders of the daemon that started this process.
    pub fn receive() -> Result<Self> {
        let (orders, lock) = launch::take_over()?;
        let orders: Orders = rmp_serde::from_slice(&orders).explain(|| "the worker's orders")?;
        let config = Arc::new(settings::resolve_again(orders.settings.clone())?);
        Ok(Self { config, orders, _lock: lock })
    }

    /// Succeeds once the return is in the spool or with the master.
    pub fn run(self, library: Library) -> Result<()> {
        let (config, Orders { job, grains, pillar, masters, stand_ins, .. }) =
            (self.config, self.orders);
        let link = Link::to(&config, &grains, masters, stand_ins)?;
        let grains = Arc::new(HeldGrains {
            current: Mutex::new(Arc::new(grains)),
            config: Arc::clone(&config),
            library,
        });
        if config.flag("grains_refresh_pre_exec") {
            grains.refresh();
        }
        let bench = Workbench::new(library, Arc::clone(&config), grains, link.clone());
        tracing::info!("Running job {}", job.jid);
        let returned = job.run(&bench, pillar.map(remote::pillar_from).as_ref());
        bench.finish(&job, &returned);
        match link {
            Some(link) if job.origin != Origin::Unreported => {
                hand_in(&config, &link, &job, returned)
            }
            _ => Ok(()),
        }
    }
}

/// With no room in the spool, or no daemon to empty it, the worker goes to the master itself.
fn hand_in(config: &Arc<Config>, link: &Link, job: &Job, returned: Map) -> Result<()> {
    let spool = Spool::in_cache(&config.cachedir);
    let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
    while let Err(no_room) = spool.leave_return(job, &returned) {
        let deliver = |channel: &_| remote::deliver(channel, job.origin, returned.clone());
        let Err(failure) = link.once(deliver) else {
            spool.close(job);
            return Ok(());
        };
        // A scheduled job that stayed would keep its next run from starting.
        if job.origin != Origin::Published && started.elapsed() > remote::PATIENCE {
            bail!("The return of job {} is lost: {no_room}; {failure}", job.jid);
        } else if pause == FIRST_PAUSE {
            tracing::warn!("The return of job {} waits in memory: {no_room}; {failure}", job.jid);
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
    if LocalDaemon(Arc::clone(config)).is_running() {
        return Ok(());
    } else if remote::deliver(link.channel(), job.origin, returned).is_err() {
        spool.make_durable(&job.jid);
        return Ok(());
    }
    spool.forget_return(&job.jid);
    spool.close(job);
    Ok(())
}

/// The daemon's grains, until the job asks for fresh ones.
struct HeldGrains {
    current: Mutex<Arc<dyn Grains>>,
    config: Arc<Config>,
    library: Library,
}

impl HeldGrains {
    fn current(&self) -> Arc<dyn Grains> {
        Arc::clone(&locked(&self.current))
    }
}

impl Grains for HeldGrains {
    fn get(&self, name: &str) -> Option<Value> {
        self.current().get(name)
    }

    fn all(&self) -> Map {
        self.current().all()
    }

    fn refresh(&self) {
        match (self.library.grains)(&self.config) {
            Ok(fresh) => *locked(&self.current) = fresh,
            Err(problem) => tracing::error!("{problem}\nThe grains stay as they were"),
        }
    }
}
