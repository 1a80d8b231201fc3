//! The faults of a run, and what each excuses.

use std::time::Duration;

use simul_kit::{Bandwidth, BotId, Fault, FaultKind, Judge, Time};

/// The simulated server does at once whatever is due, but each step can take a tick of the simulation.
pub const SLACK: Duration = Duration::from_millis(10);
/// On a slower link, snapshots can fill the socket and hold up the server's writes.
const AMPLE: Bandwidth = Bandwidth(1_000_000);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Killed,
    Stopped,
    Paused,
    WrongClock,
    SlowDisk,
    FailingDisk,
    /// A partition or a reset.
    Cut,
}

/// What keeps the server's timers from running true.
pub const TIMERS: &[Trouble] = &[Trouble::Paused, Trouble::WrongClock];
pub const DOWN: &[Trouble] = &[Trouble::Killed, Trouble::Stopped];
pub const DISK: &[Trouble] = &[Trouble::SlowDisk, Trouble::FailingDisk];

struct Spell {
    trouble: Trouble,
    fault: Fault,
    from: Time,
    until: Time,
}

#[derive(Default)]
pub struct Troubles {
    spells: Vec<Spell>,
    /// When the server last finished starting.
    pub started_at: Option<Time>,
}

impl Troubles {
    pub fn begin(&mut self, fault: &Fault, now: Time) {
        let trouble = match fault.kind {
            FaultKind::Partition { .. } | FaultKind::Reset => Trouble::Cut,
            _ if fault.target.as_deref() != Some("world") => return,
            FaultKind::Crash | FaultKind::PowerCut => Trouble::Killed,
            FaultKind::Restart => Trouble::Stopped,
            FaultKind::Pause => Trouble::Paused,
            FaultKind::Clock { .. } => Trouble::WrongClock,
            FaultKind::SlowDisk { .. } => Trouble::SlowDisk,
            FaultKind::DiskError { .. } | FaultKind::DiskFull => Trouble::FailingDisk,
            _ => return,
        };
        self.spells.push(Spell { trouble, fault: fault.clone(), from: now, until: Time::MAX });
    }

    pub fn end(&mut self, fault: &Fault, now: Time) {
        // An operation that began in a slow disk's last instant takes the delay of every such fault then in force.
        let slowing = self.spells.iter().filter(|it| it.trouble == Trouble::SlowDisk && it.until > now);
        let delay: Duration = slowing.map(|spell| spell.fault.kind.lingers()).sum();
        let Some(spell) = self.spells.iter_mut().find(|it| it.fault == *fault && it.until == Time::MAX) else { return };
        spell.until = if spell.trouble == Trouble::SlowDisk { now + delay } else { now };
        if spell.trouble == Trouble::Paused {
            let paused_at = spell.from;
            self.prolong_slow_disks(paused_at, now);
        }
    }

    /// A slowed operation that a pause caught may have all of its delay still to come.
    fn prolong_slow_disks(&mut self, paused_at: Time, now: Time) {
        let is_caught = |spell: &Spell| spell.trouble == Trouble::SlowDisk && spell.until >= paused_at;
        let delay: Duration = self.spells.iter().filter(|it| is_caught(it)).map(|it| it.fault.kind.lingers()).sum();
        for spell in self.spells.iter_mut().filter(|it| is_caught(it)) {
            spell.until = spell.until.max(now + delay);
        }
    }

    fn of(&self, troubles: &[Trouble]) -> impl Iterator<Item = &Spell> {
        self.spells.iter().filter(|spell| troubles.contains(&spell.trouble))
    }

    /// The end of the last of these troubles, which is `Time::MAX` while one lasts.
    pub fn until(&self, troubles: &[Trouble]) -> Time {
        self.of(troubles).map(|spell| spell.until).max().unwrap_or_default()
    }

    /// When the first of these troubles began, of those that lasted until `time` or later.
    pub fn first_since(&self, troubles: &[Trouble], time: Time) -> Option<Time> {
        self.of(troubles).filter(|spell| spell.until >= time).map(|spell| spell.from).min()
    }

    /// When the server was last told to stop, if it has started again and nothing else has struck it since.
    pub fn last_orderly_stop(&self) -> Option<Time> {
        let mut stopped_at = self.of(&[Trouble::Stopped]).map(|spell| spell.from).max()?;
        // A restart that begins during another finds no process to stop.
        while let Some(earlier) = self.first_since(&[Trouble::Stopped], stopped_at).filter(|at| *at < stopped_at) {
            stopped_at = earlier;
        }
        let is_orderly = self.until(&[Trouble::Killed, Trouble::Paused]).max(self.until(DISK)) < stopped_at;
        (is_orderly && self.up_since() < Time::MAX).then_some(stopped_at)
    }

    /// By when the server has read what reached it at `time`.
    pub fn read_by(&self, time: Time) -> Time {
        let pauses = self.of(&[Trouble::Paused]);
        pauses.fold(time + SLACK, |by, pause| if pause.from <= by { by.max(pause.until + SLACK) } else { by })
    }

    /// Since when one process has been serving, which is `Time::MAX` while none is.
    pub fn up_since(&self) -> Time {
        let started_at = self.started_at.unwrap_or(Time::MAX);
        // A process that is told to stop as it starts gets as far as saying that it has started.
        let has_ended = self.of(DOWN).any(|spell| spell.until > started_at);
        if has_ended { Time::MAX } else { started_at + SLACK }
    }

    /// Since when the server has been free to write to this bot whatever was due.
    pub fn calm_since(&self, bot: BotId, judge: &Judge<'_>) -> Time {
        let Some(link) = judge.link(bot).filter(|link| link.down.0 >= AMPLE.0) else { return Time::MAX };
        // What piled up behind a link's trouble has to drain first.
        let drained_at = match judge.disturbed_until(bot) {
            Time::ZERO => Time::ZERO,
            until => until + link.time_for(2, 0, 200_000),
        };
        drained_at.max(self.until(TIMERS))
    }
}

#[cfg(test)]
mod tests {
    use simul_kit::Span;

    use super::*;

    /// Each fault has its start and its end, in milliseconds.
    fn after(faults: &[(FaultKind, u64, u64)]) -> Troubles {
        let mut steps: Vec<_> =
            faults.iter().flat_map(|(kind, from, until)| [(*from, true, kind), (*until, false, kind)]).collect();
        steps.sort_by_key(|(at, ..)| *at);
        let mut troubles = Troubles { started_at: Some(Time::from_millis(9000)), ..Troubles::default() };
        for (at, begins, kind) in steps {
            let fault = Fault::new(*kind, Some("world"));
            match begins {
                true => troubles.begin(&fault, Time::from_millis(at)),
                false => troubles.end(&fault, Time::from_millis(at)),
            }
        }
        troubles
    }

    #[test]
    fn a_restart_of_a_server_that_is_down_is_no_orderly_stop() {
        let stop = |second_at| {
            let faults = [
                (FaultKind::Crash, 1000, 3000),
                (FaultKind::Restart, 2000, 4000),
                (FaultKind::Restart, second_at, 6000),
            ];
            after(&faults).last_orderly_stop()
        };
        assert_eq!(stop(3500), None);
        assert_eq!(stop(5000), Some(Time::from_millis(5000)));
    }

    #[test]
    fn a_pause_prolongs_only_a_slow_operation_that_it_catches() {
        let slow_until = |paused_at| {
            let slow = FaultKind::SlowDisk { extra: Span::millis(400) };
            after(&[(slow, 1000, 2000), (FaultKind::Pause, paused_at, 5000)]).until(DISK)
        };
        assert_eq!(slow_until(2300), Time::from_millis(5400));
        assert_eq!(slow_until(2500), Time::from_millis(2400));
    }
}
