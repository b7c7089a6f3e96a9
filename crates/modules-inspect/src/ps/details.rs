//! What one process is and uses.

use std::cmp::Reverse;
use std::time::Duration;

use brine_function::did_you_mean;
use brine_function::prelude::*;
use brine_value::ListKind;

use crate::kernel::processes::{self, Process, Stat};
use crate::kernel::{self, Counters, seconds};
use crate::{number, record};

/// Returns the processes that use the most processor time over an interval.
#[function]
pub fn top(
    /// How many to return.
    #[arg(default = 5)]
    num_processes: usize,
    /// How many seconds to measure for.
    #[arg(default = Duration::from_secs(3))]
    interval: Duration,
) -> Result<List> {
    let before = processes::all()?;
    std::thread::sleep(interval);
    let measure = |old: &Process| {
        Process::find(old.pid).map(|new| (new.busy_ticks().saturating_sub(old.busy_ticks()), new))
    };
    let mut measured: Vec<_> = before.iter().filter_map(measure).collect();
    measured.sort_by_key(|(ticks, _)| Reverse(*ticks));
    let describe = |(_, process): &(u64, Process)| {
        let arguments = process.arguments();
        map! {
            "cmd" => if arguments.is_empty() { Value::from(process.name()) } else { arguments.into() },
            "user" => process.user(),
            "status" => process.status(),
            "pid" => process.pid,
            "create_time" => started(process),
            "cpu" => record("user system children_user children_system iowait", times(process)),
            "mem" => record("rss vms shared text lib data dirty", memory(process)),
        }
    };
    Ok(measured.iter().take(num_processes).map(describe).collect())
}

/// Returns details of a process.
#[function]
pub fn proc_info(
    /// The process's id.
    pid: u32,
    /// The details wanted, such as `name` and `cmdline`; all by default.
    attrs: OneOrMany<String>,
) -> Result<Map> {
    let process = Process::find(pid).explain(|| format!("there is no process {pid}"))?;
    let names = || DETAILS.iter().map(|(name, _)| *name);
    if let Some(unknown) = attrs.iter().find(|wanted| !names().any(|name| name == *wanted)) {
        bail!("Brine has no process detail `{unknown}`{}", did_you_mean(unknown, names()));
    }
    let wanted = DETAILS
        .iter()
        .filter(|(name, _)| attrs.is_empty() || attrs.iter().any(|wanted| wanted == name));
    Ok(wanted.map(|(name, detail)| (name, detail(&process))).collect())
}

type Detail = fn(&Process) -> Value;

const DETAILS: &[(&str, Detail)] = &[
    ("pid", |process| process.pid.into()),
    ("ppid", |process| process.count(Stat::Parent).into()),
    ("name", |process| process.name().into()),
    ("cmdline", |process| process.arguments().into()),
    ("exe", |process| process.path("exe").read_link().ok().into()),
    ("cwd", |process| process.path("cwd").read_link().ok().into()),
    ("status", |process| process.status().into()),
    ("username", |process| process.user().into()),
    ("uids", |process| tuple(process.counters("status").all("Uid").iter().take(3).copied())),
    ("gids", |process| tuple(process.counters("status").all("Gid").iter().take(3).copied())),
    ("nice", |process| number(process.stat(Stat::Nice))),
    ("create_time", |process| started(process).into()),
    ("cpu_num", |process| process.count(Stat::Processor).into()),
    ("cpu_times", |process| tuple(times(process))),
    ("memory_info", |process| tuple(memory(process))),
    ("memory_percent", |process| memory_percent(process).into()),
    ("num_threads", |process| process.count(Stat::Threads).into()),
    ("num_fds", |process| process.descriptors().len().into()),
    ("num_ctx_switches", |process| {
        picked(process, "status", &["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"])
    }),
    ("io_counters", |process| {
        picked(process, "io", &["syscr", "syscw", "read_bytes", "write_bytes", "rchar", "wchar"])
    }),
    ("environ", |process| {
        process
            .text("environ")
            .split('\0')
            .filter_map(|pair| pair.split_once('='))
            .collect::<Map>()
            .into()
    }),
];

fn tuple(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    items.into_iter().collect::<List>().with_kind(ListKind::Tuple).into()
}

fn picked(process: &Process, file: &str, names: &[&str]) -> Value {
    let counters = process.counters(file);
    tuple(names.iter().map(|name| counters.get(name)))
}

fn started(process: &Process) -> Option<f64> {
    Some(kernel::boot_time().ok()? as f64 + seconds(process.count(Stat::StartTicks)))
}

fn times(process: &Process) -> [f64; 5] {
    [
        Stat::UserTicks,
        Stat::SystemTicks,
        Stat::ChildrenUserTicks,
        Stat::ChildrenSystemTicks,
        Stat::WaitTicks,
    ]
    .map(|field| seconds(process.count(field)))
}

/// In bytes, with the resident size first.
fn memory(process: &Process) -> [u64; 7] {
    let pages: Vec<u64> =
        process.text("statm").split_whitespace().filter_map(|count| count.parse().ok()).collect();
    [1, 0, 2, 3, 4, 5, 6]
        .map(|column| pages.get(column).unwrap_or(&0) * rustix::param::page_size() as u64)
}

fn memory_percent(process: &Process) -> Option<f64> {
    let [resident, ..] = memory(process);
    Some(
        resident as f64 * 100.0
            / (Counters::read("/proc/meminfo").ok()?.get("MemTotal") * 1024) as f64,
    )
}
