//! What is done to a master with a simulated fleet, and what is expected of it.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use brine_diagnostic::{Result, bail, error};
use brine_value::Value;
use brine_wire::link::HEARTBEAT;
use clap::ValueEnum;

use crate::keys::KeyPair;
use crate::peer::{Fleet, Kind};
use crate::process::{Daemon, wait_until};
use crate::report::Report;
use crate::site::Site;
use crate::{Options, tree};

const PINGS: u32 = 5;
const JOBS_AT_ONCE: u32 = 4;
/// A minion whose key is there to be deleted.
const SPARE: &str = "spare";
/// Between jobs for minions that are back, while others are not.
const PROBE_PAUSE: Duration = Duration::from_secs(1);
/// When the run stops waiting for a fleet that misses its goal.
const GIVING_UP: Duration = Duration::from_secs(300);
const PATIENT: &str = "--timeout=300";
const LOG_LINES: usize = 5;

#[derive(Clone, Copy, ValueEnum)]
pub enum Scenario {
    /// Nothing but heartbeats
    Idle,
    /// `test.ping` of all
    Ping,
    /// Many jobs, with the master's memory watched
    Jobs,
    /// A job that outlasts `--timeout`, so that stock minions are asked about it
    SlowJob,
    /// Pillar for all at once
    Pillar,
    /// The requests and the return of a highstate, from all at once
    Highstate,
    /// A key is deleted, which replaces the publish key
    Rotation,
    /// The master is stopped and started
    Restart,
}

struct Trial<'a> {
    options: &'a Options,
    report: &'a mut Report,
    master: Daemon,
    fleet: Fleet,
    site: &'a Site,
    /// Of the masters that have been stopped.
    peak_megabytes: f64,
}

pub fn run(
    options: &Options,
    kind: Kind,
    keys: &[Arc<KeyPair>],
    report: &mut Report,
) -> Result<()> {
    report.heading(&format!("{} {kind:?} peers", keys.len()));
    let site = Site::new(options)?;
    let fleet = Fleet::new(options, kind, keys, &site)?;
    let master = site.start_master()?;
    let mut trial = Trial { options, report, master, fleet, site: &site, peak_megabytes: 0.0 };
    let ended = trial.run();
    site.log().lines().take(LOG_LINES).for_each(|line| println!("  The master said: {line}"));
    ended
}

/// How one of many jobs went.
#[derive(Clone, Copy)]
struct Echo {
    /// How many minions echoed the job's number.
    returns: usize,
    /// The master's memory afterwards.
    megabytes: f64,
}

impl Trial<'_> {
    fn run(&mut self) -> Result<()> {
        self.connect()?;
        for scenario in &self.options.scenarios {
            match scenario {
                Scenario::Idle => self.idle(),
                Scenario::Ping => self.ping(),
                Scenario::Jobs => self.many_jobs(),
                Scenario::SlowJob => self.slow_job(),
                Scenario::Pillar => {
                    self.all_at_once("pillar", "saltutil.refresh_pillar", &true.into())
                }
                Scenario::Highstate => {
                    let states = tree::unchanged_states(self.options.states);
                    self.all_at_once("highstate", "state.apply", &states.into())
                }
                Scenario::Rotation => self.rotation(),
                Scenario::Restart => self.restart(),
            }?;
        }
        let peak = self.peak_megabytes.max(self.master.peak_megabytes()?);
        self.report.under("master's peak memory", peak, "MB", 300.0);
        let mistakes = self.fleet.mistakes();
        self.report.exactly("wrong answers from the master", mistakes.len(), 0);
        mistakes.iter().take(LOG_LINES).for_each(|mistake| println!("    {mistake}"));
        Ok(())
    }

    fn connect(&mut self) -> Result<()> {
        let (empty, started) = (self.master.resident_megabytes()?, Instant::now());
        self.fleet.start()?;
        if !wait_until(GIVING_UP, || Ok(self.fleet.ready().count() == self.fleet.size()))? {
            bail!("only {} minions have connected", self.fleet.ready().count());
        }
        self.report.note("start: all signed in, with pillar", seconds_since(started), "s");
        self.note_cpu("start", Duration::ZERO)?;
        self.report.note("start: master's memory without minions", empty, "MB");
        self.note_memory("start")?;
        self.report.note("start: master's open files", self.master.descriptors()? as f64, "");
        Ok(())
    }

    fn idle(&mut self) -> Result<()> {
        let cpu = self.master.cpu()?;
        thread::sleep(HEARTBEAT);
        let share = (self.master.cpu()? - cpu).div_duration_f64(HEARTBEAT);
        self.report.note("idle: master's CPU", share * 100.0, "% of a core");
        Ok(())
    }

    fn ping(&mut self) -> Result<()> {
        let (cpu, started) = (self.master.cpu()?, Instant::now());
        let returns = (0..PINGS).map(|_| self.ping_of("*")).collect::<Result<Vec<_>>>()?;
        let (pings, fewest) = (f64::from(PINGS), returns.into_iter().min().unwrap_or(0));
        self.report.exactly("ping: minions that returned", fewest, self.fleet.size());
        let each = self.microseconds_a_minion(cpu)? / pings;
        self.report.under("ping: master's CPU a minion", each, "µs", 100.0);
        self.report.note("ping: the whole command", seconds_since(started) * 1e3 / pings, "ms");
        Ok(())
    }

    /// The first fifth of the jobs fills caches. Growth is from the mean of the second fifth to that of the last.
    fn many_jobs(&mut self) -> Result<()> {
        let (jobs, stored, cpu) =
            (self.options.jobs, self.site.job_store_bytes(), self.master.cpu()?);
        let fifth = |number| self.echo_jobs(jobs * number / 5..jobs * (number + 1) / 5);
        let fifths = (0..5).map(fifth).collect::<Result<Vec<_>>>()?;
        let returns = fifths.iter().flatten().map(|echo| echo.returns).sum();
        let expected = (0..jobs).map(|job| self.fleet.group(job).1).sum();
        self.report.exactly(&format!("{jobs} jobs: right returns"), returns, expected);
        let mean = |echoes: &[Echo]| {
            echoes.iter().map(|echo| echo.megabytes).sum::<f64>() / echoes.len().max(1) as f64
        };
        let growth = mean(&fifths[4]) - mean(&fifths[1]);
        self.report.under(&format!("{jobs} jobs: growth of master's memory"), growth, "MB", 10.0);
        self.note_memory(&format!("{jobs} jobs"))?;
        let each = (self.master.cpu()? - cpu).as_secs_f64() * 1e3 / f64::from(jobs);
        self.report.note(&format!("{jobs} jobs: master's CPU a job"), each, "ms");
        let bytes = self.site.job_store_bytes().saturating_sub(stored) as f64 / expected as f64;
        self.report.note(&format!("{jobs} jobs: job store a return"), bytes, "B");
        Ok(())
    }

    fn echo_jobs(&self, numbers: std::ops::Range<u32>) -> Result<Vec<Echo>> {
        let (site, fleet, master) = (self.site, &self.fleet, &self.master);
        let echo = |number: u32| {
            let text = format!("job-{number}");
            let results = site.salt(&[PATIENT, &fleet.group(number).0, "test.echo", &text])?;
            let returns = results.values().filter(|result| **result == *text).count();
            Ok(Echo { returns, megabytes: master.resident_megabytes()? })
        };
        thread::scope(|scope| {
            let lane = |first| {
                let share = (numbers.start + first..numbers.end).step_by(JOBS_AT_ONCE as usize);
                scope.spawn(move || share.map(echo).collect::<Result<Vec<_>>>())
            };
            let lanes: Vec<_> = (0..JOBS_AT_ONCE).map(lane).collect();
            Ok(lanes.into_iter().map(joined).collect::<Result<Vec<_>>>()?.concat())
        })
    }

    fn slow_job(&mut self) -> Result<()> {
        if self.fleet.kind() == Kind::Brine {
            return Ok(());
        }
        let cpu = self.master.cpu()?;
        let returns =
            count_of(self.site, &["--timeout=1", "*", "load.run_until_asked_twice"], &true.into())?;
        self.report.exactly("slow job: minions that returned", returns, self.fleet.size());
        self.note_cpu("slow job", cpu)
    }

    fn all_at_once(&mut self, name: &str, function: &str, result: &Value) -> Result<()> {
        let (cpu, lost, started) = (self.master.cpu()?, self.fleet.lost_requests(), Instant::now());
        let returns = count_of(self.site, &[PATIENT, "*", function], result)?;
        self.report.exactly(&format!("{name}: minions served"), returns, self.fleet.size());
        let lost = self.fleet.lost_requests() - lost;
        self.report.exactly(&format!("{name}: requests dropped or timed out"), lost, 0);
        self.report.note(&format!("{name}: the whole command"), seconds_since(started), "s");
        self.note_cpu(name, cpu)?;
        self.report.note(
            &format!("{name}: master's peak so far"),
            self.master.peak_megabytes()?,
            "MB",
        );
        Ok(())
    }

    /// Minions learn of the new key from the next job, which they must still run.
    fn rotation(&mut self) -> Result<()> {
        self.site.accept(SPARE, self.fleet.any_public_key())?;
        let (site, cpu, started) = (self.site, self.master.cpu()?, Instant::now());
        site.delete_key(SPARE)?;
        // A Brine minion's jobs do not come under the publish key.
        if self.fleet.kind() == Kind::Stock {
            self.fleet.forget_readiness();
        }
        let returns = thread::scope(|scope| {
            let first_job =
                scope.spawn(|| count_of(site, &[PATIENT, "*", "test.ping"], &true.into()));
            self.watch_recovery("rotation", started, cpu, || first_job.is_finished())?;
            joined(first_job)
        })?;
        self.report.exactly("rotation: returns of the first job", returns, self.fleet.size());
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.peak_megabytes = self.peak_megabytes.max(self.master.peak_megabytes()?);
        let started = Instant::now();
        self.master.stop()?;
        self.fleet.forget_readiness();
        self.master = self.site.start_master()?;
        self.report.note("restart: the master takes commands again", seconds_since(started), "s");
        self.watch_recovery("restart", started, Duration::ZERO, || true)?;
        let returns = self.ping_of("*")?;
        self.report.exactly("restart: minions that return afterwards", returns, self.fleet.size());
        Ok(())
    }

    /// Waits until all are back, and meanwhile pings those that are, one at a time.
    fn watch_recovery(
        &mut self,
        name: &str,
        started: Instant,
        cpu: Duration,
        is_done: impl Fn() -> bool,
    ) -> Result<()> {
        let (mut probes, mut answered, mut slowest) = (0, 0, 0f64);
        let is_whole = || Ok(is_done() && self.fleet.ready().count() == self.fleet.size());
        while started.elapsed() < GIVING_UP {
            if let Some(id) = fastrand::choice(self.fleet.ready().collect::<Vec<_>>()) {
                let asked = Instant::now();
                (probes, answered) = (probes + 1, answered + self.ping_of(id)?);
                slowest = slowest.max(seconds_since(asked));
            }
            if wait_until(PROBE_PAUSE, is_whole)? {
                break;
            }
        }
        let (seconds, back) = (seconds_since(started), self.fleet.ready().count());
        self.report.exactly(&format!("{name}: minions back"), back, self.fleet.size());
        self.report.under(&format!("{name}: all back after"), seconds, "s", 60.0);
        self.report.exactly(&format!("{name}: jobs served meanwhile"), answered, probes);
        self.report.under(&format!("{name}: the slowest of them"), slowest, "s", 5.0);
        self.note_cpu(name, cpu)
    }

    /// With the timeouts that a user has by default, unless time is not judged.
    fn ping_of(&self, target: &str) -> Result<usize> {
        let timeout = if self.options.answers_only { PATIENT } else { "--timeout=5" };
        count_of(self.site, &[timeout, target, "test.ping"], &true.into())
    }

    fn note_cpu(&self, name: &str, before: Duration) -> Result<()> {
        let each = self.microseconds_a_minion(before)?;
        self.report.note(&format!("{name}: master's CPU a minion"), each, "µs");
        Ok(())
    }

    fn note_memory(&self, name: &str) -> Result<()> {
        let megabytes = self.master.resident_megabytes()?;
        self.report.note(&format!("{name}: master's memory afterwards"), megabytes, "MB");
        Ok(())
    }

    fn microseconds_a_minion(&self, before: Duration) -> Result<f64> {
        Ok((self.master.cpu()? - before).as_secs_f64() * 1e6 / self.fleet.size() as f64)
    }
}

/// How many minions give this result.
fn count_of(site: &Site, words: &[&str], expected: &Value) -> Result<usize> {
    Ok(site.salt(words)?.values().filter(|result| *result == expected).count())
}

fn joined<T>(thread: thread::ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| error!("a thread has panicked"))?
}

fn seconds_since(moment: Instant) -> f64 {
    moment.elapsed().as_secs_f64()
}
