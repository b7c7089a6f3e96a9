//! The machine's time zone, and whether its hardware clock keeps UTC.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;
use brine_host::runs_systemd;

use crate::machine::{editing, set_variable, variable, write_text};

pub const MODULE: Module = Module {
    name: "timezone",
    doc: "The machine's time zone.",
    functions: &[
        GET_HWCLOCK,
        GET_OFFSET,
        GET_ZONE,
        GET_ZONECODE,
        SET_HWCLOCK,
        SET_ZONE,
        ZONE_COMPARE,
    ],
    states: &[SYSTEM],
};

const ZONES: &str = "/usr/share/zoneinfo";
const LOCALTIME: &str = "/etc/localtime";
const ZONE_NAME: &str = "/etc/timezone";
const SYSCONFIG: &str = "/etc/sysconfig/clock";
const ADJTIME: &str = "/etc/adjtime";

choice! { enum Clock { Utc = "UTC", Local = "localtime" } }

/// Makes sure that the machine is in a time zone.
#[state(strict)]
fn system(
    cx: &Context,
    /// The zone, such as `Europe/Lisbon`.
    name: String,
    /// Make the hardware clock keep UTC. False leaves it as it is.
    #[arg(default = true)]
    utc: bool,
) -> Result<Plan> {
    // A container or chroot of a systemd distribution: Salt leaves its clock alone too.
    if !runs_systemd() && cx.which("timedatectl").is_some() {
        bail!(
            "timedatectl manages the time zone here, but systemd is not running; \
             the function timezone.set_zone edits the files without it"
        );
    }
    let zone_differs = !zone_compare(name.clone())?;
    let clock_differs = utc && get_hwclock()? != Clock::Utc.as_str();
    if !zone_differs && !clock_differs {
        return Ok(Plan::unchanged(format!("The time zone is {name} already")));
    }
    let prediction = if zone_differs {
        format!("The time zone would be set to {name}")
    } else {
        "The hardware clock would be set to keep UTC".into()
    };
    Ok(Plan::change(prediction, Map::new(), move |cx, outcome| {
        if zone_differs {
            set_zone(cx, name.clone())?;
            outcome.say(format!("The time zone was set to {name}"));
            outcome.changes.insert("timezone", name);
        }
        if clock_differs {
            set_hwclock(cx, Clock::Utc)?;
            outcome.say("The hardware clock keeps UTC now");
            outcome.changes.insert("utc", true);
        }
        Ok(())
    }))
}

/// Returns the time zone's name.
#[function]
fn get_zone() -> Result<String> {
    if let Some(zone) = linked_zone() {
        return Ok(zone);
    }
    if !Path::new(LOCALTIME).exists() {
        return Ok("UTC".into());
    }
    let written = Some(read_text(ZONE_NAME)?.trim().to_owned()).filter(|zone| !zone.is_empty());
    let zone = written.or(variable(SYSCONFIG, "ZONE")?).or(variable(SYSCONFIG, "TIMEZONE")?);
    zone.explain(|| format!("{LOCALTIME} is not a link, and no file names the time zone"))
}

/// Returns the time zone's present abbreviation, such as `WET`.
#[function]
fn get_zonecode(cx: &Context) -> Result<String> {
    Ok(cx.command("date").arg("+%Z").succeed()?.text())
}

/// Returns the present offset from UTC, such as `+0100`.
#[function]
fn get_offset(cx: &Context) -> Result<String> {
    Ok(cx.command("date").arg("+%z").succeed()?.text())
}

/// Tells whether the machine is in a time zone.
#[function]
fn zone_compare(
    /// The zone.
    timezone: String,
) -> Result<bool> {
    match (linked_zone(), fs::read(LOCALTIME)) {
        (None, Ok(copy)) => Ok(fs::read(zone_file(&timezone)?).is_ok_and(|zone| zone == copy)),
        _ => Ok(get_zone()? == timezone),
    }
}

/// Sets the time zone. Running programs keep the old one until they are restarted.
#[function]
fn set_zone(
    cx: &Context,
    /// The zone.
    timezone: String,
) -> Result<bool> {
    let file = zone_file(&timezone)?;
    if !fs::read(&file).is_ok_and(|content| content.starts_with(b"TZif")) {
        bail!("there is no time zone {timezone} in {ZONES}");
    }
    // This tells systemd's timers of the change. The link below is what counts.
    if runs_systemd()
        && let Err(problem) = cx.command("timedatectl").args(["set-timezone", &timezone]).succeed()
    {
        tracing::warn!("{problem}");
    }
    link_localtime(&file).explain(|| format!("cannot replace {LOCALTIME}"))?;
    match cx.grains().text("os_family").as_str() {
        "Debian" | "Gentoo" => write_text(ZONE_NAME, &format!("{timezone}\n"))?,
        family @ ("RedHat" | "Suse") if Path::new(SYSCONFIG).exists() => {
            let name = if family == "Suse" { "TIMEZONE" } else { "ZONE" };
            set_variable(SYSCONFIG, name, &format!("\"{timezone}\""))?;
        }
        _ => {}
    }
    Ok(true)
}

/// Returns what the hardware clock keeps: `UTC` or `localtime`.
#[function]
fn get_hwclock() -> Result<&'static str> {
    let is_local = read_text(ADJTIME)?.lines().nth(2).is_some_and(|line| line.trim() == "LOCAL");
    Ok(if is_local { Clock::Local } else { Clock::Utc }.as_str())
}

/// Sets what the hardware clock keeps.
#[function]
fn set_hwclock(
    cx: &Context,
    /// `UTC` or `localtime`.
    clock: Clock,
) -> Result<bool> {
    let is_local = clock == Clock::Local;
    if runs_systemd() {
        cx.command("timedatectl").arg("set-local-rtc").arg(is_local.to_string()).succeed()?;
    } else {
        let old = read_text(ADJTIME)?;
        let mut lines = old.lines();
        let (drift, calibrated) = (lines.next().unwrap_or("0.0 0 0"), lines.next().unwrap_or("0"));
        let word = if is_local { "LOCAL" } else { "UTC" };
        write_text(ADJTIME, &format!("{drift}\n{calibrated}\n{word}\n"))?;
    }
    Ok(true)
}

fn linked_zone() -> Option<String> {
    let target = fs::read_link(LOCALTIME).ok()?;
    Some(target.to_str()?.split_once("zoneinfo/")?.1.to_owned())
}

fn zone_file(zone: &str) -> Result<PathBuf> {
    if !Path::new(zone).components().all(|part| matches!(part, Component::Normal(_))) {
        bail!("{zone:?} is not the name of a time zone");
    }
    Ok(Path::new(ZONES).join(zone))
}

/// Renames a new link into place, so that the machine is never without a zone.
fn link_localtime(zone: &Path) -> std::io::Result<()> {
    let _editing = editing();
    let staged = Path::new("/etc/.localtime.brine~");
    if staged.is_symlink() {
        fs::remove_file(staged)?;
    }
    symlink(zone, staged)?;
    fs::rename(staged, LOCALTIME).or_else(|problem| fs::remove_file(staged).and(Err(problem)))
}
