//! Temporary files and folders that outlive the call.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "temp",
    doc: "Private temporary files and folders, which the caller removes.",
    functions: &[DIR, FILE],
    states: &[],
};

#[derive(Args)]
struct Naming {
    /// The end of the name.
    #[arg(default)]
    suffix: String,
    /// The start of the name.
    #[arg(default = "tmp")]
    prefix: String,
    /// The folder to make it in; by default the system's.
    #[arg(default = std::env::temp_dir())]
    parent: PathBuf,
}

impl Naming {
    fn builder(&self, mode: u32) -> tempfile::Builder<'_, '_> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(&self.prefix).suffix(&self.suffix).rand_bytes(8);
        builder.permissions(Permissions::from_mode(mode)).disable_cleanup(true);
        builder
    }
}

/// Makes an empty folder and returns its path.
#[function]
fn dir(#[arg(flatten)] naming: Naming) -> Result<PathBuf> {
    let made = naming.builder(0o700).tempdir_in(&naming.parent);
    Ok(made.explain(|| "cannot make a temporary folder")?.path().into())
}

/// Makes an empty file and returns its path.
#[function]
fn file(#[arg(flatten)] naming: Naming) -> Result<PathBuf> {
    let made = naming.builder(0o600).tempfile_in(&naming.parent);
    Ok(made.explain(|| "cannot make a temporary file")?.path().into())
}
