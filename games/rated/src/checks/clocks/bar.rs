//! Judging a turn, and drawing it as bars when it breaks a clause.

use std::time::Duration;

use simul_kit::{Judge, Time, Violation};

use super::turn::Run;
use super::{Court, Game};
use crate::checks::ms;
use crate::protocol::{Event, Termination};

/// What the log says that a turn cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Bill {
    credit: Duration,
    charge: Duration,
}

impl Bill {
    /// `on_the_clock` is the mover's time before the turn.
    pub(super) fn of(event: &Event, on_the_clock: u32) -> Option<Bill> {
        let (credit, charge) = match event {
            Event::MoveCommitted(moved) => (moved.credit_ms, moved.charged_ms),
            Event::ClockRefunded(refund) => (0, refund.used_ms),
            Event::GameOver(ended) => {
                let flags = [Termination::Timeout, Termination::TimeoutVsInsufficientMaterial];
                flags.contains(&ended.termination).then_some((0, on_the_clock))?
            }
            Event::DrawOffered(_) | Event::DrawDeclined(_) => return None,
        };
        Some(Bill { credit: ms(credit), charge: ms(charge) })
    }
}

impl Game {
    /// [`Case::verify`](crate::checks::ledger::Case::verify), with the present turn drawn.
    pub(super) fn verify(
        &self,
        court: &Court<'_>,
        judge: &mut Judge<'_>,
        clause: &'static str,
        holds: bool,
        wrong: impl FnOnce() -> String,
    ) {
        let now = judge.now();
        court.case.verify_showing(judge, clause, holds, wrong, |violation| self.draw(court, now, violation));
    }

    /// The turn's outages so far. Each refund may bring another owner, whose earlier faults were none of this turn's.
    pub(super) fn outages(&self, court: &Court<'_>, now: Time) -> Vec<(Time, Time)> {
        let turn = &self.turn;
        let (Run::Unpublished { since } | Run::Running { since, .. } | Run::Stopped { since, .. }) = turn.run;
        let latest = turn.runner.iter().flat_map(|owner| court.outages.stopping(owner, since, now));
        turn.outages.iter().copied().chain(latest).collect()
    }

    fn draw(&self, court: &Court<'_>, now: Time, violation: Violation) -> Violation {
        let (turn, side) = (&self.turn, court.case.mover(self.ply));
        let (start, noticed, arrived) = turn.milestones();
        let ends = [
            ("network", noticed),
            ("thinking", self.seats[side as usize].choice(self.ply).map(|(_, at)| at)),
            ("in the client", turn.first_attempt),
            ("network", arrived),
            ("at the server", Some(now)),
        ];
        // A premove is chosen before its turn, and a stage that never ended lasts until now.
        let stages = ends.into_iter().scan(start, |reached, (name, end)| {
            let from = std::mem::replace(reached, end.unwrap_or(now).min(now).max(*reached));
            Some((name, from, *reached))
        });
        let mut violation = violation.bar(format_args!("{side:?}'s turn for move {}", self.ply + 1), stages);
        let outages = self.outages(court, now);
        if !outages.is_empty() {
            violation = violation.bar("Faults", outages.into_iter().map(|(from, until)| ("outage", from, until)));
        }
        let Some(Bill { credit, charge }) = turn.bill else { return violation };
        violation
            .bar("In the log", [("credit", start, start + credit), ("charge", start + credit, start + credit + charge)])
    }
}
