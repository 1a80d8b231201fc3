//! A player who leaves the script after the opening, and lets the engine choose.

use cozy_chess::util::parse_uci_move;
use cozy_chess::{Board, Move};
use simul_engine::{Limits, Position, Variant};

use crate::protocol::Ply;

/// A search runs on its bot's own task, so the strongest must stay within a few milliseconds.
pub(super) const STRONGEST: u8 = 8;
/// The engine would open every game alike.
pub(super) const OPENING: Ply = 8;

pub(super) struct Adviser {
    limits: Limits,
    /// The game after the last advice, with the past that tells a repetition.
    game: Option<Position>,
}

impl Adviser {
    /// None at strength 0.
    pub(super) fn new(strength: u8) -> Option<Box<Self>> {
        (strength > 0).then(|| Box::new(Self { limits: Limits::nodes(64 << strength), game: None }))
    }

    pub(super) fn advise(&mut self, board: &Board) -> Option<Move> {
        let shown = Variant::standard().position(&board.to_string()).ok()?;
        let mut game = self.game.take().and_then(|game| answered(&game, shown.hash())).unwrap_or(shown);
        let best = game.search(self.limits)?.best;
        self.game = game.play(best).ok().map(|()| game);
        parse_uci_move(board, &best.to_string()).ok()
    }
}

/// The game after the opponent's move, if one leads to the position with `hash`.
fn answered(game: &Position, hash: u64) -> Option<Position> {
    game.legal_moves().into_iter().find_map(|reply| {
        let mut next = game.clone();
        (next.play(reply).is_ok() && next.hash() == hash).then_some(next)
    })
}

#[cfg(test)]
mod tests {
    use cozy_chess::{Color, GameStatus};

    use super::*;

    #[test]
    fn a_stronger_player_mates_a_weaker_one_with_either_colour() {
        for stronger in Color::ALL {
            let mut advisers =
                Color::ALL.map(|side| Adviser::new(if side == stronger { STRONGEST } else { 1 }).unwrap());
            let mut board = Board::default();
            while board.status() == GameStatus::Ongoing {
                board.play(advisers[board.side_to_move() as usize].advise(&board).unwrap());
            }
            assert_eq!((board.status(), !board.side_to_move()), (GameStatus::Won, stronger), "{board}");
        }
    }
}
