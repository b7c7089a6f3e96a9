//! Rendering with guesses, and without `gpg`.

use std::sync::Arc;

use brine_diagnostic::{Diagnostic, Location, Result, error};
use brine_function::Context;
use brine_function::services::{Origins, Rendered, Renderer, Template};
use brine_host::digest::Algorithm;
use brine_host::process::ban;
use brine_render::Renderers;
use brine_value::{Map, Value};

use super::ledger::Attempt;
use super::{GUESS, Ledger};
use crate::{Finding, Kind};

pub struct Guessing;

impl Renderer for Guessing {
    fn render_text(&self, cx: &Context, engine: &str, template: &Template<'_>) -> Result<String> {
        render(cx, template, || Renderers::default().render_text(cx, engine, template)).0
    }

    fn render_data(
        &self,
        cx: &Context,
        default_pipe: Option<&str>,
        template: &Template<'_>,
    ) -> Result<Rendered> {
        let ledger = Ledger::of(cx);
        let pipe = default_pipe.unwrap_or(&cx.config().renderer);
        let decoded = brine_formats::text::decode(template.source);
        let source = decoded.as_ref().map_or(template.source, |text| text.as_bytes());
        let first_line = source.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
        let own_pipe = str::from_utf8(first_line).ok().and_then(|line| line.strip_prefix("#!"));
        let decrypts = stages(own_pipe.unwrap_or(pipe)).any(|stage| stage == "gpg");
        let rewritten = own_pipe.filter(|_| decrypts).map(|own| {
            [b"#!".as_slice(), without_gpg(own).as_bytes(), &source[first_line.len()..]].concat()
        });
        let template = Template {
            source: rewritten.as_deref().unwrap_or(template.source),
            ..template.clone()
        };
        let pipe = without_gpg(pipe);
        let start = Location::new(template.name, 1);

        match render(cx, &template, || Renderers::default().render_data(cx, Some(&pipe), &template))
        {
            (Ok(mut rendered), _) => {
                if decrypts && replace_messages(&mut rendered.value) {
                    ledger
                        .add(Finding::skipped(error!("PGP messages are not decrypted").at(start)));
                }
                Ok(rendered)
            }
            (Err(problem), true) if !ledger.is_rendering() => {
                if !is_python(&problem) {
                    let problem = problem.at(start).note("so the rest of the file is not checked");
                    ledger.add(Finding::error(Kind::Compile, problem).doubted_if(true));
                }
                Ok(Rendered { value: Map::new().into(), origins: Arc::new(Nowhere) })
            }
            (failed, _) => failed,
        }
    }
}

/// Also tells whether the result rests on a guess.
fn render<T>(
    cx: &Context,
    template: &Template<'_>,
    render: impl Fn() -> Result<T>,
) -> (Result<T>, bool) {
    let ledger = Ledger::of(cx);
    let (result, is_doubtful) = ledger.watching(|| {
        if may_use_unknown(&ledger, template) {
            ledger.doubt();
        }
        let mut attempt = Attempt::default();
        loop {
            let refusals = ban::refusals();
            let result = ledger.attempt(&mut attempt, &render);
            let Some(reason) = attempt.stopped_by.take() else {
                if result.is_err() && ban::refusals() > refusals {
                    ledger.doubt();
                }
                return result;
            };
            let location = result.as_ref().err().and_then(Diagnostic::location).cloned();
            let location = location.unwrap_or_else(|| Location::new(template.name, 1));
            ledger.add(Finding::skipped(Diagnostic::new(&reason).at(location)));
            attempt.located.insert(reason);
        }
    });
    if is_doubtful {
        ledger.doubt_file(template.name);
    }
    (result, is_doubtful)
}

/// Judges by the words in the template, and assumes the worst of whatever it imports or is given.
fn may_use_unknown(ledger: &Ledger, template: &Template<'_>) -> bool {
    let unknown = ledger.unknown(|unknown| *unknown);
    if !(unknown.pillar || unknown.grains || unknown.files) {
        return false;
    }
    let text = String::from_utf8_lossy(template.source);
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    mentions(&["{{", "{%"])
        && (mentions(&["import", "include ", "extends ", "salt[", "salt."])
            || unknown.pillar && mentions(&["pillar"])
            || unknown.grains && mentions(&["grains"]))
}

pub(super) const PYTHON_NOT_RUN: &str = "this template is Python, which is not run";

fn is_python(problem: &Diagnostic) -> bool {
    problem.message() == PYTHON_NOT_RUN
}

fn stages(pipe: &str) -> impl Iterator<Item = &str> {
    pipe.split('|').map(str::trim)
}

fn without_gpg(pipe: &str) -> String {
    let rest: Vec<&str> = stages(pipe).filter(|stage| *stage != "gpg").collect();
    if rest.is_empty() { "text".into() } else { rest.join("|") }
}

/// Puts one word in place of each text that holds a PGP message. It differs as the message does.
fn replace_messages(value: &mut Value) -> bool {
    let any = |found: bool, value: &mut Value| replace_messages(value) | found;
    match value {
        Value::Str(text) if text.contains("-----BEGIN PGP MESSAGE-----") => {
            *text = format!("{GUESS}{:.12}", Algorithm::Sha256.hex(text.as_bytes())).into();
            true
        }
        Value::List(items) => items.items_mut().iter_mut().fold(false, any),
        Value::Map(entries) => entries.iter_mut().map(|(_, value)| value).fold(false, any),
        _ => false,
    }
}

struct Nowhere;

impl Origins for Nowhere {
    fn locate(&self, _path: &[Value]) -> Option<Location> {
        None
    }
}
