//! Listing, extracting and making archives. No member, and no link, may lead out of its folder.

mod contents;
mod extracted;
mod functions;
mod member;
mod programs;
mod reader;
mod receipt;
mod unpack;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[Module {
    name: "archive",
    doc: "Tar, zip and rar archives.",
    functions: &[
        functions::IS_ENCRYPTED,
        functions::LIST,
        functions::UNZIP,
        functions::ZIP,
        programs::CMD_UNZIP,
        programs::CMD_ZIP,
        programs::GUNZIP,
        programs::GZIP,
        programs::RAR,
        programs::TAR,
        programs::UNRAR,
    ],
    states: &[extracted::EXTRACTED],
}];
