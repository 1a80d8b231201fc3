//! Token buckets: the server's limits, and the pace at which bots stay inside them.

use simul_kit::Time;

use crate::config::Rate;

#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    /// With none, the bucket never empties.
    rate: Option<Rate>,
    full_at: Time,
}

impl Bucket {
    pub fn new(rate: Option<Rate>) -> Self {
        Self { rate, full_at: Time::ZERO }
    }

    /// The first time at which there is a token.
    pub fn ready_at(&self) -> Time {
        self.rate.map_or(Time::ZERO, |rate| self.full_at - rate.interval * (rate.burst - 1))
    }

    pub fn is_full(&self, now: Time) -> bool {
        self.full_at <= now
    }

    /// Takes a token if there is one.
    pub fn take(&mut self, now: Time) -> bool {
        let ready = self.ready_at() <= now;
        if let Some(rate) = self.rate.filter(|_| ready) {
            self.full_at = self.full_at.max(now) + rate.interval;
        }
        ready
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_gives_its_burst_and_then_its_rate() {
        let mut bucket = Bucket::new(Some(Rate::new(2.0, 4)));
        let mut taken = |millis| (0..10).filter(|_| bucket.take(Time::from_millis(millis))).count();
        assert_eq!([taken(0), taken(499), taken(500), taken(1500), taken(60_000)], [4, 0, 1, 2, 4]);
    }
}
