//! Running a command under another root folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use brine_function::prelude::*;
use rustix::process::{Pid, Signal, kill_process};

use crate::execute::{Finished, execute};
use crate::options::{CommandLine, Options};

/// Runs a command through a shell under another root, with `/dev`, `/proc` and `/sys` mounted there meanwhile.
#[function(lenient)]
pub fn run_chroot(
    cx: &Context,
    /// The folder that the command sees as `/`.
    root: PathBuf,
    /// The command.
    cmd: CommandLine,
    #[arg(flatten)] options: Options,
    /// Folders that are also mounted at the same path under the root.
    #[arg(keyword)]
    binds: OneOrMany<PathBuf>,
) -> Result<Reply> {
    let finished = execute_under(cx, &root, &binds, &cmd, options)?;
    Ok(finished.reply(finished.report()))
}

pub fn execute_under(
    cx: &Context,
    root: &Path,
    binds: &[PathBuf],
    line: &CommandLine,
    mut options: Options,
) -> Result<Finished> {
    let root = root.canonicalize().explain(|| format!("cannot use {} as root", root.display()))?;
    let mut words = vec!["chroot".to_owned()];
    if let Some(user) = options.user(cx) {
        words.push(format!("--userspec={user}:{}", options.group.as_deref().unwrap_or_default()));
    }
    let shell = if root.join("bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
    words.extend([root.to_string_lossy().into(), shell.into(), "-c".into(), line.joined()]);
    (options.runas, options.group, options.python_shell) = (None, None, Some(false));

    // Only root can mount and change the root; `chroot` becomes the user afterwards.
    let cx = &cx.scoped(|scope| scope.runas = None);
    if root == Path::new("/") {
        return execute(cx, CommandLine::Words(words), options);
    }
    if options.bg {
        bail!("`bg` does not work under another root, whose mounts are undone on return");
    }
    let _mounts = Mounts::under(cx, &root, binds)?;
    let earlier = processes_under(&root);
    let finished = execute(cx, CommandLine::Words(words), options);
    end_leftovers(&root, &earlier);
    finished
}

/// Unmounted when dropped.
struct Mounts<'a> {
    cx: &'a Context,
    points: Vec<PathBuf>,
}

impl<'a> Mounts<'a> {
    fn under(cx: &'a Context, root: &Path, binds: &[PathBuf]) -> Result<Self> {
        let mut mounts = Self { cx, points: Vec::new() };
        for (kind, folder) in [("devtmpfs", "dev"), ("proc", "proc"), ("sysfs", "sys")] {
            let point = root.join(folder);
            if !point.is_dir() || point.is_symlink() {
                continue;
            }
            // Containers forbid some of these, and most commands do without them.
            match cx.command("mount").args(["-t", kind, kind]).arg(&point).succeed() {
                Ok(_) => mounts.points.push(point),
                Err(problem) => tracing::warn!("cannot mount {}: {problem}", point.display()),
            }
        }
        for source in binds {
            let point = root.join(source.strip_prefix("/").unwrap_or(source));
            if !point.canonicalize().is_ok_and(|point| point.starts_with(root)) {
                bail!("cannot bind {}: the root has no such folder", source.display());
            }
            cx.command("mount").args(["--bind", "--"]).args([source, &point]).succeed()?;
            mounts.points.push(point);
        }
        Ok(mounts)
    }
}

impl Drop for Mounts<'_> {
    fn drop(&mut self) {
        for point in self.points.iter().rev() {
            if let Err(problem) = self.cx.command("umount").arg(point).succeed() {
                tracing::error!("{} is still mounted: {problem}", point.display());
            }
        }
    }
}

/// Whatever the command left running would keep the mounts busy.
fn end_leftovers(root: &Path, earlier: &[Pid]) {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut leftovers = processes_under(root);
        leftovers.retain(|pid| !earlier.contains(pid));
        if leftovers.is_empty() {
            return;
        }
        for pid in leftovers {
            // It may have ended by itself since.
            _ = kill_process(pid, signal);
        }
        thread::sleep(Duration::from_millis(200));
    }
}

fn processes_under(root: &Path) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter(|entry| fs::read_link(entry.path().join("root")).is_ok_and(|own| own == root))
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
        .collect()
}
