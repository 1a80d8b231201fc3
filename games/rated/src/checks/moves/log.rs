//! One game's log as the store committed it, which every push, view, acknowledgement and screen must agree with.
//!
//! Only the store's claims give every event, so without them the log is empty and nothing here is judged.

use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use rustc_hash::FxBuildHasher;
use simul_kit::{Judge, Time};

use crate::checks::ledger::Case;
use crate::checks::units::ms;
use crate::history::{ClockSync, Showing};
use crate::protocol::{Clocks, Ended, Event, GameResult, GameView, MoveAck, Ply, Seq, Status, Termination};

/// The game after one event. Large runs keep many of these, so texts are kept as digests.
#[derive(Clone, Copy)]
struct State {
    event: u64,
    /// Known once a move has been made.
    position: Option<u64>,
    ply: Ply,
    clocks: Clocks,
    /// What the running turn had used, if the event says.
    used_ms: Option<u32>,
}

pub(super) struct Log {
    is_rated: bool,
    /// From the start, which has no event.
    states: Vec<State>,
    ending: Option<Ended>,
}

/// What a client's running clock had used, and when.
pub(super) type Stopwatch = (Duration, Time);

pub(super) fn digest(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Log {
    pub(super) fn new(case: &Case, is_rated: bool) -> Self {
        let initial_ms = case.time_control.initial_ms();
        let clocks = Clocks { white_ms: initial_ms, black_ms: initial_ms };
        Self { is_rated, states: vec![State { event: 0, position: None, ply: 0, clocks, used_ms: None }], ending: None }
    }

    pub(super) fn commit(&mut self, case: &Case, event: &Event, judge: &mut Judge<'_>) {
        let seq = event.place().1;
        let Some(&last) = self.states.last().filter(|_| seq as usize == self.states.len()) else { return };
        let mut state = State { event: digest(event), used_ms: None, ..last };
        let is_in_place = match event {
            Event::MoveCommitted(moved) => {
                state.position = Some(digest((&moved.fen, moved.check)));
                (state.ply, state.clocks) = (moved.ply, moved.clocks);
                state.used_ms = Some(0);
                moved.by == case.mover(last.ply)
            }
            Event::DrawOffered(note) | Event::DrawDeclined(note) => note.ply == last.ply,
            Event::ClockRefunded(refund) => {
                state.used_ms = Some(refund.used_ms);
                refund.ply == last.ply
            }
            Event::GameOver(ended) => {
                state.clocks = ended.clocks;
                self.ending = Some(ended.clone());
                names_its_author(case, ended)
            }
        };
        case.verify(judge, "same-event", is_in_place, || format!("event {seq} names the wrong side or the wrong ply"));
        self.states.push(state);
    }

    fn state(&self, seq: Seq) -> Option<State> {
        self.states.get(seq as usize).copied()
    }

    fn ending_at(&self, seq: Seq) -> Option<&Ended> {
        self.ending.as_ref().filter(|ended| ended.seq == seq)
    }

    pub(super) fn heard(&self, case: &Case, event: &Event, judge: &mut Judge<'_>) {
        let seq = event.place().1;
        let Some(state) = self.state(seq) else { return };
        case.verify(judge, "same-event", state.event == digest(event), || {
            format!("a client was sent an event {seq} that differs from the one in the store")
        });
    }

    pub(super) fn viewed(&self, case: &Case, view: &GameView, judge: &mut Judge<'_>) {
        let Some(state) = self.state(view.seq) else { return };
        let ending = self.ending_at(view.seq);
        let fields = [
            ("terms", (view.game_id, view.time_control, view.rated) == (case.id, case.time_control, self.is_rated)),
            ("ply", view.ply == state.ply),
            ("fen or check", state.position.is_none_or(|position| position == digest((&view.fen, view.check)))),
            ("clocks", view.clocks == state.clocks),
            ("turn", view.turn == case.mover(state.ply)),
            ("status or result", (view.status, view.result, view.termination) == outcome(state.ply, ending)),
            ("turn_started_at", view.turn_started_at.is_none() == ending.is_some()),
            ("draw_offer", ending.is_none() || view.draw_offer.is_none()),
        ];
        verify_fields(case, "state", "a view", view.seq, &fields, judge);
    }

    pub(super) fn acked(&self, case: &Case, ack: &MoveAck, judge: &mut Judge<'_>) {
        let Some(state) = self.state(ack.seq) else { return };
        // An ending that a player asked for may or may not have been claimed with the move.
        let brought = self.ending_at(ack.seq + 1).filter(|ended| {
            let is_claim = matches!(ended.termination, Termination::ThreefoldRepetition | Termination::FiftyMoves);
            ended.by.is_none() || (is_claim && ack.status.is_over())
        });
        let before = self.state(ack.seq.wrapping_sub(1));
        let fields = [
            ("seq", ack.ply == state.ply && before.is_some_and(|before| before.ply + 1 == ack.ply)),
            ("fen or check", state.position == Some(digest((&ack.fen, ack.check)))),
            ("status or result", (ack.status, ack.result, ack.termination) == outcome(state.ply, brought)),
        ];
        verify_fields(case, "state", "an acknowledgement", ack.seq, &fields, judge);
    }

    pub(super) fn synced(&self, case: &Case, sync: &ClockSync, judge: &mut Judge<'_>) {
        let Some(state) = self.state(sync.seq) else { return };
        let fields = [
            ("ply", sync.ply == state.ply),
            ("turn", sync.turn == case.mover(state.ply)),
            ("clocks", sync.clocks == state.clocks),
        ];
        verify_fields(case, "state", "a clock_sync", sync.seq, &fields, judge);
    }

    /// Judges a client's clocks and result. `stopwatch` is the check's own copy of that client's.
    pub(super) fn shown(&self, case: &Case, showing: &Showing, stopwatch: &mut Stopwatch, judge: &mut Judge<'_>) {
        let Some(state) = self.state(showing.seq) else { return };
        let now = showing.at;
        if let Some(used_ms) = showing.told_used_ms.or(state.used_ms.filter(|_| showing.is_after_event)) {
            *stopwatch = (ms(used_ms), now);
        }
        let left = ms(state.clocks[case.mover(state.ply)]).saturating_sub(stopwatch.0 + (now - stopwatch.1));
        let ending = self.ending_at(showing.seq);
        let fields = [
            ("ply", showing.ply == state.ply),
            ("result", showing.result == ending.map(|ended| ended.result)),
            ("time for the side to move", ending.is_some() || showing.time_left == left),
        ];
        verify_fields(case, "screen", "a client's screen", showing.seq, &fields, judge);
    }
}

fn verify_fields(
    case: &Case,
    clause: &'static str,
    what: &str,
    seq: Seq,
    fields: &[(&str, bool)],
    judge: &mut Judge<'_>,
) {
    let wrong = fields.iter().find(|(_, holds)| !holds).map(|(name, _)| *name);
    case.verify(judge, clause, wrong.is_none(), || {
        format!("{what} after event {seq} disagrees with the log in its {}", wrong.unwrap_or_default())
    });
}

fn outcome(ply: Ply, ending: Option<&Ended>) -> (Status, GameResult, Termination) {
    match ending {
        None if ply == 0 => (Status::Created, GameResult::Undecided, Termination::Ongoing),
        None => (Status::Active, GameResult::Undecided, Termination::Ongoing),
        Some(&Ended { result: result @ GameResult::Undecided, termination, .. }) => {
            (Status::Aborted, result, termination)
        }
        Some(&Ended { result, termination, .. }) => (Status::Finished, result, termination),
    }
}

/// Whether `by` is who resigned, claimed or ran out of time, or nobody where the position ended the game.
fn names_its_author(case: &Case, ended: &Ended) -> bool {
    use crate::protocol::Color::{Black, White};
    use Termination::*;
    let winner = if ended.result == GameResult::WhiteWins { White } else { Black };
    match ended.termination {
        Checkmate | Stalemate | InsufficientMaterial | FivefoldRepetition | SeventyfiveMoves => ended.by.is_none(),
        Timeout | TimeoutVsInsufficientMaterial | NoShow => ended.by == Some(case.mover(ended.ply)),
        Resignation => ended.by == Some(!winner),
        Abandonment => ended.by == Some(winner),
        _ => ended.by.is_some(),
    }
}
