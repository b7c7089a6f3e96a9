//! One container, and what can be done to it.

use brine_function::prelude::*;

use super::engine::{Engine, Fields};
use super::spec::Spec;
use crate::report::old_and_new;

choice! { pub enum Status { Running = "running", Paused = "paused", Stopped = "stopped" } }

impl Status {
    pub fn of(details: &Value) -> Self {
        match (details.at("State.Paused").is_truthy(), details.at("State.Running").is_truthy()) {
            (true, _) => Self::Paused,
            (_, true) => Self::Running,
            _ => Self::Stopped,
        }
    }
}

#[derive(Clone)]
pub struct Container {
    pub engine: Engine,
    pub id: String,
    /// What the engine said when the container was looked up.
    pub details: Value,
}

impl Container {
    /// By its name or its id.
    pub fn find(engine: &Engine, name: &str) -> Result<Option<Self>> {
        let details =
            engine.get(&format!("/containers/{}/json", name.trim_start_matches('/'))).find()?;
        Ok(details.map(|details| Self {
            engine: engine.clone(),
            id: details.text("Id").to_owned(),
            details,
        }))
    }

    /// Never one whose id merely starts with a name such as `db`.
    pub fn named(engine: &Engine, name: &str) -> Result<Option<Self>> {
        let is_meant =
            |found: &Self| found.name() == name.trim_start_matches('/') || name.len() >= 12;
        Ok(Self::find(engine, name)?.filter(is_meant))
    }

    pub fn require(engine: &Engine, name: &str) -> Result<Self> {
        Self::find(engine, name)?.explain(|| format!("there is no container `{name}`"))
    }

    /// Makes it, with a name of the engine's choosing if none is given. Also gives the engine's answer.
    pub fn create(engine: &Engine, name: Option<&str>, spec: &Spec) -> Result<(Self, Map)> {
        let request = engine
            .post("/containers/create")
            .query("name", name)
            .query("platform", spec.platform.clone());
        let answer = request.json(spec.request.clone()).send()?;
        let container = Self::require(engine, answer.text("Id"))?;
        if let Err(problem) = container.join_networks(spec) {
            container.discard();
            return Err(problem);
        }
        Ok((container, answer.mapping("")))
    }

    fn join_networks(&self, spec: &Spec) -> Result<()> {
        let Some(wanted) = &spec.networks else { return Ok(()) };
        let current = self.details.mapping("NetworkSettings.Networks");
        for network in current.keys().filter(|network| !wanted.contains_key(*network)) {
            self.disconnect(&network.to_text())?;
        }
        let first = self.details.text("HostConfig.NetworkMode");
        for (network, endpoint) in
            wanted.iter().filter(|(network, _)| network.as_str() != Some(first))
        {
            if current.contains_key(network) {
                self.disconnect(&network.to_text())?;
            }
            self.connect(&network.to_text(), endpoint)?;
        }
        Ok(())
    }

    pub fn name(&self) -> &str {
        self.details.text("Name").trim_start_matches('/')
    }

    pub fn status(&self) -> Status {
        Status::of(&self.details)
    }

    pub fn path(&self, action: &str) -> String {
        format!("/containers/{}/{action}", self.id)
    }

    pub fn inspect(&self) -> Result<Value> {
        self.engine.get(&self.path("json")).send()
    }

    /// `None` if it has removed itself.
    pub fn current_status(&self) -> Result<Option<Status>> {
        Ok(Self::find(&self.engine, &self.id)?.map(|container| container.status()))
    }

    pub fn act(&self, action: &str) -> Result<()> {
        self.engine.post(&self.path(action)).send().map(drop)
    }

    pub fn signal(&self, signal: &str) -> Result<()> {
        self.engine.post(&self.path("kill")).query("signal", signal).send().map(drop)
    }

    pub fn rename(&self, name: &str) -> Result<()> {
        self.engine.post(&self.path("rename")).query("name", name).send().map(drop)
    }

    /// Without a timeout, the container's own applies.
    pub fn stop(&self, timeout: Option<u32>) -> Result<()> {
        if self.status() == Status::Paused {
            self.act("unpause")?;
        }
        self.engine.post(&self.path("stop")).query("t", timeout).patiently().send().map(drop)
    }

    pub fn remove(&self, force: bool, volumes: bool) -> Result<()> {
        let request = self.engine.delete(&format!("/containers/{}", self.id));
        request.query("force", force).query("v", volumes).send().map(drop)
    }

    pub fn stop_and_remove(&self, timeout: Option<u32>, volumes: bool) -> Result<()> {
        if self.status() != Status::Stopped {
            self.stop(timeout)?;
            if self.details.at("HostConfig.AutoRemove").is_truthy() {
                return self
                    .engine
                    .post(&self.path("wait"))
                    .query("condition", "removed")
                    .find()
                    .map(drop);
            }
        }
        self.remove(false, volumes)
    }

    /// Removes a container that never ran, with the unnamed volumes that were made for it.
    pub fn discard(&self) {
        // Unnamed volumes that it took from another container are not its own.
        let owns_volumes = !self.details.at("HostConfig.VolumesFrom").is_truthy();
        if let Err(problem) = self.remove(false, owns_volumes) {
            tracing::warn!("cannot remove the temporary container {}: {problem}", self.name());
        }
    }

    pub fn connect(&self, network: &str, endpoint: &Value) -> Result<()> {
        // The engine connects a stopped container to a network that does not exist.
        self.engine.get(&format!("/networks/{network}")).send()?;
        let body = map! { "Container" => &self.id, "EndpointConfig" => endpoint };
        self.engine.post(&format!("/networks/{network}/connect")).json(body).send().map(drop)
    }

    pub fn disconnect(&self, network: &str) -> Result<()> {
        let body = map! { "Container" => &self.id };
        self.engine.post(&format!("/networks/{network}/disconnect")).json(body).send().map(drop)
    }

    /// What the functions that start and stop containers give.
    pub fn transition(&self, goal: Status) -> Result<Map> {
        let now = self.current_status()?;
        Ok(map! {
            "result" => now.unwrap_or(Status::Stopped) == goal,
            "state" => old_and_new(self.status().as_str(), now.map(Status::as_str)),
        })
    }
}

/// The output of a container or of a command in one.
#[derive(Default)]
pub struct Streams {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub both: Vec<u8>,
}

impl Streams {
    /// Without a terminal, each piece follows eight bytes that give its stream and its length.
    pub fn parse(mut bytes: &[u8], has_terminal: bool) -> Self {
        if has_terminal {
            return Self { stdout: bytes.to_vec(), stderr: Vec::new(), both: bytes.to_vec() };
        }
        let mut streams = Self::default();
        while let Some(([stream, _, _, _, length @ ..], rest)) = bytes.split_first_chunk::<8>() {
            let (piece, rest) = rest.split_at(rest.len().min(u32::from_be_bytes(*length) as usize));
            if *stream == 2 { &mut streams.stderr } else { &mut streams.stdout }.extend(piece);
            streams.both.extend(piece);
            bytes = rest;
        }
        streams
    }
}
