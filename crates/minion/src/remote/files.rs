//! The master's files, through copies in `cachedir/files` that are checked before each use.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use brine_diagnostic::{Explain, Result, bail};
use brine_files::contained;
use brine_function::Context;
use brine_function::services::{FileSource, Listing, MasterLink, SourceFile};
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, Staged, WholeFile};
use brine_value::{Map, Value, map};
use brine_wire::extras::{self, FileAnswer, FileQuery};

use super::Link;
use super::file_order::{FileOrder, Name};
use crate::locked;
use crate::spool::make_private_folder;

/// How many files the first check guesses at. Each further one takes more, until the machine changes.
const FIRST_BATCH: usize = 32;
const BATCH_GROWTH: usize = 8;
/// A larger copy is not worth hashing on a guess.
const MAX_GUESSED_BYTES: u64 = 1 << 20;
const DOWNLOAD_TRIES: usize = 3;

pub struct RemoteFiles {
    link: Link,
    cachedir: PathBuf,
    order: OnceLock<Mutex<FileOrder>>,
}

/// What the master has said since the machine last changed.
#[derive(Default)]
struct Known {
    copies: Mutex<HashMap<Name, Option<PathBuf>>>,
    /// The copies that have been read. Many states share a template.
    contents: Mutex<HashMap<PathBuf, Arc<SourceFile>>>,
    listings: Mutex<HashMap<Name, Arc<Listing>>>,
    environments: OnceLock<Vec<String>>,
    last_batch: Mutex<usize>,
}

/// A file as the master has it.
struct Original {
    algorithm: Algorithm,
    hash: String,
    mode: Mode,
}

impl FileSource for RemoteFiles {
    fn environments(&self, cx: &Context) -> Result<Vec<String>> {
        let known = cx.facts().get_or_default::<Known>();
        if let Some(names) = known.environments.get() {
            return Ok(names.clone());
        }
        let names = self.link.query("_file_envs", Map::new())?.parse()?;
        Ok(known.environments.get_or_init(|| names).clone())
    }

    fn locate(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let inside = |path| contained(path).filter(|path| !path.is_empty());
        let Some(name) = inside(saltenv).zip(inside(path)) else { return Ok(None) };
        let known = cx.facts().get_or_default::<Known>();
        locked(self.order()).note(&name);
        if let Some(copy) = locked(&known.copies).get(&name) {
            return Ok(copy.clone());
        }
        let copy = self.bring(&known, &name).explain(|| format!("cannot fetch salt://{path}"))?;
        locked(&known.copies).insert(name, copy.clone());
        Ok(copy)
    }

    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        let Some(path) = self.locate(cx, saltenv, path)? else { return Ok(None) };
        let known = cx.facts().get_or_default::<Known>();
        if let Some(file) = locked(&known.contents).get(&path) {
            return Ok(Some(Arc::clone(file)));
        }
        let unreadable = || format!("cannot read {}", path.display());
        let content = fs::read(&path).explain(unreadable)?;
        let mode = Mode::of(&fs::metadata(&path).explain(unreadable)?).bits();
        let file = Arc::new(SourceFile { path: path.clone(), content, mode });
        locked(&known.contents).insert(path, Arc::clone(&file));
        Ok(Some(file))
    }

    fn list(&self, cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        let (known, key) = (cx.facts().get_or_default::<Known>(), (saltenv.into(), prefix.into()));
        if let Some(listing) = locked(&known.listings).get(&key) {
            return Ok(Arc::clone(listing));
        }
        let ask =
            |command| self.link.query(command, map! { "saltenv" => saltenv, "prefix" => prefix });
        // Masters drop a slash at the end of the prefix.
        let is_wanted = |path: &String| path.starts_with(prefix) && contained(path).is_some();
        let paths = |command| {
            let mut paths: Vec<String> = ask(command)?.parse()?;
            paths.retain(is_wanted);
            paths.sort_unstable();
            Ok::<_, brine_diagnostic::Diagnostic>(paths)
        };
        let mut listing = Listing {
            files: paths("_file_list")?,
            folders: paths("_dir_list")?,
            symlinks: ask("_symlink_list")?.parse()?,
        };
        listing.symlinks.retain(|path, _| is_wanted(path));
        let listing = Arc::new(listing);
        locked(&known.listings).insert(key, Arc::clone(&listing));
        Ok(listing)
    }
}

impl RemoteFiles {
    pub fn new(link: Link, cachedir: &Path) -> Self {
        Self { link, cachedir: cachedir.into(), order: OnceLock::new() }
    }

    pub fn finish(&self) {
        if let Some(Err(problem)) = self.order.get().map(|order| locked(order).save()) {
            tracing::debug!("Cannot keep the order of files: {problem}");
        }
    }

    fn order(&self) -> &Mutex<FileOrder> {
        self.order.get_or_init(|| Mutex::new(FileOrder::read(&self.cachedir)))
    }

    fn copy_of(&self, (saltenv, path): &Name) -> PathBuf {
        self.cachedir.join("files").join(saltenv).join(path)
    }

    /// Makes the copy current. `None` if the master has no such file.
    fn bring(&self, known: &Known, name: &Name) -> Result<Option<PathBuf>> {
        // Copies have their originals' modes, so this folder is what keeps other users out.
        make_private_folder(&self.cachedir.join("files"))?;
        let (copy, is_brine) = (self.copy_of(name), self.link.is_brine()?);
        for _ in 0..DOWNLOAD_TRIES {
            let answer = if is_brine { self.check_many(known, name) } else { self.check_one(name) };
            let Some((original, is_current)) = answer? else { return Ok(None) };
            if is_current || self.download(name, &original)? {
                return Ok(Some(copy));
            }
        }
        bail!("it keeps changing on the master while it is read")
    }

    /// Asks a Salt master, and tells whether the copy is current.
    fn check_one(&self, name: &Name) -> Result<Option<(Original, bool)>> {
        let reply = self.link.query("_file_hash_and_stat", fields(name))?;
        let Some([hash, stat]) = reply.as_list().map(|parts| &parts[..]) else {
            bail!("the master's reply is not a hash and a mode")
        };
        let text = |key| hash.get(key).and_then(Value::as_str);
        let Some((hex, kind)) = text("hsum").zip(text("hash_type")) else { return Ok(None) };
        let mode = stat.as_list().and_then(|stat| stat.first()?.parse().ok()).unwrap_or(0o644);
        let original = Original {
            algorithm: Algorithm::named(kind)?,
            hash: hex.into(),
            mode: Mode::new(mode),
        };
        let copy = self.copy_of(name);
        let is_current = original.algorithm.hex_of_file(&copy).is_ok_and(|held| held == hex);
        if is_current {
            match_mode(&copy, original.mode)?;
        }
        Ok(Some((original, is_current)))
    }

    /// Asks a Brine master about this file, and about those that are likely to be wanted next.
    fn check_many(&self, known: &Known, name: &Name) -> Result<Option<(Original, bool)>> {
        let names = [vec![name.clone()], self.guesses(known, name)].concat();
        let query = |name: &Name| FileQuery {
            saltenv: name.0.clone(),
            path: escaped(&name.1),
            held: Algorithm::Sha256.hex_of_file(&self.copy_of(name)).ok(),
        };
        let queries: Vec<_> = names.iter().map(query).collect();
        let ask = |queries: &[FileQuery]| -> Result<Vec<Option<FileAnswer>>> {
            let files = extras::to_value(&queries)?;
            extras::from_value(&self.link.query(extras::FILES, map! { "files" => files })?)
        };
        // A guess that the master cannot read must not fail the file that is wanted.
        let answers = ask(&queries).or_else(|problem| match queries.as_slice() {
            [wanted, _, ..] => ask(std::slice::from_ref(wanted)),
            _ => Err(problem),
        })?;
        let mut taken = names.iter().zip(&queries).zip(answers).map(|((name, query), answer)| {
            (name, answer.map(|answer| self.take(name, query, answer)).transpose())
        });
        let (_, wanted) = taken.next().explain(|| "the master's reply is empty")?;
        for (guess, state) in taken {
            let copy = match state {
                Ok(None) => None,
                Ok(Some((_, true))) => Some(self.copy_of(guess)),
                _ => continue,
            };
            locked(&known.copies).insert(guess.clone(), copy);
        }
        wanted
    }

    fn guesses(&self, known: &Known, name: &Name) -> Vec<Name> {
        let count = {
            let mut last = locked(&known.last_batch);
            *last = last.saturating_mul(BATCH_GROWTH).max(FIRST_BATCH);
            *last
        };
        let is_useful = |guess: &&Name| {
            let is_large = |copy: fs::Metadata| copy.size() > MAX_GUESSED_BYTES;
            !locked(&known.copies).contains_key(guess)
                && !fs::metadata(self.copy_of(guess)).is_ok_and(is_large)
        };
        locked(self.order()).following(name).iter().take(count).filter(is_useful).cloned().collect()
    }

    fn take(&self, name: &Name, query: &FileQuery, answer: FileAnswer) -> Result<(Original, bool)> {
        let FileAnswer { sha256, mode, content } = answer;
        let (copy, mode) = (self.copy_of(name), Mode::new(mode));
        let was_current = query.held.as_ref() == Some(&sha256);
        if let Some(content) = content.as_bytes() {
            let mut staged = self.stage(&copy, mode)?;
            staged.file().write_all(content)?;
            staged.commit()?;
        } else if was_current {
            match_mode(&copy, mode)?;
        }
        let original = Original { algorithm: Algorithm::Sha256, hash: sha256, mode };
        Ok((original, was_current || !content.is_null()))
    }

    /// False if what arrived is not the file that was announced.
    fn download(&self, name: &Name, original: &Original) -> Result<bool> {
        let mut staged = self.stage(&self.copy_of(name), original.mode)?;
        let (mut hasher, mut fields, mut offset) = (original.algorithm.hasher(), fields(name), 0);
        loop {
            fields.insert("loc", offset);
            let reply = self.link.query("_serve_file", fields.clone())?;
            let piece = reply.get("data").and_then(Value::as_bytes).unwrap_or_default();
            if piece.is_empty() {
                break;
            }
            hasher.update(piece);
            staged.file().write_all(piece)?;
            offset += piece.len();
        }
        if hasher.finish_hex() != original.hash {
            return Ok(false);
        }
        staged.commit().map(|()| true)
    }

    /// What was a file on the master may be a folder by now, and the other way round.
    fn stage(&self, copy: &Path, mode: Mode) -> Result<Staged> {
        let folder = copy.parent().explain(|| "it has no folder")?;
        let mut above = folder.ancestors().take_while(|above| *above != self.cachedir);
        if let Some(obstacle) =
            above.find(|above| above.is_file()).or(copy.is_dir().then_some(copy))
        {
            brine_host::fs::remove_tree(obstacle)?;
        }
        fs::create_dir_all(folder).explain(|| format!("cannot create {}", folder.display()))?;
        WholeFile::at(copy).mode(mode).replacing_symlink().stage()
    }
}

fn match_mode(copy: &Path, mode: Mode) -> Result<()> {
    if Mode::of(&fs::metadata(copy)?) == mode { Ok(()) } else { mode.apply(copy) }
}

fn fields((saltenv, path): &Name) -> Map {
    map! { "saltenv" => saltenv, "path" => escaped(path) }
}

/// A bar tells the master to take the rest as it is.
fn escaped(path: &str) -> String {
    if path.contains('?') || path.starts_with('|') { format!("|{path}") } else { path.into() }
}
