//! A game being played: its log, the running turn, and who is present.
//!
//! The table proposes events and changes only when [`Table::commit`] says that they are durable. Between the two, its
//! driver asks it nothing. Whatever ends a game because time passed waits for `confirmed`, the latest instant at which
//! the owner is known to have been able to serve: otherwise an outage not yet noticed could cost a player the game.

use std::cmp::Ordering;
use std::ops::Range;
use std::time::Duration;

use simul_kit::Time;

use super::clock::{FULL_QUOTA_MS, Turn, millis};
use super::game::{BadLog, Game};
use super::planted::Planted;
use crate::protocol::{
    Action, ActionRequest, Code, Color, DrawNote, Event, MoveRequest, Ply, Refunded, ServerFrame, Termination,
};
use crate::settings::LagPolicy;

const RESUME_AFTER: Duration = Duration::from_secs(5);
const AWAY_AFTER: Duration = Duration::from_secs(5);
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

/// What to do with a request.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// It has taken effect already.
    Done,
    /// It takes effect once these are durable.
    Write(Vec<Event>),
    /// It cannot take effect.
    Refuse(Code, &'static str),
    /// Ask again when `confirmed` has passed its arrival.
    Hold,
    /// The mover's time ran out before it arrived. Write this, then ask again.
    Overtaken(Event),
}

/// When a request arrived, and what was known then.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub side: Color,
    pub at: Time,
    pub rtt_ms: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Seat {
    heard_at: Time,
    rtt_ms: Option<u32>,
    quota_ms: u32,
    announced_away: bool,
}

/// A game on the node that owns it.
#[derive(Debug)]
pub struct Table {
    pub game: Game,
    pub turn: Turn,
    /// After an outage, the turn waits for the mover until `turn.since`.
    awaits_mover: bool,
    seats: [Seat; 2],
    policy: LagPolicy,
    planted: Planted,
}

impl Table {
    /// A table whose turn starts at `now`.
    pub fn new(game: Game, now: Time, policy: LagPolicy, planted: Planted) -> Self {
        let mut seats = [Seat { heard_at: now, rtt_ms: None, quota_ms: FULL_QUOTA_MS, announced_away: false }; 2];
        for moved in game.moves().skip(2) {
            let seat = &mut seats[moved.by as usize];
            seat.quota_ms = policy.quota_after(seat.quota_ms, moved.credit_ms);
        }
        Self { game, turn: Turn::start(now), awaits_mover: false, seats, policy, planted }
    }

    /// Notes a sign of life from `side`, and a round trip if one came with it.
    pub fn handle_presence(&mut self, side: Color, heard_at: Time, rtt_ms: Option<u32>) {
        let seat = &mut self.seats[side as usize];
        seat.heard_at = seat.heard_at.max(heard_at);
        seat.rtt_ms = rtt_ms.or(seat.rtt_ms);
    }

    /// Notes that signs of life from `side` may have been lost up to `until`. Their absence counts from then.
    pub fn handle_lost_touch(&mut self, side: Color, until: Time) {
        let seat = &mut self.seats[side as usize];
        if seat.heard_at < until {
            (seat.heard_at, seat.announced_away) = (until, false);
        }
    }

    /// Notes that a request of `side` arrived. A turn that awaits them runs from now.
    pub fn handle_contact(&mut self, side: Color, now: Time, rtt_ms: Option<u32>) -> Arrival {
        self.handle_presence(side, now, rtt_ms);
        if self.awaits_mover && side == self.game.position.turn() {
            self.turn.since = self.turn.since.min(Some(now));
        }
        Arrival { side, at: now, rtt_ms: self.seats[side as usize].rtt_ms }
    }

    /// Judges a move.
    pub fn handle_move(&self, request: &MoveRequest, arrival: Arrival, confirmed: Time) -> Verdict {
        if self.planted.dedupe_after_ply && request.ply != self.game.ply {
            return Verdict::Refuse(Code::StalePly, "the game is at another ply");
        }
        if let Some(earlier) = self.game.move_with_id(arrival.side, &request.client_move_id) {
            return if (earlier.ply - 1, &earlier.uci) == (request.ply, &request.uci) {
                Verdict::Done
            } else {
                Verdict::Refuse(Code::MoveIdReused, "this client_move_id belongs to another move")
            };
        }
        if let Some(verdict) = self.closed_at(arrival.at, confirmed) {
            return verdict;
        }
        if let Some(verdict) = self.out_of_place(request.ply, arrival, confirmed) {
            return verdict;
        }
        if arrival.side != self.game.position.turn() {
            return Verdict::Refuse(Code::NotYourTurn, "the other side is to move");
        }
        let (charged_ms, credit_ms) = self.charge(arrival);
        match self.game.events_of_move(request, charged_ms, credit_ms) {
            None => Verdict::Refuse(Code::Illegal, "that is not a legal move in UCI"),
            Some(_) if charged_ms >= self.game.clocks[arrival.side] => self.out_of_time(arrival.at, confirmed),
            Some(events) => Verdict::Write(events),
        }
    }

    /// The verdict on a request that is meant for another ply.
    fn out_of_place(&self, ply: Ply, arrival: Arrival, confirmed: Time) -> Option<Verdict> {
        match ply.cmp(&self.game.ply) {
            Ordering::Equal => None,
            Ordering::Greater if self.may_be_behind(arrival, confirmed) => Some(Verdict::Hold),
            _ => Some(Verdict::Refuse(Code::StalePly, "the game is at another ply")),
        }
    }

    /// Whether the player may know of an event that a newer owner committed.
    fn may_be_behind(&self, arrival: Arrival, confirmed: Time) -> bool {
        confirmed < arrival.at && !self.planted.old_owner_answers
    }

    /// Judges an action. A rematch is not the table's business: it is `Done` once the game is over.
    pub fn handle_action(&self, request: ActionRequest, arrival: Arrival, confirmed: Time) -> Verdict {
        match self.judge_action(request, arrival, confirmed) {
            // A later event could lift each of these.
            Verdict::Refuse(Code::NoDrawOffer | Code::NoDrawToClaim | Code::TooEarly, _)
                if self.may_be_behind(arrival, confirmed) =>
            {
                Verdict::Hold
            }
            verdict => verdict,
        }
    }

    fn judge_action(&self, request: ActionRequest, arrival: Arrival, confirmed: Time) -> Verdict {
        let (game, side, action) = (&self.game, arrival.side, request.action);
        if game.ended().is_some_and(|ended| action == Action::Rematch || ended.was_asked_for(side, action)) {
            return Verdict::Done;
        }
        if let Some(verdict) = self.closed_at(arrival.at, confirmed) {
            return verdict;
        }
        let end = |termination| Verdict::Write(vec![Event::GameOver(game.ending(termination, Some(side)))]);
        let away = arrival.at - self.seats[!side as usize].heard_at;
        match action {
            Action::Resign => end(Termination::Resignation),
            Action::Abort if game.is_timed() => Verdict::Refuse(Code::TooLate, "both sides have moved"),
            Action::Abort => end(Termination::Aborted),
            Action::Rematch => Verdict::Refuse(Code::TooEarly, "the game is not over"),
            Action::ClaimWin if !game.is_timed() => Verdict::Refuse(Code::TooEarly, "both sides must have moved"),
            Action::ClaimWin if away < ABANDONED_AFTER => {
                Verdict::Refuse(Code::TooEarly, "the opponent has not been away for 30 s")
            }
            Action::ClaimWin if confirmed < arrival.at => Verdict::Hold,
            Action::ClaimWin => end(Termination::Abandonment),
            _ if let Some(verdict) = request.ply.and_then(|ply| self.out_of_place(ply, arrival, confirmed)) => verdict,
            Action::ClaimDraw => game.position.claimable_draw().map_or(
                Verdict::Refuse(Code::NoDrawToClaim, "neither threefold repetition nor the fifty-move rule holds"),
                end,
            ),
            Action::OfferDraw | Action::AcceptDraw if game.draw_offer == Some(!side) => end(Termination::Agreement),
            Action::OfferDraw | Action::AcceptDraw | Action::DeclineDraw => self.haggle(side, action),
        }
    }

    /// The draw actions that do not end the game.
    fn haggle(&self, side: Color, action: Action) -> Verdict {
        let game = &self.game;
        let note = DrawNote { game_id: game.setup.game_id, seq: game.seq() + 1, ply: game.ply, by: side };
        let offered = game.this_ply().any(|event| matches!(event, Event::DrawOffered(offer) if offer.by == side));
        let declined = game.this_ply().any(|event| matches!(event, Event::DrawDeclined(answer) if answer.by == side));
        let may_decline = !self.planted.declines_refused || side == game.position.turn();
        match action {
            Action::OfferDraw if game.draw_offer == Some(side) => Verdict::Done,
            Action::OfferDraw if offered => Verdict::Refuse(Code::AlreadyOffered, "the offer was declined at this ply"),
            Action::OfferDraw => Verdict::Write(vec![Event::DrawOffered(note)]),
            Action::DeclineDraw if game.draw_offer == Some(!side) && may_decline => {
                Verdict::Write(vec![Event::DrawDeclined(note)])
            }
            Action::DeclineDraw if declined => Verdict::Done,
            _ => Verdict::Refuse(Code::NoDrawOffer, "the opponent has no offer standing"),
        }
    }

    /// The verdict on anything that arrives after the game's end, or after its deadline.
    fn closed_at(&self, arrived: Time, confirmed: Time) -> Option<Verdict> {
        if self.game.ended().is_some() {
            return Some(Verdict::Refuse(Code::GameOver, "the game has ended"));
        }
        self.deadline().filter(|&deadline| deadline <= arrived).map(|deadline| self.out_of_time(deadline, confirmed))
    }

    fn out_of_time(&self, since: Time, confirmed: Time) -> Verdict {
        if confirmed < since { Verdict::Hold } else { Verdict::Overtaken(self.forfeit()) }
    }

    fn forfeit(&self) -> Event {
        let termination = if self.game.is_timed() { Termination::Timeout } else { Termination::NoShow };
        Event::GameOver(self.game.ending(termination, Some(self.game.position.turn())))
    }

    /// The charge and the credit for a move.
    fn charge(&self, arrival: Arrival) -> (u32, u32) {
        if !self.game.is_timed() {
            return (0, 0);
        }
        let length_ms = millis(self.turn.used_at(arrival.at));
        let earned_ms = self.policy.earned_ms(arrival.rtt_ms.unwrap_or(0)).min(length_ms);
        let credit_ms = if self.planted.unbounded_credit { earned_ms } else { earned_ms.min(self.most_credit_ms()) };
        assert!(credit_ms <= length_ms, "a credit gives no more than the turn took");
        (length_ms - credit_ms, credit_ms)
    }

    fn most_credit_ms(&self) -> u32 {
        self.policy.cap_ms().min(self.seats[self.game.position.turn() as usize].quota_ms)
    }

    /// The instant from which no move can be in time, whatever credit it is due.
    pub fn deadline(&self) -> Option<Time> {
        let game = &self.game;
        let credit_ms = if self.planted.flag_ignores_credit { 0 } else { self.most_credit_ms() };
        let limit_ms = if game.is_timed() {
            game.clocks[game.position.turn()] + credit_ms
        } else {
            game.setup.time_control.no_show_ms()
        };
        self.turn.reaches(Duration::from_millis(limit_ms.into())).filter(|_| game.ended().is_none())
    }

    /// The ending that is due without any request: one that the log stops short of, a flag or a no-show.
    pub fn poll_ending(&self, confirmed: Time) -> Option<Event> {
        if self.game.ended().is_some() {
            return None;
        }
        let missed = self.game.position.ending().map(|by_rule| Event::GameOver(self.game.ending(by_rule, None)));
        missed.or_else(|| self.deadline().filter(|&deadline| deadline <= confirmed).map(|_| self.forfeit()))
    }

    /// Whether a flag or a no-show will fall, or a win will become claimable, within `span`.
    pub fn may_forfeit_in(&self, span: Range<Time>) -> bool {
        let claimable = self.seats.iter().map(|seat| seat.heard_at + ABANDONED_AFTER);
        self.deadline().is_some_and(|flag| claimable.chain([flag]).any(|at| span.contains(&at)))
    }

    /// When a turn that awaits the mover runs again.
    pub fn resumes_at(&self) -> Option<Time> {
        self.turn.since.filter(|_| self.awaits_mover)
    }

    /// True once, when a turn that awaited the mover has begun to run.
    pub fn poll_resumed(&mut self, now: Time) -> bool {
        let resumed = self.resumes_at().is_some_and(|since| since <= now);
        self.awaits_mover &= !resumed;
        resumed
    }

    /// The notice that `side` has gone or come back, if that is news.
    pub fn poll_presence(&mut self, side: Color, now: Time) -> Option<ServerFrame> {
        let seat = &mut self.seats[side as usize];
        let silence = now - seat.heard_at;
        let away = silence >= AWAY_AFTER;
        if away == seat.announced_away || self.game.ended().is_some() {
            return None;
        }
        seat.announced_away = away;
        let (game_id, player_id) = (self.game.setup.game_id, self.game.setup.player(side));
        let claim_in_ms = millis(ABANDONED_AFTER.saturating_sub(silence));
        Some(match away {
            true => ServerFrame::OpponentDisconnected { game_id, player_id, claim_in_ms },
            false => ServerFrame::OpponentReconnected { game_id, player_id },
        })
    }

    /// Takes in durable events, which are published at `now`.
    pub fn commit(&mut self, events: Vec<Event>, now: Time) -> Result<(), BadLog> {
        for event in events {
            if let Event::MoveCommitted(moved) = &event {
                let seat = &mut self.seats[moved.by as usize];
                if self.game.is_timed() {
                    seat.quota_ms = self.policy.quota_after(seat.quota_ms, moved.credit_ms);
                }
                self.turn = Turn::start(now);
                self.awaits_mover = false;
            }
            let lingering = self
                .game
                .draw_offer
                .filter(|_| self.planted.offer_outlives_move && matches!(event, Event::MoveCommitted(_)));
            self.game.apply(event)?;
            self.game.draw_offer = lingering.or(self.game.draw_offer);
        }
        Ok(())
    }

    /// Stops the turn as it stood at `confirmed`, the last instant before an outage.
    pub fn handle_outage(&mut self, confirmed: Time) {
        if !self.planted.outage_charged {
            self.turn = self.turn.stopped_at(confirmed);
        }
    }

    /// Goes on after an outage: the waits start again, and a timed turn awaits its mover. Returns the refund to log.
    pub fn handle_recovery(&mut self, now: Time) -> Option<Event> {
        for seat in &mut self.seats {
            (seat.heard_at, seat.announced_away) = (now, false);
        }
        let game = &self.game;
        if !game.is_timed() || game.ended().is_some() {
            self.turn = Turn::start(now);
            return None;
        }
        self.turn = Turn { since: Some(now + RESUME_AFTER), ..self.turn.stopped_at(now) };
        self.awaits_mover = true;
        let used_ms = millis(self.turn.used);
        Some(Event::ClockRefunded(Refunded {
            game_id: game.setup.game_id,
            seq: game.seq() + 1,
            ply: game.ply,
            used_ms,
        }))
    }
}
