//! /events: the master's bus as server-sent events, for as long as the token lasts.

mod sight;

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use brine_diagnostic::Diagnostic;
use brine_formats::json;
use brine_function::services::{Events, Fleet};
use brine_value::{Map, map};
use hyper::body::Bytes;
use tokio::sync::mpsc;

use crate::http::{Answer, Failure, Request, Response};
use crate::{Api, STACK_BYTES};
use sight::Sight;

/// How often the token, the reader and a master that has gone are looked at.
const TICK: Duration = Duration::from_secs(1);
const QUEUE: usize = 64;

pub fn stream(api: &Arc<Api>, request: &Request) -> Answer {
    if request.has_query {
        return Err(Failure::bad_request(
            "/events takes its token from X-Auth-Token or the cookie, and no query",
        ));
    }
    let user = api.user_of(request)?;
    let token = request.token().unwrap_or_default().to_owned();
    let place = Arc::clone(&api.event_streams)
        .try_acquire_owned()
        .map_err(|_| Failure::unavailable("too many event streams are open"))?;
    api.require_master()?;
    // Listening starts before the answer, so a client that has seen the first line misses nothing.
    let (api, bus) = (Arc::clone(api), api.client.listen()?);
    let (reader, pieces) = mpsc::channel(QUEUE);
    let work = move || {
        let _place = place;
        relay(&api, bus, &token, Sight::new(&api.client, user.permissions), &reader)
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(Diagnostic::from)?;
    Ok(Response::streamed("text/event-stream; charset=utf-8", pieces)
        .header("cache-control", "no-cache")
        .header("x-accel-buffering", "no"))
}

/// Ends when the reader leaves or the token does.
fn relay(
    api: &Api,
    mut bus: Box<dyn Events>,
    token: &str,
    mut sight: Sight<'_>,
    reader: &mpsc::Sender<Bytes>,
) -> Option<()> {
    reader.blocking_send("retry: 400\n".into()).ok()?;
    while !reader.is_closed() {
        let event = bus.next(Some(Instant::now() + TICK));
        api.gate.holder_of(token).ok()?;
        match event {
            Ok(Some((tag, data))) => {
                if let Some(data) = sight.of(&tag, data) {
                    reader.blocking_send(message(&tag, data)).ok()?;
                }
            }
            Ok(None) => {}
            Err(_) => {
                thread::sleep(TICK);
                bus = api.client.listen().unwrap_or(bus);
            }
        }
    }
    None
}

fn message(tag: &str, data: Map) -> Bytes {
    let event =
        json::dump(&map! { "tag" => tag, "data" => data }.into(), &json::DumpOptions::default());
    // A minion chooses its tags, and a line break in one would start a message of its own making.
    format!("tag: {}\ndata: {event}\n\n", tag.replace(char::is_control, " ")).into()
}
