//! A run's events, streamed to its checks and never stored, and the run's measurements.

mod check;
mod gauge;
mod judge;
mod slots;
mod trial;
mod violation;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use self::check::Call;
pub use self::check::{Actor, AnyCheck, BotId, Check, Entry, Transit};
pub use self::gauge::Gauge;
use self::gauge::Gauges;
pub use self::judge::Judge;
use self::judge::{LinkTruth, Listener, Tally, by_name};
pub use self::slots::Slots;
pub use self::trial::Trial;
pub use self::violation::{Bar, Board, Piece, Step, Violation};
use crate::fault::Fault;
use crate::link::Link;
use crate::metrics::{Flow, Metrics};
use crate::results::{FaultRecord, RunResult};
use crate::time::Time;

/// A timeline has about this many intervals at most, however long the run.
const MOST_INTERVALS: u64 = 600;

/// An event that travels with its message.
pub struct Parcel {
    at: Time,
    actor: Actor,
    event: Box<dyn Any + Send>,
}

/// The shared handle through which hosts and a harness record.
#[derive(Clone)]
pub struct History(Arc<Shared>);

struct Shared {
    clock: Box<dyn Fn() -> Time + Send + Sync>,
    /// Apart from the state, because every read and write of a socket adds to one.
    bytes: [AtomicU64; 2],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    checks: Vec<(Tally, AnyCheck)>,
    links: Option<Vec<LinkTruth>>,
    healed_at: Option<Time>,
    listener: Option<Box<Listener>>,
    interval: Duration,
    metrics: Metrics,
    gauges: Gauges,
    probes: BTreeMap<&'static str, u64>,
    connected: BTreeSet<BotId>,
    faults: Vec<FaultRecord>,
    /// Each fault in force, with its place in `faults`.
    open_faults: Vec<(Fault, usize)>,
}

impl State {
    fn call(&mut self, now: Time, call: Call<'_>) {
        for (tally, check) in &mut self.checks {
            let (healed_at, links, metrics) = (self.healed_at, self.links.as_deref(), &mut self.metrics);
            (check.call)(
                call,
                &mut Judge { now, healed_at, links, tally, metrics, listener: self.listener.as_deref() },
            );
        }
    }
}

impl History {
    /// How often a harness calls [`History::tick`].
    pub const TICK: Duration = Duration::from_millis(100);

    /// `clock` gives the true time. Only a simulation has `links`, one for each bot.
    pub(crate) fn new(
        clock: impl Fn() -> Time + Send + Sync + 'static,
        checks: Vec<AnyCheck>,
        links: Option<Vec<Link>>,
        duration: Duration,
    ) -> History {
        let healthy = |link| LinkTruth { link, disturbed_until: Time::ZERO };
        let mut state = State {
            checks: checks.into_iter().map(|check| (Tally::new(check.clauses), check)).collect(),
            links: links.map(|links| links.into_iter().map(healthy).collect()),
            interval: Duration::from_secs(duration.as_secs().div_ceil(MOST_INTERVALS).max(1)),
            ..State::default()
        };
        state.metrics.count("messages", 0);
        History(Arc::new(Shared { clock: Box::new(clock), bytes: Default::default(), state: Mutex::new(state) }))
    }

    /// The clock is read under the lock, so that checks see time in order whichever thread records.
    fn now_with<T>(&self, act: impl FnOnce(&mut State, Time) -> T) -> T {
        let mut state = self.0.state.lock();
        act(&mut state, (self.0.clock)())
    }

    pub(crate) fn record(&self, actor: &Actor, event: &dyn Any, transit: Option<Transit>) -> Time {
        self.now_with(|state, at| {
            state.call(at, Call::Observe(&Entry { at, actor, event, transit: transit.as_ref() }));
            at
        })
    }

    pub(crate) fn record_parcel(&self, actor: &Actor, event: Box<dyn Any + Send>) -> Parcel {
        Parcel { at: self.record(actor, &*event, None), actor: actor.clone(), event }
    }

    pub(crate) fn probe(&self, name: &'static str) {
        *self.0.state.lock().probes.entry(name).or_default() += 1;
    }

    pub(crate) fn connected(&self, bot: BotId) {
        let mut state = self.0.state.lock();
        state.connected.insert(bot);
        state.metrics.count("connections", 1);
    }

    pub(crate) fn count_bytes(&self, flow: Flow, bytes: usize) {
        self.0.bytes[flow as usize].fetch_add(bytes as u64, Ordering::Relaxed);
    }

    /// Gives `listener` every line that a check tells.
    pub fn listen(&self, listener: impl Fn(Time, &str) + Send + 'static) {
        self.0.state.lock().listener = Some(Box::new(listener));
    }

    /// Adds to the metrics, or reads them.
    pub fn measure<T>(&self, act: impl FnOnce(&mut Metrics) -> T) -> T {
        act(&mut self.0.state.lock().metrics)
    }

    /// The length of an interval of the timeline.
    pub fn interval(&self) -> Duration {
        self.0.state.lock().interval
    }

    /// A parcel's message has reached the other end.
    pub fn arrived(&self, parcel: &Parcel, transit: &Transit) {
        let entry =
            Entry { at: parcel.at, actor: &parcel.actor, event: &*parcel.event as &dyn Any, transit: Some(transit) };
        self.now_with(|state, now| state.call(now, Call::Arrived(&entry)));
    }

    /// A bot's link is in trouble until at least `until`.
    pub fn disturb(&self, bot: BotId, until: Time) {
        if let Some(truth) = self.0.state.lock().links.as_mut().and_then(|links| links.get_mut(bot.index())) {
            truth.disturbed_until = truth.disturbed_until.max(until);
        }
    }

    /// A fault is about to hit `connections`, of which some belong to `bots`.
    pub fn fault_started(&self, fault: &Fault, bots: &[BotId], connections: usize) {
        self.now_with(|state, now| {
            let mut hit = state.gauges.held_by(bots);
            hit.insert("bots".into(), bots.len() as u64);
            hit.insert("connections".into(), connections as u64);
            state.open_faults.push((fault.clone(), state.faults.len()));
            state.faults.push(FaultRecord {
                kind: fault.kind.name().into(),
                at_s: now.as_secs_f64(),
                until_s: now.as_secs_f64(),
                target: fault.target.clone(),
                description: fault.to_string(),
                hit,
            });
            state.call(now, Call::FaultStarted(fault));
        });
    }

    /// A fault is over.
    pub fn fault_ended(&self, fault: &Fault) {
        self.now_with(|state, now| {
            if let Some(open) = state.open_faults.iter().position(|(open, _)| open == fault) {
                let (_, record) = state.open_faults.remove(open);
                state.faults[record].until_s = now.as_secs_f64();
            }
            state.call(now, Call::FaultEnded(fault));
        });
    }

    /// The load is over and the faults have healed.
    pub fn heal(&self) {
        self.now_with(|state, now| _ = state.healed_at.get_or_insert(now));
    }

    /// Lets checks meet their deadlines, and closes an interval of the timeline when one is due.
    pub fn tick(&self) {
        self.now_with(|state, now| {
            state.call(now, Call::Tick);
            let interval_of = |time: Time| (time - Time::ZERO).as_micros() / state.interval.as_micros();
            if interval_of(now) > interval_of(state.metrics.interval_start()) {
                self.close_interval(state, now);
            }
        });
    }

    fn close_interval(&self, state: &mut State, now: Time) {
        for (name, bytes) in ["bytes_in", "bytes_out"].into_iter().zip(&self.0.bytes) {
            state.metrics.count(name, bytes.swap(0, Ordering::Relaxed));
        }
        state.metrics.close_interval(now, state.gauges.totals());
    }

    /// A counter so far, for showing progress.
    pub fn counter(&self, name: &str) -> u64 {
        self.0.state.lock().metrics.counter(name)
    }

    /// A gauge now, for showing progress.
    pub fn gauge(&self, name: &str) -> u64 {
        self.0.state.lock().gauges.totals().find(|(gauge, _)| *gauge == name).map_or(0, |(_, level)| level)
    }

    /// The violations so far.
    pub fn violations(&self) -> u64 {
        self.0.state.lock().checks.iter().map(|(tally, _)| tally.violations).sum()
    }

    pub(crate) fn finish_checks(&self) {
        self.now_with(|state, now| state.call(now, Call::Finish));
    }

    pub(crate) fn write_into(&self, result: &mut RunResult) {
        self.now_with(|state, now| {
            // An interval must have a length, or the rates in it are infinite.
            self.close_interval(state, now.max(state.metrics.interval_start() + Duration::from_millis(1)));
            state.metrics.write_into(result);
            for (_, record) in state.open_faults.drain(..) {
                state.faults[record].until_s = now.as_secs_f64();
            }
            let healed_at = state.healed_at.unwrap_or(now);
            result.duration_s = healed_at.as_secs_f64();
            result.settle_s = (now - healed_at).as_secs_f64();
            result.bots = state.connected.len() as u32;
            result.faults = state.faults.clone();
            result.checks = by_name(state.checks.iter().map(|(tally, check)| (check.name, tally.result())));
            result.probes.extend(state.probes.iter().map(|(name, count)| ((*name).into(), *count)));
        });
    }
}
