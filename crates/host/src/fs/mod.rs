//! Whole-file writes, modes, paths and diffs.
//!
//! ```text
//! fs::write(path, content)?;                                  // keeps owner, mode and attributes
//! WholeFile::at(path).mode(Mode::new(0o600)).owner(owner).write(content)?;
//! NewFolders::default().mode(dir_mode).owner(owner).create(folder)?;
//! ```

mod attributes;
mod diff;
mod folders;
mod glob;
mod mode;
mod paths;
mod temporary;
mod write;

pub use attributes::{Owner, selinux_label, set_selinux_label};
pub use diff::{unified_diff, unified_diff_of_lines, unified_diff_with_context};
pub use folders::{NewFolders, makedirs, remove_tree};
pub use glob::{glob, has_wildcards};
pub use mode::{Mode, process_umask};
pub use paths::{abspath, expanduser, normpath, read_if_exists, read_text, realpath};
pub use temporary::Temporary;
pub use write::{Staged, WholeFile, write};
