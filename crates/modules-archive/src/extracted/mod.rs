//! `archive.extracted`: a folder that holds everything in an archive.

mod job;
mod writing;

use std::path::Path;

use brine_files::fetch::{self, Source};
use brine_function::prelude::*;
use brine_host::fs::{normpath, realpath};
use brine_modules_file::owners::Ownership;
use brine_modules_file::paths::AbsolutePath;
use brine_modules_file::source::{Located, Verification};

use crate::programs::Trim;
use crate::reader::Format;
use crate::receipt::Receipt;
use job::Job;

#[derive(Args)]
pub struct Extracted {
    /// The folder to extract into.
    name: AbsolutePath,
    /// The archive's URL or path, or a list of which the first that exists is used.
    source: Value,
    #[arg(flatten)]
    verification: Verification,
    /// The archive's detached signature, or `True` if it is signed inline.
    signature: Option<Value>,
    /// Whether to extract again when `source_hash` changes, even if every file exists.
    source_hash_update: bool,
    /// Whether an unchanged `source_hash` is enough, without looking for the files; needs `source_hash_update`.
    skip_files_list_verify: bool,
    /// Whether a downloaded archive stays in the cache.
    #[arg(default = true, alias = "keep")]
    keep_source: bool,
    /// `tar`, `zip` or `rar`, if the source's name does not tell.
    archive_format: Option<Format>,
    /// Options for the `tar` or `unzip` program, which then does the extracting.
    options: Option<String>,
    /// A command that prints a tar archive with an unusual compression, such as `lz4 -dc`.
    list_options: Option<String>,
    /// The password of a zip archive.
    password: Option<String>,
    /// Whether the `unzip` program extracts a zip archive; by default only with `options`.
    use_cmd_unzip: Option<bool>,
    /// Whether files from a zip archive get the modes that it has for them.
    #[arg(default = true)]
    extract_perms: bool,
    /// A path that, if it exists, shows that there is nothing to do.
    if_missing: Option<AbsolutePath>,
    /// Whether to extract on every run.
    overwrite: bool,
    /// Whether to remove what has a member's path but is of another kind.
    force: bool,
    /// Whether to remove the archive's top-level paths before extracting.
    clean: bool,
    /// Whether to remove the whole folder before extracting.
    clean_parent: bool,
    /// Whether to refuse an archive that has more than one folder, or any file, at its top.
    #[arg(default = true)]
    enforce_toplevel: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The path within the folder that `user` and `group` apply to, instead of the archive's top-level paths.
    enforce_ownership_on: Option<AbsolutePath>,
    /// How many names `changes` lists at most; `True` is 100.
    #[arg(default)]
    trim_output: Trim,
}

/// Extracts an archive into a folder, unless everything in it is there already.
#[state(unsupported = "excludes")]
pub fn extracted(cx: &Context, #[arg(flatten)] mut wanted: Extracted) -> Result<Plan> {
    wanted.name.0 = normpath(&wanted.name);
    wanted.options.take_if(|options| options.is_empty());
    wanted.check_arguments()?;
    if let Some(marker) = wanted.if_missing.as_ref().filter(|marker| marker.exists()) {
        return Ok(Plan::unchanged(format!("Path {} exists", marker.display())));
    }
    let owners = wanted.ownership.look_up();
    owners.ids()?;
    let located = wanted.locate(cx)?;
    let format = wanted.format(&located.source)?;
    let receipt = Receipt::of(cx, &located.source)?;
    if let Some(checksum) = located.checksum.as_ref().filter(|_| wanted.skip_files_list_verify)
        && receipt.hash(checksum.algorithm).as_ref() == Some(&checksum.hex)
    {
        return Ok(Plan::unchanged(format!(
            "{} has the same hash as when it was last extracted",
            located.source
        )));
    }
    let source = located.source.clone();
    let job = Job { wanted, owners, located, format, receipt };
    if let Source::Local(path) = &source {
        return job.plan(cx, realpath(path));
    }
    // As in Salt, a dry run fetches nothing, and so cannot tell.
    Ok(Plan::change(
        format!("{source} would be fetched, and extracted if need be"),
        Map::new(),
        move |cx, outcome| {
            let keep = job.wanted.keep_source;
            let copy = job.wanted.verification.fetch(cx, &job.located)?;
            *outcome = job.plan(cx, copy)?.apply(cx);
            if keep { Ok(()) } else { fetch::forget(cx, &source).map(drop) }
        },
    ))
}

impl Extracted {
    fn check_arguments(&self) -> Result<()> {
        if self.skip_files_list_verify && self.verification.skip_verify {
            bail!("`skip_files_list_verify` cannot be used with `skip_verify`");
        }
        if self.clean && self.clean_parent {
            bail!("`clean` cannot be used with `clean_parent`");
        }
        if self
            .enforce_ownership_on
            .as_ref()
            .is_some_and(|path| !normpath(path).starts_with(&self.name))
        {
            bail!("`enforce_ownership_on` must be within {}", self.name.display());
        }
        if self.name.exists() && !self.name.is_dir() {
            bail!("{} exists and is not a folder", self.name.display());
        }
        Ok(())
    }

    /// Unlike `file.managed`, this checks the hash of a `salt://` source too.
    fn locate(&self, cx: &Context) -> Result<Located> {
        let mut located = self.verification.locate(cx, &self.source, Path::new(""))?;
        if let (Source::Salt { .. }, Some(hash)) = (&located.source, &self.verification.source_hash)
        {
            located.checksum = self.verification.checksum(
                cx,
                &located.source,
                Some(&hash.to_text()),
                Path::new(""),
            )?;
        }
        Ok(located)
    }

    fn format(&self, source: &Source) -> Result<Format> {
        match self.archive_format.map_or_else(|| Format::guess(source.file_name()), Ok)? {
            Format::Tar | Format::Rar if self.password.is_some() => {
                bail!("Only a zip archive takes a `password`")
            }
            Format::Rar if self.options.is_some() => {
                bail!("Only tar and zip archives take `options`")
            }
            Format::Zip if self.options.is_some() && self.use_cmd_unzip == Some(false) => {
                bail!("`options` need `use_cmd_unzip`")
            }
            format => Ok(format),
        }
    }
}
