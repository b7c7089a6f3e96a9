//! The `x509` functions for PEM files, whatever they hold.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs;

use super::functions::write_privately;
use super::pem::{self, Encoding};

/// Returns the first PEM entry of a file or a text, with its line breaks mended.
#[function]
pub fn get_pem_entry(
    /// The file or text.
    text: Value,
    /// The label to look for, such as `CERTIFICATE`.
    pem_type: Option<String>,
) -> Result<String> {
    let blocks = pem::blocks(&pem::load(&text)?);
    let found =
        blocks.iter().find(|block| pem_type.as_ref().is_none_or(|label| *label == block.label));
    found.map(pem::Block::text).ok_or_else(|| {
        error!("it holds no PEM entry of {}", pem_type.as_deref().unwrap_or("any type"))
    })
}

/// Returns the first PEM entry of each of several files.
#[function]
pub fn get_pem_entries(
    /// A pattern of paths.
    glob_path: PathBuf,
) -> Map {
    fs::glob(glob_path)
        .iter()
        .filter_map(|path| Some((path, get_pem_entry(path.into(), None).ok()?)))
        .collect()
}

/// Writes a PEM entry to a file, which is private if new.
#[function]
pub fn write_pem(
    /// The entry.
    text: Value,
    /// The file.
    path: PathBuf,
    /// If false, a certificate leaves the file's private key and DH parameters in place.
    #[arg(default = true)]
    overwrite: bool,
    /// The label that the entry must have.
    pem_type: Option<String>,
) -> Result<String> {
    let keeps = !overwrite && pem_type.as_deref() == Some("CERTIFICATE");
    let old = if keeps {
        pem::blocks(&fs::read_if_exists(&path)?.unwrap_or_default())
    } else {
        Vec::new()
    };
    let kept = |label| {
        old.iter()
            .filter(|block| block.label.ends_with(label))
            .map(pem::Block::text)
            .collect::<String>()
    };
    let content =
        [kept("PRIVATE KEY"), get_pem_entry(text, pem_type)?, kept("DH PARAMETERS")].concat();
    write_privately(&path, Encoding::Pem, content.as_bytes())
}
