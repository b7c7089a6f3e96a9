//! The `user` states.

use brine_function::prelude::*;
use brine_host::accounts::User;

use super::differences::{Step, Wanted};
use super::query::describe;
use crate::database::Database;
use crate::shadow::{self, Age};
use crate::tools::{Removal, tools};

/// What Salt's changes show in place of a hash.
const HIDDEN: &str = "XXX-REDACTED-XXX";

/// Makes sure that a user exists, with these ids, groups, home, shell, details and password.
#[state(strict)]
pub fn present(#[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    // Commas fail a dry run too.
    wanted.account.details.applied_to("")?;
    let mut missing = wanted.required_groups().to_vec();
    missing.retain(|group| Database::default().group(group).is_none());
    let name = &wanted.account.name;
    let plan = match wanted.database().user(name) {
        Some(user) => plan_update(wanted, &user)?,
        None => {
            let comment = format!("The user {name} would be added");
            Plan::change(comment, Map::new(), move |cx, outcome| create(cx, &wanted, outcome))
        }
    };
    if missing.is_empty() {
        return Ok(plan);
    }
    // In a dry run, an earlier state may only have predicted these groups.
    let problem = format!("These groups do not exist: {}", missing.join(", "));
    let mut prediction = plan.predict();
    prediction.say(&problem);
    Ok(Plan::predicting(prediction, move |_, _| Err(Diagnostic::new(problem))))
}

/// Makes sure that a user does not exist.
#[state(strict)]
pub fn absent(
    /// The user.
    name: String,
    /// Also removes the home and the mailbox.
    purge: bool,
    /// Removes the user even while they are logged in.
    force: bool,
    /// Ignores directory services, and removes the user with libuser's `luserdel`.
    local: bool,
) -> Plan {
    let database = Database::of_this_machine(local);
    let Some(user) = database.user(&name) else {
        return Plan::unchanged(format!("There is no user {name}"));
    };
    Plan::change(format!("The user {name} would be removed"), Map::new(), move |cx, outcome| {
        let groups = database.group_names(&user);
        let removed =
            tools(cx, &database).delete_user(&name, Removal { with_home: purge, force, local });
        // The account may be gone though its home could not be removed.
        if database.user(&name).is_none() {
            let gone = groups.iter().filter(|group| database.group(group).is_none());
            outcome.changes.extend(gone.map(|group| (format!("{group} group"), "removed")));
            outcome.changes.insert(&name, "removed");
            outcome.say(format!("Removed the user {name}"));
        }
        removed
    })
}

fn plan_update(wanted: Wanted, user: &User) -> Result<Plan> {
    let steps = wanted.steps(user)?;
    let name = &user.name;
    if steps.is_empty() {
        return Ok(Plan::unchanged(format!("The user {name} is as it should be")));
    }
    for step in &steps {
        let permission = match step {
            Step::SetUid(_) if !wanted.allow_uid_change => "allow_uid_change",
            Step::SetGid(_) if !wanted.allow_gid_change => "allow_gid_change",
            _ => continue,
        };
        bail!(
            "Refusing to {step} without `{permission}: True`, since files would keep their old owner"
        );
    }
    let comment = format!("For the user {name}, would {}", listing(&steps));
    Ok(Plan::change(comment, Map::new(), move |cx, outcome| update(cx, &wanted, &steps, outcome)))
}

fn update(cx: &Context, wanted: &Wanted, steps: &[Step], outcome: &mut Outcome) -> Result<()> {
    let (name, database) = (&wanted.account.name, wanted.database());
    let snapshot = || -> Result<[Map; 2]> {
        let account = describe(&database, &*database.require_user(name)?);
        Ok([account, shadow::describe(database.shadow(name).as_deref())])
    };
    let before = snapshot()?;
    take_all(cx, wanted, steps, outcome);
    for (before, after) in before.iter().zip(snapshot()?) {
        for (key, value) in after.into_iter().filter(|(key, value)| before.get(key) != Some(value))
        {
            outcome.changes.insert(&key, if key == "passwd" { HIDDEN.into() } else { value });
        }
    }
    if outcome.verdict == Verdict::Succeeded {
        match wanted.steps(&*database.require_user(name)?)?.as_slice() {
            [] => outcome.say(format!("Updated the user {name}")),
            left => bail!("Could not {}", listing(left)),
        }
    }
    Ok(())
}

fn create(cx: &Context, wanted: &Wanted, outcome: &mut Outcome) -> Result<()> {
    let (account, database) = (&wanted.account, wanted.database());
    let groups = wanted.existing_groups();
    account.create(cx, &database, &groups)?;
    outcome.say(format!("Added the user {}", account.name));
    if let Err(problem) = account.join(cx, &database, &groups) {
        outcome.fail(problem.to_string());
    }
    outcome.changes = describe(&database, &*database.require_user(&account.name)?);
    if !account.createhome {
        outcome.changes.insert("home", "");
    }
    let mut steps = wanted.password_steps(database.shadow(&account.name).as_deref())?;
    // A new account that has no password stays locked.
    steps.retain(|step| !matches!(step, Step::Unlock));
    take_all(cx, wanted, &steps, outcome);
    if wanted.empty_password || wanted.password.0.is_some() {
        outcome.changes.insert("password", if wanted.empty_password { "" } else { HIDDEN });
    }
    let shown = wanted.ages().filter(|&(_, age, days)| days != 0 || age == Age::LastChange);
    outcome.changes.extend(shown.map(|(argument, _, days)| (argument, days)));
    Ok(())
}

/// One failure does not keep the other steps from being taken.
fn take_all(cx: &Context, wanted: &Wanted, steps: &[Step], outcome: &mut Outcome) {
    for step in steps {
        if let Err(problem) = wanted.take(cx, step) {
            outcome.fail(format!("Could not {step}: {problem}"));
        }
    }
}

fn listing(steps: &[Step]) -> String {
    steps.iter().map(Step::to_string).collect::<Vec<_>>().join("; ")
}
