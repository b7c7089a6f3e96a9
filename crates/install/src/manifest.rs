//! The record of what an install changed. Each entry is saved before its change is made.

use std::path::PathBuf;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::json;
use brine_host::fs::{Mode, WholeFile, read_if_exists, remove_tree};
use brine_value::{FromValue, Value, map};

use crate::init::Init;
use crate::{Layout, Role};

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

impl Manifest {
    /// Empty if nothing is installed.
    pub fn load(layout: &Layout) -> Result<Self> {
        let path = layout.root().join("install.json");
        let Some(content) = read_if_exists(&path)? else {
            return Ok(Self { path, ..Self::default() });
        };
        Self::parse(path.clone(), &content).explain(|| format!("cannot use {}", path.display()))
    }

    fn parse(path: PathBuf, content: &[u8]) -> Result<Self> {
        let stored = json::load(std::str::from_utf8(content)?)?;
        let format: i64 = field(&stored, "format")?;
        if format != FORMAT {
            bail!("it has format {format}, and this Brine reads format {FORMAT}");
        }
        let service = |stored: &Value| {
            Ok(Service {
                role: field(stored, "role")?,
                init: field(stored, "init")?,
                was_enabled: field(stored, "was_enabled")?,
                was_running: field(stored, "was_running")?,
                started_with: field(stored, "started_with")?,
            })
        };
        let services: Vec<Value> = field(&stored, "services")?;
        Ok(Self {
            path,
            placed: field(&stored, "placed")?,
            diverted: field(&stored, "diverted")?,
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
            "format" => FORMAT,
            "placed" => self.placed.clone(),
            "diverted" => self.diverted.clone(),
            "services" => self.services.iter().map(service).collect::<Vec<_>>(),
        };
        let text = json::dump(&stored.into(), &json::DumpOptions::indented(2)) + "\n";
        WholeFile::at(&self.path).mode(Mode::new(0o600)).write(text)
    }

    pub fn delete(self) -> Result<()> {
        remove_tree(&self.path).map(drop)
    }

    pub fn service(&self, role: Role) -> Option<&Service> {
        self.services.iter().find(|service| service.role == role)
    }

    pub fn record(&mut self, service: Service) -> Result<()> {
        self.services.retain(|known| known.role != service.role);
        self.services.push(service);
        self.save()
    }
}

fn field<T: FromValue>(stored: &Value, name: &str) -> Result<T> {
    stored.get(name).unwrap_or(&Value::Null).parse().explain(|| format!("`{name}`"))
}
