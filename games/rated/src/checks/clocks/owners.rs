//! Holds each change of a game's owner against the faults: it comes neither before the lease is out nor long after.

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Judge, Time};

use super::game::Game;
use super::terms::{Context, STORE_TRIP, can_time_turns};

/// A lease lasts for 10 s from a renewal that may be a second old, less a few trips to the store.
const SHORTEST_LEASE: Duration = Duration::from_millis(8900);
/// The whole lease, a second until another node looks, and a few trips to the store.
const TAKEN_OVER_WITHIN: Duration = Duration::from_millis(11_200);
/// The other nodes are told of a handover, and look within a second if that word is lost.
const HANDED_OVER_WITHIN: Duration = Duration::from_millis(1200);

/// How the present owner has held a game.
#[derive(Clone, Copy, Default)]
pub(super) struct Tenure {
    pub since: Time,
    pub released_at: Option<Time>,
}

impl Game {
    /// `node` has loaded the game in an epoch that is not older than the last.
    pub(super) fn changed_owner(&mut self, context: &Context<'_>, node: &Arc<str>, epoch: u64, judge: &mut Judge<'_>) {
        let now = judge.now();
        let tenure = std::mem::replace(&mut self.tenure, Tenure { since: now, released_at: None });
        let Some((old, old_epoch)) = self.owner.as_ref().filter(|(old, _)| old != node && can_time_turns(judge)) else {
            return;
        };
        let has_let_go = tenure.released_at.is_some()
            || context.outages.may_have_ended_lease(old, tenure.since, now - SHORTEST_LEASE);
        context.case.verify(judge, "one-owner", epoch > *old_epoch && has_let_go, || {
            format!("{node} took the game in epoch {epoch}, while the lease of {old} in epoch {old_epoch} still held")
        });
        judge.examined("takeover", 1);
    }

    /// In a cluster whose other processes are well, a game does not stay with an owner that has left or is gone.
    pub(super) fn judge_vacancy(&self, context: &Context<'_>, judge: &mut Judge<'_>) {
        let Some((owner, _)) = self.owner.as_ref().filter(|_| !self.is_over) else { return };
        let released = self.tenure.released_at.map(|at| {
            // A node that halts before the store has heard of the handover leaves its lease to run out.
            let was_cut_short = context.outages.halts(owner, at, at + STORE_TRIP);
            (at, if was_cut_short { TAKEN_OVER_WITHIN } else { HANDED_OVER_WITHIN })
        });
        let gone = context.outages.gone_since(owner).map(|at| (at.max(self.tenure.since), TAKEN_OVER_WITHIN));
        let Some((since, limit)) = released.or(gone) else { return };
        let waited = judge.now() - since;
        if waited > limit && context.outages.is_alone_in_trouble(owner, since, judge.now()) {
            context.case.verify(judge, "takeover", false, || {
                format!("{owner} has not served the game for {} ms, and no other node has taken it", waited.as_millis())
            });
        }
    }
}
