//! Plugs the services together that functions reach through their context.

use std::sync::{Arc, Mutex};

use brine_config::Config;
use brine_diagnostic::Result;
use brine_function::services::Grains;
use brine_function::{Context, Session, Shelf};
use brine_grains::MachineGrains;
use brine_pillar::LocalPillar;
use brine_render::Renderers;
use brine_value::Map;

use crate::commands::master::fleets;
use crate::library;

pub const FOR_MINION: brine_minion::Library = brine_minion::Library { grains, session: local };

/// This machine's grains.
pub fn grains(config: &Arc<Config>) -> Result<Arc<dyn Grains>> {
    if config.flag("skip_grains") {
        return Ok(Arc::new(Map::new()));
    }
    let config = Arc::clone(config);
    let machine = MachineGrains::new(Arc::clone(&config))?;
    Ok(Arc::new(machine.with_custom(move || custom_grains(&config))))
}

/// Users' grains modules run in a session of their own, which has only the other grains.
fn custom_grains(config: &Arc<Config>) -> Map {
    if !brine_python::has_grains(config) {
        return Map::new();
    }
    match MachineGrains::new(Arc::clone(config)) {
        Ok(others) => {
            brine_python::grains(&Context::new(local(Arc::clone(config), Arc::new(others))))
        }
        Err(problem) => {
            tracing::error!("The grains of Python modules are left out: {problem}");
            Map::new()
        }
    }
}

/// A session whose files and pillar come from this machine.
pub fn masterless(config: Arc<Config>) -> Result<Session> {
    let grains = grains(&config)?;
    Ok(local(config, grains))
}

/// The same, for whichever minion `grains` describes.
pub fn local(config: Arc<Config>, grains: Arc<dyn Grains>) -> Session {
    let services = Shelf::default();
    services.put(Arc::new(fleets::FLEETS));
    services.put(Arc::new(brine_cloud::MasterHere(fleets::master_context)));
    Session {
        registry: library::MINION,
        files: brine_files::configured(&config),
        grains,
        pillar: Arc::new(LocalPillar::new(Arc::clone(&config))),
        renderer: Arc::new(Renderers::default()),
        services,
        environment: Mutex::new(Arc::new(std::env::vars_os().collect())),
        facts: Shelf::default(),
        config,
    }
}
