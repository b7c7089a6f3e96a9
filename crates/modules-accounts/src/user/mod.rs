//! The `user` functions and states.

mod change;
mod create;
mod differences;
mod gecos;
mod query;
mod states;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "user",
    doc: "User accounts.",
    functions: &[
        create::ADD,
        change::CHFULLNAME,
        change::CHGID,
        change::CHGROUPS,
        change::CHHOME,
        change::CHHOMEPHONE,
        change::CHLOGINCLASS,
        change::CHOTHER,
        change::CHROOMNUMBER,
        change::CHSHELL,
        change::CHUID,
        change::CHWORKPHONE,
        change::DELETE,
        change::RENAME,
        query::GET_LOGINCLASS,
        query::GETENT,
        query::INFO,
        query::LIST_GROUPS,
        query::LIST_USERS,
        query::PRIMARY_GROUP,
    ],
    states: &[states::ABSENT, states::PRESENT],
};
