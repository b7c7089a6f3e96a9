//! The `group` states.

use std::collections::BTreeSet;

use brine_function::prelude::*;
use brine_host::accounts::Group;

use super::describe;
use crate::arguments::{Id, Names};
use crate::database::Database;
use crate::tools::{GroupChange, NewGroup, tools};

#[derive(Args)]
pub struct Wanted {
    /// The group.
    name: String,
    /// Its id, by default the next free one.
    gid: Id,
    /// Picks a new group's id from the range for system groups.
    system: bool,
    /// Users who must be members.
    addusers: Option<Names>,
    /// Users who must not be members.
    delusers: Option<Names>,
    /// Exactly the users who are members.
    members: Option<Names>,
    /// Allows an id that another group has.
    non_unique: bool,
    /// Ignores directory services, and adds the group with libuser's `lgroupadd`.
    local: bool,
}

/// Makes sure that a group exists, with this id and these members.
#[state(strict)]
pub fn present(#[arg(flatten)] wanted: Wanted) -> Result<Plan> {
    if wanted.members.is_some() && (wanted.addusers.is_some() || wanted.delusers.is_some()) {
        bail!("`members` cannot be combined with `addusers` or `delusers`");
    }
    if let Some(user) =
        listed(&wanted.addusers).find(|user| listed(&wanted.delusers).any(|other| other == *user))
    {
        bail!("`{user}` is in both `addusers` and `delusers`");
    }
    let name = &wanted.name;
    let Some(group) = wanted.database().group(name) else {
        let comment = format!("The group {name} would be added");
        return Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
            wanted.create(cx, outcome)
        }));
    };
    let differences = wanted.differences(&group);
    if differences.summary().is_empty() {
        return Ok(Plan::unchanged(format!("The group {name} is as it should be")));
    }
    let comment = format!("The group {name} would change: {:?}", differences.summary());
    Ok(Plan::change(comment, Map::new(), move |cx, outcome| {
        outcome.changes = map! { "Final" => "All changes applied successfully" };
        outcome.say(format!("Changing the group {}: {:?}", wanted.name, differences.summary()));
        wanted.converge(cx, &differences, outcome)
    }))
}

/// Makes sure that a group does not exist.
#[state(strict)]
pub fn absent(
    /// The group.
    name: String,
    /// Ignores directory services, and removes the group with libuser's `lgroupdel`.
    local: bool,
) -> Plan {
    let database = Database::of_this_machine(local);
    if database.group(&name).is_none() {
        return Plan::unchanged(format!("There is no group {name}"));
    }
    Plan::change(format!("The group {name} would be removed"), Map::new(), move |cx, outcome| {
        tools(cx, &database).delete_group(&name, local)?;
        outcome.say(format!("Removed the group {name}"));
        outcome.changes.insert(name, "");
        Ok(())
    })
}

fn listed(names: &Option<Names>) -> impl Iterator<Item = &String> {
    names.iter().flat_map(|names| &names.0)
}

#[derive(Default)]
struct Differences {
    gid: Option<u32>,
    members: Option<Vec<String>>,
    joining: Vec<String>,
    leaving: Vec<String>,
}

impl Differences {
    fn summary(&self) -> Map {
        let mut summary = map! {
            "members" => self.members.clone(),
            "addusers" => self.joining.clone(),
            "delusers" => self.leaving.clone(),
        };
        summary.retain(|_, value| value.is_truthy());
        summary.extend(self.gid.map(|gid| ("gid", gid)));
        summary
    }
}

impl Wanted {
    fn database(&self) -> Database {
        Database::of_this_machine(self.local)
    }

    fn differences(&self, group: &Group) -> Differences {
        let is_member = |user: &&String| group.members.contains(user);
        let mut differences = Differences {
            // Salt takes 0 for no id.
            gid: self.gid.0.filter(|&gid| gid != 0 && gid != group.gid),
            members: None,
            joining: listed(&self.addusers).filter(|user| !is_member(user)).cloned().collect(),
            leaving: listed(&self.delusers).filter(is_member).cloned().collect(),
        };
        match &self.members {
            Some(Names(members)) if members.is_empty() => {
                differences.leaving.clone_from(&group.members)
            }
            Some(Names(members))
                if BTreeSet::from_iter(members) != BTreeSet::from_iter(&group.members) =>
            {
                differences.members = Some(members.clone());
            }
            _ => {}
        }
        differences
    }

    fn create(&self, cx: &Context, outcome: &mut Outcome) -> Result<()> {
        let (name, database) = (self.name.as_str(), self.database());
        let gid = self.gid.0.filter(|&gid| gid != 0 || self.non_unique);
        let Self { system, local, .. } = *self;
        tools(cx, &database).add_group(&NewGroup {
            name,
            gid,
            unique: !self.non_unique,
            system,
            local,
        })?;
        outcome.say(format!("Added the group {name}"));
        let members: Vec<_> =
            listed(&self.members).chain(listed(&self.addusers)).cloned().collect();
        let members = Some(members).filter(|members| !members.is_empty());
        self.converge(cx, &Differences { members, ..Differences::default() }, outcome)?;
        if outcome.verdict == Verdict::Succeeded {
            outcome.changes = describe(&*database.require_group(name)?);
        }
        Ok(())
    }

    /// Makes every change that it can, and reports those that are left.
    fn converge(
        &self,
        cx: &Context,
        differences: &Differences,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let database = self.database();
        let tools = tools(cx, &database);
        let changes = (differences
            .gid
            .map(|gid| GroupChange::Gid { gid, unique: !self.non_unique })
            .into_iter())
        .chain(differences.members.as_deref().map(GroupChange::Members))
        .chain(differences.joining.iter().map(|user| GroupChange::Add(user)))
        .chain(differences.leaving.iter().map(|user| GroupChange::Remove(user)));
        for problem in changes.filter_map(|change| tools.change_group(&self.name, change).err()) {
            outcome.fail(problem.to_string());
        }
        let left = self.differences(&*database.require_group(&self.name)?).summary();
        if !left.is_empty() {
            outcome.fail("Not every change could be made");
            outcome.changes = map! { "Failed" => left };
        }
        Ok(())
    }
}
