//! /hook: a post becomes an event, for the reactor.

use brine_function::services::Fleet;
use brine_value::{Map, map};

use crate::Api;
use crate::http::{Answer, Failure, Request};

/// Whoever hears the event could otherwise act as its sender.
const WITHHELD: [&str; 2] = ["x-auth-token", "cookie"];

pub fn fire(api: &Api, request: &Request, tag: &[&str]) -> Answer {
    let format = request.format()?;
    if !api.settings.webhook_disable_auth && api.user_of(request)?.permissions.is_empty() {
        return Err(Failure::unauthorized("`external_auth` gives this user no permissions"));
    }
    let post = Some(request.data()?).filter(|data| data.is_truthy());
    let mut headers: Map = request
        .headers
        .iter()
        .filter(|(name, _)| !WITHHELD.contains(&name.as_str()))
        .map(|(name, value)| {
            (title_case(name.as_str()), String::from_utf8_lossy(value.as_bytes()).into_owned())
        })
        .collect();
    headers.insert("Remote-Addr", request.address.to_string());
    let data = map! {
        "body" => String::from_utf8_lossy(&request.body).into_owned(),
        "post" => post.unwrap_or_else(|| Map::new().into()),
        "headers" => headers,
    };
    api.require_master()?;
    api.client.fire(&[&["salt/netapi/hook"], tag].concat().join("/"), data)?;
    Ok(format.respond(map! { "success" => true }))
}

/// As Python's `str.title`, which is how reactions spell the names.
fn title_case(name: &str) -> String {
    let mut starts_word = true;
    let convert =
        |letter: char| match std::mem::replace(&mut starts_word, !letter.is_ascii_alphabetic()) {
            true => letter.to_ascii_uppercase(),
            false => letter,
        };
    name.chars().map(convert).collect()
}
