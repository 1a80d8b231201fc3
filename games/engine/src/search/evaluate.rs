//! What a position is worth without looking ahead: material, and piece-square tables generated for the variant.

use crate::bits::{Bits, Tile};
use crate::board::Board;
use crate::definition::{Definition, Pattern};
use crate::notation::{BySide, Kind, Side};
use crate::tables::Tables;

const PER_SLIDE: i32 = 60;
const PER_OFFSET: i32 = 18;
/// For each move from a tile of the empty board, above the kind's average.
const PER_MOVE: i32 = 5;
/// What a pawn would gain by walking to the far rank, most of it late.
const PAWN_ADVANCE: i32 = 90;
/// Less than a pawn, so that nothing is given up for it.
const CASTLED: i32 = 40;
/// The endgame begins when the two sides together have less than this, kings apart.
const ENDGAME: i32 = 2800;
/// For each step between the kings, against the side that is hunting a bare king.
const PER_KING_STEP: i32 = 6;

/// A variant's values, in centipawns.
#[derive(Default)]
pub(crate) struct Values {
    material: [i32; Kind::COUNT],
    /// By kind and tile.
    placing: BySide<[Vec<i32>; Kind::COUNT]>,
}

fn worth(pattern: &Pattern) -> i32 {
    let offsets = pattern.jumps.len() + pattern.paths.iter().map(Vec::len).sum::<usize>();
    PER_SLIDE * pattern.slides.len() as i32 + PER_OFFSET * offsets as i32
}

impl Values {
    pub(crate) fn new<B: Bits>(definition: &Definition, tables: &Tables<B>) -> Self {
        let mut values = Self::default();
        let mut define = |kind: Kind, material, reach: &dyn Fn(Side, Tile) -> B| {
            values.material[kind.index()] = material;
            for side in Side::BOTH {
                let moves: Vec<_> =
                    (0..B::TILES).map(|tile| PER_MOVE * reach(side, tile as Tile).count() as i32).collect();
                let tiles = tables.ground.tiles;
                let total: i32 = tiles.tiles().map(|tile| moves[usize::from(tile)]).sum();
                let average = total / tiles.count().max(1) as i32;
                values.placing[side][kind.index()] = moves.into_iter().map(|moves| moves - average).collect();
            }
        };
        let around = |tile| tables.around(tile);
        define(Kind::KING, 0, &|_, tile| around(tile).king);
        define(Kind::QUEEN, 900, &|_, tile| around(tile).rook | around(tile).bishop);
        define(Kind::ROOK, 500, &|_, tile| around(tile).rook);
        define(Kind::BISHOP, 350, &|_, tile| around(tile).bishop);
        define(Kind::KNIGHT, 300, &|_, tile| around(tile).knight);
        define(Kind::PAWN, 100, &|side, tile| around(tile).pawn_step[side] | around(tile).pawn_captures[side]);
        for (written, custom) in definition.customs.iter().zip(&tables.customs) {
            define(written.kind, worth(&written.moves.white) + worth(&written.captures.white), &|side, tile| {
                tables.reach(&custom[side].moves, tile, B::EMPTY) | tables.reach(&custom[side].captures, tile, B::EMPTY)
            });
        }
        let last = i32::from(definition.size.height - 1);
        for (side, square) in definition.size.squares().flat_map(|square| Side::BOTH.map(|side| (side, square))) {
            let walked = if side == Side::White { i32::from(square.rank) } else { last - i32::from(square.rank) };
            let bonus = PAWN_ADVANCE * walked * walked / (last * last).max(1);
            values.placing[side][Kind::PAWN.index()][usize::from(B::tile(square))] += bonus;
        }
        values
    }

    pub(crate) fn material(&self, kind: Kind) -> i32 {
        self.material[kind.index()]
    }

    fn placing(&self, side: Side, kind: Kind, tile: Tile) -> i32 {
        self.placing[side][kind.index()][usize::from(tile)]
    }
}

/// For the side to move.
pub(crate) fn evaluate<B: Bits>(board: &Board<B>) -> i32 {
    let (values, kings) = (&board.tables.values, board.all(Kind::KING));
    let (mut material, mut score) = (BySide::<i32>::default(), BySide::<i32>::default());
    for side in Side::BOTH {
        for (tile, kind) in (board.sides[side] & !kings).tiles().filter_map(|tile| Some((tile, board.kind_at(tile)?))) {
            material[side] += values.material(kind);
            score[side] += values.placing(side, kind, tile);
        }
    }
    let is_endgame = material.white + material.black < ENDGAME;
    for side in Side::BOTH {
        let freedom: i32 = (board.sides[side] & kings).tiles().map(|king| values.placing(side, Kind::KING, king)).sum();
        let shelter = if board.state.has_castled[side] { CASTLED } else { 0 } - freedom;
        score[side] += material[side] + if is_endgame { freedom } else { shelter };
        if material[side] > 0 && material[!side] == 0 {
            let [white, black] = Side::BOTH.map(|side| B::square((board.sides[side] & kings).lowest()));
            score[side] -= PER_KING_STEP * i32::from(white.file.abs_diff(black.file) + white.rank.abs_diff(black.rank));
        }
    }
    score[board.turn] - score[!board.turn]
}
