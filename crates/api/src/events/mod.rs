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
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use tokio::sync::mpsc::{self, error::TrySendError};

use crate::http::{Answer, Failure, Request, Response};
use crate::{Api, STACK_BYTES};
use sight::Sight;

/// How often the token, the reader and a master that has gone are looked at.
const TICK: Duration = Duration::from_secs(1);
/// Looking the token up for each event would not keep pace with a large fleet.
const TOKEN_TRUSTED: Duration = Duration::from_millis(100);
/// A client that starts a job must learn its id before the results come, or it takes them for another's and waits
/// for ever, as SaltGUI does. Salt's minions are slow enough for that, and Brine's are not.
const HEAD_START: Duration = Duration::from_millis(250);
const QUEUE: usize = 256;
const FULL_QUEUE_PAUSE: Duration = Duration::from_millis(5);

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
    let (queue, pieces) = mpsc::channel(QUEUE);
    let work = move || {
        let _place = place;
        let reader = Reader { api: &api, token, token_checked: Instant::now(), queue };
        relay(bus, Sight::new(&api.client, user.permissions), reader)
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map_err(Diagnostic::from)?;
    Ok(Response::streamed("text/event-stream; charset=utf-8", pieces)
        .header("cache-control", "no-cache")
        .header("x-accel-buffering", "no"))
}

/// Ends when the reader leaves or the token does.
fn relay(mut bus: Box<dyn Events>, mut sight: Sight<'_>, mut reader: Reader<'_>) -> Option<()> {
    reader.send("retry: 400\n".into())?;
    while reader.is_welcome() {
        match bus.next(Some(Instant::now() + TICK)) {
            Ok(Some((tag, data))) => {
                if let Some(data) = sight.of(&tag, data) {
                    thread::sleep(head_start_left(&tag).unwrap_or_default());
                    reader.send(message(&tag, data))?;
                }
            }
            Ok(None) => {}
            Err(_) => {
                thread::sleep(TICK);
                bus = reader.api.client.listen().unwrap_or(bus);
            }
        }
    }
    None
}

/// It counts from the time in the job's id, so the waits for many jobs do not add up.
fn head_start_left(tag: &str) -> Option<Duration> {
    let (jid, stage) = tag.strip_prefix("salt/job/")?.split_once('/')?;
    if stage == "new" {
        return None;
    }
    let second = DateTime::strptime("%Y%m%d%H%M%S", jid.get(..14)?).ok()?;
    let started = second.checked_add(Duration::from_micros(jid.get(14..20)?.parse().ok()?)).ok()?;
    let age = Offset::UTC.to_datetime(Timestamp::now()).duration_since(started);
    HEAD_START.checked_sub(age.try_into().ok()?)
}

struct Reader<'a> {
    api: &'a Api,
    token: String,
    token_checked: Instant,
    queue: mpsc::Sender<Bytes>,
}

impl Reader<'_> {
    fn is_welcome(&mut self) -> bool {
        if self.token_checked.elapsed() >= TOKEN_TRUSTED {
            if self.api.gate.holder_of(&self.token).is_err() {
                return false;
            }
            self.token_checked = Instant::now();
        }
        !self.queue.is_closed()
    }

    /// A reader that has stopped reading keeps its place no longer than its token lasts.
    fn send(&mut self, mut piece: Bytes) -> Option<()> {
        while self.is_welcome() {
            match self.queue.try_send(piece) {
                Err(TrySendError::Full(unsent)) => piece = unsent,
                sent => return sent.ok(),
            }
            thread::sleep(FULL_QUEUE_PAUSE);
        }
        None
    }
}

fn message(tag: &str, data: Map) -> Bytes {
    let event =
        json::dump(&map! { "tag" => tag, "data" => data }.into(), &json::DumpOptions::default());
    // A minion chooses its tags, and a line break in one would start a message of its own making.
    format!("tag: {}\ndata: {event}\n\n", tag.replace(char::is_control, " ")).into()
}
