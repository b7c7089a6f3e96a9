//! Docker, through the Engine API on its socket.

mod compare;
mod container;
mod context;
mod engine;
mod forms;
mod image;
mod image_states;
mod lifecycle;
mod network;
mod network_states;
mod query;
mod registry;
mod run;
mod running;
mod socket;
mod spec;
mod volume;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "docker",
    doc: "Docker's containers, images, networks and volumes.",
    functions: &[
        image::ADD_TAG,
        image::BUILD,
        image::IMAGES,
        image::INSPECT_IMAGE,
        image::LIST_TAGS,
        image::LOAD,
        image::PULL,
        image::RESOLVE_IMAGE_ID,
        image::RMI,
        lifecycle::KILL,
        lifecycle::PAUSE,
        lifecycle::RENAME,
        lifecycle::RESTART,
        lifecycle::RM,
        lifecycle::SIGNAL,
        lifecycle::START,
        lifecycle::STOP,
        lifecycle::UNPAUSE,
        lifecycle::WAIT,
        network::CONNECTED,
        network::CONNECT_CONTAINER_TO_NETWORK,
        network::CREATE_NETWORK,
        network::DISCONNECT_CONTAINER_FROM_NETWORK,
        network::INSPECT_NETWORK,
        network::NETWORKS,
        network::REMOVE_NETWORK,
        query::EXISTS,
        query::INFO,
        query::INSPECT,
        query::INSPECT_CONTAINER,
        query::LIST_CONTAINERS,
        query::LOGS,
        query::PORT,
        query::PS,
        query::STATUS,
        query::VERSION,
        registry::LOGIN,
        run::CREATE,
        run::RETCODE,
        run::RUN,
        run::RUN_ALL,
        run::RUN_CONTAINER,
        run::RUN_STDERR,
        run::RUN_STDOUT,
        volume::CREATE_VOLUME,
        volume::INSPECT_VOLUME,
        volume::REMOVE_VOLUME,
        volume::VOLUMES,
    ],
    states: &[],
};

pub const CONTAINER: Module = Module {
    name: "docker_container",
    doc: "Docker's containers.",
    functions: &[],
    states: &[lifecycle::ABSENT, run::RUN_ONCE, running::RUNNING, lifecycle::STOPPED],
};

pub const IMAGE: Module = Module {
    name: "docker_image",
    doc: "Docker's images.",
    functions: &[],
    states: &[image_states::ABSENT, image_states::PRESENT],
};

pub const NETWORK: Module = Module {
    name: "docker_network",
    doc: "Docker's networks.",
    functions: &[],
    states: &[network_states::ABSENT, network_states::PRESENT],
};

pub const VOLUME: Module = Module {
    name: "docker_volume",
    doc: "Docker's volumes.",
    functions: &[],
    states: &[volume::ABSENT, volume::PRESENT],
};
