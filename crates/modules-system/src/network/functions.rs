//! The `ip` functions.

use brine_function::Module;
use brine_function::prelude::*;

use super::{Flavour, Kind, global, interface_name, lines_in, redhat, routes, stanzas};

pub const MODULE: Module = Module {
    name: "ip",
    doc: "The saved network settings of Debian and Red Hat. The `network` states change them.",
    functions: &[APPLY_NETWORK_SETTINGS, DOWN, GET_INTERFACE, GET_NETWORK_SETTINGS, GET_ROUTES, UP],
    states: &[],
};

/// How changed settings come into force.
#[derive(Args)]
pub struct Applying {
    /// Whether to leave that to the next boot, instead of restarting the network.
    #[arg(keyword)]
    require_reboot: bool,
    /// Whether to give the running machine the name in `hostname`.
    #[arg(keyword)]
    pub apply_hostname: bool,
}

impl Applying {
    pub(super) fn run(&self, cx: &Context, flavour: Flavour, hostname: Option<&str>) -> Result<()> {
        if self.apply_hostname {
            let hostname = hostname.explain(|| "`apply_hostname` needs `hostname`")?;
            cx.call("network.mod_hostname", &Arguments::new().arg(hostname))?;
        }
        if self.require_reboot {
            tracing::warn!("The network settings take effect at the next boot");
            return Ok(());
        }
        flavour.restart(cx)
    }
}

/// Restarts the network, so that the saved settings come into force.
#[function(lenient)]
fn apply_network_settings(
    cx: &Context,
    #[arg(flatten)] applying: Applying,
    /// The machine's name.
    #[arg(keyword)]
    hostname: Option<String>,
) -> Result<bool> {
    applying.run(cx, Flavour::of(cx)?, hostname.as_deref()).map(|()| true)
}

/// Returns the lines that configure an interface.
#[function]
fn get_interface(
    cx: &Context,
    /// The interface.
    iface: String,
) -> Result<Vec<String>> {
    let (flavour, name) = (Flavour::of(cx)?, interface_name(&iface)?);
    Ok(flavour.shown(&match flavour {
        Flavour::Debian => stanzas::read(name)?,
        Flavour::RedHat => lines_in(&redhat::file("ifcfg", name))?,
    }))
}

/// Returns the lines that give an interface its routes.
#[function]
fn get_routes(
    cx: &Context,
    /// The interface.
    iface: String,
) -> Result<Vec<String>> {
    let flavour = Flavour::of(cx)?;
    Ok(flavour.shown(&routes::read(flavour, interface_name(&iface)?)?))
}

/// Returns the settings that belong to no interface.
#[function]
fn get_network_settings(cx: &Context) -> Result<Vec<String>> {
    let flavour = Flavour::of(cx)?;
    Ok(flavour.shown(&global::read(flavour)?))
}

/// Brings an interface up.
#[function]
fn up(
    cx: &Context,
    /// The interface.
    iface: String,
    /// What it is.
    #[arg(default = Kind::Eth)]
    iface_type: Kind,
) -> Result<Option<String>> {
    Flavour::of(cx)?.switch(cx, "ifup", &iface, iface_type)
}

/// Takes an interface down.
#[function]
fn down(
    cx: &Context,
    /// The interface.
    iface: String,
    /// What it is.
    #[arg(default = Kind::Eth)]
    iface_type: Kind,
) -> Result<Option<String>> {
    Flavour::of(cx)?.switch(cx, "ifdown", &iface, iface_type)
}
