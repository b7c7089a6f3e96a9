//! `archive.extracted`: a folder that holds everything in an archive.

use std::path::{Path, PathBuf};

use brine_files::fetch::{self, Checksum, Source};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::{normpath, realpath, remove_tree};
use brine_modules_file::owners::{Owners, Ownership};
use brine_modules_file::paths::{AbsolutePath, entry_at};
use brine_modules_file::permissions::{Permissions, owned_folders};
use brine_modules_file::source::{Located, Verification};
use brine_modules_file::walk::Walk;

use crate::contents::Contents;
use crate::member::{Kind, Member, check_contained, destination, inside};
use crate::programs::{self, Extraction, Trim, split_options};
use crate::reader::{Archive, Format};
use crate::receipt::Receipt;
use crate::unpack::Unpacking;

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

struct Job {
    wanted: Extracted,
    owners: Owners,
    located: Located,
    format: Format,
    receipt: Receipt,
}

impl Job {
    fn plan(self, cx: &Context, path: PathBuf) -> Result<Plan> {
        let Self { wanted, format, .. } = &self;
        if let Some(signature) = wanted.signature.as_ref().filter(|signature| signature.is_truthy())
        {
            wanted.verification.signers.verify(
                cx,
                &path,
                signature,
                wanted.verification.verify_ssl,
            )?;
        }
        let archive = Archive {
            path,
            format: *format,
            password: wanted.password.clone(),
            decompressor: wanted.list_options.clone(),
        };
        if *format == Format::Zip && archive.password.is_none() && archive.is_encrypted()? {
            bail!("{} is encrypted, and needs a `password`", self.located.source);
        }
        let members = self.members(cx, &archive)?;
        let contents = Contents::of(&members, *format);
        if wanted.enforce_toplevel
            && (contents.top_folders().len() > 1 || !contents.top_files().is_empty())
        {
            bail!(
                "The archive has no single top-level folder; `enforce_toplevel: False` would allow that"
            );
        }
        let (is_missing, obstacles) = self.survey(&members)?;
        let algorithm = Algorithm::named(&cx.config().hash_type)?;
        let recorded = self.receipt.hash(algorithm);
        let is_tracked = wanted.source_hash_update && self.located.checksum.is_some();
        let current =
            is_tracked.then(|| Checksum::of_file(algorithm, &archive.path)).transpose()?;
        let unrecorded = current.filter(|current| recorded.as_ref() != Some(&current.hex));
        let is_needed = wanted.overwrite
            || is_missing
            || !obstacles.is_empty()
            || (unrecorded.is_some() && recorded.is_some());
        if let Some(checksum) = self.located.checksum.as_ref().filter(|_| is_needed) {
            checksum.verify_file(&archive.path).explain(|| &self.located.source)?;
        }
        let prediction = match is_needed {
            true => Outcome::new(
                Verdict::Pending,
                format!("{} would be extracted to {}", self.located.source, wanted.name.display()),
            ),
            false if self.wrongly_owned(&contents)?.is_empty() => {
                Outcome::new(Verdict::Succeeded, "All files in the archive are present")
            }
            false => Outcome::new(Verdict::Pending, "Owners would be changed")
                .with_changes(map! { "updated ownership" => true }),
        };
        if prediction.verdict == Verdict::Succeeded && unrecorded.is_none() {
            return Ok(Plan::Settled(prediction));
        }
        Ok(Plan::predicting(prediction, move |cx, outcome| {
            if is_needed {
                self.make_room(&members, obstacles, outcome)?;
                self.extract(cx, &archive, &members, outcome)?;
            } else {
                outcome.say("All files in the archive are present");
            }
            let permissions = Permissions { owners: self.owners.clone(), ..Permissions::default() };
            for path in self.wrongly_owned(&contents)? {
                permissions.enforce(cx, &path, false, &mut Map::new())?;
                outcome.changes.insert("updated ownership", true);
            }
            unrecorded.map_or(Ok(()), |checksum| self.receipt.write(cx, &checksum))
        }))
    }

    /// As they will be on the disk.
    fn members(&self, cx: &Context, archive: &Archive) -> Result<Vec<Member>> {
        let options = self
            .wanted
            .options
            .as_deref()
            .filter(|_| self.format == Format::Tar)
            .unwrap_or_default();
        let levels = stripped_levels(&split_options(options)?);
        let members: Vec<_> =
            archive.members(cx)?.into_iter().filter_map(|member| member.stripped(levels)).collect();
        if members.is_empty() {
            bail!("{} holds nothing to extract", self.located.source);
        }
        check_contained(&members).map(|()| members)
    }

    /// Whether any member is missing, and what is in a member's way.
    fn survey(&self, members: &[Member]) -> Result<(bool, Vec<PathBuf>)> {
        let Extracted { name, force, clean, clean_parent, .. } = &self.wanted;
        let (mut is_missing, mut obstacles) = (false, Vec::new());
        for member in members {
            let relative = inside(&member.name)?;
            let path = name.join(&relative);
            let wanted_kind =
                (member.kind == Kind::Folder, matches!(member.kind, Kind::Symlink(_)));
            match entry_at(&path)? {
                None => is_missing = true,
                Some(found) if (found.is_dir(), found.is_symlink()) == wanted_kind => {}
                Some(_) if *force || *clean || *clean_parent => obstacles.push(relative),
                Some(_) => bail!(
                    "{} is of another kind than in the archive; `force` would replace it",
                    path.display()
                ),
            }
        }
        Ok((is_missing, obstacles))
    }

    fn make_room(
        &self,
        members: &[Member],
        obstacles: Vec<PathBuf>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let name = &self.wanted.name;
        if self.wanted.clean_parent {
            if remove_tree(name)? {
                outcome.changes.insert(
                    "removed",
                    format!(
                        "Directory {} was removed prior to the extraction",
                        name.join("").display()
                    ),
                );
            }
            return Ok(());
        }
        let is_folder = |path: &Path| {
            members.iter().any(|member| {
                inside(&member.name).is_ok_and(|name| {
                    name.starts_with(path) && (name != path || member.kind == Kind::Folder)
                })
            })
        };
        let mut doomed = obstacles;
        if self.wanted.clean {
            doomed = members
                .iter()
                .filter_map(|member| inside(&member.name).ok()?.iter().next().map(PathBuf::from))
                .collect();
        }
        doomed.sort();
        doomed.dedup();
        doomed.sort_by_cached_key(|path| !is_folder(path));
        let (top, mut removed) = (realpath(name), List::new());
        for path in doomed {
            if remove_tree(&destination(&top, &path)?)? {
                removed.push(if is_folder(&path) {
                    name.join(path).join("")
                } else {
                    name.join(path)
                });
                outcome.changes.insert("removed", removed.clone());
            }
        }
        Ok(())
    }

    fn extract(
        &self,
        cx: &Context,
        archive: &Archive,
        members: &[Member],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let Extracted { name, options, password, trim_output, .. } = &self.wanted;
        let top = realpath(name);
        members.iter().try_for_each(|member| destination(&top, &member.name).map(drop))?;
        let user = Owners { group: None, ..self.owners.clone() };
        let is_new = !owned_folders(cx, &user, None)?.create(name)?.is_empty();
        let file = archive.path.display().to_string();
        let to = Extraction {
            dest: name.join("").display().to_string(),
            trim_output: *trim_output,
            ..Extraction::default()
        };
        let unpack = |keep_modes| Unpacking { keep_modes, excluded: &[] }.run(cx, archive, name);
        let names = match (self.format, options) {
            (Format::Tar, None) => trim_output.cut(unpack(true)?),
            (Format::Tar, Some(options)) => {
                trim_output.cut(run_tar(cx, options, &archive.path, name, outcome)?)
            }
            (Format::Zip, None) if self.wanted.use_cmd_unzip != Some(true) => {
                trim_output.cut_openly(unpack(self.wanted.extract_perms)?)
            }
            (Format::Zip, _) => {
                programs::cmd_unzip(cx, file, to, options.clone(), password.clone())?
            }
            (Format::Rar, _) => programs::unrar(cx, file, to)?,
        };
        if is_new {
            outcome.changes.insert("directories_created", list![name.join("")]);
        }
        outcome.changes.insert("extracted_files", names);
        outcome.say(format!("{} extracted to {}", self.located.source, name.display()));
        Ok(())
    }

    fn wrongly_owned(&self, contents: &Contents) -> Result<Vec<PathBuf>> {
        let owner = self.owners.ids()?;
        if owner == Default::default() {
            return Ok(Vec::new());
        }
        let tops = match &self.wanted.enforce_ownership_on {
            Some(path) if entry_at(path)?.is_none() => {
                bail!("`enforce_ownership_on`: {} does not exist", path.display())
            }
            Some(path) => vec![normpath(path)],
            None => {
                let names =
                    [contents.top_folders(), contents.top_files(), contents.top_links()].concat();
                // The slash of an absolute member names no folder of the archive's own.
                let names = names.iter().filter(|name| *name != "/");
                names.map(|name| normpath(self.wanted.name.join(name))).collect()
            }
        };
        let mut paths = Vec::new();
        for top in tops {
            let below = if top.is_symlink() && top != *self.wanted.name {
                Vec::new()
            } else {
                Walk::default().below(&top)?
            };
            paths.extend([top].into_iter().chain(below.into_iter().map(|entry| entry.path)));
        }
        paths.retain(|path| path.symlink_metadata().is_ok_and(|found| owner.differs_from(&found)));
        Ok(paths)
    }
}

/// Returns the names that `tar` prints. If it fails, its output becomes the changes.
fn run_tar(
    cx: &Context,
    options: &str,
    archive: &Path,
    folder: &Path,
    outcome: &mut Outcome,
) -> Result<Vec<String>> {
    let mut words = split_options(options)?;
    words.retain(|word| !matches!(word.as_str(), "v" | "-v" | "--verbose"));
    let has_letters = words.first().is_some_and(|word| !word.starts_with('-'));
    let letters =
        if has_letters { words.remove(0).replace(['x', 'f', 'v'], "") } else { String::new() };
    let output = cx
        .command("tar")
        .arg(format!("xv{letters}"))
        .args(words)
        .arg("-f")
        .arg(archive)
        .cwd(folder)
        .run()?;
    if !output.success() {
        let results = map! { "pid" => output.pid, "retcode" => output.code, "stdout" => output.text(), "stderr" => output.error_text() };
        outcome.changes.extend(results);
    }
    Ok(output.checked()?.lines())
}

fn stripped_levels(options: &[String]) -> usize {
    let mut words = options.iter().flat_map(|word| word.splitn(2, '='));
    words
        .find(|word| word.starts_with("--strip"))
        .and_then(|_| words.next()?.parse().ok())
        .unwrap_or(0)
}
