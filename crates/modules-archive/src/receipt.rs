//! The hash that an archive had when it was last extracted, kept where Salt keeps it.

use std::fs;
use std::path::PathBuf;

use brine_files::fetch::{self, Checksum, Source};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_modules_file::paths::{plain_folders, require_parent};

/// A file of `type:hash` lines.
pub struct Receipt(PathBuf);

impl Receipt {
    pub fn of(cx: &Context, source: &Source) -> Result<Self> {
        let cachedir = &cx.config().cachedir;
        let mut path = cachedir.join("archive_hash");
        if let Source::Local(archive) = source {
            path.push("local");
            path.extend(brine_host::fs::realpath(archive).iter().skip(1));
        } else {
            let copy = fetch::cache_path(cx, source)
                .explain(|| format!("{source} is not a valid source"))?;
            path.push(copy.strip_prefix(cachedir)?);
            path.as_mut_os_string().push(".hash");
        }
        Ok(Self(path))
    }

    pub fn hash(&self, algorithm: Algorithm) -> Option<String> {
        let text = fs::read_to_string(&self.0).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(algorithm.as_str())?.strip_prefix(':'))
            .map(String::from)
    }

    pub fn write(&self, cx: &Context, checksum: &Checksum) -> Result<()> {
        require_parent(&self.0, Some(plain_folders(cx)))?;
        brine_host::fs::write(&self.0, format!("{}:{}\n", checksum.algorithm, checksum.hex))
    }
}
