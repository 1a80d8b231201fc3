//! Scripted players. Each is a [`Browser`](browser::Browser) round the real client, and a habit that drives it.

mod browser;
mod encodings;
mod moves;
mod operator;
mod player;
mod polling;
mod socket;
mod steps;

use rand::Rng;
use simul_kit::random_stream;

pub use self::operator::Operator;
pub use self::player::{Player, play};
pub use self::steps::{Steps, follow};
use crate::rules::{CrossBoard, Square};

/// How long a crowd stays on one board, which is about as long as the pieces last.
const DWELL_MS: u64 = 15_000;

/// What all the bots of a run share.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub seed: u64,
    pub cross_board: CrossBoard,
}

/// A place where a crowd fights. It moves one board to the right as the wall clock advances, so its bots agree on it
/// without speaking, and a second run against the same server finds fresh pieces.
#[derive(Clone, Copy, Debug)]
struct HotSpot {
    column: u64,
    row: i32,
}

impl HotSpot {
    fn new(stage: Stage, number: u32, row: Option<u16>) -> Self {
        let mut rng = random_stream(stage.seed, &format!("world.hot-spot.{number}"));
        Self { column: rng.random_range(0..1000), row: row.map_or_else(|| rng.random_range(0..1000), i32::from) }
    }

    /// The middle of its board.
    fn at(self, unix_ms: u64) -> Square {
        Square::nearest(((self.column + unix_ms / DWELL_MS) % 1000) as i32 * 8 + 4, self.row * 8 + 4)
    }
}
