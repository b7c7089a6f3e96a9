//! Which files, folders and links `file.recurse` takes from its sources, and where they go.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use brine_files::fetch::Source;
use brine_function::prelude::*;
use brine_function::services::Listing;
use brine_host::fs::normpath;

use crate::patterns::Patterns;

#[derive(Args)]
pub struct Selection {
    /// A `salt://` folder, or a list of them of which the first that exists is used.
    source: OneOrMany<Source>,
    /// Whether to use every source in the list, with earlier ones winning.
    merge: bool,
    /// Whether to copy folders that hold no files.
    pub include_empty: bool,
    /// The only paths to copy: wildcards, or regular expressions after `E@`.
    #[arg(default)]
    include_pat: Patterns,
    /// Paths neither to copy nor to clean: wildcards, or regular expressions after `E@`.
    #[arg(default)]
    pub exclude_pat: Patterns,
    /// How many levels of subfolders to copy.
    maxdepth: Option<usize>,
    /// Whether symbolic links are copied as links, and not as what they point to.
    keep_symlinks: bool,
}

/// Keyed by destination.
#[derive(Default)]
pub struct Tree {
    /// Each file's `salt://` URL.
    pub files: BTreeMap<PathBuf, String>,
    /// The folders that directly hold a file, and those in `empty`.
    pub folders: BTreeSet<PathBuf>,
    pub links: BTreeMap<PathBuf, PathBuf>,
    empty: Vec<PathBuf>,
    /// Every folder that must exist for the rest to.
    implied: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys().chain(self.links.keys()).chain(&self.empty)
    }

    /// Whether an earlier source has put something at this path, or a file or link above it.
    fn is_taken(&self, path: &Path) -> bool {
        self.implied.contains(path)
            || path
                .ancestors()
                .any(|path| self.files.contains_key(path) || self.links.contains_key(path))
    }

    fn add_folder(&mut self, folder: &Path) {
        if self.folders.insert(folder.to_owned()) {
            self.implied.extend(folder.ancestors().map(Path::to_owned));
        }
    }
}

impl Selection {
    pub fn lay_out(&self, cx: &Context, top: &Path) -> Result<Tree> {
        let mut sources = Vec::new();
        for source in self.source.iter() {
            let Source::Salt { path, saltenv } = source else {
                bail!("The source {source} is not a salt:// URL")
            };
            sources.push((path.trim_end_matches('/'), saltenv.as_deref().unwrap_or(cx.saltenv())));
        }
        let mut tree = None;
        for (folder, saltenv) in sources {
            let listing = cx.files().list(cx, saltenv, folder)?;
            let inside = |path: &String| Path::new(path).starts_with(folder);
            if (tree.is_none() || self.merge) && listing.folders.iter().any(inside) {
                self.add(
                    tree.get_or_insert_default(),
                    top,
                    &Origin { folder: Path::new(folder), saltenv, listing: &listing },
                )?;
            }
        }
        tree.explain(|| {
            format!(
                "None of the sources exists: {}",
                self.source.iter().map(Source::to_string).collect::<Vec<_>>().join(", ")
            )
        })
    }

    fn add(&self, tree: &mut Tree, top: &Path, origin: &Origin<'_>) -> Result<()> {
        let links: Vec<_> = origin.listing.symlinks.iter().filter(|_| self.keep_symlinks).collect();
        let through_link =
            |path: &str| links.iter().any(|(link, _)| Path::new(path).starts_with(link));
        for (link, target) in &links {
            if let Some(destination) = self.place(tree, top, origin, link)? {
                tree.links.insert(destination, target.into());
            }
        }
        for file in origin.listing.files.iter().filter(|file| !through_link(file)) {
            if let Some(destination) = self.place(tree, top, origin, file)? {
                tree.add_folder(destination.parent().unwrap_or(top));
                tree.files.insert(destination, format!("salt://{file}?saltenv={}", origin.saltenv));
            }
        }
        if self.include_empty {
            tree.add_folder(top);
            for folder in &origin.listing.folders {
                if let Some(destination) = self.place(tree, top, origin, folder)? {
                    tree.add_folder(&destination);
                    tree.empty.push(destination);
                }
            }
        } else {
            drop_links_to_omitted_folders(tree, top, origin);
        }
        Ok(())
    }

    /// Where a source path goes, if it is selected and its place is free.
    fn place(
        &self,
        tree: &Tree,
        top: &Path,
        origin: &Origin<'_>,
        path: &str,
    ) -> Result<Option<PathBuf>> {
        let Ok(relative) = Path::new(path).strip_prefix(origin.folder) else { return Ok(None) };
        let depth = relative.components().count();
        let name = relative.to_string_lossy();
        let selected = depth > 0
            && self.maxdepth.is_none_or(|limit| depth - 1 <= limit)
            && relative.components().all(|part| matches!(part, Component::Normal(_)))
            && (self.include_pat.is_empty() || self.include_pat.matches(&name)?)
            && !self.exclude_pat.matches(&name)?;
        Ok(Some(top.join(relative)).filter(|destination| selected && !tree.is_taken(destination)))
    }
}

struct Origin<'a> {
    folder: &'a Path,
    saltenv: &'a str,
    listing: &'a Listing,
}

/// A link to an empty folder that is not copied would lead nowhere, and so would a link to that link.
fn drop_links_to_omitted_folders(tree: &mut Tree, top: &Path, origin: &Origin<'_>) {
    loop {
        let dangles = |(link, target): &(&PathBuf, &PathBuf)| {
            let destination = normpath(link.with_file_name(target));
            let Ok(relative) = destination.strip_prefix(top) else { return false };
            let original = origin.folder.join(relative);
            origin.listing.folders.iter().any(|folder| Path::new(folder) == original)
                && !tree.implied.contains(&destination)
                && !tree.files.contains_key(&destination)
                && !tree.links.contains_key(&destination)
        };
        let Some(link) = tree.links.iter().find(dangles).map(|(link, _)| link.clone()) else {
            return;
        };
        tree.links.remove(&link);
    }
}
