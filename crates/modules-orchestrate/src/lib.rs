//! Orchestration: the `salt` states, and the runners that drive them.
//!
//! An orchestration is an ordinary state run whose states command a fleet. With no master, that fleet is this machine.

mod orchestrate;
mod reactor;
mod steps;

use brine_function::Module;

pub static MODULES: &[Module] = &[orchestrate::MODULE, steps::MODULE];

pub static RUNNERS: &[Module] = &[orchestrate::RUNNER_MODULE, reactor::MODULE];
