//! The file server.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_function::services::Listing;
use brine_host::digest::Algorithm;
use brine_value::{List, Map, Value, list, map};
use brine_wire::binary;
use brine_wire::extras::{self, FileAnswer, FileQuery};

use crate::sessions::Request;
use crate::stamp::Stamp;
use crate::{Master, locked, now};

const CHUNK_BYTES: u64 = 1 << 20;
/// How much content one reply to a batch may carry, in files of up to a chunk.
const BATCH_BYTES: u64 = 16 << 20;
const MAX_REMEMBERED_HASHES: usize = 100_000;

/// The settings of a state run that a master decides for its minions.
const STATE_SETTINGS: [&str; 15] = [
    "top_file_merging_strategy",
    "env_order",
    "default_top",
    "renderer",
    "failhard",
    "state_top",
    "state_top_saltenv",
    "nodegroups",
    "state_auto_order",
    "state_events",
    "state_aggregate",
    "jinja_env",
    "jinja_sls_env",
    "jinja_lstrip_blocks",
    "jinja_trim_blocks",
];

#[derive(Args)]
struct Wanted {
    /// The environment.
    #[arg(default = "base")]
    saltenv: String,
    /// The file.
    #[arg(default)]
    path: String,
    /// What listed paths start with.
    #[arg(default)]
    prefix: String,
    /// Where in the file to start.
    #[arg(default)]
    loc: u64,
}

pub fn serve(master: &Master, request: &Request) -> Result<Value> {
    let wanted: Wanted = request.fields()?;
    let Some(path) = locate(master, &wanted.saltenv, &wanted.path)? else {
        return Ok(map! { "data" => "", "dest" => "" }.into());
    };
    let (mut file, mut chunk) = (File::open(&path)?, Vec::new());
    file.seek(SeekFrom::Start(wanted.loc))?;
    file.take(CHUNK_BYTES).read_to_end(&mut chunk)?;
    Ok(map! { "data" => binary(chunk), "dest" => brine_files::contained(unescaped(&wanted.path)) }
        .into())
}

pub fn hash(master: &Master, request: &Request) -> Result<Value> {
    Ok(found(master, request)?
        .map(|(path, file)| hash_reply(master, &path, &file))
        .transpose()?
        .unwrap_or_else(|| "".into()))
}

pub fn find(master: &Master, request: &Request) -> Result<Value> {
    let relative = brine_files::contained(unescaped(&request.fields::<Wanted>()?.path));
    Ok(match found(master, request)? {
        Some((path, file)) => {
            map! { "path" => path, "rel" => relative, "stat" => stat(&file), "back" => "roots" }
        }
        None => map! { "path" => "", "rel" => "" },
    }
    .into())
}

pub fn hash_and_stat(master: &Master, request: &Request) -> Result<Value> {
    Ok(match found(master, request)? {
        Some((path, file)) => list![hash_reply(master, &path, &file)?, stat(&file)],
        None => list!["", ()],
    }
    .into())
}

pub fn list_files(master: &Master, request: &Request) -> Result<Value> {
    Ok(listing(master, request)?.files.as_slice().into())
}

pub fn list_folders(master: &Master, request: &Request) -> Result<Value> {
    Ok(listing(master, request)?.folders.as_slice().into())
}

pub fn list_empty_folders(master: &Master, request: &Request) -> Result<Value> {
    Ok(listing(master, request)?.empty_folders().collect::<List>().into())
}

pub fn list_symlinks(master: &Master, request: &Request) -> Result<Value> {
    Ok(listing(master, request)?.symlinks.clone().into())
}

pub fn environments(master: &Master, _request: &Request) -> Result<Value> {
    master.cx.machine_changed();
    Ok(master.cx.files().environments(&master.cx)?.into())
}

pub fn state_settings(master: &Master, request: &Request) -> Result<Value> {
    let roots: Map = environments(master, request)?
        .parse::<List>()?
        .into_iter()
        .map(|saltenv| (saltenv, List::new()))
        .collect();
    let mut settings = map! { "file_roots" => roots };
    settings.extend(crate::picked(&master.config.raw, &STATE_SETTINGS));
    Ok(settings.into())
}

/// Brine's own request: one round trip tells a minion which of its cached files are current, and brings the rest.
pub fn check_many(master: &Master, request: &Request) -> Result<Value> {
    let queries: Vec<FileQuery> =
        extras::from_value(request.load.get("files").explain(|| "it names no files")?)?;
    let mut room = BATCH_BYTES;
    let answer = |query: &FileQuery| {
        let Some(path) = locate(master, &query.saltenv, &query.path)? else { return Ok(None) };
        let file = fs::metadata(&path)?;
        let (mut sha256, mut content) =
            (master.hashes.of(&path, &file, Algorithm::Sha256)?, Value::Null);
        if query.held.as_ref() != Some(&sha256) && file.len() <= CHUNK_BYTES.min(room) {
            room -= file.len();
            // Hashed again, in case it is being edited.
            let bytes = fs::read(&path)?;
            (sha256, content) = (Algorithm::Sha256.hex(&bytes), binary(bytes));
        }
        Ok(Some(FileAnswer { sha256, mode: file.mode() & 0o7777, content }))
    };
    extras::to_value(&queries.iter().map(answer).collect::<Result<Vec<_>>>()?)
}

pub fn is_safe_environment(name: &str) -> bool {
    !name.starts_with('/')
        && !name.contains(['\0', '\\', '*', '?', '['])
        && name.split('/').all(|part| part != "..")
}

fn locate(master: &Master, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
    if !is_safe_environment(saltenv) {
        bail!("the environment's name is not valid");
    }
    // Nothing is remembered between requests, so an edit shows at once.
    master.cx.machine_changed();
    master.cx.files().locate(&master.cx, saltenv, unescaped(path))
}

/// Minions put a bar before a path that must not be searched for `?saltenv=`.
fn unescaped(path: &str) -> &str {
    path.strip_prefix('|').unwrap_or(path)
}

fn found(master: &Master, request: &Request) -> Result<Option<(PathBuf, Metadata)>> {
    let wanted: Wanted = request.fields()?;
    locate(master, &wanted.saltenv, &wanted.path)?
        .map(|path| Ok((path.clone(), fs::metadata(path)?)))
        .transpose()
}

fn listing(master: &Master, request: &Request) -> Result<Arc<Listing>> {
    let wanted: Wanted = request.fields()?;
    if !is_safe_environment(&wanted.saltenv) {
        bail!("the environment's name is not valid");
    }
    master.cx.machine_changed();
    master.cx.files().list(&master.cx, &wanted.saltenv, wanted.prefix.trim_matches('/'))
}

fn hash_reply(master: &Master, path: &Path, file: &Metadata) -> Result<Value> {
    let algorithm = Algorithm::named(&master.config.hash_type)?;
    Ok(map! { "hsum" => master.hashes.of(path, file, algorithm)?, "hash_type" => algorithm.as_str() }.into())
}

/// Python's `os.stat` as a tuple.
fn stat(file: &Metadata) -> List {
    list![
        file.mode(),
        file.ino(),
        file.dev(),
        file.nlink(),
        file.uid(),
        file.gid(),
        file.size(),
        file.atime(),
        file.mtime(),
        file.ctime()
    ]
}

#[derive(Default)]
pub struct Hashes(Mutex<HashMap<(Algorithm, Stamp), String>>);

impl Hashes {
    fn of(&self, path: &Path, file: &Metadata, algorithm: Algorithm) -> Result<String> {
        let key = (algorithm, Stamp::of(file));
        if let Some(hash) = locked(&self.0).get(&key) {
            return Ok(hash.clone());
        }
        // A file written just now could be written again within the same tick of the file system's clock.
        let is_settled = now() - file.ctime() > 2;
        let hash = algorithm.hex_of_file(path)?;
        if is_settled {
            let mut hashes = locked(&self.0);
            if hashes.len() >= MAX_REMEMBERED_HASHES {
                hashes.clear();
            }
            hashes.insert(key, hash.clone());
        }
        Ok(hash)
    }
}
