//! The state `mount.mounted`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use brine_host::fs::realpath;

use super::active::{Mount, holding, mounted_at};
use super::fstab::{Entry, Field, Standing, unescape};
use super::functions::{Request, unmount};
use super::options::{Comparison, shown};
use super::record;
use super::states::{persist_entry, without_last_slash};

#[derive(Args)]
pub struct Wanted {
    /// The mount point.
    name: String,
    /// The device: a path, `UUID=...`, `LABEL=...`, a share, or for a bind mount a folder.
    device: String,
    /// The type of file system.
    fstype: String,
    /// Create the mount point if it is missing.
    mkmnt: bool,
    /// The options, as a list or with commas; by default, `defaults`.
    opts: CommaList,
    /// The fifth field of the table's entry.
    #[arg(default = 0)]
    dump: u32,
    /// When `fsck` checks it at boot; 0 for never.
    #[arg(default = 0)]
    pass_num: u32,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
    /// Keep an entry in the table.
    #[arg(default = true)]
    persist: bool,
    /// Mount it now.
    #[arg(default = true)]
    mount: bool,
    /// Who runs `mount`.
    user: Option<String>,
    /// The fields that tell an existing entry for the same thing; by default the device, or for some types the mount point.
    match_on: OneOrMany<Field>,
    /// Patterns for mounted devices that count as the wanted one.
    device_name_regex: OneOrMany<String>,
    #[arg(flatten)]
    comparison: Comparison,
    /// For a bind mount that exists, also want the options of the mount that its source is on.
    #[arg(default = true)]
    bind_mount_copy_active_opts: bool,
}

enum Step {
    Nothing,
    CreatePoint,
    Mount,
    /// Holds the options that changed.
    Remount(String),
    /// Holds the device that is there now.
    Replace(String),
}

/// Makes sure that a file system is mounted with these options, now and at boot.
#[state(watch = REMOUNTED)]
pub fn mounted(cx: &Context, #[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    let mut request = wanted.request();
    let entry_with = |options: &[String]| {
        let point = without_last_slash(&wanted.name);
        Entry::new(point, &wanted.device, &wanted.fstype, options, [wanted.dump, wanted.pass_num])
    };
    let entry = entry_with(&request.opts.0)?;
    let active = mounted_at(&request.name)?;
    let point = active.as_ref().map_or_else(|| realpath(&request.name), Mount::path);
    let point = point.to_string_lossy().into_owned();
    let (asked, old_record) = (request.record(), record::of(cx, &point));
    let step = match &active {
        Some(_) if !wanted.mount => Step::Nothing,
        Some(active) if !wanted.is_mounted_as(cx, active)? => Step::Replace(active.device.clone()),
        Some(active) => {
            let unmet = wanted.comparison.unmet(&request.opts.0, &wanted.fstype, active);
            request.opts.0 = wanted.with_inherited(&request.opts.0)?;
            remount_for(unmet, &old_record, &request.opts.0)
        }
        None if wanted.mount => Step::Mount,
        None if wanted.mkmnt && !Path::new(&request.name).exists() => Step::CreatePoint,
        None => Step::Nothing,
    };
    // Salt writes a bind mount's inherited options into the table. Such an entry is right too.
    let is_listed = |entry: &Entry| {
        matches!(entry.standing(&wanted.config, &wanted.match_on), Ok(Standing::Present))
    };
    let must_list =
        wanted.persist && !is_listed(&entry) && !is_listed(&entry_with(&request.opts.0)?);
    let is_idle = matches!(step, Step::Nothing) && !must_list;
    let mut prediction = Outcome::new(
        if is_idle { Verdict::Succeeded } else { Verdict::Pending },
        step.describe(&request, "would be"),
    );
    if must_list {
        prediction.say(format!("Its entry would be written to {}", wanted.config.display()));
    }
    let must_record = wanted.mount
        && (!matches!(step, Step::Nothing) || old_record.get("opts") != asked.get("opts"));
    if is_idle && !must_record {
        return Ok(Plan::Settled(prediction));
    }
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        step.take(cx, &request, &mut outcome.changes)?;
        outcome.say(step.describe(&request, "was"));
        if must_record {
            record::set(cx, &point, Some(asked))?;
        }
        if must_list {
            persist_entry(&entry, &wanted.config, &wanted.match_on, outcome)?;
        }
        Ok(())
    }))
}

/// Remounts the file system when a watched state has changed.
#[state(name = "mod_watch")]
fn remounted(#[arg(flatten)] wanted: Wanted) -> Plan {
    let request = wanted.request();
    if !wanted.mount {
        return Plan::unchanged(format!("{} is not to be mounted", request.name));
    }
    Plan::change(format!("{} would be remounted", request.name), Map::new(), move |cx, outcome| {
        request.remount(cx)?;
        outcome.say(format!("{} was remounted", request.name));
        Ok(())
    })
}

impl Wanted {
    fn request(&self) -> Request {
        Request {
            name: without_last_slash(&self.name).into(),
            device: Some(self.device.clone()),
            mkmnt: self.mkmnt,
            fstype: Some(self.fstype.clone()),
            opts: if self.opts.0.is_empty() {
                CommaList(vec!["defaults".into()])
            } else {
                self.opts.clone()
            },
            user: self.user.clone(),
        }
    }

    fn is_bind(&self) -> bool {
        self.opts.0.iter().any(|option| option == "bind" || option == "rbind")
    }

    fn is_mounted_as(&self, cx: &Context, active: &Mount) -> Result<bool> {
        for pattern in self.device_name_regex.iter() {
            if Regex::new(pattern, Flags::NONE)?.match_start(active.device.as_str())?.is_some() {
                return Ok(true);
            }
        }
        if self.is_bind() {
            active.is_bind_of(&self.device)
        } else {
            active.is_of(cx, &self.device)
        }
    }

    /// The given options come last, so that they win.
    fn with_inherited(&self, options: &[String]) -> Result<Vec<String>> {
        if !self.is_bind() || !self.bind_mount_copy_active_opts {
            return Ok(options.to_vec());
        }
        let source = holding(Path::new(&unescape(&self.device)))?;
        let inherited: BTreeSet<_> =
            source.options.into_iter().chain(source.shared_options).collect();
        Ok(inherited
            .into_iter()
            .filter(|option| !options.contains(option))
            .chain(options.to_vec())
            .collect())
    }
}

/// Failing any unmet option, one that was asked for last time and is not now.
fn remount_for(mut changed: Vec<String>, record: &Map, options: &[String]) -> Step {
    if changed.is_empty() {
        changed = record.get("opts").and_then(|options| options.parse().ok()).unwrap_or_default();
        changed.retain(|option| !options.contains(option) && option != "defaults");
    }
    let changed: BTreeSet<_> = changed.iter().map(|option| shown(option)).collect();
    if changed.is_empty() {
        Step::Nothing
    } else {
        Step::Remount(Vec::from_iter(changed).join(","))
    }
}

impl Step {
    fn describe(&self, request: &Request, tense: &str) -> String {
        let name = &request.name;
        match self {
            Self::Nothing => format!("{name} needs no mounting"),
            Self::CreatePoint => format!("{name} {tense} created, and not mounted"),
            Self::Mount => format!("{name} {tense} mounted"),
            Self::Remount(options) => {
                format!("{name} {tense} remounted, since its options changed: {options}")
            }
            Self::Replace(device) => format!("{name} {tense} mounted in place of {device}"),
        }
    }

    fn take(&self, cx: &Context, request: &Request, changes: &mut Map) -> Result<()> {
        let (name, user) = (&request.name, request.user.as_deref());
        let kind = request.fstype.as_deref().unwrap_or_default();
        match self {
            Self::Nothing => {}
            Self::CreatePoint => request.create_point(cx)?,
            Self::Mount => {
                if !request.mkmnt && !Path::new(name).exists() {
                    bail!("The mount point {name} does not exist, and `mkmnt` is off");
                }
                request.mount(cx)?;
                mounted_at(name)?
                    .explain(|| format!("`mount` succeeded, but nothing is mounted at {name}"))?;
                changes.insert("mount", true);
            }
            // These take no new options while they are mounted.
            Self::Remount(options)
                if matches!(kind, "nfs" | "nfs4" | "cvfs") || kind.starts_with("fuse") =>
            {
                unmount(cx, name, user, false).or_else(|_| unmount(cx, name, user, true))?;
                changes.insert(
                    "umount",
                    format!("Forced unmount and mount because options ({options}) changed"),
                );
                request.mount(cx)?;
            }
            Self::Remount(options) => {
                request.remount(cx)?;
                changes.insert(
                    "umount",
                    format!("Forced remount because options ({options}) changed"),
                );
            }
            Self::Replace(current) => {
                unmount(cx, name, user, false)?;
                let wanted = request.device.as_deref().unwrap_or_default();
                let reason = format!(
                    "Forced unmount because devices don't match. Wanted: {wanted}, current: {current}"
                );
                changes.insert("umount", reason);
                Self::Mount.take(cx, request, changes)?;
            }
        }
        Ok(())
    }
}
