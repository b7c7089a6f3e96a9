//! A session in which templates render but nothing runs.
//!
//! Only listed functions are called; the rest give a guess. Users' Python is read and never run. Beneath that, the
//! process is banned from starting programs. Every guess is noted in a [`Ledger`], so that what may follow from one
//! is not called an error.

mod files;
mod functions;
mod ledger;
mod python;
mod renderer;

use std::sync::{Arc, Mutex};

use brine_config::Config;
use brine_diagnostic::{Result, error};
use brine_files::Roots;
use brine_function::services::{Grains, PillarCell, PillarRequest};
use brine_function::{Context, Registry, Session, Shelf};
use brine_grains::MachineGrains;
use brine_pillar::LocalPillar;
use brine_value::{OneOrMany, Str};

pub use functions::GUESS;
pub use ledger::Ledger;

use crate::{Finding, Kind, Minion, Setup};

/// External pillars that need nothing but this machine's files.
const LOCAL_PILLARS: [&str; 4] = ["file_tree", "gpg", "nodegroups", "stack"];
const DISTANT_PILLARS: [&str; 5] = ["cmd_json", "cmd_yaml", "cmd_yamlex", "etcd", "git"];

pub struct Offline {
    registry: Registry,
}

impl Offline {
    pub fn begin(built_in: Registry) -> Self {
        brine_host::process::ban::impose();
        Self { registry: functions::restrained(built_in).extended_by(&python::Unrun) }
    }

    /// A context for one minion, whose pillar has been compiled.
    pub fn enter(&self, setup: &Setup, minion: &Minion) -> Result<Context> {
        let grains: Arc<dyn Grains> = match &minion.grains {
            Some(grains) => Arc::new(grains.clone()),
            None => Arc::new(MachineGrains::new(setup.own_config_for(minion))?),
        };
        let mut config = setup.config_for(minion);
        let distant = take_distant_pillars(&mut config, minion);
        let config = Arc::new(config);
        let cx = Context::new(Session {
            registry: self.registry,
            files: Arc::new(files::Recorded(Roots::new(config.file_roots.clone()))),
            grains,
            pillar: Arc::new(LocalPillar::new(Arc::clone(&config))),
            renderer: Arc::new(renderer::Guessing),
            services: Shelf::default(),
            environment: Mutex::new(Arc::new(std::env::vars_os().collect())),
            facts: Shelf::default(),
            config,
        });
        let ledger = Ledger::of(&cx);
        ledger.unknown(|unknown| unknown.machine = minion.grains.is_some());
        python::survey(&cx, minion.grains.is_some())?;

        let request =
            PillarRequest { overrides: setup.request.pillar.clone(), ..PillarRequest::default() };
        let cx = cx.scoped(|scope| scope.pillar = PillarCell::requesting(request));
        compile_pillar(&cx, &distant, minion);
        let backends =
            cx.config().setting::<OneOrMany<Str>>("fileserver_backend")?.unwrap_or_default();
        if let Some(backend) = backends.iter().find(|backend| *backend != "roots") {
            let problem = error!("the files of the `{backend}` backend are not fetched");
            ledger.add(Finding::skipped(
                problem.note("name a checkout as the tree, or with --file-root"),
            ));
            ledger.unknown(|unknown| unknown.files = true);
        }
        Ok(cx)
    }
}

/// A cached pillar stands in for them, beneath what the files give.
fn take_distant_pillars(config: &mut Config, minion: &Minion) -> Vec<Str> {
    let is_distant = |(name, _): &mut (Str, _)| !LOCAL_PILLARS.contains(&name.as_str());
    let distant: Vec<Str> =
        config.pillar.external.extract_if(.., is_distant).map(|(name, _)| name).collect();
    if let Some(cached) = minion.cached_pillar.as_ref().filter(|_| !distant.is_empty()) {
        config.raw.insert("pillar", cached);
    }
    distant
}

fn compile_pillar(cx: &Context, distant: &[Str], minion: &Minion) {
    let ledger = Ledger::of(cx);
    for name in distant {
        ledger.add(if DISTANT_PILLARS.contains(&name.as_str()) || python::has_pillar(cx, name) {
            let problem = error!("the external pillar `{name}` is not asked");
            Finding::skipped(match minion.cached_pillar {
                Some(_) => problem.note("the master's cached pillar stands in for it"),
                None => problem,
            })
        } else {
            Finding::error(
                Kind::Unsupported,
                error!("Brine does not support the external pillar `{name}`"),
            )
        });
    }
    let (pillar, is_doubtful) = ledger.watching(|| cx.pillar());
    for problem in &pillar.errors {
        ledger.add(Finding::error(Kind::Pillar, problem.clone()).doubted_if(is_doubtful));
    }
    let lacks_sources = !distant.is_empty() && minion.cached_pillar.is_none();
    ledger.unknown(|unknown| {
        unknown.pillar = is_doubtful || lacks_sources || !pillar.errors.is_empty()
    });
}
