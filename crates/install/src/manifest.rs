//! The record of what an install changed. Each entry is saved before its change is made.

use std::path::PathBuf;

use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_host::fs::remove_tree;
use brine_value::{Value, map};

use crate::init::Init;
use crate::stored::{self, field};
use crate::{Layout, Role, settings};

const FORMAT: i64 = 1;

#[derive(Default)]
pub struct Manifest {
    path: PathBuf,
    /// Links and service files outside the layout.
    pub placed: Vec<PathBuf>,
    /// Those of them that dpkg was told to leave alone.
    pub diverted: Vec<PathBuf>,
    pub services: Vec<Service>,
}

#[derive(Clone)]
pub struct Service {
    pub role: Role,
    pub init: Init,
    /// How Salt's service of this name was found.
    pub was_enabled: bool,
    pub was_running: bool,
    /// A digest of the release, service file and configuration that it was last started with.
    pub started_with: String,
}

impl Service {
    /// What `started_with` would be after a start now.
    pub fn inputs(&self, layout: &Layout) -> Result<String> {
        let release = layout.current().map(|release| release.to_string()).unwrap_or_default();
        let (definition, _) = self.init.definition(self.role, layout);
        Ok(Algorithm::Sha256.hex([release, definition, settings::summary(self.role)?].join("\n")))
    }
}

impl Manifest {
    /// Empty if nothing is installed.
    pub fn load(layout: &Layout) -> Result<Self> {
        let path = layout.root().join("install.json");
        let stored = stored::load(&path, FORMAT, |stored| Self::parse(path.clone(), stored))?;
        Ok(stored.unwrap_or_else(|| Self { path, ..Self::default() }))
    }

    fn parse(path: PathBuf, stored: &Value) -> Result<Self> {
        let service = |stored: &Value| {
            Ok(Service {
                role: field(stored, "role")?,
                init: field(stored, "init")?,
                was_enabled: field(stored, "was_enabled")?,
                was_running: field(stored, "was_running")?,
                started_with: field(stored, "started_with")?,
            })
        };
        let services: Vec<Value> = field(stored, "services")?;
        Ok(Self {
            path,
            placed: field(stored, "placed")?,
            diverted: field(stored, "diverted")?,
            services: services.iter().map(service).collect::<Result<_>>()?,
        })
    }

    pub fn save(&self) -> Result<()> {
        let service = |service: &Service| {
            map! {
                "role" => service.role.as_str(),
                "init" => service.init.as_str(),
                "was_enabled" => service.was_enabled,
                "was_running" => service.was_running,
                "started_with" => &service.started_with,
            }
        };
        let stored = map! {
            "placed" => self.placed.clone(),
            "diverted" => self.diverted.clone(),
            "services" => self.services.iter().map(service).collect::<Vec<_>>(),
        };
        stored::save(&self.path, FORMAT, stored)
    }

    pub fn delete(self) -> Result<()> {
        remove_tree(&self.path).map(drop)
    }

    pub fn service(&self, role: Role) -> Option<&Service> {
        self.services.iter().find(|service| service.role == role)
    }

    /// Those that run now, in starting order.
    pub fn running(&self) -> Vec<Role> {
        let runs = |role: &Role| self.service(*role).is_some_and(|it| it.init.is_running(*role));
        Role::IN_STARTING_ORDER.into_iter().filter(runs).collect()
    }

    /// Restarts a service, and notes from what, so that the next install can tell whether it must do the same.
    pub fn restart(&mut self, role: Role, layout: &Layout) -> Result<()> {
        let Some(service) = self.service(role).cloned() else { return Ok(()) };
        // Bookkeeping must not keep a daemon down, as on a full disk.
        self.record(Service { started_with: String::new(), ..service.clone() }).ok();
        service.init.restart(role)?;
        let started_with = service.inputs(layout).unwrap_or_default();
        self.record(Service { started_with, ..service }).ok();
        Ok(())
    }

    pub fn record(&mut self, service: Service) -> Result<()> {
        self.services.retain(|known| known.role != service.role);
        self.services.push(service);
        self.save()
    }
}
