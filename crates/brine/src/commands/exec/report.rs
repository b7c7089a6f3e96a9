//! Showing what becomes of a job, and the exit status that follows from it.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use brine_config::Config;
use brine_diagnostic::{Result, error};
use brine_function::services::{Absent, FleetJob, JobUpdate, MinionReturn, Published};
use brine_output::Outputter;
use brine_output::fleet::{Tally, names};
use brine_output::progress::{Meter, suspended};
use brine_value::{Map, Value, map};

use super::options::Options;
use crate::commands::master::shared::NO_MINIONS_MATCHED;
use crate::exit::{Ending, Status, Stop};
use crate::printer::{Printer, print_line};

const RULE: &str = "-------------------------------------------";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    AsTheyCome,
    Batches,
    OneDocument,
    Manuals,
    SummaryOnly,
}

pub struct Report<'a> {
    options: &'a Options,
    config: &'a Config,
    printer: Printer,
    layout: Layout,
    on_terminal: bool,
    published: Published,
    meter: Option<Meter>,
    /// The minions that are working, with how far each has come.
    working: BTreeMap<String, String>,
    tally: Tally,
    /// What is printed only at the end.
    held: Map,
    returned: usize,
    failed: Vec<String>,
    not_connected: Vec<String>,
    not_responding: Vec<String>,
    worst_retcode: i32,
    /// The job is followed to its end even if its output cannot be written.
    unwritten: Option<Stop>,
}

impl<'a> Report<'a> {
    pub fn new(options: &'a Options, config: &'a Config, job: &FleetJob, printer: Printer) -> Self {
        let layout = match () {
            () if job.function == "sys.doc" => Layout::Manuals,
            () if options.is_static => Layout::OneDocument,
            () if job.batch.is_some() => Layout::Batches,
            () if options.progress => Layout::SummaryOnly,
            () => Layout::AsTheyCome,
        };
        Self {
            options,
            config,
            printer,
            layout,
            on_terminal: io::stderr().is_terminal()
                && (io::stdout().is_terminal() || options.progress),
            published: Published::default(),
            meter: None,
            working: BTreeMap::new(),
            tally: Tally::default(),
            held: Map::new(),
            returned: 0,
            failed: Vec::new(),
            not_connected: Vec::new(),
            not_responding: Vec::new(),
            worst_retcode: 0,
            unwritten: None,
        }
    }

    pub fn shows_progress(&self) -> bool {
        self.on_terminal
    }

    pub fn hear(&mut self, update: JobUpdate) {
        if let Err(stop) = self.show(update) {
            self.unwritten.get_or_insert(stop);
        }
        if let Some(meter) = &self.meter {
            let first =
                self.working.iter().take(16).map(|(minion, how_far)| format!("{minion}{how_far}"));
            meter.working_on(&first.collect::<Vec<_>>().join(", "));
        }
    }

    fn show(&mut self, update: JobUpdate) -> Result<(), Stop> {
        match update {
            JobUpdate::Published(published) => return self.begin(published),
            JobUpdate::BatchStarted(minions) if self.layout == Layout::Batches => {
                return print_line(format!("\nExecuting run on {}\n", Value::from(minions).repr()));
            }
            JobUpdate::BatchStarted(_) => {}
            JobUpdate::Running(minion) => drop(self.working.entry(minion).or_default()),
            JobUpdate::Progress { minion, done, total } => {
                self.working.insert(minion, format!(" {done}/{total}"));
            }
            JobUpdate::Declined(minion) => self.count(&minion, false),
            JobUpdate::Returned(minion, returned) => return self.show_return(&minion, returned),
            JobUpdate::Absent(minion, absent) => return self.show_absence(&minion, &absent),
            JobUpdate::Halted(minions) => {
                tell(&format!("After a failure, the job is not sent to {}\n", names(&minions)));
            }
        }
        Ok(())
    }

    fn begin(&mut self, published: Published) -> Result<(), Stop> {
        self.published = published;
        let Some(jid) = &self.published.jid else { return print_line(NO_MINIONS_MATCHED.into()) };
        self.meter = self.on_terminal.then(|| Meter::start(self.published.minions.len()));
        match self.layout {
            Layout::OneDocument | Layout::Manuals => Ok(()),
            _ if self.options.verbose => {
                let title = format!("Executing job with jid {jid}");
                print_line(format!("{title}\n{}\n", "-".repeat(title.len())))
            }
            _ if self.config.flag("show_jid") => print_line(format!("jid: {jid}")),
            _ => Ok(()),
        }
    }

    fn show_return(&mut self, minion: &str, returned: MinionReturn) -> Result<(), Stop> {
        let MinionReturn { value, retcode, outputter } = returned;
        self.returned += 1;
        self.count(minion, retcode != 0);
        self.tally.returned(minion, &value, retcode);
        if retcode != 0 {
            self.failed.push(minion.into());
            self.worst_retcode = self.worst_retcode.max(retcode).max(1);
        }
        let outputter = outputter.as_deref().map_or(Outputter::Nested, Outputter::named);
        let shown = match self.layout {
            Layout::SummaryOnly => return Ok(()),
            Layout::OneDocument | Layout::Manuals => {
                self.held.insert(minion, value);
                return Ok(());
            }
            Layout::Batches if self.printer.outputter_for(outputter) != Outputter::Highstate => {
                map! { "retcode" => retcode, "jid" => self.published.jid.as_ref(), minion => value }
            }
            Layout::Batches | Layout::AsTheyCome => map! { minion => value },
        };
        self.printer.print(&shown.into(), outputter, retcode)
    }

    fn show_absence(&mut self, minion: &str, absent: &Absent) -> Result<(), Stop> {
        self.count(minion, true);
        let is_shown = self.config.raw.get("show_timeout").is_none_or(Value::is_truthy);
        if self.options.hide_timeout || !is_shown {
            return Ok(());
        }
        self.tally.absent(minion, &absent.reason);
        self.worst_retcode = self.worst_retcode.max(1);
        if absent.was_sent { &mut self.not_responding } else { &mut self.not_connected }
            .push(minion.into());
        // Programs look for how these begin.
        let text = match &self.published.jid {
            Some(jid) if absent.was_sent => format!(
                "Minion did not return. [No response]\nIf it returns later, this shows the result:\n\nsalt-run jobs.lookup_jid {jid}"
            ),
            _ => "Minion did not return. [Not connected]".into(),
        };
        match self.layout {
            Layout::SummaryOnly | Layout::Manuals => {}
            Layout::OneDocument => drop(self.held.insert(minion, text)),
            Layout::Batches if !absent.was_sent => {
                print_line(format!("Minion {minion} did not respond. No job will be sent."))?;
            }
            Layout::Batches | Layout::AsTheyCome => {
                self.printer.print(&map! { minion => text }.into(), Outputter::NoReturn, 1)?;
            }
        }
        tell(&format!("{minion}: {}\n", absent.reason));
        Ok(())
    }

    fn count(&mut self, minion: &str, failed: bool) {
        self.working.remove(minion);
        if let Some(meter) = &mut self.meter {
            meter.step_done(false, failed);
        }
    }

    pub fn finish(mut self, followed: Result<()>) -> Ending {
        self.meter = None;
        if followed.is_err() && self.held.is_empty() {
            return followed.map(|()| Status::FAILURE).map_err(Stop::from);
        }
        if self.published.jid.is_none() {
            self.printer.print(&Map::new().into(), Outputter::Nested, 0)?;
            return Err(super::no_return());
        }
        self.show_missing()?;
        match self.layout {
            Layout::OneDocument => {
                self.printer.print(&(&self.held).into(), Outputter::Nested, 0)?
            }
            Layout::Manuals => self.print_manuals()?,
            _ => {}
        }
        followed?;
        let wants_counts = self.config.flag("cli_summary")
            && self.layout != Layout::Manuals
            && !self.config.flag("output");
        if wants_counts || self.layout == Layout::SummaryOnly {
            print_line(self.counts())?;
        }
        if self.on_terminal && self.layout != Layout::Manuals {
            tell(&self.tally.summary(self.printer.settings()));
        }
        match self.unwritten {
            Some(stop) => Err(stop),
            None if self.layout == Layout::Batches || self.worst_retcode == 0 => {
                Ok(Status::from_retcode(self.worst_retcode))
            }
            None => Err(error!("ERROR: Minions returned with non-zero exit code").into()),
        }
    }

    /// A listed id without a key is no minion, so it stays out of a document of returns.
    fn show_missing(&mut self) -> Result<(), Stop> {
        let absent = Absent { was_sent: false, reason: "no accepted key has this id".into() };
        for minion in std::mem::take(&mut self.published.missing) {
            self.show_absence(&minion, &absent)?;
            self.held.remove(&minion);
        }
        Ok(())
    }

    fn print_manuals(&mut self) -> Result<(), Stop> {
        let all = self.held.values().filter_map(Value::as_map).flatten();
        let mut manuals: Map = all.filter(|(_, manual)| manual.is_truthy()).collect();
        manuals.sort_keys();
        manuals.iter().try_for_each(|(name, manual)| match self.config.flag("output") {
            true => self.printer.print(&map! { name => manual }.into(), Outputter::Nested, 0),
            false => print_line(format!("{name}:\n{manual}\n")),
        })
    }

    fn counts(&self) -> String {
        let absent = self.not_connected.len() + self.not_responding.len();
        let mut text = format!(
            "\n\n{RULE}\nSummary\n{RULE}\n# of minions targeted: {}\n# of minions returned: {}\n\
             # of minions that did not return: {absent}\n# of minions with errors: {}\n",
            self.returned + absent,
            self.returned,
            self.failed.len(),
        );
        let groups = [
            ("not connected", &self.not_connected),
            ("not responding", &self.not_responding),
            ("with failures", &self.failed),
        ];
        for (label, minions) in
            groups.iter().filter(|(_, minions)| self.options.verbose && !minions.is_empty())
        {
            text += &format!("Minions {label}: {}\n", minions.join(" "));
        }
        text + RULE
    }
}

/// Writes to standard error, which may be gone.
fn tell(text: &str) {
    let _ = suspended(|| io::stderr().write_all(text.as_bytes()));
}
