//! Finding the `salt://` files that a state names.

use brine_diagnostic::{did_you_mean, error};
use brine_files::fetch::Source;
use brine_value::{Str, Value};

use super::Subject;
use crate::offline::GUESS;
use crate::{Finding, Kind};

/// Arguments that name files. Of a `source` list the first that exists is used; other lists are used whole.
const NAMING_FILES: [&str; 9] = [
    "source",
    "sources",
    "source_hash",
    "key_url",
    "requirements",
    "query_file",
    "signature",
    "config",
    "name",
];

/// States whose `name` is a source, if they have no other.
const NAMED_BY_SOURCE: [&str; 3] = ["cmd.script", "cmd.wait_script", "file.cached"];

/// A file or folder that is in the tree.
pub(super) struct Found {
    pub argument: &'static str,
    pub written: String,
    pub path: String,
    pub saltenv: Str,
}

impl Subject<'_> {
    /// Reports those that are missing.
    pub(super) fn sources(&self) -> Vec<Found> {
        let mut found = Vec::new();
        for argument in NAMING_FILES {
            let Some(value) = self.given(argument) else { continue };
            let items = value.as_items();
            match argument {
                "source" => {
                    // An item may be `source: hash`.
                    let written = items.iter().map(|item| {
                        item.as_map().and_then(|pair| pair.keys().next()).unwrap_or(item)
                    });
                    self.check_verification(value);
                    found.extend(
                        self.first_of(argument, written.filter_map(Value::as_str).collect()),
                    );
                }
                "name"
                    if NAMED_BY_SOURCE.contains(&&*self.function)
                        && self.given("source").is_none() =>
                {
                    found.extend(self.first_of(
                        argument,
                        self.chunk.name().split_whitespace().take(1).collect(),
                    ));
                }
                "name" => {}
                _ => {
                    // An item may be `package: source`.
                    let written = items.iter().map(|item| {
                        item.as_map().and_then(|pair| pair.values().next()).unwrap_or(item)
                    });
                    found.extend(
                        written.filter_map(|item| self.first_of(argument, vec![item.as_str()?])),
                    );
                }
            }
        }
        found
    }

    /// A download that nothing verifies is refused, unless the file is there and is to be left alone.
    fn check_verification(&self, source: &Value) {
        let low = self.chunk.low();
        let is_settled = ["source_hash", "skip_verify", "use_etag"]
            .iter()
            .any(|name| low.get(*name).is_some_and(Value::is_truthy));
        let is_download = source
            .as_str()
            .and_then(|url| Source::parse(url).ok())
            .is_some_and(|source| source.is_remote());
        if is_download
            && !is_settled
            && matches!(&*self.function, "file.managed" | "archive.extracted")
        {
            let problem = error!(
                "{}: a download needs `source_hash`, `use_etag` or `skip_verify`",
                self.function
            );
            let may_pass =
                ["if_missing", "replace", "create"].iter().any(|name| low.contains_key(*name));
            let finding = self.unless_avoided(Kind::Source, self.at("source", problem));
            self.ledger.add(finding.doubted_if(self.is_doubtful || may_pass));
        }
    }

    fn first_of(&self, argument: &'static str, candidates: Vec<&str>) -> Option<Found> {
        let mut missing = Vec::new();
        for written in candidates {
            let source = Source::parse(written)
                .ok()
                .filter(|_| written.contains("://") || written.starts_with('/'));
            let Some(source) = source else {
                if written.starts_with("s3://") || written.starts_with("swift://") {
                    let problem = error!(
                        "{}: Brine fetches only salt, file, http, https and ftp sources",
                        self.function
                    );
                    self.ledger.add(Finding::error(Kind::Unsupported, self.at(argument, problem)));
                }
                continue;
            };
            // Any other kind may exist when the run is made.
            let Source::Salt { path, saltenv } = &source else { return None };
            let saltenv = saltenv.clone().unwrap_or_else(|| self.cx.saltenv().into());
            let candidate =
                Found { argument, written: written.into(), path: path.clone(), saltenv };
            if path.is_empty() || source.exists(&self.cx, true).unwrap_or(false) {
                return Some(candidate);
            }
            missing.push(candidate);
        }
        self.report_missing(&missing);
        None
    }

    fn report_missing(&self, missing: &[Found]) {
        let Some(Found { argument, written, path, saltenv }) = missing.last() else { return };
        let problem = if let [_] = missing {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            let near = self.cx.files().list(&self.cx, saltenv, folder).unwrap_or_default();
            let hint = did_you_mean(path, &near.files);
            error!("{}: `{written}` is not in the environment `{saltenv}`{hint}", self.function)
        } else {
            let names: Vec<&str> = missing.iter().map(|each| each.written.as_str()).collect();
            error!("{}: none of the sources exists", self.function).note(names.join(", "))
        };
        let problem = self.at(argument, problem);
        let is_doubtful = self.ledger.unknown(|unknown| unknown.files)
            || written.contains(GUESS)
            || self.is_doubtful && !self.is_written(argument, &written.into());
        self.ledger.add(self.unless_avoided(Kind::Source, problem).doubted_if(is_doubtful));
    }
}
