//! Looking around the state tree.

use brine_function::prelude::*;

/// A place in the state tree.
#[derive(Args)]
pub struct Place {
    /// The path below the environment's root.
    path: String,
    /// The environment.
    #[arg(default = "base")]
    saltenv: Str,
}

/// Tells whether the state tree has a file.
#[function]
pub fn file_exists(cx: &Context, #[arg(flatten)] place: Place) -> Result<bool> {
    place.is_file(cx)
}

/// Tells whether the state tree has a folder.
#[function]
pub fn dir_exists(cx: &Context, #[arg(flatten)] place: Place) -> Result<bool> {
    place.is_folder(cx)
}

/// Tells whether the state tree has a file or a folder.
#[function]
pub fn path_exists(cx: &Context, #[arg(flatten)] place: Place) -> Result<bool> {
    Ok(place.is_file(cx)? || place.is_folder(cx)?)
}

/// Returns the path of the nearest file of a name, in a folder of the state tree or above it.
#[function]
pub fn findup(
    cx: &Context,
    /// The folder to start in.
    startpath: Option<String>,
    /// The names to look for, best first.
    filenames: OneOrMany<String>,
    /// The environment.
    #[arg(default = "base")]
    saltenv: Str,
) -> Result<String> {
    let exists =
        |path: &str| path_exists(cx, Place { path: path.into(), saltenv: saltenv.clone() });
    let written = startpath.unwrap_or_default();
    let start = match brine_files::contained(&written) {
        Some(start) if start.is_empty() || exists(&start)? => start,
        _ => bail!("the state tree has no `{written}`"),
    };
    for folder in std::path::Path::new(&start).ancestors() {
        for name in filenames.iter() {
            let path = folder.join(name).to_string_lossy().into_owned();
            if exists(&path)? {
                return Ok(path);
            }
        }
    }
    bail!("there is no `{}` in `{written}` or above it", filenames.join("` or `"))
}

impl Place {
    fn is_file(&self, cx: &Context) -> Result<bool> {
        Ok(cx.files().locate(cx, &self.saltenv, &self.path)?.is_some())
    }

    fn is_folder(&self, cx: &Context) -> Result<bool> {
        Ok(cx.files().list(cx, &self.saltenv, &self.path)?.folders.contains(&self.path))
    }
}
