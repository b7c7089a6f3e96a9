//! The `.repo` files of dnf, yum and zypper.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::fs::read_text;

use super::ini::RepoFile;
use super::{Drift, Repositories, Settings};
use crate::inventory::change;
use crate::machine::{files_in, remove_file, write_public};
use crate::options::{Flag, Options};
use crate::provider::{dnf, zypper};
use crate::request::operand;

/// A repository has just one of these.
const LOCATIONS: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RepoFiles {
    Yum,
    Zypper,
}

impl Repositories for RepoFiles {
    fn list(&self, _cx: &Context, settings: &Settings) -> Result<Map> {
        let mut repositories = Map::new();
        for (path, file) in self.files(settings)? {
            for id in file.ids() {
                let mut options = self.view(&file, id);
                options.extend((*self == Self::Yum).then_some(("file", &path)));
                repositories.insert(id, options);
            }
        }
        Ok(repositories)
    }

    fn get(&self, _cx: &Context, repo: &str, settings: &Settings) -> Result<Map> {
        let id = id_of(repo);
        Ok(self.find(&id, settings)?.map(|(_, file)| self.view(&file, &id)).unwrap_or_default())
    }

    fn drift(&self, _cx: &Context, repo: &str, settings: &Settings) -> Result<Drift> {
        let id = id_of(repo);
        let Some((_, mut file)) = self.find(&id, settings)? else { return Ok(Drift::Missing) };
        let before = self.view(&file, &id);
        self.edit(&mut file, &id, settings)?;
        let after = self.view(&file, &id);
        let differing =
            after.keys().chain(before.keys()).filter(|key| before.get(*key) != after.get(*key));
        let changes: Map =
            differing.map(|key| (key, change(before.get(key), after.get(key)))).collect();
        Ok(if changes.is_empty() { Drift::None } else { Drift::Differs(changes) })
    }

    fn configure(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        let id = id_of(repo);
        if let Some(project) = repo.strip_prefix("copr:")
            && self.find(&id, settings)?.is_none()
        {
            dnf::tool(cx, &Options::default())?
                .args(["copr", "enable", operand(project)?])
                .change()?;
        }
        let (path, mut file) = match self.find(&id, settings)? {
            Some(found) => found,
            None => self.create(&id, settings)?,
        };
        self.edit(&mut file, &id, settings)?;
        if LOCATIONS.iter().all(|key| !self.view(&file, &id).contains_key(*key)) {
            bail!("the repository `{id}` needs one of `baseurl`, `mirrorlist` and `metalink`");
        }
        write_public(&path, file.to_string())?;
        if *self == Self::Yum {
            return Ok(
                map! { path => file.ids().map(|id| (id, self.view(&file, id))).collect::<Map>() }
                    .into(),
            );
        }
        if settings.options.get("gpgautoimport").is_some_and(Value::is_truthy) {
            zypper::tool(cx, &Options::default())
                .args(["--gpg-auto-import-keys", "refresh", operand(&id)?])
                .change()?;
        }
        Ok(self.view(&file, &id).into())
    }

    fn delete(&self, _cx: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        let id = id_of(repo);
        let Some((path, mut file)) = self.find(&id, settings)? else {
            bail!("there is no repository `{id}`")
        };
        file.remove(&id);
        if file.ids().next().is_none() {
            remove_file(&path)?
        } else {
            write_public(&path, file.to_string())?
        }
        let message = format!("Removed {id} from {}", path.display());
        Ok(if *self == Self::Yum {
            message.into()
        } else {
            map! { id => true, "message" => message }.into()
        })
    }
}

impl RepoFiles {
    fn folders(self, settings: &Settings) -> Vec<PathBuf> {
        match (self, &*settings.basedir.0) {
            (Self::Yum, []) => ["/etc/yum.repos.d", "/etc/yum/repos.d", "/etc/distro.repos.d"]
                .map(PathBuf::from)
                .into(),
            (Self::Zypper, []) => vec!["/etc/zypp/repos.d".into()],
            (_, folders) => folders.iter().map(PathBuf::from).collect(),
        }
    }

    fn files(self, settings: &Settings) -> Result<Vec<(PathBuf, RepoFile)>> {
        let mut files = Vec::new();
        for folder in self.folders(settings) {
            for path in files_in(&folder, &["repo"])? {
                let file = RepoFile::parse(&read_text(&path)?);
                files.push((path, file));
            }
        }
        Ok(files)
    }

    fn find(self, id: &str, settings: &Settings) -> Result<Option<(PathBuf, RepoFile)>> {
        Ok(self.files(settings)?.into_iter().find(|(_, file)| file.ids().any(|found| found == id)))
    }

    /// The file may be there already, with other repositories in it.
    fn create(self, id: &str, settings: &Settings) -> Result<(PathBuf, RepoFile)> {
        if id.is_empty() || id.contains(['/', '\n', '[', ']']) {
            bail!("{id:?} cannot be a repository's id");
        }
        let folder = self.folders(settings).into_iter().next().unwrap_or_default();
        let path = folder.join(format!("{id}.repo"));
        let mut file = RepoFile::parse(&read_text(&path)?);
        if self == Self::Zypper {
            file.set(id, "enabled", Some("1"));
            file.set(id, "autorefresh", Some("0"));
        }
        Ok((path, file))
    }

    /// The options as Salt shows them: text for yum, with booleans for zypper.
    fn view(self, file: &RepoFile, id: &str) -> Map {
        let mut options = file.options(id).unwrap_or_default();
        if self == Self::Zypper {
            for (_, value) in options.iter_mut() {
                match value.as_str() {
                    Some(flag @ ("0" | "1")) => *value = (flag == "1").into(),
                    Some("NONE") => *value = Value::Null,
                    _ => {}
                }
            }
            options.insert("alias", id);
        }
        options
    }

    fn edit(self, file: &mut RepoFile, id: &str, settings: &Settings) -> Result<()> {
        let current = file.options(id);
        for (key, value) in &self.wanted(settings)? {
            let key = key.to_text();
            let old = current.as_ref().and_then(|options| options.get_str(&*key));
            // A repository is enabled unless it says otherwise.
            let old = old.or((key == "enabled" && current.is_some()).then_some("1"));
            let new = text_of(value);
            let is_same = match (value, old) {
                (Value::Bool(wanted), Some(old)) => {
                    *wanted == ["1", "true", "yes", "on"].contains(&&*old.to_lowercase())
                }
                _ => old == new.as_deref(),
            };
            if !is_same {
                file.set(id, &key, new.as_deref());
            }
        }
        if let Some(comments) = &settings.comments {
            let lines = comments.iter().flat_map(|comment| comment.lines());
            let lines: Vec<_> =
                lines.map(|line| line.trim_start_matches('#').trim().to_owned()).collect();
            let old = current
                .and_then(|mut options| options.remove("comments")?.parse::<Vec<String>>().ok());
            if old.unwrap_or_default() != lines {
                file.set_comments(id, &lines);
            }
        }
        Ok(())
    }

    /// The options by their names in the file. An empty one is to be removed.
    fn wanted(self, settings: &Settings) -> Result<Map> {
        let mut wanted = Map::new();
        for (key, value) in &settings.options {
            let key = key.to_text().to_lowercase();
            match (self, &*key) {
                _ if key.starts_with("__") => None,
                _ if key.contains(['=', '\n', '[']) => {
                    bail!("{key:?} cannot be the name of an option")
                }
                (_, "strict_config") | (Self::Zypper, "gpgautoimport") => None,
                (Self::Zypper, "url") => wanted.insert("baseurl", value),
                (Self::Zypper, "cache") => wanted.insert("keeppackages", value),
                _ => wanted.insert(key, value),
            };
        }
        wanted.extend(settings.humanname.as_ref().map(|name| ("name", name)));
        wanted.extend(settings.is_enabled().map(|enabled| ("enabled", enabled)));
        wanted.extend(
            settings
                .refresh
                .filter(|_| self == Self::Zypper)
                .map(|Flag(refresh)| ("autorefresh", refresh)),
        );
        let (given, others): (Vec<&str>, Vec<&str>) =
            LOCATIONS.iter().partition(|key| wanted.get(**key).is_some_and(Value::is_truthy));
        match given.len() {
            0 => {}
            1 => wanted.extend(others.into_iter().map(|key| (key, ()))),
            _ => bail!("give only one of `baseurl`, `mirrorlist` and `metalink`"),
        }
        Ok(wanted)
    }
}

fn text_of(value: &Value) -> Option<String> {
    let text = match value {
        Value::Null => String::new(),
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::List(items) => items.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"),
        _ => value.to_text().lines().map(str::trim).collect::<Vec<_>>().join("\n"),
    };
    Some(text).filter(|text| !text.is_empty())
}

fn id_of(repo: &str) -> String {
    match repo.strip_prefix("copr:").and_then(|project| project.split_once('/')) {
        Some((owner, name)) => {
            format!("copr:copr.fedorainfracloud.org:{}:{name}", owner.replace('@', "group_"))
        }
        None => repo.into(),
    }
}
