//! The functions that ask the engine about itself and its containers.

use std::collections::BTreeSet;

use brine_formats::glob;
use brine_function::prelude::*;

use super::container::Streams;
use super::engine::{Engine, Fields};
use super::lifecycle::Named;

/// Gives the versions of the engine and of its API.
#[function]
pub fn version(cx: &Context) -> Result<Map> {
    let answer = Engine::new(cx)?.get("/version").send()?;
    let mut report = answer.mapping("");
    for key in ["Version", "ApiVersion"] {
        let numbers = answer.text(key).split(['-', '+']).take(1).flat_map(|text| text.split('.'));
        report.insert(
            format!("{key}Info"),
            numbers.map_while(|part| part.parse::<u32>().ok()).collect::<List>(),
        );
    }
    Ok(report)
}

/// Describes the engine.
#[function]
pub fn info(cx: &Context) -> Result<Value> {
    Engine::new(cx)?.get("/info").send()
}

/// Tells whether a container exists.
#[function]
pub fn exists(cx: &Context, #[arg(flatten)] named: Named) -> Result<bool> {
    Ok(named.find(cx)?.is_some())
}

/// Tells whether a container is `running`, `paused` or `stopped`.
#[function(name = "state")]
pub fn status(cx: &Context, #[arg(flatten)] named: Named) -> Result<&'static str> {
    Ok(named.container(cx)?.status().as_str())
}

/// Describes a container.
#[function]
pub fn inspect_container(cx: &Context, #[arg(flatten)] named: Named) -> Result<Value> {
    Ok(named.container(cx)?.details)
}

/// Describes a container, an image, a volume or a network.
#[function]
pub fn inspect(
    cx: &Context,
    /// Its name or id.
    name: String,
) -> Result<Value> {
    let engine = Engine::new(cx)?;
    let places = [("containers", "/json"), ("images", "/json"), ("volumes", ""), ("networks", "")];
    let found = places
        .iter()
        .find_map(|(kind, end)| engine.get(&format!("/{kind}/{name}{end}")).find().transpose());
    found.explain(|| format!("Docker has nothing named `{name}`"))?
}

/// Lists the names of the running containers.
#[function]
pub fn list_containers(
    cx: &Context,
    /// Includes the stopped ones.
    #[arg(keyword)]
    all: bool,
) -> Result<Value> {
    let containers = Engine::new(cx)?.get("/containers/json").query("all", all).send()?;
    let names = containers.items("").iter().flat_map(|container| container.items("Names"));
    Ok(names.filter_map(|name| name.as_str()?.strip_prefix('/')).collect::<BTreeSet<_>>().into())
}

/// Describes each running container, by its id.
#[function(unsupported = "host")]
pub fn ps(
    cx: &Context,
    /// A mapping of the engine's filters, such as `{label: role=web}`.
    filters: Option<Map>,
    /// Includes the stopped ones.
    #[arg(keyword)]
    all: bool,
    /// Adds what `docker.inspect_container` gives, as `Info`.
    #[arg(keyword)]
    verbose: bool,
) -> Result<Map> {
    let engine = Engine::new(cx)?;
    let request =
        engine.get("/containers/json").query("all", all).query("filters", engine_filters(filters)?);
    by_id(&engine, request.send()?.items(""), verbose.then_some("containers"))
}

/// The engine wants a list of texts for each filter.
pub fn engine_filters(filters: Option<Map>) -> Result<Option<Map>> {
    let entry = |(name, value): (Value, Value)| -> Result<(Value, Vec<String>)> {
        match value {
            Value::Bool(flag) => Ok((name, vec![flag.to_string()])),
            other => Ok((name, other.parse::<OneOrMany<String>>()?.0)),
        }
    };
    filters.map(|filters| filters.into_iter().map(entry).collect()).transpose()
}

/// Keys a listing by id. With `inspected`, each entry is also looked up among those things.
pub fn by_id(engine: &Engine, listing: &[Value], inspected: Option<&str>) -> Result<Map> {
    let mut report = Map::new();
    for item in listing {
        let (id, mut fields) = (item.text("Id"), with_readable_sizes(item));
        fields.remove("Id");
        if let Some(created) = fields.remove("Created").and_then(|created| created.as_i64()) {
            let local = jiff::Timestamp::from_second(created)?
                .to_zoned_datetime(jiff::tz::TimeZone::system());
            fields.insert("Time_Created_Epoch", created);
            fields.insert("Time_Created_Local", local.strftime("%Y-%m-%d %H:%M:%S %Z").to_string());
        }
        if let Some(kind) = inspected {
            fields.insert("Info", engine.get(&format!("/{kind}/{id}/json")).send()?);
        }
        report.insert(id, fields);
    }
    Ok(report)
}

pub fn with_readable_sizes(item: &Value) -> Map {
    let mut fields = item.mapping("");
    for key in ["Size", "VirtualSize"] {
        let Some(size) = item.at(key).as_f64() else { continue };
        let units = [("TiB", 4), ("GiB", 3), ("MiB", 2), ("KiB", 1)];
        let scaled = units
            .iter()
            .map(|(unit, power)| (unit, size / 1024_f64.powi(*power)))
            .find(|(_, size)| *size >= 1.0);
        let text = scaled
            .map_or_else(|| format!("{size} bytes"), |(unit, size)| format!("{size:.1} {unit}"));
        fields.insert(format!("{key}_Human"), text);
    }
    fields
}

#[derive(Args)]
pub struct LogPart {
    /// Includes standard output.
    #[arg(keyword, default = true)]
    stdout: bool,
    /// Includes standard error.
    #[arg(keyword, default = true)]
    stderr: bool,
    /// Puts the time before each line.
    #[arg(keyword)]
    timestamps: bool,
    /// Only this many of the last lines, or `all`.
    #[arg(keyword)]
    tail: Option<String>,
    /// Only lines after this Unix time.
    #[arg(keyword)]
    since: Option<i64>,
    /// Only lines before this Unix time.
    #[arg(keyword)]
    until: Option<i64>,
}

/// Gives what a container has written.
#[function(unsupported = "follow")]
pub fn logs(
    cx: &Context,
    #[arg(flatten)] named: Named,
    #[arg(flatten)] part: LogPart,
) -> Result<String> {
    let container = named.container(cx)?;
    let log = (container.engine.get(&container.path("logs")))
        .query("stdout", part.stdout)
        .query("stderr", part.stderr)
        .query("timestamps", part.timestamps)
        .query("tail", part.tail)
        .query("since", part.since)
        .query("until", part.until)
        .bytes()?;
    let streams = Streams::parse(&log, container.details.at("Config.Tty").is_truthy());
    Ok(String::from_utf8_lossy(&streams.both).into_owned())
}

/// Gives where a container's ports are published.
#[function]
pub fn port(
    cx: &Context,
    /// The container, or a pattern, which gives an answer for each that matches.
    name: String,
    /// Only this port, such as `53` or `53/udp`.
    private_port: Option<String>,
) -> Result<Map> {
    let engine = Engine::new(cx)?;
    let ports_of = |name: &str| -> Result<Map> {
        let details = engine.get(&format!("/containers/{name}/json")).send()?;
        let mut ports = details.mapping("NetworkSettings.Ports");
        if let Some(wanted) = &private_port {
            ports.retain(|port, _| format!("{port}/").starts_with(&format!("{wanted}/")));
        }
        Ok(ports)
    };
    if !glob::has_wildcards(&name) {
        return ports_of(&name);
    }
    let names = list_containers(cx, true)?;
    let matching = names
        .items("")
        .iter()
        .filter_map(Value::as_str)
        .filter(|found| glob::matches(&name, found));
    matching.map(|found| Ok((found, ports_of(found)?))).collect()
}
