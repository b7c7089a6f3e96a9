//! The `docker_container.running` state.

use brine_function::prelude::*;

use super::compare;
use super::container::{Container, Status};
use super::engine::{Client, Engine, Fields};
use super::image;
use super::spec::{Options, Spec};
use crate::report::old_and_new;

#[derive(Args)]
pub struct Wanted {
    /// The container.
    name: String,
    /// Its image, which is pulled if it is missing.
    image: String,
    /// Replaces the container even if it is as it should be.
    force: bool,
    /// What `watch` does: `force` replaces the container, and anything else is a signal to send it.
    #[arg(default = "force")]
    watch_action: String,
    /// With false, a container that exists is not started.
    #[arg(default = true)]
    start: bool,
    /// How many seconds a container that is replaced gets to stop.
    shutdown_timeout: Option<u32>,
    #[arg(flatten)]
    client: Client,
    #[arg(flatten)]
    options: Options,
}

/// Makes sure that a container runs with these settings, by replacing one that has others.
#[state(watch = RUNNING_FOR_WATCH)]
pub fn running(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    plan(cx, wanted)
}

/// Replaces the container, or sends it a signal.
#[state(name = "running")]
pub fn running_for_watch(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    if wanted.watch_action == "force" {
        return plan(cx, Wanted { force: true, ..wanted });
    }
    let Wanted { name, watch_action: signal, client, .. } = wanted;
    let container = Container::require(&client.engine(cx)?, &name)?;
    let prediction = Outcome::new(Verdict::Succeeded, format!("{name} would be sent {signal}"));
    Ok(Plan::predicting(prediction, move |_, outcome| {
        container.signal(&signal)?;
        outcome.say(format!("Sent {signal} to {name}"));
        outcome.changes.insert("signal", signal);
        Ok(())
    }))
}

struct Work {
    wanted: Wanted,
    engine: Engine,
    spec: Spec,
    old: Option<Container>,
    replaces: bool,
    /// In `Config` and `HostConfig`.
    settings: Map,
    networks: Map,
}

fn plan(cx: &Context, wanted: Wanted) -> Result<Plan> {
    let engine = wanted.client.engine(cx)?;
    let spec = wanted.options.spec(&wanted.image)?;
    let image = image::id_of(&engine, &wanted.image)?;
    let old = Container::named(&engine, &wanted.name)?;
    let old_image = old.as_ref().map(|old| old.details.text("Image").to_owned());
    let mut work = Work {
        wanted,
        engine,
        spec,
        old,
        replaces: true,
        settings: Map::new(),
        networks: Map::new(),
    };
    let changes = if work.wanted.force {
        map! { "forced_update" => true }
    } else if old_image.is_none() || old_image != image {
        map! { "image" => old_and_new(old_image, image.map_or(false.into(), Value::from)) }
    } else {
        work.compare()?
    };
    let is_stopped = work.old.as_ref().is_some_and(|old| old.status() != Status::Running);
    let name = &work.wanted.name;
    let warnings = work.spec.warnings.clone();
    if changes.is_empty() && !(is_stopped && work.wanted.start) {
        let outcome = Outcome::new(Verdict::Succeeded, format!("{name} is as it should be"));
        return Ok(Plan::Settled(Outcome { warnings, ..outcome }));
    }
    let verb = match &work.old {
        None => "made",
        Some(_) if work.replaces => "replaced",
        Some(_) if changes.is_empty() => "started",
        Some(_) => "connected to other networks",
    };
    let prediction = Outcome::new(Verdict::Pending, format!("{name} would be {verb}"));
    Ok(Plan::predicting(Outcome { changes, warnings, ..prediction }, move |cx, outcome| {
        work.apply(cx, outcome)
    }))
}

impl Work {
    /// Only the engine knows what it and the image add to a request, so this makes a container that
    /// is never started, compares, and removes it.
    fn compare(&mut self) -> Result<Map> {
        let Some(old) = &self.old else { return Ok(Map::new()) };
        let (sample, _) = Container::create(&self.engine, None, &self.spec)?;
        let details = sample.inspect();
        sample.discard();
        let details = details?;
        self.settings = compare::settings(&old.details, &details);
        self.networks = compare::networks(&old.details, &details);
        self.replaces = !self.settings.is_empty();
        Ok(self.changes())
    }

    fn changes(&self) -> Map {
        let mut container = self.settings.clone();
        container.extend((!self.networks.is_empty()).then_some(("Networks", &self.networks)));
        (!container.is_empty()).then_some(("container", container)).into_iter().collect()
    }

    fn apply(mut self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        outcome.warnings.clone_from(&self.spec.warnings);
        let container = match &self.old {
            Some(old) if !self.replaces => {
                self.reconnect(old)?;
                old.clone()
            }
            _ => self.replace(cx, outcome)?,
        };
        outcome.changes.extend(self.changes());
        let starts = self.wanted.start || self.old.is_none();
        if starts && container.status() != Status::Running {
            container.act("start")?;
        }
        let name = &self.wanted.name;
        let now = Container::find(&self.engine, &container.id)?;
        let status = now.as_ref().map(Container::status);
        if let Some(now) = &now {
            compare::fill_in_addresses(&mut self.networks, &now.details);
            outcome.changes.extend(self.changes());
        }
        let old_status = self.old.as_ref().map(Container::status);
        if status != old_status {
            outcome.changes.insert(
                "state",
                old_and_new(old_status.map(Status::as_str), status.map(Status::as_str)),
            );
        }
        if self.wanted.start && status != Some(Status::Running) {
            bail!("{name} did not stay running");
        }
        outcome.say(format!("{name} is {}", status.unwrap_or(Status::Stopped)));
        Ok(())
    }

    /// The old container stays until the engine has accepted the new one.
    fn replace(&mut self, cx: &Context, outcome: &mut Outcome) -> Result<Container> {
        let Wanted { name, image, shutdown_timeout, .. } = &self.wanted;
        if let Some(report) = image::pull_if_missing(cx, &self.engine, image)? {
            outcome.changes.insert("image", report);
        }
        let own_name = self.old.is_none().then_some(name.as_str());
        let (new, _) = Container::create(&self.engine, own_name, &self.spec)?;
        self.networks =
            compare::networks(&self.old.as_ref().unwrap_or(&new).details, &new.inspect()?);
        if let Some(old) = &self.old {
            old.stop_and_remove(*shutdown_timeout, false).inspect_err(|_| new.discard())?;
            outcome.changes.child("container_id").insert("removed", list![&old.id]);
            let (old_image, new_image) = (old.details.at("Image"), new.details.at("Image"));
            if old_image != new_image {
                outcome.changes.insert("image", old_and_new(old_image, new_image));
            }
            new.rename(name).explain(|| format!("the new container is left as {}", new.name()))?;
        }
        outcome.changes.child("container_id").insert("added", &new.id);
        outcome.say(format!("{} {name}", if self.old.is_some() { "Replaced" } else { "Made" }));
        Ok(new)
    }

    fn reconnect(&self, container: &Container) -> Result<()> {
        let current = container.details.mapping("NetworkSettings.Networks");
        let plain = Value::from(Map::new());
        let mode = container.details.text("HostConfig.NetworkMode");
        let usual = if mode == "default" { "bridge" } else { mode };
        for network in self.networks.keys() {
            let endpoint = match &self.spec.networks {
                Some(wanted) => wanted.get(network),
                None => (network.as_str() == Some(usual)).then_some(&plain),
            };
            if current.contains_key(network) {
                container.disconnect(&network.to_text())?;
            }
            if let Some(endpoint) = endpoint {
                container.connect(&network.to_text(), endpoint)?;
            }
        }
        Ok(())
    }
}
