//! Interfaces, routes and names, for grains and for the `network` functions.

pub(crate) mod grains;
mod interfaces;
pub mod names;
mod netlink;
mod resolv_conf;
mod routes;

pub use interfaces::{Address, Interface, interfaces};
pub use routes::{Neighbour, Route, neighbours, routes};
