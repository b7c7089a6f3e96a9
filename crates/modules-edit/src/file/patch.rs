//! Applying a patch with the `patch` program.

use std::io::Write;
use std::path::{Path, PathBuf};

use brine_files::fetch::{self, Request};
use brine_function::prelude::*;
use brine_host::fs::Temporary;
use brine_host::process::Output;
use brine_modules_file::paths::AbsolutePath;
use brine_modules_file::template::Templating;

use super::search::{program_reply, words};
use super::sources::rendered;

#[derive(Args)]
pub struct Origin {
    /// The patch file, or a list of which the first that exists is used.
    source: Value,
    /// The hash that a downloaded patch must have, or a file of hashes.
    source_hash: Option<String>,
    /// The name to look for in a file of hashes.
    source_hash_name: Option<String>,
    /// Download without a hash.
    skip_verify: bool,
    #[arg(flatten)]
    templating: Templating,
}

#[derive(Args)]
pub struct Manner {
    /// Further options for `patch`.
    #[arg(default)]
    options: Value,
    /// Where to save the hunks that do not apply.
    reject_file: Option<AbsolutePath>,
    /// How many leading folders to strip from the patch's file names, when patching a folder.
    strip: Option<u32>,
    /// The environment of a `salt://` source.
    saltenv: Option<Str>,
}

/// Makes sure that a patch is applied to a file or a folder. One that would not apply cleanly changes nothing.
#[state(name = "patch")]
pub fn patch_state(
    cx: &Context,
    /// The file or folder to patch.
    name: AbsolutePath,
    #[arg(flatten)] origin: Origin,
    #[arg(flatten)] manner: Manner,
) -> Result<Plan> {
    let target = name.0;
    if !target.exists() {
        bail!("{} does not exist", target.display());
    }
    let options = manner.checked_options(&target)?;
    let source_cx = cx.in_environment(manner.saltenv.clone());
    let patch = origin.to_file(&source_cx)?;
    let run = move |cx: &Context, extra: &[&str]| {
        let options = options.iter().map(String::as_str).chain(extra.iter().copied());
        run_patch(cx, &target, patch.path(), &options.collect::<Vec<_>>())
    };
    let trial = run(cx, &["--dry-run"])?;
    if trial.success() {
        return Ok(Plan::change(
            "The patch would be applied",
            trial.report(),
            move |cx, outcome| {
                let output = run(cx, &[])?;
                outcome.changes = output.report();
                output.checked()?;
                outcome.say("Applied the patch");
                Ok(())
            },
        ));
    }
    if run(cx, &["--dry-run", "--reverse", "--force"])?.success() {
        return Ok(Plan::unchanged("The patch is applied already"));
    }
    let reason = format!(
        "The patch does not apply cleanly, so nothing was changed\n{}\n{}",
        trial.text(),
        trial.error_text()
    );
    let failure = Outcome::new(Verdict::Failed, reason.trim_end());
    let Some(rejects) = manner.reject_file else { return Ok(Plan::Settled(failure)) };
    Ok(Plan::predicting(failure.clone(), move |cx, outcome| {
        *outcome = failure;
        let discarded = Temporary::private(&std::env::temp_dir(), ".patched")?;
        run(
            cx,
            &[
                "-r",
                &rejects.to_string_lossy(),
                "-o",
                &discarded.path().to_string_lossy(),
                "--no-backup-if-mismatch",
            ],
        )?;
        outcome.say(format!("The rejected hunks are in {}", rejects.display()));
        Ok(())
    }))
}

/// Runs `patch` on a file or a folder, and returns its `stdout`, `stderr` and `retcode`.
#[function]
pub fn patch(
    cx: &Context,
    /// The file or folder to patch.
    originalfile: PathBuf,
    /// The patch, on this machine.
    patchfile: PathBuf,
    /// Further options for `patch`.
    #[arg(default)]
    options: Value,
    /// Only try it.
    dry_run: bool,
) -> Result<Reply> {
    let options = option_words(&options)?;
    let options: Vec<&str> =
        options.iter().map(String::as_str).chain(dry_run.then_some("--dry-run")).collect();
    Ok(program_reply(&run_patch(cx, &originalfile, &patchfile, &options)?))
}

fn run_patch(cx: &Context, target: &Path, patch: &Path, options: &[&str]) -> Result<Output> {
    let lacks = |prefixes: [&str; 2]| {
        !options.iter().any(|option| prefixes.iter().any(|prefix| option.starts_with(prefix)))
    };
    let command = cx
        .command("patch")
        .args(options)
        .args(["--forward", "--batch"])
        .flag("--reject-file=-", lacks(["-r", "--reject-file"]))
        .option("-i", Some(patch));
    if target.is_dir() {
        command.option("-d", Some(target)).flag("--strip=0", lacks(["-p", "--strip"])).run()
    } else {
        command.arg("--").arg(target).run()
    }
}

fn option_words(options: &Value) -> Result<Vec<String>> {
    match options {
        Value::Str(text) => words(text),
        _ => Ok(options.parse::<OneOrMany<String>>().explain(|| "`options`")?.0),
    }
}

impl Manner {
    fn checked_options(&self, target: &Path) -> Result<Vec<String>> {
        const RESERVED: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];
        if let Some(rejects) = &self.reject_file
            && !rejects.parent().is_some_and(Path::is_dir)
        {
            bail!("`reject_file`: the folder of {} does not exist", rejects.display());
        }
        let mut options = option_words(&self.options)?;
        if let Some(option) =
            options.iter().find(|option| RESERVED.iter().any(|name| option.starts_with(name)))
        {
            bail!("`options` must not hold {option}, which the state sets itself");
        }
        // A later `-p` in the user's options wins.
        options
            .splice(..0, self.strip.filter(|_| target.is_dir()).map(|strip| format!("-p{strip}")));
        Ok(options)
    }
}

impl Origin {
    fn to_file(&self, cx: &Context) -> Result<Temporary> {
        let chosen = fetch::choose(cx, &self.source, self.source_hash.as_deref(), true)?;
        let request = Request {
            source_hash: chosen.source_hash.as_deref(),
            source_hash_name: self.source_hash_name.as_deref(),
            skip_verify: self.skip_verify,
            ..Request::new(&chosen.source)
        };
        let content = rendered(cx, &request, &self.templating)?;
        let mut file = Temporary::private(&std::env::temp_dir(), ".patch")?;
        file.file().write_all(&content).explain(|| "cannot write a temporary copy of the patch")?;
        Ok(file)
    }
}
