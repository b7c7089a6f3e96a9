//! States for the minion's cache of fetched files.

use std::path::Path;

use brine_files::fetch::{self, Source};
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::{Mode, NewFolders, WholeFile};

use crate::paths::require_parent;
use crate::source::Verification;

/// Keeps a copy of a remote file in the cache, for later states to use.
#[state(strict)]
pub fn cached(
    cx: &Context,
    /// The file's URL; for a local path, only its presence and hash are checked.
    name: Value,
    #[arg(flatten)] verification: Verification,
    /// The environment of a `salt://` file.
    #[arg(default = "base")]
    saltenv: Str,
) -> Result<Plan> {
    let cx = cx.scoped(|scope| scope.saltenv = Some(saltenv));
    let located = verification.locate(&cx, &name, Path::new(""))?;
    let algorithm = match &located.checksum {
        Some(checksum) => checksum.algorithm,
        None => Algorithm::named(&cx.config().hash_type)?,
    };
    let old =
        fetch::cached(&cx, &located.source).map(|copy| algorithm.hex_of_file(&copy)).transpose()?;
    if located.checksum.as_ref().is_some_and(|checksum| old.as_ref() == Some(&checksum.hex)) {
        return Ok(Plan::unchanged(format!("{} is cached already", located.source)));
    }
    Ok(Plan::change(
        format!("{} would be cached", located.source),
        Map::new(),
        move |_, outcome| {
            let copy = verification.fetch(&cx, &located)?;
            if let Some(place) = fetch::cache_path(&cx, &located.source)
                .filter(|_| !matches!(located.source, Source::Local(_)))
            {
                if place != copy {
                    require_parent(&place, Some(NewFolders::default()))?;
                    let mode = Mode::new(0o600);
                    WholeFile::at(&place).mode_if_new(mode).copy_from(&copy)?;
                }
                let new = algorithm.hex_of_file(&place)?;
                if old.as_ref() != Some(&new) {
                    outcome.changes.insert("hash", map! { "old" => old, "new" => new });
                }
            }
            outcome.say(format!("{} is at {}", located.source, copy.display()));
            Ok(())
        },
    ))
}

/// Removes a file's copy from the cache.
#[state(strict)]
pub fn not_cached(
    cx: &Context,
    /// The file's URL.
    name: Source,
    /// The environment of a `salt://` file.
    #[arg(default = "base")]
    saltenv: Str,
) -> Plan {
    let cx = cx.scoped(|scope| scope.saltenv = Some(saltenv));
    if matches!(name, Source::Local(_)) || fetch::cached(&cx, &name).is_none() {
        return Plan::unchanged(format!("{name} is not cached"));
    }
    Plan::change(
        format!("The copy of {name} would be removed"),
        map! { "deleted" => true },
        move |_, outcome| {
            outcome.changes.insert("deleted", fetch::forget(&cx, &name)?);
            outcome.say(format!("Removed the copy of {name}"));
            Ok(())
        },
    )
}
