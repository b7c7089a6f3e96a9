//! apt's repositories.

mod entry;
mod goal;
pub mod keys;
pub mod ppa;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use brine_function::prelude::*;
use entry::{Entry, SIGNED_BY, TRUSTED};
use goal::Goal;
use keys::Keyring;
use ppa::Ppa;
use sources::{Piece, Sources};

use super::{Drift, Repositories, Settings};
use crate::inventory::change;
use crate::options::{Flag, Options};
use crate::provider::apt::Apt;

pub struct AptSources;

impl Repositories for AptSources {
    fn list(&self, _cx: &Context, _settings: &Settings) -> Result<Map> {
        let mut by_address = BTreeMap::<_, Vec<_>>::new();
        for (single, view) in Sources::read(None)?.entries().flat_map(|(_, piece, _)| piece.views())
        {
            by_address.entry(single.uris.concat()).or_default().push(view);
        }
        Ok(by_address.into_iter().collect())
    }

    fn get(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Map> {
        let sources = Sources::read(None)?;
        let Some(named) = named(cx, repo, settings, &sources) else { return Ok(Map::new()) };
        let found = sources.entries().find(|(.., entry)| entry.matches(&named));
        Ok(found.map(|(_, piece, _)| view(piece, &named)).unwrap_or_default())
    }

    fn has(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<bool> {
        let sources = Sources::read(None)?;
        let named = named(cx, repo, settings, &sources);
        Ok(named.is_some_and(|named| sources.entries().any(|(.., entry)| is_doomed(entry, &named))))
    }

    fn drift(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Drift> {
        let sources = Sources::read(settings.apt.file.as_deref())?;
        let Some(named) = named(cx, repo, settings, &sources) else { return Ok(Drift::Missing) };
        let goal = Goal::new(named, settings);
        let Some((place, old)) = goal.find(&sources) else { return Ok(Drift::Missing) };
        let is_cluttered = settings.apt.clean_file
            && sources.entries().any(|(other, piece, entry)| {
                other != place && !entry.disabled && Some(&piece.file) == settings.apt.file.as_ref()
            });
        let lost_key = keys::lost_file(cx, &settings.apt, goal.wanted.option(SIGNED_BY));
        if goal.is_met_by(old) && !is_cluttered && lost_key.is_none() {
            return Ok(Drift::None);
        }
        let (before, after) = (view(old, &goal.named), view(&goal.piece(Some(old)), &goal.wanted));
        let before = if before.is_empty() { view(old, &goal.wanted) } else { before };
        let differing =
            after.iter().filter(|(key, new)| before.get(*key) != Some(new) && **key != "enabled");
        let mut changes: Map =
            differing.map(|(key, new)| (key, change(before.get(key), new))).collect();
        changes.extend(lost_key.map(|file| ("key", change((), file))));
        Ok(Drift::Differs(changes))
    }

    fn configure(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        if repo.starts_with("ppa:") {
            Ppa::parse(repo)?.add(cx, settings)?;
        } else {
            write(cx, repo, settings)?;
        }
        refresh(cx, settings).explain(|| "the repository is written, but apt cannot use it")?;
        Ok(map! { repo => self.get(cx, repo, settings)? }.into())
    }

    fn delete(&self, cx: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        let mut sources = Sources::read(None)?;
        let named = named(cx, repo, settings, &sources).explain(|| NOT_A_LINE)?;
        let mut unwanted = vec![named.clone()];
        unwanted.extend(
            repo.starts_with("ppa:").then(|| Entry { types: vec!["deb-src".into()], ..named }),
        );
        let mut files = BTreeSet::new();
        for named in &unwanted {
            let doomed = sources.entries().filter(|(.., entry)| is_doomed(entry, named));
            let edits: Vec<_> = doomed
                .map(|(place, piece, entry)| (place, piece.file.clone(), without(entry, named)))
                .collect();
            for (place, file, mut rest) in edits {
                sources.replace(place, rest.pop());
                rest.into_iter().for_each(|entry| sources.append(Piece::empty(&file).with(entry)));
                files.insert(file.display().to_string());
            }
        }
        if files.is_empty() {
            bail!("apt's sources have no such repository");
        }
        sources.save()?;
        refresh(cx, settings)
            .explain(|| "the repository is removed, but apt cannot use the others")?;
        Ok(format!("Removed the repository from {}", crate::request::listed(files)).into())
    }
}

const NOT_A_LINE: &str =
    "the name is not a source line such as `deb https://example.com/apt stable main`";

/// Adds the repository's keys, and its entry.
fn write(cx: &Context, line: &str, settings: &Settings) -> Result<()> {
    let apt = &settings.apt;
    let goal = Goal::new(Entry::from_line(line).explain(|| NOT_A_LINE)?, settings);
    let mut sources = Sources::read(apt.file.as_deref())?;
    if apt.consolidate {
        sources.consolidate();
    }
    let found = goal.find(&sources);
    let key_file = goal.wanted.option(SIGNED_BY);
    let keyring =
        Keyring::choose(cx, apt.aptkey, key_file.and_then(|file| Path::new(file).parent()));
    if found.is_none()
        && keyring != Keyring::AptKey
        && key_file.or(goal.wanted.option(TRUSTED)).is_none()
    {
        bail!("without `apt-key`, a new repository needs the option `signed-by` or `trusted`");
    }
    let piece = goal.piece(found.map(|(_, old)| old));
    let place = found.map(|(place, old)| (place, old.file == piece.file && !apt.clean_file));
    match (&apt.file, apt.clean_file) {
        (Some(file), _) if !file.is_absolute() => bail!("`file` is not an absolute path"),
        (Some(file), true) => sources.clear(file),
        (None, true) => bail!("`clean_file` needs `file`"),
        (_, false) => {}
    }
    keyring.add_for_repository(cx, settings, key_file)?;
    match place {
        Some((place, true)) => sources.replace(place, piece.entry),
        _ => {
            place.into_iter().for_each(|(place, _)| sources.replace(place, None));
            sources.append(piece);
        }
    }
    sources.save()
}

fn refresh(cx: &Context, settings: &Settings) -> Result<()> {
    if settings.refresh != Some(Flag(false)) {
        crate::refresh::now(cx, &Apt, &Options::default())?;
    }
    Ok(())
}

/// The entry that a source line or a PPA stands for.
fn named(cx: &Context, repo: &str, settings: &Settings, sources: &Sources) -> Option<Entry> {
    if !repo.starts_with("ppa:") {
        return Entry::from_line(repo);
    }
    let lines = Ppa::parse(repo).ok()?.lines(cx, &settings.apt).ok()?;
    // However the PPA was added, its entry is right as it is.
    let present = |named: Entry| {
        let (.., found) = sources.entries().find(|(.., entry)| entry.matches(&named))?;
        Some(Entry {
            options: found.options.clone(),
            uris: found.uris.clone(),
            comps: found.comps.clone(),
            ..named
        })
    };
    let mut candidates = lines.iter().filter_map(|line| Entry::from_line(line));
    candidates.clone().find_map(present).or_else(|| candidates.next())
}

/// A piece as `pkg.get_repo` shows it, under the type, address and suite of `named`.
fn view(piece: &Piece, named: &Entry) -> Map {
    piece
        .views()
        .into_iter()
        .find(|(single, _)| single.covers(named))
        .map(|(_, view)| view)
        .unwrap_or_default()
}

fn is_doomed(entry: &Entry, named: &Entry) -> bool {
    entry.matches(named)
        && entry.comps.is_empty() == named.comps.is_empty()
        && BTreeSet::from_iter(entry.architectures()) == BTreeSet::from_iter(named.architectures())
}

/// What is left of an entry once a repository is taken out of it. A stanza may fall into several.
fn without(entry: &Entry, named: &Entry) -> Vec<Entry> {
    let lists: [fn(&mut Entry) -> &mut Vec<String>; 4] = [
        |entry| &mut entry.suites,
        |entry| &mut entry.uris,
        |entry| &mut entry.types,
        |entry| &mut entry.comps,
    ];
    let (mut rest, mut narrowed, mut named) = (Vec::new(), entry.clone(), named.clone());
    for list in lists {
        let is_named = |item: &String, named: &[String]| {
            named.iter().any(|name| name.trim_end_matches('/') == item.trim_end_matches('/'))
        };
        let mut others = narrowed.clone();
        list(&mut others).retain(|item| !is_named(item, list(&mut named)));
        list(&mut narrowed).retain(|item| is_named(item, list(&mut named)));
        if !list(&mut others).is_empty() {
            rest.insert(0, others);
        }
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_one_repository_from_a_stanza_leaves_all_others() {
        let stanza =
            Entry::from_stanza("Types: deb\nURIs: http://a\nSuites: x y\nComponents: main extra\n")
                .unwrap();
        let rest = without(&stanza, &Entry::from_line("deb http://a/ x extra").unwrap());
        let lines: Vec<_> = rest.iter().map(Entry::to_line).collect();
        assert_eq!(lines, ["deb http://a x main", "deb http://a y main extra"]);
    }
}
