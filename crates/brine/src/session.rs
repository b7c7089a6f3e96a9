//! Plugs the services together that functions reach through their context.

use std::sync::{Arc, Mutex};

use brine_config::Config;
use brine_diagnostic::Result;
use brine_files::Roots;
use brine_function::services::Grains;
use brine_function::{Session, Shelf};
use brine_grains::MachineGrains;
use brine_pillar::LocalPillar;
use brine_render::Renderers;
use brine_value::Map;

use crate::library;

/// A session whose files and pillar come from this machine.
pub fn masterless(config: Arc<Config>) -> Result<Session> {
    let grains: Arc<dyn Grains> = if config.flag("skip_grains") {
        Arc::new(Map::new())
    } else {
        Arc::new(MachineGrains::new(Arc::clone(&config))?)
    };
    Ok(local(config, grains))
}

/// The same, for whichever minion `grains` describes.
pub fn local(config: Arc<Config>, grains: Arc<dyn Grains>) -> Session {
    Session {
        registry: library::MINION,
        files: Arc::new(Roots::new(config.file_roots.clone())),
        grains,
        pillar: Arc::new(LocalPillar::new(Arc::clone(&config))),
        renderer: Arc::new(Renderers::default()),
        services: Shelf::default(),
        environment: Mutex::new(Arc::new(std::env::vars_os().collect())),
        facts: Shelf::default(),
        config,
    }
}
