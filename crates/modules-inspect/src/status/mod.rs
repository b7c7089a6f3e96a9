//! The `status` functions.

mod counters;

use std::collections::BTreeSet;
use std::path::PathBuf;

use brine_formats::regex::{Flags, Regex};
use brine_formats::{date, glob};
use brine_function::Module;
use brine_function::prelude::*;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use self::counters::*;
use crate::kernel::processes::{self, Stat};
use crate::kernel::{self, sessions};
use crate::{number, record};

#[rustfmt::skip]
pub const MODULE: Module = Module {
    name: "status",
    doc: "Load, memory, processes and the kernel's counters.",
    functions: &[
        ALL_STATUS, CPUINFO, CPUSTATS, CUSTOM, DISKSTATS, DISKUSAGE, LOADAVG, MEMINFO, NETDEV, NETSTATS, NPROC, PID, PROCS,
        TIME, UPTIME, VERSION, VMSTATS, W,
    ],
    states: &[],
};

/// Returns the local date and time as text.
#[function]
pub fn time(
    /// The layout, as for `strftime`.
    #[arg(default = "%A, %d. %B %Y %I:%M%p".into())]
    format: String,
) -> Result<String> {
    date::strftime(ZonedDateTime::now().datetime(), &format)
}

/// Returns how long the machine has been up, and how many users are logged in.
#[function]
pub fn uptime() -> Result<Map> {
    let text = kernel::read("/proc/uptime")?;
    let seconds: i64 =
        text.split('.').next().unwrap_or_default().parse().explain(|| "/proc/uptime")?;
    let boot = Timestamp::now().checked_sub(SignedDuration::from_secs(seconds))?;
    Ok(map! {
        "seconds" => seconds,
        "since_iso" => date::strftime(TimeZone::UTC.to_datetime(boot), "%Y-%m-%dT%H:%M:%S.%f")?,
        "since_t" => boot.as_second(),
        "days" => seconds / 86_400,
        "time" => format!("{}:{}", seconds % 86_400 / 3600, seconds % 3600 / 60),
        "users" => sessions::all().len(),
    })
}

/// Returns the load averages over 1, 5 and 15 minutes.
#[function]
pub fn loadavg() -> Result<Map> {
    Ok(record("1-min 5-min 15-min", kernel::read("/proc/loadavg")?.split(' ').map(number)))
}

/// Returns how many processors this process may use.
#[function]
pub fn nproc() -> Result<u32> {
    Ok(rustix::thread::sched_getaffinity(None)?.count())
}

/// Returns the kernel's description of its version.
#[function]
pub fn version() -> Result<String> {
    Ok(kernel::read("/proc/version")?.trim().into())
}

/// Returns each process's user and command, by its id.
#[function]
pub fn procs() -> Result<Map> {
    let all = processes::all()?.into_iter();
    Ok(all
        .map(|process| {
            (process.pid.to_string(), map! { "user" => process.user(), "cmd" => process.command() })
        })
        .collect())
}

/// Returns the ids of the processes that match, one on each line.
#[function]
pub fn pid(
    /// A regular expression, looked for in each process's user, id, parent's id and command.
    sig: String,
) -> Result<String> {
    let regex = Regex::new(&sig, Flags::NONE)?;
    let mut pids = Vec::new();
    for process in processes::others()? {
        let line = format!(
            "{} {} {} {}",
            process.user(),
            process.pid,
            process.stat(Stat::Parent),
            process.command()
        );
        if regex.is_found(line.as_str())? {
            pids.push(process.pid.to_string());
        }
    }
    Ok(pids.join("\n"))
}

/// Returns the total and available bytes of file systems.
#[function]
pub fn diskusage(
    /// Paths, and globs for types of file system; all by default.
    #[arg(rest)]
    args: Vec<String>,
) -> Result<Map> {
    let (paths, kinds): (Vec<&String>, Vec<&String>) =
        args.iter().partition(|arg| arg.starts_with('/'));
    let mut mounts = kernel::mounts()?;
    mounts.retain(|mount| {
        args.is_empty() || kinds.iter().any(|kind| glob::matches(kind, &mount.kind))
    });
    let paths: BTreeSet<PathBuf> = paths
        .iter()
        .map(PathBuf::from)
        .chain(mounts.into_iter().map(|mount| mount.point))
        .collect();
    let usage = |path: &PathBuf| {
        let sizes = rustix::fs::statvfs(path)
            .ok()
            .map(|fs| (fs.f_bavail * fs.f_frsize, fs.f_blocks * fs.f_frsize));
        let (available, total) = sizes.unzip();
        map! { "available" => available, "total" => total }
    };
    Ok(paths.iter().filter(|path| path.exists()).map(|path| (path, usage(path))).collect())
}

/// Returns who is logged in and what they run, from `w`.
#[function]
pub fn w(cx: &Context) -> Result<List> {
    let output = cx.command("w").arg("-f").succeed()?.text();
    let mut rows = kernel::rows(&output).skip(1);
    // `-f` toggles this column, which some builds show by default.
    let has_origin = rows.next().is_some_and(|header| header.contains(&"FROM"));
    let session = |mut row: Vec<&str>| {
        if has_origin && row.len() > 2 {
            row.remove(2);
        }
        let mut session = record("user tty login idle jcpu pcpu", &row);
        session.insert("what", row.get(6..).unwrap_or_default().join(" "));
        session
    };
    Ok(rows.map(session).collect())
}

/// Returns what most of the other `status` functions do, by their names.
#[function]
pub fn all_status(cx: &Context) -> Result<Map> {
    Ok(map! {
        "cpuinfo" => cpuinfo()?,
        "cpustats" => cpustats()?,
        "diskstats" => diskstats()?,
        "diskusage" => diskusage(Vec::new())?,
        "loadavg" => loadavg()?,
        "meminfo" => meminfo()?,
        "netdev" => netdev()?,
        "netstats" => netstats()?,
        "uptime" => uptime()?,
        "vmstats" => vmstats()?,
        "w" => w(cx)?,
    })
}

/// Returns the items that settings such as `status.cpustats.custom` list.
#[function]
pub fn custom(cx: &Context) -> Result<Map> {
    let mut chosen = Map::new();
    for (setting, items) in &cx.config().raw {
        let function = setting.as_str().and_then(|setting| setting.strip_suffix(".custom"));
        let Some(function) =
            function.filter(|name| name.starts_with("status.") && *name != "status.custom")
        else {
            continue;
        };
        let all = cx.call(function, &Arguments::new())?;
        for item in items.parse::<OneOrMany<Value>>()?.iter() {
            chosen.insert(item, all.get(item).cloned().unwrap_or_else(|| "UNKNOWN".into()));
        }
    }
    Ok(chosen)
}
