//! The single writer of the games in this node's shards.
//!
//! Everything that it has for the store goes in one numbered batch at a time, which also renews its leases. A receipt
//! therefore proves that the node could serve when that batch was made, and the latest such instant is `confirmed`.
//! Two seconds without one is an outage: the clocks stop as they stood at `confirmed`, and nothing is served.

mod driver;
mod hosted;
mod inbox;
mod play;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::time::Duration;

use rustc_hash::FxHashMap;
use simul_kit::{Holding, Host, Time};

pub use self::driver::run;
use self::hosted::Hosted;
pub use self::inbox::Inbox;
use super::answers::Moment;
use super::probes;
use super::store::ops::{
    Appended, Batch, Lease, MOST_LOADED, NodeId, Receipt, Record, Roster, Shard, TurnReport, shard_of,
};
use crate::claims::Claim;
use crate::protocol::GameId;
use crate::rules::clock::Turn;
use crate::rules::planted::Planted;
use crate::rules::table::Table;
use crate::settings::LagPolicy;

const RENEW_EVERY: Duration = Duration::from_secs(1);
const OUTAGE_AFTER: Duration = Duration::from_secs(2);
/// How often to look while a shard has no holder, or this node has none.
const EAGER_SURVEY_EVERY: Duration = Duration::from_millis(100);
/// However many ask for a survey.
const LEAST_SURVEY_GAP: Duration = Duration::from_millis(10);

/// What the rest of the node must be told after a receipt.
#[derive(Debug, Default)]
pub struct News {
    pub roster: Option<Roster>,
    /// This node took or gave up a shard.
    pub leases_changed: bool,
    /// Games in which someone has yet to make a first move, and their players.
    pub waiting_games: Vec<(GameId, [crate::protocol::PlayerId; 2])>,
    /// The node has handed everything over.
    pub left: bool,
}

/// The batch whose receipt is awaited.
struct InFlight {
    sent_at: Time,
    /// Whether it was made in an outage, and so told the store of every stopped turn.
    in_outage: bool,
    leaving: bool,
    released: bool,
    games: Vec<GameId>,
}

/// A state machine: `handle_*` takes input and `poll_*` gives output. It uses its host only to record.
pub struct Owner {
    host: Host,
    policy: LagPolicy,
    planted: Planted,
    leases: BTreeMap<Shard, u64>,
    games: FxHashMap<GameId, Box<Hosted>>,
    timers: BTreeSet<(Time, GameId)>,
    /// Games whose next step waits for `confirmed` to advance.
    unconfirmed: BTreeSet<GameId>,
    /// Games whose turn has changed since the store was told.
    unreported: BTreeSet<GameId>,
    next: Batch,
    in_flight: Option<InFlight>,
    confirmed: Time,
    healthy: bool,
    surveyed_at: Time,
    survey_at: Time,
    sweep_at: Time,
}

impl Owner {
    /// An owner of nothing yet. `address` is where other nodes reach it.
    pub fn new(host: &Host, node: NodeId, address: String, policy: LagPolicy, planted: Planted) -> Self {
        Self {
            host: host.clone(),
            policy,
            planted,
            leases: BTreeMap::new(),
            games: FxHashMap::default(),
            timers: BTreeSet::new(),
            unconfirmed: BTreeSet::new(),
            unreported: BTreeSet::new(),
            next: Batch { node, address, ..Batch::default() },
            in_flight: None,
            confirmed: Time::ZERO,
            healthy: false,
            surveyed_at: Time::ZERO,
            survey_at: Time::ZERO,
            sweep_at: Time::ZERO,
        }
    }

    /// Asks it to hand everything over with its next batch.
    pub fn handle_stop(&mut self) {
        self.next.leaving = true;
    }

    /// When [`Owner::handle_time`] and [`Owner::poll_batch`] must next be called.
    pub fn poll_timeout(&self) -> Time {
        let batch = if self.in_flight.is_none() { self.survey_at } else { Time::MAX };
        let mut earliest = batch.min(self.sweep_at);
        if self.healthy {
            let timer = self.timers.first().map_or(Time::MAX, |&(at, _)| at);
            earliest = earliest.min(timer).min(self.confirmed + OUTAGE_AFTER);
        }
        earliest
    }

    /// Does what is due.
    pub fn handle_time(&mut self, moment: Moment) {
        self.notice_outage(moment.now);
        while let Some(&(at, game)) = self.timers.first().filter(|&&(at, _)| self.healthy && at <= moment.now) {
            self.timers.remove(&(at, game));
            self.advance(game, moment);
        }
        if self.sweep_at <= moment.now {
            self.sweep_at = moment.now + RENEW_EVERY;
            self.games.retain(|_, hosted| hosted.sweep(moment.now, self.healthy));
            let outlived = self.games.values().filter(|hosted| hosted.has_outlived_its_use(moment.now));
            self.host.record(Holding::new("games that ended over a minute ago", outlived.count()));
            let queued = self.games.values().map(|hosted| hosted.queue.len() + hosted.viewers.len());
            self.host.record(Holding::new("queued requests", queued.sum()));
            let followers = self.games.values().map(|hosted| hosted.stale_followers(moment.now));
            self.host.record(Holding::new("followers that stopped asking", followers.sum()));
            if self.games.values().any(|hosted| hosted.table.may_forfeit_in(self.sweep_at..moment.now + OUTAGE_AFTER)) {
                self.host.probe(probes::FORFEIT_NEAR);
            }
        }
    }

    /// Must come before any input is looked at, since a process that was frozen finds input waiting when it wakes.
    fn notice_outage(&mut self, now: Time) {
        if !self.healthy || now < self.confirmed + OUTAGE_AFTER {
            return;
        }
        self.healthy = false;
        self.host.log(format_args!("rated: the store has confirmed nothing for 2 s; clocks are stopped"));
        self.host.probe(probes::OUTAGE_NOTICED);
        for (&game, hosted) in &mut self.games {
            hosted.table.handle_outage(self.confirmed);
            hosted.turn_away();
            self.unreported.insert(game);
        }
    }

    fn survey_soon(&mut self) {
        self.survey_at = self.survey_at.min(self.surveyed_at + LEAST_SURVEY_GAP);
    }

    /// The batch to send now. The next is not made until its receipt has been handled.
    pub fn poll_batch(&mut self, now: Time) -> Option<Batch> {
        self.notice_outage(now);
        let Batch { node, number, leaving, ref address, .. } = self.next;
        let survey = self.survey_at <= now || leaving || !self.next.released.is_empty();
        if self.in_flight.is_some() || (!survey && self.next.appends.is_empty() && self.unconfirmed.is_empty()) {
            return None;
        }
        let following = Batch { node, number: number + 1, leaving, address: address.clone(), ..Batch::default() };
        let mut batch = Batch { sent_us: now.as_micros(), survey, ..std::mem::replace(&mut self.next, following) };
        batch.turns.extend(take(&mut self.unreported).iter().filter_map(|game| self.games.get(game)?.report()));
        if survey {
            (self.surveyed_at, self.survey_at) = (now, now + RENEW_EVERY);
        }
        let released = self.release(&batch);
        let games = batch.appends.iter().map(|append| append.game).collect();
        self.in_flight = Some(InFlight { sent_at: now, in_outage: !self.healthy, leaving, released, games });
        Some(batch)
    }

    /// Stops serving the shards that `batch` gives up, and says whether there are any.
    fn release(&mut self, batch: &Batch) -> bool {
        let given_up = |shard| batch.leaving || batch.released.iter().any(|lease| lease.shard == shard);
        let count = self.leases.extract_if(.., |&shard, _| given_up(shard)).count();
        (0..count).for_each(|_| self.host.probe(probes::SHARD_HANDED_OVER));
        if count > 0 {
            let live = self.games.iter().filter(|(_, hosted)| hosted.table.game.ended().is_none());
            live.filter(|(game, _)| given_up(shard_of(**game)))
                .for_each(|(&game, _)| Claim::HandedOver { game }.record(&self.host));
        }
        count > 0
    }

    /// Takes the receipt of the batch in flight.
    pub fn handle_receipt(&mut self, receipt: Receipt, moment: Moment) -> News {
        self.notice_outage(moment.now);
        let sent = self.in_flight.take().expect("a receipt answers a batch");
        assert!(self.confirmed <= sent.sent_at, "batches are confirmed in the order in which they were made");
        self.confirmed = sent.sent_at;
        for (&game, outcome) in sent.games.iter().zip(receipt.appended) {
            match outcome {
                Appended::Committed => self.publish(game, moment),
                Appended::Fenced => self.host.probe(probes::STALE_OWNER_FENCED),
                Appended::Refused => self.refuse(game),
                Appended::Conflict if self.planted.conflict_ignored => self.publish(game, moment),
                Appended::Conflict => self.reload(game, &"its log holds events that this node did not write"),
            }
        }
        let leases_changed = self.keep_to(&receipt.leases, sent.released) || sent.released;
        if !self.healthy && sent.in_outage && moment.now < sent.sent_at + RENEW_EVERY {
            self.healthy = true;
            for game in self.games.keys().copied().collect::<Vec<_>>() {
                self.resume(game, moment);
            }
        }
        if !self.healthy || receipt.loaded.len() == MOST_LOADED || (leases_changed && receipt.roster.is_none()) {
            self.survey_soon();
        }
        let mut news = News { leases_changed, left: sent.leaving, ..News::default() };
        for (record, turn) in &receipt.loaded {
            self.load(record, *turn, moment, &mut news);
        }
        for game in sent.games.into_iter().chain(take(&mut self.unconfirmed)) {
            self.advance(game, moment);
        }
        news.roster = receipt.roster.inspect(|roster| self.balance(roster));
        news
    }

    /// Takes the store's word for which leases the node has, and says whether that is news.
    fn keep_to(&mut self, leases: &[Lease], released: bool) -> bool {
        let changed = !self.leases.iter().map(|(&shard, &epoch)| Lease { shard, epoch }).eq(leases.iter().copied());
        if changed {
            if self.leases.iter().any(|(&shard, &epoch)| !leases.contains(&Lease { shard, epoch })) {
                self.host.probe(probes::LEASE_LOST);
            }
            self.leases = leases.iter().map(|lease| (lease.shard, lease.epoch)).collect();
        }
        if changed || released {
            self.host.log(format_args!("rated: holding {} shards", leases.len()));
            self.games.retain(|&game, hosted| self.leases.get(&shard_of(game)) == Some(&hosted.epoch));
        }
        changed
    }

    fn balance(&mut self, roster: &Roster) {
        self.next.released = roster.leases_of(self.next.node).skip(roster.fair_share()).collect();
        if self.leases.is_empty() || roster.shards.iter().any(|(holder, _)| holder.is_none()) {
            self.survey_at = self.survey_at.min(self.surveyed_at + EAGER_SURVEY_EVERY);
        }
    }

    fn load(&mut self, record: &Record, last: TurnReport, moment: Moment, news: &mut News) {
        let TurnReport { game: id, epoch, .. } = last;
        let game = match record.replay() {
            Ok(game) => game,
            Err(damage) => {
                self.host.log(format_args!("rated: game {id} cannot be served: {damage}"));
                // The report keeps the store from offering it again in this epoch.
                return self.next.turns.push(last);
            }
        };
        Claim::Loaded { game: id, seq: game.seq(), epoch }.record(&self.host);
        if game.seq() > 0 {
            self.host.probe(probes::GAME_TAKEN_OVER);
        }
        if !game.is_timed() {
            news.waiting_games.push((id, [game.setup.white, game.setup.black]));
        }
        let used = Duration::from_micros(if last.ply == game.ply { last.used_us } else { 0 }).max(game.refunded_at());
        let mut table = Table::new(game, moment.now, self.policy, self.planted);
        table.turn = Turn { used, since: None };
        self.games.insert(id, Box::new(Hosted::new(table, epoch)));
        self.unreported.insert(id);
        if self.healthy {
            self.resume(id, moment);
        }
    }

    /// Forgets a game whose state cannot be trusted. The store offers it again.
    fn reload(&mut self, game: GameId, why: &dyn std::fmt::Display) {
        self.host.log(format_args!("rated: game {game} is loaded again: {why}"));
        self.host.probe(probes::GAME_RELOADED);
        self.games.remove(&game);
        self.survey_soon();
    }
}
