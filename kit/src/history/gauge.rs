//! Levels that rise and fall, such as open connections.

use std::collections::BTreeMap;

use super::History;
use super::check::{Actor, BotId};

/// One unit of a gauge, held until it is dropped.
#[must_use = "the gauge falls again when this is dropped"]
pub struct Gauge(Option<(History, Option<BotId>, &'static str)>);

impl Gauge {
    pub(crate) fn raise(history: Option<&History>, actor: &Actor, name: &'static str) -> Gauge {
        let bot = actor.bot();
        Gauge(history.map(|history| {
            history.0.state.lock().gauges.change(name, bot, 1);
            (history.clone(), bot, name)
        }))
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        if let Some((history, bot, name)) = &self.0 {
            history.0.state.lock().gauges.change(name, *bot, -1);
        }
    }
}

#[derive(Default)]
struct Level {
    total: i64,
    by_bot: Vec<i32>,
}

#[derive(Default)]
pub(super) struct Gauges(BTreeMap<&'static str, Level>);

impl Gauges {
    fn change(&mut self, name: &'static str, bot: Option<BotId>, step: i32) {
        let level = self.0.entry(name).or_default();
        level.total += i64::from(step);
        if let Some(bot) = bot {
            level.by_bot.resize(level.by_bot.len().max(bot.index() + 1), 0);
            level.by_bot[bot.index()] += step;
        }
    }

    pub(super) fn totals(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.0.iter().map(|(name, level)| (*name, level.total as u64))
    }

    /// The gauges that any of `bots` hold.
    pub(super) fn held_by(&self, bots: &[BotId]) -> BTreeMap<String, u64> {
        let held = |level: &Level| bots.iter().filter_map(|bot| level.by_bot.get(bot.index())).sum::<i32>() as u64;
        self.0.iter().map(|(name, level)| ((*name).to_owned(), held(level))).filter(|(_, held)| *held > 0).collect()
    }
}
