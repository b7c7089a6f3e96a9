//! Finding the machines that exist, and listing what providers offer.

use std::collections::BTreeSet;
use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Result, bail};
use brine_value::{Map, Value, choice, map};

use crate::catalog::Provider;
use crate::drivers::{self, Driver, Listing, Node, State};
use crate::{Cloud, Machine, Report};

const SUMMARY: [&str; 7] = ["id", "image", "name", "size", "state", "private_ips", "public_ips"];

choice! {
    /// How much a query tells of each machine.
    pub enum Detail {
        Least = "list_nodes_min",
        Summary = "list_nodes",
        Full = "list_nodes_full",
        /// The fields in `query.selection`.
        Selected = "list_nodes_select",
    }
}

/// A machine that exists, and the way to it.
#[derive(Clone)]
pub struct Found {
    pub provider: Provider,
    pub driver: Arc<dyn Driver>,
    pub node: Node,
}

/// The machines that some names stand for.
#[derive(Default)]
pub struct Selection {
    pub(crate) found: Vec<Found>,
    pub(crate) missing: Vec<String>,
    /// Providers that could not be listed.
    pub(crate) unlisted: Vec<(Provider, Diagnostic)>,
}

impl Selection {
    /// Each machine's alias, driver and name.
    pub fn places(&self) -> impl Iterator<Item = [&str; 3]> {
        self.found.iter().map(|Found { provider, node, .. }| {
            [provider.alias.as_str(), provider.driver.as_str(), node.name.as_str()]
        })
    }

    /// Whether there is nothing to do, and nothing went wrong in finding that out.
    pub fn is_empty(&self) -> bool {
        self.found.is_empty() && self.unlisted.is_empty()
    }
}

impl Report {
    pub(crate) fn under(&mut self, provider: &Provider) -> &mut Map {
        self.data.child(&provider.alias).child(&provider.driver)
    }

    pub(crate) fn fail_under(&mut self, provider: &Provider, problem: &Diagnostic) {
        let failure = self.failure(problem);
        self.under(provider).extend(failure);
    }
}

impl Cloud {
    pub fn query(&self, detail: Detail, provider: &str) -> Result<Report> {
        let fields: Vec<String> = match detail {
            Detail::Least => vec!["id".into(), "state".into()],
            Detail::Summary => SUMMARY.map(String::from).into(),
            Detail::Selected => self.catalog.general.list("query.selection")?,
            Detail::Full => Vec::new(),
        };
        if detail == Detail::Selected && fields.is_empty() {
            bail!("the setting `query.selection` names no fields");
        }
        let mut report = Report::default();
        for provider in self.catalog.providers_called(provider)? {
            match self.machines_at(provider, None) {
                Err(problem) => report.fail_under(provider, &problem),
                Ok(mut found) => {
                    // Of two with one name, the one that is alive is shown.
                    found.sort_by_key(|found| found.node.state != State::Gone);
                    for Found { node: Node { name, mut details, .. }, .. } in found {
                        details.retain(|key, _| {
                            fields.is_empty() || fields.iter().any(|field| key == field.as_str())
                        });
                        report.under(provider).insert(name, details);
                    }
                }
            }
        }
        Ok(report)
    }

    /// The same, for a map's machines alone. Those that do not exist are `Absent`.
    pub fn query_map(&self, detail: Detail, machines: &[Machine]) -> Result<Report> {
        let mut all = self.query(detail, "all")?;
        let mut report = Report::default();
        for machine in machines {
            let provider = self.catalog.resolve(machine)?.provider;
            match (
                all.under(&provider).remove(&machine.name),
                all.under(&provider).get_str("Error"),
            ) {
                (None, Some(problem)) => report.fail_under(&provider, &Diagnostic::new(problem)),
                (details, _) => {
                    report
                        .under(&provider)
                        .insert(&machine.name, details.unwrap_or("Absent".into()));
                }
            }
        }
        Ok(report)
    }

    /// Finds machines by name or id, at the providers that `provider` names.
    pub fn select(&self, names: &[String], provider: &str) -> Result<Selection> {
        let mut selection = Selection::default();
        let mut alive = Vec::new();
        for provider in self.catalog.providers_called(provider)? {
            match self.machines_at(provider, None) {
                Ok(found) => alive.extend(found),
                Err(problem) => selection.unlisted.push((provider.clone(), problem)),
            }
        }
        names.iter().try_for_each(|name| selection.add(name, &alive))?;
        Ok(selection)
    }

    /// Finds each machine of a map, at its own provider only.
    pub fn select_map(&self, machines: &[Machine]) -> Result<Selection> {
        let mut selection = Selection::default();
        let mut listings = Listings::default();
        for machine in machines {
            let machine = self.catalog.resolve(machine)?;
            match listings.of(self, &machine.provider, machine.settings.text("location")?) {
                Ok(found) => selection.add(&machine.name, &found)?,
                Err(problem) => selection.unlisted.push((machine.provider, problem)),
            }
        }
        Ok(selection)
    }

    /// The provider of a profile, as `ALIAS:DRIVER`.
    pub fn provider_of(&self, profile: &str) -> Result<String> {
        Ok(self
            .catalog
            .resolve(&Machine::of_profile("any", profile, Map::new()))?
            .provider
            .full_name())
    }

    pub fn list_providers(&self) -> Report {
        let mut report = Report::default();
        for provider in &self.catalog.providers {
            report.under(provider);
        }
        report
    }

    pub fn list_profiles(&self, provider: &str) -> Result<Report> {
        let mut report = Report::default();
        for provider in self.catalog.providers_called(provider)? {
            for (name, _) in self.catalog.profiles_of(provider) {
                report.data.child(name).child(&provider.alias).insert(&provider.driver, Map::new());
            }
        }
        Ok(report)
    }

    pub fn list(&self, listing: Listing, provider: &str, arguments: &Map) -> Result<Report> {
        let mut report = Report::default();
        for provider in self.catalog.providers_called(provider)? {
            let settings = self.catalog.settings(provider, &[arguments]);
            match settings
                .and_then(|settings| drivers::open(self, provider, &settings)?.list(self, listing))
            {
                Ok(listed) => report.under(provider).extend(listed),
                Err(problem) => report.fail_under(provider, &problem),
            }
        }
        Ok(report)
    }

    /// A provider's machines: in its own location, and wherever its profiles or earlier runs have put some.
    pub(crate) fn machines_at(
        &self,
        provider: &Provider,
        also: Option<String>,
    ) -> Result<Vec<Found>> {
        let profiles = self.catalog.profiles_of(provider);
        let of_profiles = profiles.iter().filter_map(|(_, profile)| profile.get("location"));
        let records = self.records().of_provider(&provider.full_name())?;
        let recorded = records.into_iter().filter_map(|(_, record)| record.location).chain(also);
        let elsewhere = of_profiles.cloned().chain(recorded.map(Value::from));
        let layers =
            [Map::new()].into_iter().chain(elsewhere.map(|place| map! { "location" => place }));

        let (mut locations, mut found) = (BTreeSet::new(), Vec::new());
        for layer in layers {
            let settings = self.catalog.settings(provider, &[&layer])?;
            if locations.insert(settings.text("location")?) {
                let driver = drivers::open(self, provider, &settings)?;
                found.extend(driver.nodes(self)?.into_iter().map(|node| Found {
                    provider: provider.clone(),
                    driver: Arc::clone(&driver),
                    node,
                }));
            }
        }
        Ok(found)
    }
}

/// Lists each provider once for a whole map.
#[derive(Default)]
pub struct Listings(std::collections::BTreeMap<(String, Option<String>), Result<Vec<Found>>>);

impl Listings {
    pub fn of(
        &mut self,
        cloud: &Cloud,
        provider: &Provider,
        location: Option<String>,
    ) -> Result<Vec<Found>> {
        let listed = self.0.entry((provider.full_name(), location.clone()));
        listed.or_insert_with(|| cloud.machines_at(provider, location)).clone()
    }
}

impl Selection {
    fn add(&mut self, name: &str, among: &[Found]) -> Result<()> {
        match the_one_called(name, among)? {
            Some(found) if self.found.iter().any(|other| other.node.id == found.node.id) => {}
            Some(found) => self.found.push(found.clone()),
            None => self.missing.push(name.into()),
        }
        Ok(())
    }
}

/// Two providers may list one machine. Two machines with one name are an error.
pub fn the_one_called<'a>(name: &str, among: &'a [Found]) -> Result<Option<&'a Found>> {
    let mut fitting = among.iter().filter(|Found { node, .. }| {
        node.state != State::Gone && (node.name == name || node.id == name)
    });
    let Some(first) = fitting.next() else { return Ok(None) };
    match fitting.find(|other| other.node.id != first.node.id) {
        Some(other) => {
            bail!(
                "both {} and {} are called {name}; name one by its id",
                first.node.id,
                other.node.id
            )
        }
        None => Ok(Some(first)),
    }
}
