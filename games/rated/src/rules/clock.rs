//! How long a turn has run, and how much of that is put down to the network.

use std::time::Duration;

use simul_kit::Time;

use crate::settings::LagPolicy;

/// The credit that a player starts a game with.
pub const FULL_QUOTA_MS: u32 = 1000;

impl LagPolicy {
    /// The most that one move can be credited.
    pub(crate) fn cap_ms(self) -> u32 {
        match self {
            Self::Refilling => 400,
            Self::HalfRtt => 100,
        }
    }

    /// What a round trip earns, before the cap and the quota.
    pub(crate) fn earned_ms(self, rtt_ms: u32) -> u32 {
        match self {
            Self::Refilling => rtt_ms,
            Self::HalfRtt => rtt_ms / 2,
        }
    }

    /// The quota after a timed move.
    pub(crate) fn quota_after(self, quota_ms: u32, credit_ms: u32) -> u32 {
        let left_ms = quota_ms.saturating_sub(credit_ms);
        match self {
            Self::Refilling => (left_ms + 200).min(FULL_QUOTA_MS),
            Self::HalfRtt => left_ms,
        }
    }
}

/// The stopwatch of the side to move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    /// What it had used when it was last stopped.
    pub used: Duration,
    /// When it began or will begin to run again. None while it is stopped.
    pub since: Option<Time>,
}

impl Turn {
    /// A turn that starts at `now`.
    pub fn start(now: Time) -> Self {
        Self { used: Duration::ZERO, since: Some(now) }
    }

    /// What it has used by `now`.
    pub fn used_at(self, now: Time) -> Duration {
        self.used + self.since.map_or(Duration::ZERO, |since| now - since)
    }

    /// The turn as if it had been stopped at `then`.
    pub fn stopped_at(self, then: Time) -> Self {
        Self { used: self.used_at(then), since: None }
    }

    /// When it will have used `limit`, if it runs.
    pub fn reaches(self, limit: Duration) -> Option<Time> {
        Some(self.since? + limit.saturating_sub(self.used))
    }
}

/// Whole milliseconds.
pub fn millis(duration: Duration) -> u32 {
    u32::try_from(duration.as_millis()).unwrap_or(u32::MAX)
}
