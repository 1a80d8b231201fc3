//! `clock-fairness`: each turn is charged its true length, less the credit and the refunds that are due.
//!
//! A turn runs from the first message with the new position leaving any node until the move reaches one. The last mile
//! supplies both instants. The server's claims say when it stopped and restarted a turn, and each is held against the
//! faults that really happened before it counts. On real sockets only the arithmetic and the outer bounds are judged.

mod bar;
mod ending;
mod refunds;
#[cfg(test)]
mod tests;
mod turn;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Actor, BotId, Check, Entry, Fault, Judge, Time, Transit};

use self::bar::Bill;
use self::turn::{Run, Turn};
use super::ledger::{Case, Ledger, Model};
use super::ms;
use super::outages::{AFTERMATH, Outages};
use crate::claims::Claim;
use crate::history::{Fact, Play};
use crate::protocol::{Clocks, Color, Event, GameView, Ply};
use crate::settings::LagPolicy;

/// A hop between servers takes up to 2 ms.
const HOP: Duration = Duration::from_millis(2);
/// One hop out, one hop back, a tick of 1 ms at each of four hand-overs, and two roundings to whole milliseconds.
const TOLERANCE: Duration = Duration::from_millis(10);
const FULL_QUOTA: Duration = Duration::from_secs(1);

/// What a lag policy promises.
#[derive(Clone, Copy)]
struct Terms {
    /// A turn earns the round trip divided by this.
    rtt_divisor: u32,
    cap: Duration,
    refill: Duration,
}

pub(super) struct ClockFairness {
    terms: Terms,
    outages: Outages,
    ledger: Ledger<Game>,
}

impl ClockFairness {
    pub(super) fn new(policy: LagPolicy) -> Self {
        let terms = match policy {
            LagPolicy::Refilling => Terms { rtt_divisor: 1, cap: ms(400), refill: ms(200) },
            LagPolicy::HalfRtt => Terms { rtt_divisor: 2, cap: ms(100), refill: ms(0) },
        };
        Self { terms, outages: Outages::default(), ledger: Ledger::default() }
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
    ];
    type Event = Fact;

    fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) {
        let Some((case, game)) = self.ledger.observe(entry, judge) else { return };
        let court = Court { case, terms: self.terms, outages: &self.outages };
        match (entry.event, entry.actor) {
            (Fact::Claim(claim), Actor::Server(node)) => game.claimed(&court, node, claim, judge),
            (Fact::Play(_, play), Actor::Bot(bot)) => game.played(&court, *bot, play, entry.transit, judge),
            _ => {}
        }
    }

    fn arrived(&mut self, entry: &Entry<'_, Fact>, _: &mut Judge<'_>) {
        let (Fact::Play(_, play), Some(transit)) = (entry.event, entry.transit) else { return };
        if let Some((case, game)) = self.ledger.arrived(entry)
            && let Some(side) = entry.actor.bot().and_then(|bot| case.side_of(bot))
        {
            game.reached_a_node(&Court { case, terms: self.terms, outages: &self.outages }, side, play, transit);
        }
    }

    fn fault_started(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.start(fault, judge.now());
    }

    fn fault_ended(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.end(fault, judge.now());
    }

    fn tick(&mut self, judge: &mut Judge<'_>) {
        if self.ledger.sweep(judge) && !judge.sees_everything() {
            judge.left_out(
                "enough-credit, outage, lag-cost and prompt-flag, which need to know when messages left and arrived",
            );
        }
    }
}

/// What a judgement about one game rests on.
struct Court<'a> {
    case: &'a Case,
    terms: Terms,
    outages: &'a Outages,
}

/// What the check knows of one player.
#[derive(Clone, Default)]
struct Seat {
    quota: Duration,
    /// Since when their socket has followed the game without a break.
    synced_since: Option<Time>,
    /// When a pong of theirs first reached a node that could tell the present owner.
    measured_since: Option<Time>,
    /// When a request of theirs last reached each node.
    asked_at: BTreeMap<Arc<str>, Time>,
    /// When they last gave a sign of life that had a clear way to the owner.
    present_at: Option<Time>,
    /// The move that they last decided on for each of two plies, and when: a move and a premove.
    choices: [Option<(Ply, String, Time)>; 2],
    /// How long their last move took to be acknowledged: on real sockets, the nearest thing to a round trip.
    ack_time: Option<Duration>,
    sent_at: Option<Time>,
}

impl Seat {
    fn choice(&self, ply: Ply) -> Option<(&str, Time)> {
        self.choices.iter().flatten().rfind(|choice| choice.0 == ply).map(|(_, uci, at)| (uci.as_str(), *at))
    }
}

struct Game {
    ply: Ply,
    clocks: Clocks,
    is_over: bool,
    seats: [Seat; 2],
    turn: Turn,
    /// The node that loaded the game last, and in which epoch.
    owner: Option<(Arc<str>, u64)>,
    /// When that was, unless it is the game's first owner.
    taken_over: Option<Time>,
    /// When the owner last settled on something to write.
    decided_at: Time,
}

impl Model for Game {
    const READS_PONGS: bool = true;

    fn open(case: &Case, view: Option<&GameView>, now: Time) -> Self {
        let initial = case.time_control.initial_ms();
        Self {
            ply: view.map_or(0, |view| view.ply),
            clocks: view.map_or(Clocks { white_ms: initial, black_ms: initial }, |view| view.clocks),
            is_over: view.is_some_and(|view| view.status.is_over()),
            seats: [(); 2].map(|()| Seat { quota: FULL_QUOTA, ..Seat::default() }),
            turn: Turn::after_commit(now, None, None),
            owner: None,
            taken_over: None,
            decided_at: now,
        }
    }
}

impl Game {
    fn claimed(&mut self, court: &Court<'_>, node: &Arc<str>, claim: &Claim, judge: &mut Judge<'_>) {
        let now = judge.now();
        // An owner that has been replaced may not know it yet.
        let from_owner = self.owner.as_ref().is_some_and(|(owner, _)| owner == node);
        match *claim {
            _ if self.is_over => {}
            Claim::Committed { ref event, .. } => self.logged(court, event, judge),
            Claim::Loaded { epoch, .. } if self.owner.as_ref().is_none_or(|(_, last)| epoch >= *last) => {
                self.taken_over = self.owner.replace((node.clone(), epoch)).map(|_| now);
                self.seats.iter_mut().for_each(|seat| seat.measured_since = None);
                if self.ply < 2 {
                    self.turn.start(node, now);
                }
            }
            Claim::Published { ply, .. } if from_owner && ply == self.ply && self.turn.is_unpublished() => {
                self.turn.start(node, now);
            }
            Claim::Decided { rtt_ms, .. } if from_owner => {
                (self.decided_at, self.turn.stated_rtt) = (now, Some(ms(rtt_ms.unwrap_or(0))));
            }
            Claim::HandedOver { .. } if from_owner => _ = self.turn.handed_over.get_or_insert(now),
            Claim::Resumed { ply, used_ms, .. } if from_owner && ply == self.ply => {
                self.resumed(court, node, ms(used_ms), judge);
            }
            _ => {}
        }
    }

    fn logged(&mut self, court: &Court<'_>, event: &Event, judge: &mut Judge<'_>) {
        self.turn.bill = Bill::of(event, self.clocks[court.case.mover(self.ply)]);
        match event {
            Event::MoveCommitted(moved) if moved.ply == self.ply + 1 => {
                self.moved(court, moved, judge);
                let chosen = self.seats[moved.by as usize].choice(self.ply).map(|(_, at)| at);
                let next = Turn::after_commit(judge.now(), chosen, self.owner.as_ref().map(|owner| owner.0.clone()));
                (self.ply, self.clocks, self.turn) = (moved.ply, moved.clocks, next);
            }
            Event::ClockRefunded(refund) if refund.ply == self.ply => self.refunded(court, ms(refund.used_ms), judge),
            Event::GameOver(ended) if ended.ply == self.ply => {
                self.ended(court, ended, judge);
                self.is_over = true;
            }
            _ => {}
        }
    }

    fn played(&mut self, court: &Court<'_>, bot: BotId, play: &Play, transit: Option<&Transit>, judge: &mut Judge<'_>) {
        if self.is_over {
            return;
        }
        if !judge.sees_everything() {
            self.follow_clients(court, play, judge);
        }
        let (now, side) = (judge.now(), court.case.side_of(bot));
        let shown = match play {
            Play::Heard { event: Event::MoveCommitted(moved), pushed } => Some((moved.ply, *pushed)),
            Play::Acked(ack) => Some((ack.ply, false)),
            Play::Viewed { view, .. } => Some((view.ply, false)),
            _ => None,
        };
        if let Some((_, pushed)) = shown.filter(|(ply, _)| *ply == self.ply) {
            let mover = side.filter(|side| *side == court.case.mover(self.ply));
            let synced = mover.and_then(|side| self.seats[side as usize].synced_since).filter(|_| pushed);
            self.turn.shown(now, transit, mover.is_some(), synced);
        }
        let Some(side) = side else { return };
        let seat = &mut self.seats[side as usize];
        match play {
            Play::Chose { ply, uci } => seat.choices = [seat.choices[1].take(), Some((*ply, uci.clone(), now))],
            Play::Sent(request) if seat.choice(request.ply).is_some_and(|(uci, _)| uci == request.uci) => {
                seat.sent_at.get_or_insert(now);
                if request.ply == self.ply {
                    self.turn.first_attempt.get_or_insert(now);
                }
            }
            Play::Dialling => {
                self.turn.dialled |= side == court.case.mover(self.ply) && self.turn.first_attempt.is_none()
            }
            Play::Acked(_) => seat.ack_time = seat.sent_at.take().map(|sent| now - sent).or(seat.ack_time),
            Play::Synced => _ = seat.synced_since.get_or_insert(now),
            Play::Offline { .. } | Play::Left(_) => {
                seat.synced_since = None;
                self.turn.line_broke |= side == court.case.mover(self.ply);
            }
            _ => {}
        }
    }

    /// Without claims, the log is what the first client to hear of it hears.
    fn follow_clients(&mut self, court: &Court<'_>, play: &Play, judge: &mut Judge<'_>) {
        match play {
            Play::Heard { event, .. } => self.logged(court, event, judge),
            Play::Viewed { view, .. } if view.ply > self.ply => {
                judge.excused("turn-missed-by-all-clients", (view.ply - self.ply).into());
                let seats = self.seats.clone().map(|seat| Seat { quota: FULL_QUOTA, ..seat });
                *self = Self { seats, ..Self::open(court.case, Some(view), judge.now()) };
                // What a view skips over may include a refund.
                self.turn.run = Run::Stopped { used: Duration::ZERO, since: judge.now() };
            }
            _ => {}
        }
    }

    fn reached_a_node(&mut self, court: &Court<'_>, side: Color, play: &Play, transit: &Transit) {
        let (at, is_clear) = (transit.left, self.has_clear_way(court, &transit.server, transit.left, transit.left));
        let seat = &mut self.seats[side as usize];
        // What a fault held up may arrive on a connection that either end has given up, and never be read.
        if is_clear && !transit.disturbed {
            seat.present_at = Some(at);
        }
        match play {
            Play::Ponged if is_clear && seat.synced_since.is_some() => _ = seat.measured_since.get_or_insert(at),
            Play::Ponged => {}
            _ => _ = seat.asked_at.insert(transit.server.clone(), at),
        }
        if let Play::Sent(request) = play
            && request.ply == self.ply
            && seat.choice(self.ply).is_some_and(|(uci, _)| uci == request.uci)
        {
            self.turn.arrive(transit);
        }
    }

    /// Whether messages could go straight between the node `entry` and the owner all through the span.
    fn has_clear_way(&self, court: &Court<'_>, entry: &str, from: Time, until: Time) -> bool {
        // Other nodes take a moment to learn of a new owner, and one that gives a game up takes no more moves.
        let settled = self.turn.handed_over.is_none() && self.taken_over.is_none_or(|at| at + AFTERMATH <= from);
        let hindered = |(owner, _): &(Arc<str>, u64)| court.outages.hinders(entry, owner, from, until + TOLERANCE);
        settled && self.owner.as_ref().is_some_and(|owner| !hindered(owner))
    }
}
