//! The checks of the rated service.
//!
//! Each keeps its own model, and shares nothing with the server, its rules or the client but the wire's types. The
//! numbers that the service promises are therefore stated here a second time, on purpose.

mod clocks;
#[cfg(test)]
pub(crate) mod examples;
mod ledger;
mod liveness;
mod matchmaking;
mod moves;
mod outages;
mod promises;
mod ratings;
mod trail;
mod units;
mod words;

use simul_kit::Parts;

use crate::settings::Settings;

pub(crate) fn add_to(parts: &mut Parts, settings: &Settings) {
    parts.batch_events::<crate::history::Fact>();
    let trails = ledger::Trails::default();
    parts.check(moves::OneMovePerPly::sharing(&trails));
    parts.check(clocks::ClockFairness::new(settings.lag_policy).with_nodes(settings.nodes.get()).sharing(&trails));
    parts.check(matchmaking::Matchmaking::default());
    parts.check(ratings::Ratings::default());
    parts.check(liveness::Liveness::sharing(&trails));
    parts.check(promises::Promises::default());
}
