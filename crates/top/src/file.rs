//! Reading top files into sections and rules.

use std::sync::Arc;

use brine_function::services::{Origins, Rendered};
use brine_function::{Context, Diagnostic, Explain, Location, Result, error};
use brine_target::{Kind, Target};
use brine_value::{Map, Str, Value};

use crate::{ThisMinion, Tree};

/// A value of a top file that knows where it was written.
#[derive(Clone)]
pub struct Node {
    pub value: Value,
    path: Vec<Value>,
    origins: Arc<dyn Origins>,
}

/// What one top file says about one environment.
pub struct Section {
    pub saltenv: Str,
    pub body: Node,
}

/// A target, and the SLS names and options listed under it.
pub struct Rule {
    pub target: Value,
    pub items: Vec<Node>,
}

/// The sections of an environment's top file, then of those that it includes. Empty if it has none.
pub fn read(tree: &Tree, path: &str) -> Result<Vec<Section>> {
    let Some(file) = tree.read(path)? else { return Ok(Vec::new()) };
    let top = Node::root(tree.render(&file, None, Map::new())?);
    let mut sections = top.sections()?;
    let Some(includes) = top.child("include") else { return Ok(sections) };
    let mut included: Vec<Str> = Vec::new();
    for include in includes.items("`include`")? {
        let pattern = include.value.to_text();
        let names = tree.matching_sls(&pattern)?;
        if names.is_empty() {
            tracing::warn!("{}", include.blame(error!("the include `{pattern}` matches no file")));
        }
        for name in names {
            if let Some(file) = tree.find_sls(&name)?.filter(|_| !included.contains(&name)) {
                sections.extend(Node::root(tree.render(&file, None, Map::new())?).sections()?);
                included.push(name);
            }
        }
    }
    Ok(sections)
}

impl Node {
    fn root(rendered: Rendered) -> Self {
        Self { value: rendered.value, path: Vec::new(), origins: rendered.origins }
    }

    pub fn location(&self) -> Option<Location> {
        self.origins.locate(&self.path)
    }

    pub fn blame(&self, problem: Diagnostic) -> Diagnostic {
        match self.location() {
            Some(location) => problem.at(location),
            None => problem,
        }
    }

    pub fn child(&self, key: &str) -> Option<Self> {
        self.value.get(key).map(|value| self.below(key.into(), value))
    }

    /// Reads a mapping from targets to lists.
    pub fn rules(&self) -> Result<Vec<Rule>> {
        let rule = |(target, items): (&Value, &Value)| {
            let items =
                self.below(target.clone(), items).items(&format!("the target `{target}`"))?;
            Ok(Rule { target: target.clone(), items })
        };
        self.mapping("targets")?.iter().map(rule).collect()
    }

    fn sections(&self) -> Result<Vec<Section>> {
        if !self.value.is_truthy() {
            return Ok(Vec::new());
        }
        let sections = self.mapping("environments")?.iter().filter(|(key, _)| **key != "include");
        Ok(sections
            .map(|(key, body)| Section {
                saltenv: key.to_text().into(),
                body: self.below(key.clone(), body),
            })
            .collect())
    }

    fn mapping(&self, of: &str) -> Result<&Map> {
        self.value.as_map().ok_or_else(|| {
            self.blame(error!(
                "the top file needs a mapping of {of} here, not {}",
                self.value.kind()
            ))
        })
    }

    fn items(&self, owner: &str) -> Result<Vec<Self>> {
        let items = self.value.as_list().ok_or_else(|| {
            self.blame(error!("{owner} needs a list of SLS names, not {}", self.value.kind()))
        })?;
        Ok(items.iter().enumerate().map(|(index, item)| self.below(index.into(), item)).collect())
    }

    fn below(&self, step: Value, value: &Value) -> Self {
        let path = self.path.iter().cloned().chain([step]).collect();
        Self { value: value.clone(), path, origins: Arc::clone(&self.origins) }
    }
}

impl Rule {
    /// The last item such as `- match: grain` that sets `name`.
    pub fn option(&self, name: &str) -> Option<Node> {
        self.items.iter().rev().find_map(|item| item.child(name))
    }

    pub fn matches(&self, cx: &Context) -> Result<bool> {
        let kind = match self.option("match") {
            Some(kind) => {
                kind.value.parse().explain(|| "`match`").map_err(|problem| kind.blame(problem))?
            }
            None => Kind::Compound,
        };
        match Target::parse(kind, &self.target, ":", &cx.config().nodegroups) {
            Ok(target) => Ok(target.matches(&ThisMinion::new(cx))),
            // As in Salt, one team's malformed target does not stop every other machine's run.
            Err(problem) => {
                let problem = error!("the target `{}` matches nothing: {problem}", self.target);
                let problem =
                    self.items.iter().take(1).fold(problem, |problem, item| item.blame(problem));
                tracing::warn!("{problem}");
                Ok(false)
            }
        }
    }
}

/// The rules of all top files, by environment, in the order first seen.
#[derive(Default)]
pub struct Merged(pub Vec<(Str, Vec<Rule>)>);

impl Merged {
    pub fn has(&self, saltenv: &str) -> bool {
        self.0.iter().any(|(known, rules)| known == saltenv && !rules.is_empty())
    }

    /// A rule for a target that has one already replaces it, in its place.
    pub fn add(&mut self, section: &Section) -> Result<()> {
        self.add_with(section, |old, new| *old = new)
    }

    pub fn add_with(&mut self, section: &Section, combine: impl Fn(&mut Rule, Rule)) -> Result<()> {
        let new_rules = section.body.rules()?;
        let Some((_, rules)) = self.0.iter_mut().find(|(known, _)| *known == section.saltenv)
        else {
            self.0.push((section.saltenv.clone(), new_rules));
            return Ok(());
        };
        for new in new_rules {
            match rules.iter_mut().find(|old| old.target == new.target) {
                Some(old) => combine(old, new),
                None => rules.push(new),
            }
        }
        Ok(())
    }
}
