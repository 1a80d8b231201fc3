//! The transposition table.

use super::plies_to_mate;
use crate::board::Step;
use crate::notation::Kind;

/// How a stored score stands to the true one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bound {
    AtMost,
    AtLeast,
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Entry {
    pub best: Step,
    pub score: i32,
    pub bound: Bound,
    /// Under 64.
    pub depth: u8,
}

/// A hash and a packed entry in each slot. Plain integers let the system hand over zeroed pages as they are touched.
pub(super) struct Table(Vec<[u64; 2]>);

/// A mate's distance is stored from its own position, and used from the root.
fn shifted(score: i32, plies: i32) -> i32 {
    if plies_to_mate(score).is_some() { score + score.signum() * plies } else { score }
}

impl Table {
    /// No larger than `bytes`, nor than `nodes` could fill.
    pub(super) fn new(bytes: usize, nodes: u64) -> Self {
        let slots = (bytes / size_of::<[u64; 2]>()).min(usize::try_from(nodes).unwrap_or(usize::MAX));
        Self(vec![[0; 2]; 1 << slots.max(1).ilog2()])
    }

    fn slot(&self, hash: u64) -> usize {
        hash as usize & (self.0.len() - 1)
    }

    pub(super) fn get(&self, hash: u64, ply: usize) -> Option<Entry> {
        let [stored, packed] = self.0[self.slot(hash)];
        let [from, to, letter, rest, ..] = packed.to_le_bytes();
        (stored == hash).then(|| Entry {
            best: Step { from, to, promotion: Kind::of(letter.into()) },
            score: shifted((packed >> 32) as i32, -(ply as i32)),
            bound: [Bound::AtMost, Bound::AtLeast, Bound::Exact][usize::from(rest & 3)],
            depth: rest >> 2,
        })
    }

    pub(super) fn put(&mut self, hash: u64, ply: usize, Entry { best, score, bound, depth }: Entry) {
        let letter = best.promotion.map_or(0, |kind| kind.letter() as u8);
        let low = u32::from_le_bytes([best.from, best.to, letter, depth << 2 | bound as u8]);
        let slot = self.slot(hash);
        self.0[slot] = [hash, u64::from(shifted(score, ply as i32) as u32) << 32 | u64::from(low)];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::MATE;

    #[test]
    fn an_entry_comes_back_whole_and_a_mate_keeps_its_distance_from_the_position() {
        let mut table = Table::new(0, 0);
        let best = Step { from: 239, to: 255, promotion: Kind::of('z') };
        for (stored, two_plies_on) in [(-77, -77), (MATE - 5, MATE - 7), (5 - MATE, 7 - MATE)] {
            let entry = Entry { best, score: stored, bound: Bound::Exact, depth: 63 };
            table.put(9, 3, entry);
            assert_eq!(table.get(9, 5), Some(Entry { score: two_plies_on, ..entry }));
        }
        assert_eq!(table.get(8, 3), None);
    }
}
