//! One environment of state or pillar files.

use std::sync::Arc;

use brine_formats::glob;
use brine_function::services::{FileSource, Rendered, SourceFile, Template};
use brine_function::{Context, Result};
use brine_value::{Map, Str};

pub struct Tree {
    cx: Context,
    files: Arc<dyn FileSource>,
    /// Whether errors must not quote the files.
    secret: bool,
}

impl Tree {
    pub fn of_states(cx: &Context, saltenv: &str) -> Self {
        Self { secret: false, ..Self::of_pillar(cx, &cx.session().files, saltenv) }
    }

    pub fn of_pillar(cx: &Context, files: &Arc<dyn FileSource>, saltenv: &str) -> Self {
        let cx = cx.scoped(|scope| scope.saltenv = Some(saltenv.into()));
        Self { cx, files: Arc::clone(files), secret: true }
    }

    pub fn saltenv(&self) -> &str {
        self.cx.saltenv()
    }

    pub fn read(&self, path: &str) -> Result<Option<Arc<SourceFile>>> {
        self.files.read(&self.cx, self.saltenv(), path)
    }

    /// `a/b.sls`, or else `a/b/init.sls`, for `a.b`.
    pub fn find_sls(&self, sls: &str) -> Result<Option<Arc<SourceFile>>> {
        let stem = sls.replace('.', "/");
        match self.read(&format!("{stem}.sls"))? {
            Some(file) => Ok(Some(file)),
            None => self.read(&format!("{stem}/init.sls")),
        }
    }

    /// The SLS files that a dotted name or a glob of them stands for.
    pub fn matching_sls(&self, pattern: &str) -> Result<Vec<Str>> {
        if !glob::has_wildcards(pattern) {
            return Ok(self.find_sls(pattern)?.map(|_| pattern.into()).into_iter().collect());
        }
        let listing = self.files.list(&self.cx, self.saltenv(), "")?;
        let mut names = sls_names(&listing.files);
        names.retain(|name| glob::matches(pattern, name));
        Ok(names)
    }

    pub fn render(&self, file: &SourceFile, sls: Option<&str>, variables: Map) -> Result<Rendered> {
        let name = file.path.to_string_lossy();
        let template = Template {
            sls,
            variables,
            imports: Some(Arc::clone(&self.files)),
            secret: self.secret,
            ..Template::new(&name, &file.content)
        };
        self.cx.renderer().render_data(&self.cx, None, &template)
    }
}

/// The sorted dotted names of the SLS files among `paths`.
pub fn sls_names(paths: &[String]) -> Vec<Str> {
    let stems = paths
        .iter()
        .filter_map(|path| path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls")));
    let mut names: Vec<Str> = stems.map(|stem| stem.replace('/', ".").into()).collect();
    names.sort_unstable();
    names.dedup();
    names
}
