//! Git repositories, through the machine's own `git`.

mod change;
mod config;
mod detached;
mod latest;
mod query;
mod remote;
mod run;
mod states;
mod update;
mod worktree;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "git",
    doc: "Git repositories and their settings.",
    functions: &[
        change::ADD,
        change::ARCHIVE,
        change::BRANCH,
        change::CHECKOUT,
        change::COMMIT,
        change::DISCARD_LOCAL_CHANGES,
        change::INIT,
        change::MERGE,
        change::REBASE,
        change::RESET,
        change::RM,
        change::STASH,
        change::SYMBOLIC_REF,
        change::TAG,
        config::CONFIG_GET,
        config::CONFIG_GET_REGEXP,
        config::SET_VALUES,
        config::UNSET_VALUES,
        query::CURRENT_BRANCH,
        query::DESCRIBE,
        query::DIFF,
        query::LIST_BRANCHES,
        query::LIST_TAGS,
        query::MERGE_BASE,
        query::REVISION,
        query::REV_PARSE,
        query::STATUS,
        query::VERSION,
        remote::CLONE,
        remote::FETCH,
        remote::LS_REMOTE,
        remote::PULL,
        remote::PUSH,
        remote::REMOTES,
        remote::REMOTE_GET,
        remote::REMOTE_REFS,
        remote::REMOTE_SET,
        remote::SUBMODULE,
        worktree::IS_WORKTREE,
        worktree::LIST_WORKTREES,
        worktree::WORKTREE_ADD,
        worktree::WORKTREE_PRUNE,
        worktree::WORKTREE_RM,
    ],
    states: &[
        config::CONFIG_SET,
        config::CONFIG_UNSET,
        detached::DETACHED,
        latest::LATEST,
        states::CLONED,
        states::PRESENT,
    ],
};
