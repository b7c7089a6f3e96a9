//! The `file` functions, but for those that edit text.

mod backups;
mod change;
mod content;
mod criteria;
mod find;
mod inspect;
mod managing;
mod names;
mod nodes;
mod permissions;
mod sources;

use std::path::Path;

use brine_function::Function;
use brine_function::prelude::*;
use brine_value::ListKind;

pub(crate) const ALL: &[Function] = &[
    backups::DELETE_BACKUP,
    backups::LIST_BACKUPS,
    backups::LIST_BACKUPS_DIR,
    backups::RESTORE_BACKUP,
    change::COPY,
    change::LINK,
    change::MAKEDIRS,
    change::MAKEDIRS_PERMS,
    change::MKDIR,
    change::MOVE_TO,
    change::REMOVE,
    change::RENAME,
    change::RMDIR,
    change::SYMLINK,
    change::TOUCH,
    content::CHECK_HASH,
    content::GET_DIFF,
    content::GET_HASH,
    content::GET_SUM,
    content::READ,
    content::SEEK_READ,
    content::SEEK_WRITE,
    content::TRUNCATE,
    find::FIND,
    inspect::ACCESS,
    inspect::DIRECTORY_EXISTS,
    inspect::DISKUSAGE,
    inspect::FILE_EXISTS,
    inspect::GET_GID,
    inspect::GET_GROUP,
    inspect::GET_MODE,
    inspect::GET_UID,
    inspect::GET_USER,
    inspect::IS_HARDLINK,
    inspect::IS_LINK,
    inspect::LSTAT,
    inspect::OPEN_FILES,
    inspect::PATH_EXISTS_GLOB,
    inspect::READDIR,
    inspect::READLINK,
    inspect::STATS,
    inspect::STATVFS,
    managing::CHECK_FILE_META,
    managing::CHECK_MANAGED,
    managing::CHECK_MANAGED_CHANGES,
    managing::MANAGE_FILE,
    names::BASENAME,
    names::DIRNAME,
    names::GID_TO_GROUP,
    names::GROUP_TO_GID,
    names::JOIN,
    names::NORMPATH,
    names::PARDIR,
    names::UID_TO_USER,
    names::USER_TO_UID,
    nodes::GET_DEVMM,
    nodes::IS_BLKDEV,
    nodes::IS_CHRDEV,
    nodes::IS_FIFO,
    nodes::MKNOD,
    nodes::MKNOD_BLKDEV,
    nodes::MKNOD_CHRDEV,
    nodes::MKNOD_FIFO,
    permissions::CHATTR,
    permissions::CHECK_PERMS,
    permissions::CHGRP,
    permissions::CHOWN,
    permissions::GET_SELINUX_CONTEXT,
    permissions::LCHOWN,
    permissions::LSATTR,
    permissions::RESTORECON,
    permissions::SET_MODE,
    permissions::SET_SELINUX_CONTEXT,
    sources::APPLY_TEMPLATE_ON_CONTENTS,
    sources::EXTRACT_HASH,
    sources::GET_MANAGED,
    sources::GET_SOURCE_SUM,
    sources::SOURCE_LIST,
];

fn pair(first: impl Into<Value>, second: impl Into<Value>) -> Value {
    list![first.into(), second.into()].with_kind(ListKind::Tuple).into()
}

/// For the functions that answer as a state does, adding to the caller's `earlier` answer if there is one.
fn carry_out(cx: &Context, plan: Plan, name: &Path, earlier: Option<Map>) -> Map {
    let outcome = if cx.scope().dry_run { plan.predict() } else { plan.apply(cx) };
    let fresh =
        || map! { "name" => name, "changes" => Map::new(), "comment" => "", "result" => true };
    let mut answer = earlier.filter(|earlier| !earlier.is_empty()).unwrap_or_else(fresh);
    answer.child("changes").extend(outcome.changes);
    if !outcome.comment.is_empty() {
        answer.insert("comment", outcome.comment);
    }
    if outcome.verdict != Verdict::Succeeded {
        answer.insert("result", outcome.verdict);
    }
    answer
}
