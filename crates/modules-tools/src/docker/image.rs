//! Pulling, building, loading and removing images.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Instant;

use brine_files::fetch::{Request, Source};
use brine_function::prelude::*;
use brine_host::fs::normpath;

use super::engine::{Client, Engine, Fields};
use super::query::{by_id, with_readable_sizes};
use super::{context, forms, registry};

pub fn id_of(engine: &Engine, image: &str) -> Result<Option<String>> {
    Ok(engine
        .get(&format!("/images/{image}/json"))
        .find()?
        .map(|found| found.text("Id").to_owned()))
}

pub fn pull_if_missing(cx: &Context, engine: &Engine, image: &str) -> Result<Option<Map>> {
    id_of(engine, image)?.is_none().then(|| download(cx, engine, image)).transpose()
}

pub fn download(cx: &Context, engine: &Engine, image: &str) -> Result<Map> {
    let started = Instant::now();
    // Without a tag, the engine would pull every one.
    let has_tag = image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
    let request = (engine.post("/images/create").query("fromImage", image))
        .query("tag", (!has_tag).then_some("latest"))
        .header("X-Registry-Auth", registry::header_for(cx, image)?);
    let events = request.events().explain(|| format!("cannot pull {image}"))?;
    let mut report = map! { "Time_Elapsed" => started.elapsed().as_secs_f64(), "retcode" => 0 };
    let mut layers = BTreeMap::<&str, Vec<&str>>::new();
    for event in &events {
        match event.text("status") {
            "Already exists" => layers.entry("Already_Pulled").or_default().push(event.text("id")),
            "Pull complete" => layers.entry("Pulled").or_default().push(event.text("id")),
            other => report.extend(other.strip_prefix("Status: ").map(|status| ("Status", status))),
        }
    }
    report.extend((!layers.is_empty()).then_some(("Layers", layers)));
    Ok(report)
}

/// Pulls an image.
#[function(unsupported = "api_response insecure_registry")]
pub fn pull(
    cx: &Context,
    /// The image.
    image: String,
    #[arg(flatten)] client: Client,
) -> Result<Map> {
    download(cx, &client.engine(cx)?, &image)
}

#[derive(Args)]
pub struct Recipe {
    /// Uses the layers of earlier builds.
    #[arg(keyword, default = true)]
    cache: bool,
    /// Removes the containers of the steps.
    #[arg(keyword, default = true)]
    rm: bool,
    /// The Dockerfile, relative to the folder.
    #[arg(keyword)]
    pub dockerfile: Option<PathBuf>,
    /// Values for its `ARG` lines.
    #[arg(keyword)]
    buildargs: Option<Value>,
}

impl Recipe {
    pub fn build(
        &self,
        cx: &Context,
        engine: &Engine,
        path: &str,
        name: Option<&str>,
    ) -> Result<Map> {
        let started = Instant::now();
        let dockerfile = self.dockerfile.as_deref().unwrap_or(Path::new("Dockerfile"));
        let dockerfile = normpath(dockerfile.strip_prefix(path).unwrap_or(dockerfile));
        if dockerfile.is_absolute() || dockerfile.starts_with("..") {
            bail!("the Dockerfile must be inside {path}");
        }
        let request = (engine.post("/build").patiently().query("t", name))
            .query("nocache", !self.cache)
            .query("rm", self.rm)
            .query("dockerfile", &dockerfile)
            .query("buildargs", self.buildargs.as_ref().map(forms::settings).transpose()?)
            .header("X-Registry-Config", registry::header_for_all(cx)?);
        let events = if path.contains("://") || path.starts_with("git@") {
            request.query("remote", path).events()?
        } else {
            request.tar(context::pack(Path::new(path), &dockerfile)?).events()?
        };
        let id = events.iter().rev().find_map(|event| event.at("aux.ID").as_str());
        let id = id.explain(|| "Docker named no image that it built")?;
        let built = engine.get(&format!("/images/{id}/json")).send()?;
        Ok(map! {
            "Id" => short(id),
            "Image" => if built.items("RepoTags").is_empty() { list![id].into() } else { built.at("RepoTags").clone() },
            "Time_Elapsed" => started.elapsed().as_secs_f64(),
        })
    }
}

fn short(id: &str) -> &str {
    let digits = id.trim_start_matches("sha256:");
    digits.get(..12).unwrap_or(digits)
}

/// Builds an image.
#[function(unsupported = "api_response fileobj")]
pub fn build(
    cx: &Context,
    /// The folder with the Dockerfile, or the address of a repository or an archive.
    path: String,
    /// The image's name.
    repository: Option<String>,
    /// Its tag.
    #[arg(default = "latest")]
    tag: String,
    #[arg(flatten)] recipe: Recipe,
) -> Result<Map> {
    let name = repository.map(|repository| format!("{repository}:{tag}"));
    recipe.build(cx, &Engine::new(cx)?, &path, name.as_deref())
}

/// Loads the images in an archive of `docker save`.
#[function]
pub fn load(
    cx: &Context,
    /// The archive: a path, or a `salt://` file.
    path: Source,
    /// A name to give the image.
    repository: Option<String>,
    /// Its tag.
    #[arg(default = "latest")]
    tag: String,
) -> Result<Map> {
    let (engine, started) = (Engine::new(cx)?, Instant::now());
    let archive = File::open(Request::without_hash(&path).fetch(cx)?)?;
    let before = Inventory::take(&engine)?;
    let events =
        engine.post("/images/load").query("quiet", true).tar(archive).patiently().events()?;
    let new = &Inventory::take(&engine)?.ids - &before.ids;
    let mut report = map! {
        "Path" => path.to_string(),
        "Layers" => new.iter().map(|id| short(id)).collect::<List>(),
        "Time_Elapsed" => started.elapsed().as_secs_f64(),
    };
    let Some(repository) = repository else { return Ok(report) };
    let loaded = events
        .iter()
        .filter_map(|event| event.text("stream").strip_prefix("Loaded image")?.split_once(": "));
    let ids = loaded.filter_map(|(_, name)| id_of(&engine, name.trim()).transpose());
    match Vec::from_iter(ids.collect::<Result<BTreeSet<_>>>()?).as_slice() {
        [id] => add_tag(cx, id.clone(), repository.clone(), tag.clone(), false)?,
        ids => bail!("{path} holds {} images, so none was tagged", ids.len()),
    };
    report.insert("Image", format!("{repository}:{tag}"));
    Ok(report)
}

/// Gives an image a further name.
#[function(name = "tag")]
pub fn add_tag(
    cx: &Context,
    /// The image.
    name: String,
    /// The new name.
    repository: String,
    /// Its tag.
    #[arg(default = "latest")]
    tag: String,
    /// Has no effect, since the engine always moves a tag.
    #[arg(name = "force")]
    _force: bool,
) -> Result<bool> {
    let engine = Engine::new(cx)?;
    engine
        .post(&format!("/images/{name}/tag"))
        .query("repo", repository)
        .query("tag", tag)
        .send()
        .map(|_| true)
}

struct Inventory {
    ids: BTreeSet<String>,
    tags: BTreeSet<String>,
}

impl Inventory {
    fn take(engine: &Engine) -> Result<Self> {
        let listing = engine.get("/images/json").query("all", true).send()?;
        let images = listing.items("");
        Ok(Self {
            ids: images.iter().map(|image| image.text("Id").to_owned()).collect(),
            tags: images.iter().flat_map(tags_of).map(String::from).collect(),
        })
    }
}

fn tags_of(image: &Value) -> impl Iterator<Item = &str> {
    image.items("RepoTags").iter().filter_map(Value::as_str).filter(|tag| *tag != "<none>:<none>")
}

/// Removes images. One that has other names too only loses this one.
#[function]
pub fn rmi(
    cx: &Context,
    /// The images.
    #[arg(rest)]
    names: Vec<String>,
    /// Also those that stopped containers use.
    #[arg(keyword)]
    force: bool,
    /// Also removes the unnamed images that they were built from.
    #[arg(keyword, default = true)]
    prune: bool,
) -> Result<Reply> {
    let engine = Engine::new(cx)?;
    let before = Inventory::take(&engine)?;
    let remove = |name| {
        engine
            .delete(&format!("/images/{name}"))
            .query("force", force)
            .query("noprune", !prune)
            .send()
    };
    let errors: Vec<_> = names
        .iter()
        .filter_map(|name| remove(name).err())
        .map(|problem| problem.to_string())
        .collect();
    let after = Inventory::take(&engine)?;
    let retcode = i32::from(!errors.is_empty());
    let mut report = map! { "Layers" => &before.ids - &after.ids, "Tags" => &before.tags - &after.tags, "retcode" => retcode };
    report.extend((retcode != 0).then_some(("Errors", errors)));
    Ok(Reply::new(report).with_retcode(retcode))
}

/// Describes each image that has a name, by its id.
#[function]
pub fn images(
    cx: &Context,
    /// Adds what `docker.inspect_image` gives, as `Info`.
    verbose: bool,
    /// Includes those without a name.
    #[arg(keyword)]
    all: bool,
) -> Result<Map> {
    let engine = Engine::new(cx)?;
    let mut listing = engine.get("/images/json").query("all", all).send()?.items("").to_vec();
    listing.retain(|image| all || tags_of(image).next().is_some());
    by_id(&engine, &listing, verbose.then_some("images"))
}

/// Lists the names of the images.
#[function]
pub fn list_tags(cx: &Context) -> Result<Value> {
    Ok(Inventory::take(&Engine::new(cx)?)?.tags.into())
}

/// Describes an image.
#[function]
pub fn inspect_image(
    cx: &Context,
    /// Its name or id.
    name: String,
) -> Result<Map> {
    Ok(with_readable_sizes(&Engine::new(cx)?.get(&format!("/images/{name}/json")).send()?))
}

/// Gives an image's id, or false if there is no such image.
#[function]
pub fn resolve_image_id(
    cx: &Context,
    /// Its name or the start of its id.
    name: String,
) -> Result<Value> {
    Ok(id_of(&Engine::new(cx)?, &name)?.map_or(false.into(), Value::from))
}
