//! The binary that an upgrade asks for, which is known by its hash.

use std::fmt;
use std::path::{Path, PathBuf};

use brine_files::fetch::{Checksum, Request, Source};
use brine_function::prelude::*;
use brine_install::Layout;
use brine_install::upgrade::{Journal, current};

#[derive(Args)]
pub struct Verification {
    /// The binary's hash, or the path or URL of a file of hashes. It is checked for every kind of source.
    source_hash: String,
    /// The name to look for in a file of hashes, if not the source's.
    source_hash_name: Option<String>,
}

pub struct Build {
    source: Source,
    checksum: Checksum,
}

impl Build {
    pub fn new(cx: &Context, source: &str, verification: Verification) -> Result<Self> {
        let source = Source::parse(source).explain(|| "`source`")?;
        let request = Request {
            source_hash: Some(&verification.source_hash),
            source_hash_name: verification.source_hash_name.as_deref(),
            ..Request::new(&source)
        };
        let checksum = request.checksum(cx)?.explain(|| "`source_hash` is empty")?;
        Ok(Self { source, checksum })
    }

    /// One that is still on trial is not.
    pub fn is_in_use(&self, layout: &Layout) -> Result<bool> {
        let is_current = self.checksum.matches_file(&layout.binary(&current(layout)?))?;
        Ok(is_current && !Journal::load(layout)?.is_some_and(|latest| latest.step.is_under_way()))
    }

    pub fn fetch(&self, cx: &Context) -> Result<PathBuf> {
        Request { source_hash: Some(&self.checksum.hex), ..Request::new(&self.source) }.fetch(cx)
    }

    pub fn verify(&self, copy: &Path) -> Result<()> {
        let Checksum { algorithm, hex } = &self.checksum;
        let found = algorithm.hex_of_file(copy)?;
        if found != *hex {
            bail!("its {algorithm} hash is {found}, and `source_hash` says {hex}");
        }
        Ok(())
    }
}

impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(out)
    }
}
