//! The file roots, noting each file that is read.

use std::path::PathBuf;
use std::sync::Arc;

use brine_files::Roots;
use brine_function::services::{FileSource, Listing, SourceFile};
use brine_function::{Context, Result};

use super::Ledger;

pub struct Recorded(pub Roots);

impl FileSource for Recorded {
    fn environments(&self, cx: &Context) -> Result<Vec<String>> {
        self.0.environments(cx)
    }

    fn locate(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.0.locate(cx, saltenv, path)
    }

    fn read(&self, cx: &Context, saltenv: &str, path: &str) -> Result<Option<Arc<SourceFile>>> {
        Ok(self.0.read(cx, saltenv, path)?.inspect(|file| Ledger::of(cx).note_read(file)))
    }

    fn list(&self, cx: &Context, saltenv: &str, prefix: &str) -> Result<Arc<Listing>> {
        self.0.list(cx, saltenv, prefix)
    }
}
