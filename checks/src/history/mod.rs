//! A run's events, streamed to its checks and never stored, and the run's measurements.

mod backlog;
mod state;

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use simul_host::internals::{Load, Overhearer, Recorder, SentEvent, Waits};
use simul_host::{Actor, BotId, Flow, Time, Transit};
use simul_plans::{ActiveFault, Fault, Link, Plan};
use simul_results::{FaultRecord, Metrics, RunResult};

pub use self::backlog::Batched;
use self::backlog::{Backlog, Duty, News};
use self::state::{Judged, OpenFault, State};
use crate::calm::Calm;
use crate::check::{AnyCheck, Call, Entry};
use crate::judge::{LinkTruth, Tally, by_name};
use crate::measures::Measures;
use crate::sight::Sight;
use crate::silence::SilenceWatch;
use crate::transcript::{Clock, Transcript};

/// A timeline has about this many intervals at most, however long the run.
const MOST_INTERVALS: u64 = 600;
/// For the secrets that bots come by during a run.
const MOST_SECRET_BYTES: usize = 16 << 20;

/// The shared handle through which hosts and a harness record.
#[derive(Clone)]
pub struct History(Arc<Shared>);

struct Shared {
    clock: Clock,
    /// Apart from the state, with locks of its own.
    transcript: Arc<Transcript>,
    /// Apart from the state, because every message adds to them.
    measures: Measures,
    /// Only where bots run on several threads.
    backlog: OnceLock<Backlog>,
    state: Mutex<State>,
}

impl Shared {
    /// The clock is read under the lock, so that checks see time in order whichever thread records.
    fn now_with<T>(&self, act: impl FnOnce(&mut State, Time) -> T) -> T {
        let mut state = self.state.lock();
        let mut now = (self.clock)();
        if let Some(backlog) = self.backlog.get() {
            state.catch_up(backlog);
            now = state.advance_to(now);
        }
        act(&mut state, now)
    }

    fn add_to(&self, backlog: &Backlog, news: News) -> Time {
        let at = (self.clock)();
        let state = match backlog.add(at, news) {
            Duty::None => None,
            Duty::IfTheyAreFree => self.state.try_lock(),
            Duty::AtOnce => Some(self.state.lock()),
        };
        state.into_iter().for_each(|mut state| state.catch_up(backlog));
        at
    }
}

impl Recorder for Shared {
    fn record(&self, actor: &Actor, event: &dyn Any, transit: Option<Transit>) -> Time {
        if let Some(backlog) = self.backlog.get().filter(|_| transit.is_none())
            && let Some(copy) = backlog.copy(event)
        {
            return self.add_to(backlog, News::Event(actor.clone(), copy));
        }
        self.now_with(|state, at| {
            state.call(at, Call::Observe(&Entry { at, actor, event, transit: transit.as_ref() }));
            at
        })
    }

    fn probe(&self, name: &'static str) {
        *self.state.lock().probes.entry(name).or_default() += 1;
    }

    fn connected(&self, bot: BotId) {
        let mut state = self.state.lock();
        state.connected.insert(bot);
        state.metrics.count("connections", 1);
    }

    fn count_bytes(&self, flow: Flow, bytes: usize) {
        self.measures.count_bytes(flow, bytes);
    }

    fn count(&self, name: &str, amount: u64) {
        self.measures.batch().count(name, amount);
    }

    fn latency(&self, name: &str, sample: Duration) {
        self.measures.batch().latency(name, sample);
    }

    fn message(&self, flow: Flow, kind: &str, raw_bytes: usize, wire_bytes: usize) {
        self.measures.batch().message(flow, kind, raw_bytes, wire_bytes);
    }

    fn change_gauge(&self, name: &'static str, bot: Option<BotId>, step: i32) {
        self.measures.change_gauge(name, bot, step);
    }

    fn keep_secret(&self, value: &str) {
        let mut state = self.state.lock();
        if state.secret_bytes < MOST_SECRET_BYTES && state.secrets.insert(value.into()) {
            state.secret_bytes += value.len() + size_of::<String>();
        }
    }

    fn logged(&self, actor: &Actor, line: fmt::Arguments<'_>) {
        self.transcript.log((self.clock)(), actor, &line);
    }

    fn overhear(&self, bot: BotId, server: &str) -> Option<Box<dyn Overhearer>> {
        self.transcript.overhear(bot, server, &self.clock)
    }
}

impl History {
    /// How often a harness calls [`History::tick`].
    pub const TICK: Duration = Duration::from_millis(100);

    /// `clock` gives the true time. A tool that shapes links has one in `links` for each bot.
    pub fn new(
        clock: impl Fn() -> Time + Send + Sync + 'static,
        checks: Vec<(AnyCheck, Sight)>,
        links: &[Link],
        duration: Duration,
    ) -> History {
        let judged = |(check, sight): (AnyCheck, Sight)| Judged { tally: Tally::new(check.clauses), check, sight };
        let mut state = State {
            checks: checks.into_iter().map(judged).collect(),
            links: links.iter().map(|&link| LinkTruth { link, disturbed_until: Time::ZERO }).collect(),
            interval: Duration::from_secs(duration.as_secs().div_ceil(MOST_INTERVALS).max(1)),
            ..State::default()
        };
        state.metrics.count("messages", 0);
        let transcript = state.transcript.clone();
        History(Arc::new(Shared {
            clock: Arc::new(clock),
            transcript,
            measures: Measures::default(),
            backlog: OnceLock::new(),
            state: Mutex::new(state),
        }))
    }

    /// Lets events of these `types` wait for a moment, so that bots on several threads take no lock for each. A check's
    /// panic over one of them comes out of the next [`History::tick`] or [`History::finish_checks`].
    pub fn batch(&self, types: Vec<Batched>) {
        self.0.backlog.get_or_init(|| Backlog::new(types));
    }

    /// Keeps the latest messages of `bots`, in about `bytes` for all of them, to show beside a failure.
    pub fn keep_transcripts(&self, bots: &[BotId], bytes: usize) {
        self.0.transcript.keep(bots, bytes);
    }

    /// Has the transcripts quote no message, as a server may send a secret back in an encoding that nothing looks for.
    pub fn withhold_messages(&self) {
        self.0.transcript.withholds.store(true, Ordering::Relaxed);
    }

    /// Keeps a line of a server's log, to show beside a failure.
    pub fn log(&self, server: &Arc<str>, line: impl Display) {
        self.0.transcript.log((self.0.clock)(), &Actor::Server(server.clone()), &line);
    }

    /// Adds what was last said to a judged `result`, if it failed in a way that has no evidence of its own.
    pub fn explain(&self, result: &mut RunResult) {
        result.transcript = self.0.transcript.of_ending(result, (self.0.clock)());
    }

    /// As [`History::explain`] for a run that is stuck, with its faults. Gives [`History::take_secrets`]. It adds nothing
    /// if the run is stuck inside the history.
    pub fn salvage(&self, result: &mut RunResult) -> BTreeSet<String> {
        let Some(mut state) = self.0.state.try_lock() else { return BTreeSet::new() };
        state.close_records((self.0.clock)());
        result.faults = state.faults.clone();
        result.bots = state.connected.len() as u32;
        result.duration_s = (self.0.clock)().as_secs_f64();
        self.explain(result);
        std::mem::take(&mut state.secrets)
    }

    /// Has the history tell `load` when all is quiet.
    pub fn watch_for_quiet(&self, load: Arc<Load>, plan: &Plan) {
        let mut state = self.0.state.lock();
        state.calm = Calm::new(load, plan.checks.clone(), plan.settle.0, state.metrics.is_sharded());
    }

    /// What a host records through.
    pub fn recorder(&self) -> Arc<dyn Recorder> {
        self.0.clone()
    }

    /// Watches whether the `bots` that share the result wait in vain. Their links need `exchange` for one answer.
    pub fn watch_waits(&self, bots: String, exchange: Duration) -> Arc<Waits> {
        let watch = SilenceWatch::new(bots, exchange);
        let waits = watch.waits.clone();
        self.0.state.lock().silences.push(watch);
        waits
    }

    /// Gives `listener` every line that a check tells.
    pub fn listen(&self, listener: impl Fn(Time, &str) + Send + 'static) {
        self.0.state.lock().listener = Some(Box::new(listener));
    }

    /// Adds to a counter of the tool's own.
    pub fn count(&self, name: &str, amount: u64) {
        self.0.count(name, amount);
    }

    /// Adds to a latency of the tool's own.
    pub fn latency(&self, name: &str, sample: Duration) {
        self.0.latency(name, sample);
    }

    /// Reads or changes the metrics, once every thread's have been added to them. That is too slow to do often.
    pub fn measure<T>(&self, act: impl FnOnce(&mut Metrics) -> T) -> T {
        let metrics = &mut self.0.state.lock().metrics;
        self.0.measures.file_in(metrics);
        act(metrics)
    }

    /// The length of an interval of the timeline.
    pub fn interval(&self) -> Duration {
        self.0.state.lock().interval
    }

    /// An event's message has reached the other end.
    pub fn arrived(&self, sent: &SentEvent, transit: &Transit) {
        let entry = Entry { at: sent.at, actor: &sent.actor, event: &*sent.event as &dyn Any, transit: Some(transit) };
        self.0.now_with(|state, now| state.call(now, Call::Arrived(&entry)));
    }

    /// A bot's link is in trouble until at least `until`.
    pub fn disturb(&self, bot: BotId, until: Time) {
        match self.0.backlog.get() {
            Some(backlog) => _ = self.0.add_to(backlog, News::Disturbance(bot, until)),
            None => self.0.state.lock().disturb(bot, until),
        }
    }

    /// A fault begins, across `connections` of which some belong to `bots`. The checks hear of it at its first effect.
    pub fn fault_started(&self, active: &Arc<ActiveFault>, bots: &[BotId], connections: usize) {
        self.0.now_with(|state, now| {
            let mut hit = self.0.measures.gauges_of(bots);
            hit.insert("bots".into(), bots.len() as u64);
            hit.insert("connections".into(), connections as u64);
            state.open_faults.push(OpenFault { active: active.clone(), record: state.faults.len(), is_shown: false });
            state.faults.push(FaultRecord {
                kind: active.fault.kind.name().into(),
                at_s: now.as_secs_f64(),
                until_s: now.as_secs_f64(),
                target: active.fault.target.clone(),
                description: active.fault.to_string(),
                hit,
                effects: None,
                spared: Vec::new(),
            });
            state.show_faults();
        });
    }

    /// A fault that had begun is over.
    pub fn fault_ended(&self, active: &Arc<ActiveFault>) {
        self.0.now_with(|state, now| {
            state.show_faults();
            let place = state.open_faults.iter().position(|open| Arc::ptr_eq(&open.active, active));
            let open = state.open_faults.remove(place.expect("a fault ends once, after it has begun"));
            state.close_record(&open, now);
            if open.is_shown {
                state.calm.fault_ended(now);
                state.troubled_until = state.troubled_until.max(Some(now + active.fault.kind.lingers()));
                state.call(now, Call::FaultEnded(&active.fault));
            }
        });
    }

    /// For a history written by hand, which may end a fault that it never began.
    pub(crate) fn show_fault_ended(&self, fault: &Fault) {
        self.0.now_with(|state, now| state.call(now, Call::FaultEnded(fault)));
    }

    /// A bot's script has returned.
    pub fn bot_ended(&self, bot: BotId) {
        self.0.now_with(|state, now| state.call(now, Call::BotEnded(bot)));
    }

    /// The load is over and the faults have healed.
    pub fn heal(&self) {
        self.0.now_with(|state, now| {
            if state.healed_at.is_none() {
                state.look_for_silence(now);
                self.0.measures.file_in(&mut state.metrics);
                state.of_the_load = Some(state.counts());
                state.healed_at = Some(now);
            }
        });
    }

    /// Lets checks meet their deadlines, and closes an interval of the timeline when one is due.
    pub fn tick(&self) {
        self.0.now_with(|state, now| {
            state.pass_on_a_panic();
            self.look_for_quiet(state, now);
            state.call(now, Call::Tick);
            state.look_for_silence(now);
            let interval_of = |time: Time| (time - Time::ZERO).as_micros() / state.interval.as_micros();
            if interval_of(now) > interval_of(state.metrics.interval_start()) {
                self.close_interval(state, now);
            }
        });
    }

    fn look_for_quiet(&self, state: &mut State, now: Time) {
        state.calm.note_traffic(now, self.0.measures.bytes(&state.metrics));
        if let Some(healed_at) = state.healed_at.filter(|_| state.calm.quiet_at().is_none()) {
            let disturbed_until = state.links.iter().map(|truth| truth.disturbed_until).max();
            state.calm.look_for_quiet(now, healed_at, disturbed_until.unwrap_or_default());
        }
    }

    fn close_interval(&self, state: &mut State, now: Time) {
        self.0.measures.file_in(&mut state.metrics);
        state.metrics.close_interval(now, self.0.measures.gauges().into_iter());
    }

    /// A counter so far, for showing progress.
    pub fn counter(&self, name: &str) -> u64 {
        self.0.measures.counter(name, &self.0.state.lock().metrics)
    }

    /// A gauge now, for showing progress.
    pub fn gauge(&self, name: &str) -> u64 {
        self.0.measures.gauges().get(name).copied().unwrap_or(0)
    }

    /// The values that hosts have asked to keep out of the results.
    pub fn take_secrets(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.state.lock().secrets)
    }

    /// The violations so far.
    pub fn violations(&self) -> u64 {
        self.0.state.lock().checks.iter().map(|judged| judged.tally.violations).sum()
    }

    /// Some bots have run out of time to finish. Call this before [`History::finish_checks`].
    pub fn leave_unsettled(&self) {
        let mut state = self.0.state.lock();
        state.unsettled_since = state.healed_at.max(state.troubled_until);
    }

    /// Tells the checks that the run is complete.
    pub fn finish_checks(&self) {
        self.0.now_with(|state, now| {
            state.pass_on_a_panic();
            state.call(now, Call::Finish);
        });
    }

    /// Fills in what was measured and what the checks found.
    pub fn write_into(&self, result: &mut RunResult) {
        self.0.now_with(|state, now| {
            // An interval must have a length, or the rates in it are infinite.
            self.close_interval(state, now.max(state.metrics.interval_start() + Duration::from_millis(1)));
            state.metrics.write_into(result);
            state.close_records(now);
            let healed_at = state.healed_at.unwrap_or(now);
            result.duration_s = healed_at.as_secs_f64();
            result.settle_s = (now - healed_at).as_secs_f64();
            if let Some(of_the_load) = &state.of_the_load {
                result.after_load = state.counts();
                result.after_load.retain(|name, count| {
                    *count -= of_the_load.get(name).unwrap_or(&0);
                    *count > 0
                });
            }
            result.silences = state.silences.iter().filter_map(SilenceWatch::longest).collect();
            let outlasts_the_load = state.troubled_until > state.healed_at && state.is_recovering(now);
            result.is_finish_hindered = outlasts_the_load || state.silences.iter().any(SilenceWatch::has_hopeless_link);
            result.bots = state.connected.len() as u32;
            result.faults = state.faults.clone();
            let found = |Judged { check, tally, .. }: &Judged| (check.name, tally.result(check, result));
            let used = state.checks.iter().filter(|judged| !judged.check.only_if_fed || judged.tally.is_fed());
            result.checks = by_name(used.map(found));
            result.probes.extend(state.probes.iter().map(|(name, count)| ((*name).into(), *count)));
        });
    }
}
