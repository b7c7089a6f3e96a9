//! Carrying out a plan.

use brine_diagnostic::{Explain, Result, bail, error};
use brine_value::{Map, map};

use crate::drivers::Launch;
use crate::plan::{Order, Plan};
use crate::record::Record;
use crate::{Cloud, Report};

impl Cloud {
    /// For machines that were asked for by name: one that exists already is a failure.
    pub fn create(&self, plan: Plan) -> Report {
        let mut report = self.make_all(&plan);
        for (name, provider) in plan.existing {
            let failure = report.failure(&error!("{name} already exists under {provider}"));
            report.data.insert(name, failure);
        }
        report
    }

    /// For a map: a machine that exists already is as it should be.
    pub fn converge(&self, plan: Plan) -> Report {
        let mut report = self.make_all(&plan);
        for (name, _) in plan.existing {
            report.data.insert(name, map! { "Message" => "Already running." });
        }
        report
    }

    fn make_all(&self, plan: &Plan) -> Report {
        let mut report = Report::default();
        let mut failed = Vec::new();
        for (name, problem) in &plan.refused {
            let failure = report.failure(problem);
            report.data.insert(name, failure);
            failed.push(name.as_str());
        }
        for group in &plan.groups {
            let outcomes = self.each(group, |order| {
                let made = match order.requires.iter().find(|name| failed.contains(&name.as_str()))
                {
                    Some(required) => Err(error!("it requires {required}, which failed")),
                    None => self.make(order),
                };
                (self.progress)(&order.machine.name, if made.is_ok() { "done" } else { "failed" });
                made
            });
            for (order, outcome) in group.iter().zip(outcomes) {
                let details = outcome.unwrap_or_else(|problem| {
                    failed.push(order.machine.name.as_str());
                    report.failure(&problem)
                });
                report.data.insert(&order.machine.name, details);
            }
        }
        report
    }

    fn make(&self, order: &Order) -> Result<Map> {
        let Order { machine, driver, deployment, half_made, .. } = order;
        let (name, records) = (&machine.name, self.records());
        let _lock = records.lock(name)?;
        if records.read(name)?.map(|record| record.launch_id) != order.launch_seen {
            bail!("another salt-cloud has worked on it meanwhile; run this again");
        }
        let mut record = order.record.clone();
        let is_recorded = deployment.is_some() || driver.makes_machines();
        let save = |record: &Record| if is_recorded { records.write(name, record) } else { Ok(()) };
        if driver.makes_machines() {
            save(&record)?;
        }

        let launch = Launch { machine, id: &order.record.launch_id, half_made: half_made.as_ref() };
        let started = driver.start(self, &launch).explain(|| "starting the machine")?;
        record.machine = Some(started.id.clone());
        if driver.makes_machines() {
            save(&record)?;
        }
        let mut details = started.details.clone();
        match deployment {
            Some(deployment) => {
                let deployed = deployment.run(self, machine, &started, &|| save(&record));
                details.extend(deployed.map_err(|problem| match driver.makes_machines() {
                    true => problem.note(format!(
                        "{} is still there: the same command finishes it, and `salt-cloud -d {name}` destroys it",
                        started.id
                    )),
                    false => problem,
                })?);
            }
            None if driver.makes_machines() => {}
            None => {
                crate::deploy::Login::of(&machine.settings)?.open(&started)?;
                details.insert("verified", true);
            }
        }
        record.is_finished = true;
        save(&record)?;
        let mut origin = machine.origin();
        origin.extend(started.for_events.clone());
        self.announce(name, "created", "created instance", origin);
        Ok(details)
    }
}
