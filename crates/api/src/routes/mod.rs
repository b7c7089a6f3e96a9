//! Which path does what.

mod hook;
mod resources;
mod sessions;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use brine_value::{Map, Value, map};
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;

use crate::auth::User;
use crate::http::{Answer, Failure, Request, Response};
use crate::lowstate::{self, ClientKind};
use crate::{Api, events, now, pages};

const ROUTES: [&str; 9] =
    ["events", "jobs", "keys", "login", "logout", "minions", "run", "stats", "token"];

pub fn answer(api: &Arc<Api>, request: &Request) -> Answer {
    if request.method == Method::OPTIONS {
        return Ok(preflight());
    }
    let decoded = segments(&request.path)?;
    let decoded: Vec<_> = decoded.iter().map(String::as_str).collect();
    let settings = &api.settings;
    let path = below(&decoded, &settings.root_prefix).ok_or_else(Failure::not_found)?;
    let method = if request.method == Method::HEAD { "GET" } else { request.method.as_str() };
    if method == "GET"
        && let Some(page) = pages::find(settings, request, path)
    {
        return page;
    }
    if let Some(tag) = below(path, &settings.webhook_url) {
        return if method == "POST" { hook::fire(api, request, tag) } else { Err(only("POST")) };
    }
    match (method, path) {
        ("GET", ["events"]) => events::stream(api, request),
        ("POST", ["keys"]) => resources::new_key(api, request),
        (_, ["login" | "logout" | "minions" | "jobs", ..]) if !settings.enable_sessions => {
            Err(Failure::not_found())
        }
        _ => data(api, request, method, path),
    }
}

/// The routes that answer in JSON or YAML.
fn data(api: &Api, request: &Request, method: &str, path: &[&str]) -> Answer {
    // A browser that asks for a missing page or text must hear that it is missing.
    if path.first().is_some_and(|route| !ROUTES.contains(route)) {
        return Err(Failure::not_found());
    }
    // Nothing runs whose result could not be given.
    let format = request.format()?;
    let user = || api.user_of(request);
    let returned = |value: Value| map! { "return" => value };
    let body = match (method, path) {
        ("GET", []) => map! { "return" => "Welcome", "clients" => ClientKind::names() },
        ("POST", []) => returned(run_all(api, request, Some(&user()?))?.into()),
        ("POST", ["run"]) => returned(run_all(api, request, None)?.into()),
        ("GET", ["login"]) => {
            let body = map! { "status" => (), "return" => "Please log in" };
            return Ok(format.respond(body).header("www-authenticate", "Session"));
        }
        ("POST", ["login"]) => return sessions::log_in(api, request, format),
        ("POST", ["logout"]) => return sessions::log_out(api, request, format),
        ("POST", ["token"]) => return sessions::make_tokens(api, request, format),
        ("GET", ["minions"]) => resources::grains(api, &user()?, "*")?,
        ("GET", ["minions", id]) => resources::grains(api, &user()?, id)?,
        ("POST", ["minions"]) => {
            let started = resources::start_jobs(api, &user()?, request)?;
            return Ok(format.respond(started).status(StatusCode::ACCEPTED));
        }
        ("GET", ["jobs"]) => resources::jobs(api, &user()?)?,
        ("GET", ["jobs", jid]) => resources::job(api, &user()?, jid)?,
        ("GET", ["keys"]) => resources::keys(api, &user()?, None)?,
        ("GET", ["keys", id]) => resources::keys(api, &user()?, Some(id))?,
        ("GET", ["stats"]) if api.settings.stats_disable_auth => statistics(api),
        ("GET", ["stats"]) => user().map(|_| statistics(api))?,
        (_, [] | ["login" | "minions" | "keys"]) => return Err(only("GET, POST")),
        (_, ["run" | "logout" | "token"]) => return Err(only("POST")),
        (_, ["jobs" | "events" | "stats"] | ["minions" | "jobs" | "keys", _]) => {
            return Err(only("GET"));
        }
        _ => return Err(Failure::not_found()),
    };
    Ok(format.respond(body))
}

/// With no `user`, each call brings its own credentials.
fn run_all(api: &Api, request: &Request, user: Option<&User>) -> Answer<Vec<Value>> {
    let mut results = Vec::new();
    for call in request.lowstate()? {
        results.extend(match user {
            Some(user) => lowstate::run(api, user, call)?,
            None => lowstate::run_with_credentials(api, request.address, call)?,
        });
    }
    Ok(results)
}

/// Under the name that CherryPy's readers look for.
fn statistics(api: &Api) -> Map {
    let application = map! {
        "Enabled" => true,
        "Start Time" => api.started,
        "Current Time" => now(),
        "Uptime" => now() - api.started,
        "Total Requests" => api.requests.load(Ordering::Relaxed),
    };
    map! { "CherryPy Applications" => application }
}

fn preflight() -> Response {
    Response::whole("text/plain", "")
        .header("access-control-allow-methods", "GET, POST")
        .header("access-control-allow-headers", "Content-Type, X-Auth-Token, X-Requested-With")
        .header("access-control-max-age", "1400")
}

fn only(methods: &str) -> Failure {
    let failure =
        Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path takes {methods}"));
    Failure { header: Some(("allow", methods.into())), ..failure }
}

/// A line break in a segment could end an event's tag early.
fn segments(path: &str) -> Answer<Vec<String>> {
    let decode = |segment| match percent_decode_str(segment).decode_utf8() {
        Ok(text) if !text.contains(char::is_control) => Ok(text.into_owned()),
        _ => Err(Failure::bad_request("the path is not printable text")),
    };
    path.split('/').filter(|segment| !segment.is_empty()).map(decode).collect()
}

/// What follows a configured prefix such as `/static`.
pub fn below<'a, 'b>(path: &'a [&'b str], prefix: &str) -> Option<&'a [&'b str]> {
    prefix.split('/').filter(|segment| !segment.is_empty()).try_fold(path, |path, segment| {
        path.split_first().filter(|(first, _)| **first == segment).map(|(_, rest)| rest)
    })
}

impl Api {
    /// The holder of the token in a request's header or cookie.
    pub(crate) fn user_of(&self, request: &Request) -> Answer<User> {
        self.gate.holder_of(request.token().ok_or_else(|| Failure::unauthorized("log in first"))?)
    }

    pub(crate) fn require_master(&self) -> Answer<()> {
        match self.client.is_master_running() {
            true => Ok(()),
            false => Err(Failure::unavailable("the master is not running")),
        }
    }
}
