//! The engine's tests, and what they share.

mod documents;
mod naive;
mod properties;
mod rules;
mod search;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::{Position, Variant};

fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// A position with the standard pieces.
#[track_caller]
fn position(fen: &str) -> Position {
    Variant::from_fen(fen).unwrap().start()
}

/// A position on 8 x 8 where `x` is the given piece.
#[track_caller]
fn with_piece(fen: &str, piece: Value) -> Position {
    let document = json!({"width": 8, "height": 8, "fen": fen, "pieces": {"x": piece}});
    Variant::from_json(&document.to_string()).unwrap().start()
}

#[track_caller]
fn after(mut position: Position, moves: &str) -> Position {
    for text in moves.split_whitespace() {
        position.play(text.parse().unwrap()).unwrap();
    }
    position
}

/// The legal moves as text, sorted.
fn moves(position: &Position) -> Vec<String> {
    let mut moves: Vec<_> = position.legal_moves().iter().map(ToString::to_string).collect();
    moves.sort();
    moves
}
