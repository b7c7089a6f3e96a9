//! The record of the latest upgrade. Each step is saved before it is taken, and can be taken again.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use brine_diagnostic::Result;
use brine_host::fs::remove_tree;
use brine_value::{Map, Value, choice, map};

use crate::probe::Reach;
use crate::stored::{self, field};
use crate::{Layout, Release, Role};

const FORMAT: i64 = 1;

choice! {
    pub enum Step {
        Trying = "trying",
        GoingBack = "going_back",
        Switched = "switched",
        WentBack = "went_back",
        /// The old release does not serve either.
        Stranded = "stranded",
        CalledOff = "called_off",
    }
}

impl Step {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Trying | Self::GoingBack)
    }
}

#[derive(Clone, Debug)]
pub struct Journal {
    pub(super) id: String,
    pub step: Step,
    pub from: Release,
    pub to: Release,
    /// What `previous` pointed to.
    pub(super) before: Option<Release>,
    /// The services that were running.
    pub(super) roles: Vec<Role>,
    /// How far the minion has to come.
    pub(super) reach: Reach,
    pub(super) deadline: Duration,
    /// How often a guard has begun to try the new release.
    pub(super) attempts: u32,
    /// Why the new release was not kept.
    pub(super) reason: String,
    pub(super) is_announced: bool,
}

impl Journal {
    pub fn load(layout: &Layout) -> Result<Option<Self>> {
        stored::load(&path(layout), FORMAT, Self::parse)
    }

    /// As functions and events show it.
    pub fn report(&self) -> Map {
        map! {
            "outcome" => self.step.as_str(),
            "from" => self.from.name(),
            "to" => self.to.name(),
            "comment" => self.comment(),
        }
    }

    pub fn comment(&self) -> String {
        let Self { from, to, reason, .. } = self;
        match self.step {
            Step::Trying => format!("Trying Brine {to}"),
            Step::GoingBack => format!("Going back to Brine {from}: {reason}"),
            Step::Switched => format!("Switched from Brine {from} to {to}"),
            Step::WentBack => format!("Went back to Brine {from}: {reason}"),
            Step::Stranded => format!("Neither Brine {to} nor {from} serves: {reason}"),
            Step::CalledOff => format!("The switch to Brine {to} was called off: {reason}"),
        }
    }

    pub(super) fn save(&self, layout: &Layout) -> Result<()> {
        let fields = map! {
            "id" => &self.id,
            "step" => self.step.as_str(),
            "from" => self.from.name(),
            "to" => self.to.name(),
            "before" => self.before.as_ref().map(Release::name),
            "roles" => self.roles.iter().map(|role| role.as_str()).collect::<Vec<_>>(),
            "reach" => self.reach.as_str(),
            "deadline" => self.deadline.as_secs_f64(),
            "attempts" => self.attempts,
            "reason" => &self.reason,
            "is_announced" => self.is_announced,
        };
        stored::save(&path(layout), FORMAT, fields)
    }

    pub(super) fn delete(layout: &Layout) -> Result<()> {
        remove_tree(&path(layout)).map(drop)
    }

    fn parse(stored: &Value) -> Result<Self> {
        let release = |name| Release::named(&field::<String>(stored, name)?);
        let before: Option<String> = field(stored, "before")?;
        Ok(Self {
            id: field(stored, "id")?,
            step: field(stored, "step")?,
            from: release("from")?,
            to: release("to")?,
            before: before.as_deref().map(Release::named).transpose()?,
            roles: field(stored, "roles")?,
            reach: field(stored, "reach")?,
            deadline: field(stored, "deadline")?,
            attempts: field(stored, "attempts")?,
            reason: field(stored, "reason")?,
            is_announced: field(stored, "is_announced")?,
        })
    }
}

pub(super) fn new_id() -> String {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string()
}

fn path(layout: &Layout) -> PathBuf {
    layout.root().join("upgrade.json")
}
