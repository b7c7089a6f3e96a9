//! The kernel, the init system and the security module.

use std::ffi::CStr;
use std::path::Path;

use brine_value::{List, ListKind, Map, list, map};

use crate::{Machine, probe};

pub fn kernel(_: &Machine) -> Map {
    let uname = rustix::system::uname();
    let text = CStr::to_string_lossy;
    map! {
        "kernel" => text(uname.sysname()),
        "nodename" => text(uname.nodename()),
        "localhost" => text(uname.nodename()),
        "kernelrelease" => text(uname.release()),
        "kernelversion" => text(uname.version()),
        "cpuarch" => text(uname.machine()),
    }
}

pub fn kernel_parameters(_: &Machine) -> Map {
    let parameters = probe::read("/proc/cmdline").map(|line| parse_parameters(&line));
    parameters.map(|parameters| ("kernelparams", parameters)).into_iter().collect()
}

fn parse_parameters(command_line: &str) -> List {
    let pair = |word: String| {
        let pair = match word.split_once('=') {
            // Salt gives no value where there is a second `=`, as in `root=UUID=...`.
            Some((name, value)) => list![name, Some(value).filter(|value| !value.contains('='))],
            None => list![word, ()],
        };
        pair.with_kind(ListKind::Tuple)
    };
    shlex::Shlex::new(command_line).map(pair).collect()
}

pub fn init(_: &Machine) -> Map {
    let init = if brine_host::runs_systemd() { Some("systemd") } else { first_process() };
    map! { "init" => init.unwrap_or("unknown") }
}

fn first_process() -> Option<&'static str> {
    let command_line = probe::read("/proc/1/cmdline")?;
    let words: Vec<&str> =
        command_line.split(['\0', ' ']).filter(|word| !word.is_empty()).collect();
    if let Some(program) = probe::which(words.first()?)
        && program.to_string_lossy().ends_with("bin/init")
    {
        let content = probe::read(program)?.to_ascii_lowercase();
        return ["upstart", "sysvinit", "systemd"].into_iter().find(|name| content.contains(name));
    }
    let is_running = |name: &&str| {
        let mut named = words.iter().map(Path::new).filter(|word| word.ends_with(name));
        named.any(|word| probe::which(name).is_some_and(|path| path == word))
    };
    let runit = words == ["runit"] || words.contains(&"/sbin/my_init");
    ["supervisord", "dumb-init", "tini"].into_iter().find(is_running).or(runit.then_some("runit"))
}

pub fn systemd(_: &Machine) -> Map {
    if probe::which("localectl").is_none() || probe::which("systemctl").is_none() {
        return Map::new();
    }
    let output = probe::output("systemctl", &["--version"]).unwrap_or_default();
    let mut lines = output.lines();
    let version = lines.next().and_then(|line| line.strip_prefix("systemd ")?.split(' ').next());
    let features = lines.next().unwrap_or_default();
    map! { "systemd" => map! { "version" => version.unwrap_or("UNDEFINED"), "features" => features } }
}

pub fn selinux(_: &Machine) -> Map {
    if probe::which("selinuxenabled").is_none() {
        return Map::new();
    }
    let enforce = probe::read_trimmed("/sys/fs/selinux/enforce")
        .filter(|_| probe::exists("/etc/selinux/config"));
    let mode = match enforce.as_deref() {
        None => "Disabled",
        Some("1") => "Enforcing",
        Some(_) => "Permissive",
    };
    map! { "selinux" => map! { "enabled" => enforce.is_some(), "enforced" => mode } }
}

pub fn machine_id(_: &Machine) -> Map {
    let id =
        ["/etc/machine-id", "/var/lib/dbus/machine-id"].into_iter().find_map(probe::read_trimmed);
    id.map(|id| ("machine_id", id)).into_iter().collect()
}

pub fn transactional(_: &Machine) -> Map {
    map! { "transactional" => probe::which("transactional-update").is_some() }
}

pub fn ps(_: &Machine) -> Map {
    map! { "ps" => "ps -efHww" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernel_parameters_are_pairs() {
        assert_eq!(
            brine_value::Value::from(parse_parameters("quiet a=\"b c\" root=UUID=1\n")).repr(),
            "[('quiet', None), ('a', 'b c'), ('root', None)]"
        );
    }
}
