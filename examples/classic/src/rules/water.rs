//! Water fills the air beside and below it, never above, and never runs out.

use std::collections::{BTreeSet, VecDeque};

use super::{Block, Cell, Level};

/// A large flood goes slower, so that it cannot fill the players' queues.
const MOST_CELLS_A_STEP: usize = 256;
const SIDES_AND_BELOW: [[i16; 3]; 5] = [[1, 0, 0], [-1, 0, 0], [0, 0, 1], [0, 0, -1], [0, -1, 0]];

/// The cells that water is about to enter, each once, in the order in which it reached them.
#[derive(Default)]
pub struct Water {
    order: VecDeque<Cell>,
    waiting: BTreeSet<Cell>,
}

/// The cells that water in `cell` flows to or, with a `sign` of -1, the cells that it can come from.
fn neighbours(cell: Cell, sign: i16) -> [Cell; 5] {
    SIDES_AND_BELOW.map(|[x, y, z]| Cell { x: cell.x + sign * x, y: cell.y + sign * y, z: cell.z + sign * z })
}

fn can_enter(level: &Level, cell: Cell) -> bool {
    level.get(cell) == Some(Block::AIR)
        && neighbours(cell, -1).into_iter().any(|source| level.get(source) == Some(Block::WATER))
}

impl Water {
    pub fn is_flowing(&self) -> bool {
        !self.order.is_empty()
    }

    /// Call this when `cell` has changed: it may now be open to water.
    pub fn wake(&mut self, level: &Level, cell: Cell) {
        if can_enter(level, cell) && self.waiting.insert(cell) {
            self.order.push_back(cell);
        }
    }

    /// Spreads by one block, and gives the cells that it has filled.
    pub fn step(&mut self, level: &mut Level) -> Vec<Cell> {
        let mut filled: Vec<_> = self.order.drain(..self.order.len().min(MOST_CELLS_A_STEP)).collect();
        // A player may have built there, or cut off the source, in the meantime.
        filled.retain(|cell| self.waiting.remove(cell) && can_enter(level, *cell));
        filled.iter().for_each(|cell| level.set(*cell, Block::WATER));
        filled.iter().flat_map(|cell| neighbours(*cell, 1)).for_each(|next| self.wake(level, next));
        filled
    }
}
