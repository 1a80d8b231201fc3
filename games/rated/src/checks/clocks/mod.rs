//! `clock-fairness`: each turn is charged its true length, less the credit and the refunds that are due.
//!
//! A turn runs from the first message with the new position leaving any node until the move reaches one. The last mile
//! supplies both instants. The server's claims say when it stopped and restarted a turn, and each is held against the
//! faults that really happened before it counts. A run that lacks any of these is judged only by the arithmetic and the
//! outer bounds.

mod bar;
mod charge;
mod ending;
mod game;
mod owners;
mod pushes;
mod refunds;
mod terms;
#[cfg(test)]
mod tests;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Actor, BotId, Check, Entry, Fault, Judge, Transit};

use self::game::{Game, Player};
use self::terms::{Context, FULL_QUOTA, Terms, can_time_turns};
use self::turn::{LoggedCost, Run, Turn};
use super::ledger::{Ledger, Model, Trails};
use super::outages::Outages;
use super::units::ms;
use crate::claims::Claim;
use crate::history::{Fact, Play};
use crate::protocol::{Color, Event};
use crate::settings::LagPolicy;

pub(super) struct ClockFairness {
    terms: Terms,
    /// Whether a game can have another owner than its first node.
    is_cluster: bool,
    outages: Outages,
    ledger: Ledger<Game>,
}

impl ClockFairness {
    pub(super) fn new(policy: LagPolicy) -> Self {
        let terms = match policy {
            LagPolicy::Refilling => Terms { rtt_divisor: 1, cap: ms(400), refill: ms(200) },
            LagPolicy::HalfRtt => Terms { rtt_divisor: 2, cap: ms(100), refill: ms(0) },
        };
        Self { terms, is_cluster: false, outages: Outages::default(), ledger: Ledger::default() }
    }

    pub(super) fn with_nodes(self, nodes: u32) -> Self {
        Self { is_cluster: nodes > 1, ..self }
    }

    pub(super) fn sharing(self, trails: &Trails) -> Self {
        Self { ledger: Ledger::sharing(trails), ..self }
    }
}

impl Check for ClockFairness {
    const NAME: &'static str = "clock-fairness";
    const CLAUSES: &'static [&'static str] = &[
        "enough-credit",
        "bounded-credit",
        "outage",
        "lag-cost",
        "increment",
        "true-flag",
        "prompt-flag",
        "no-late-move",
        "prompt-push",
        "time-shown",
        "one-owner",
        "takeover",
    ];
    const PROMISE: &'static str = "A player's clock is charged for thinking, and not for the network or an outage.";
    const PROMISES: &'static [(&'static str, &'static str)] = &[
        ("enough-credit", "A turn is credited the round trip of its player's link, up to the cap and the quota."),
        ("bounded-credit", "No turn is credited more than the policy, the cap and the quota allow."),
        ("outage", "A long outage of the servers costs a player no time, and only a real one is refunded."),
        ("lag-cost", "On a sound link, a move is charged at most 100 ms more than its player thought."),
        ("increment", "A move changes the clocks by exactly its charge and the increment."),
        ("true-flag", "A player loses on time only when their time has truly passed, outside outages."),
        ("prompt-flag", "A flag falls within 100 ms of the last instant at which a move could be in time."),
        ("no-late-move", "No move is accepted once its clock has run out."),
        ("prompt-push", "While no fault is in force, each event of a timed turn leaves as soon as it is published."),
        ("time-shown", "While no fault is in force, a clock reading says how long the turn has really run."),
        ("one-owner", "A node takes a game over only once the old owner's lease can have ended."),
        ("takeover", "A game has a new owner within 1.2 s of a handover, or 11.2 s of its owner dying or freezing."),
    ];
    const NEEDS: &'static str = "a game in which a move is made";
    type Event = Fact;

    fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) {
        let Some((case, game)) = self.ledger.observe(entry, judge) else { return };
        let context = Context { case, terms: self.terms, outages: &self.outages };
        match (entry.event, entry.actor) {
            (Fact::Claim(claim), Actor::Server(node)) => game.claimed(&context, node, claim, judge),
            (Fact::Play(_, play), Actor::Bot(bot)) => game.played(&context, *bot, play, entry.transit, judge),
            _ => {}
        }
    }

    fn arrived(&mut self, entry: &Entry<'_, Fact>, _: &mut Judge<'_>) {
        let (Fact::Play(_, play), Some(transit)) = (entry.event, entry.transit) else { return };
        if let Some((case, game)) = self.ledger.arrived(entry)
            && let Some(side) = entry.actor.bot().and_then(|bot| case.side_of(bot))
        {
            game.reached_a_node(&Context { case, terms: self.terms, outages: &self.outages }, side, play, transit);
        }
    }

    fn fault_started(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.start(fault, judge.now());
    }

    fn fault_ended(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.end(fault, judge.now());
    }

    fn tick(&mut self, judge: &mut Judge<'_>) {
        if !self.ledger.sweep(judge) {
            return;
        }
        if can_time_turns(judge) {
            for (case, game) in self.ledger.games().filter(|_| self.is_cluster) {
                game.judge_vacancy(&Context { case, terms: self.terms, outages: &self.outages }, judge);
            }
            return;
        }
        judge.left_out(
            "prompt-push, time-shown, one-owner and takeover, which need to know what each owner did and when",
        );
        judge.left_out(if judge.sees_transits() {
            "enough-credit, outage, lag-cost and prompt-flag, which need to know which node owned a game and when it stopped a turn"
        } else {
            "enough-credit, outage, lag-cost and prompt-flag, which need to know when messages left and arrived"
        });
    }
}

impl Game {
    fn claimed(&mut self, context: &Context<'_>, node: &Arc<str>, claim: &Claim, judge: &mut Judge<'_>) {
        let now = judge.now();
        // An owner that has been replaced may not know it yet.
        let from_owner = self.owner.as_ref().is_some_and(|(owner, _)| owner == node);
        if let (&Claim::Published { seq, .. }, true) = (claim, from_owner) {
            self.published = Some((seq, now));
        }
        let is_unwitnessed = context.case.bots == [None; 2];
        match *claim {
            _ if self.is_over => {}
            // Nobody records when the moves of the examiner's own players reach a node.
            Claim::Committed { event: Event::GameOver(_), .. } if is_unwitnessed => self.is_over = true,
            Claim::Committed { .. } | Claim::Resumed { .. } if is_unwitnessed => {}
            Claim::Committed { ref event, .. } => self.logged(context, event, judge),
            Claim::Intruded { seq, .. } => self.turn.intrusion = Some(seq),
            Claim::Loaded { epoch, .. } if self.owner.as_ref().is_none_or(|(_, last)| epoch >= *last) => {
                self.changed_owner(context, node, epoch, judge);
                self.taken_over = self.owner.replace((node.clone(), epoch)).map(|_| now);
                self.players.iter_mut().for_each(|player| player.measured_since = None);
                if self.ply < 2 {
                    self.turn.start(node, now);
                }
            }
            Claim::Published { ply, .. } if from_owner && ply == self.ply && self.turn.is_unpublished() => {
                self.turn.start(node, now);
                // The move was in the batch that gave the game up.
                self.turn.handed_over = self.tenure.released_at.map(|_| now);
            }
            Claim::Decided { rtt_ms, .. } if from_owner => {
                (self.decided_at, self.turn.stated_rtt) = (now, Some(ms(rtt_ms.unwrap_or(0))));
            }
            Claim::HandedOver { .. } if from_owner => {
                self.turn.handed_over.get_or_insert(now);
                self.tenure.released_at.get_or_insert(now);
            }
            Claim::Resumed { ply, used_ms, .. } if from_owner && ply == self.ply => {
                self.resumed(context, node, ms(used_ms), judge);
            }
            _ => {}
        }
    }

    fn logged(&mut self, context: &Context<'_>, event: &Event, judge: &mut Judge<'_>) {
        self.turn.logged_cost = LoggedCost::of(event, self.clocks[context.case.mover(self.ply)]);
        match event {
            Event::MoveCommitted(moved) if moved.ply == self.ply + 1 => {
                self.moved(context, moved, judge);
                let chosen = self.players[moved.by as usize].choice(self.ply).map(|(_, at)| at);
                let next = Turn::after_commit(judge.now(), chosen, self.owner.as_ref().map(|owner| owner.0.clone()));
                (self.ply, self.clocks, self.turn) = (moved.ply, moved.clocks, next);
            }
            Event::ClockRefunded(refund) if refund.ply == self.ply => self.refunded(context, refund, judge),
            Event::GameOver(ended) if ended.ply == self.ply => {
                self.ended(context, ended, judge);
                self.is_over = true;
            }
            _ => {}
        }
    }

    fn played(
        &mut self,
        context: &Context<'_>,
        bot: BotId,
        play: &Play,
        transit: Option<&Transit>,
        judge: &mut Judge<'_>,
    ) {
        if self.is_over {
            return;
        }
        if !judge.sees_claims() {
            self.follow_clients(context, play, judge);
        }
        if can_time_turns(judge) && context.case.bots != [None; 2] {
            self.told(context, bot, play, transit, judge);
        }
        let (now, side) = (judge.now(), context.case.side_of(bot));
        let shown = match play {
            Play::Heard { event: Event::MoveCommitted(moved), pushed } => Some((moved.ply, *pushed)),
            Play::Acked(ack) => Some((ack.ply, false)),
            Play::Viewed { view, .. } => Some((view.ply, false)),
            _ => None,
        };
        if let Some((_, pushed)) = shown.filter(|(ply, _)| *ply == self.ply) {
            let mover = side.filter(|side| *side == context.case.mover(self.ply));
            let synced = mover.and_then(|side| self.players[side as usize].synced_since).filter(|_| pushed);
            self.turn.shown(now, transit, mover.is_some(), synced);
        }
        let Some(side) = side else { return };
        let player = &mut self.players[side as usize];
        match play {
            Play::Chose { ply, uci } => player.choices = [player.choices[1].take(), Some((*ply, uci.clone(), now))],
            Play::Sent(request) if player.choice(request.ply).is_some_and(|(uci, _)| uci == request.uci) => {
                player.sent_at.get_or_insert(now);
                if request.ply == self.ply {
                    self.turn.first_attempt.get_or_insert(now);
                }
            }
            Play::Dialling => {
                self.turn.dialled |= side == context.case.mover(self.ply) && self.turn.first_attempt.is_none()
            }
            Play::Acked(_) => player.ack_time = player.sent_at.take().map(|sent| now - sent).or(player.ack_time),
            Play::Synced => _ = player.synced_since.get_or_insert(now),
            Play::Offline { .. } | Play::Left(_) => {
                player.synced_since = None;
                self.turn.line_broke |= side == context.case.mover(self.ply);
            }
            _ => {}
        }
    }

    /// Without claims, the log is what the first client to hear of it hears.
    fn follow_clients(&mut self, context: &Context<'_>, play: &Play, judge: &mut Judge<'_>) {
        match play {
            Play::Heard { event, .. } => self.logged(context, event, judge),
            Play::Viewed { view, .. } if view.ply > self.ply => {
                judge.excused("turn-missed-by-all-clients", (view.ply - self.ply).into());
                let players = self.players.clone().map(|player| Player { quota: FULL_QUOTA, ..player });
                *self = Self { players, ..Self::open(context.case, Some(view), judge.now()) };
                // What a view skips over may include a refund.
                self.turn.run = Run::Stopped { used: Duration::ZERO, since: judge.now() };
            }
            _ => {}
        }
    }

    fn reached_a_node(&mut self, context: &Context<'_>, side: Color, play: &Play, transit: &Transit) {
        let (at, is_clear) = (transit.left, self.has_clear_way(context, &transit.server, transit.left, transit.left));
        let player = &mut self.players[side as usize];
        // What a fault held up may arrive on a connection that either end has given up, and never be read.
        if is_clear && !transit.disturbed {
            player.present_at = Some(at);
        }
        match play {
            Play::Ponged if is_clear && player.synced_since.is_some() => _ = player.measured_since.get_or_insert(at),
            Play::Ponged => {}
            _ => _ = player.asked_at.insert(transit.server.clone(), at),
        }
        if let Play::Sent(request) = play
            && request.ply == self.ply
            && player.choice(self.ply).is_some_and(|(uci, _)| uci == request.uci)
        {
            self.turn.arrive(transit);
        }
    }
}
