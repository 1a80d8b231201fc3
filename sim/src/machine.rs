//! One simulated machine's clocks and timers, and the faults that are on it.

use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use simul_kit::{Random, Time};
use slotmap::SlotMap;

use crate::calendar::Calendar;

/// Every simulation begins at 2026-01-01 00:00 UTC.
pub(crate) const EPOCH_MS: u64 = 1_767_225_600_000;

const MILLION: i128 = 1_000_000;
/// A cancelled timer stays in the calendar until it is due, or until there are this many for each live one.
const MOST_CANCELLED: usize = 16;

/// A machine's place in the run: the servers in order, and then the one that all bots share.
pub(crate) type MachineId = usize;

/// A machine's two clocks, as functions of true time.
#[derive(Default)]
pub(crate) struct Clock {
    /// A true time, and what the monotonic clock read then.
    anchor: (Time, Time),
    drift_ppm: i64,
    /// How far ahead the wall clock was at the anchor.
    wall_error_ms: i64,
}

impl Clock {
    pub(crate) fn monotonic(&self, now: Time) -> Time {
        let elapsed = now - self.anchor.0;
        match self.drift_ppm {
            0 => self.anchor.1 + elapsed,
            _ => self.anchor.1 + Duration::from_micros((elapsed.as_micros() as i128 * self.rate() / MILLION) as u64),
        }
    }

    pub(crate) fn unix_ms(&self, now: Time) -> u64 {
        let gained_ms = (now - self.anchor.0).as_millis() as i64 * self.drift_ppm / MILLION as i64;
        (EPOCH_MS + now.as_millis()).saturating_add_signed(self.wall_error_ms + gained_ms)
    }

    /// The first true time at which the monotonic clock reads `reading`.
    pub(crate) fn true_time_of(&self, reading: Time) -> Time {
        if self.drift_ppm == 0 {
            return self.anchor.0 + (reading - self.anchor.1);
        }
        let ahead = ((reading - self.anchor.1).as_micros() * MILLION as u128).div_ceil(self.rate() as u128);
        self.anchor.0 + Duration::from_micros(ahead.try_into().unwrap_or(u64::MAX))
    }

    /// Faults may overlap, and even together they cannot stop a clock.
    fn rate(&self) -> i128 {
        (MILLION + i128::from(self.drift_ppm)).max(MILLION / 2)
    }

    /// A new process has a new monotonic clock.
    pub(crate) fn restart(&mut self, now: Time, reading: Time) {
        self.adjust(now, self.drift_ppm, self.unix_ms(now) as i64 - (EPOCH_MS + now.as_millis()) as i64);
        self.anchor.1 = reading;
    }

    fn adjust(&mut self, now: Time, drift_ppm: i64, wall_error_ms: i64) {
        *self = Clock { anchor: (now, self.monotonic(now)), drift_ppm, wall_error_ms };
    }
}

/// What the faults in force do to a machine.
#[derive(Clone, Copy, Default)]
pub(crate) struct Condition {
    pub(crate) frozen: bool,
    pub(crate) drift_ppm: i64,
    pub(crate) wall_error_ms: i64,
    pub(crate) disk_delay: Duration,
    pub(crate) disk_error_rate: f64,
    pub(crate) disk_full: bool,
    pub(crate) lost_reply_rate: f64,
}

slotmap::new_key_type! {
    pub(crate) struct TimerKey;
}

pub(crate) struct Machine {
    pub(crate) name: Arc<str>,
    pub(crate) ip: IpAddr,
    pub(crate) clock: Clock,
    pub(crate) random: Random,
    condition: Condition,
    timers: SlotMap<TimerKey, Waker>,
    deadlines: Calendar<TimerKey>,
    thaw: Vec<Waker>,
}

impl Machine {
    pub(crate) fn new(name: Arc<str>, ip: IpAddr, random: Random) -> Machine {
        let (clock, condition, timers, deadlines) = Default::default();
        Machine { name, ip, clock, random, condition, timers, deadlines, thaw: Vec::new() }
    }

    pub(crate) fn condition(&self) -> &Condition {
        &self.condition
    }

    pub(crate) fn set_condition(&mut self, now: Time, condition: Condition) {
        let drift_changed = condition.drift_ppm != self.condition.drift_ppm;
        self.clock.adjust(now, condition.drift_ppm, condition.wall_error_ms);
        self.condition = condition;
        if drift_changed {
            // Each sleeper works out its true deadline again.
            self.deadlines.take_all().into_iter().for_each(|(_, timer)| self.fire(timer));
        }
        if !condition.frozen {
            self.thaw.drain(..).for_each(Waker::wake);
        }
    }

    pub(crate) fn freeze(&mut self) {
        self.condition.frozen = true;
    }

    /// Every timer, socket and disk call passes this gate. A process whose every source of wake-ups is shut is
    /// frozen, including the tasks that libraries spawn for themselves.
    pub(crate) fn poll_awake(&mut self, cx: &Context<'_>) -> Poll<()> {
        if !self.condition.frozen {
            return Poll::Ready(());
        }
        self.thaw.push(cx.waker().clone());
        Poll::Pending
    }

    /// Has `waker` woken when the monotonic clock reads `deadline`. `key` is the timer from the last call, if any.
    pub(crate) fn set_timer(&mut self, key: &mut Option<TimerKey>, deadline: Time, waker: &Waker) {
        if let Some(set) = key.and_then(|key| self.timers.get_mut(key)) {
            return set.clone_from(waker);
        }
        if self.deadlines.len() > MOST_CANCELLED * self.timers.len().max(4096) {
            let live = self.deadlines.take_all().into_iter().filter(|(_, timer)| self.timers.contains_key(*timer));
            live.for_each(|(at, timer)| self.deadlines.push(at, timer));
        }
        self.deadlines.push(self.clock.true_time_of(deadline), *key.insert(self.timers.insert(waker.clone())));
    }

    pub(crate) fn cancel_timer(&mut self, key: TimerKey) {
        self.timers.remove(key);
    }

    pub(crate) fn fire_timers(&mut self, now: Time) {
        while let Some((_, timer)) = self.deadlines.pop(now) {
            self.fire(timer);
        }
    }

    fn fire(&mut self, timer: TimerKey) {
        self.timers.remove(timer).into_iter().for_each(Waker::wake);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_bends_the_monotonic_clock_and_only_the_wall_clock_jumps() {
        let second = |count: u64| Time::from_millis(count * 1000);
        let mut clock = Clock::default();
        clock.adjust(second(10), 10_000, -2000);
        assert_eq!(clock.monotonic(second(10)), second(10));
        assert_eq!(clock.monotonic(second(110)), second(111));
        assert_eq!(clock.true_time_of(second(111)), second(110));
        assert_eq!(clock.unix_ms(second(110)), EPOCH_MS + 109_000);
        clock.adjust(second(110), 0, 0);
        assert_eq!((clock.monotonic(second(120)), clock.unix_ms(second(120))), (second(121), EPOCH_MS + 120_000));
    }
}
