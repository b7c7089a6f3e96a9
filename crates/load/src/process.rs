//! A daemon under test, and what the kernel says that it uses.

use std::fs;
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_diagnostic::{Explain, Result};
use rustix::process::{Pid, Signal, kill_process};

/// It is killed when dropped.
pub struct Daemon(pub Child);

impl Daemon {
    /// Asks it to end, as a service manager would, and waits until it has.
    pub fn stop(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.0), Signal::TERM)?;
        Ok(self.0.wait().map(drop)?)
    }

    /// Of all its threads, in user and kernel mode.
    pub fn cpu(&self) -> Result<Duration> {
        let stat = self.read("stat")?;
        let ticks = after_name(&stat).skip(11).take(2).map(str::parse::<u32>);
        let ticks = ticks.sum::<Result<u32, _>>()?;
        Ok(Duration::from_secs(ticks.into())
            / rustix::param::clock_ticks_per_second().try_into()?)
    }

    pub fn resident_megabytes(&self) -> Result<f64> {
        self.megabytes("VmRSS:")
    }

    pub fn peak_megabytes(&self) -> Result<f64> {
        self.megabytes("VmHWM:")
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.0.id()))?.count())
    }

    /// Zombies count too.
    pub fn children(&self) -> Result<usize> {
        let own = self.0.id().to_string();
        let stats = fs::read_dir("/proc")?
            .filter_map(|entry| fs::read_to_string(entry.ok()?.path().join("stat")).ok());
        Ok(stats.filter(|stat| after_name(stat).nth(1) == Some(&own)).count())
    }

    fn megabytes(&self, label: &str) -> Result<f64> {
        let status = self.read("status")?;
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix(label)?.strip_suffix("kB"));
        Ok(kibibytes.explain(|| "the daemon has ended")?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }

    fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(format!("/proc/{}/{name}", self.0.id()))?)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The fields of a `stat` file from the state on. The name before them may hold spaces.
fn after_name(stat: &str) -> impl Iterator<Item = &str> {
    stat.rsplit(')').next().unwrap_or_default().split_whitespace()
}

/// Whether the condition came true in time.
pub fn wait_until(limit: Duration, mut condition: impl FnMut() -> Result<bool>) -> Result<bool> {
    let started = Instant::now();
    while !condition()? {
        if started.elapsed() > limit {
            return Ok(false);
        }
        sleep(Duration::from_millis(50));
    }
    Ok(true)
}
