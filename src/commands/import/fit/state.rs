//! The best proposal so far, and the ways to compare another with it.

use crate::base::error::{Error, Result};
use crate::base::path::TreePath;
use crate::commands::import::proposal::{Proposal, Trial};
use crate::commands::import::recipe::RecipeLine;
use crate::effects::snapshot::Snapshot;
use crate::engine::context::Context;

pub(super) struct Fit<'a, 'p> {
    cx: &'a Context,
    pub(super) snapshot: Snapshot,
    pub(super) proposal: Proposal<'p>,
    /// Of that proposal.
    pub(super) trial: Trial<'a>,
    pub(super) notes: Vec<String>,
}

impl<'a, 'p> Fit<'a, 'p> {
    pub(super) fn new(
        cx: &'a Context,
        snapshot: &Snapshot,
        proposal: Proposal<'p>,
    ) -> Result<Fit<'a, 'p>> {
        Ok(Fit {
            trial: proposal.trial(cx, snapshot)?,
            cx,
            snapshot: snapshot.clone(),
            proposal,
            notes: Vec::new(),
        })
    }

    pub(super) fn try_out(&self, proposal: &Proposal<'_>) -> Result<Trial<'a>> {
        proposal.trial(self.cx, &self.snapshot)
    }

    pub(super) fn take(&mut self, proposal: Proposal<'p>, trial: Trial<'a>) {
        self.proposal = proposal;
        self.trial = trial;
    }

    /// Says whether it does.
    pub(super) fn take_if_closer(&mut self, proposal: Proposal<'p>) -> bool {
        match self.try_out(&proposal) {
            Ok(trial) if trial.distance < self.trial.distance => self.take(proposal, trial),
            _ => return false,
        }
        true
    }

    /// Takes the closest of `ways`, and of equals the first. If none can be built, gives the first
    /// one's error.
    pub(super) fn take_closest(&mut self, ways: Vec<Proposal<'p>>) -> Result<(), Option<Error>> {
        let mut best: Option<(Proposal<'p>, Trial<'a>)> = None;
        let mut first_error = None;
        for way in ways {
            if best.as_ref().is_some_and(|(_, trial)| trial.distance == 0) {
                break;
            }
            match self.try_out(&way) {
                Ok(trial)
                    if best
                        .as_ref()
                        .is_none_or(|(_, best)| trial.distance < best.distance) =>
                {
                    best = Some((way, trial))
                }
                Ok(_) => {}
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        let (proposal, trial) = best.ok_or(first_error)?;
        self.take(proposal, trial);
        Ok(())
    }

    pub(super) fn leave_out(&mut self, place: &RecipeLine) {
        self.proposal.untranslated.push(place.clone());
    }

    /// Whether there are no files at `dest` to hold a translation against.
    pub(super) fn is_unbuilt(&self, dest: &TreePath) -> bool {
        self.trial.comparison.unbuilt_dests().contains(dest)
    }
}
