//! The content of the files that a state would write or use.

use std::fs;
use std::path::Path;

use brine_diagnostic::{Diagnostic, Explain, Result, error};
use brine_function::services::Template;
use brine_host::digest::Algorithm;
use brine_state::Chunk;
use brine_value::{Map, OneOrMany, Str, Value, map};

use super::sources::Found;
use super::{Depth, Subject};
use crate::{Finding, Kind};

/// Beyond this, a file that is no template is known by its hash.
const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Text(String),
    /// A hash.
    Opaque(String),
    /// It did not render.
    Unknown,
}

impl Subject<'_> {
    /// Reports sources that are missing or do not render. `run` is all the states of the run.
    pub(super) fn files(&self, run: &[Chunk], depth: Depth) -> Vec<(String, Content)> {
        let engine = self.given("template").map(Value::to_text);
        let writes_name = matches!(&*self.function, "file.managed" | "file.recurse");
        let mut files = Vec::new();
        for found in self.sources() {
            // Other states give their templates other variables, so those are left as they are.
            let renders = found.argument != "source_hash"
                && (writes_name || self.function.starts_with("cmd."));
            let engine = engine.as_deref().filter(|_| renders);
            if engine.is_none() && depth == Depth::Templates {
                continue;
            }
            let is_content = writes_name && found.argument == "source";
            let base =
                if is_content { self.chunk.name() } else { &found.written }.trim_end_matches('/');
            for (path, below) in self.files_of(&found) {
                let name = format!("{base}{below}");
                let content = self
                    .attempt(found.argument, || self.content(&found, &path, &name, engine, run));
                files.push((name, content));
            }
        }
        if self.function == "file.managed" {
            let inline = self.inline().map(|(argument, text)| match &engine {
                Some(engine) => self.attempt(argument, || {
                    let template =
                        Template { secret: true, ..Template::new("contents", text.as_bytes()) };
                    self.render(engine, template, run).map_err(|problem| error!("{problem}"))
                }),
                None => Content::Text(text),
            });
            files.extend(inline.map(|content| (self.chunk.name().to_owned(), content)));
        }
        files
    }

    /// An error, unless the state has a condition that may keep it from getting that far.
    pub(super) fn unless_avoided(&self, kind: Kind, problem: Diagnostic) -> Finding {
        if self.is_conditional() {
            Finding::warning(kind, problem.note("the state fails unless its conditions skip it"))
        } else {
            Finding::error(kind, problem)
        }
    }

    fn attempt(&self, argument: &str, read: impl FnOnce() -> Result<Content>) -> Content {
        let (content, has_guesses) = self.ledger.watching(read);
        content.unwrap_or_else(|problem| {
            if self.chunk.low().get_str("template") != Some("py") {
                let used = self.at(argument, error!("rendered for ID `{}`", self.chunk.id()));
                let problem = if problem.location().is_some() {
                    problem.note(used.to_string())
                } else {
                    self.at(argument, problem)
                };
                // Recursing passes over some files, by patterns that only the state knows.
                let may_skip = ["include_pat", "exclude_pat", "maxdepth"]
                    .iter()
                    .any(|key| self.given(key).is_some());
                let finding = self.unless_avoided(Kind::Template, problem);
                self.ledger.add(finding.doubted_if(has_guesses || self.is_doubtful || may_skip));
            }
            Content::Unknown
        })
    }

    /// The file itself or those in the folder, each with its path below the source.
    fn files_of(&self, Found { path, saltenv, .. }: &Found) -> Vec<(String, String)> {
        if self.cx.files().locate(&self.cx, saltenv, path).is_ok_and(|file| file.is_some()) {
            return vec![(path.clone(), String::new())];
        }
        let folder = path.trim_end_matches('/');
        let listing = self.cx.files().list(&self.cx, saltenv, folder).unwrap_or_default();
        let below = |file: &String| {
            Some(format!("/{}", Path::new(file).strip_prefix(folder).ok()?.display()))
        };
        listing.files.iter().filter_map(|file| Some((file.clone(), below(file)?))).collect()
    }

    fn content(
        &self,
        found: &Found,
        path: &str,
        name: &str,
        engine: Option<&str>,
        run: &[Chunk],
    ) -> Result<Content> {
        let (cx, gone) = (&self.cx, || format!("cannot read salt://{path}"));
        let copy = cx.files().locate(cx, &found.saltenv, path)?.explain(gone)?;
        if engine.is_none() && fs::metadata(&copy).explain(gone)?.len() > MOST_BYTES {
            return Algorithm::Sha256.hex_of_file(&copy).map(Content::Opaque);
        }
        let file = cx.files().read(cx, &found.saltenv, path)?.explain(gone)?;
        match (str::from_utf8(&file.content), engine) {
            (Ok(_), Some(engine)) => {
                let (copy, variables) =
                    (copy.to_string_lossy(), map! { "name" => name, "source" => &found.written });
                self.render(
                    engine,
                    Template { variables, ..Template::new(&copy, &file.content) },
                    run,
                )
            }
            (Ok(text), None) if !text.contains('\0') => Ok(Content::Text(text.into())),
            _ => Ok(Content::Opaque(Algorithm::Sha256.hex(&file.content))),
        }
    }

    /// A template sees some of the state's arguments, those that the state does not know, `defaults` and `context`.
    fn render(&self, engine: &str, mut template: Template<'_>, run: &[Chunk]) -> Result<Content> {
        let (low, (module, function)) = (self.chunk.low(), self.chunk.callee());
        let state = self.cx.registry().state(module, function)?;
        let mut variables: Map =
            ["user", "group", "mode", "attrs"].iter().map(|key| (*key, low.get(*key))).collect();
        let arguments = self.chunk.arguments_for(state);
        variables.extend(
            arguments
                .iter()
                .filter(|(key, _)| module == "cmd" || !state.signature.declares(&key.to_text())),
        );
        variables.extend(&template.variables);
        variables.extend(self.accumulated(run).map(|collected| ("accumulator", collected)));
        for layer in ["defaults", "context"] {
            variables.extend(low.get(layer).and_then(Value::as_map).into_iter().flatten());
        }
        template.variables = variables;
        self.cx.renderer().render_text(&self.cx, engine, &template).map(Content::Text)
    }

    fn accumulated(&self, run: &[Chunk]) -> Option<Map> {
        let mut collected = Map::new();
        for chunk in run.iter().filter(|chunk| chunk.callee() == ("file", "accumulated")) {
            if chunk.low().get_str("filename") == Some(self.chunk.name()) {
                let mut texts: Vec<Value> = collected
                    .get(chunk.name())
                    .and_then(|texts| texts.parse().ok())
                    .unwrap_or_default();
                texts.extend(
                    chunk
                        .low()
                        .get("text")
                        .and_then(|text| text.parse::<OneOrMany<Value>>().ok())
                        .unwrap_or_default()
                        .0,
                );
                collected.insert(chunk.name(), texts);
            }
        }
        (!collected.is_empty()).then_some(collected)
    }

    /// Content that is written in the state or held in the pillar, with the argument that gives it.
    fn inline(&self) -> Option<(&'static str, String)> {
        if let Some(contents) = self.given("contents") {
            return Some(("contents", lines_of(contents)));
        }
        let keys: OneOrMany<Str> = self.given("contents_pillar")?.parse().ok()?;
        let delimiter = self.chunk.low().get_str("contents_delimiter").unwrap_or(":");
        let (pillar, mut text) = (self.cx.pillar(), String::new());
        for key in keys.iter() {
            let Some(value) = pillar.data.traverse(key, delimiter) else {
                let problem = self.at(
                    "contents_pillar",
                    error!("{}: the pillar has no key `{key}`", self.function),
                );
                let is_doubtful = self.is_doubtful || self.ledger.unknown(|unknown| unknown.pillar);
                self.ledger.add(self.unless_avoided(Kind::Source, problem).doubted_if(is_doubtful));
                return None;
            };
            text += &lines_of(value);
        }
        Some(("contents_pillar", text))
    }
}

fn lines_of(value: &Value) -> String {
    let parts = value.as_items();
    parts.iter().map(|part| part.to_text().trim_end_matches('\n').to_owned() + "\n").collect()
}
