//! The `file_tree` pillar: folders become keys, and files their values.

use std::fs;
use std::path::{Path, PathBuf};

use brine_formats::glob;
use brine_function::services::Template;
use brine_function::{Args, Context, Explain, Result, bail};
use brine_value::merge::{self, Lists};
use brine_value::{Map, Str, Value};

use super::Call;

const MAX_DEPTH: usize = 64;

#[derive(Args)]
struct Settings {
    /// The folder that holds `hosts` and `nodegroups`; if relative, in each root of `pillarenv`.
    root_dir: PathBuf,
    /// Whether to enter links to folders.
    follow_dir_links: bool,
    /// Whether to log the folders that are read.
    debug: bool,
    /// Whether files keep their last line break, or globs of those that do.
    #[arg(default)]
    keep_newline: Value,
    /// The renderers for files that have no `#!` line.
    render_default: Option<Str>,
    /// Not supported.
    renderer_blacklist: bool,
    /// Not supported.
    renderer_whitelist: bool,
    /// Whether to render the files.
    template: bool,
}

pub fn load(call: &Call<'_>) -> Result<Map> {
    let settings: Settings = call.arguments()?;
    if settings.template && (settings.renderer_blacklist || settings.renderer_whitelist) {
        bail!("Brine does not support `renderer_blacklist` and `renderer_whitelist` here");
    }
    let id = &call.cx.config().id;
    if id.contains('/') || matches!(id.as_str(), "." | "..") {
        bail!("the minion's id is not the name of a folder");
    }
    let groups = call.nodegroups()?;
    let mut data = Map::new();
    for root in roots(call, &settings.root_dir)? {
        let of_groups = groups.iter().map(|group| root.join("nodegroups").join(group));
        for folder in of_groups.chain([root.join("hosts").join(id)]) {
            if settings.debug {
                tracing::debug!("file_tree reads {}", folder.display());
            }
            if folder.try_exists().explain(|| format!("cannot read {}", folder.display()))? {
                let found = settings.read_folder(call.cx, &folder, Path::new(""))?;
                merge::recursive(&mut data, &found, Lists::Replace);
            }
        }
    }
    Ok(data)
}

fn roots(call: &Call<'_>, root_dir: &Path) -> Result<Vec<PathBuf>> {
    let mut roots = vec![root_dir.to_owned()];
    if root_dir.is_relative() {
        let pillarenv = call.pillarenv.explain(|| "a relative `root_dir` needs `pillarenv`")?;
        let folders = call.config.pillar_roots.get(pillarenv).unwrap_or_default();
        roots = folders.iter().map(|folder| folder.join(root_dir)).collect();
    }
    roots.retain(|root| root.is_dir());
    if roots.is_empty() {
        bail!("{} is not a folder", root_dir.display());
    }
    Ok(roots)
}

impl Settings {
    fn read_folder(&self, cx: &Context, top: &Path, within: &Path) -> Result<Map> {
        let folder = top.join(within);
        if within.components().count() > MAX_DEPTH {
            bail!("{} nests folders more than {MAX_DEPTH} deep", top.display());
        }
        let names = fs::read_dir(&folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.explain(|| format!("cannot list {}", folder.display()))?;
        names.sort();
        let mut data = Map::new();
        for name in names {
            let (path, key) = (folder.join(&name), Path::new(&name));
            if path.is_file() {
                data.insert(key, self.read_file(cx, &path, &within.join(key))?);
            } else if !path.is_dir() {
                tracing::warn!("file_tree skips {}, which is not a regular file", path.display());
            } else if path.is_symlink() && !self.follow_dir_links {
                data.insert(key, Map::new());
            } else {
                data.insert(key, self.read_folder(cx, top, &within.join(key))?);
            }
        }
        Ok(data)
    }

    fn read_file(&self, cx: &Context, path: &Path, relative: &Path) -> Result<Value> {
        let mut content = fs::read(path).explain(|| format!("cannot read {}", path.display()))?;
        if !self.keeps_newline(&relative.to_string_lossy()) {
            content.pop_if(|last| *last == b'\n');
        }
        if !self.template {
            return Ok(Value::text_or_bytes(&content));
        }
        let name = path.to_string_lossy();
        let template = Template { secret: true, ..Template::new(&name, &content) };
        Ok(cx.renderer().render_data(cx, self.render_default.as_deref(), &template)?.value)
    }

    fn keeps_newline(&self, relative: &str) -> bool {
        let Value::List(patterns) = &self.keep_newline else {
            return self.keep_newline.is_truthy();
        };
        // Salt names a file that is directly in the minion's folder `./name`.
        let dot = if relative.contains('/') { "" } else { "./" };
        patterns
            .iter()
            .any(|pattern| glob::matches(&pattern.to_text(), &format!("{dot}{relative}")))
    }
}
