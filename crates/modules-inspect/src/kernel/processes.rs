//! The running processes.

use std::path::{Path, PathBuf};

use brine_function::{Explain, Result};
use brine_host::accounts;

use super::{Counters, read};

/// The kernel cuts names to this many bytes.
const NAME_LIMIT: usize = 15;

/// A process as it was when found. It may end at any time, after which its details read as empty.
pub struct Process {
    pub pid: u32,
    short_name: String,
    /// The fields of `/proc/PID/stat` from the third on.
    stat: Vec<String>,
}

/// Fields of `/proc/PID/stat`, by their number in proc(5).
#[derive(Clone, Copy)]
pub enum Stat {
    State = 3,
    Parent = 4,
    UserTicks = 14,
    SystemTicks = 15,
    ChildrenUserTicks = 16,
    ChildrenSystemTicks = 17,
    Nice = 19,
    Threads = 20,
    StartTicks = 22,
    Processor = 39,
    WaitTicks = 42,
}

/// In order of their ids.
pub fn all() -> Result<Vec<Process>> {
    let entries = std::fs::read_dir("/proc").explain(|| "cannot read /proc")?.flatten();
    let mut pids: Vec<u32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    pids.sort_unstable();
    Ok(pids.into_iter().filter_map(Process::find).collect())
}

/// All but this one, whose command line holds whatever is being looked for.
pub fn others() -> Result<Vec<Process>> {
    let mut processes = all()?;
    processes.retain(|process| process.pid != std::process::id());
    Ok(processes)
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        Self::parse(pid, &read(format!("/proc/{pid}/stat")).ok()?)
    }

    fn parse(pid: u32, stat: &str) -> Option<Self> {
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        Some(Self {
            pid,
            short_name: name.into(),
            stat: fields.split_whitespace().map(String::from).collect(),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }

    pub fn text(&self, name: &str) -> String {
        read(self.path(name)).unwrap_or_default()
    }

    pub fn counters(&self, name: &str) -> Counters {
        Counters::parse(&self.text(name))
    }

    pub fn stat(&self, field: Stat) -> &str {
        self.stat.get(field as usize - Stat::State as usize).map_or("", String::as_str)
    }

    pub fn count(&self, field: Stat) -> u64 {
        self.stat(field).parse().unwrap_or(0)
    }

    pub fn busy_ticks(&self) -> u64 {
        self.count(Stat::UserTicks) + self.count(Stat::SystemTicks)
    }

    pub fn name(&self) -> String {
        let whole = || {
            let program = self.arguments().into_iter().next()?;
            Some(Path::new(&program).file_name()?.to_str()?.to_owned())
                .filter(|name| name.starts_with(&self.short_name))
        };
        (self.short_name.len() >= NAME_LIMIT)
            .then(whole)
            .flatten()
            .unwrap_or_else(|| self.short_name.clone())
    }

    pub fn arguments(&self) -> Vec<String> {
        self.text("cmdline").split_terminator('\0').map(String::from).collect()
    }

    /// As `ps` shows it: the arguments, or for a kernel thread its name in brackets.
    pub fn command(&self) -> String {
        let command = self.arguments().join(" ").trim_end().replace('\n', " ");
        if command.is_empty() { format!("[{}]", self.short_name) } else { command }
    }

    /// The real user's name, or else their number.
    pub fn user(&self) -> String {
        let uid = u32::try_from(self.counters("status").get("Uid")).unwrap_or(u32::MAX);
        accounts::user_by_id(uid).map_or_else(|| uid.to_string(), |user| user.name.clone())
    }

    pub fn status(&self) -> &'static str {
        match self.stat(Stat::State) {
            "R" => "running",
            "S" => "sleeping",
            "D" => "disk-sleep",
            "T" => "stopped",
            "t" => "tracing-stop",
            "Z" => "zombie",
            "X" | "x" => "dead",
            "I" => "idle",
            "P" => "parked",
            _ => "?",
        }
    }

    /// Each open file descriptor with what it refers to.
    pub fn descriptors(&self) -> Vec<(u32, PathBuf)> {
        let entries = std::fs::read_dir(self.path("fd")).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| {
                Some((entry.file_name().to_str()?.parse().ok()?, entry.path().read_link().ok()?))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets_and_spaces() {
        let process = Process::parse(7, "7 (a) b (c) S 1 7 7 0 -1 0 0 0 0 0 30 12").unwrap();
        assert_eq!(
            (process.name().as_str(), process.status(), process.busy_ticks()),
            ("a) b (c", "sleeping", 42)
        );
    }
}
