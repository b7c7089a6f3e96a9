//! The `ssh_auth` states.

use brine_function::State;
use brine_function::prelude::*;

use super::Fingerprints;
use super::auth_functions::{Config, Description, revoke, with_options};
use super::authorized::{Key, Standing, file_of, keys_from, keys_in, lines_of, remove};
use super::key_file::Lines;
use crate::machine::first_word;

pub const ALL: &[State] = &[ABSENT, MANAGE, PRESENT];

#[derive(Args)]
struct Account {
    /// The user who may be logged in as.
    user: String,
    #[arg(flatten)]
    about: Description,
    /// A file of public keys, in place of the one in the name.
    #[arg(default)]
    source: String,
    #[arg(flatten)]
    file: Config,
    #[arg(flatten)]
    _fingerprints: Fingerprints,
}

/// Keys, and the name that a change to them is reported under.
struct Wanted {
    label: String,
    keys: Vec<Key>,
}

/// Makes sure that a key may log in as a user.
#[state]
fn present(
    cx: &Context,
    /// The key in Base64, perhaps with a comment after it, or a whole line of `authorized_keys`.
    name: String,
    #[arg(flatten)] account: Account,
) -> Result<Plan> {
    let wanted = vec![account.wanted(cx, &name)?];
    account.plan(move |lines, changes| put(&wanted, lines, changes))
}

/// Makes sure that a key may not log in as a user.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The key in Base64, perhaps with a comment after it, or a whole line of `authorized_keys`.
    name: String,
    #[arg(flatten)] account: Account,
) -> Result<Plan> {
    let Wanted { label, keys } = account.wanted(cx, &name)?;
    let keys: Vec<_> = keys.into_iter().map(|key| key.key).collect();
    let Account { user, file, .. } = account;
    if !keys_in(&lines_of(&user, &file.config)?).any(|found| keys.contains(&found.key)) {
        return Ok(Plan::unchanged(format!("{user} lacks the key already")));
    }
    Ok(Plan::change(
        format!("The key would be removed for {user}"),
        Map::new(),
        move |cx, outcome| {
            revoke(cx, &user, &file, &keys)?;
            outcome.changes.insert(label, "Removed");
            outcome.say(format!("The key was removed for {user}"));
            Ok(())
        },
    ))
}

/// Makes sure that these keys, and no others, may log in as a user.
#[state]
fn manage(
    cx: &Context,
    /// Any name.
    name: String,
    /// The keys, each in a form that `ssh_auth.present` takes as its name.
    ssh_keys: Vec<String>,
    #[arg(flatten)] account: Account,
) -> Result<Plan> {
    let mut wanted: Vec<_> =
        ssh_keys.iter().map(|key| account.named(key)).collect::<Result<_>>()?;
    if !account.source.is_empty() {
        wanted.push(account.wanted(cx, &name)?);
    }
    account.plan(move |lines, changes| {
        let is_unwanted = |found: &str| {
            !wanted.iter().flat_map(|wanted| &wanted.keys).any(|key| key.key == found)
        };
        changes.extend(
            keys_in(lines)
                .filter(|found| is_unwanted(&found.key))
                .map(|found| (found.key, "Key removed")),
        );
        remove(lines, is_unwanted);
        put(&wanted, lines, changes)
    })
}

/// What is wrong with a key is only an error once it would be written.
fn put(wanted: &[Wanted], lines: &mut Lines, changes: &mut Map) -> Result<()> {
    for Wanted { label, keys } in wanted {
        match keys.iter().map(|key| key.put(lines)).max() {
            Some(Standing::Missing) => changes.insert(label, "New"),
            Some(Standing::Different) => changes.insert(label, "Updated"),
            Some(Standing::Present) | None => None,
        };
    }
    wanted.iter().flat_map(|wanted| &wanted.keys).try_for_each(Key::validate)
}

impl Account {
    fn wanted(&self, cx: &Context, name: &str) -> Result<Wanted> {
        if self.source.is_empty() {
            return self.named(name);
        }
        let keys = with_options(keys_from(cx, &self.source, None)?, &self.about.options);
        Ok(Wanted { label: name.into(), keys })
    }

    /// What the text itself says wins over the arguments.
    fn named(&self, text: &str) -> Result<Wanted> {
        let Description { enc, comment, options } = &self.about;
        let mut key = match Key::parse(text) {
            Some(key) => key,
            None => Key::new(first_word(text).0, enc, first_word(text).1, &[])?,
        };
        if key.comment.is_empty() {
            key.comment = comment.trim().into();
        }
        if key.options.is_empty() {
            key.options = options.join(",");
        }
        Ok(Wanted { label: key.key.clone(), keys: vec![key] })
    }

    fn plan(self, change: impl Fn(&mut Lines, &mut Map) -> Result<()> + 'static) -> Result<Plan> {
        let Self { user, file, .. } = self;
        let mut predicted = Map::new();
        let problem = change(&mut lines_of(&user, &file.config)?, &mut predicted).err();
        if predicted.is_empty() {
            return Ok(Plan::unchanged(format!("The keys of {user} are right already")));
        }
        let mut prediction =
            Outcome::new(Verdict::Pending, format!("The keys of {user} would change"));
        predicted.iter().for_each(|(key, change)| prediction.say(format!("{change}: {key}")));
        prediction.warnings.extend(problem.map(|problem| format!("This would fail: {problem}")));
        Ok(Plan::predicting(prediction, move |cx, outcome| {
            let mut changes = Map::new();
            file_of(&user, &file.config)?.edit(cx, |lines| change(lines, &mut changes))?;
            outcome.changes = changes;
            outcome.say(format!("The keys of {user} were changed"));
            Ok(())
        }))
    }
}
