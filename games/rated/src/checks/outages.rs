//! The faults that struck servers, and which of them can explain what.

use std::time::Duration;

use simul_kit::{Fault, FaultKind, Time};

/// The name of the store's process.
pub(super) const STORE: &str = "store";
/// Renewals further apart than this make an outage that nobody pays for.
pub(super) const GAP: Duration = Duration::from_secs(2);
/// How often an owner renews its lease.
pub(super) const RENEWAL: Duration = Duration::from_secs(1);
/// After a fault, connections between servers are made again and owners are found again within this time.
pub(super) const AFTERMATH: Duration = Duration::from_secs(3);
/// After a fault, a dead owner's lease of 10 s has run out and its games are served again within this time.
pub(super) const RECOVERY: Duration = Duration::from_secs(15);

struct Struck {
    fault: Fault,
    start: Time,
    /// [`Time::MAX`] while it lasts.
    end: Time,
}

impl Struck {
    fn is_on(&self, process: &str) -> bool {
        self.fault.target.as_deref() == Some(process) && !self.fault.kind.is_network()
    }

    fn halts(&self, process: &str) -> bool {
        self.is_on(process) && matches!(self.fault.kind, FaultKind::Crash | FaultKind::PowerCut | FaultKind::Pause)
    }

    fn is_between(&self, one: &str, other: &str) -> bool {
        let strikes = |from, to| self.fault.target.as_deref() == Some(from) && self.fault.strikes_peer(to);
        strikes(one, other) || strikes(other, one)
    }

    fn overlaps(&self, from: Time, until: Time) -> bool {
        self.start <= until && from <= self.end
    }

    /// A node's own clocks never keep it from serving. The store's clock decides when leases end.
    fn can_stop(&self, owner: &str) -> bool {
        let on_owner = self.is_on(owner) && !matches!(self.fault.kind, FaultKind::Clock { .. });
        on_owner || self.is_on(STORE) || self.is_between(owner, STORE)
    }
}

/// An outage whose refund is owed.
#[derive(Clone, Copy)]
pub(super) struct Owed {
    pub start: Time,
    pub end: Time,
    /// How long after its start the last renewal before it can have been sent.
    pub last_renewal: Duration,
}

/// A scenario bounds the number of faults, so all are kept.
#[derive(Default)]
pub(super) struct Outages(Vec<Struck>);

impl Outages {
    pub(super) fn start(&mut self, fault: &Fault, now: Time) {
        let only_players = fault.kind.is_network() && !fault.strikes_peer("") && fault.peers.is_empty();
        if !only_players {
            self.0.push(Struck { fault: fault.clone(), start: now, end: Time::MAX });
        }
    }

    pub(super) fn end(&mut self, fault: &Fault, now: Time) {
        // What was begun in the fault's last instant is still delayed in full, and by every such fault in force.
        let alike = self.0.iter().filter(|it| it.end >= now && it.fault.kind.name() == fault.kind.name());
        let delay: Duration = alike.map(|it| it.fault.kind.lingers()).sum();
        if let Some(struck) = self.0.iter_mut().find(|struck| struck.end == Time::MAX && struck.fault == *fault) {
            struck.end = now + delay;
        }
    }

    /// The end of the latest fault of any server: [`Time::MAX`] while one lasts, None if there has been none.
    pub(super) fn calm_since(&self) -> Option<Time> {
        self.0.iter().map(|struck| struck.end).max()
    }

    /// The start of the earliest fault that may have kept `owner` from serving at some time in the span.
    pub(super) fn first_stopping(&self, owner: &str, from: Time, until: Time) -> Option<Time> {
        let stopping = |struck: &&Struck| struck.overlaps(from - AFTERMATH, until) && struck.can_stop(owner);
        self.0.iter().find(stopping).map(|struck| struck.start)
    }

    /// The parts of the span in which a fault may have kept `owner` from serving.
    pub(super) fn stopping(&self, owner: &str, from: Time, until: Time) -> impl Iterator<Item = (Time, Time)> {
        let stopping = self.0.iter().filter(move |struck| struck.overlaps(from, until) && struck.can_stop(owner));
        stopping.map(move |struck| (struck.start.max(from), struck.end.min(until)))
    }

    /// The faults that certainly kept `owner` from renewing for longer than [`GAP`] by `until`, and were still in force
    /// at `from` or came later, the earliest first.
    pub(super) fn owed(&self, owner: &str, from: Time, until: Time, margin: Duration) -> impl Iterator<Item = Owed> {
        let stopping = self.0.iter().filter(move |struck| struck.overlaps(from, until) && struck.can_stop(owner));
        stopping.filter_map(move |struck| {
            let is_long = struck.end.min(until) - struck.start > GAP + margin;
            let last_renewal = match struck.fault.kind {
                FaultKind::Crash | FaultKind::PowerCut if struck.is_on(owner) && struck.end > from => Duration::ZERO,
                FaultKind::Pause if struck.is_on(owner) && is_long => Duration::ZERO,
                // The owner lives on, and a renewal that it sent before it noticed may yet arrive.
                FaultKind::Crash | FaultKind::PowerCut | FaultKind::Pause | FaultKind::Partition { .. } if is_long => {
                    RENEWAL
                }
                _ => return None,
            };
            Some(Owed { start: struck.start, end: struck.end, last_renewal })
        })
    }

    /// Whether a fault may have held up a message between the node `entry` and `owner` at some time in the span.
    pub(super) fn hinders(&self, entry: &str, owner: &str, from: Time, until: Time) -> bool {
        self.0.iter().any(|struck| {
            let delays_messages = match struck.fault.kind {
                // When the store's clock jumps, nodes take each other for dead until each has renewed.
                FaultKind::Clock { .. } => {
                    [struck.start, struck.end].iter().any(|at| (from - AFTERMATH..=until).contains(at))
                }
                FaultKind::SlowDisk { .. } => false,
                _ => true,
            };
            let on_the_way = struck.can_stop(owner) || struck.can_stop(entry) || struck.is_between(entry, owner);
            delays_messages && on_the_way && struck.overlaps(from - AFTERMATH, until)
        })
    }

    /// Whether a request that the node `entry` has taken may have been kept from `owner`, to reach it in the span.
    pub(super) fn holds_requests(&self, entry: &str, owner: &str, from: Time, until: Time) -> bool {
        self.0.iter().any(|struck| {
            let is_frozen = struck.fault.kind == FaultKind::Pause && (struck.is_on(entry) || struck.is_on(owner));
            (is_frozen || struck.is_between(entry, owner)) && struck.overlaps(from, until)
        })
    }

    /// Whether `owner`, which has had a lease since `from`, may have lost it: to a fault that began by `begun_by`, to its
    /// own next life, or to the store's clock.
    pub(super) fn may_have_ended_lease(&self, owner: &str, from: Time, begun_by: Time) -> bool {
        let mut stopping = self.0.iter().filter(|struck| struck.end >= from - AFTERMATH && struck.can_stop(owner));
        stopping.any(|struck| match struck.fault.kind {
            FaultKind::Clock { .. } => true,
            FaultKind::Restart if struck.is_on(owner) => true,
            FaultKind::Crash | FaultKind::PowerCut if struck.is_on(owner) && struck.end != Time::MAX => true,
            _ => struck.start <= begun_by,
        })
    }

    /// Since when `node` has been dead or frozen, if it is.
    pub(super) fn gone_since(&self, node: &str) -> Option<Time> {
        self.0.iter().filter(|struck| struck.end == Time::MAX && struck.halts(node)).map(|struck| struck.start).max()
    }

    /// Whether `node` was dead or frozen at some time in the span.
    pub(super) fn halts(&self, node: &str, from: Time, until: Time) -> bool {
        self.0.iter().any(|struck| struck.halts(node) && struck.overlaps(from, until))
    }

    /// Whether every fault of the span, and of the time before it that still tells, struck `node` itself.
    pub(super) fn is_alone_in_trouble(&self, node: &str, mut from: Time, until: Time) -> bool {
        // Its last renewal came before all the faults that have halted it without a break.
        for earlier in self.0.iter().rev().filter(|struck| struck.halts(node)) {
            if earlier.overlaps(from, from) {
                from = earlier.start;
            }
        }
        self.0.iter().all(|struck| struck.is_on(node) || !struck.overlaps(from - AFTERMATH, until))
    }

    /// The most by which the servers' clocks can have misjudged `length` at some time in the span.
    pub(super) fn drift(&self, length: Duration, from: Time, until: Time) -> Duration {
        let ppm = self.0.iter().filter(|struck| struck.overlaps(from, until)).map(|struck| match struck.fault.kind {
            FaultKind::Clock { drift, .. } => drift.0.unsigned_abs(),
            _ => 0,
        });
        // A clock that loses a tenth takes a ninth longer to measure something.
        let rate = ppm.sum::<u64>().min(500_000) as f64 / 1e6;
        length.mul_f64(rate / (1.0 - rate))
    }

    /// Whether the store's wall clock, by which tickets age, was wrong at some time in the span.
    pub(super) fn store_clock_wrong(&self, from: Time, until: Time) -> bool {
        let wrong = |struck: &Struck| struck.is_on(STORE) && matches!(struck.fault.kind, FaultKind::Clock { .. });
        self.0.iter().any(|struck| wrong(struck) && struck.overlaps(from, until))
    }
}
