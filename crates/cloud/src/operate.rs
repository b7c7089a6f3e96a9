//! Destroying machines, actions on them, and providers' functions.

use brine_diagnostic::{Result, bail};
use brine_names::MinionId;
use brine_value::{Map, Value};

use crate::inventory::{Found, Selection};
use crate::{Cloud, Detail, Listing, Report};

impl Cloud {
    /// Destroys machines, and deletes their minions' keys.
    pub fn destroy(&self, selection: Selection) -> Report {
        self.for_each_found(selection, |found| self.destroy_one(found))
    }

    pub fn act(&self, action: &str, selection: Selection, arguments: &Map) -> Report {
        let is_incomplete = !selection.missing.is_empty();
        let mut report = self.for_each_found(selection, |found| match action {
            "destroy" | "show_instance" if !arguments.is_empty() => {
                bail!("`{action}` takes no arguments")
            }
            "destroy" => self.destroy_one(found),
            "show_instance" => Ok(found.node.details.clone().into()),
            _ => found.driver.act(self, action, &found.node, arguments),
        });
        if let Some(missing) = report.data.get("Not Found").cloned() {
            report.data.insert("Not Actioned/Not Running", missing);
        }
        report.has_failed |= is_incomplete;
        report
    }

    /// `salt-cloud -f`.
    pub fn function(&self, function: &str, provider: &str, arguments: &Map) -> Result<Report> {
        let takes = |name: &Value| function == "avail_images" && name == "owner";
        let (listing, detail) =
            (Value::from(function).parse::<Listing>(), Value::from(function).parse::<Detail>());
        match (listing, detail, arguments.keys().find(|name| !takes(name))) {
            (Err(_), Err(_), _) => bail!(
                "Brine has no function `{function}`; it has list_nodes, list_nodes_full, list_nodes_min, \
                 list_nodes_select, avail_images, avail_locations and avail_sizes"
            ),
            (_, _, Some(name)) => bail!("`{function}` takes no argument `{name}`"),
            (Ok(listing), ..) => self.list(listing, provider, arguments),
            (_, Ok(detail), _) => self.query(detail, provider),
        }
    }

    fn for_each_found(
        &self,
        selection: Selection,
        work: impl Fn(&Found) -> Result<Value> + Sync,
    ) -> Report {
        let mut report = Report::default();
        for (found, outcome) in selection.found.iter().zip(self.each(&selection.found, work)) {
            let shown = outcome.unwrap_or_else(|problem| report.failure(&problem).into());
            report.under(&found.provider).insert(&found.node.name, shown);
        }
        for (provider, problem) in &selection.unlisted {
            report.fail_under(provider, problem);
        }
        if !selection.missing.is_empty() {
            report.data.insert("Not Found", selection.missing);
        }
        report
    }

    fn destroy_one(&self, Found { provider, driver, node }: &Found) -> Result<Value> {
        let record = self.records().read(&node.name)?;
        // A machine elsewhere, or a twin here, may have the same name, and then the key is that one's.
        let is_anothers = record.as_ref().is_some_and(|record| {
            record
                .machine
                .as_ref()
                .map_or(record.provider != provider.full_name(), |id| *id != node.id)
        });
        let details = driver.destroy(self, node)?;
        if !is_anothers {
            let minion = record.map(|record| record.minion).or(MinionId::new(&node.name).ok());
            minion.map_or(Ok(()), |minion| self.delete_keys(&minion))?;
            self.records().remove(&node.name)?;
        }
        self.announce(&node.name, "destroyed", "destroyed instance", node.for_events());
        Ok(details.into())
    }
}
