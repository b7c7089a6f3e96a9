//! What a change to a tree would change for each minion.

mod changes;
mod mask;
mod revision;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use brine_diagnostic::Result;
use brine_function::Registry;
use brine_value::{List, Str, Value, map};

use crate::offline::Offline;
use crate::report::{counted, some_of};
use crate::review::{Depth, Review};
use crate::{Level, Request, Setup};
use changes::{Comparer, StateChange, relative};
use mask::Mask;
pub use revision::Revision;

const FORMAT_VERSION: i64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PillarValues {
    Hidden,
    Shown,
}

#[derive(Default)]
pub struct Comparison {
    groups: Vec<(Vec<Str>, Changes)>,
    unchanged: Vec<Str>,
    not_evaluated: BTreeSet<String>,
}

#[derive(Default, PartialEq, Eq)]
struct Changes {
    states: Vec<StateChange>,
    is_reordered: bool,
    /// Those that only the new tree has.
    errors: Vec<String>,
}

/// The request's relative roots are below each side's folder. From here on the process can run no program.
pub fn compare(
    request: &Request,
    sides: [&Revision; 2],
    built_in: Registry,
    values: PillarValues,
) -> Result<Comparison> {
    let offline = Offline::begin(built_in);
    let folders = sides.map(|side| side.folder.as_path());
    let [old, new] = folders.map(|folder| Setup::read(request.below(folder)));
    let (old, new) = (old?, new?);
    let mut comparison = Comparison::default();
    for minion in &new.minions {
        let before = Review::of(&offline, &old, minion, Depth::AllFiles)?;
        let after = Review::of(&offline, &new, minion, Depth::AllFiles)?;
        let grains = minion.grains.clone().map(Value::from);
        let mask = (values == PillarValues::Hidden)
            .then(|| Mask::of([&before.cx, &after.cx], grains.as_ref()));
        let said = |review: &Review, folder: &Path, level| -> Vec<(String, String)> {
            let problems = review
                .findings
                .iter()
                .filter(|finding| finding.level == level)
                .map(|finding| &finding.problem);
            let split = problems.map(|problem| {
                let place = problem.location().map(|at| format!("{at}: ")).unwrap_or_default();
                let message = relative(folder, problem.message());
                (
                    relative(folder, &place),
                    mask.as_ref().map_or(message.clone(), |mask| mask.hide_values(&message)),
                )
            });
            split.collect()
        };
        let (mut errors, old_errors) = (Vec::new(), said(&before, folders[0], Level::Error));
        for (place, message) in said(&after, folders[1], Level::Error) {
            if old_errors.iter().any(|(_, old)| *old == message) {
                comparison.not_evaluated.insert(format!("{place}on both sides: {message}"));
            } else if !errors.contains(&format!("{place}{message}")) {
                errors.push(place + &message);
            }
        }
        let skipped = said(&after, folders[1], Level::NotEvaluated);
        comparison
            .not_evaluated
            .extend(skipped.into_iter().map(|(place, message)| place + &message));
        let (states, is_reordered) =
            Comparer { mask: mask.as_ref(), folders }.states(&before, &after);
        comparison.add(minion.id.clone(), Changes { states, is_reordered, errors });
    }
    Ok(comparison)
}

impl Request {
    fn below(&self, folder: &Path) -> Self {
        let mut request =
            Self { tree: self.file_roots.is_empty().then(|| folder.to_owned()), ..self.clone() };
        for root in request.file_roots.iter_mut().chain(&mut request.pillar_roots) {
            *root = folder.join(&root);
        }
        request
    }
}

impl Comparison {
    fn add(&mut self, minion: Str, changes: Changes) {
        if changes == Changes::default() {
            return self.unchanged.push(minion);
        }
        match self.groups.iter_mut().find(|(_, known)| *known == changes) {
            Some((minions, _)) => minions.push(minion),
            None => self.groups.push((vec![minion], changes)),
        }
    }

    pub fn has_changes(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.groups.iter().any(|(_, changes)| !changes.errors.is_empty())
    }

    pub fn to_value(&self) -> Value {
        let state = |state: &StateChange| {
            let arguments = state.arguments.iter().map(|(name, old, new)| map! { "name" => name, "old" => old.clone(), "new" => new.clone() });
            map! {
                "change" => state.change, "id" => &state.id, "function" => &state.function, "at" => state.location.clone(),
                "arguments" => arguments.collect::<List>(),
                "files" => state.files.iter().map(|(path, diff)| map! { "path" => path, "diff" => diff }).collect::<List>(),
            }
        };
        let groups = self.groups.iter().map(|(minions, changes)| {
            map! {
                "minions" => minions.as_slice(), "errors" => changes.errors.as_slice(), "reordered" => changes.is_reordered,
                "states" => changes.states.iter().map(state).collect::<List>(),
            }
        });
        map! {
            "version" => FORMAT_VERSION, "groups" => groups.collect::<List>(), "unchanged" => self.unchanged.as_slice(),
            "not_evaluated" => self.not_evaluated.clone(),
        }
        .into()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (minions, changes) in &self.groups {
            writeln!(f, "{}:", some_of(minions))?;
            changes.errors.iter().try_for_each(|error| writeln!(f, "  error: {error}"))?;
            changes.states.iter().try_for_each(|state| write_state(f, state))?;
            if changes.is_reordered {
                writeln!(f, "  the order of states changes")?;
            }
            writeln!(f)?;
        }
        self.not_evaluated.iter().try_for_each(|line| writeln!(f, "not evaluated: {line}"))?;
        let changed = self.groups.iter().map(|(minions, _)| minions.len()).sum();
        write!(
            f,
            "{} would change, and {} would not",
            counted(changed, "minion"),
            self.unchanged.len()
        )
    }
}

fn write_state(f: &mut fmt::Formatter<'_>, state: &StateChange) -> fmt::Result {
    let place = state.location.as_ref().map(|at| format!("  # {at}")).unwrap_or_default();
    writeln!(f, "  {} {} ({}){place}", state.change, state.id, state.function)?;
    for (name, old, new) in &state.arguments {
        match (old, new) {
            (None, Some(new)) if state.change == "added" => writeln!(f, "    {name}: {new}")?,
            _ => writeln!(
                f,
                "    {name}: {} -> {}",
                old.as_deref().unwrap_or("(none)"),
                new.as_deref().unwrap_or("(none)")
            )?,
        }
    }
    for (path, diff) in &state.files {
        writeln!(f, "    {path}:")?;
        diff.lines().try_for_each(|line| writeln!(f, "      {line}"))?;
    }
    Ok(())
}
