//! One side of a comparison: a folder, or a git revision laid out in a private temporary one.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result, bail};
use brine_host::process::Command;
use tempfile::TempDir;

pub struct Revision {
    /// Stands for the given folder or, in a repository, for the current one.
    pub folder: PathBuf,
    _checkout: Option<TempDir>,
}

impl Revision {
    /// A folder wins over a revision of the same name. The repository and its index are left alone.
    pub fn open(name: &str) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self { folder: fs::canonicalize(name)?, _checkout: None });
        }
        let ask = |arguments: &[&str]| {
            Command::new("git").arg("rev-parse").args(arguments).succeed().map(|said| said.text())
        };
        let Ok(tree) = ask(&["--verify", "--end-of-options", &format!("{name}^{{tree}}")]) else {
            bail!("`{name}` is neither a folder nor a revision of a git repository here");
        };
        let (top, below) = (ask(&["--show-toplevel"])?, ask(&["--show-prefix"])?);
        let checkout = tempfile::Builder::new()
            .prefix("brine-diff-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir();
        let checkout = checkout.explain(|| "cannot make a temporary folder")?;
        let root = fs::canonicalize(checkout.path())?.join("tree");
        let git = || {
            Command::new("git")
                .cwd(top.trim_end())
                .env("GIT_INDEX_FILE", checkout.path().join("index"))
        };
        git().args(["read-tree", "--no-sparse-checkout", tree.trim_end()]).succeed()?;
        git()
            .args(["checkout-index", "--all", &format!("--prefix={}/", root.display())])
            .succeed()?;
        let folder = root.join(below.trim_end());
        fs::create_dir_all(&folder)?;
        Ok(Self { folder: fs::canonicalize(folder)?, _checkout: Some(checkout) })
    }
}
