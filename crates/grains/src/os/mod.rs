//! The distribution, and the architecture that its packages are built for.

mod identify;
mod names;
mod release_files;

use std::fs::File;
use std::io::Read;

use brine_value::{Map, map};

use self::release_files::ReleaseFiles;
use crate::{Machine, probe};

pub fn distribution(_: &Machine) -> Map {
    identify::identify(&ReleaseFiles::read())
}

pub fn architecture(machine: &Machine) -> Map {
    let processor = machine.text("cpuarch");
    let architecture = match machine.text("os_family").as_str() {
        "Debian" => dpkg_header()
            .and_then(|header| debian_architecture(&header).map(String::from))
            .or_else(|| probe::output("dpkg", &["--print-architecture"])),
        "RedHat" | "Suse" if !matches!(processor.as_str(), "x86_64" | "aarch64" | "s390x") => {
            probe::output("rpm", &["--eval", "%{_host_cpu}"])
        }
        _ => None,
    };
    map! { "osarch" => architecture.unwrap_or(processor) }
}

fn dpkg_header() -> Option<[u8; 40]> {
    let mut header = [0; 40];
    File::open("/usr/bin/dpkg").ok()?.read_exact(&mut header).ok()?;
    Some(header)
}

/// The native architecture is the one that dpkg itself was built for, which its ELF header tells.
fn debian_architecture(header: &[u8; 40]) -> Option<&'static str> {
    const ARM_HARD_FLOAT: u8 = 0x04;
    let [0x7f, b'E', b'L', b'F', class, 1, ..] = *header else { return None };
    match (u16::from_le_bytes([header[18], header[19]]), class) {
        (62, 2) => Some("amd64"),
        (183, 2) => Some("arm64"),
        (3, 1) => Some("i386"),
        (40, 1) if header[37] & ARM_HARD_FLOAT != 0 => Some("armhf"),
        _ => None,
    }
}
