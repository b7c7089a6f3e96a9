//! Writing a commit's files to a folder, byte for byte: no attribute, filter or hook has a say.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use brine_function::{Explain, Result, bail};
use brine_host::fs::{Temporary, makedirs, realpath, remove_tree};
use brine_host::process::Command;

const LINK_MODE: &str = "120000";
const EXECUTABLE_MODE: &str = "100755";

struct Blob {
    mode: String,
    object: String,
    path: PathBuf,
}

/// `target` appears whole or not at all.
pub fn write_out(git: impl Fn() -> Command, commit: &str, target: &Path) -> Result<()> {
    let parent = target.parent().unwrap_or(target);
    makedirs(parent)?;
    let lock = File::open(parent)?;
    lock.lock()?;
    if target.is_dir() {
        return Ok(());
    }
    let blobs = blobs(&git().args(["ls-tree", "-r", "-z", commit]).succeed()?.stdout)?;
    let mut contents = Temporary::private(parent, ".blobs")?;
    let wanted: String = blobs.iter().flat_map(|blob| [&blob.object, "\n"]).collect();
    let batch = git().args(["cat-file", "--batch"]).stdin(wanted);
    batch.stdout_file(contents.file().try_clone()?).succeed()?;

    let draft = target.with_extension("draft");
    remove_tree(&draft)?;
    fs::create_dir(&draft)?;
    fill(&draft, &blobs, BufReader::new(File::open(contents.path())?))?;
    // A crash must not leave empty files under a name that says they are complete.
    rustix::fs::syncfs(&lock)?;
    Ok(fs::rename(&draft, target)?)
}

/// Reads `MODE TYPE OBJECT\tPATH` entries. Submodules are left out, as in Salt.
fn blobs(listed: &[u8]) -> Result<Vec<Blob>> {
    let mut blobs = Vec::new();
    for entry in listed.split(|byte| *byte == 0) {
        let mut halves = entry.splitn(2, |byte| *byte == b'\t');
        let head = String::from_utf8_lossy(halves.next().unwrap_or_default());
        let path = PathBuf::from(OsStr::from_bytes(halves.next().unwrap_or_default()));
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            bail!("the path {} leaves the repository", path.display());
        }
        if let [mode, "blob", object] = head.split(' ').collect::<Vec<_>>()[..] {
            blobs.push(Blob { mode: mode.into(), object: object.into(), path });
        }
    }
    Ok(blobs)
}

/// Links come last, so that nothing is written through one.
fn fill(folder: &Path, blobs: &[Blob], mut contents: impl BufRead) -> Result<()> {
    let mut links = Vec::new();
    for blob in blobs {
        let mut head = String::new();
        contents.read_line(&mut head)?;
        let size = head.split_whitespace().nth(2).and_then(|size| size.parse().ok());
        let size = size.explain(|| format!("the content of {} is missing", blob.path.display()))?;
        let (path, mut content) = (folder.join(&blob.path), contents.by_ref().take(size));
        path.parent().map(fs::create_dir_all).transpose()?;
        if blob.mode == LINK_MODE {
            let mut target = Vec::new();
            content.read_to_end(&mut target)?;
            links.push((path, target));
        } else {
            let mut file = File::create_new(&path).explain(|| blob.path.display())?;
            io::copy(&mut content, &mut file).explain(|| blob.path.display())?;
            let mode = if blob.mode == EXECUTABLE_MODE { 0o755 } else { 0o644 };
            file.set_permissions(fs::Permissions::from_mode(mode))?;
        }
        contents.skip_until(b'\n')?;
    }
    for (path, target) in &links {
        symlink(OsStr::from_bytes(target), path).explain(|| path.display())?;
    }
    // Whoever can push must not thereby read the master's own files.
    let inside = realpath(folder);
    links.retain(|(path, _)| !path.canonicalize().is_ok_and(|real| real.starts_with(&inside)));
    for (path, _) in links {
        let name = path.strip_prefix(folder).unwrap_or(&path).display();
        tracing::warn!("The link {name} is not served: it leads to nothing in its repository");
        fs::remove_file(&path)?;
    }
    Ok(())
}
