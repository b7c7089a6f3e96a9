//! An archive's members as Salt lists them.

use std::collections::BTreeSet;

use brine_function::prelude::*;

use crate::member::{Kind, Member};
use crate::reader::Format;

/// Each list is sorted, and folders end in a slash.
#[derive(Default)]
pub struct Contents {
    pub folders: BTreeSet<String>,
    pub files: BTreeSet<String>,
    pub links: BTreeSet<String>,
}

impl Contents {
    pub fn of(members: &[Member], format: Format) -> Self {
        let mut contents = Self::default();
        for member in members {
            let name = member.name.to_string_lossy();
            match member.kind {
                Kind::Folder => contents.folders.insert(format!("{}/", name.trim_end_matches('/'))),
                Kind::Symlink(_) => contents.links.insert(name.into_owned()),
                _ => {
                    // Zip archives often leave their folders out.
                    let folder = name.rsplit_once('/').filter(|_| format == Format::Zip);
                    contents.folders.extend(folder.map(|(folder, _)| format!("{folder}/")));
                    contents.files.insert(name.into_owned())
                }
            };
        }
        contents
    }

    pub fn all(&self) -> BTreeSet<&String> {
        self.folders.iter().chain(&self.files).chain(&self.links).collect()
    }

    /// Those that the archive lists, and the one that holds everything even if it is not listed.
    pub fn top_folders(&self) -> Vec<String> {
        let listed = self.folders.iter().filter(|folder| folder.matches('/').count() == 1);
        let all = self.all();
        let first = all
            .first()
            .and_then(|name| name.split_once('/'))
            .map(|(folder, _)| format!("{folder}/"));
        let shared = first.filter(|folder| {
            !self.folders.contains(folder) && all.iter().all(|name| name.starts_with(folder))
        });
        listed.cloned().chain(shared).collect()
    }

    pub fn top_files(&self) -> Vec<String> {
        at_top(&self.files)
    }

    pub fn top_links(&self) -> Vec<String> {
        at_top(&self.links)
    }
}

fn at_top(names: &BTreeSet<String>) -> Vec<String> {
    names.iter().filter(|name| !name.contains('/')).cloned().collect()
}

impl From<Contents> for Value {
    fn from(contents: Contents) -> Self {
        let (folders, files, links) =
            (contents.top_folders(), contents.top_files(), contents.top_links());
        let mut listing = map! { "dirs" => contents.folders, "files" => contents.files, "links" => contents.links };
        listing.extend(map! { "top_level_dirs" => folders, "top_level_files" => files, "top_level_links" => links });
        listing.into()
    }
}
