//! Facts about this program and the process that it runs in.

use std::env;
use std::path::{Path, PathBuf};

use brine_host::accounts;
use brine_host::digest::Algorithm;
use brine_value::{Map, Value, list, map};
use rustix::process::{getgid, getuid};

use crate::{Machine, probe};

pub fn settings(machine: &Machine) -> Map {
    let config = &machine.config;
    let master = config.raw.get("master").cloned().unwrap_or_else(|| "".into());
    let mut grains =
        map! { "id" => &config.id, "master" => master, "server_id" => server_id(&config.id) };
    if let Some(domain) = config.raw.get("append_domain").filter(|domain| domain.is_truthy()) {
        grains.insert("append_domain", domain);
    }
    if config.raw.get("grain_opts").is_some_and(Value::is_truthy) {
        grains.insert("opts", &config.raw);
    }
    grains
}

/// The low 31 bits of the id's SHA-256 hash.
fn server_id(id: &str) -> u32 {
    let hash = Algorithm::Sha256.raw(id);
    hash.iter().fold(0_u32, |low, byte| low << 8 | u32::from(*byte)) & (u32::MAX >> 1)
}

pub fn versions(_: &Machine) -> Map {
    map! {
        "saltversion" => "3008.4",
        "saltversioninfo" => list![3008, 4],
        "brineversion" => env!("CARGO_PKG_VERSION"),
        // The release of libzmq whose protocol Brine speaks.
        "zmqversion" => "4.3.5",
        "package" => (),
        "ca_truststore" => "os",
    }
}

pub fn process(_: &Machine) -> Map {
    let path = env::var("PATH").unwrap_or_default();
    let program = env::current_exe().unwrap_or_default();
    map! {
        "cwd" => env::current_dir().ok(),
        "path" => path.trim(),
        "systempath" => path.trim().split(':').collect::<Vec<_>>(),
        "shell" => env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into()),
        "pid" => std::process::id(),
        "uid" => getuid().as_raw(),
        "gid" => getgid().as_raw(),
        "saltpath" => program.parent().unwrap_or(&program),
    }
}

pub fn account(_: &Machine) -> Map {
    let user = accounts::current_user();
    let group = user.as_ref().and_then(|user| accounts::group_by_id(user.gid));
    map! {
        "username" => user.map_or_else(|| getuid().as_raw().to_string(), |user| user.name.clone()),
        "groupname" => group.as_ref().map_or("", |group| &group.name),
    }
}

pub fn locale(_: &Machine) -> Map {
    let setting = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    let (language, encoding) = language_and_encoding(setting.as_deref().unwrap_or("C"));
    let now = jiff::ZonedDateTime::now();
    let info = map! {
        "defaultlanguage" => language,
        "defaultencoding" => &encoding,
        "detectedencoding" => encoding.to_lowercase(),
        "timezone" => now.strftime("%Z").to_string(),
    };
    map! { "locale_info" => info }
}

/// As in Python, the C locale counts as American English in UTF-8.
fn language_and_encoding(locale: &str) -> (&str, String) {
    let locale = locale.split('@').next().unwrap_or(locale);
    match locale.split_once('.').unwrap_or((locale, "ISO8859-1")) {
        ("C" | "POSIX", _) => ("en_US", "UTF-8".into()),
        (language, "utf8" | "UTF8") => (language, "UTF-8".into()),
        (language, encoding) => (language, encoding.to_uppercase()),
    }
}

/// Trees choose package names by these, so they describe the machine's own Python.
pub fn python(_: &Machine) -> Map {
    /// Reported where there is no Python, so that trees choose Python 3 packages.
    const ASSUMED_MINOR: u32 = 11;
    let system = PathBuf::from("/usr/bin/python3");
    let program = if system.exists() { system } else { probe::which("python3").unwrap_or(system) };
    let target = program.canonicalize().unwrap_or_default();
    let minor =
        target.file_name().and_then(|name| name.to_str()?.strip_prefix("python3.")?.parse().ok());
    let minor = minor.unwrap_or(ASSUMED_MINOR);
    let prefix = target.ancestors().nth(2).unwrap_or(Path::new("/usr"));
    let header = probe::read(prefix.join(format!("include/python3.{minor}/patchlevel.h")))
        .unwrap_or_default();
    let micro = header
        .lines()
        .find_map(|line| line.strip_prefix("#define PY_MICRO_VERSION")?.trim().parse().ok());
    map! {
        "pythonexecutable" => &program,
        "pythonversion" => list![3, minor, micro.unwrap_or(0_u32), "final", 0],
        "pythonpath" => list![prefix.join(format!("lib/python3.{minor}"))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_id_is_salts() {
        assert_eq!(server_id("box"), 143_652_014);
    }

    #[test]
    fn locales_split() {
        assert_eq!(language_and_encoding("de_DE.utf8@euro"), ("de_DE", "UTF-8".into()));
        assert_eq!(language_and_encoding("C.UTF-8"), ("en_US", "UTF-8".into()));
    }
}
