//! What a turn is judged by: the promises of the lag policy, the tolerances, and the faults.

use std::time::Duration;

use simul_kit::Judge;

use crate::checks::ledger::Case;
use crate::checks::outages::Outages;

/// A hop between servers takes up to 2 ms.
pub(super) const HOP: Duration = Duration::from_millis(2);
/// One hop out, one hop back, a tick of 1 ms at each of four hand-overs, and two roundings to whole milliseconds.
pub(super) const TOLERANCE: Duration = Duration::from_millis(10);
/// A renewal's way to the store's disk and back, and its wait behind the one before.
pub(super) const STORE_TRIP: Duration = Duration::from_millis(15);
pub(super) const FULL_QUOTA: Duration = Duration::from_secs(1);

/// What a lag policy promises.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// A turn earns the round trip divided by this.
    pub rtt_divisor: u32,
    pub cap: Duration,
    pub refill: Duration,
}

/// What a judgement about one game rests on.
pub(super) struct Context<'a> {
    pub case: &'a Case,
    pub terms: Terms,
    pub outages: &'a Outages,
}

/// Whether the run shows what a turn should have cost. That takes the transits for its two ends, the claims for its
/// owner, the faults for its outages, and the mover's link for the credit.
pub(super) fn can_time_turns(judge: &Judge<'_>) -> bool {
    judge.sees_transits() && judge.sees_claims() && judge.sees_faults() && judge.sees_links()
}
