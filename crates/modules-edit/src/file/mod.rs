//! The part of the `file` module that edits or searches text.

mod add;
mod block;
mod comment;
mod edit;
mod keyvalue;
mod line;
mod line_rules;
mod patch;
mod replace;
mod search;
mod sed;
mod sources;
mod write;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "file",
    doc: "Files and folders.",
    functions: &[
        block::BLOCKREPLACE,
        comment::COMMENT,
        comment::COMMENT_LINE,
        comment::UNCOMMENT,
        line::LINE,
        patch::PATCH,
        replace::REPLACE,
        search::CONTAINS,
        search::CONTAINS_GLOB,
        search::CONTAINS_REGEX,
        search::GREP,
        search::SEARCH,
        sed::PSED,
        sed::SED,
        sed::SED_CONTAINS,
        write::APPEND,
        write::PREPEND,
        write::WRITE,
    ],
    states: &[
        add::APPEND,
        add::PREPEND,
        block::BLOCKREPLACE_STATE,
        comment::COMMENT_STATE,
        comment::UNCOMMENT_STATE,
        keyvalue::KEYVALUE,
        line::LINE_STATE,
        patch::PATCH_STATE,
        replace::REPLACE_STATE,
    ],
};
