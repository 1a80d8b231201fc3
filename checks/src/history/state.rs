//! What a history knows under its lock, and how it calls the checks.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use simul_host::{BotId, Time};
use simul_plans::ActiveFault;
use simul_results::{FaultRecord, Metrics};

use super::backlog::{Backlog, Item, News};
use crate::calm::Calm;
use crate::check::{AnyCheck, Call, Entry};
use crate::judge::{Judge, LinkTruth, Listener, Tally};
use crate::sight::Sight;
use crate::silence::{RECOVERY, SilenceWatch};
use crate::transcript::Transcript;

pub(super) struct Judged {
    pub(super) check: AnyCheck,
    pub(super) sight: Sight,
    pub(super) tally: Tally,
}

/// A fault in force.
pub(super) struct OpenFault {
    pub(super) active: Arc<ActiveFault>,
    /// Its place among the records.
    pub(super) record: usize,
    /// Whether the checks have been told of it.
    pub(super) is_shown: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) checks: Vec<Judged>,
    pub(super) transcript: Arc<Transcript>,
    pub(super) links: Vec<LinkTruth>,
    pub(super) healed_at: Option<Time>,
    pub(super) calm: Calm,
    pub(super) listener: Option<Box<Listener>>,
    pub(super) interval: Duration,
    pub(super) metrics: Metrics,
    pub(super) probes: BTreeMap<&'static str, u64>,
    pub(super) connected: BTreeSet<BotId>,
    pub(super) faults: Vec<FaultRecord>,
    pub(super) open_faults: Vec<OpenFault>,
    /// When the last thing was over that the faults which have ended had slowed.
    pub(super) troubled_until: Option<Time>,
    pub(super) unsettled_since: Option<Time>,
    pub(super) silences: Vec<SilenceWatch>,
    pub(super) secrets: BTreeSet<String>,
    pub(super) secret_bytes: usize,
    /// The counts when the load ended.
    pub(super) of_the_load: Option<BTreeMap<String, u64>>,
    /// The latest time that the checks have been shown.
    pub(super) now: Time,
    /// A check's, over an event of the backlog. Whoever was showing that is not ready for one.
    pub(super) panic: Option<Box<dyn Any + Send>>,
}

impl State {
    pub(super) fn call(&mut self, now: Time, call: Call<'_>) {
        self.show_faults();
        self.call_each_check(now, call);
    }

    /// Threads read the clock a moment before they take their turn, and checks must see time in order.
    pub(super) fn advance_to(&mut self, time: Time) -> Time {
        self.now = self.now.max(time);
        self.now
    }

    pub(super) fn catch_up(&mut self, backlog: &Backlog) {
        for Item { at, news, .. } in backlog.take() {
            let at = self.advance_to(at);
            match news {
                News::Disturbance(bot, until) => self.disturb(bot, until),
                News::Event(actor, event) => {
                    let entry = Entry { at, actor: &actor, event: &*event as &dyn Any, transit: None };
                    let shown = panic::catch_unwind(AssertUnwindSafe(|| self.call(at, Call::Observe(&entry))));
                    self.panic = self.panic.take().or(shown.err());
                }
            }
        }
    }

    pub(super) fn pass_on_a_panic(&mut self) {
        if let Some(payload) = self.panic.take() {
            panic::resume_unwind(payload);
        }
    }

    fn call_each_check(&mut self, now: Time, call: Call<'_>) {
        let is_claim = matches!(call, Call::Observe(entry) | Call::Arrived(entry) if entry.actor.bot().is_none());
        let event_type = match call {
            Call::Observe(entry) | Call::Arrived(entry) => Some(Any::type_id(entry.event)),
            _ => None,
        };
        let witness = if let Call::Observe(entry) = call { entry.actor.bot() } else { None };
        for Judged { check, sight, tally } in &mut self.checks {
            if event_type.is_some_and(|event_type| event_type != check.event_type) {
                continue;
            }
            // Some of its bots are on other servers, and the claims of the rest would be only part of the truth.
            if is_claim && sight.transits && !sight.claims {
                continue;
            }
            tally.events_shown += u64::from(matches!(call, Call::Observe(_)));
            let explained = tally.evidence.len();
            let mut judge = Judge {
                now,
                healed_at: self.healed_at,
                unsettled_since: self.unsettled_since,
                calm: &self.calm,
                sight: *sight,
                links: if sight.links { &self.links } else { &[] },
                tally,
                metrics: &mut self.metrics,
                probes: &mut self.probes,
                listener: self.listener.as_deref(),
            };
            (check.call)(call, &mut judge);
            // At once, as the transcript forgets.
            for evidence in &mut tally.evidence[explained..] {
                evidence.transcript = self.transcript.of_violation(evidence, witness, &self.faults);
            }
        }
    }

    /// Tells the checks of each fault that has had its first effect since they were last called.
    pub(super) fn show_faults(&mut self) {
        while let Some(open) = self.open_faults.iter_mut().find(|open| !open.is_shown && open.active.effects() > 0) {
            open.is_shown = true;
            let active = open.active.clone();
            self.calm.fault_started();
            active.bots().for_each(|bot| self.disturb(bot, active.until));
            self.call_each_check(active.since, Call::FaultStarted(&active.fault));
        }
    }

    pub(super) fn disturb(&mut self, bot: BotId, until: Time) {
        if let Some(truth) = self.links.get_mut(bot.index()) {
            truth.disturbed_until = truth.disturbed_until.max(until);
        }
    }

    pub(super) fn is_recovering(&self, now: Time) -> bool {
        self.troubled_until.is_some_and(|until| now <= until + RECOVERY)
    }

    pub(super) fn look_for_silence(&mut self, now: Time) {
        let is_troubled = self.is_recovering(now) || self.open_faults.iter().any(|open| open.is_shown);
        if self.healed_at.is_none() {
            self.silences.iter_mut().for_each(|watch| watch.look(now, is_troubled));
        }
    }

    pub(super) fn counts(&self) -> BTreeMap<String, u64> {
        let probes = self.probes.iter().map(|(name, count)| (format!("probes.{name}"), *count));
        self.metrics.counts().chain(probes).collect()
    }

    pub(super) fn close_record(&mut self, open: &OpenFault, now: Time) {
        let record = &mut self.faults[open.record];
        record.until_s = now.as_secs_f64();
        record.effects = Some(open.active.effects());
    }

    pub(super) fn close_records(&mut self, now: Time) {
        for open in std::mem::take(&mut self.open_faults) {
            self.close_record(&open, now);
        }
    }
}
