//! One binary for all of Salt's commands. The name that it is started by picks the command.

mod commands;
mod daemon;
mod exit;
mod heap;
mod identity;
mod library;
mod logging;
mod name_service;
mod options;
mod printer;
mod rest;
mod session;
mod terminal;
mod version;

use std::panic;

use exit::Status;

/// The limits on nesting in templates and data assume this much. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

fn main() {
    heap::keep_small();
    name_service::use_built_in_sources();
    brine_config::follow_links_with(|settings, uri| {
        // An offline command leaves links as they are.
        let is_offline = brine_host::process::ban::is_imposed();
        if is_offline { Ok(None) } else { brine_modules_sources::follow_link(settings, uri) }
    });
    let run = || -> Status { commands::run(std::env::args_os().collect()).exit() };
    // A thread with such a stack would add a sixth to the time of a short command.
    panic::catch_unwind(|| stacker::grow(STACK_BYTES, run)).unwrap_or(Status::INTERNAL_ERROR).exit()
}
