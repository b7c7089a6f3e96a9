//! One binary for all of Salt's commands. The name that it is started by picks the command.

mod commands;
mod daemon;
mod exit;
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

use std::thread;

use exit::Status;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The limits on nesting in templates and data assume this much. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

fn main() {
    // The allocator turns huge pages off with a switch that every command and service would inherit.
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    name_service::use_built_in_sources();
    brine_config::follow_links_with(|settings, uri| {
        // An offline command leaves links as they are.
        let is_offline = brine_host::process::ban::is_imposed();
        if is_offline { Ok(None) } else { brine_modules_sources::follow_link(settings, uri) }
    });
    let run = || -> Status { commands::run(std::env::args_os().collect()).exit() };
    match thread::Builder::new().stack_size(STACK_BYTES).spawn(run) {
        // Only a panic lets the thread end.
        Ok(command) => command.join().unwrap_or(Status::INTERNAL_ERROR).exit(),
        Err(_) => run().exit(),
    }
}
