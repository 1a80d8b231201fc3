//! The order in which a search tries moves: the best known, captures by MVV-LVA, killers, and the rest by history.

use super::MOST_PLIES;
use crate::bits::Bits;
use crate::board::{Board, Step};
use crate::notation::Kind;

const BEST: i64 = i64::MAX;
const CAPTURE: i64 = 1 << 50;
const KILLER: i64 = 1 << 40;
/// A history score stays within this, either way.
const HISTORY_BOUND: i32 = 1 << 14;
/// Most cutoffs come within so many moves, so the rest are sorted only when they are needed.
const PICKED: usize = 3;

/// A move, and how early to try it.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub step: Step,
    priority: i64,
}

impl Candidate {
    /// Whether nothing but its history speaks for it.
    pub(super) fn is_ordinary(self) -> bool {
        self.priority < KILLER
    }
}

/// What has refuted other positions.
pub(super) struct Order {
    killers: [[Option<Step>; 2]; MOST_PLIES],
    /// By side, kind and destination.
    history: Vec<i32>,
}

fn history_slot<B: Bits>(board: &Board<B>, step: Step) -> usize {
    let kind = board.kind_at(step.from).map_or(0, Kind::index);
    (kind * 2 + board.turn as usize) * B::TILES + usize::from(step.to)
}

/// The material that a move wins at once, or None if it neither captures nor promotes.
pub(super) fn gain<B: Bits>(board: &Board<B>, step: Step) -> Option<i32> {
    let values = &board.tables.values;
    let captured = board.victim(step).map(|(kind, _)| values.material(kind));
    let promoted = step.promotion.map(|kind| values.material(kind) - stake(board, step));
    captured.or(promoted).map(|_| captured.unwrap_or(0) + promoted.unwrap_or(0))
}

/// The value of the piece that moves.
pub(super) fn stake<B: Bits>(board: &Board<B>, step: Step) -> i32 {
    board.kind_at(step.from).map_or(0, |kind| board.tables.values.material(kind))
}

impl Order {
    pub(super) fn new<B: Bits>() -> Self {
        Self { killers: [[None; 2]; MOST_PLIES], history: vec![0; Kind::COUNT * 2 * B::TILES] }
    }

    pub(super) fn rank<B: Bits>(&self, board: &Board<B>, step: Step, ply: usize, best: Option<Step>) -> Candidate {
        let priority = if best == Some(step) {
            BEST
        } else if let Some(gain) = gain(board, step) {
            CAPTURE + (i64::from(gain) << 20) - i64::from(stake(board, step))
        } else if self.killers[ply].contains(&Some(step)) {
            KILLER + i64::from(self.killers[ply][0] == Some(step))
        } else {
            self.history[history_slot(board, step)].into()
        };
        Candidate { step, priority }
    }

    /// Notes a move that caused a cutoff, after those that were `tried` in vain.
    pub(super) fn reward<B: Bits>(&mut self, board: &Board<B>, step: Step, tried: &[Candidate], ply: usize, depth: u8) {
        if gain(board, step).is_some() {
            return;
        }
        if self.killers[ply][0] != Some(step) {
            self.killers[ply] = [Some(step), self.killers[ply][0]];
        }
        let bonus = i32::from(depth).pow(2);
        let failures = tried.iter().filter(|failed| failed.priority < CAPTURE / 2).map(|failed| (failed.step, -bonus));
        for (step, change) in failures.chain([(step, bonus)]) {
            let score = &mut self.history[history_slot(board, step)];
            *score += change - *score * bonus / HISTORY_BOUND;
        }
    }
}

/// Puts the next move to try at `tried`, and returns it. Call it for 0, 1, 2 and so on.
pub(super) fn pick(candidates: &mut [Candidate], tried: usize) -> Candidate {
    let rest = &mut candidates[tried..];
    if tried < PICKED {
        let next = (0..rest.len()).rev().max_by_key(|&index| rest[index].priority).unwrap_or(0);
        rest.swap(0, next);
    } else if tried == PICKED {
        // A stable sort has one right answer, so a new compiler cannot change a game.
        rest.sort_by_key(|candidate| std::cmp::Reverse(candidate.priority));
    }
    rest[0]
}
