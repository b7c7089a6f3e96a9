//! Holding and releasing packages, with the report that Salt gives for each.

use brine_function::prelude::*;

use crate::provider::{Holding, Provider};
use crate::request::Wanted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    On,
    Off,
}

impl From<bool> for Hold {
    fn from(held: bool) -> Self {
        if held { Self::On } else { Self::Off }
    }
}

impl Hold {
    /// The packages that are not yet as wanted.
    pub fn pending(
        self,
        cx: &Context,
        provider: &dyn Provider,
        packages: &[Wanted],
    ) -> Result<Vec<Wanted>> {
        let holding = provider.holding()?;
        let holds = holding.holds(cx)?;
        let mut pending = Vec::new();
        for package in packages {
            let name = provider.normalize(cx, &package.name)?;
            if Self::from(holds.contains_key(name)) != self {
                pending.push(Wanted { name: name.into(), ..package.clone() });
            }
        }
        Ok(pending)
    }

    /// Returns the old and the new status.
    pub fn set(self, cx: &Context, holding: &dyn Holding, package: &Wanted) -> Result<Map> {
        match self {
            Self::On => holding.hold(cx, package),
            Self::Off => holding.release(cx, &package.name),
        }
    }

    /// Like [`Hold::set`], but a failure is part of the outcome.
    pub fn attempt(self, cx: &Context, holding: &dyn Holding, package: &Wanted) -> Outcome {
        match self.set(cx, holding, package) {
            Ok(changes) => Outcome::new(Verdict::Succeeded, self.done(&package.name, &changes))
                .with_changes(changes),
            Err(problem) => Outcome::new(Verdict::Failed, problem.to_string()),
        }
    }

    /// This sentence and the next are data, in a state's `changes` or a function's value, so they are Salt's.
    pub fn done(self, name: &str, status: &Map) -> String {
        match self {
            Self::Off if status.get_str("new") == Some("") => {
                format!("Package {name} is no longer held.")
            }
            Self::On => format!("Package {name} is now being held."),
            Self::Off => format!("Package {name} is no longer being held."),
        }
    }

    pub fn already(self, name: &str) -> String {
        match self {
            Self::On => format!("Package {name} is already set to be held."),
            Self::Off => format!("Package {name} is already set not to be held."),
        }
    }

    pub fn adjective(self) -> &'static str {
        match self {
            Self::On => "held",
            Self::Off => "released",
        }
    }
}

/// One package's entry in what `pkg.hold` returns and `pkg.held` reports.
pub fn report(name: &str, outcome: Outcome) -> Map {
    map! { "name" => name, "changes" => outcome.changes, "result" => outcome.verdict, "comment" => outcome.comment }
}
