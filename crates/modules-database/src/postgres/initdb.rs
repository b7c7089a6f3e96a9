//! Data folders.

use std::path::{Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;

use super::server::program;
use crate::{change, given, secret_file, true_or_false};

pub const MODULE: Module = Module {
    name: "postgres_initdb",
    doc: "PostgreSQL's data folders.",
    functions: &[],
    states: &[PRESENT],
};

#[derive(Args)]
pub struct DataFolder {
    /// The folder.
    name: PathBuf,
    /// How local clients authenticate.
    #[arg(default = "password")]
    auth: String,
    /// The superuser's name, by default that of `runas`.
    user: Option<String>,
    /// The superuser's password.
    password: Option<String>,
    /// The encoding of new databases.
    #[arg(default = "UTF8")]
    encoding: String,
    /// The locale of new databases.
    locale: Option<String>,
    /// Another folder for the write-ahead log.
    waldir: Option<String>,
    /// Keeps checksums of data pages.
    checksums: bool,
    /// The account that owns the data.
    #[arg(default = "postgres")]
    runas: String,
}

/// Tells whether a folder holds a cluster's data.
#[function]
pub fn datadir_exists(
    /// The folder.
    name: PathBuf,
) -> bool {
    is_initialised(&name)
}

/// Fills a data folder. Returns false if it was filled already.
#[function]
pub fn datadir_init(cx: &Context, #[arg(flatten)] folder: DataFolder) -> Reply {
    if is_initialised(&folder.name) { false.into() } else { true_or_false(folder.initialise(cx)) }
}

/// Makes sure that a data folder is initialised.
#[state(strict)]
fn present(#[arg(flatten)] folder: DataFolder) -> Plan {
    let name = folder.name.display().to_string();
    if is_initialised(&folder.name) {
        return Plan::unchanged(format!("{name} is initialised"));
    }
    change(format!("initialise {name}"), (&name, "Present"), move |cx| folder.initialise(cx))
}

fn is_initialised(folder: &Path) -> bool {
    ["PG_VERSION", "postgresql.conf"].iter().all(|file| folder.join(file).is_file())
}

impl DataFolder {
    fn initialise(&self, cx: &Context) -> Result<()> {
        let password = given(&self.password)
            .map(|password| secret_file(password, Some(&self.runas)))
            .transpose()?;
        program(cx, "initdb")?
            .option("--pgdata", Some(&self.name))
            .args(["--username", given(&self.user).unwrap_or(&self.runas)])
            .args(["--auth", &self.auth, "--encoding", &self.encoding])
            .option("--locale", given(&self.locale))
            .option("-X", given(&self.waldir))
            .flag("--data-checksums", self.checksums)
            .option("--pwfile", password.as_ref().map(|file| file.path()))
            .runas(self.runas.as_str())
            .succeed()
            .map(drop)
    }
}
