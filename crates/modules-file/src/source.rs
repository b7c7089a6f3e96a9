//! The arguments that say how a `source` is verified, and fetching it by them.

use std::path::{Path, PathBuf};

use brine_files::fetch::{self, Checksum, Request, Source};
use brine_function::prelude::*;

use crate::signature::Signers;

#[derive(Args, Clone, Debug)]
pub struct Verification {
    /// What a download must hash to: a hash, `type=hash`, or the path or URL of a file of hashes.
    pub source_hash: Option<Value>,
    /// The name to look for in a file of hashes.
    pub source_hash_name: Option<String>,
    /// Whether to download without a hash; a cached copy is then never refreshed.
    #[arg(keyword)]
    pub skip_verify: bool,
    /// Whether to check an HTTPS server's certificate.
    #[arg(keyword, default = true)]
    pub verify_ssl: bool,
    /// Whether to ask the server if the cached copy is current, instead of using a hash.
    #[arg(keyword)]
    pub use_etag: bool,
    /// The detached signature of the file of hashes, or `True` if it is signed inline.
    #[arg(keyword)]
    pub source_hash_sig: Option<Value>,
    #[arg(flatten)]
    pub signers: Signers,
}

/// One source that has been picked, and what it must hash to. Nothing is downloaded yet.
pub struct Located {
    pub source: Source,
    /// As the user wrote it.
    pub written: String,
    pub checksum: Option<Checksum>,
}

impl Verification {
    /// `destination` helps to find the right line in a file of hashes.
    pub fn locate(&self, cx: &Context, sources: &Value, destination: &Path) -> Result<Located> {
        let hash = self.source_hash.as_ref().filter(|hash| hash.is_truthy()).map(Value::to_text);
        let fetch::Chosen { source, written, source_hash } =
            fetch::choose(cx, sources, hash.as_deref(), self.verify_ssl)?;
        let checksum = match source {
            Source::Salt { .. } => None,
            _ => self.checksum(cx, &source, source_hash.as_deref(), destination)?,
        };
        Ok(Located { source, written, checksum })
    }

    pub fn checksum(
        &self,
        cx: &Context,
        source: &Source,
        hash: Option<&str>,
        destination: &Path,
    ) -> Result<Option<Checksum>> {
        let request = Request { file_name: destination.to_str(), ..self.request(source, hash) };
        let Some(signature) =
            self.source_hash_sig.as_ref().filter(|signature| signature.is_truthy())
        else {
            return request.checksum(cx);
        };
        let list = hash.filter(|_| !self.skip_verify).and_then(|hash| Source::parse(hash).ok());
        let list = list.explain(|| "`source_hash_sig` needs `source_hash` to name a file of hashes, and no `skip_verify`")?;
        let copy =
            Request { verify_ssl: self.verify_ssl, ..Request::without_hash(&list) }.fetch(cx)?;
        let signed =
            self.signers.verify(cx, &copy, signature, self.verify_ssl).explain(|| &list)?;
        let trusted = signed.as_ref().map_or(copy.as_path(), |text| text.path()).to_string_lossy();
        Request { source_hash: Some(&trusted), ..request }.checksum(cx)
    }

    /// The file on this machine, which has the hash that was asked for.
    pub fn fetch(&self, cx: &Context, located: &Located) -> Result<PathBuf> {
        let hash = located
            .checksum
            .as_ref()
            .map(|checksum| format!("{}={}", checksum.algorithm, checksum.hex));
        self.request(&located.source, hash.as_deref()).fetch(cx)
    }

    fn request<'a>(&'a self, source: &'a Source, source_hash: Option<&'a str>) -> Request<'a> {
        Request {
            source_hash,
            source_hash_name: self.source_hash_name.as_deref(),
            skip_verify: self.skip_verify,
            verify_ssl: self.verify_ssl,
            use_etag: self.use_etag,
            ..Request::new(source)
        }
    }
}
