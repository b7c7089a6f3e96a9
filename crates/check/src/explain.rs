//! Why a pillar key has its value, and what a state comes to.

use brine_diagnostic::{Diagnostic, Location, Result, bail, did_you_mean};
use brine_formats::json::{self, DumpOptions};
use brine_function::Context;
use brine_pillar::{Explanation, Step};
use brine_state::{Chunk, Dependency, Survey};
use brine_value::{List, Map, Value, map};

use crate::Setup;

/// An explanation for people and for programs.
pub struct Answer {
    pub text: String,
    pub data: Value,
    /// Mistakes met on the way, which may make it incomplete.
    pub problems: Vec<Diagnostic>,
}

/// Arguments that are shown as what the state waits for and triggers.
const REQUISITES: [&str; 6] = ["listen", "onchanges", "onfail", "prereq", "require", "watch"];

pub fn pillar(
    key: &str,
    delimiter: &str,
    Explanation { pillar, value, steps }: Explanation,
) -> Result<Answer> {
    if value.is_none() && steps.is_empty() && pillar.errors.is_empty() {
        let (above, last) = key.rsplit_once(delimiter).unwrap_or(("", key));
        let siblings = if above.is_empty() {
            Some(&pillar.data)
        } else {
            pillar.data.traverse(above, delimiter).and_then(Value::as_map)
        };
        let hint = did_you_mean(last, siblings.into_iter().flat_map(Map::keys).map(Value::to_text));
        bail!("nothing sets the pillar key `{key}`{hint}");
    }
    let mut lines = vec![match &value {
        Some(value) => format!("{key} = {}", one_line(value)),
        None => format!("{key} is not set"),
    }];
    let mut described = List::new();
    for step in &steps {
        let (effect, Step { origin, given, before, .. }) = (effect_of(step), step);
        lines.push(format!("  {origin}"));
        lines.push(match (given, before.as_ref().filter(|_| effect == "overrides")) {
            (Some(given), Some(before)) => {
                format!("    overrides {} with {}", one_line(before), one_line(given))
            }
            (Some(given), None) => format!("    {effect} {}", one_line(given)),
            (None, _) => "    removes it, by replacing a key above it".into(),
        });
        described.push(map! {
            "origin" => origin.to_string(), "effect" => effect,
            "given" => given.clone(), "before" => before.clone(), "after" => step.after.clone(),
        });
    }
    let data = map! { "key" => key, "value" => value, "steps" => described }.into();
    Ok(Answer { text: lines.join("\n"), data, problems: pillar.errors })
}

fn effect_of(Step { given, before, after, .. }: &Step) -> &'static str {
    match (given, before) {
        (None, _) => "removes",
        (_, None) => "sets",
        _ if given != after => "merges in",
        _ if given == before => "repeats",
        _ => "overrides",
    }
}

/// Explains each state that has `id` as its ID or, failing that, as its name.
pub fn state(cx: &Context, setup: &Setup, id: &str) -> Result<Answer> {
    let survey = Survey::of(cx, &setup.assigned(cx)?);
    let mut problems = cx.pillar().errors.clone();
    problems.extend(
        survey
            .unloaded
            .iter()
            .chain(&survey.malformed)
            .chain(&survey.dangling)
            .chain(&survey.cycle)
            .cloned(),
    );
    let states = survey.states();
    let having = |key: fn(&Chunk) -> &str| {
        (0..states.len()).filter(|&state| key(&states[state]) == id).collect::<Vec<_>>()
    };
    let Some(found) =
        [having(Chunk::id), having(Chunk::name)].into_iter().find(|found| !found.is_empty())
    else {
        let hint = did_you_mean(id, states.iter().map(Chunk::id));
        let missing =
            Diagnostic::new(format!("no state of this run has the ID or name `{id}`{hint}"));
        return Err(problems
            .iter()
            .fold(missing, |missing, problem| missing.note(problem.to_string())));
    };
    let described: Vec<_> = found.into_iter().map(|state| Described::of(&survey, state)).collect();
    let text = described.iter().map(Described::to_text).collect::<Vec<_>>().join("\n\n");
    Ok(Answer {
        text,
        data: described.iter().map(Described::to_map).collect::<List>().into(),
        problems,
    })
}

struct Described<'a> {
    chunk: &'a Chunk,
    extended_at: Vec<&'a Location>,
    /// From 1, with the length of the run.
    position: Option<(usize, usize)>,
    /// Each heading, with the requisite's keyword and the other state.
    relations: [(&'static str, Vec<(&'static str, &'a Chunk)>); 3],
}

impl<'a> Described<'a> {
    fn of(survey: &'a Survey, state: usize) -> Self {
        let (states, chunk) = (survey.states(), &survey.states()[state]);
        let (mut awaited, mut triggered, mut dependents) = (Vec::new(), Vec::new(), Vec::new());
        for Dependency { waiting, awaited: other, keyword } in survey.dependencies() {
            if waiting == state {
                awaited.push((keyword, &states[other]));
            } else if other == state {
                let list =
                    if keyword.starts_with("require") { &mut dependents } else { &mut triggered };
                list.push((keyword, &states[waiting]));
            }
        }
        let extensions =
            survey.extensions.iter().filter(|(id, _)| id == chunk.id() || id == chunk.name());
        Self {
            chunk,
            extended_at: extensions.filter_map(|(_, location)| location.as_ref()).collect(),
            position: survey
                .order()
                .position(|other| other == state)
                .map(|at| (at + 1, states.len())),
            relations: [
                ("waits for", awaited),
                ("triggers", triggered),
                ("required by", dependents),
            ],
        }
    }

    fn arguments(&self) -> impl Iterator<Item = (String, &Value, Option<String>)> {
        let is_shown = |key: &str| {
            let stem = key.split('_').next().unwrap_or(key);
            let is_requisite = REQUISITES.contains(&stem)
                && matches!(&key[stem.len()..], "" | "_in" | "_any" | "_all");
            !(key.starts_with("__") || is_requisite || matches!(key, "state" | "fun" | "order"))
        };
        let named = self.chunk.low().iter().map(|(key, value)| (key.to_text().into_owned(), value));
        named.filter(move |(key, _)| is_shown(key)).map(|(key, value)| {
            let location = self.chunk.location_of(&key).map(|at| at.to_string());
            (key, value, location)
        })
    }

    fn to_text(&self) -> String {
        let chunk = self.chunk;
        let mut lines = vec![title(chunk)];
        lines.extend(chunk.location().map(|at| format!("  declared at {at}")));
        lines.extend(self.extended_at.iter().map(|at| format!("  extended at {at}")));
        lines.extend(
            self.position.map(|(position, all)| format!("  runs as number {position} of {all}")),
        );
        lines.push("  arguments:".into());
        lines.extend(
            self.arguments()
                .map(|(key, value, at)| format!("    {key}: {}{}", one_line(value), beside(at))),
        );
        for (heading, others) in self.relations.iter().filter(|(_, others)| !others.is_empty()) {
            lines.push(format!("  {heading}:"));
            lines.extend(others.iter().map(|(keyword, other)| {
                format!("    {}, by {keyword}{}", title(other), beside(other.location()))
            }));
        }
        lines.join("\n")
    }

    fn to_map(&self) -> Map {
        let mut data = summary(self.chunk);
        let arguments =
            self.arguments().map(|(key, value, at)| (key, map! { "value" => value, "at" => at }));
        data.extend(map! {
            "extended_at" => self.extended_at.iter().map(ToString::to_string).collect::<List>(),
            "position" => self.position.map(|(position, _)| position),
            "arguments" => arguments.collect::<Map>(),
        });
        for (heading, others) in &self.relations {
            let related = others.iter().map(|(keyword, other)| {
                let mut other = summary(other);
                other.insert("by", *keyword);
                other
            });
            data.insert(heading.replace(' ', "_"), related.collect::<List>());
        }
        data
    }
}

fn summary(chunk: &Chunk) -> Map {
    let (module, function) = chunk.callee();
    map! {
        "id" => chunk.id(), "function" => format!("{module}.{function}"), "name" => chunk.name(),
        "declared_at" => chunk.location().map(|at| at.to_string()),
    }
}

fn title(chunk: &Chunk) -> String {
    let (module, function) = chunk.callee();
    format!("{} ({module}.{function})", chunk.id())
}

fn beside(location: Option<impl ToString>) -> String {
    location.map(|at| format!("  # {}", at.to_string())).unwrap_or_default()
}

pub(crate) fn one_line(value: &Value) -> String {
    json::dump(value, &DumpOptions::default())
}
