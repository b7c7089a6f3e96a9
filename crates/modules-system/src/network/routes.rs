//! The static routes of an interface.

use std::path::PathBuf;

use brine_function::prelude::*;

use super::{Edit, Flavour, lines_in, lines_of, redhat};
use crate::machine::{join_lines, one_line};

#[derive(Args)]
struct Route {
    /// A comment.
    name: Option<String>,
    /// The destination.
    ipaddr: String,
    /// Its mask, or the length of its prefix.
    netmask: Option<String>,
    /// The next hop.
    gateway: Option<String>,
    /// Its cost.
    metric: Option<u32>,
}

pub fn read(flavour: Flavour, interface: &str) -> Result<Vec<String>> {
    let [first, second] = files(flavour, interface);
    Ok([lines_in(&first)?, lines_in(&second)?].concat())
}

pub fn edit(flavour: Flavour, interface: &str, routes: &[Map]) -> Result<Edit> {
    let routes: Vec<_> = routes.iter().map(Route::parse).collect::<Result<_>>()?;
    let texts = match flavour {
        Flavour::Debian => ["add", "del"].map(|verb| script(interface, verb, &routes)),
        Flavour::RedHat => [false, true].map(|is_ipv6| {
            let own = routes.iter().filter(|route| route.ipaddr.contains(':') == is_ipv6);
            join_lines(own.flat_map(|route| route.for_red_hat(interface)))
        }),
    };
    Ok(Edit {
        old: read(flavour, interface)?,
        new: lines_of(&texts.concat()),
        files: files(flavour, interface).into_iter().zip(texts).collect(),
        are_scripts: flavour == Flavour::Debian,
    })
}

fn files(flavour: Flavour, interface: &str) -> [PathBuf; 2] {
    match flavour {
        // `run-parts` passes over a name with a dot.
        Flavour::Debian => ["up", "down"].map(|hook| {
            format!("/etc/network/if-{hook}.d/route-{}", interface.replace('.', "_")).into()
        }),
        Flavour::RedHat => ["route", "route6"].map(|prefix| redhat::file(prefix, interface)),
    }
}

fn script(interface: &str, verb: &str, routes: &[Route]) -> String {
    let mut text =
        format!("#!/bin/sh\n# {verb}\ntest \"${{IFACE}}\" = \"{interface}\" || exit 0\n");
    for route in routes {
        text += &join_lines(route.comment());
        let via =
            route.gateway.as_ref().map(|gateway| format!("via {gateway}")).unwrap_or_default();
        text += &format!(
            "ip route {verb} {} {via} dev {interface}{}\n",
            route.destination(),
            route.cost()
        );
    }
    text
}

impl Route {
    fn parse(given: &Map) -> Result<Self> {
        let mut given = given.clone();
        given.retain(|_, value| value.is_truthy());
        let route = Self::from_map(&given).explain(|| "a route")?;
        route.name.as_deref().map(|name| one_line("name", name)).transpose()?;
        // They become words of a script.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".:/ ".contains(c);
        for word in [&route.ipaddr].into_iter().chain(&route.netmask).chain(&route.gateway) {
            if !word.chars().all(is_plain) {
                bail!("{word:?} in a route is not an address");
            }
        }
        Ok(route)
    }

    fn comment(&self) -> Option<String> {
        self.name.as_ref().map(|name| format!("# {name}"))
    }

    fn destination(&self) -> String {
        self.netmask.iter().fold(self.ipaddr.clone(), |address, mask| format!("{address}/{mask}"))
    }

    fn cost(&self) -> String {
        self.metric.map(|metric| format!(" metric {metric}")).unwrap_or_default()
    }

    fn for_red_hat(&self, interface: &str) -> [String; 2] {
        let way =
            self.gateway.as_ref().map_or(format!("dev {interface}"), |hop| format!("via {hop}"));
        [self.comment().unwrap_or_default(), format!("{} {way}{}", self.destination(), self.cost())]
    }
}
