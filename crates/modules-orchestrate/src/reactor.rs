//! Asking and changing a running reactor.

use brine_client::Client;
use brine_function::Module;
use brine_function::prelude::*;
use brine_reactor::Request;

pub const MODULE: Module = Module {
    name: "reactor",
    doc: "The running reactor. Changes last until the daemon stops.",
    functions: &[ADD, DELETE, IS_LEADER, LIST, SET_LEADER],
    states: &[],
};

/// Lists the tags and their files.
#[function(lenient)]
pub fn list(cx: &Context) -> Result<Value> {
    Request::List.send(&*Client::of(cx)?)
}

/// Adds files for a tag that has none.
#[function(lenient)]
pub fn add(
    cx: &Context,
    /// A glob for the tags.
    event: String,
    /// The files.
    reactors: OneOrMany<String>,
) -> Result<Value> {
    Request::Add { tag: event, files: reactors.0 }.send(&*Client::of(cx)?)
}

/// Removes a tag and its files.
#[function(lenient)]
pub fn delete(
    cx: &Context,
    /// The glob, as it is listed.
    event: String,
) -> Result<Value> {
    Request::Delete { tag: event }.send(&*Client::of(cx)?)
}

/// Tells whether the reactor reacts.
#[function]
pub fn is_leader(cx: &Context) -> Result<Value> {
    Request::IsLeader.send(&*Client::of(cx)?)
}

/// Makes the reactor react, or ignore all events.
#[function]
pub fn set_leader(
    cx: &Context,
    /// Whether it is to react.
    #[arg(default = true)]
    value: bool,
) -> Result<Value> {
    Request::SetLeader(value).send(&*Client::of(cx)?)
}
