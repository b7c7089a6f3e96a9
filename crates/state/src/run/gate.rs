//! Whether the results of a state's requisites let it run.

use brine_function::Verdict;

use crate::requisite::Kind;

/// What dependents need to know of a finished state.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    pub verdict: Verdict,
    pub changed: bool,
    /// False if its own requisites stopped it.
    pub ran: bool,
    /// The state asked that its changes trigger nothing, with `skip_req`.
    pub mutes_dependents: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gate {
    Open,
    /// Open, and a watched state changed.
    Changed,
    /// The state succeeds without running, for this reason.
    Closed(&'static str),
    Failed,
}

pub(super) fn decide(requisites: impl Iterator<Item = (Kind, Summary)>) -> Gate {
    let mut tallies = [Tally::default(); Kind::ALL.len()];
    let mut muted = false;
    for (kind, summary) in requisites {
        tallies[kind as usize].count(kind, summary);
        muted |= summary.mutes_dependents;
    }
    let of = |kind: Kind| tallies[kind as usize];
    let all_needed =
        [Kind::Require, Kind::Watch, Kind::Prereq].map(of).iter().any(|tally| tally.failed);
    let one_needed =
        [Kind::RequireAny, Kind::WatchAny].map(of).iter().any(|tally| tally.failed && !tally.met);
    if all_needed || one_needed {
        return Gate::Failed;
    }

    let onchanges = [Kind::Onchanges, Kind::OnchangesAny].map(of);
    let triggered = onchanges.iter().any(|tally| tally.met);
    let watch_fired = of(Kind::Watch).changed || of(Kind::WatchAny).changed;
    let nothing_failed = of(Kind::OnfailAll).unmet
        || [Kind::Onfail, Kind::OnfailAny].map(of).iter().any(|tally| tally.unmet && !tally.met);
    let prereq = of(Kind::Prereq);
    let no_failure = Gate::Closed("Not run, because no `onfail` requisite failed");
    match () {
        () if muted && (triggered || prereq.met) => {
            Gate::Closed("Not run, because a requisite asked to trigger nothing")
        }
        () if muted && watch_fired => Gate::Open,
        () if prereq.unmet && prereq.met => Gate::Open,
        () if prereq.unmet => Gate::Closed("Not run, because no `prereq` state would change"),
        () if nothing_failed && !triggered => no_failure,
        () if !triggered && onchanges.iter().any(|tally| tally.unmet) => {
            Gate::Closed("Not run, because no `onchanges` requisite changed")
        }
        () if watch_fired => Gate::Changed,
        () if nothing_failed => no_failure,
        () => Gate::Open,
    }
}

/// Whether any requisite of one kind did each of these.
#[derive(Clone, Copy, Default)]
struct Tally {
    met: bool,
    unmet: bool,
    failed: bool,
    changed: bool,
}

impl Tally {
    fn count(&mut self, kind: Kind, Summary { verdict, changed, ran, .. }: Summary) {
        let failed = verdict == Verdict::Failed;
        let (met, unmet) = match kind {
            // A dry run's pending state might yet fail.
            Kind::Onfail | Kind::OnfailAny | Kind::OnfailAll => {
                (verdict != Verdict::Succeeded && ran, verdict == Verdict::Succeeded)
            }
            Kind::Onchanges | Kind::OnchangesAny => (changed && !failed, failed || !changed),
            Kind::Prereq => (verdict == Verdict::Pending, verdict == Verdict::Succeeded),
            Kind::Require | Kind::RequireAny | Kind::Watch | Kind::WatchAny => {
                (ran && !failed, false)
            }
        };
        self.met |= met;
        self.unmet |= unmet;
        self.failed |= failed;
        self.changed |= changed && !failed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAME: Summary =
        Summary { verdict: Verdict::Succeeded, changed: false, ran: true, mutes_dependents: false };
    const CHANGED: Summary = Summary { changed: true, ..SAME };
    const FAILED: Summary = Summary { verdict: Verdict::Failed, ..SAME };

    fn gate(kind: Kind, summaries: &[Summary]) -> Gate {
        decide(summaries.iter().map(|summary| (kind, *summary)))
    }

    #[test]
    fn any_needs_one_and_all_needs_each() {
        assert_eq!(gate(Kind::Require, &[SAME, FAILED]), Gate::Failed);
        assert_eq!(gate(Kind::RequireAny, &[SAME, FAILED]), Gate::Open);
        assert_eq!(gate(Kind::WatchAny, &[CHANGED, FAILED]), Gate::Changed);
        assert_eq!(gate(Kind::Onfail, &[SAME, FAILED]), Gate::Open);
        assert!(matches!(gate(Kind::OnfailAll, &[SAME, FAILED]), Gate::Closed(_)));
        assert!(matches!(gate(Kind::Onchanges, &[SAME, FAILED]), Gate::Closed(_)));
    }
}
