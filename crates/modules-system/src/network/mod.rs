//! Network interfaces and routes, in the files of ifupdown and of Red Hat's network scripts.

mod bond;
mod debian;
mod functions;
mod global;
mod options;
mod redhat;
mod routes;
mod stanzas;
mod states;

use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, unified_diff};

pub use functions::MODULE as FUNCTIONS;
pub use states::MODULE as STATES;

use crate::machine::{join_lines, tool};

choice! {
    /// What an interface is.
    pub enum Kind {
        Alias = "alias",
        Bond = "bond",
        Bridge = "bridge",
        Eth = "eth",
        Infiniband = "ib",
        Ipip = "ipip",
        Slave = "slave",
        Team = "team",
        TeamPort = "teamport",
        Vlan = "vlan",
    }
}

/// Whose files describe the network.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flavour {
    Debian,
    RedHat,
}

impl Flavour {
    /// Fails where the files would be written and never read.
    fn of(cx: &Context) -> Result<Self> {
        let family = cx.grains().get("os_family").unwrap_or_default();
        match &*family.to_text() {
            "Debian" if cx.which("netplan").is_some() && Path::new("/etc/netplan").is_dir() => {
                bail!("netplan manages this machine's network, and Brine does not write its files")
            }
            "RedHat" if cx.which("ifup").is_none() && Path::new("/run/NetworkManager").is_dir() => {
                bail!("NetworkManager manages this machine's network, and Brine needs `ifup`")
            }
            "Debian" => Ok(Self::Debian),
            "RedHat" => Ok(Self::RedHat),
            other => bail!("Brine manages the network of Debian and Red Hat, not of {other}"),
        }
    }

    /// Runs `ifup` or `ifdown`. A member of a bond or team follows its master instead.
    fn switch(self, cx: &Context, program: &str, name: &str, kind: Kind) -> Result<Option<String>> {
        if matches!(kind, Kind::Slave | Kind::TeamPort) {
            return Ok(None);
        }
        let package = if self == Self::Debian { "ifupdown" } else { "network-scripts" };
        Ok(Some(tool(cx, program, package)?.arg(interface_name(name)?).succeed()?.text()))
    }

    fn restart(self, cx: &Context) -> Result<()> {
        let release = cx.grains().get("osmajorrelease").and_then(|release| release.as_i64());
        let service = match self {
            Self::Debian => "networking",
            Self::RedHat if release >= Some(8) => "NetworkManager",
            Self::RedHat => "network",
        };
        if !cx.call("service.restart", &Arguments::new().arg(service))?.is_truthy() {
            bail!("the service {service} did not restart");
        }
        Ok(())
    }

    /// Lines as Salt returns them: on Debian they keep their endings.
    fn shown(self, lines: &[String]) -> Vec<String> {
        let ending = if self == Self::Debian { "\n" } else { "" };
        lines.iter().map(|line| format!("{line}{ending}")).collect()
    }
}

/// Settings as they are and as they should be, with the files that would make them so.
#[derive(Default)]
struct Edit {
    old: Vec<String>,
    new: Vec<String>,
    files: Vec<(PathBuf, String)>,
    are_scripts: bool,
}

impl Edit {
    fn of_file(path: PathBuf, text: String) -> Result<Self> {
        let (old, new) = (lines_in(&path)?, lines_of(&text));
        Ok(Self { old, new, files: vec![(path, text)], are_scripts: false })
    }

    fn is_needed(&self) -> bool {
        self.old != self.new
    }

    /// `added` if there was nothing before, and else a diff.
    fn describe(&self, flavour: Flavour, added: &str) -> String {
        if self.old.is_empty() {
            return added.into();
        }
        let diff = unified_diff(&join_lines(&self.old), &join_lines(&self.new));
        let shown = diff.lines().enumerate().map(|(index, line)| {
            let line = match line.split_once(" wpa-psk ") {
                Some((before, _)) => format!("{before} wpa-psk ***"),
                None => line.into(),
            };
            if index < 2 || line.starts_with("@@") { line } else { flavour.shown(&[line]).concat() }
        });
        shown.collect::<Vec<_>>().join("\n")
    }

    fn write(&self) -> Result<()> {
        let mode = self.are_scripts.then(|| Mode::new(0o755));
        self.files.iter().try_for_each(|(path, text)| {
            WholeFile::at(path).mode_if_new(Mode::new(0o644)).mode(mode).write(text)
        })
    }
}

fn lines_in(path: &Path) -> Result<Vec<String>> {
    brine_host::fs::read_text(path).map(|text| lines_of(&text))
}

fn lines_of(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.is_empty()).map(String::from).collect()
}

/// It becomes part of file names and of scripts.
fn interface_name(name: &str) -> Result<&str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-:@".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(is_allowed) {
        bail!("{name:?} is not the name of an interface");
    }
    Ok(name)
}
