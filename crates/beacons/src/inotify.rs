//! The inotify beacon: changes to files and folders.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail, did_you_mean};
use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_function::Context;
use brine_value::{Map, OneOrMany, Value, map};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use crate::{Sensor, field, required, warn_of_unknown};

const MODIFY: u32 = 0x2;
const MOVED_TO: u32 = 0x80;
const CREATE: u32 = 0x100;
const DELETE: u32 = 0x200;
const OVERFLOW: u32 = 0x4000;
const IGNORED: u32 = 0x8000;
const IS_FOLDER: u32 = 0x4000_0000;
/// The kernel's flags, by the names that `mask` and events use.
const MASKS: [(&str, u32); 18] = [
    ("access", 0x1),
    ("modify", MODIFY),
    ("attrib", 0x4),
    ("close_write", 0x8),
    ("close_nowrite", 0x10),
    ("open", 0x20),
    ("moved_from", 0x40),
    ("moved_to", MOVED_TO),
    ("create", CREATE),
    ("delete", DELETE),
    ("delete_self", 0x400),
    ("move_self", 0x800),
    ("unmount", 0x2000),
    ("ignored", IGNORED),
    ("onlydir", 0x100_0000),
    ("excl_unlink", 0x400_0000),
    ("isdir", IS_FOLDER),
    ("oneshot", 0x8000_0000),
];
/// What is beyond this waits for the next check.
const MOST_EVENTS: usize = 4096;

struct Inotify {
    roots: Vec<Root>,
    coalesces: bool,
    queue: Option<OwnedFd>,
    /// Each watch's path, and the index of its root.
    watches: HashMap<i32, (PathBuf, usize)>,
}

struct Root {
    path: PathBuf,
    mask: u32,
    recurses: bool,
    adds_new_folders: bool,
    exclusions: Vec<Exclusion>,
}

enum Exclusion {
    Prefix(String),
    Glob(String),
    Pattern(Regex),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Change {
    watched: PathBuf,
    path: PathBuf,
    mask: u32,
}

pub fn new(options: &Map) -> Result<Box<dyn Sensor>> {
    warn_of_unknown("inotify", options, &["coalesce", "files"]);
    let root = |(path, settings): (Value, Value)| {
        Root::new(&path, &settings).explain(|| format!("`{path}`"))
    };
    Ok(Box::new(Inotify {
        roots: required::<Map>(options, "files")?.into_iter().map(root).collect::<Result<_>>()?,
        coalesces: field(options, "coalesce")?.unwrap_or(false),
        queue: None,
        watches: HashMap::new(),
    }))
}

impl Sensor for Inotify {
    /// The first check meets the same failure, and reports it.
    fn open(&mut self) {
        let _ = self.watch_roots();
    }

    fn check(&mut self, _: &Context) -> Result<Vec<Map>> {
        let (mut changes, mut seen) = (self.read()?, HashSet::new());
        let watching = self.watch_roots();
        if changes.is_empty() {
            watching?;
        }
        changes.retain(|change| !self.coalesces || seen.insert(change.clone()));
        Ok(changes.iter().map(Change::event).collect())
    }

    fn discard(&mut self, cx: &Context) {
        while self.check(cx).is_ok_and(|events| events.len() >= MOST_EVENTS) {}
    }
}

impl Inotify {
    /// A root may appear late, or be replaced by another file.
    fn watch_roots(&mut self) -> Result<()> {
        if self.queue.is_none() {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
            self.queue = Some(queue.explain(|| "cannot start inotify")?);
        }
        let mut outcome = Ok(());
        for index in 0..self.roots.len() {
            let Root { ref path, recurses, .. } = self.roots[index];
            if !self.watches.values().any(|(watched, _)| watched == path) {
                outcome = outcome.and(self.watch(path.clone(), index, recurses).map(drop));
            }
        }
        outcome
    }

    /// Gives what it finds on the way down, as if that had just been created.
    fn watch(&mut self, top: PathBuf, index: usize, recurses: bool) -> Result<Vec<Change>> {
        let (root, mut found, mut waiting) = (&self.roots[index], Vec::new(), vec![top]);
        while let Some((path, queue)) = waiting.pop().zip(self.queue.as_ref()) {
            match inotify::add_watch(queue, &path, WatchFlags::from_bits_retain(root.mask)) {
                Ok(watch) => drop(self.watches.insert(watch, (path.clone(), index))),
                Err(Errno::NOENT | Errno::NOTDIR) => continue,
                Err(Errno::NOSPC) => {
                    bail!("cannot watch {}: raise fs.inotify.max_user_watches", path.display())
                }
                Err(problem) => bail!("cannot watch {}: {problem}", path.display()),
            }
            let inside = recurses.then(|| path.read_dir().ok()).flatten();
            for entry in
                inside.into_iter().flatten().flatten().filter(|entry| !root.excludes(&entry.path()))
            {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let mask = if is_folder { CREATE | IS_FOLDER } else { CREATE };
                found.push(Change { watched: path.clone(), path: entry.path(), mask });
                waiting.extend(is_folder.then(|| entry.path()));
            }
        }
        Ok(found)
    }

    fn read(&mut self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (watch, mask, name) in self.take_queued()? {
            if mask & OVERFLOW != 0 {
                tracing::warn!("The inotify beacon missed changes: too many came at once");
            }
            let Some((watched, index)) = self.watches.get(&watch).cloned() else { continue };
            if mask & IGNORED != 0 {
                self.watches.remove(&watch);
            }
            let path = name.map_or_else(|| watched.clone(), |name| watched.join(name));
            let root = &self.roots[index];
            if root.excludes(&path) {
                continue;
            }
            changes.push(Change { watched, path: path.clone(), mask });
            if root.adds_new_folders && mask & IS_FOLDER != 0 && mask & (CREATE | MOVED_TO) != 0 {
                match self.watch(path, index, true) {
                    Ok(found) if mask & CREATE != 0 => changes.extend(found),
                    Ok(_) => {}
                    Err(problem) => tracing::warn!("The inotify beacon: {problem}"),
                }
            }
        }
        Ok(changes)
    }

    fn take_queued(&self) -> Result<Vec<(i32, u32, Option<PathBuf>)>> {
        let (mut queued, mut buffer) = (Vec::new(), [MaybeUninit::uninit(); 4096]);
        let Some(queue) = &self.queue else { return Ok(queued) };
        let mut reader = inotify::Reader::new(queue, &mut buffer);
        while queued.len() < MOST_EVENTS || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Err(Errno::AGAIN | Errno::INTR) => break,
                event => event.explain(|| "cannot read from inotify")?,
            };
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()).into());
            queued.push((event.wd(), event.events().bits(), name));
        }
        Ok(queued)
    }
}

impl Root {
    fn new(path: &Value, settings: &Value) -> Result<Self> {
        let settings = settings.parse::<Option<Map>>()?.unwrap_or_default();
        warn_of_unknown("inotify", &settings, &["auto_add", "exclude", "mask", "recurse"]);
        let bit = |name: &String| {
            let found = MASKS.iter().find(|(known, _)| known == name).map(|(_, bit)| *bit);
            let hint = || did_you_mean(name, MASKS.map(|(name, _)| name));
            found.explain(|| format!("`{name}` is not a mask{}", hint()))
        };
        let mask = match field::<OneOrMany<String>>(&settings, "mask")? {
            Some(names) => {
                names.iter().try_fold(0, |mask, name| bit(name).map(|bit| mask | bit))?
            }
            None => CREATE | DELETE | MODIFY,
        };
        let adds_new_folders = field(&settings, "auto_add")?.unwrap_or(false);
        let exclusions = field::<OneOrMany<Value>>(&settings, "exclude")?.unwrap_or_default();
        Ok(Self {
            path: brine_host::fs::normpath(&*path.to_text()),
            mask: if adds_new_folders { mask | CREATE } else { mask },
            recurses: field(&settings, "recurse")?.unwrap_or(false),
            adds_new_folders,
            exclusions: exclusions.iter().map(Exclusion::new).collect::<Result<_>>()?,
        })
    }

    fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        self.exclusions.iter().any(|exclusion| match exclusion {
            Exclusion::Prefix(prefix) => path.starts_with(prefix),
            Exclusion::Glob(pattern) => glob::matches(pattern, &path),
            Exclusion::Pattern(pattern) => pattern.is_found(&*path).unwrap_or(false),
        })
    }
}

impl Exclusion {
    /// A path, or `{PATTERN: {regex: True}}`.
    fn new(given: &Value) -> Result<Self> {
        let keyed = given.as_map().and_then(|map| map.get_index(0));
        let text = keyed.map_or(given, |(text, _)| text).to_string();
        Ok(if keyed.and_then(|(_, how)| how.get("regex")).is_some_and(Value::is_truthy) {
            Self::Pattern(Regex::new(&text, Flags::NONE)?)
        } else if text.contains('*') {
            Self::Glob(text)
        } else {
            Self::Prefix(text)
        })
    }
}

impl Change {
    fn event(&self) -> Map {
        let names = MASKS.iter().filter(|(_, bit)| self.mask & bit != 0);
        let names: Vec<_> = names.map(|(name, _)| format!("IN_{}", name.to_uppercase())).collect();
        map! {
            "tag" => &*self.watched.to_string_lossy(),
            "path" => &*self.path.to_string_lossy(),
            "change" => names.join("|"),
        }
    }
}
