//! All 64 million squares. Only chessboards that have been touched take memory, and a clone shares them.

use std::sync::Arc;

use crate::rules::{Area, Colour, Flags, Kind, Layout, Piece, PieceId, Position, SIDE, Square};

/// Chessboards are grouped 5 by 5, so that a clone copies 40,000 pointers and not a million.
const SECTOR_SIDE: u16 = 40;
const SECTORS_ACROSS: usize = (SIDE / SECTOR_SIDE) as usize;

/// The squares of one chessboard, by row. Each is a [packed](pack) piece, or 0.
pub type Words = [u64; 64];
type Sector = [Option<Arc<Words>>; 25];

#[derive(Clone)]
pub struct Board {
    sectors: Vec<Option<Arc<Sector>>>,
}

impl Board {
    pub fn fresh() -> Self {
        Self { sectors: vec![None; SECTORS_ACROSS * SECTORS_ACROSS] }
    }

    fn address(square: Square) -> (usize, usize) {
        let ((column, row), (bx, by)) = (square.tile(SECTOR_SIDE), square.tile(8));
        (usize::from(row) * SECTORS_ACROSS + usize::from(column), usize::from(by % 5 * 5 + bx % 5))
    }

    fn words(&self, square: Square) -> Option<&Words> {
        let (sector, slot) = Self::address(square);
        self.sectors[sector].as_ref()?[slot].as_deref()
    }

    /// The words of the chessboard that a square lies on, copied first if a clone shares them.
    pub fn words_mut(&mut self, square: Square) -> &mut Words {
        let (sector, slot) = Self::address(square);
        let sector = Arc::make_mut(self.sectors[sector].get_or_insert_default());
        Arc::make_mut(sector[slot].get_or_insert_with(|| {
            let mut words = [0; 64];
            square
                .board()
                .squares()
                .zip(&mut words)
                .for_each(|(square, word)| *word = pack(Piece::starting_on(square)));
            Arc::new(words)
        }))
    }

    pub fn set(&mut self, square: Square, piece: Option<Piece>) {
        self.words_mut(square)[square.board().index(square)] = pack(piece);
    }

    /// Every chessboard that has been touched, with its first square.
    pub fn touched(&self) -> impl Iterator<Item = (Square, &Words)> {
        let sectors = self.sectors.iter().enumerate().filter_map(|(index, sector)| Some((index, sector.as_deref()?)));
        sectors.flat_map(|(index, sector)| boards_of(index, sector))
    }

    /// An area as it now is, for the price of at most 16 pointers.
    pub fn freeze(&self, area: Area) -> Frozen {
        let index = |(column, row)| usize::from(row) * SECTORS_ACROSS + usize::from(column);
        let sectors = area.tiles(SECTOR_SIDE).map(index).filter_map(|at| Some((at, self.sectors[at].clone()?)));
        Frozen { area, sectors: sectors.collect() }
    }
}

/// The touched sectors of an area, by their index. Later moves do not change them.
#[derive(Debug, PartialEq, Eq)]
pub struct Frozen {
    area: Area,
    sectors: Vec<(usize, Arc<Sector>)>,
}

impl Frozen {
    pub fn layout(&self) -> Layout {
        let area = self.area;
        let mut layout = Layout::fresh(area);
        let boards = self.sectors.iter().flat_map(|(index, sector)| boards_of(*index, sector));
        for (first, words) in boards.filter(|(first, _)| first.board().overlap(area).is_some()) {
            for (square, word) in first.board().squares().zip(words).filter(|(square, _)| area.contains(*square)) {
                let start = Piece::starting_on(square);
                if *word != pack(start) {
                    layout.vacated.extend(start.map(|_| square));
                    layout.placed.extend(unpack(*word).map(|piece| (square, piece)));
                }
            }
        }
        layout.sort();
        layout
    }
}

fn boards_of(index: usize, sector: &Sector) -> impl Iterator<Item = (Square, &Words)> {
    sector.iter().enumerate().filter_map(move |(slot, words)| {
        let (bx, by) = (index % SECTORS_ACROSS * 5 + slot % 5, index / SECTORS_ACROSS * 5 + slot / 5);
        Some((Square::new(bx * 8, by * 8)?, words.as_deref()?))
    })
}

impl Position for Board {
    fn at(&self, square: Square) -> Option<Piece> {
        match self.words(square) {
            Some(words) => unpack(words[square.board().index(square)]),
            None => Piece::starting_on(square),
        }
    }
}

fn pack(piece: Option<Piece>) -> u64 {
    piece.map_or(0, |piece| {
        u64::from(piece.id.0)
            | (piece.kind as u64) << 25
            | u64::from(piece.colour == Colour::White) << 29
            | u64::from(piece.flags.0) << 30
            | u64::from(piece.moves) << 40
            | u64::from(piece.captures) << 52
    })
}

pub fn unpack(word: u64) -> Option<Piece> {
    let bits = |shift: u32, width: u32| (word >> shift & ((1 << width) - 1)) as u32;
    Some(Piece {
        id: PieceId(Some(bits(0, 25)).filter(|id| *id != 0)?),
        kind: Kind::from_code(bits(25, 4))?,
        colour: Colour::white_if(bits(29, 1) == 1),
        flags: Flags(bits(30, 10) as u16),
        moves: bits(40, 12) as u16,
        captures: bits(52, 12) as u16,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::square;

    #[test]
    fn a_word_has_the_documented_bits() {
        let king = Piece::starting_on(square(4, 7)).unwrap();
        let flags = Flags::JUST_DOUBLE_MOVED.with(Flags::CAPTURED_OTHER_TYPE, true);
        let king = Piece { flags, moves: 4000, captures: 3, ..king }.adopted();
        assert_eq!(pack(Some(king)), 13 | 5 << 25 | 1 << 29 | 1 << 30 | 1 << 36 | 1 << 39 | 4000 << 40 | 3 << 52);
        assert_eq!(unpack(pack(Some(king))), Some(king));
    }

    #[test]
    fn a_clone_shares_every_chessboard_until_one_is_written() {
        let mut board = Board::fresh();
        assert_eq!(board.touched().count(), 0);
        board.set(square(0, 0), None);
        board.set(square(7999, 7999), None);
        let frozen = board.clone();
        board.set(square(1, 0), None);
        assert!(frozen.at(square(1, 0)).is_some());
        let shared = board.touched().zip(frozen.touched()).map(|(a, b)| (a.0, std::ptr::eq(a.1, b.1)));
        assert_eq!(shared.collect::<Vec<_>>(), [(square(0, 0), false), (square(7992, 7992), true)]);
    }
}
