//! Serving files from folders on this machine, as `file_roots` and `pillar_roots` name them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use brine_config::{FileServing, RootFolders};
use brine_formats::glob;
use brine_formats::regex::{Flags, Regex};
use brine_function::services::{FileSource, Listing, SourceFile};
use brine_function::{Context, Explain, Result};
use brine_value::Str;

use crate::contained;

/// The environment that stands for every one that is not configured.
const ANY_ENVIRONMENT: &str = "__env__";

pub struct Roots {
    folders: RootFolders,
    /// Keeps this source's facts apart from another's.
    identity: Str,
}

impl Roots {
    /// The settings on ignored files and symbolic links come from the context of each call.
    pub fn new(folders: RootFolders) -> Self {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        Self { folders, identity: SERIAL.fetch_add(1, Ordering::Relaxed).to_string().into() }
    }

    /// One folder as the environment `base`. All sources for the same folder share their facts.
    pub(crate) fn of_folder(folder: PathBuf) -> Self {
        let identity = folder.to_string_lossy().as_ref().into();
        Self { folders: RootFolders(vec![("base".into(), vec![folder])]), identity }
    }

    fn folders_of(&self, saltenv: &str) -> Cow<'_, [PathBuf]> {
        if let Some(folders) = self.folders.get(saltenv) {
            return folders.into();
        }
        let is_safe = contained(saltenv).is_some_and(|name| name == saltenv);
        let patterns = self.folders.get(ANY_ENVIRONMENT).filter(|_| is_safe).unwrap_or_default();
        let filled =
            |pattern: &PathBuf| pattern.to_string_lossy().replace(ANY_ENVIRONMENT, saltenv).into();
        patterns.iter().map(filled).collect()
    }

    fn find(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<(PathBuf, Metadata)>> {
        let Some(path) = contained(path) else { return Ok(None) };
        let serving = &cx.config().serving;
        for root in self.folders_of(saltenv).iter() {
            let full = root.join(&path);
            let Some(file) = unless_absent(fs::metadata(&full), &full)? else { continue };
            if file.is_file()
                && (serving.follow_symlinks || is_inside(root, &full))
                && !is_ignored(serving, &full.to_string_lossy())?
            {
                return Ok(Some((full, file)));
            }
        }
        Ok(None)
    }

    /// Asks `load` once until the machine changes.
    fn remembered<T: Clone + Send + 'static>(
        &self,
        cx: &Context,
        saltenv: &str,
        path: &str,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let answers = cx.facts().get_or_default::<Answers<T>>();
        let answers = || answers.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.identity.clone(), saltenv.into(), path.into());
        if let Some(answer) = answers().get(&key) {
            return Ok(answer.clone());
        }
        let answer = load()?;
        answers().insert(key, answer.clone());
        Ok(answer)
    }
}

type Question = (Str, Str, Str);

struct Answers<T>(Mutex<foldhash::HashMap<Question, T>>);

impl<T> Default for Answers<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl FileSource for Roots {
    fn environments(&self, _cx: &Context) -> Result<Vec<String>> {
        let mut names: Vec<_> = self.folders.environments().map(ToString::to_string).collect();
        names.sort_unstable();
        Ok(names)
    }

    fn locate(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.remembered(cx, saltenv, path, || {
            Ok(self.find(cx, saltenv, path)?.map(|(full, _)| full))
        })
    }

    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        self.remembered(cx, saltenv, path, || {
            let Some((path, file)) = self.find(cx, saltenv, path)? else { return Ok(None) };
            crate::contents::read(cx, path, &file).map(Some)
        })
    }

    fn list(&self, cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        self.remembered(cx, saltenv, prefix, || {
            let mut walk = Walk::new(&cx.config().serving, prefix);
            // Backwards, so that the first root's link wins.
            for root in self.folders_of(saltenv).iter().rev() {
                walk.visit(root, "")?;
            }
            Ok(Arc::new(Listing {
                files: walk.files.into_iter().collect(),
                folders: walk.folders.into_iter().collect(),
                symlinks: walk.symlinks,
            }))
        })
    }
}

struct Walk<'a> {
    serving: &'a FileServing,
    prefix: &'a str,
    /// The device and inode of each folder being visited, to stop at a link that leads back up.
    above: Vec<(u64, u64)>,
    files: BTreeSet<String>,
    folders: BTreeSet<String>,
    symlinks: BTreeMap<String, String>,
}

impl<'a> Walk<'a> {
    fn new(serving: &'a FileServing, prefix: &'a str) -> Self {
        let (above, files, folders, symlinks) = Default::default();
        Self { serving, prefix, above, files, folders, symlinks }
    }

    /// `within` is empty, or ends in a slash.
    fn visit(&mut self, root: &Path, within: &str) -> Result<()> {
        let folder = root.join(within);
        let Some(itself) = unless_absent(fs::metadata(&folder), &folder)? else { return Ok(()) };
        let identity = (itself.dev(), itself.ino());
        if !itself.is_dir() || self.above.contains(&identity) {
            return Ok(());
        }
        self.above.push(identity);
        let unreadable = || format!("cannot list {}", folder.display());
        for entry in fs::read_dir(&folder).explain(unreadable)? {
            let entry = entry.explain(unreadable)?;
            let Some(name) = entry.file_name().to_str().map(|name| format!("{within}{name}"))
            else {
                tracing::warn!("{} is not served: its name is not UTF-8", entry.path().display());
                continue;
            };
            self.add(root, name, entry.file_type().explain(unreadable)?)?;
        }
        self.above.pop();
        Ok(())
    }

    fn add(&mut self, root: &Path, name: String, kind: fs::FileType) -> Result<()> {
        let is_wanted = name.starts_with(self.prefix);
        let is_link = kind.is_symlink();
        let is_folder = kind.is_dir() || is_link && root.join(&name).is_dir();
        if is_folder && (!is_link || self.serving.follow_symlinks) {
            let within = format!("{name}/");
            if is_wanted || self.prefix.starts_with(&within) {
                self.visit(root, &within)?;
            }
        }
        if !is_wanted || is_link && self.serving.ignore_symlinks || is_ignored(self.serving, &name)?
        {
            return Ok(());
        }
        if is_link {
            let link = root.join(&name);
            let target =
                fs::read_link(&link).explain(|| format!("cannot read {}", link.display()))?;
            // A followed link that leaves the root is served as what it points to.
            if !self.serving.follow_symlinks || is_inside(root, &link) {
                self.symlinks.insert(name.clone(), target.to_string_lossy().into_owned());
            }
        }
        if is_folder { &mut self.folders } else { &mut self.files }.insert(name);
        Ok(())
    }
}

fn unless_absent<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match result {
        Err(problem) if matches!(problem.kind(), NotFound | NotADirectory | InvalidFilename) => {
            Ok(None)
        }
        other => other.map(Some).explain(|| format!("cannot read {}", path.display())),
    }
}

fn is_inside(root: &Path, path: &Path) -> bool {
    brine_host::fs::realpath(path).starts_with(brine_host::fs::realpath(root))
}

fn is_ignored(serving: &FileServing, path: &str) -> Result<bool> {
    for pattern in &serving.ignore_regexes {
        let found = Regex::new(pattern, Flags::NONE).and_then(|regex| regex.is_found(path));
        if found.explain(|| "setting `file_ignore_regex`")? {
            return Ok(true);
        }
    }
    Ok(serving.ignore_globs.iter().any(|pattern| glob::matches(pattern, path)))
}
