//! Jobs: who may run one and on which minions, publishing it, and following it until every minion has returned.

mod broadcast;
mod follow;
mod link;
mod publish;
mod question;

use brine_diagnostic::{Diagnostic, Explain, Result, bail};
use brine_names::{Jid, MinionId};
use brine_store::targeting::{Selection, Selector};
use brine_target::{Kind, Target};
use brine_value::{Map, Value, map};
use brine_wire::control::{Job, Login, Refusal};

use crate::access::{self, Call, Grant};
use crate::{Master, picked};
pub use broadcast::{Broadcaster, serve_subscriber};
pub use follow::{Follower, Followers, Signal};
pub use link::serve_link;

/// The keys that an asker may add to a publish.
const OPTIONS: [&str; 7] = [
    "metadata",
    "ret",
    "ret_config",
    "ret_kwargs",
    "start_event",
    "to",
    brine_wire::extras::WANTS_PROGRESS,
];

/// Who wants a job published, as the master has established it.
#[derive(Clone)]
pub enum Asker {
    /// Root, or the master's own user.
    Owner {
        sudo_user: Option<String>,
    },
    User(String),
    /// Someone who has logged in through `external_auth`.
    Login(Login),
    Minion(MinionId),
    /// The master, asking whether a job is still running.
    Master,
}

/// A job that is allowed, and whose minions are known.
pub struct Planned {
    pub jid: Jid,
    pub load: Map,
    pub minions: Vec<MinionId>,
    pub missing: Vec<String>,
    /// Accepted minions that the master's data does not match, but that may know better.
    pub possible: Vec<MinionId>,
}

impl Master {
    /// Reads keys and minion data, so it runs off the sockets' thread.
    pub(crate) fn plan(&self, job: &Job, asker: &Asker) -> Result<Planned, Refusal> {
        let failed = |problem: Diagnostic| Refusal::Failed(problem.to_string());
        self.require_cluster_contact().map_err(failed)?;
        let calls = calls(job).map_err(failed)?;
        let user = self.user_name(asker);
        let fleet = self.fleet();
        let selector = if matches!(asker, Asker::Minion(_)) {
            self.parse_untrusted_target(&job.target)
        } else {
            self.parse_target(&job.target)
        };
        let Selector { target, mut kind, mut expression } = selector.map_err(failed)?;
        let Selection { mut matched, unknown, missing, accepted } =
            fleet.select(&target).map_err(failed)?;

        let mut possible = Vec::new();
        match self.permitted(asker, &calls, &matched).map_err(failed)? {
            Permission::Denied => {
                tracing::warn!("{user} is not permitted to run {}", job.function.repr());
                return Err(Refusal::NotPermitted(format!(
                    "{user} is not permitted to run that on those minions"
                )));
            }
            // Minions match by their own data, so a pattern could reach further than what was checked.
            Permission::OnTheseMinions if !target.needs_only_ids() => {
                (kind, expression) = (Kind::List, matched.as_slice().into())
            }
            Permission::Anywhere if !target.needs_only_ids() => {
                matched.extend(unknown);
                matched.sort();
                possible = accepted
                    .into_iter()
                    .filter(|id| matched.binary_search(id).is_err() && !self.roster.is_brine(id))
                    .collect();
            }
            Permission::OnTheseMinions | Permission::Anywhere => {}
        }

        let jid = job
            .jid
            .clone()
            .filter(|_| matches!(asker, Asker::Owner { .. } | Asker::Login(_)))
            .unwrap_or_else(|| self.new_jid());
        let mut load = map! { "fun" => &job.function, "arg" => &job.arguments, "tgt" => expression, "jid" => &jid, "ret" => "", "tgt_type" => kind.as_str(), "user" => user };
        load.extend(
            job.target
                .delimiter
                .as_ref()
                .filter(|delimiter| *delimiter != ":")
                .map(|delimiter| ("delimiter", delimiter)),
        );
        load.extend(picked(&job.options, &OPTIONS));
        load.extend(
            self.config
                .raw
                .get("master_id")
                .filter(|id| id.is_truthy())
                .map(|id| ("master_id", id)),
        );
        if let Asker::Minion(id) = asker {
            load.insert("id", id);
        }
        Ok(Planned { jid, load, minions: matched, missing, possible })
    }

    fn user_name(&self, asker: &Asker) -> String {
        match asker {
            Asker::Owner { sudo_user: Some(user) } => format!("sudo_{user}"),
            Asker::User(user) | Asker::Login(Login { user, .. }) => user.clone(),
            Asker::Owner { sudo_user: None } | Asker::Minion(_) | Asker::Master => {
                self.settings.user.clone()
            }
        }
    }

    fn permitted(
        &self,
        asker: &Asker,
        calls: &[Call<'_>],
        minions: &[MinionId],
    ) -> Result<Permission> {
        let settings = &self.settings;
        let is_barred = |user: &str| settings.publisher_acl_blacklist.bars(user, calls);
        let of_login;
        let grants = match asker {
            Asker::Master => return Ok(Permission::Anywhere),
            _ if is_barred(&self.user_name(asker)) => return Ok(Permission::Denied),
            Asker::Owner { sudo_user: Some(user) } if is_barred(user) => {
                return Ok(Permission::Denied);
            }
            Asker::Owner { sudo_user: Some(user) }
                if settings.sudo_acl && user != "root" && *user != settings.user =>
            {
                settings.publisher_acl.for_user(user)
            }
            Asker::Owner { .. } => return Ok(Permission::Anywhere),
            Asker::User(user) => settings.publisher_acl.for_user(user),
            Asker::Login(login) => {
                of_login = access::grants(&login.permissions)?;
                // Nothing will be sent, and the caller is told that no minion matches.
                let is_granted = |call| of_login.iter().any(|grant| grant.covers(call));
                if minions.is_empty() && calls.iter().all(is_granted) {
                    return Ok(Permission::OnTheseMinions);
                }
                of_login.iter().collect()
            }
            // A minion that made others publish would have their rights too.
            Asker::Minion(_) if calls.iter().any(|call| call.function.starts_with("publish")) => {
                return Ok(Permission::Denied);
            }
            Asker::Minion(id) => settings.peer.for_minion(id),
        };
        // Every function of a compound job needs a grant of its own.
        let mut permission = if matches!(asker, Asker::Minion(_)) {
            Permission::OnTheseMinions
        } else {
            Permission::Anywhere
        };
        for call in calls {
            let for_call = grants
                .iter()
                .filter(|grant| grant.covers(call))
                .map(|grant| self.reach(grant, minions));
            permission = permission.min(
                for_call
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .max()
                    .unwrap_or(Permission::Denied),
            );
        }
        Ok(permission)
    }

    fn reach(&self, grant: &Grant, minions: &[MinionId]) -> Result<Permission> {
        let Some(allowed) = &grant.minions else { return Ok(Permission::Anywhere) };
        let allowed = Target::parse(Kind::Compound, allowed, ":", &self.config.nodegroups)
            .explain(|| "a target in the master's access rules")?;
        let judged = minions
            .iter()
            .map(|id| self.fleet().judge(&allowed, id))
            .collect::<Result<Vec<_>>>()?;
        // Matching no one proves nothing about whom the target would reach.
        let is_covered = !judged.is_empty() && judged.iter().all(|matches| *matches == Some(true));
        Ok(if is_covered { Permission::OnTheseMinions } else { Permission::Denied })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Permission {
    Denied,
    OnTheseMinions,
    Anywhere,
}

fn calls(job: &Job) -> Result<Vec<Call<'_>>> {
    fn call<'a>(function: &'a Value, arguments: &'a Value) -> Result<Call<'a>> {
        let call = function
            .as_str()
            .zip(arguments.as_list())
            .map(|(function, arguments)| Call { function, arguments });
        call.explain(|| "a job needs a function's name and a list of arguments")
    }
    match (&job.function, &job.arguments) {
        (Value::List(functions), Value::List(lists))
            if functions.len() == lists.len() && !functions.is_empty() =>
        {
            functions
                .iter()
                .zip(lists)
                .map(|(function, arguments)| call(function, arguments))
                .collect()
        }
        (Value::List(_), _) => bail!("a compound job needs a list of arguments for each function"),
        (function, arguments) => Ok(vec![call(function, arguments)?]),
    }
}
