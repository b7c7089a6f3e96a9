//! Comparing an archive that is at hand with the folder.

use std::path::PathBuf;

use brine_files::fetch::Checksum;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::normpath;
use brine_modules_file::owners::Owners;
use brine_modules_file::paths::entry_at;
use brine_modules_file::permissions::Permissions;
use brine_modules_file::source::Located;
use brine_modules_file::walk::Walk;

use super::Extracted;
use crate::contents::Contents;
use crate::member::{Kind, Member, check_contained, inside};
use crate::programs::split_options;
use crate::reader::{Archive, Format};
use crate::receipt::Receipt;

pub struct Job {
    pub wanted: Extracted,
    pub owners: Owners,
    pub located: Located,
    pub format: Format,
    pub receipt: Receipt,
}

impl Job {
    pub fn plan(self, cx: &Context, path: PathBuf) -> Result<Plan> {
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

fn stripped_levels(options: &[String]) -> usize {
    let mut words = options.iter().flat_map(|word| word.splitn(2, '='));
    words
        .find(|word| word.starts_with("--strip"))
        .and_then(|_| words.next()?.parse().ok())
        .unwrap_or(0)
}
