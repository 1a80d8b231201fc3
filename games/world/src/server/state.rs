//! The durable state of the world, and the actions that change it.

use rustc_hash::FxHashMap;

use super::board::{Board, unpack};
use crate::history::Action;
use crate::rules::{self, Colour, CrossBoard, Effect, Kind, Piece, Position, Seq, Square};

/// What an action did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Moved(Effect),
    Adopted(Vec<(Square, Piece)>),
    Removed(Vec<(Square, Piece)>),
}

impl Change {
    fn write(&self, mut set: impl FnMut(Square, Option<Piece>)) {
        match self {
            Self::Moved(effect) => effect.writes().for_each(|(square, piece)| set(square, piece)),
            Self::Adopted(pieces) => pieces.iter().for_each(|(square, piece)| set(*square, Some(piece.adopted()))),
            Self::Removed(pieces) => pieces.iter().for_each(|(square, _)| set(*square, None)),
        }
    }
}

/// The world's counters. Those of pieces are indexed by colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tally {
    pub seq: Seq,
    pub moves: u64,
    pub pieces: [u32; 2],
    pub kings: [u32; 2],
}

impl Tally {
    const FRESH: Self = Self { seq: 1, moves: 0, pieces: [16_000_000; 2], kings: [1_000_000; 2] };

    /// `white`, `black` or `draw` once the game is over.
    pub fn winner(&self) -> Option<&'static str> {
        match self.kings {
            [0, 0] => Some("draw"),
            [_, 0] => Some("white"),
            [0, _] => Some("black"),
            kings => (kings == self.pieces).then_some("draw"),
        }
    }

    fn adjust(&mut self, piece: Piece, by: i32) {
        let side = piece.colour as usize;
        self.pieces[side] = self.pieces[side].saturating_add_signed(by);
        if piece.kind == Kind::King {
            self.kings[side] = self.kings[side].saturating_add_signed(by);
        }
    }

    fn count(&mut self, change: &Change) {
        self.seq += 1;
        match change {
            Change::Moved(effect) => {
                self.moves += 1;
                effect.victim.iter().for_each(|(_, victim)| self.adjust(*victim, -1));
            }
            Change::Adopted(_) => {}
            Change::Removed(pieces) => pieces.iter().for_each(|(_, piece)| self.adjust(*piece, -1)),
        }
    }
}

/// A clone is cheap, and is what a checkpoint writes.
#[derive(Clone)]
pub struct State {
    pub board: Board,
    pub tally: Tally,
}

impl State {
    pub fn fresh() -> Self {
        Self { board: Board::fresh(), tally: Tally::FRESH }
    }

    /// The state of a board that has been read back, with its pieces counted again.
    pub fn of(board: Board, seq: Seq, moves: u64) -> Self {
        let mut tally = Tally { seq, moves, ..Tally::FRESH };
        for (first, words) in board.touched() {
            words.iter().copied().filter_map(unpack).for_each(|piece| tally.adjust(piece, 1));
            first.board().squares().filter_map(Piece::starting_on).for_each(|piece| tally.adjust(piece, -1));
        }
        Self { board, tally }
    }

    pub fn draft(&self, cross_board: CrossBoard) -> Draft<'_> {
        Draft { board: &self.board, written: FxHashMap::default(), tally: self.tally, cross_board }
    }

    /// Applies a change that a draft of this state worked out. Changes go in the draft's order.
    pub fn apply(&mut self, change: &Change) {
        change.write(|square, piece| self.board.set(square, piece));
        self.tally.count(change);
    }
}

/// Actions tried on top of a state that stays as it is, so that nobody sees them before they are on disk.
pub struct Draft<'a> {
    board: &'a Board,
    written: FxHashMap<Square, Option<Piece>>,
    tally: Tally,
    cross_board: CrossBoard,
}

impl Draft<'_> {
    /// What the action does after those before it, or `None` if it is refused.
    pub fn attempt(&mut self, action: Action) -> Option<Change> {
        if self.tally.winner().is_some() {
            return None;
        }
        let change = match action {
            Action::Move(colour, request) => Change::Moved(rules::judge(self, colour, request, self.cross_board)?),
            Action::Adopt(square, only) => Change::Adopted(self.pieces_on_board(square, only)),
            Action::Remove(square, only) => Change::Removed(self.pieces_on_board(square, only)),
        };
        change.write(|square, piece| _ = self.written.insert(square, piece));
        self.tally.count(&change);
        Some(change)
    }

    fn pieces_on_board(&self, square: Square, only: Option<Colour>) -> Vec<(Square, Piece)> {
        let pieces = square.board().squares().filter_map(|square| Some((square, self.at(square)?)));
        pieces.filter(|(_, piece)| only.is_none_or(|colour| piece.colour == colour)).collect()
    }
}

impl Position for Draft<'_> {
    fn at(&self, square: Square) -> Option<Piece> {
        self.written.get(&square).copied().unwrap_or_else(|| self.board.at(square))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{normal, piece, square};

    #[test]
    fn taking_the_last_king_ends_play_within_the_same_group() {
        let mut state = State::fresh();
        state.tally.kings[Colour::Black as usize] = 1;
        state.board.set(square(3, 2), Some(piece(Colour::White, Kind::Knight)));
        let mut draft = state.draft(CrossBoard::Relaxed);
        let regicide = draft.attempt(Action::Move(Colour::White, normal(&state.board, (3, 2), (4, 0)))).unwrap();
        assert_eq!(draft.attempt(Action::Move(Colour::White, normal(&state.board, (0, 6), (0, 5)))), None);
        assert_eq!(state.tally.winner(), None);
        state.apply(&regicide);
        assert_eq!(state.tally.winner(), Some("white"));
    }

    #[test]
    fn the_game_is_drawn_with_no_kings_or_nothing_else() {
        let winner = |pieces, kings| Tally { pieces, kings, ..Tally::FRESH }.winner();
        assert_eq!(winner([5, 5], [0, 0]), Some("draw"));
        assert_eq!(winner([2, 3], [2, 3]), Some("draw"));
        assert_eq!(winner([2, 4], [2, 3]), None);
        assert_eq!(winner([9, 1], [0, 1]), Some("black"));
    }
}
