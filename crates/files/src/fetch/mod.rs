//! Getting the file that a `source` argument names onto this machine, verified.
//!
//! ```text
//! let chosen = fetch::choose(cx, &source, source_hash.as_deref(), verify_ssl)?;
//! let request = Request { source_hash: chosen.source_hash.as_deref(), ..Request::new(&chosen.source) };
//! let wanted = request.checksum(cx)?;   // enough to tell whether a download is needed
//! let path = request.fetch(cx)?;
//! ```

mod cache;
mod checksum;
mod source;

use std::path::PathBuf;

use brine_function::{Context, Explain, Result, bail, error};
use brine_value::Value;

pub use cache::{cache_path, cached, forget};
pub use checksum::{Checksum, Wanted};
pub use source::Source;

/// A source, and the arguments that go with it. `salt://` paths are in the context's `saltenv`.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub source: &'a Source,
    /// A hash, `type=hash`, or the path or URL of a file of hashes.
    pub source_hash: Option<&'a str>,
    pub source_hash_name: Option<&'a str>,
    /// The destination, whose name is also looked for in a file of hashes.
    pub file_name: Option<&'a str>,
    /// Ignores `source_hash`. As in Salt, a cached copy is then used however old it is.
    pub skip_verify: bool,
    pub verify_ssl: bool,
    /// Asks the server whether the cached copy is current.
    pub use_etag: bool,
    /// Allows a download without a hash, and repeats it each time.
    pub hash_optional: bool,
}

impl<'a> Request<'a> {
    /// As `file.managed` fetches: a download needs `source_hash`, `skip_verify` or `use_etag`.
    pub fn new(source: &'a Source) -> Self {
        Self {
            source,
            source_hash: None,
            source_hash_name: None,
            file_name: None,
            skip_verify: false,
            verify_ssl: true,
            use_etag: false,
            hash_optional: false,
        }
    }

    /// As `cp.cache_file`, `cmd.script` and `pkg.installed` fetch.
    pub fn without_hash(source: &'a Source) -> Self {
        Self { hash_optional: true, ..Self::new(source) }
    }

    /// The file on this machine: in its root, where it is, or in the cache. Treat it as read-only.
    pub fn fetch(&self, cx: &Context) -> Result<PathBuf> {
        self.find(cx)?.ok_or_else(|| match self.source {
            Source::Salt { saltenv, .. } => {
                let saltenv = saltenv.as_deref().unwrap_or(cx.saltenv());
                error!("the source {} is not in the environment `{saltenv}`", self.source)
            }
            _ => error!("the source {} does not exist", self.source),
        })
    }

    /// Like [`Request::fetch`], but a file that does not exist is no error.
    pub fn find(&self, cx: &Context) -> Result<Option<PathBuf>> {
        match self.source {
            // The file server is trusted, so Salt checks no hash here.
            Source::Salt { path, saltenv } => {
                cx.files().locate(cx, saltenv.as_deref().unwrap_or(cx.saltenv()), path)
            }
            Source::Local(path) if !path.exists() => Ok(None),
            Source::Local(path) => {
                if let Some(wanted) = self.checksum(cx)? {
                    wanted.verify_file(path).explain(|| self.source)?;
                }
                Ok(Some(path.clone()))
            }
            Source::Remote(url) => cache::download(cx, self, url, self.checksum(cx)?.as_ref())
                .explain(|| format!("cannot download {url}")),
        }
    }

    pub fn read(&self, cx: &Context) -> Result<Vec<u8>> {
        let path = self.fetch(cx)?;
        std::fs::read(&path).explain(|| format!("cannot read {}", path.display()))
    }

    /// What `source_hash` says, fetching a file of hashes if it names one.
    pub fn checksum(&self, cx: &Context) -> Result<Option<Checksum>> {
        let written =
            self.source_hash.map(str::trim).filter(|text| !text.is_empty() && !self.skip_verify);
        let Some(written) = written else {
            if self.source.is_remote() && !(self.skip_verify || self.use_etag || self.hash_optional)
            {
                bail!(
                    "{} cannot be verified: set `source_hash`, `use_etag` or `skip_verify`",
                    self.source
                );
            }
            return Ok(None);
        };
        if !written.starts_with('/') && !written.contains("://") {
            return Checksum::parse(written).map(Some).explain(|| "`source_hash`");
        }
        let list = Source::parse(written).explain(|| "`source_hash`")?;
        let request = Request { verify_ssl: self.verify_ssl, ..Request::without_hash(&list) };
        let text = request.read(cx).explain(|| "`source_hash`")?;
        let source = self.source.to_string();
        let wanted = Wanted {
            source_hash_name: self.source_hash_name,
            file_name: self.file_name,
            source: Some(&source),
            algorithm: None,
        };
        let found = Checksum::extract(&brine_formats::text::decode_lossy(&text), wanted);
        found.map(Some).ok_or_else(|| error!("`source_hash`: {list} holds no hash"))
    }
}

/// The source to use, and its hash.
#[derive(Clone, Debug)]
pub struct Chosen {
    pub source: Source,
    /// As the user wrote it, credentials and all.
    pub written: String,
    pub source_hash: Option<String>,
}

/// Reads a `source` argument. Of a list, whose items may be `source: hash`, takes the first that exists.
pub fn choose(
    cx: &Context,
    sources: &Value,
    source_hash: Option<&str>,
    verify_ssl: bool,
) -> Result<Chosen> {
    let read = |item: &Value| -> Result<Chosen> {
        let (written, own_hash) = match item.as_map().and_then(|pair| pair.get_index(0)) {
            Some((written, hash)) => (written, Some(hash).filter(|hash| hash.is_truthy())),
            None => (item, None),
        };
        let written: String = written.parse().explain(|| "`source`")?;
        let source_hash = own_hash.map(Value::to_string).or(source_hash.map(String::from));
        Ok(Chosen { source: Source::parse(&written)?, written, source_hash })
    };
    let Value::List(items) = sources else { return read(sources) };
    let mut missing = error!("none of the sources exists");
    for item in items {
        // Salt passes over what it cannot read, and trees leave such items in their lists.
        let looked =
            read(item).and_then(|chosen| Ok((chosen.source.exists(cx, verify_ssl)?, chosen)));
        missing = match looked {
            Ok((true, chosen)) => return Ok(chosen),
            Ok((false, chosen)) => missing.note(format!("not found: {}", chosen.source)),
            Err(problem) if item.as_str().is_some_and(|item| item.starts_with("salt://")) => {
                return Err(problem);
            }
            Err(problem) => missing.note(problem.message()),
        };
    }
    Err(missing)
}
