//! Waiting longer after each failure.

use std::time::Duration;

use rand::Rng;

use crate::host::Host;
use crate::random::SmallRandom;

/// Delays that double up to a limit, each shortened at random by up to half so that a crowd does not retry in step.
pub struct Backoff {
    first: Duration,
    longest: Duration,
    next: Duration,
    random: SmallRandom,
}

impl Backoff {
    /// Delays from `first` to `longest`.
    pub fn new(host: &Host, first: Duration, longest: Duration) -> Backoff {
        Backoff { first, longest, next: first, random: host.rng().into() }
    }

    /// How long to wait after one more failure.
    pub fn delay(&mut self) -> Duration {
        let delay = self.next.min(self.longest);
        self.next = delay.saturating_mul(2);
        delay.mul_f64(self.random.random_range(0.5..=1.0))
    }

    /// Starts again from the first delay, after a success.
    pub fn reset(&mut self) {
        self.next = self.first;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_to_the_limit_and_start_again() {
        let mut backoff = Backoff::new(&Host::real(""), Duration::from_millis(100), Duration::from_millis(500));
        for _ in 0..2 {
            for most in [100, 200, 400, 500, 500] {
                assert!((most / 2..=most).contains(&backoff.delay().as_millis()));
            }
            backoff.reset();
        }
    }
}
