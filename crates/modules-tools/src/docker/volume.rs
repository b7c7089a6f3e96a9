//! Docker's volumes.

use brine_function::prelude::*;

use super::engine::{Engine, Fields};
use super::forms;
use super::query::engine_filters;

#[derive(Args)]
pub struct Volume {
    /// The volume.
    name: String,
    /// Its driver, by default `local`.
    driver: Option<String>,
    /// The driver's options, which count only when the volume is made.
    #[arg(default)]
    driver_opts: Value,
}

/// Makes a volume, and describes it.
#[function]
pub fn create_volume(cx: &Context, #[arg(flatten)] volume: Volume) -> Result<Value> {
    let options = forms::settings(&volume.driver_opts)?;
    let request =
        map! { "Name" => volume.name, "Driver" => volume.driver, "DriverOpts" => options };
    Engine::new(cx)?.post("/volumes/create").json(request).send()
}

/// Removes a volume, with its data.
#[function]
pub fn remove_volume(
    cx: &Context,
    /// The volume.
    name: String,
) -> Result<bool> {
    Engine::new(cx)?.delete(&format!("/volumes/{name}")).send().map(|_| true)
}

/// Describes a volume.
#[function]
pub fn inspect_volume(
    cx: &Context,
    /// The volume.
    name: String,
) -> Result<Value> {
    Engine::new(cx)?.get(&format!("/volumes/{name}")).send()
}

/// Describes the volumes.
#[function]
pub fn volumes(
    cx: &Context,
    /// A mapping of the engine's filters, such as `{dangling: true}`.
    filters: Option<Map>,
) -> Result<Value> {
    Engine::new(cx)?.get("/volumes").query("filters", engine_filters(filters)?).send()
}

/// Makes sure that a volume exists.
#[state(strict)]
pub fn present(
    cx: &Context,
    #[arg(flatten)] volume: Volume,
    /// Replaces a volume that has another driver, which loses its data.
    force: bool,
) -> Result<Plan> {
    forms::settings(&volume.driver_opts).explain(|| "argument `driver_opts`")?;
    let name = volume.name.clone();
    let old = Engine::new(cx)?.get(&format!("/volumes/{name}")).find()?;
    if let Some(driver) = old.as_ref().map(|old| old.text("Driver")) {
        // The engine adds `:latest` to the name of a plugin.
        let is_same = |wanted: &String| {
            wanted.trim_end_matches(":latest") == driver.trim_end_matches(":latest")
        };
        if volume.driver.as_ref().is_none_or(is_same) {
            return Ok(Plan::unchanged(format!("The volume {name} exists")));
        }
        if !force {
            let refusal = format!(
                "{name} has the driver {driver}; set `force` to replace it and lose its data"
            );
            return Ok(Plan::change(refusal.clone(), Map::new(), move |_, _| bail!("{refusal}")));
        }
    }
    let verb = if old.is_some() { "replaced" } else { "made" };
    Ok(Plan::change(
        format!("The volume {name} would be {verb}"),
        Map::new(),
        move |cx, outcome| {
            if old.is_some() {
                outcome.changes.insert("removed", remove_volume(cx, name.clone())?);
            }
            outcome.changes.insert("created", create_volume(cx, volume)?);
            outcome.say(format!("The volume {name} was {verb}"));
            Ok(())
        },
    ))
}

/// Makes sure that a volume does not exist.
#[state(strict)]
pub fn absent(
    cx: &Context,
    /// The volume.
    name: String,
    /// Has no effect, since names are unique among all drivers.
    #[arg(name = "driver")]
    _driver: Option<String>,
) -> Result<Plan> {
    if Engine::new(cx)?.get(&format!("/volumes/{name}")).find()?.is_none() {
        return Ok(Plan::unchanged(format!("There is no volume {name}")));
    }
    Ok(Plan::change(
        format!("The volume {name} would be removed"),
        Map::new(),
        move |cx, outcome| {
            outcome.changes.insert("removed", remove_volume(cx, name.clone())?);
            outcome.say(format!("Removed the volume {name}"));
            Ok(())
        },
    ))
}
