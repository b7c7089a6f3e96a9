//! Firing events on the master's bus, and watching it.

use std::path::PathBuf;

use brine_formats::regex::{Flags, Regex};
use brine_formats::{glob, json};
use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module =
    Module { name: "event", doc: "The master's event bus.", functions: &[SEND], states: &[] };

pub const STATE_MODULE: Module = Module {
    name: "state",
    doc: "Watching the master's events.",
    functions: &[EVENT],
    states: &[],
};

choice! {
    pub enum Node {
        Master = "master",
    }
}

/// Fires an event.
#[function]
pub fn send(
    cx: &Context,
    /// Its tag.
    tag: String,
    /// Its data.
    #[arg(default)]
    data: Map,
) -> Result<bool> {
    if tag.is_empty() || tag.contains("\n\n") {
        bail!("a tag can be neither empty nor have an empty line");
    }
    crate::fleet(cx)?.fire(&tag, data).map(|()| true)
}

/// Prints each event as its tag, a tab and its data in JSON.
#[function]
pub fn event(
    cx: &Context,
    /// A glob or a regular expression for the tags.
    #[arg(default = "*")]
    tagmatch: String,
    /// Ends after so many; by default, never.
    #[arg(default = -1)]
    count: i64,
    /// Whether to print nothing, and only wait.
    quiet: bool,
    /// The folder of the bus's sockets, if not the configured one.
    sock_dir: Option<PathBuf>,
    /// Whether to indent and sort the data.
    pretty: bool,
    /// Whose bus.
    #[arg(name = "node", default = Node::Master)]
    _node: Node,
) -> Result<()> {
    let listen = || match &sock_dir {
        Some(folder) => brine_client::listen_in(folder),
        None => crate::fleet(cx)?.listen(),
    };
    let regex = Regex::new(&tagmatch, Flags::NONE).ok();
    let layout =
        if pretty { json::DumpOptions::indented(4).sorted() } else { json::DumpOptions::default() };
    let (mut events, mut left) = (listen()?, u64::try_from(count).ok().map(|count| count.max(1)));
    while left != Some(0) {
        let Ok(Some((tag, data))) = events.next(None) else {
            // The master is restarting.
            std::thread::sleep(std::time::Duration::from_millis(200));
            events = listen().unwrap_or(events);
            continue;
        };
        let fits_regex =
            |regex: &Regex| regex.full_match(tag.as_str()).is_ok_and(|found| found.is_some());
        if !glob::matches(&tagmatch, &tag) && !regex.as_ref().is_some_and(fits_regex) {
            continue;
        }
        if !quiet && !crate::print_line(&format!("{tag}\t{}", json::dump(&data.into(), &layout))) {
            break;
        }
        left = left.map(|left| left - 1);
    }
    Ok(())
}
