//! Bringing one file to the content and permissions wanted: the planner behind `managed` and its kin.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, WholeFile, process_umask, realpath};
use rustix::process::{getegid, geteuid};

use crate::backup;
use crate::check::Check;
use crate::content::Content;
use crate::diff::{self, Reporting};
use crate::paths::{entry_at, require_parent};
use crate::permissions::Permissions;

/// How a file is written, whatever its content.
#[derive(Args, Clone, Debug)]
pub struct Writing {
    /// Whether to create missing parent folders, with the file's owner.
    #[arg(keyword)]
    pub makedirs: bool,
    /// The mode of those folders; by default the file's, with search permission added.
    #[arg(keyword)]
    pub dir_mode: Option<Mode>,
    /// `minion` keeps each replaced version in the cache folder, for `file.restore_backup`.
    #[arg(keyword)]
    pub backup: Option<Value>,
    /// Whether a symbolic link at this path is followed; if not, the file replaces it.
    #[arg(keyword, default = true)]
    pub follow_symlinks: bool,
    #[arg(flatten)]
    pub reporting: Reporting,
    #[arg(flatten)]
    pub check: Check,
}

/// What is at a file's path now.
pub struct Existing {
    /// After following links.
    pub file: Option<Metadata>,
    /// The link itself, if the path is one.
    pub link: Option<Metadata>,
}

impl Existing {
    pub fn at(path: &Path) -> Result<Self> {
        Ok(match entry_at(path)? {
            Some(link) if link.is_symlink() => {
                Self { file: fs::metadata(path).ok(), link: Some(link) }
            }
            file => Self { file, link: None },
        })
    }

    pub fn is_file(&self) -> bool {
        self.file.as_ref().is_some_and(Metadata::is_file)
    }
}

pub struct WantedFile {
    pub path: PathBuf,
    pub supply: Supply,
    pub permissions: Permissions,
    pub writing: Writing,
}

/// Where the content comes from, which also decides how Salt reports a new file.
pub enum Supply {
    /// Any content will do; a new file is empty.
    Nothing,
    Inline(Vec<u8>),
    /// With any check, such as of its signature, to pass before it is used.
    Source(Content, Option<Vetting>),
}

pub type Vetting = Box<dyn FnOnce(&Context) -> Result<()>>;

impl WantedFile {
    pub fn plan(self, cx: &Context, existing: Existing) -> Result<Plan> {
        let Self { path, supply, permissions, writing } = self;
        let from_source = matches!(supply, Supply::Source(..));
        let (content, vetting) = match supply {
            Supply::Nothing => (None, None),
            Supply::Inline(bytes) => (Some(Content::Bytes(bytes)), None),
            Supply::Source(content, vetting) => (Some(content), vetting),
        };
        let job = Job { path, permissions, writing, existing, vetting };
        match (&job.existing.file, content) {
            (Some(found), _) if found.is_dir() => bail!("{} is a folder", job.path.display()),
            (Some(found), None) => {
                let current = job
                    .existing
                    .link
                    .as_ref()
                    .filter(|_| !job.writing.follow_symlinks)
                    .unwrap_or(found);
                let changes = job.permissions.differences(&job.path, current)?;
                Ok(job.plan_permissions(changes, None))
            }
            (Some(found), Some(_)) if !found.is_file() => {
                bail!("{} is not a regular file", job.path.display())
            }
            (Some(found), Some(content)) => {
                let found = found.clone();
                job.plan_update(cx, content, &found)
            }
            (None, content) => job.plan_creation(cx, content, from_source),
        }
    }
}

struct Job {
    path: PathBuf,
    permissions: Permissions,
    writing: Writing,
    existing: Existing,
    vetting: Option<Vetting>,
}

impl Job {
    /// `content` is what the file holds already, for `check_cmd`.
    fn plan_permissions(self, prediction: Map, content: Option<Content>) -> Plan {
        if prediction.is_empty() {
            return Plan::unchanged(format!(
                "File {} is in the correct state",
                self.path.display()
            ));
        }
        let quiet = content.is_some() && self.writing.reporting.is_selective();
        self.change(prediction, quiet, move |job, cx, changes| {
            if let Some(content) = &content {
                job.check(cx, content)?;
            }
            job.permissions.enforce(cx, &job.path, job.writing.follow_symlinks, changes)
        })
    }

    fn plan_update(self, cx: &Context, content: Content, found: &Metadata) -> Result<Plan> {
        let mut corrections = self.permissions.differences(&self.path, found)?;
        if let Some(flags) =
            self.permissions.attrs.as_ref().filter(|_| corrections.contains_key("attrs"))
        {
            corrections.insert("attrs", flags);
        }
        let same = content.is_in(&self.path, found)?;
        if same && !self.replaces_link() {
            return Ok(self.plan_permissions(corrections, Some(content)));
        }
        let reporting = &self.writing.reporting;
        let placeholder = diff::placeholder(cx, reporting.show_changes);
        let diff = match placeholder {
            _ if same => "Replace symbolic link with regular file".into(),
            Some(_) if !reporting.is_selective() => String::new(),
            _ => content.diff_from(&Content::File(self.path.clone()))?,
        };
        let quiet = reporting.overlooks(&diff);
        let mut reported = map! { "diff" => placeholder.unwrap_or(&diff) };
        let mut prediction = reported.clone();
        prediction.extend(corrections);
        reported.extend(self.permissions.owner_and_mode_differences(found));
        Ok(self.change(prediction, quiet, move |job, cx, changes| {
            job.check(cx, &content)?;
            let real = if job.replaces_link() { job.path.clone() } else { realpath(&job.path) };
            let original = if job.existing.link.is_some() { &real } else { &job.path };
            backup::save_if_asked(cx, original, job.writing.backup.as_ref())?;
            job.write(cx, &content, reported, changes)
        }))
    }

    fn plan_creation(
        self,
        cx: &Context,
        content: Option<Content>,
        from_source: bool,
    ) -> Result<Plan> {
        let reporting = &self.writing.reporting;
        let mut prediction = map! { "newfile" => &self.path };
        let mut reported = match &content {
            None => map! { "new" => format!("file {} created", self.path.display()) },
            Some(content) if reporting.new_file_diff => {
                let diff = match diff::placeholder(cx, reporting.show_changes) {
                    Some(placeholder) => placeholder.into(),
                    None => content.diff_from(&Content::Bytes(Vec::new()))?,
                };
                prediction = map! { "diff" => diff };
                prediction.clone()
            }
            Some(_) => map! { "diff" => "New file" },
        };
        let content = content.unwrap_or(Content::Bytes(Vec::new()));
        Ok(self.change(prediction, false, move |job, cx, changes| {
            job.check(cx, &content)?;
            let parents = job.permissions.parent_folders(cx, job.writing.dir_mode)?;
            require_parent(&job.path, job.writing.makedirs.then_some(parents))?;
            // Salt starts a file as 0600 and as its own, and reports what it then has to correct.
            reported.extend(job.permissions.owners.differences(owner_of_new_file(&job.path)));
            let corrected =
                if from_source { Some(job.final_mode(cx)) } else { job.permissions.mode };
            reported
                .extend(corrected.filter(|mode| mode.bits() != 0o600).map(|mode| ("mode", mode)));
            job.write(cx, &content, reported, changes)
        }))
    }

    /// A `quiet` change does not set off `watch` and `onchanges`.
    fn change(
        mut self,
        prediction: Map,
        quiet: bool,
        work: impl FnOnce(&Self, &Context, &mut Map) -> Result<()> + 'static,
    ) -> Plan {
        let comment = format!("The file {} is set to be changed", self.path.display());
        let extra = if quiet {
            map! { "skip_req" => true }
        } else {
            Map::new()
        };
        let prediction = Outcome {
            extra: extra.clone(),
            ..Outcome::new(Verdict::Pending, comment).with_changes(prediction)
        };
        Plan::predicting(prediction, move |cx, outcome| {
            self.vetting.take().map_or(Ok(()), |vet| vet(cx))?;
            work(&self, cx, &mut outcome.changes)?;
            outcome.extra = extra;
            outcome.say(format!("File {} updated", self.path.display()));
            Ok(())
        })
    }

    fn check(&self, cx: &Context, content: &Content) -> Result<()> {
        self.writing.check.run(cx, content, &self.path, self.final_owner()?, self.final_mode(cx))
    }

    fn write(
        &self,
        cx: &Context,
        content: &Content,
        reported: Map,
        changes: &mut Map,
    ) -> Result<()> {
        let file = WholeFile::at(&self.path)
            .owner(self.final_owner()?)
            .mode(self.final_mode(cx))
            .detaching_hard_links();
        let file = if self.replaces_link() { file.replacing_symlink() } else { file };
        match content {
            Content::Bytes(bytes) => file.write(bytes)?,
            Content::File(source) => file.copy_from(source)?,
        }
        changes.extend(reported);
        self.permissions.enforce(cx, &self.path, true, changes)
    }

    fn replaces_link(&self) -> bool {
        self.existing.link.is_some() && !self.writing.follow_symlinks
    }

    fn final_owner(&self) -> Result<Owner> {
        Ok(self.permissions.owners.ids()?.or(self
            .existing
            .file
            .as_ref()
            .map(Owner::of)
            .unwrap_or_default()))
    }

    fn final_mode(&self, cx: &Context) -> Mode {
        let by_umask = || Mode::new(0o666 & !cx.scope().umask.unwrap_or_else(process_umask));
        self.permissions.mode.or(self.existing.file.as_ref().map(Mode::of)).unwrap_or_else(by_umask)
    }
}

pub fn owner_of_new_file(path: &Path) -> Owner {
    const SET_GROUP_ID: u32 = 0o2000;
    let folder = path.parent().and_then(|folder| folder.metadata().ok());
    let inherited =
        folder.filter(|folder| folder.mode() & SET_GROUP_ID != 0).map(|folder| folder.gid());
    Owner::new(geteuid().as_raw(), inherited.unwrap_or(getegid().as_raw()))
}
