//! Whether a state's function exists, and takes the arguments that it is given.

use brine_diagnostic::{Location, error};
use brine_function::{Role, Signature};
use brine_value::{Map, Value};

use super::{Subject, has_slot};
use crate::offline::GUESS;
use crate::{Finding, Kind};

impl Subject<'_> {
    /// Tells whether the state is a built-in one, whose arguments' meaning is known.
    pub(super) fn check_arguments(&self) -> bool {
        let (module, function) = self.chunk.callee();
        // A declaration without a function has been reported as malformed.
        if function.is_empty() || function.contains(' ') {
            return false;
        }
        self.check_guards();
        let state = match self.cx.registry().state(module, function) {
            Ok(state) => state,
            Err(problem) => {
                let is_doubtful = self.function.contains(GUESS) || self.lacks_files();
                self.ledger.add(
                    Finding::error(Kind::Function, self.at("", problem)).doubted_if(is_doubtful),
                );
                return false;
            }
        };
        if let Some(file) = state.signature.source {
            let problem = error!(
                "the arguments of `{}` are not checked: it is Python, which is not run",
                self.function
            );
            self.ledger.add(Finding::skipped(problem.at(Location::new(file, 1))));
            return false;
        }
        if let Err(problem) = self.chunk.check_keywords(state) {
            self.ledger.add(Finding::error(Kind::Argument, problem));
        }
        for problem in self.chunk.unknown_arguments(state) {
            let finding = if state.signature.strict { Finding::error } else { Finding::warning };
            self.ledger.add(finding(Kind::Argument, problem));
        }
        let arguments = self.chunk.arguments_for(state);
        self.check_values(&self.function, &state.signature, &arguments, None);
        self.check_required(&state.signature, &arguments);
        self.check_exclusions();
        if module == "module" {
            self.check_calls(&arguments);
        }
        true
    }

    fn lacks_files(&self) -> bool {
        self.ledger.unknown(|unknown| unknown.files)
    }

    /// `within` is the state's argument that holds all of `arguments`, if one does.
    fn check_values(
        &self,
        function: &str,
        signature: &Signature,
        arguments: &Map,
        within: Option<&str>,
    ) {
        for name in signature.unsupported {
            if arguments.get(*name).is_some_and(Value::is_truthy) {
                let problem = error!("{function}: Brine does not support the argument `{name}`");
                self.ledger.add(Finding::error(
                    Kind::Unsupported,
                    self.at(within.unwrap_or(name), problem),
                ));
            }
        }
        for parameter in signature.parameters.to_vec() {
            if !matches!(parameter.role, Role::Positional | Role::Keyword) {
                continue;
            }
            for name in parameter.aliases.iter().chain([&parameter.name]) {
                let Some(value) = arguments.get(*name) else { continue };
                if has_slot(value) || value.is_null() && !(parameter.required)() {
                    continue;
                }
                if let Err(problem) = (parameter.accepts)(value) {
                    let problem = self.at(
                        within.unwrap_or(name),
                        error!("{function}: argument `{name}`: {problem}"),
                    );
                    let may_be_guess = value.repr().to_lowercase().contains(GUESS)
                        || self.is_doubtful && !self.is_written(name, value);
                    self.ledger.add(Finding::error(Kind::Type, problem).doubted_if(may_be_guess));
                }
            }
        }
    }

    /// Whether an argument has this value in the file itself, with no template between.
    pub(super) fn is_written(&self, argument: &str, value: &Value) -> bool {
        let is_in = |at: Location| self.ledger.spells_out(&at.file, &value.to_text());
        match value {
            Value::List(items) => {
                !items.is_empty() && items.iter().all(|item| self.is_written(argument, item))
            }
            Value::Map(entries) => {
                !entries.is_empty() && entries.keys().all(|key| self.is_written(argument, key))
            }
            _ => value.is_truthy() && self.chunk.location_of(argument).is_some_and(is_in),
        }
    }

    fn check_required(&self, signature: &Signature, arguments: &Map) {
        for parameter in signature.parameters.to_vec() {
            let mut names = parameter.aliases.iter().chain([&parameter.name]);
            if (parameter.required)() && !names.any(|name| arguments.contains_key(*name)) {
                let problem = self
                    .at("", error!("{}: argument `{}` is missing", self.function, parameter.name));
                self.ledger
                    .add(Finding::error(Kind::Argument, problem).doubted_if(self.is_doubtful));
            }
        }
    }

    /// The functions that a `module` state names, as keys or else as its `name`.
    fn check_calls(&self, arguments: &Map) {
        let others = || arguments.iter().filter(|(key, _)| *key != "name");
        if others().next().is_none() || others().any(|(key, _)| !key.to_text().contains('.')) {
            let named = others()
                .map(|(key, value)| (key.to_text().trim_start_matches("m_").to_owned(), value));
            return self.check_call("name", self.chunk.name(), &named.collect(), false);
        }
        for (key, given) in others() {
            let key = key.to_text();
            let items = given.as_items();
            let named: Map = items.iter().filter_map(Value::as_map).flatten().collect();
            self.check_call(&key, key.split(':').next().unwrap_or(&key), &named, true);
        }
    }

    /// `onlyif` and `unless` may call functions.
    fn check_guards(&self) {
        for guard in ["onlyif", "unless"] {
            let Some(given) = self.given(guard) else { continue };
            let items = given.as_items();
            for call in items.iter().filter_map(Value::as_map) {
                if let Some(function) = call.get_str("fun") {
                    self.check_call(guard, function, &Map::new(), false);
                }
            }
        }
    }

    fn check_call(&self, argument: &str, function: &str, named: &Map, passes_all: bool) {
        match self.cx.registry().function(function) {
            Ok(found) if found.signature.source.is_none() => {
                let signature = &found.signature;
                self.check_values(function, signature, named, Some(argument));
                for name in named
                    .keys()
                    .map(Value::to_text)
                    .filter(|name| passes_all && !signature.knows(name))
                {
                    let problem = error!("{function}: {}", signature.describe_unknown(&name, &[]));
                    let finding = if signature.strict { Finding::error } else { Finding::warning };
                    self.ledger.add(finding(Kind::Argument, self.at(argument, problem)));
                }
            }
            Ok(_) => {}
            Err(problem) => {
                let is_doubtful = function.contains(GUESS) || self.lacks_files();
                self.ledger.add(
                    Finding::error(Kind::Function, self.at(argument, problem))
                        .doubted_if(is_doubtful),
                );
            }
        }
    }
}
