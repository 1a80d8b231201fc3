//! The work that games do once before the load.
//!
//! It comes before time 0, when the run has no history yet. So what it tells the checks is kept until there is one, and
//! what it measures is no part of the load.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use simul_checks::{BotEvent, BotFailure, History};
use simul_host::internals::{BoxFuture, Group, HostParts, Platform, Recorder};
use simul_host::{Actor, Bot, BotId, Flow, Host, Span, Time, Transit, random_stream};
use simul_plans::PlannedBot;
use simul_results::{Cause, Finding};
use tokio_util::sync::CancellationToken;

use crate::run::Run;

const LONGEST: Span = Span::secs(60);
const MOST_EVENTS: usize = 100_000;

/// What the set-ups have told the checks.
#[derive(Default)]
pub struct SetUpEvents(Mutex<Vec<(Actor, Box<dyn Any + Send>)>>);

impl SetUpEvents {
    /// Shows them to the checks of a run that has begun.
    pub fn record_in(&self, history: &History) {
        for (actor, event) in self.0.lock().drain(..) {
            history.recorder().record(&actor, &*event, None);
        }
    }
}

impl Recorder for SetUpEvents {
    fn record(&self, actor: &Actor, event: &dyn Any, _: Option<Transit>) -> Time {
        let kept: Option<Box<dyn Any + Send>> = match event.downcast_ref::<BotEvent>() {
            // A set-up is no player, so it is owed nothing and its copies go stale.
            Some(BotEvent::Joined { .. } | BotEvent::Left { .. } | BotEvent::Holds { .. }) => None,
            Some(event) => Some(Box::new(event.clone())),
            None => event.downcast_ref::<BotFailure>().map(|failure| Box::new(failure.clone()) as _),
        };
        let mut events = self.0.lock();
        if let Some(event) = kept.filter(|_| events.len() <= MOST_EVENTS) {
            events.push((actor.clone(), event));
        }
        Time::ZERO
    }

    fn probe(&self, _: &'static str) {}
    fn connected(&self, _: BotId) {}
    fn count_bytes(&self, _: Flow, _: usize) {}
    fn count(&self, _: &str, _: u64) {}
    fn latency(&self, _: &str, _: Duration) {}
    fn message(&self, _: Flow, _: &str, _: usize, _: usize) {}
    fn change_gauge(&self, _: &'static str, _: Option<BotId>, _: i32) {}
}

impl Run {
    /// For each set-up, the bot that it stands in for.
    pub fn set_up_bots(&self) -> Vec<PlannedBot> {
        let first_of = |place: usize| self.plan.planned_bots().find(|bot| bot.population == place);
        self.set_ups.iter().filter_map(|(population, _)| first_of(*population)).collect()
    }

    /// Does the set-ups in turn, each as one of [`Run::set_up_bots`].
    pub fn set_up<P: Platform + 'static>(
        &self,
        bots: &[PlannedBot],
        platform_of: impl Fn(&PlannedBot) -> P,
        events: &Arc<SetUpEvents>,
    ) -> BoxFuture<'static, Result<(), Finding>> {
        let bot = |(number, planned): (usize, &PlannedBot)| {
            let host = Host::from(HostParts {
                platform: Box::new(platform_of(planned)),
                actor: Actor::Bot(planned.id),
                recorder: Some(events.clone()),
                random: Mutex::new(random_stream(self.plan.seed, &format!("set-ups.{number}")).into()),
                planted: self.plan.plant.as_slice().into(),
                stop: CancellationToken::new(),
                sites: planned.sites.clone(),
                sessions: Default::default(),
            });
            let alone = Group::new(planned.group, 1, Arc::default());
            Bot::new(host, planned.id, planned.index, self.id.clone(), planned.targets.clone(), alone)
        };
        let work: Vec<_> = bots.iter().enumerate().map(bot).zip(self.set_ups.clone()).collect();
        let events = events.clone();
        let failure = |why: String| Finding::new(Cause::SetUp, format!("the set-up {why}"));
        Box::pin(async move {
            for (bot, (_, set_up)) in work {
                let host = bot.host.clone();
                let outcome = host.timeout(LONGEST.0, set_up(bot)).await;
                host.stop();
                let outcome = outcome.map_err(|_| failure(format!("had not ended after {LONGEST}")))?;
                outcome.map_err(|why| failure(format!("failed: {why}")))?;
            }
            if events.0.lock().len() > MOST_EVENTS {
                return Err(failure(format!("recorded more than {MOST_EVENTS} events")));
            }
            Ok(())
        })
    }
}
