//! The binaries to send to other machines: this one, and those that `brine_binaries` names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_host::digest::Algorithm;

use crate::protocol::stamp;

/// By architecture, as `uname -m` prints it.
pub struct Binaries(BTreeMap<String, Binary>);

pub struct Binary {
    path: PathBuf,
    pub length: u64,
    /// SHA-256, in hexadecimal.
    pub digest: String,
}

impl Binaries {
    pub fn new(config: &Config) -> Result<Self> {
        let mut paths: BTreeMap<String, PathBuf> =
            config.setting("brine_binaries")?.unwrap_or_default();
        let own = rustix::system::uname().machine().to_string_lossy().into_owned();
        paths.entry(own).or_insert_with(|| "/proc/self/exe".into());
        let describe = |(architecture, path): (String, PathBuf)| {
            let memo = config.cachedir.join(format!("binary-digest-1.{architecture}"));
            Ok((architecture, Binary::at(path, &memo)?))
        };
        paths.into_iter().map(describe).collect::<Result<_>>().map(Self)
    }

    /// `platform` is what `uname -sm` prints.
    pub fn for_platform(&self, platform: &str) -> Result<&Binary> {
        let architecture = platform.strip_prefix("Linux ");
        let architecture =
            architecture.explain(|| format!("Brine runs on Linux, and the host is {platform}"))?;
        self.0.get(architecture).explain(|| {
            format!("the host is {architecture}; name a Brine for it, as `brine_binaries: {{{architecture}: PATH}}`")
        })
    }

    pub(crate) fn by_architecture(&self) -> impl Iterator<Item = (&String, &Binary)> {
        self.0.iter()
    }
}

impl Binary {
    /// Hashing would take longer than an unchanged run, so the digest is remembered in `memo`.
    fn at(path: PathBuf, memo: &Path) -> Result<Self> {
        let file = fs::metadata(&path).explain(|| format!("cannot read {}", path.display()))?;
        let stamp = format!("{} ", stamp(&file));
        let remembered = fs::read_to_string(memo).unwrap_or_default();
        let digest = match remembered.strip_prefix(&stamp) {
            Some(digest) => digest.to_owned(),
            None => {
                let digest = Algorithm::Sha256.hex_of_file(&path)?;
                // Without the memo, the next run only takes longer.
                memo.parent().map(brine_host::fs::makedirs);
                brine_host::fs::write(memo, format!("{stamp}{digest}")).ok();
                digest
            }
        };
        Ok(Self { path, length: file.len(), digest })
    }

    pub fn open(&self) -> Result<File> {
        File::open(&self.path).explain(|| format!("cannot read {}", self.path.display()))
    }
}
