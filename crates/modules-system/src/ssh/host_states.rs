//! The `ssh_known_hosts` states.

use std::path::PathBuf;

use brine_function::State;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;

use super::Fingerprints;
use super::host_functions::{file_of, rm_known_host};
use super::known_hosts::{address, describe, entries_for};
use super::trust::Trust;

pub const ALL: &[State] = &[ABSENT, PRESENT];

/// Makes sure that a host's key is known. Without `key` or `fingerprint`, whatever the host offers is trusted.
#[state(strict)]
fn present(
    /// The host.
    name: String,
    /// Whose file; by default, the machine's.
    user: Option<String>,
    #[arg(flatten)] trust: Trust,
) -> Result<Plan> {
    trust.validate(&name)?;
    let file = file_of(user.as_deref(), trust.config.as_deref())?;
    let known = format!("{name} is in {} already", file.path.display());
    let prediction = match trust.is_met_by(&entries_for(&file.read()?, &address(&name, trust.port)))
    {
        true if !trust.follows_host() => return Ok(Plan::unchanged(known)),
        // Only a real run asks the host whether its key has changed.
        true => Outcome::new(Verdict::Succeeded, &known),
        false => Outcome::new(
            Verdict::Pending,
            format!("The key of {name} would be saved in {}", file.path.display()),
        ),
    };
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        match trust.apply(cx, &file, &name)? {
            Some(changes) => {
                outcome.changes = changes;
                outcome.say(format!("The key of {name} was saved in {}", file.path.display()));
            }
            None => outcome.say(known),
        }
        Ok(())
    }))
}

/// Makes sure that a host is not known.
#[state(strict)]
fn absent(
    /// The host.
    name: String,
    /// Whose file; by default, the machine's.
    user: Option<String>,
    /// The file, from the user's home unless it is absolute.
    config: Option<PathBuf>,
) -> Result<Plan> {
    let file = file_of(user.as_deref(), config.as_deref())?;
    let stored = entries_for(&file.read()?, &name);
    let place = file.path.display().to_string();
    if stored.is_empty() {
        return Ok(Plan::unchanged(format!("{name} is absent from {place} already")));
    }
    Ok(Plan::change(
        format!("{name} would be removed from {place}"),
        Map::new(),
        move |cx, outcome| {
            rm_known_host(cx, user, name.clone(), config, None)?;
            let old =
                describe(&stored, Some(Fingerprints { fingerprint_hash_type: Algorithm::Sha256 }));
            outcome.changes = map! { "old" => old, "new" => () };
            outcome.say(format!("{name} was removed from {place}"));
            Ok(())
        },
    ))
}
