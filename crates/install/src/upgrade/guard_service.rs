//! `brine-upgrade`, the service that runs the guard. It exists only during an upgrade.

use std::fs::File;
use std::path::Path;

use brine_diagnostic::{Explain, Result};
use brine_host::fs::{Mode, WholeFile, remove_tree};

use crate::init::{Init, Unit};

#[derive(Clone, Copy)]
pub struct GuardService;

impl Unit for GuardService {
    fn name(self) -> &'static str {
        "brine-upgrade"
    }
}

impl GuardService {
    /// Starts it now, and at each boot until it is removed.
    pub fn set_up(binary: &Path) -> Result<()> {
        let init = Init::running();
        let (template, mode) = match init {
            Init::Systemd => (include_str!("../../templates/guard-unit"), 0o644),
            Init::Scripts => (include_str!("../../templates/guard-script"), 0o755),
        };
        let (file, text) =
            (init.file(Self), template.replace("@BINARY@", &binary.to_string_lossy()));
        WholeFile::at(&file).mode(Mode::new(mode)).write(text)?;
        init.reread_files()?;
        // Where no tool enables services, the minion does not start at boot either.
        init.set_enabled(Self, true)?;
        // The tools do not wait for their links to reach the disk.
        rustix::fs::syncfs(File::open(&file)?).explain(|| "cannot write the service to disk")?;
        // The guard before this one may not have ended yet.
        init.action("restart", Self).succeed().map(drop)
    }

    /// For when the init system does not do so itself. The caller sees whether it worked.
    pub fn revive() {
        Init::running().action("start", Self).run().ok();
    }

    /// A running guard goes on.
    pub fn remove() -> Result<()> {
        let init = Init::running();
        if init.file(Self).exists() {
            init.set_enabled(Self, false)?;
            remove_tree(&init.file(Self))?;
            init.reread_files()?;
        }
        Ok(())
    }
}
