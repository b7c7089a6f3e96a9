//! Finding and parsing the templates that a template imports.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use brine_diagnostic::Result;
use brine_formats::{Cache, text};
use brine_function::Context;
use brine_function::services::{self, FileSource};
use brine_host::fs::{normpath, read_if_exists};
use brine_jinja::{Loaded, Syntax, Template};
use brine_value::{Map, Str};

use super::Purpose;

static PARSED: Cache<Syntax, Arc<Template>> = Cache::new(8 << 20);

pub struct Loader<'a> {
    cx: &'a Context,
    files: &'a dyn FileSource,
    syntax: Syntax,
    purpose: Purpose,
    /// The path of the outermost template in its environment.
    main: Str,
    /// Salt's `tpldir`: the folder of the latest template that was loaded by its full path.
    latest_folder: RefCell<Option<Str>>,
}

impl<'a> Loader<'a> {
    pub fn new(
        cx: &'a Context,
        template: &'a services::Template<'_>,
        variables: &Map,
        syntax: Syntax,
        purpose: Purpose,
    ) -> Self {
        let url = variables
            .get_str("source")
            .and_then(|source| source.strip_prefix("salt://")?.split('?').next());
        let from_sls = template.sls.filter(|sls| !sls.is_empty()).and(variables.get_str("tplfile"));
        let main = from_sls.or_else(|| within_roots(cx, template.name)).or(url).unwrap_or_default();
        Self {
            cx,
            files: template.imports.as_deref().unwrap_or(cx.files()),
            syntax,
            purpose,
            main: main.into(),
            latest_folder: RefCell::new(variables.get_str("tpldir").map(Str::from)),
        }
    }

    pub fn parse_main(&self, file: &str, source: &str) -> Result<Arc<Template>> {
        let parse = || Template::parse_named(&self.main, file, source, &self.syntax);
        Ok(PARSED.get_or_parse_sparingly(source, &self.syntax, parse)?.known_as(&self.main, file))
    }

    /// `./` is relative to the importing file. Failing that, it is looked for where Salt looks.
    pub fn load(&self, name: &str, from: &Template) -> Result<Option<Loaded>> {
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let latest = self.latest_folder.borrow().clone();
        let bases = if is_relative {
            [Some(folder(from.name())), latest.as_deref()]
        } else {
            [Some(""), None]
        };
        for base in bases.into_iter().flatten() {
            let path =
                if base.is_empty() { normpath(name) } else { normpath(Path::new(base).join(name)) };
            let Some(template) = self.read(&path.to_string_lossy())? else { continue };
            let own = folder(template.name());
            let seen = latest.as_deref().filter(|_| is_relative).unwrap_or(own);
            let tpldir = Str::from(if seen.is_empty() { "." } else { seen });
            self.latest_folder.replace(Some(tpldir.clone()));
            let globals = [
                ("tplfile", name.into()),
                ("tpldot", seen.replace('/', ".").into()),
                ("tpldir", tpldir.into()),
            ];
            return Ok(Some(Loaded {
                template,
                globals: globals.map(|(name, value)| (name.into(), value)).into(),
            }));
        }
        Ok(None)
    }

    /// As in Salt, an absolute path names a file on this machine.
    fn read(&self, path: &str) -> Result<Option<Arc<Template>>> {
        let parse = |file: &str, content: &[u8]| {
            let source = match (self.purpose, str::from_utf8(content)) {
                // A byte order mark reaches a managed file, as it does with Salt.
                (Purpose::Text, Ok(source)) => source.into(),
                _ => text::decode(content).map_err(|error| error.in_file(file))?,
            };
            self.parse(path, file, &source)
        };
        if path.starts_with('/') {
            return read_if_exists(path)?.map(|content| parse(path, &content)).transpose();
        }
        let file = self.files.read(self.cx, self.cx.saltenv(), path)?;
        file.map(|file| parse(&file.path.to_string_lossy(), &file.content)).transpose()
    }

    fn parse(&self, name: &str, file: &str, source: &str) -> Result<Arc<Template>> {
        let parse = || Template::parse_named(name, file, source, &self.syntax);
        Ok(PARSED.get_or_parse(source, &self.syntax, parse)?.known_as(name, file))
    }
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The path in its environment of a file that lies in the file roots, or in the cache of them.
fn within_roots<'f>(cx: &Context, file: &'f str) -> Option<&'f str> {
    let roots =
        cx.config().raw.get("file_roots").and_then(|roots| roots.get(cx.saltenv())?.as_list());
    let below = |root: &Path| Path::new(file).strip_prefix(root).ok()?.to_str();
    let mut roots = roots.into_iter().flatten().filter_map(|root| root.as_str()).map(Path::new);
    roots.find_map(below).or_else(|| below(&cx.config().cachedir.join("files").join(cx.saltenv())))
}
