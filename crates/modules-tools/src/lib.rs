//! Git, language package managers, rsync and Docker.

mod arguments;
mod docker;
mod gem;
mod git;
mod npm;
mod python;
mod rabbitmq;
mod report;
mod rsync;
mod temp;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    docker::MODULE,
    docker::CONTAINER,
    docker::IMAGE,
    docker::NETWORK,
    docker::VOLUME,
    gem::MODULE,
    git::MODULE,
    npm::MODULE,
    python::PIP,
    python::VIRTUALENV,
    rabbitmq::MODULE,
    rabbitmq::PLUGIN,
    rabbitmq::USER,
    rabbitmq::VHOST,
    rsync::MODULE,
    temp::MODULE,
];
