//! This machine's name.

use brine_function::prelude::*;
use brine_grains::network::names;
use brine_host::fs;

/// Returns the host name.
#[function]
pub fn get_hostname() -> String {
    names::host_name()
}

/// Returns the fully qualified host name.
#[function]
pub fn get_fqdn() -> String {
    names::qualified_host_name()
}

/// Returns the names that this machine's addresses resolve back to, under `fqdns`.
#[function]
pub fn fqdns() -> Map {
    map! { "fqdns" => names::own_qualified_names() }
}

/// Changes the host name, now and for the next boot, and in `/etc/hosts`.
#[function]
pub fn mod_hostname(
    cx: &Context,
    /// The new name.
    hostname: Option<String>,
) -> Result<bool> {
    let Some(new) = hostname else { return Ok(false) };
    if !crate::operand(&new)?.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
        bail!("`{new}` is not a valid host name");
    }
    let old = names::host_name();
    if brine_host::runs_systemd() && cx.which("hostnamectl").is_some() {
        cx.command("hostnamectl").args(["set-hostname", &new]).succeed()?;
    } else {
        rustix::system::sethostname(new.as_bytes()).explain(|| "cannot set the host name")?;
        fs::write("/etc/hostname", format!("{new}\n"))?;
    }
    // `localhost` must go on resolving.
    if old != "localhost" {
        edit_lines("/etc/hosts", |line| {
            let words: Vec<&str> = line.split_whitespace().collect();
            let renamed = words.iter().map(|word| if *word == old { new.as_str() } else { word });
            words.contains(&old.as_str()).then(|| renamed.collect::<Vec<_>>().join("\t") + "\n")
        })?;
    }
    edit_lines("/etc/sysconfig/network", |line| {
        line.starts_with("HOSTNAME=").then(|| format!("HOSTNAME={new}\n"))
    })?;
    Ok(true)
}

/// Replaces the lines for which `edit` gives something, and tells whether there were any.
pub fn edit_lines(path: &str, edit: impl Fn(&str) -> Option<String>) -> Result<bool> {
    let old = fs::read_if_exists(path)?.unwrap_or_default();
    let (mut new, mut found) = (Vec::new(), false);
    for line in old.split_inclusive(|byte| *byte == b'\n') {
        let edited = str::from_utf8(line).ok().and_then(&edit);
        new.extend(edited.as_ref().map_or(line, String::as_bytes));
        found |= edited.is_some();
    }
    if new != old {
        fs::write(path, new)?;
    }
    Ok(found)
}
