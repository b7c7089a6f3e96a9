//! Reading and writing the files in `file_roots` and `pillar_roots`.

use std::fs;
use std::path::{Path, PathBuf};

use brine_config::RootFolders;
use brine_function::prelude::*;
use brine_host::fs::realpath;

/// Declares the same functions for either kind of roots.
macro_rules! roots_module {
    ($module:ident, $setting:ident, $doc:literal) => {
        pub mod $module {
            use brine_function::Module;
            use brine_function::prelude::*;

            pub const MODULE: Module = Module {
                name: stringify!($setting),
                doc: $doc,
                functions: &[FIND, LIST_ENV, LIST_ROOTS, READ, WRITE],
                states: &[],
            };

            /// Returns each root's copy of a file, and whether that is `txt` or `bin`.
            #[function]
            pub fn find(cx: &Context, #[arg(flatten)] place: super::Place) -> Result<List> {
                let kind = |(path, text): (_, Option<String>)| map! { path => text.map_or("bin", |_| "txt") };
                Ok(place.copies(&cx.config().$setting)?.into_iter().map(kind).collect())
            }

            /// Returns the content of each root's copy of a text file.
            #[function]
            pub fn read(cx: &Context, #[arg(flatten)] place: super::Place) -> Result<List> {
                let copies = place.copies(&cx.config().$setting)?.into_iter();
                Ok(copies.filter_map(|(path, text)| Some(map! { path => text? })).collect())
            }

            /// Writes a file.
            #[function]
            pub fn write(
                cx: &Context,
                /// The content.
                data: String,
                #[arg(flatten)] place: super::Place,
                /// Which of the environment's roots.
                #[arg(default)]
                index: usize,
            ) -> Result<String> {
                place.write(&cx.config().$setting, index, &data)
            }

            /// Returns the tree of each of an environment's roots, with `f` for a file.
            #[function]
            pub fn list_env(
                cx: &Context,
                /// The environment.
                #[arg(default = "base")]
                saltenv: String,
            ) -> Result<Map> {
                super::trees(&cx.config().$setting, &saltenv)
            }

            /// Returns the same for every environment.
            #[function]
            pub fn list_roots(cx: &Context) -> Result<Map> {
                let roots = &cx.config().$setting;
                roots.environments().map(|name| Ok((name, vec![super::trees(roots, name)?]))).collect()
            }
        }
    };
}

roots_module!(files, file_roots, "The files in `file_roots`.");
roots_module!(pillar, pillar_roots, "The files in `pillar_roots`.");

#[derive(Args)]
pub struct Place {
    /// The file, relative to the roots.
    path: String,
    /// The environment.
    #[arg(default = "base")]
    saltenv: String,
}

impl Place {
    /// Each copy's path, with its content if that is text.
    fn copies(&self, roots: &RootFolders) -> Result<Vec<(PathBuf, Option<String>)>> {
        let folders = roots.get(&self.saltenv).unwrap_or_default();
        let files =
            folders.iter().filter_map(|root| self.inside(root)).filter(|path| path.is_file());
        files
            .map(|path| {
                let content =
                    fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
                Ok((path, String::from_utf8(content).ok().filter(|text| !text.contains('\0'))))
            })
            .collect()
    }

    fn write(&self, roots: &RootFolders, index: usize, data: &str) -> Result<String> {
        let folders = roots
            .get(&self.saltenv)
            .explain(|| format!("there is no environment `{}`", self.saltenv))?;
        let root = folders.get(index).explain(|| format!("the environment has no root {index}"))?;
        let path =
            self.inside(root).explain(|| format!("`{}` is not inside the root", self.path))?;
        path.parent().map_or(Ok(()), brine_host::fs::makedirs)?;
        brine_host::fs::write(&path, data)?;
        Ok(format!("Wrote data to file {}", path.display()))
    }

    /// `None` if the path leaves the root, also through a link.
    fn inside(&self, root: &Path) -> Option<PathBuf> {
        Some(root.join(brine_files::contained(&self.path)?))
            .filter(|path| realpath(path).starts_with(realpath(root)))
    }
}

fn trees(roots: &RootFolders, saltenv: &str) -> Result<Map> {
    roots.get(saltenv).unwrap_or_default().iter().map(|root| Ok((root, tree(root)?))).collect()
}

/// Links to folders are not followed.
fn tree(folder: &Path) -> Result<Map> {
    let mut found = Map::new();
    if !folder.exists() {
        return Ok(found);
    }
    for entry in fs::read_dir(folder).explain(|| format!("cannot list {}", folder.display()))? {
        let entry = entry?;
        let content: Value = match entry.path() {
            path if entry.file_type()?.is_dir() => tree(&path)?.into(),
            path if path.is_dir() => Map::new().into(),
            _ => "f".into(),
        };
        found.insert(Path::new(&entry.file_name()), content);
    }
    found.sort_keys();
    Ok(found)
}
