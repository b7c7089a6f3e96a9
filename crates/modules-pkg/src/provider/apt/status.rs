//! dpkg's database, read straight from its status file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use brine_function::prelude::*;

use super::control::records;
use crate::inventory::Inventory;
use crate::refresh::Stamp;

const STATUS: &str = "/var/lib/dpkg/status";
/// Holds what a running or interrupted dpkg has not yet written to the status file.
const JOURNAL: &str = "/var/lib/dpkg/updates";
const FIELDS: [&str; 4] = ["Package", "Status", "Architecture", "Version"];

pub struct Database {
    pub inventory: Arc<Inventory>,
    /// What is wanted of each package: `install`, `hold`, `deinstall` or `purge`.
    pub selections: BTreeMap<Str, Str>,
    architecture: Str,
}

/// Facts are dropped after every command, so the last reading is kept for as long as its files are the same.
static LAST: Mutex<Option<(Vec<Stamp>, Arc<Database>)>> = Mutex::new(None);

struct Current(Arc<Database>);

impl Database {
    pub fn current(cx: &Context) -> Result<Arc<Self>> {
        let current = cx.facts().get_or_load(|| Self::load(cx).map(Current))?;
        Ok(Arc::clone(&current.0))
    }

    fn load(cx: &Context) -> Result<Arc<Self>> {
        let files = files();
        let stamps: Vec<_> = files.iter().filter_map(|file| Stamp::of(file)).collect();
        let last = || LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, database)) = last().as_ref().filter(|(known, _)| *known == stamps) {
            return Ok(Arc::clone(database));
        }
        let database = Arc::new(Self::new(&read(&files, FIELDS)?, || cx.grains().text("osarch")));
        *last() = Some((stamps, Arc::clone(&database)));
        Ok(database)
    }

    fn new(records: &[[Str; 4]], machine_architecture: impl FnOnce() -> Str) -> Self {
        let own = records.iter().find(|[name, ..]| *name == "dpkg");
        let architecture = own.map_or_else(machine_architecture, |[_, _, arch, _]| arch.clone());

        // A record from the journal comes later, and replaces the one before it.
        let latest: BTreeMap<_, _> = records
            .iter()
            .map(|[name, status, arch, version]| {
                (qualified(name, arch, &architecture), (status, version.as_str()))
            })
            .collect();
        let (mut inventory, mut selections) = (Inventory::default(), Vec::new());
        for (name, (status, version)) in latest {
            let (wanted, state) = match status.as_str() {
                "install ok installed" => ("install", "installed"),
                _ => {
                    let mut words = status.split(' ');
                    let Some(both) = words.next().zip(words.nth(1)) else { continue };
                    both
                }
            };
            match (wanted, state) {
                (_, "not-installed") => {}
                (_, "installed" | "half-installed" | "triggers-pending" | "triggers-awaited") => {
                    inventory.installed.add(name.clone(), version);
                    if wanted == "purge" {
                        inventory.purge_desired.add(name.clone(), version);
                    }
                }
                ("deinstall", _) | (_, "config-files") => {
                    inventory.removed.add(name.clone(), version)
                }
                _ => {}
            }
            if wanted != "unknown" {
                selections.push((name, wanted.into()));
            }
        }
        Self {
            inventory: Arc::new(inventory),
            selections: selections.into_iter().collect(),
            architecture,
        }
    }

    pub fn normalize<'a>(&self, name: &'a str) -> &'a str {
        match name.rsplit_once(':') {
            Some((bare, arch)) if is_native(arch, &self.architecture) => bare,
            _ => name,
        }
    }

    /// A package's name, with its architecture if that is foreign.
    pub fn name_of(&self, name: &str, arch: &str) -> Str {
        qualified(name, arch, &self.architecture)
    }

    pub fn providers_of(&self, capability: &str) -> Result<Vec<String>> {
        let provides = |list: &str| {
            list.split(',').any(|item| item.split_whitespace().next() == Some(capability))
        };
        Ok(read(&files(), ["Package", "Architecture", "Provides"])?
            .iter()
            .filter(|[.., list]| provides(list))
            .map(|[name, arch, _]| self.name_of(name, arch).to_string())
            .filter(|name| self.inventory.installed.contains(name))
            .collect())
    }
}

fn is_native(arch: &str, native: &str) -> bool {
    arch == native || matches!(arch, "all" | "any" | "")
}

fn qualified(name: &str, arch: &str, native: &str) -> Str {
    if is_native(arch, native) { name.into() } else { format!("{name}:{arch}").into() }
}

/// The status file, then the journal's entries in order.
fn files() -> Vec<PathBuf> {
    let entries = fs::read_dir(JOURNAL).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .map(|entry| entry.path())
        .collect();
    files.sort();
    files.insert(0, STATUS.into());
    files
}

fn read<const N: usize>(files: &[PathBuf], fields: [&str; N]) -> Result<Vec<[Str; N]>> {
    let read = |path: &Path| records(File::open(path)?, fields);
    let mut all =
        read(STATUS.as_ref()).explain(|| format!("cannot read dpkg's database {STATUS}"))?;
    // dpkg deletes an entry of the journal once the status file has it.
    let journal = files.iter().filter(|file| *file != Path::new(STATUS));
    all.extend(journal.flat_map(|entry| read(entry)).flatten());
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(name: &str, status: &str, arch: &str, version: &str) -> String {
        format!(
            "Package: {name}\nStatus: {status}\nArchitecture: {arch}\nDescription: x\n Version: 0\nVersion: {version}\n\n"
        )
    }

    #[test]
    fn sorts_packages_by_their_status_and_applies_the_journal() {
        let text = [
            record("dpkg", "install ok installed", "arm64", "1.21"),
            record("libc6", "hold ok installed", "armhf", "2.36"),
            record("gone", "deinstall ok config-files", "all", "1"),
            record("doomed", "purge ok installed", "all", "2"),
            record("broken", "install ok half-configured", "all", "3"),
            record("dpkg", "install ok installed", "arm64", "1.22"),
        ];
        let database =
            Database::new(&records(text.concat().as_bytes(), FIELDS).unwrap(), Str::default);
        let Inventory { installed, removed, purge_desired } = &*database.inventory;
        assert!(installed.names().eq(["doomed", "dpkg", "libc6:armhf"]));
        assert!(removed.names().eq(["gone"]) && purge_desired.names().eq(["doomed"]));
        assert_eq!(installed.version_text("dpkg"), "1.22");
        assert_eq!(database.selections["libc6:armhf"], "hold");
        assert_eq!(database.normalize("dpkg:arm64"), "dpkg");
    }
}
