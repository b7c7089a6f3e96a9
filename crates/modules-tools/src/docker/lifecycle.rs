//! Starting, stopping and removing containers.

use brine_function::prelude::*;

use super::container::{Container, Status};
use super::engine::{Engine, Fields};
use crate::report::old_and_new;

#[derive(Args)]
pub struct Named {
    /// The container's name or id.
    name: String,
}

impl Named {
    pub fn find(&self, cx: &Context) -> Result<Option<Container>> {
        Container::find(&Engine::new(cx)?, &self.name)
    }

    pub fn container(&self, cx: &Context) -> Result<Container> {
        Container::require(&Engine::new(cx)?, &self.name)
    }

    /// Acts if the container is in one of the statuses `from`.
    fn shift(
        &self,
        cx: &Context,
        from: &[Status],
        goal: Status,
        action: impl FnOnce(&Container) -> Result<()>,
    ) -> Result<Map> {
        let container = self.container(cx)?;
        let status = container.status();
        if !from.contains(&status) {
            return Ok(map! {
                "result" => false,
                "state" => old_and_new(status.as_str(), status.as_str()),
                "comment" => format!("{} is {status}", self.name),
            });
        }
        action(&container)?;
        container.transition(goal)
    }
}

/// Starts a container.
#[function]
pub fn start(cx: &Context, #[arg(flatten)] named: Named) -> Result<Map> {
    named.shift(cx, &[Status::Stopped], Status::Running, |container| container.act("start"))
}

/// Stops a container.
#[function]
pub fn stop(
    cx: &Context,
    #[arg(flatten)] named: Named,
    /// How many seconds it gets before it is killed. By default its own setting.
    timeout: Option<u32>,
    /// Also stops a paused container.
    #[arg(keyword)]
    unpause: bool,
) -> Result<Map> {
    let from: &[_] = if unpause { &[Status::Running, Status::Paused] } else { &[Status::Running] };
    named.shift(cx, from, Status::Stopped, |container| container.stop(timeout))
}

/// Restarts a container.
#[function]
pub fn restart(
    cx: &Context,
    #[arg(flatten)] named: Named,
    /// How many seconds it gets before it is killed.
    #[arg(default = 10)]
    timeout: u32,
) -> Result<Map> {
    let container = named.container(cx)?;
    container.engine.post(&container.path("restart")).query("t", timeout).patiently().send()?;
    let mut report = container.transition(Status::Running)?;
    report.extend(
        report.get("result").cloned().filter(Value::is_truthy).map(|yes| ("restarted", yes)),
    );
    Ok(report)
}

/// Kills a container.
#[function]
pub fn kill(cx: &Context, #[arg(flatten)] named: Named) -> Result<Map> {
    named.shift(cx, &[Status::Running, Status::Paused], Status::Stopped, |container| {
        container.act("kill")
    })
}

/// Pauses a container.
#[function(alias = "freeze")]
pub fn pause(cx: &Context, #[arg(flatten)] named: Named) -> Result<Map> {
    named.shift(cx, &[Status::Running], Status::Paused, |container| container.act("pause"))
}

/// Lets a paused container go on.
#[function(alias = "unfreeze")]
pub fn unpause(cx: &Context, #[arg(flatten)] named: Named) -> Result<Map> {
    named.shift(cx, &[Status::Paused], Status::Running, |container| container.act("unpause"))
}

/// Sends a container a signal.
#[function]
pub fn signal(
    cx: &Context,
    #[arg(flatten)] named: Named,
    /// Its name or number.
    signal: String,
) -> Result<bool> {
    named.container(cx)?.signal(&signal).map(|()| true)
}

/// Renames a container.
#[function]
pub fn rename(
    cx: &Context,
    #[arg(flatten)] named: Named,
    /// The new name.
    new_name: String,
) -> Result<bool> {
    named.container(cx)?.rename(&new_name).map(|()| true)
}

/// Waits for a container to stop.
#[function]
pub fn wait(
    cx: &Context,
    #[arg(flatten)] named: Named,
    /// Succeeds if it is stopped or gone already.
    ignore_already_stopped: bool,
    /// Fails if its exit status is not zero.
    fail_on_exit_status: bool,
) -> Result<Map> {
    let Some(container) = named.find(cx)? else {
        return Ok(
            map! { "result" => ignore_already_stopped, "comment" => "There is no such container" },
        );
    };
    let ending = container.engine.post(&container.path("wait")).patiently().send()?;
    let is_early = container.status() == Status::Stopped && !ignore_already_stopped;
    let has_failed = fail_on_exit_status && ending.at("StatusCode").is_truthy();
    let mut report = container.transition(Status::Stopped)?;
    report.extend(map! { "result" => !is_early && !has_failed, "exit_status" => ending });
    Ok(report)
}

/// Removes a container, and gives a list of its id.
#[function]
pub fn rm(
    cx: &Context,
    #[arg(flatten)] named: Named,
    /// Kills it if it runs.
    force: bool,
    /// Also removes its unnamed volumes.
    volumes: bool,
    /// Stops it if it runs.
    #[arg(keyword)]
    stop: bool,
    /// How many seconds it gets to stop.
    #[arg(keyword)]
    timeout: Option<u32>,
) -> Result<List> {
    let container = named.container(cx)?;
    if stop && !force {
        container.stop_and_remove(timeout, volumes)?;
    } else if force || container.status() == Status::Stopped {
        container.remove(force, volumes)?;
    } else {
        bail!("{} is {}; set `stop` or `force`", named.name, container.status());
    }
    Ok(list![container.id])
}

/// Makes sure that containers are stopped.
#[state]
pub fn stopped(
    cx: &Context,
    /// The container.
    name: String,
    /// Several containers, in place of `name`.
    containers: Option<Vec<String>>,
    /// How many seconds each gets before it is killed. By default its own setting.
    shutdown_timeout: Option<u32>,
    /// Also stops paused containers.
    unpause: bool,
    /// Fails if one does not exist.
    #[arg(default = true)]
    error_on_absent: bool,
) -> Result<Plan> {
    let engine = Engine::new(cx)?;
    let mut active = Vec::new();
    for name in containers.unwrap_or_else(|| vec![name]) {
        match Container::named(&engine, &name)? {
            None if error_on_absent => bail!("there is no container `{name}`"),
            Some(found) if found.status() == Status::Paused && !unpause => {
                bail!("{name} is paused; set `unpause` to stop it")
            }
            Some(found) if found.status() != Status::Stopped => active.push((name, found)),
            _ => {}
        }
    }
    if active.is_empty() {
        return Ok(Plan::unchanged("None of the containers runs"));
    }
    let names: Vec<_> = active.iter().map(|(name, _)| name.as_str()).collect();
    let comment = format!("These would be stopped: {}", names.join(", "));
    Ok(Plan::change(comment, Map::new(), move |_, outcome| {
        for (name, container) in active {
            match container
                .stop(shutdown_timeout)
                .and_then(|()| container.transition(Status::Stopped))
            {
                Ok(report) if report.get("result").is_some_and(Value::is_truthy) => {
                    outcome.say(format!("Stopped {name}"));
                    outcome.changes.insert(name, report);
                }
                Ok(_) => outcome.fail(format!("{name} still runs")),
                Err(problem) => outcome.fail(format!("Cannot stop {name}: {problem}")),
            }
        }
        Ok(())
    }))
}

/// Makes sure that a container does not exist.
#[state(strict)]
pub fn absent(
    cx: &Context,
    /// The container.
    name: String,
    /// Kills it if it runs.
    force: bool,
) -> Result<Plan> {
    let Some(container) = Container::named(&Engine::new(cx)?, &name)? else {
        return Ok(Plan::unchanged(format!("There is no container {name}")));
    };
    if container.status() != Status::Stopped && !force {
        bail!("{name} is {}; set `force` to remove it", container.status());
    }
    Ok(Plan::change(format!("{name} would be removed"), Map::new(), move |_, outcome| {
        container.remove(force, false)?;
        outcome.changes.insert("removed", list![container.id]);
        outcome.say(format!("Removed {name}"));
        Ok(())
    }))
}
