//! Copying trees with `rsync`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use brine_files::fetch::Source;
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::makedirs;
use brine_host::process::Output;

use crate::arguments::{Words, given};
use crate::report::whole_output;

pub const MODULE: Module = Module {
    name: "rsync",
    doc: "Copying trees with rsync.",
    functions: &[CONFIG, RSYNC, VERSION],
    states: &[SYNCHRONIZED],
};

/// Each one that is not given is taken from the option `rsync.NAME`.
#[derive(Args)]
pub struct Transfer {
    /// Deletes what the source lacks.
    delete: bool,
    /// Lets a file replace a folder that is not empty.
    force: bool,
    /// Skips files that are newer at the destination.
    update: bool,
    /// A file with the password for an rsync daemon.
    passwordfile: Option<String>,
    /// Patterns to leave out.
    exclude: OneOrMany<String>,
    /// A file of such patterns.
    excludefrom: Option<String>,
    /// Only reports what would be copied.
    dryrun: bool,
    /// The remote shell.
    rsh: Option<String>,
    /// Further options for rsync.
    additional_opts: Words,
}

impl Transfer {
    fn with_defaults(mut self, cx: &Context) -> Result<Self> {
        let option =
            |name: &str| cx.call("config.option", &Arguments::new().arg(format!("rsync.{name}")));
        for (name, flag) in [
            ("delete", &mut self.delete),
            ("force", &mut self.force),
            ("update", &mut self.update),
            ("dryrun", &mut self.dryrun),
        ] {
            *flag |= option(name)?.is_truthy();
        }
        for (name, text) in [
            ("passwordfile", &mut self.passwordfile),
            ("excludefrom", &mut self.excludefrom),
            ("rsh", &mut self.rsh),
        ] {
            if given(text).is_none() {
                *text = option(name)?.parse()?;
            }
        }
        if self.exclude.is_empty() {
            self.exclude = option("exclude")?.parse()?;
        }
        Ok(self)
    }

    fn run(&self, cx: &Context, source: &str, destination: &str) -> Result<Output> {
        if source.is_empty() || destination.is_empty() {
            bail!("neither the source nor the destination may be empty");
        }
        let patterns = self.exclude.iter().filter(|pattern| !pattern.is_empty());
        let command = (cx.command("rsync").env("LC_ALL", "C.UTF-8").arg("-avz"))
            .flag("--delete", self.delete)
            .flag("--force", self.force)
            .flag("--update", self.update)
            .flag("--dry-run", self.dryrun)
            .option("--rsh", given(&self.rsh))
            .option("--password-file", given(&self.passwordfile))
            .option("--exclude-from", given(&self.excludefrom))
            .args(patterns.map(|pattern| format!("--exclude={pattern}")));
        if !source.starts_with("salt://") {
            return command
                .args(self.additional_opts.iter())
                .args(["--", source, destination])
                .run();
        }
        let private = fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("brine-rsync").permissions(private).tempdir()?;
        let copy = stage(cx, source, folder.path())?;
        // The copies' times, owners and modes say nothing about the originals.
        (command.args(["--checksum", "--no-times", "--no-perms", "--no-owner", "--no-group"]))
            .args(self.additional_opts.iter())
            .arg("--")
            .arg(copy)
            .arg(destination)
            .run()
    }
}

/// Copies a `salt://` file or folder, and gives the source for rsync.
fn stage(cx: &Context, source: &str, folder: &Path) -> Result<PathBuf> {
    let Source::Salt { path, saltenv } = Source::parse(source)? else {
        bail!("{source} is not on the file server");
    };
    let saltenv = saltenv.as_deref().unwrap_or(cx.saltenv());
    // A trailing slash means the folder's contents, as it does to rsync.
    let parent = path.rfind('/').map_or("", |slash| &path[..=slash]);
    let top = folder.join("files/");
    let copy = |file: &str| -> Result<Option<PathBuf>> {
        let Some(original) = cx.files().locate(cx, saltenv, file)? else { return Ok(None) };
        let relative = brine_files::contained(file.strip_prefix(parent).unwrap_or(file));
        let copy = top.join(relative.explain(|| format!("`{file}` is outside the file server"))?);
        fs::create_dir_all(copy.parent().unwrap_or(&top))?;
        fs::copy(original, &copy)?;
        Ok(Some(copy))
    };
    let prefix = format!("{}/", path.trim_end_matches('/'));
    let listing = cx.files().list(cx, saltenv, &prefix)?;
    if listing.files.is_empty() {
        return copy(&path)?.explain(|| format!("{source} does not exist"));
    }
    listing.files.iter().try_for_each(|file| copy(file).map(drop))?;
    Ok(top)
}

/// Runs rsync, and gives its output and exit status.
#[function]
pub fn rsync(
    cx: &Context,
    /// The source: anything that rsync takes, or a `salt://` file or folder.
    src: String,
    /// The destination.
    dst: String,
    #[arg(flatten)] transfer: Transfer,
    /// The environment of a `salt://` source.
    saltenv: Option<Str>,
) -> Result<Reply> {
    let cx = cx.in_environment(saltenv);
    Ok(whole_output(&transfer.with_defaults(&cx)?.run(&cx, &src, &dst)?))
}

/// Gives the version of rsync.
#[function]
pub fn version(cx: &Context) -> Result<String> {
    let banner = cx.command("rsync").arg("--version").succeed()?.text();
    banner.split_whitespace().nth(2).map(String::from).explain(|| "rsync did not tell its version")
}

/// Gives the configuration of the rsync daemon.
#[function]
pub fn config(
    /// The file.
    #[arg(default = "/etc/rsyncd.conf")]
    conf_path: PathBuf,
) -> Result<String> {
    fs::read_to_string(&conf_path).explain(|| format!("cannot read {}", conf_path.display()))
}

/// Makes sure that a folder has what another has.
#[state(strict)]
pub fn synchronized(
    cx: &Context,
    /// The destination.
    name: String,
    /// The source: anything that rsync takes, or a `salt://` file or folder.
    source: String,
    /// Makes the destination if it is missing.
    prepare: bool,
    #[arg(flatten)] transfer: Transfer,
) -> Result<Plan> {
    if !Path::new(&name).exists() && !prepare && !transfer.force {
        bail!("{name} does not exist; set `prepare` to make it");
    }
    let transfer = transfer.with_defaults(cx)?;
    Ok(Plan::change(format!("{name} would be synchronized"), Map::new(), move |cx, outcome| {
        if prepare && !transfer.dryrun && !Path::new(&name).exists() {
            makedirs(&name)?;
        }
        let output = transfer.run(cx, &source, &name)?;
        let report = output.text();
        if transfer.dryrun {
            outcome.verdict = Verdict::Pending;
            outcome.say(&report);
        } else {
            outcome.changes = changes(&report);
            outcome.say(report.rsplit("\n\n").next().unwrap_or_default());
        }
        output.checked().map(drop)
    }))
}

/// The names come between a heading and the first empty line.
fn changes(report: &str) -> Map {
    let lines = report.lines().skip(1).take_while(|line| !line.is_empty());
    let (mut copied, mut deleted) = (Vec::new(), Vec::new());
    for line in lines {
        match line.strip_prefix("deleting ") {
            Some(name) => deleted.push(name),
            None => copied.push(line),
        }
    }
    if copied.is_empty() && deleted.is_empty() {
        return Map::new();
    }
    let joined = |mut names: Vec<&str>| {
        names.sort_unstable();
        if names.is_empty() { "N/A".to_owned() } else { names.join("\n") }
    };
    map! { "copied" => joined(copied), "deleted" => joined(deleted) }
}
