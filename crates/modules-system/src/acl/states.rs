//! The `acl` states.

use std::path::Path;

use brine_function::State;
use brine_function::prelude::*;
use brine_host::accounts;

use super::listing::{Class, Kind, Listing, bits_of, letters_of};
use super::{Files, delfacl, modfacl, wipefacls};

pub const ALL: &[State] = &[ABSENT, LIST_ABSENT, LIST_PRESENT, PRESENT];

#[derive(Args)]
struct Target {
    /// The file or folder.
    name: String,
    /// The kind of entry: `user`, `group`, `mask` or `other`, perhaps after `default:`.
    acl_type: Value,
    /// Include everything below the folder.
    #[arg(keyword)]
    recurse: bool,
}

#[derive(Args)]
struct Grant {
    /// The permissions, such as `rwx`. `X` is `x` for folders and for files that someone may execute.
    #[arg(default)]
    perms: String,
    /// When a change is needed, first remove all other entries.
    force: bool,
}

/// Makes sure that a file's list has an entry.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// The user or group; empty for the owner.
    #[arg(default)]
    acl_name: String,
    #[arg(flatten)] grant: Grant,
) -> Result<Plan> {
    target.grant(cx, vec![acl_name], grant, |old, new| (letters_of(old), new.into()))
}

/// Makes sure that a file's list has the same entry for several users or groups.
#[state(strict)]
fn list_present(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// The users or groups.
    acl_names: OneOrMany<String>,
    #[arg(flatten)] grant: Grant,
) -> Result<Plan> {
    // Salt reports this state's permissions as digits.
    target.grant(cx, acl_names.0, grant, |old, new| (old.to_string(), bits_of(new).into()))
}

/// Makes sure that a file's list lacks an entry.
#[state(strict)]
fn absent(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// The user or group.
    #[arg(default)]
    acl_name: String,
    /// Has no effect, as in Salt: the entry goes whatever it grants.
    #[arg(name = "perms")]
    _permissions: Option<String>,
) -> Result<Plan> {
    target.revoke(cx, vec![acl_name])
}

/// Makes sure that a file's list lacks entries for several users or groups.
#[state(strict)]
fn list_absent(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// The users or groups.
    acl_names: OneOrMany<String>,
) -> Result<Plan> {
    target.revoke(cx, acl_names.0)
}

impl Target {
    fn observe(&self, cx: &Context) -> Result<(Kind, Files, Vec<Listing>)> {
        let kind: Kind = self.acl_type.parse().explain(|| "argument `acl_type`")?;
        if !Path::new(&self.name).exists() {
            bail!("{} does not exist", self.name);
        }
        let files = Files { paths: vec![self.name.clone()], recursive: self.recurse };
        let listings = files.listings(cx)?;
        Ok((kind, files, listings))
    }

    /// `word` gives the old and new permissions as a change to an existing entry shows them.
    fn grant(
        self,
        cx: &Context,
        names: Vec<String>,
        Grant { perms, force }: Grant,
        word: fn(u8, &str) -> (String, Value),
    ) -> Result<Plan> {
        let wanted =
            bits_of(&perms).explain(|| format!("{perms:?} is not a set of permissions"))?;
        let (kind, files, listings) = self.observe(cx)?;
        let is_met = |listing: &Listing, name: &str| {
            let is_folder = || Path::new(&listing.path).is_dir();
            let bits = listing.bits_for(kind, name);
            bits == Some(wanted)
                || (kind.is_default && self.recurse && !is_folder())
                || (perms.contains('X') && bits == Some(wanted & !1) && !is_folder())
        };
        let mut listed = names.iter().map(|name| listed_name(kind, name));
        let Some(unmet) = listed.find(|name| !listings.iter().all(|listing| is_met(listing, name)))
        else {
            return Ok(Plan::unchanged(format!("{} grants this already", self.name)));
        };
        let entry = |perms: Value| map! { "acl_name" => names.join(", "), "acl_type" => &self.acl_type, "perms" => perms };
        let changes = match listings.first().and_then(|listing| listing.bits_for(kind, &unmet)) {
            Some(old) => {
                let (old, new) = word(old, &perms);
                map! { "new" => entry(new), "old" => entry(old.into()) }
            }
            None => map! { "new" => entry(perms.as_str().into()) },
        };
        Ok(Plan::change(
            format!("The list of {} would change", self.name),
            changes.clone(),
            move |cx, outcome| {
                if force {
                    wipefacls(cx, files.clone())?;
                }
                for name in names {
                    modfacl(cx, kind, name, perms.clone(), files.clone())?;
                }
                outcome.changes = changes;
                outcome.say(format!("The list of {} was changed", self.name));
                Ok(())
            },
        ))
    }

    /// As in Salt, a removal shows no `changes`.
    fn revoke(self, cx: &Context, mut names: Vec<String>) -> Result<Plan> {
        let (kind, files, listings) = self.observe(cx)?;
        names.retain(|name| {
            listings.iter().any(|listing| listing.bits(kind, &listed_name(kind, name)).is_some())
        });
        if names.is_empty() {
            return Ok(Plan::unchanged(format!("{} lacks the entry already", self.name)));
        }
        let entries = format!("{kind}:{}", names.join(", "));
        Ok(Plan::change(
            format!("{entries} would be removed from {}", self.name),
            Map::new(),
            move |cx, outcome| {
                for name in names {
                    delfacl(cx, kind, name, files.clone())?;
                }
                outcome.say(format!("{entries} was removed from {}", self.name));
                Ok(())
            },
        ))
    }
}

/// `getfacl` shows an account by name, even if it was given by number.
fn listed_name(kind: Kind, given: &str) -> String {
    let name = given.parse().ok().and_then(|id| match kind.class {
        Class::User => accounts::user_by_id(id).map(|user| user.name.clone()),
        _ => accounts::group_by_id(id).map(|group| group.name.clone()),
    });
    name.unwrap_or_else(|| given.into())
}
