//! Targets as they arrive in requests.

use brine_diagnostic::Result;
use brine_store::targeting::{Fleet, Selector};
use brine_wire::control::Target;

use crate::Master;

impl Master {
    pub(crate) fn fleet(&self) -> Fleet<'_> {
        Fleet { keys: &self.keys, store: &self.store, nodegroups: &self.config.nodegroups }
    }

    pub(crate) fn parse_target(&self, target: &Target) -> Result<Selector> {
        self.fleet().parse(&target.kind, &target.expression, target.delimiter.as_deref())
    }

    /// For a target whose author must not probe minions' pillar.
    pub(crate) fn parse_untrusted_target(&self, target: &Target) -> Result<Selector> {
        let mut selector = self.parse_target(target)?;
        selector.target.match_pillar_exactly();
        Ok(selector)
    }
}
