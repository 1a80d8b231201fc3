//! Small things that the unit tests share.

use proptest::test_runner::{Config, RngSeed};
use rustc_hash::FxHashMap;

use crate::rules::{Colour, Effect, Flags, Kind, Move, MoveKind, Piece, PieceId, Position, Square};

pub fn square(x: i32, y: i32) -> Square {
    Square::new(x, y).unwrap()
}

/// An unmoved piece whose home is far from the corner where the tests play.
pub fn piece(colour: Colour, kind: Kind) -> Piece {
    let id = PieceId(16_000_001 + 8 * colour as u32 + kind as u32);
    Piece { id, kind, colour, flags: Flags::default(), moves: 0, captures: 0 }
}

/// A normal move of whatever stands on `from`.
pub fn normal(position: &impl Position, from: (i32, i32), to: (i32, i32)) -> Move {
    let (from, to) = (square(from.0, from.1), square(to.0, to.1));
    Move { piece: position.at(from).unwrap().id, from, to, kind: MoveKind::Normal }
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A fresh world with some squares changed.
#[derive(Clone, Default)]
pub struct Table(pub FxHashMap<Square, Option<Piece>>);

impl Table {
    pub fn with(pieces: impl IntoIterator<Item = (Square, Piece)>) -> Self {
        Self(pieces.into_iter().map(|(square, piece)| (square, Some(piece))).collect())
    }

    pub fn apply(&mut self, effect: &Effect) {
        self.0.extend(effect.writes());
    }
}

impl Position for Table {
    fn at(&self, square: Square) -> Option<Piece> {
        self.0.get(&square).copied().unwrap_or_else(|| Piece::starting_on(square))
    }
}
