//! The `firewalld` functions.

use brine_function::Function;
use brine_function::prelude::*;

use super::{Target, describe_forward, forward, reload};

pub const ALL: &[Function] = &[
    ADD_INTERFACE,
    ADD_MASQUERADE,
    ADD_PORT,
    ADD_PORT_FWD,
    ADD_RICH_RULE,
    ADD_SERVICE,
    ADD_SERVICE_PORT,
    ADD_SERVICE_PROTOCOL,
    ADD_SOURCE,
    ALLOW_ICMP,
    BLOCK_ICMP,
    DEFAULT_ZONE,
    DELETE_SERVICE,
    DELETE_ZONE,
    GET_ICMP_TYPES,
    GET_INTERFACES,
    GET_MASQUERADE,
    GET_RICH_RULES,
    GET_SERVICE_PORTS,
    GET_SERVICE_PROTOCOLS,
    GET_SERVICES,
    GET_SOURCES,
    GET_ZONES,
    LIST_ALL,
    LIST_ICMP_BLOCK,
    LIST_PORT_FWD,
    LIST_PORTS,
    LIST_SERVICES,
    LIST_ZONES,
    MAKE_PERMANENT,
    NEW_SERVICE,
    NEW_ZONE,
    RELOAD_RULES,
    REMOVE_INTERFACE,
    REMOVE_MASQUERADE,
    REMOVE_PORT,
    REMOVE_PORT_FWD,
    REMOVE_RICH_RULE,
    REMOVE_SERVICE,
    REMOVE_SERVICE_PORT,
    REMOVE_SERVICE_PROTOCOL,
    REMOVE_SOURCE,
    SET_DEFAULT_ZONE,
    VERSION,
];

#[derive(Args)]
struct Lifetime {
    /// Uses the stored configuration, and not the one in force.
    #[arg(default = true)]
    permanent: bool,
}

impl Lifetime {
    fn zone(&self, name: Option<&str>) -> Target {
        Target::zone(name, self.permanent)
    }
}

#[derive(Args)]
struct Zone {
    /// The zone, by default the default one.
    zone: Option<String>,
    #[arg(flatten)]
    lifetime: Lifetime,
}

impl Zone {
    fn target(&self) -> Target {
        self.lifetime.zone(self.zone.as_deref())
    }
}

#[derive(Args)]
struct Forward {
    /// The zone.
    zone: String,
    /// The port that packets come to.
    src: String,
    /// The port that they go to.
    dest: String,
    /// The protocol.
    #[arg(default = "tcp")]
    proto: String,
    /// The address that they go to, by default this machine's.
    #[arg(default)]
    dstaddr: String,
    #[arg(flatten)]
    lifetime: Lifetime,
}

impl Forward {
    fn run(&self, cx: &Context, verb: &str) -> Result<String> {
        let rule = forward(&self.src, &self.dest, &self.proto, &self.dstaddr);
        self.lifetime.zone(Some(&self.zone)).run(cx, &format!("--{verb}-forward-port={rule}"))
    }
}

/// Declares functions that take the same parameters, and differ only in their option of `firewall-cmd`.
macro_rules! alike {
    ($parameters:tt -> $output:ty, |$option:ident| $body:expr; $(#[doc = $doc:tt] $name:ident = $text:literal;)+) => {$(
        #[doc = $doc]
        #[function]
        fn $name $parameters -> Result<$output> {
            let $option = $text;
            $body
        }
    )+};
}

alike! {
    (cx: &Context) -> String, |option| Target::RUNTIME.run(cx, option);
    /// Returns firewalld's version.
    version = "--version";
    /// Puts the stored configuration in force.
    reload_rules = "--reload";
    /// Stores the configuration in force.
    make_permanent = "--runtime-to-permanent";
    /// Returns the default zone.
    default_zone = "--get-default-zone";
}

alike! {
    (cx: &Context, #[arg(flatten)] lifetime: Lifetime) -> Vec<String>, |option| lifetime.zone(None).list(cx, option);
    /// Returns the names of the zones.
    get_zones = "--get-zones";
    /// Returns the names of the services.
    get_services = "--get-services";
    /// Returns the names of the ICMP types.
    get_icmp_types = "--get-icmptypes";
}

alike! {
    (cx: &Context, #[arg(flatten)] zone: Zone) -> Vec<String>, |option| zone.target().list(cx, option);
    /// Returns a zone's services.
    list_services = "--list-services";
    /// Returns a zone's ports.
    list_ports = "--list-ports";
    /// Returns the ICMP types that a zone blocks.
    list_icmp_block = "--list-icmp-blocks";
    /// Returns a zone's interfaces.
    get_interfaces = "--list-interfaces";
    /// Returns a zone's sources.
    get_sources = "--list-sources";
    /// Returns a zone's rich rules.
    get_rich_rules = "--list-rich-rules";
}

alike! {
    (cx: &Context, #[arg(flatten)] zone: Zone) -> String, |option| zone.target().run(cx, option);
    /// Turns on a zone's masquerading.
    add_masquerade = "--add-masquerade";
    /// Turns off a zone's masquerading.
    remove_masquerade = "--remove-masquerade";
}

alike! {
    (
        cx: &Context,
        /// The zone.
        zone: String,
        /// What to add or remove.
        #[arg(alias = "port", alias = "icmp", alias = "interface", alias = "source", alias = "rule")]
        item: String,
        #[arg(flatten)] lifetime: Lifetime,
    ) -> String, |option| lifetime.zone(Some(&zone)).run(cx, &format!("{option}={item}"));
    /// Closes a port of a zone.
    remove_port = "--remove-port";
    /// Blocks an ICMP type in a zone.
    block_icmp = "--add-icmp-block";
    /// Stops blocking an ICMP type in a zone.
    allow_icmp = "--remove-icmp-block";
    /// Binds an interface to a zone.
    add_interface = "--add-interface";
    /// Takes an interface from a zone.
    remove_interface = "--remove-interface";
    /// Binds a source to a zone.
    add_source = "--add-source";
    /// Takes a source from a zone.
    remove_source = "--remove-source";
    /// Adds a rich rule to a zone.
    add_rich_rule = "--add-rich-rule";
    /// Removes a rich rule from a zone.
    remove_rich_rule = "--remove-rich-rule";
}

alike! {
    (
        cx: &Context,
        /// The service.
        service: String,
        #[arg(flatten)] zone: Zone,
    ) -> String, |option| zone.target().run(cx, &format!("{option}={service}"));
    /// Allows a service in a zone.
    add_service = "--add-service";
    /// Stops allowing a service in a zone.
    remove_service = "--remove-service";
}

alike! {
    (
        cx: &Context,
        /// The service.
        service: String,
        /// What to add or remove.
        #[arg(alias = "port", alias = "protocol")]
        item: String,
    ) -> String, |option| Target::service(&service).run(cx, &format!("{option}={item}"));
    /// Adds a port to a service.
    add_service_port = "--add-port";
    /// Removes a port from a service.
    remove_service_port = "--remove-port";
    /// Adds a protocol to a service.
    add_service_protocol = "--add-protocol";
    /// Removes a protocol from a service.
    remove_service_protocol = "--remove-protocol";
}

alike! {
    (
        cx: &Context,
        /// The service.
        service: String,
    ) -> Vec<String>, |option| Target::service(&service).list(cx, option);
    /// Returns a service's ports.
    get_service_ports = "--get-ports";
    /// Returns a service's protocols.
    get_service_protocols = "--get-protocols";
}

alike! {
    (
        cx: &Context,
        /// Its name.
        #[arg(alias = "zone")]
        name: String,
        /// Puts the change in force.
        #[arg(default = true)]
        restart: bool,
    ) -> String,
    |option| Target::PERMANENT.run(cx, &format!("{option}={name}")).and_then(|said| if restart { reload(cx) } else { Ok(said) });
    /// Creates a zone.
    new_zone = "--new-zone";
    /// Removes a zone.
    delete_zone = "--delete-zone";
    /// Creates a service.
    new_service = "--new-service";
    /// Removes a service.
    delete_service = "--delete-service";
}

/// Makes a zone the default.
#[function]
fn set_default_zone(
    cx: &Context,
    /// The zone.
    zone: String,
) -> Result<String> {
    Target::RUNTIME.run(cx, &format!("--set-default-zone={zone}"))
}

/// Returns every zone's settings.
#[function]
fn list_zones(cx: &Context, #[arg(flatten)] lifetime: Lifetime) -> Result<Map> {
    lifetime.zone(None).describe(cx, "--list-all-zones")
}

/// Returns a zone's settings.
#[function]
fn list_all(cx: &Context, #[arg(flatten)] zone: Zone) -> Result<Map> {
    zone.target().describe(cx, "--list-all")
}

/// Tells whether a zone masquerades.
#[function]
fn get_masquerade(cx: &Context, #[arg(flatten)] zone: Zone) -> Result<bool> {
    zone.target().masquerades(cx)
}

/// Opens a port of a zone.
#[function]
fn add_port(
    cx: &Context,
    /// The zone.
    zone: String,
    /// The port, such as `443/tcp`.
    port: String,
    #[arg(flatten)] lifetime: Lifetime,
    /// Turns on masquerading too.
    force_masquerade: bool,
) -> Result<String> {
    if force_masquerade {
        lifetime.zone(Some(&zone)).run(cx, "--add-masquerade")?;
    }
    lifetime.zone(Some(&zone)).run(cx, &format!("--add-port={port}"))
}

/// Forwards a port.
#[function]
fn add_port_fwd(
    cx: &Context,
    #[arg(flatten)] forward: Forward,
    /// Turns on masquerading too.
    force_masquerade: bool,
) -> Result<String> {
    if force_masquerade {
        forward.lifetime.zone(Some(&forward.zone)).run(cx, "--add-masquerade")?;
    }
    forward.run(cx, "add")
}

/// Stops forwarding a port.
#[function]
fn remove_port_fwd(cx: &Context, #[arg(flatten)] forward: Forward) -> Result<String> {
    forward.run(cx, "remove")
}

/// Returns a zone's forwarded ports.
#[function]
fn list_port_fwd(cx: &Context, #[arg(flatten)] zone: Zone) -> Result<Vec<Map>> {
    let forwards = zone.target().list(cx, "--list-forward-ports")?;
    Ok(forwards.iter().map(|forward| describe_forward(forward)).collect())
}
