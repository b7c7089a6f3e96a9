//! The `docker_image` states.

use brine_files::fetch::Source;
use brine_function::prelude::*;

use super::engine::{Client, Engine, Fields};
use super::forms::pairs;
use super::image::{self, Recipe};
use crate::arguments::given;

#[derive(Args)]
pub struct Wanted {
    /// The image.
    name: String,
    /// Its tag, which `build` and `load` need.
    tag: Option<String>,
    /// Builds it from this folder, and does not pull it.
    build: Option<String>,
    /// Loads it from this archive, and does not pull it.
    load: Option<Source>,
    /// Gets it again even if it is there.
    force: bool,
    /// The Dockerfile, relative to `build`.
    dockerfile: Option<std::path::PathBuf>,
    /// Arguments of `docker.build`, such as `buildargs` and `cache`.
    #[arg(default)]
    kwargs: Value,
    #[arg(flatten)]
    client: Client,
}

/// Makes sure that an image is there, by pulling, building or loading it.
#[state(watch = PRESENT_FOR_WATCH, unsupported = "sls insecure_registry")]
pub fn present(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    let Wanted { name, tag, build, load, force, dockerfile, kwargs, client } = wanted;
    if build.is_some() && load.is_some() {
        bail!("`build` cannot be combined with `load`");
    }
    let full_name = match given(&tag) {
        Some(tag) => format!("{name}:{tag}"),
        None if build.is_some() || load.is_some() => bail!("`build` and `load` need a `tag`"),
        None => name.clone(),
    };
    let mut recipe = Recipe::from_map(&pairs(&kwargs, '=')?.into_iter().collect())?;
    recipe.dockerfile = dockerfile.or(recipe.dockerfile);
    let engine = client.engine(cx)?;
    let old = image::id_of(&engine, &full_name)?;
    if old.is_some() && !force {
        return Ok(Plan::unchanged(format!("{full_name} is there already")));
    }
    let verb = if build.is_some() {
        "built"
    } else if load.is_some() {
        "loaded"
    } else {
        "pulled"
    };
    Ok(Plan::change(format!("{full_name} would be {verb}"), Map::new(), move |cx, outcome| {
        let report = match (build, load) {
            (Some(folder), _) => recipe.build(cx, &engine, &folder, Some(&full_name))?,
            (_, Some(archive)) => image::load(cx, archive, Some(name), tag.unwrap_or_default())?,
            _ => image::download(cx, &engine, &full_name)?,
        };
        match image::id_of(&engine, &full_name)? {
            None => bail!("{full_name} was {verb}, and is still not there"),
            new if new == old => outcome.say(format!("{full_name} was {verb}, and is the same")),
            _ => {
                outcome.changes = report;
                outcome.say(format!("{full_name} was {verb}"));
            }
        }
        Ok(())
    }))
}

/// Gets the image again.
#[state(name = "present")]
pub fn present_for_watch(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    present(cx, Wanted { force: true, ..wanted })
}

/// Makes sure that images are not there.
#[state(strict)]
pub fn absent(
    cx: &Context,
    /// The image.
    name: String,
    /// Several images, in place of `name`.
    images: Option<Vec<String>>,
    /// Also removes those that stopped containers use.
    force: bool,
) -> Result<Plan> {
    let engine = Engine::new(cx)?;
    let mut found = Vec::new();
    for name in images.unwrap_or_else(|| vec![name]) {
        found.extend(image::id_of(&engine, &name)?.map(|_| name));
    }
    if found.is_empty() {
        return Ok(Plan::unchanged("None of the images is there"));
    }
    let names = found.join(", ");
    Ok(Plan::change(format!("These would be removed: {names}"), Map::new(), move |cx, outcome| {
        let report = image::rmi(cx, found, force, true)?.value;
        if report.at("Tags").is_truthy() || report.at("Layers").is_truthy() {
            outcome.changes = report.mapping("");
        }
        match report.items("Errors") {
            [] => outcome.say(format!("Removed {names}")),
            errors => errors.iter().for_each(|problem| outcome.fail(problem.to_text())),
        }
        Ok(())
    }))
}
