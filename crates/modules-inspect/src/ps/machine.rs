//! What the whole machine uses.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_formats::date;
use brine_function::prelude::*;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::kernel::{self, Counters, Mount, seconds, sessions};
use crate::record;

/// To one decimal place.
fn percent(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { (part as f64 * 1000.0 / whole as f64).round() / 10.0 }
}

/// The time counters of each processor, or of all together.
fn processor_ticks(per_cpu: bool) -> Result<Vec<Vec<u64>>> {
    let rows = Counters::read("/proc/stat")?.0.into_iter();
    Ok(rows
        .filter(|(name, _)| name.starts_with("cpu") && (name != "cpu") == per_cpu)
        .map(|(_, ticks)| ticks)
        .collect())
}

fn each_or_only(mut values: impl Iterator<Item = impl Into<Value>>, each: bool) -> Value {
    if each { values.collect::<List>().into() } else { values.next().into() }
}

/// Returns how busy the processors are over an interval, in percent.
#[function]
pub fn cpu_percent(
    /// How many seconds to measure for.
    #[arg(default = Duration::from_millis(100))]
    interval: Duration,
    /// Return a figure for each processor.
    per_cpu: bool,
) -> Result<Value> {
    let before = processor_ticks(per_cpu)?;
    std::thread::sleep(interval);
    let busy = |(old, new): (&Vec<u64>, Vec<u64>)| {
        // Guest time comes after these eight, and is counted in user time already.
        let spent: Vec<u64> =
            new.iter().zip(old).take(8).map(|(new, old)| new.saturating_sub(*old)).collect();
        let (total, idle): (u64, u64) = (spent.iter().sum(), spent.iter().skip(3).take(2).sum());
        percent(total - idle, total)
    };
    Ok(each_or_only(before.iter().zip(processor_ticks(per_cpu)?).map(busy), per_cpu))
}

/// Returns the seconds that the processors have spent in each mode.
#[function]
pub fn cpu_times(
    /// Return the times of each processor.
    per_cpu: bool,
) -> Result<Value> {
    const MODES: &str = "user nice system idle iowait irq softirq steal guest guest_nice";
    let times = processor_ticks(per_cpu)?
        .into_iter()
        .map(|ticks| record(MODES, ticks.into_iter().map(seconds)));
    Ok(each_or_only(times, per_cpu))
}

/// Returns the number of processors that are online.
#[function]
pub fn num_cpus() -> Result<usize> {
    Ok(processor_ticks(true)?.len())
}

fn memory_bytes() -> Result<impl Fn(&str) -> u64> {
    let meminfo = Counters::read("/proc/meminfo")?;
    Ok(move |name: &str| meminfo.get(name) * 1024)
}

/// Returns the use of memory, in bytes.
#[function]
pub fn virtual_memory() -> Result<Map> {
    let bytes = memory_bytes()?;
    let (total, available) = (bytes("MemTotal"), bytes("MemAvailable"));
    let used = total.saturating_sub(available);
    Ok(map! {
        "total" => total,
        "available" => available,
        "percent" => percent(used, total),
        "used" => used,
        "free" => bytes("MemFree"),
        "active" => bytes("Active"),
        "inactive" => bytes("Inactive"),
        "buffers" => bytes("Buffers"),
        "cached" => bytes("Cached") + bytes("SReclaimable"),
        "shared" => bytes("Shmem"),
        "slab" => bytes("Slab"),
    })
}

/// Returns the use of swap space, in bytes.
#[function]
pub fn swap_memory() -> Result<Map> {
    let (bytes, paging) = (memory_bytes()?, Counters::read("/proc/vmstat")?);
    let (total, free) = (bytes("SwapTotal"), bytes("SwapFree"));
    let used = total.saturating_sub(free);
    let [sin, sout] =
        ["pswpin", "pswpout"].map(|name| paging.get(name) * rustix::param::page_size() as u64);
    Ok(
        map! { "total" => total, "used" => used, "free" => free, "percent" => percent(used, total), "sin" => sin, "sout" => sout },
    )
}

/// Returns the size of memory, in bytes.
#[function]
pub fn total_physical_memory() -> Result<u64> {
    Ok(memory_bytes()?("MemTotal"))
}

fn partitions(all: bool) -> Result<Vec<Mount>> {
    let kinds = kernel::read("/proc/filesystems")?;
    let on_a_device =
        |kind: &str| kind == "zfs" || kinds.lines().any(|line| line.trim_start() == kind);
    let mut mounts = kernel::mounts()?;
    mounts.retain(|mount| all || on_a_device(&mount.kind));
    Ok(mounts)
}

fn describe(mount: &Mount) -> Map {
    let device = if mount.device == "none" { "" } else { &mount.device };
    map! { "device" => device, "mountpoint" => &mount.point, "fstype" => &mount.kind, "opts" => &mount.options }
}

/// Returns the mounted file systems.
#[function]
pub fn disk_partitions(
    /// Include those that are on no device.
    all: bool,
) -> Result<List> {
    Ok(partitions(all)?.iter().map(describe).collect())
}

/// Returns the use of the file system that holds a path, in bytes.
#[function]
pub fn disk_usage(
    /// Any path on the file system.
    path: PathBuf,
) -> Result<Map> {
    let fs = rustix::fs::statvfs(&path).explain(|| path.display())?;
    let (used, free) =
        (fs.f_blocks.saturating_sub(fs.f_bfree) * fs.f_frsize, fs.f_bavail * fs.f_frsize);
    Ok(
        map! { "total" => fs.f_blocks * fs.f_frsize, "used" => used, "free" => free, "percent" => percent(used, used + free) },
    )
}

/// Returns the mounted file systems with their use.
#[function]
pub fn disk_partition_usage(
    /// Include those that are on no device.
    all: bool,
) -> Result<Vec<Map>> {
    let with_usage =
        |mount: Mount| Ok(describe(&mount).into_iter().chain(disk_usage(mount.point)?).collect());
    partitions(all)?.into_iter().map(with_usage).collect()
}

/// Returns when the machine started, in seconds since 1970.
#[function]
pub fn boot_time(
    /// A layout, as for `strftime`, to return the local time as text.
    time_format: Option<String>,
) -> Result<Value> {
    let boot = kernel::boot_time()?;
    let Some(format) = time_format.filter(|format| !format.is_empty()) else {
        return Ok(boot.into());
    };
    Ok(date::strftime(
        TimeZone::system().to_datetime(Timestamp::from_second(boot.try_into()?)?),
        &format,
    )?
    .into())
}

/// Sums rows of counters. Each of `columns` is a name, its place in a row, and a factor.
fn totals(rows: &[Vec<u64>], columns: &[(&str, usize, u64)]) -> Map {
    let sum = |place: usize| rows.iter().filter_map(|row| row.get(place)).sum::<u64>();
    columns.iter().map(|(name, place, factor)| (name, sum(*place) * factor)).collect()
}

/// Returns the traffic counters of all interfaces together, or of one; false if there is no such one.
#[function]
pub fn network_io_counters(
    /// The interface's name.
    interface: Option<String>,
) -> Result<Value> {
    #[rustfmt::skip]
    const COLUMNS: &[(&str, usize, u64)] = &[
        ("bytes_sent", 8, 1), ("bytes_recv", 0, 1), ("packets_sent", 9, 1), ("packets_recv", 1, 1),
        ("errin", 2, 1), ("errout", 10, 1), ("dropin", 3, 1), ("dropout", 11, 1),
    ];
    let rows = Counters::read("/proc/net/dev")?.0.into_iter();
    let rows = rows.filter(|(name, _)| interface.as_ref().is_none_or(|wanted| wanted == name));
    let rows: Vec<_> = rows.map(|(_, numbers)| numbers).collect();
    Ok(if rows.is_empty() { false.into() } else { totals(&rows, COLUMNS).into() })
}

/// Returns the counters of all disks together, or of one device; false if there is no such one.
#[function]
pub fn disk_io_counters(
    /// The device's name, such as `sda1`.
    device: Option<String>,
) -> Result<Value> {
    const SECTOR: u64 = 512;
    #[rustfmt::skip]
    const COLUMNS: &[(&str, usize, u64)] = &[
        ("read_count", 0, 1), ("write_count", 4, 1), ("read_bytes", 2, SECTOR), ("write_bytes", 6, SECTOR),
        ("read_time", 3, 1), ("write_time", 7, 1), ("read_merged_count", 1, 1), ("write_merged_count", 5, 1),
        ("busy_time", 9, 1),
    ];
    let is_disk = |name: &str| Path::new("/sys/block").join(name.replace('/', "!")).exists();
    let counters = |row: Vec<&str>| match row[..] {
        [_, _, name, ref numbers @ ..]
            if device.as_ref().map_or_else(|| is_disk(name), |wanted| wanted == name) =>
        {
            numbers.iter().map(|number| number.parse().ok()).collect()
        }
        _ => None,
    };
    let rows: Vec<Vec<u64>> =
        kernel::rows(&kernel::read("/proc/diskstats")?).filter_map(counters).collect();
    Ok(if rows.is_empty() && device.is_some() {
        false.into()
    } else {
        totals(&rows, COLUMNS).into()
    })
}

/// Returns the users who are logged in.
#[function]
pub fn get_users() -> List {
    let describe = |session: sessions::Session| {
        map! {
            "name" => session.user,
            "terminal" => session.terminal,
            "host" => session.host,
            "started" => f64::from(session.started),
            "pid" => session.pid,
        }
    };
    sessions::all().into_iter().map(describe).collect()
}
