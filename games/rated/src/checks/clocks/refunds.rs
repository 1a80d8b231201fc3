//! Holds the server's account of an outage against the faults that really happened.

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Judge, Time};

use super::game::Game;
use super::terms::{Context, STORE_TRIP, TOLERANCE, can_time_turns};
use super::turn::Run;
use crate::checks::outages::RENEWAL;
use crate::checks::units::ms;
use crate::protocol::{Refunded, Seq};

/// A stopped turn waits this long for its mover.
const WAITS_FOR_MOVER: Duration = Duration::from_secs(5);
/// A node answers within this time, so no request that it holds is older.
const HELD_AT_MOST: Duration = Duration::from_secs(4);

impl Game {
    /// The log says that the turn stands still, having used so much.
    pub(super) fn refunded(&mut self, context: &Context<'_>, refund: &Refunded, judge: &mut Judge<'_>) {
        let used = ms(refund.used_ms);
        let is_intrusion = self.turn.intrusion == Some(refund.seq);
        if can_time_turns(judge) && !is_intrusion {
            let bounds = self.may_have_used(context, refund.seq, judge.now());
            self.verify(context, judge, "outage", bounds.is_some(), || "a turn was refunded with no outage".into());
            if let Some((least, most)) = bounds {
                self.verify(context, judge, "outage", (least..=most).contains(&used), || {
                    format!("a refund leaves the turn with {used:?} used; the faults allow {least:?} to {most:?}")
                });
            }
        }
        self.turn.outages = self.outages(context, judge.now());
        let turn = &mut self.turn;
        (turn.run, turn.was_refunded) = (Run::Stopped { used, since: self.decided_at }, true);
        turn.runner = self.owner.as_ref().map(|(owner, _)| owner.clone());
        // After an intrusion the owner loads the game again, with a refund of its own.
        turn.handed_over = is_intrusion.then_some(judge.now());
    }

    /// The least and the most that a refund at `now` may leave on the turn. None if nothing calls for a refund.
    fn may_have_used(&self, context: &Context<'_>, seq: Seq, now: Time) -> Option<(Duration, Duration)> {
        let (turn, outages) = (&self.turn, context.outages);
        let (Run::Unpublished { since } | Run::Running { since, .. } | Run::Stopped { since, .. }) = turn.run;
        let owners = turn.runner.iter().chain(self.owner.as_ref().map(|(owner, _)| owner));
        let struck = owners.filter_map(|owner| outages.first_stopping(owner, since, now)).min();
        let earliest = struck.map(|start| start - RENEWAL - STORE_TRIP).into_iter().chain(turn.handed_over).min()?;
        let tolerance = TOLERANCE + outages.drift(now - since, since, now);
        let last_renewal = |since| {
            let owed = turn.runner.as_ref().and_then(|owner| outages.owed(owner, since, now, tolerance).next());
            owed.map_or(now, |owed| now.min(owed.start + owed.last_renewal))
        };
        let Some((used, since)) = self.running(context) else {
            let used = if let Run::Stopped { used, .. } = turn.run { used } else { Duration::ZERO };
            // The store has the turn running past a second writer's refund, until the owner has loaded that.
            let ran_on = if turn.intrusion == Some(seq - 1) { last_renewal(since) - since } else { Duration::ZERO };
            return Some((used.saturating_sub(tolerance), used + ran_on + tolerance));
        };
        let latest = last_renewal(since).min(turn.handed_over.unwrap_or(now));
        Some(((used + (earliest - since)).saturating_sub(tolerance), used + (latest - since) + tolerance))
    }

    /// The owner says that the turn runs again.
    pub(super) fn resumed(&mut self, context: &Context<'_>, owner: &Arc<str>, used: Duration, judge: &mut Judge<'_>) {
        let (case, now) = (context.case, judge.now());
        let Run::Stopped { used: logged, since } = self.turn.run else {
            return self
                .verify(context, judge, "outage", false, || "a turn was resumed with no refund in the log".into());
        };
        // The mover may have made contact while the refund was being written.
        let began = now - used.saturating_sub(logged);
        let tolerance = TOLERANCE + context.outages.drift(WAITS_FOR_MOVER, since, now);
        let (asked_at, recently) = (&self.players[case.mover(self.ply) as usize].asked_at, since - HELD_AT_MOST);
        let contacted = asked_at
            .iter()
            .any(|(entry, at)| *at >= recently || context.outages.holds_requests(entry, owner, recently, now));
        let waited = began - since;
        let not_early = began + tolerance >= since && (contacted || waited + tolerance >= WAITS_FOR_MOVER);
        self.verify(context, judge, "outage", used >= logged && not_early && waited <= WAITS_FOR_MOVER + tolerance, || {
            let asked = asked_at.values().max().map_or("never".into(), Time::to_string);
            format!(
                "a turn stopped at {logged:?} resumed at {used:?} after {waited:?}; the mover's last request: {asked}"
            )
        });
        (self.turn.run, self.turn.runner) = (Run::Running { used: logged, since: began }, Some(owner.clone()));
    }
}
