//! Agentless runs over the machine's own `ssh`.
//!
//! A [`Controller`] opens one connection to each host of a [`Roster`], and starts this binary there as the
//! [`agent`]. The agent runs the function, and asks for files and pillar over its standard input and output.

pub mod agent;
mod binaries;
pub mod connection;
mod controller;
mod protocol;
mod roster;

pub use binaries::{Binaries, Binary};
pub use controller::{Controller, PreFlight, Return, SessionFor, Task};
pub use roster::{Host, Roster};
