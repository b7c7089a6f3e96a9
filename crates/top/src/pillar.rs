//! The top files of the pillar.

use brine_function::{Context, Result};
use brine_value::Str;

use crate::file::{self, Merged, Rule};
use crate::{Assigned, Entry, Tree, entries_of};

/// Read first and matched later, since external pillars may run in between.
#[derive(Default)]
pub struct PillarTop(Merged);

impl PillarTop {
    /// Adds an environment's top file, which may speak for any environment.
    pub fn read(&mut self, tree: &Tree, path: &str) -> Result<()> {
        file::read(tree, path)?.iter().try_for_each(|section| self.0.add(section))
    }

    /// What the context's minion gets: each SLS once, with targets sorted by their `order`.
    pub fn assign(self, cx: &Context, pillarenv: Option<&str>) -> Result<Vec<Assigned>> {
        let mut assigned = Vec::new();
        for (saltenv, mut rules) in self.0.0 {
            if pillarenv.is_some_and(|only| only != saltenv) {
                continue;
            }
            rules.sort_by_key(|rule| {
                rule.option("order").and_then(|order| order.value.parse::<i64>().ok()).unwrap_or(0)
            });
            // As in Salt, a file that any target calls optional is optional for all.
            let optional: Vec<Str> = rules
                .iter()
                .filter(|rule| {
                    rule.option("ignore_missing").is_some_and(|flag| flag.value.is_truthy())
                })
                .flat_map(entries)
                .map(|entry| entry.sls)
                .collect();
            for rule in &rules {
                if !rule.matches(cx)? {
                    continue;
                }
                let known = entries_of(&mut assigned, &saltenv);
                for entry in entries(rule) {
                    if known.iter().all(|known| known.sls != entry.sls) {
                        known
                            .push(Entry { ignore_missing: optional.contains(&entry.sls), ..entry });
                    }
                }
            }
        }
        Ok(assigned)
    }
}

fn entries(rule: &Rule) -> impl Iterator<Item = Entry> {
    rule.items.iter().filter_map(|item| {
        let sls = item.value.as_str()?.into();
        Some(Entry { sls, location: item.location(), ignore_missing: false })
    })
}
