//! The top files of a highstate.

use brine_config::{TopMerging, TopSettings};
use brine_function::services::MasterLink;
use brine_function::{Context, Result, bail, error};
use brine_value::{Str, Value};

use crate::file::{self, Merged, Node, Rule, Section};
use crate::{Assigned, Entry, Tree, entries_of};

/// What a call may choose instead of the configuration.
#[derive(Clone, Copy, Debug, Default)]
pub struct StateTop<'a> {
    /// The only environment to read and to run. `None` means all, so pass on a configured one.
    pub saltenv: Option<&'a str>,
    /// Another top file, as `state.top` names it.
    pub path: Option<&'a str>,
    /// Stands in for the `state_top_saltenv` setting.
    pub top_saltenv: Option<&'a str>,
}

/// What the top files give this minion. An SLS that two targets give is there twice.
pub fn state_top(cx: &Context, choice: StateTop<'_>) -> Result<Vec<Assigned>> {
    let settings = &cx.config().top;
    let path = choice.path.map_or(settings.path.as_str(), |path| {
        path.trim_start_matches("salt://").trim_start_matches('/')
    });
    let environments = match choice.saltenv.or(choice.top_saltenv).or(settings.saltenv.as_deref()) {
        Some(only) => vec![only.into()],
        None => state_environments(cx)?,
    };
    let read = |saltenv: Str| Ok((file::read(&Tree::of_states(cx, &saltenv), path)?, saltenv));
    let tops: Vec<_> = environments.into_iter().map(read).collect::<Result<_>>()?;

    let mut assigned = Vec::new();
    for (saltenv, rules) in merge(&tops, settings)?.0 {
        if choice.saltenv.is_none_or(|only| only == saltenv) {
            apply(cx, &saltenv, &rules, &mut assigned)?;
        }
    }
    add_external(cx, choice.saltenv, &mut assigned)?;
    Ok(assigned)
}

/// What the `master_tops` of a Salt master give this minion.
fn add_external(cx: &Context, only: Option<&str>, assigned: &mut Vec<Assigned>) -> Result<()> {
    let master = cx.session().services.get::<dyn MasterLink>();
    let Some(master) = master.filter(|_| !cx.config().masterless) else { return Ok(()) };
    for (saltenv, names) in &master.external_tops(cx)? {
        let saltenv = saltenv.to_text();
        if only.is_none_or(|only| only == saltenv) {
            let entry = |sls| Entry { sls, location: None, ignore_missing: false };
            let entries = entries_of(assigned, &saltenv);
            let place = if cx.config().flag("master_tops_first") { 0 } else { entries.len() };
            entries.splice(place..place, names.parse::<Vec<Str>>()?.into_iter().map(entry));
        }
    }
    Ok(())
}

/// The environments of a highstate: those of `env_order`, or else `base` and then the rest.
pub fn state_environments(cx: &Context) -> Result<Vec<Str>> {
    let config = cx.config();
    let served: Vec<Str> = cx.files().environments(cx)?.into_iter().map(Str::from).collect();
    let candidates: Vec<Str> = if config.top.env_order.is_empty() {
        let configured = config.file_roots.environments().cloned();
        ["base".into()].into_iter().chain(configured).chain(served).collect()
    } else {
        config.top.env_order.iter().filter(|name| served.contains(name)).cloned().collect()
    };
    let mut environments = Vec::new();
    for name in candidates {
        if !environments.contains(&name) {
            environments.push(name);
        }
    }
    Ok(environments)
}

/// `tops` holds each environment's top file, with that environment's name.
fn merge(tops: &[(Vec<Section>, Str)], settings: &TopSettings) -> Result<Merged> {
    let top_of = |saltenv: &str| {
        tops.iter().find(|(_, owner)| owner == saltenv).map_or(&[][..], |(sections, _)| sections)
    };
    let mut merged = Merged::default();
    match settings.merging {
        TopMerging::Merge => {
            top_of("base").iter().try_for_each(|section| merged.add(section))?;
            for (sections, owner) in tops {
                if let Some(own) = sections.iter().find(|section| section.saltenv == *owner)
                    && !merged.has(owner)
                {
                    merged.add(own)?;
                }
            }
        }
        TopMerging::Same => {
            for (sections, owner) in tops {
                let sections = match (sections.as_slice(), &settings.default_top) {
                    ([], Some(fallback)) => top_of(fallback),
                    ([], None) => bail!("`{owner}` has no top file, and `default_top` is not set"),
                    (own, _) => own,
                };
                let mut own = sections.iter().filter(|section| section.saltenv == *owner);
                own.try_for_each(|section| merged.add(section))?;
            }
        }
        TopMerging::MergeAll => {
            for section in tops.iter().flat_map(|(sections, _)| sections) {
                merged.add_with(section, |old, mut new| {
                    new.items.retain(|item| {
                        item.value.as_map().is_some()
                            || old.items.iter().all(|known| known.value != item.value)
                    });
                    old.items.append(&mut new.items);
                })?;
            }
        }
    }
    Ok(merged)
}

fn apply(cx: &Context, saltenv: &str, rules: &[Rule], assigned: &mut Vec<Assigned>) -> Result<()> {
    for rule in rules {
        if rule.matches(cx)? {
            entries_of(assigned, saltenv);
            rule.items.iter().try_for_each(|item| assign(cx, saltenv, item, assigned))?;
        }
    }
    Ok(())
}

/// An item is an SLS name, `match`, a `subfilter` of further rules, or `environment: name`.
fn assign(cx: &Context, saltenv: &str, item: &Node, assigned: &mut Vec<Assigned>) -> Result<()> {
    let entry = |name: &Value| match name.parse::<Str>() {
        Ok(sls) if !sls.is_empty() => {
            Ok(Entry { sls, location: item.location(), ignore_missing: false })
        }
        _ => Err(item.blame(error!("expected an SLS name, found {}", name.repr()))),
    };
    let Value::Map(options) = &item.value else {
        entries_of(assigned, saltenv).push(entry(&item.value)?);
        return Ok(());
    };
    if let Some(subfilter) = item.child("subfilter") {
        return apply(cx, saltenv, &subfilter.rules()?, assigned);
    }
    for (other, name) in options.iter().filter(|(key, _)| **key != "match") {
        let other = other.to_text();
        if state_environments(cx)?.iter().any(|known| **known == *other) {
            entries_of(assigned, &other).push(entry(name)?);
        } else {
            tracing::warn!("{}", item.blame(error!("`{other}` is no environment, and is ignored")));
        }
    }
    Ok(())
}
