//! One simulated machine: its clocks, its timers, its disk, and the faults that are on it.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rand::Rng;
use simul_disk::SimulatedDisk;
use simul_kit::harness::{ActiveFault, Disk, MachineAction};
use simul_kit::{Random, Time};
use slotmap::SlotMap;

use crate::calendar::Calendar;
use crate::clock::Clock;

/// A cancelled timer stays in the calendar until it is due, or until that has grown this many times over.
const MOST_GROWTH: usize = 3;
const LEAST_WEEDED: usize = 8192;
/// Each process's monotonic clock starts somewhere in this, so that a reading which crosses to another is wrong.
const CLOCK_STARTS_MS: u64 = 3_600_000;

slotmap::new_key_type! {
    pub(crate) struct TimerKey;
}

/// The faults in force on a machine, by what they do. They may overlap in any way.
#[derive(Default)]
struct Faults {
    freezes: Vec<Arc<ActiveFault>>,
    /// Each with its offset in milliseconds and its drift in parts per million.
    clocks: Vec<(Arc<ActiveFault>, (i64, i64))>,
    slow_disk: Vec<(Arc<ActiveFault>, Duration)>,
    failing_disk: Vec<(Arc<ActiveFault>, f64)>,
    full_disk: Vec<Arc<ActiveFault>>,
    lost_replies: Vec<(Arc<ActiveFault>, f64)>,
}

pub(crate) struct Machine {
    pub(crate) disk: SimulatedDisk,
    /// The disk as its latest process sees it.
    pub(crate) mounted: Option<Arc<dyn Disk>>,
    clock: Clock,
    random: Random,
    faults: Faults,
    timers: SlotMap<TimerKey, Waker>,
    deadlines: Calendar<TimerKey>,
    weeds_at: usize,
    /// Set from a probe until the fault that it set off begins, with the calls that were held back.
    halted: Option<Vec<Waker>>,
}

impl Machine {
    pub(crate) fn new(random: Random, disk: SimulatedDisk) -> Machine {
        Machine {
            disk,
            mounted: None,
            clock: Clock::default(),
            random,
            faults: Faults::default(),
            timers: SlotMap::default(),
            deadlines: Calendar::default(),
            weeds_at: LEAST_WEEDED,
            halted: None,
        }
    }

    pub(crate) fn begin_fault(&mut self, action: MachineAction, fault: Arc<ActiveFault>, now: Time) {
        match action {
            MachineAction::Freeze => self.faults.freezes.push(fault),
            MachineAction::ShiftClocks { offset_ms, drift_ppm } => {
                self.faults.clocks.push((fault, (offset_ms, drift_ppm)));
                self.adjust_clock(now);
            }
            MachineAction::SlowDisk(extra) => self.faults.slow_disk.push((fault, extra)),
            MachineAction::FailDisk(rate) => self.faults.failing_disk.push((fault, rate)),
            MachineAction::FillDisk => self.faults.full_disk.push(fault),
            MachineAction::LoseReplies(rate) => self.faults.lost_replies.push((fault, rate)),
        }
    }

    pub(crate) fn end_fault(&mut self, action: MachineAction, fault: &Arc<ActiveFault>, now: Time) {
        let stays = |other: &Arc<ActiveFault>| !Arc::ptr_eq(other, fault);
        match action {
            MachineAction::Freeze => self.faults.freezes.retain(stays),
            MachineAction::ShiftClocks { .. } => {
                self.faults.clocks.retain(|(other, _)| stays(other));
                self.adjust_clock(now);
            }
            MachineAction::SlowDisk(_) => self.faults.slow_disk.retain(|(other, _)| stays(other)),
            MachineAction::FailDisk(_) => self.faults.failing_disk.retain(|(other, _)| stays(other)),
            MachineAction::FillDisk => self.faults.full_disk.retain(stays),
            MachineAction::LoseReplies(_) => self.faults.lost_replies.retain(|(other, _)| stays(other)),
        }
    }

    fn adjust_clock(&mut self, now: Time) {
        let mut total_drift_ppm = 0;
        let mut wall_error_ms = 0;
        for (fault, (offset_ms, drift_ppm)) in &self.faults.clocks {
            total_drift_ppm += drift_ppm;
            wall_error_ms += offset_ms + (now - fault.since).as_millis() as i64 * drift_ppm / 1_000_000;
        }
        let has_new_rate = total_drift_ppm != self.clock.drift_ppm();
        self.clock.adjust(now, total_drift_ppm, wall_error_ms);
        if has_new_rate {
            self.reset_timers();
        }
    }

    /// Each sleeper works out its true deadline again.
    fn reset_timers(&mut self) {
        self.deadlines.take_all().into_iter().for_each(|(_, timer)| self.fire(timer));
    }

    /// Moves its clocks on before true time has begun. The monotonic one moves only if it `is_running`.
    pub(crate) fn warm_up(&mut self, span: Duration, is_running: bool) {
        self.clock.advance_wall(span);
        if is_running {
            self.clock.advance_monotonic(span);
            self.reset_timers();
        }
    }

    /// Before true time has begun, puts its monotonic clock back to 0.
    pub(crate) fn rewind_clock(&mut self) {
        self.clock.restart(Time::ZERO, Time::ZERO);
    }

    /// A new process has a new monotonic clock.
    pub(crate) fn restart_clock(&mut self, now: Time) {
        self.clock.restart(now, Time::from_millis(self.random.random_range(0..CLOCK_STARTS_MS)));
    }

    /// Its clocks, for the simulator's own use. A reading for a process is an effect of the faults on them.
    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }

    pub(crate) fn read_monotonic(&self, now: Time) -> Time {
        self.count_monotonic_readings(1);
        self.clock.monotonic(now)
    }

    pub(crate) fn count_monotonic_readings(&self, readings: u64) {
        let drifting = self.faults.clocks.iter().filter(|(_, (_, drift_ppm))| *drift_ppm != 0);
        drifting.for_each(|(fault, _)| fault.add_effects(readings));
    }

    pub(crate) fn read_unix_ms(&self, now: Time) -> u64 {
        self.wall_clock_faults().for_each(|fault| fault.add_effects(1));
        self.clock.unix_ms(now)
    }

    /// The faults that make its wall clock wrong.
    pub(crate) fn wall_clock_faults(&self) -> impl Iterator<Item = &Arc<ActiveFault>> {
        self.faults.clocks.iter().filter(|(_, shift)| *shift != (0, 0)).map(|(fault, _)| fault)
    }

    /// The faults that keep its process from running.
    pub(crate) fn freezes(&self) -> &[Arc<ActiveFault>] {
        &self.faults.freezes
    }

    /// The waits before and after one operation of the disk takes effect.
    pub(crate) fn disk_waits(&mut self) -> (Duration, Duration) {
        let total_ms = self.random.random_range(1..=3) + self.disk_delay().as_millis() as u64;
        let before_ms = self.random.random_range(1..=total_ms);
        (Duration::from_millis(before_ms), Duration::from_millis(total_ms - before_ms))
    }

    /// The same for a program's write, which reaches the page cache at once unless a fault slows it.
    pub(crate) fn cached_write_waits(&mut self) -> (Duration, Duration) {
        let total = self.disk_delay();
        if total.is_zero() {
            return (total, total);
        }
        let before = Duration::from_millis(self.random.random_range(0..=total.as_millis() as u64));
        (before, total - before)
    }

    /// How much faults slow this operation of the disk.
    fn disk_delay(&self) -> Duration {
        let slowing = self.faults.slow_disk.iter().filter(|(_, extra)| extra.as_millis() > 0);
        slowing.inspect(|(fault, _)| fault.add_effects(1)).map(|(_, extra)| *extra).sum()
    }

    /// Whether a fault fails this operation of the disk.
    pub(crate) fn fails_disk_call(&mut self) -> bool {
        any_strikes(&self.faults.failing_disk, &mut self.random)
    }

    /// Whether a fault denies this operation the room that it needs.
    pub(crate) fn denies_room(&self) -> bool {
        self.faults.full_disk.iter().for_each(|fault| fault.add_effects(1));
        !self.faults.full_disk.is_empty()
    }

    /// Whether a fault loses this reply to another server.
    pub(crate) fn loses_reply(&mut self) -> bool {
        any_strikes(&self.faults.lost_replies, &mut self.random)
    }

    /// Holds back every timer, socket and disk call for the rest of this tick.
    pub(crate) fn halt(&mut self) {
        self.halted.get_or_insert_default();
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halted.is_some()
    }

    pub(crate) fn poll_unhalted(&mut self, cx: &Context<'_>) -> Poll<()> {
        let Some(held_back) = &mut self.halted else { return Poll::Ready(()) };
        held_back.push(cx.waker().clone());
        Poll::Pending
    }

    /// Has `waker` woken when the monotonic clock reads `deadline`. `key` is the timer from the last call, if any.
    pub(crate) fn set_timer(&mut self, key: &mut Option<TimerKey>, deadline: Time, waker: &Waker) {
        if let Some(set) = key.and_then(|key| self.timers.get_mut(key)) {
            return set.clone_from(waker);
        }
        if self.deadlines.len() > self.weeds_at {
            self.deadlines.weed(|timer| self.timers.contains_key(*timer));
            self.weeds_at = LEAST_WEEDED.max(MOST_GROWTH * self.deadlines.len());
        }
        self.deadlines.push(self.clock.true_time_of(deadline), *key.insert(self.timers.insert(waker.clone())));
    }

    pub(crate) fn cancel_timer(&mut self, key: TimerKey) {
        self.timers.remove(key);
    }

    /// Wakes the calls that were held back in the last tick, and the timers that are due in this one.
    pub(crate) fn wake(&mut self, now: Time) {
        self.halted.take().into_iter().flatten().for_each(Waker::wake);
        while let Some((_, timer)) = self.deadlines.pop(now) {
            self.fire(timer);
        }
    }

    fn fire(&mut self, timer: TimerKey) {
        self.timers.remove(timer).into_iter().for_each(Waker::wake);
    }
}

/// Draws each fault against its own rate, and counts an effect for the first that strikes.
fn any_strikes(faults: &[(Arc<ActiveFault>, f64)], random: &mut Random) -> bool {
    let striking = faults.iter().find(|(_, rate)| random.random_bool(*rate));
    striking.inspect(|(fault, _)| fault.add_effects(1)).is_some()
}
