//! The copy of one remote in the cache, shared by every process.
//!
//! Its folder holds `repository` (bare), `references` (as of the last good fetch), `trees/COMMIT` and `lock`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use brine_function::{Context, Explain, Result, bail};
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, read_if_exists, remove_tree};
use brine_host::process::{Command, Surroundings};

use super::login::Access;
use super::{extract, update};

/// In the cache folder. The number is that of the layout.
const FOLDER: &str = "git-mirrors-1";
const REFSPECS: [&str; 2] = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];
const FETCH_TIMEOUT: Duration = Duration::from_secs(600);
/// How long the files of a commit that nothing names are kept after their last use.
const KEEP_UNUSED: Duration = Duration::from_secs(6 * 3600);

/// A hook that calls `salt-run` passes these on, and they would point `git` at the hook's repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

pub struct Mirror {
    pub folder: PathBuf,
    access: Access,
    refspecs: Vec<String>,
}

/// The commit of each name.
#[derive(Default)]
pub struct References {
    pub branches: BTreeMap<String, String>,
    pub tags: BTreeMap<String, String>,
}

/// The mirrors that a session has tried to fetch.
#[derive(Default)]
struct Attempted(Mutex<HashSet<PathBuf>>);

/// Facts: what has been read from the mirrors.
#[derive(Default)]
struct Known {
    references: Mutex<HashMap<PathBuf, Arc<References>>>,
    commits: Mutex<HashMap<PathBuf, Option<String>>>,
    trees: Mutex<HashSet<PathBuf>>,
}

impl Mirror {
    pub fn new(cachedir: &Path, access: Access, refspecs: &[String]) -> Self {
        let refspecs =
            if refspecs.is_empty() { REFSPECS.map(String::from).into() } else { refspecs.to_vec() };
        let name = Algorithm::Sha256.hex(format!("{}\n{}", access.url, refspecs.join("\n")));
        Self { folder: cachedir.join(FOLDER).join(name), access, refspecs }
    }

    /// As of the last good fetch. Where no master keeps the mirror fresh, each session fetches once.
    pub fn references(&self, cx: &Context) -> Result<Arc<References>> {
        let known = cx.facts().get_or_default::<Known>();
        if let Some(references) = locked(&known.references).get(&self.folder) {
            return Ok(Arc::clone(references));
        }
        let attempted = cx.session().services.get_or_default::<Attempted>();
        if !update::is_kept_fresh(&self.folder)
            && locked(&attempted.0).insert(self.folder.clone())
            && let Err(problem) = self.fetch(&cx.surroundings())
        {
            if !self.has_copy() {
                return Err(problem);
            }
            tracing::warn!("{problem}");
        }
        if !self.has_copy() && !update::is_kept_fresh(&self.folder) {
            // The first fetch may be under way.
            drop(self.lock()?);
        }
        let Some(listed) = read_if_exists(self.references_file())? else {
            bail!("{} has never been fetched; the log says why", self.access.shown());
        };
        let references = Arc::new(References::parse(&String::from_utf8_lossy(&listed)));
        locked(&known.references).insert(self.folder.clone(), Arc::clone(&references));
        Ok(references)
    }

    pub fn fetch(&self, surroundings: &Surroundings) -> Result<bool> {
        self.fetch_and_record(surroundings).explain(|| {
            let consequence =
                if self.has_copy() { ", so its last good copy stays in use" } else { "" };
            format!("cannot fetch {}{consequence}", self.access.shown())
        })
    }

    fn fetch_and_record(&self, surroundings: &Surroundings) -> Result<bool> {
        let _lock = self.lock()?;
        let earlier = read_if_exists(self.references_file())?;
        if earlier.is_none() {
            // Whatever is there was left by a first fetch that did not finish.
            remove_tree(&self.folder.join("repository"))?;
            self.git(surroundings).args(["init", "--bare", "--quiet", "--template="]).succeed()?;
        }
        let fetch = self.access.prepare(self.git(surroundings), &self.folder)?;
        let fetch = fetch
            .args(["-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"])
            .args(["fetch", "--quiet", "--prune", "--no-tags", "--", &self.access.url]);
        let output = fetch.args(&self.refspecs).timeout(FETCH_TIMEOUT).run()?;
        if output.timed_out {
            bail!("git took more than {} seconds", FETCH_TIMEOUT.as_secs());
        } else if !output.success() {
            bail!("{}", output.error_text().split_whitespace().collect::<Vec<_>>().join(" "));
        }
        let format = "--format=%(objectname) %(*objectname) %(refname)";
        let listed = self.git(surroundings).args(["for-each-ref", format]).succeed()?.stdout;
        let has_changed = earlier.as_ref() != Some(&listed);
        if has_changed {
            brine_host::fs::write(self.references_file(), &listed)?;
        }
        self.remove_unused_trees(&String::from_utf8_lossy(&listed));
        Ok(has_changed)
    }

    /// Throws the copy away. False if there was none.
    pub fn discard(&self) -> Result<bool> {
        let _lock = self.lock()?;
        // Without this file, the next fetch starts a new repository.
        let had_copy = remove_tree(&self.references_file())?;
        // Renamed first, so that no reader finds half of a tree.
        let (trees, doomed) = (self.folder.join("trees"), self.folder.join("trees.old"));
        remove_tree(&doomed)?;
        if trees.exists() {
            fs::rename(&trees, &doomed).explain(|| format!("cannot remove {}", trees.display()))?;
        }
        remove_tree(&doomed).map(|_| had_copy)
    }

    /// Removes the lock files of a `git` that was killed, once no fetch is under way.
    pub fn remove_stale_locks(&self) -> Result<Vec<PathBuf>> {
        let _lock = self.lock()?;
        let (mut folders, mut removed) = (vec![self.folder.join("repository")], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path);
                } else if path.extension().is_some_and(|extension| extension == "lock") {
                    remove_tree(&path)?;
                    removed.push(path);
                }
            }
        }
        Ok(removed)
    }

    /// The whole name of the commit that starts with `name`.
    pub fn find_commit(&self, cx: &Context, name: &str) -> Result<Option<String>> {
        if !looks_like_commit(name) {
            return Ok(None);
        }
        let (known, key) = (cx.facts().get_or_default::<Known>(), self.folder.join(name));
        if let Some(commit) = locked(&known.commits).get(&key) {
            return Ok(commit.clone());
        }
        let git = self.git(&cx.surroundings()).args(["rev-parse", "--verify", "--quiet"]);
        let output = git.arg(format!("{name}^{{commit}}")).run()?;
        let commit = Some(output.text().trim().to_owned())
            .filter(|commit| output.success() && commit.starts_with(&name.to_lowercase()));
        locked(&known.commits).insert(key, commit.clone());
        Ok(commit)
    }

    /// The folder that holds a commit's files.
    pub fn files_of(&self, cx: &Context, commit: &str) -> Result<PathBuf> {
        let tree = self.folder.join("trees").join(commit);
        let known = cx.facts().get_or_default::<Known>();
        if !locked(&known.trees).contains(&tree) {
            if !tree.is_dir() {
                extract::write_out(|| self.git(&cx.surroundings()), commit, &tree).explain(
                    || format!("cannot read commit {commit} of {}", self.access.shown()),
                )?;
            }
            File::open(&tree)
                .and_then(|folder| folder.set_modified(SystemTime::now()))
                .explain(|| format!("cannot mark {} as used", tree.display()))?;
            locked(&known.trees).insert(tree.clone());
        }
        Ok(tree)
    }

    fn remove_unused_trees(&self, references: &str) {
        for entry in fs::read_dir(self.folder.join("trees")).into_iter().flatten().flatten() {
            let used = entry.metadata().and_then(|folder| folder.modified());
            let is_old = used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEEP_UNUSED));
            if is_old && !references.contains(&*entry.file_name().to_string_lossy()) {
                // Renamed first, so that no reader finds half of it.
                let doomed = entry.path().with_extension("old");
                let removed = fs::rename(entry.path(), &doomed).map_err(Into::into);
                if let Err(problem) = removed.and_then(|()| remove_tree(&doomed)) {
                    tracing::warn!("Cannot remove {}: {problem}", entry.path().display());
                }
            }
        }
    }

    pub fn has_copy(&self) -> bool {
        self.references_file().exists()
    }

    fn references_file(&self) -> PathBuf {
        self.folder.join("references")
    }

    /// Pillar repositories hold secrets, so the folder is private.
    fn lock(&self) -> Result<File> {
        self.folder.ancestors().nth(2).map(brine_host::fs::makedirs).transpose()?;
        NewFolders::default().mode(Mode::new(0o700)).create(&self.folder)?;
        let path = self.folder.join("lock");
        let file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        file.explain(|| format!("cannot lock {}", path.display()))
    }

    fn git(&self, surroundings: &Surroundings) -> Command {
        let own = Surroundings { runas: None, umask: Some(0o077), ..surroundings.clone() };
        let git =
            REPOSITORY_VARIABLES.iter().fold(Command::within(own, "git"), Command::env_remove);
        git.env("LC_ALL", "C").arg("--git-dir").arg(self.folder.join("repository"))
    }
}

impl References {
    fn parse(listed: &str) -> Self {
        let mut references = Self::default();
        for line in listed.lines() {
            let [object, peeled, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let commit = if peeled.is_empty() { object } else { peeled }.to_owned();
            let remote = name.strip_prefix("refs/remotes/").and_then(|name| name.split_once('/'));
            if let Some((_, branch)) = remote {
                references.branches.insert(branch.into(), commit);
            } else if let Some(tag) = name.strip_prefix("refs/tags/") {
                references.tags.insert(tag.into(), commit);
            }
        }
        references
    }
}

pub fn looks_like_commit(name: &str) -> bool {
    (4..=64).contains(&name.len()) && name.bytes().all(|digit| digit.is_ascii_hexdigit())
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
