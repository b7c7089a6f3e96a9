//! Finding and rendering SLS files, and following their includes.

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Result, bail, did_you_mean};
use brine_formats::glob;
use brine_function::Context;
use brine_function::services::{Rendered, SourceFile, Template};
use brine_top::Assigned;
use brine_value::{Str, Value};
use foldhash::HashSet;

use crate::high::{High, Source};
use crate::place::Place;
use crate::{Compiled, unless_any};

const MAX_INCLUDE_DEPTH: usize = 500;
const FIRST_AUTOMATIC_ORDER: i64 = 10_000;
/// As an include's environment: whichever of the selected ones has the file.
const ANY_ENVIRONMENT: &str = "_xenv";

/// Renders the selected files and all that they include.
pub fn load(cx: &Context, selection: &[Assigned]) -> Compiled<High> {
    load_selection(cx, selection).finish()
}

/// Like [`load`], keeping what did load.
pub(crate) fn load_partly(cx: &Context, selection: &[Assigned]) -> (High, Vec<Diagnostic>) {
    let Loader { high, errors, .. } = load_selection(cx, selection);
    (high, errors)
}

fn load_selection<'a>(cx: &'a Context, selection: &'a [Assigned]) -> Loader<'a> {
    let mut loader = Loader::new(cx, selection);
    for Assigned { saltenv, entries } in selection {
        for entry in entries {
            loader.load_matching(saltenv, &entry.sls, &Place::at(entry.location.clone()));
        }
    }
    loader
}

/// Renders a template that is outside the file roots. Its includes come from the context's environment.
pub fn load_template(cx: &Context, template: &Template<'_>) -> Compiled<High> {
    let rendered = cx.renderer().render_data(cx, None, template).map_err(|error| vec![error])?;
    let mut loader = Loader::new(cx, &[]);
    let source = Source { sls: template.sls.map(Str::from), saltenv: Some(cx.saltenv().into()) };
    loader.absorb(&source, "", rendered);
    loader.finish()
}

/// The sorted names of an environment's SLS files.
pub fn available(cx: &Context, saltenv: &str) -> Result<Vec<Str>> {
    Ok(brine_top::sls_names(&cx.files().list(cx, saltenv, "")?.files))
}

struct Loader<'a> {
    cx: &'a Context,
    selection: &'a [Assigned],
    high: High,
    errors: Vec<Diagnostic>,
    seen: HashSet<(Str, Str)>,
    /// The files whose includes are being followed, outermost first.
    includers: Vec<Str>,
    /// `None` if `state_auto_order` is off.
    next_order: Option<i64>,
}

struct Found {
    file: Arc<SourceFile>,
    /// The dotted name that relative includes start from.
    anchor: String,
}

impl<'a> Loader<'a> {
    fn new(cx: &'a Context, selection: &'a [Assigned]) -> Self {
        let automatic = cx.config().raw.get("state_auto_order").is_none_or(Value::is_truthy);
        Self {
            cx,
            selection,
            high: High::default(),
            errors: Vec::new(),
            seen: HashSet::default(),
            includers: Vec::new(),
            next_order: automatic.then_some(FIRST_AUTOMATIC_ORDER),
        }
    }

    fn finish(mut self) -> Compiled<High> {
        if !self.errors.is_empty() {
            self.errors.extend(self.high.mistakes());
        }
        unless_any(self.errors, self.high)
    }

    fn load_matching(&mut self, saltenv: &Str, pattern: &Str, asked_at: &Place) {
        let mut names = self.globbed(saltenv, pattern).unwrap_or_else(|error| {
            self.errors.push(asked_at.blame(error));
            Vec::new()
        });
        if names.is_empty() {
            names.push(pattern.clone());
        }
        for sls in names {
            if self.seen.insert((saltenv.clone(), sls.clone()))
                && let Err(error) = self.load_file(saltenv, &sls, asked_at)
            {
                self.errors.push(error);
            }
        }
    }

    fn globbed(&self, saltenv: &str, pattern: &str) -> Result<Vec<Str>> {
        if !glob::has_wildcards(pattern) {
            return Ok(Vec::new());
        }
        let mut names = available(self.cx, saltenv)?;
        names.retain(|name| glob::matches(pattern, name));
        Ok(names)
    }

    fn load_file(&mut self, saltenv: &Str, sls: &Str, asked_at: &Place) -> Result<()> {
        if self.includers.len() >= MAX_INCLUDE_DEPTH {
            return Err(asked_at.error(format!("includes nest more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let found = self.find(saltenv, sls).map_err(|error| asked_at.blame(error))?;
        let Found { file, anchor } = found.ok_or_else(|| {
            let hint = did_you_mean(sls, available(self.cx, saltenv).unwrap_or_default());
            asked_at.error(format!("there is no SLS `{sls}` in environment `{saltenv}`{hint}"))
        })?;
        let cx = self.cx.scoped(|scope| scope.saltenv = Some(saltenv.clone()));
        let name = file.path.to_string_lossy();
        let template = Template { sls: Some(sls), ..Template::new(&name, &file.content) };
        let rendered = cx.renderer().render_data(&cx, None, &template).map_err(|error| {
            let error = error.note(format!("while rendering SLS `{saltenv}:{sls}`"));
            match asked_at.locate() {
                Some(location) => error.note(format!("asked for at {location}")),
                None => error,
            }
        })?;
        self.high.files.push(sls.clone());
        self.absorb(
            &Source { sls: Some(sls.clone()), saltenv: Some(saltenv.clone()) },
            &anchor,
            rendered,
        );
        Ok(())
    }

    fn find(&self, saltenv: &str, sls: &str) -> Result<Option<Found>> {
        let stem = sls.replace('.', "/");
        for (ending, package) in [(".sls", ""), ("/init.sls", ".init")] {
            if let Some(file) =
                self.cx.files().read(self.cx, saltenv, &format!("{stem}{ending}"))?
            {
                return Ok(Some(Found { file, anchor: format!("{sls}{package}") }));
            }
        }
        Ok(None)
    }

    /// A file's own declarations are listed before those that it includes, but numbered after them.
    fn absorb(&mut self, source: &Source, anchor: &str, rendered: Rendered) {
        let place = Place::root(rendered.origins);
        let mut data = match rendered.value {
            Value::Map(data) => data,
            nothing if !nothing.is_truthy() => return,
            other => {
                let message = format!("{source} renders to {}, not to a map of IDs", other.kind());
                return self.errors.push(place.error(message));
            }
        };
        let includes = data.remove("include");
        let included_from: Vec<Str> = self.includers.iter().rev().cloned().collect();
        let own = self.high.read(&data, source, &included_from.into(), &place, &mut self.errors);
        if let Some(includes) = includes {
            self.includers.push(source.sls.clone().unwrap_or_default());
            self.follow(&includes, source, anchor, &place.below("include"));
            self.includers.pop();
        }
        if let Some(next_order) = &mut self.next_order {
            self.high.number(own, next_order);
        }
    }

    fn follow(&mut self, includes: &Value, source: &Source, anchor: &str, place: &Place) {
        let Some(includes) = includes.as_list() else {
            let message = format!("`include` in {source} must be a list, not {}", includes.kind());
            return self.errors.push(place.error(message));
        };
        let home = source.saltenv.clone().unwrap_or_default();
        for (index, include) in includes.iter().enumerate() {
            let place = place.below(index);
            match self.resolve(include, &home, anchor) {
                Ok((saltenv, pattern)) => self.load_matching(&saltenv, &pattern, &place),
                Err(error) => self.errors.push(place.blame(error)),
            }
        }
    }

    fn resolve(&self, include: &Value, home: &Str, anchor: &str) -> Result<(Str, Str)> {
        let (saltenv, name) = match include.as_map().and_then(|map| map.iter().next_back()) {
            Some((saltenv, name)) => (saltenv.to_text().into(), name),
            None => (home.clone(), include),
        };
        let Some(name) = name.as_str() else {
            bail!("an include must be the name of an SLS, not {}", name.kind());
        };
        let Some(pattern) = absolute(name, anchor) else {
            bail!("the relative include `{name}` climbs out of the file roots");
        };
        if saltenv != ANY_ENVIRONMENT {
            return Ok((saltenv, pattern));
        }
        let mut having = Vec::new();
        for Assigned { saltenv, .. } in self.selection {
            if available(self.cx, saltenv)?.iter().any(|name| glob::matches(&pattern, name)) {
                having.push(saltenv.clone());
            }
        }
        match having.as_slice() {
            [only] => Ok((only.clone(), pattern)),
            _ if having.is_empty() || having.contains(home) => Ok((home.clone(), pattern)),
            _ => bail!("`{pattern}` is in several environments: {}", having.join(", ")),
        }
    }
}

/// Each leading dot of `name` climbs one level from `anchor`.
fn absolute(name: &str, anchor: &str) -> Option<Str> {
    let rest = name.trim_start_matches('.');
    let levels = name.len() - rest.len();
    if levels == 0 {
        return Some(name.into());
    }
    let mut parts: Vec<&str> = anchor.split('.').collect();
    parts.truncate(parts.len().checked_sub(levels)?);
    parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
    Some(parts.join(".").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_includes_climb_from_the_file() {
        assert_eq!(absolute(".b", "a.init").unwrap(), "a.b");
        assert_eq!(absolute("..c", "a.b.x").unwrap(), "a.c");
        assert_eq!(absolute(".c", "a").unwrap(), "c");
        assert_eq!(absolute("c.d", "a.b").unwrap(), "c.d");
        assert_eq!(absolute("..c", "a"), None);
    }
}
