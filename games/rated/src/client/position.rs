//! The board and clocks that a client shows, built only from what the server committed.

use std::time::Duration;

use cozy_chess::util::{display_uci_move, parse_uci_move};
use cozy_chess::{Board, Move};
use simul_kit::Time;

use crate::protocol::{Clocks, Color, Event, GameResult, GameView, PlayerId, Ply, Seq, TimeControl};

pub(crate) struct Position {
    pub white: PlayerId,
    pub black: PlayerId,
    pub time_control: TimeControl,
    pub start: Board,
    pub board: Board,
    pub ply: Ply,
    /// The last event applied.
    pub seq: Seq,
    pub draw_offer: Option<Color>,
    /// Once the game has ended.
    pub result: Option<GameResult>,
    clocks: Clocks,
    /// What the running turn had used, and when.
    used: (Duration, Time),
}

impl Position {
    /// None if the view's moves cannot be played.
    pub(super) fn of(view: &GameView, now: Time) -> Option<Self> {
        let start = view.initial_fen.as_deref().map_or(Some(Board::default()), |fen| fen.parse().ok())?;
        let mut board = start.clone();
        view.moves.iter().try_for_each(|uci| play(&mut board, uci))?;
        let used_ms = view.turn_started_at.map_or(0, |started| view.server_time.saturating_sub(started).max(0));
        Some(Self {
            white: view.white,
            black: view.black,
            time_control: view.time_control,
            start,
            board,
            ply: view.ply,
            seq: view.seq,
            draw_offer: view.draw_offer,
            result: view.status.is_over().then_some(view.result),
            clocks: view.clocks,
            used: (Duration::from_millis(used_ms.unsigned_abs()), now),
        })
    }

    /// None if the event is a move that cannot be played.
    pub(super) fn apply(&mut self, event: &Event, now: Time) -> Option<()> {
        match event {
            Event::MoveCommitted(moved) => {
                play(&mut self.board, &moved.uci)?;
                (self.ply, self.clocks, self.used) = (moved.ply, moved.clocks, (Duration::ZERO, now));
                self.draw_offer.take_if(|by| *by != moved.by);
            }
            Event::DrawOffered(note) => self.draw_offer = Some(note.by),
            Event::DrawDeclined(_) => self.draw_offer = None,
            Event::ClockRefunded(refunded) => self.set_used(Duration::from_millis(refunded.used_ms.into()), now),
            Event::GameOver(ended) => (self.result, self.clocks) = (Some(ended.result), ended.clocks),
        }
        (_, self.seq) = event.place();
        Some(())
    }

    pub(super) fn set_used(&mut self, used: Duration, now: Time) {
        self.used = (used, now);
    }

    pub(super) fn side_of(&self, player: PlayerId) -> Option<Color> {
        [(self.white, Color::White), (self.black, Color::Black)]
            .into_iter()
            .find(|seat| seat.0 == player)
            .map(|seat| seat.1)
    }

    pub(crate) fn turn(&self) -> Color {
        if self.board.side_to_move() == cozy_chess::Color::White { Color::White } else { Color::Black }
    }

    /// What the clock of the side to move shows. It is for display: the server decides.
    pub(crate) fn time_left(&self, now: Time) -> Duration {
        Duration::from_millis(self.clocks[self.turn()].into()).saturating_sub(self.used.0 + (now - self.used.1))
    }

    pub(crate) fn uci(&self, chosen: Move) -> String {
        display_uci_move(&self.board, chosen).to_string()
    }
}

fn play(board: &mut Board, uci: &str) -> Option<()> {
    board.try_play(parse_uci_move(board, uci).ok()?).ok()
}
