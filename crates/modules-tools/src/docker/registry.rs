//! Logins to registries, as the `docker` command keeps them.

use std::ffi::OsStr;
use std::path::PathBuf;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use brine_formats::json;
use brine_function::prelude::*;
use brine_host::fs::{expanduser, read_if_exists};

use super::engine::{Fields, to_json};

const HUB: &str = "https://index.docker.io/v1/";

/// The `X-Registry-Auth` header for pulling an image, if there is a login to its registry.
pub fn header_for(cx: &Context, image: &str) -> Result<Option<String>> {
    let first = image.split_once('/').map(|(first, _)| first);
    let registry = first.filter(|first| first.contains(['.', ':']) || *first == "localhost");
    let registry =
        registry.filter(|host| !matches!(*host, "docker.io" | "index.docker.io")).unwrap_or(HUB);
    Ok(login_to(cx, &stored(cx)?, registry)?.map(encoded))
}

/// The `X-Registry-Config` header for a build, which may pull from any registry.
pub fn header_for_all(cx: &Context) -> Result<Option<String>> {
    let config = stored(cx)?;
    let mut logins = Map::new();
    for registry in config.mapping("auths").keys().chain(config.mapping("credHelpers").keys()) {
        logins.extend(login_to(cx, &config, &registry.to_text())?.map(|login| (registry, login)));
    }
    Ok((!logins.is_empty()).then(|| encoded(logins)))
}

fn encoded(fields: Map) -> String {
    URL_SAFE.encode(to_json(&fields.into()))
}

fn stored(cx: &Context) -> Result<Value> {
    let folder = cx.surroundings().environment.get(OsStr::new("DOCKER_CONFIG")).map(PathBuf::from);
    let path = folder.unwrap_or_else(|| expanduser("~/.docker")).join("config.json");
    let Some(content) = read_if_exists(&path)? else { return Ok(Value::Null) };
    json::load(&String::from_utf8_lossy(&content))
        .map_err(|_| error!("{} is not JSON", path.display()))
}

fn login_to(cx: &Context, config: &Value, registry: &str) -> Result<Option<Map>> {
    let login = |user: &str, secret: &str| match user {
        "<token>" => map! { "identitytoken" => secret, "serveraddress" => registry },
        _ => map! { "username" => user, "password" => secret, "serveraddress" => registry },
    };
    let helper = config.at("credHelpers").get(registry).unwrap_or(config.at("credsStore"));
    if helper.is_truthy() {
        let answer =
            cx.command(format!("docker-credential-{helper}")).arg("get").stdin(registry).run()?;
        if let Some(found) = json::load(&answer.text()).ok().filter(|_| answer.success()) {
            return Ok(Some(login(found.text("Username"), found.text("Secret"))));
        }
    }
    let entries = config.mapping("auths");
    let Some((_, entry)) =
        entries.iter().find(|(address, _)| host(&address.to_text()) == host(registry))
    else {
        return Ok(None);
    };
    if entry.at("identitytoken").is_truthy() {
        return Ok(Some(login("<token>", entry.text("identitytoken"))));
    }
    let pair = STANDARD
        .decode(entry.text("auth"))
        .map_err(|_| error!("the login to {registry} is damaged"))?;
    Ok(String::from_utf8_lossy(&pair).split_once(':').map(|(user, password)| login(user, password)))
}

fn host(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    rest.split('/').next().unwrap_or(rest)
}

/// Logs in with the `docker` command, to the registries that `docker-registries` and
/// `*-docker-registries` give a `username` and a `password` for.
#[function]
pub fn login(
    cx: &Context,
    /// Only these registries. Docker Hub is `hub`.
    #[arg(rest)]
    registries: Vec<String>,
) -> Result<Reply> {
    let mut known = cx.call("config.get", &Arguments::new().arg("docker-registries"))?.mapping("");
    for (name, more) in cx.config().raw.iter().chain(&cx.pillar().data) {
        if name.to_text().ends_with("-docker-registries") {
            known.extend(more.mapping(""));
        }
    }
    let registries = if registries.is_empty() {
        known.keys().map(Value::to_string).collect()
    } else {
        registries
    };
    let (mut results, mut errors) = (Map::new(), Vec::new());
    for registry in registries {
        let field =
            |name| known.get(&registry).and_then(|entry| entry.get(name)).map(Value::to_string);
        let Some((user, password)) = field("username").zip(field("password")) else {
            errors.push(format!("there is no `username` and `password` for {registry}"));
            continue;
        };
        let command = cx.command("docker").args(["login", "--username", &user, "--password-stdin"]);
        let attempt = command
            .flag(&registry, !registry.eq_ignore_ascii_case("hub"))
            .stdin(password)
            .succeed();
        results.insert(registry, attempt.is_ok());
        errors.extend(attempt.err().map(|problem| problem.to_string()));
    }
    let retcode = i32::from(!errors.is_empty());
    Ok(Reply::new(map! { "Results" => results, "Errors" => errors, "retcode" => retcode })
        .with_retcode(retcode))
}
